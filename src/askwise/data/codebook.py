"""What a study's own files say about its columns: labels, codes, limits and skip logic."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

Role = Literal["data", "identifier", "bookkeeping"]


@dataclass(frozen=True)
class Variable:
    """The description of one column. The table's cells hold codes, not their labels.

    Attributes:
        label: The question or the long name.
        unit: Such as "mmol/l".
        kind: The declared type, or None where the cells must show it. "text" means categories.
        choices: The label of each code, in their declared order. Codes are text: "1", not "1.0".
        missing: The codes that mean a gap. They may have labels among `choices`.
        missing_ranges: Closed intervals of numbers that mean a gap, as SPSS declares them.
        decimal: The decimal mark of its numbers, where they are text.
        low: The lowest valid number.
        high: The highest valid number.
        role: An identifier or a bookkeeping column is never a feature.
        form: The REDCap form that holds it.
        checkbox: The REDCap field of which it is one box.
        logic: REDCap's branching logic: the column applies only where this holds.
        computed: Whether REDCap works it out or holds a file in it, so that it cannot be imported.
        validation: REDCap's validation type, such as "datetime_ymd".
    """

    label: str = ""
    unit: str = ""
    kind: Literal["numeric", "date", "text"] | None = None
    choices: Mapping[str, str] = field(default_factory=dict)
    missing: tuple[str, ...] = ()
    missing_ranges: tuple[tuple[float, float], ...] = ()
    decimal: str | None = None
    low: float | None = None
    high: float | None = None
    role: Role = "data"
    form: str = ""
    checkbox: str = ""
    logic: str = ""
    computed: bool = False
    validation: str = ""


@dataclass(frozen=True)
class Codebook:
    """The descriptions of a table's columns. `codebook[name]` is blank for an undescribed one.

    Attributes:
        variables: By column name.
        id_column: The column that names the records, if the codebook says so.
        redcap: Whether it comes from a REDCap data dictionary.
        event: The event of a longitudinal export that the table holds.

    Example:
        >>> codebook = Codebook({"wblc": Variable("White cells", "10^9/l", low=0)})
        >>> codebook["wblc"].unit, codebook["age"].unit
        ('10^9/l', '')
    """

    variables: Mapping[str, Variable] = field(default_factory=dict)
    id_column: str | None = None
    redcap: bool = False
    event: str | None = None

    def __getitem__(self, name: str) -> Variable:
        return self.variables.get(name, _BLANK)

    def __contains__(self, name: str) -> bool:
        return name in self.variables

    def __bool__(self) -> bool:
        return bool(self.variables)


_BLANK = Variable()
