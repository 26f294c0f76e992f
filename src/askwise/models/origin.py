"""What a model keeps of the table or the campaign that it was trained on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass
class Origin:
    """The type of a model's `origin_`. Models are shared, so it holds nothing of any record.

    Attributes:
        target: The column that is predicted.
        id_column: The column that names the records.
        positive: The class of interest.
        reading: The options with which the training file was read.
        costs: A campaign's prices, as `Costs.to_dict` gives them.
        ask: The columns that a campaign may buy.
        rules: For a column, the rule under which it does not apply.
    """

    target: str | None = None
    id_column: str | None = None
    positive: Any = None
    reading: Mapping[str, Any] = field(default_factory=dict)
    costs: Mapping[str, Any] | None = None
    ask: Sequence[str] = ()
    rules: Mapping[str, Any] = field(default_factory=dict)
