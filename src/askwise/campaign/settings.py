"""The terms of a campaign."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from askwise.data import Schema
from askwise.data.costs import OTHERS, Costs
from askwise.data.ids import find
from askwise.data.rules import Rules
from askwise.errors import AskwiseError
from askwise.notices import notify
from askwise.text import listed


@dataclass(frozen=True)
class Settings:
    """`Campaign`'s arguments, checked, with each column named as the table names it."""

    target: str
    id_column: str
    generated_ids: bool
    schema: Schema
    ask: tuple[str, ...]
    show: tuple[str, ...]
    notes: Mapping[str, str]
    not_applicable: Rules
    costs: Costs
    budget: float | None
    seed: int
    reading: Mapping[str, Any]
    group: str | None = None
    task: str = "classification"
    words: Mapping[str, str] = field(default_factory=dict)


def checked_seed(seed: Any) -> int:
    try:
        generator = np.random.default_rng(seed)
    except (TypeError, ValueError):
        raise AskwiseError(f"The seed must be a whole number of 0 or more, not {seed!r}.") from None
    return int(seed if isinstance(seed, int | np.integer) else generator.integers(2**31 - 1))


def review_costs(costs: Costs, wanted: list[str], ids: pl.Series) -> None:
    """Point out prices that look forgotten or misplaced. `wanted` are the columns to be bought."""
    if free := costs.unpriced(wanted):
        notify(
            "unpriced-column",
            f"The costs give no price for {listed(free)}, so asking that counts as free. Give a "
            f"price, or one for {OTHERS!r}, which stands for all other columns.",
        )
    named = {*costs.contacts, *(record_id for record_id, _ in costs.cells)} - {OTHERS}
    owners = pl.Series(sorted(named), dtype=pl.String)
    if named and len(strangers := owners.filter(find(ids, owners) < 0)):
        notify(
            "unknown-id",
            f"The costs name IDs that the table does not have: {listed(strangers)}.",
        )
