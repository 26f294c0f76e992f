"""Who was sampled and who answered, as totals that give away no record's values."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from askwise.campaign import Campaign
from askwise.data.encoder import FEWEST_RECORDS
from askwise.design import State
from askwise.design.strata import levels_of
from askwise.estimation.variables import natural_order

MOST_COLUMNS = 12
_MOST_CATEGORIES, _MOST_SITES = 6, 30
_OTHERS = "(others)"
_THIRDS = ("lowest third", "middle third", "highest third")


@dataclass(frozen=True)
class Characteristic:
    """A row of the comparison of sampled and unsampled records.

    Attributes:
        name: The column.
        category: One of its categories, or "" for a number.
        cells: The share, or the mean and standard deviation, as text: among those not sampled,
            those sampled, and those who answered.
        difference: The standardised difference of the sampled from the others.
    """

    name: str
    category: str
    cells: list[str]
    difference: float


@dataclass(frozen=True)
class Comparison:
    """The phase-one data of the records that had something to buy.

    Attributes:
        sizes: How many were not sampled, were sampled, and answered.
        rows: The target first, then the columns that were known beforehand.
        omitted: How many further columns there are.
    """

    sizes: list[int]
    rows: list[Characteristic]
    omitted: int


@dataclass(frozen=True)
class Response:
    """How many records of one kind were tried, and how many of those gave any value."""

    name: str
    tried: int
    answered: int

    @property
    def response_rate(self) -> float | None:
        return self.answered / self.tried if self.tried else None


def compare(campaign: Campaign, state: State, first: Sequence[str] = ()) -> Comparison | None:
    """Sampled beside unsampled, with the columns `first` on top. None if either is too small."""
    pending = (campaign.dispositions == "pending").to_numpy()[state.rows]
    wanting, sampled = state.open_first.any(axis=1), state.tried.any(axis=1) | pending
    parts = list(np.array([wanting & ~sampled, sampled, sampled & state.filled.any(axis=1)]))
    if min(_persons(state.groups[part]) for part in parts[:2]) < FEWEST_RECORDS:
        return None
    columns = state.encoder.columns
    mostly_known = np.isnan(state.X_first[wanting]).mean(axis=0) < 0.5
    known = [j for j in np.flatnonzero(mostly_known) if columns[j].kind != "date"]
    known.sort(key=lambda j: columns[j].name not in first)
    labels = [] if state.target.numeric else state.target.stratum_names()
    rows = _described(state.target_name, state.y.astype(float), labels, parts, state)
    for j in known[:MOST_COLUMNS]:
        labels = list(("no", "yes") if columns[j].kind == "boolean" else columns[j].levels)
        rows += _described(columns[j].name, state.X_first[:, j], labels, parts, state)
    return Comparison([int(part.sum()) for part in parts], rows, len(known[MOST_COLUMNS:]))


def _described(
    name: str, values: np.ndarray, labels: list[str], parts: list[np.ndarray], state: State
) -> list[Characteristic]:
    known = ~np.isnan(values)
    if not labels and np.isin(values[known], (0, 1)).all():
        labels = ["0", "1"]
    parts = [part & known for part in parts]
    enough = [_persons(state.groups[part]) >= FEWEST_RECORDS for part in parts]
    if not all(enough[:2]):
        return []

    def row(category: str, values: np.ndarray) -> Characteristic:
        some = [values[part] for part in parts]
        spread = np.sqrt((some[0].var() + some[1].var()) / 2)
        cells = [
            "" if not shown else f"{each.mean():.1%}" if category else _mean_and_spread(each)
            for each, shown in zip(some, enough, strict=True)
        ]
        difference = (some[1].mean() - some[0].mean()) / spread if spread else 0.0
        return Characteristic(name, category, cells, float(difference))

    if not labels:
        return [row("", values)]
    captions = state.encoder.schema.codebook[name].choices
    labels = [captions.get(label, label) for label in labels]
    masks = _common(labels, np.nan_to_num(values, nan=-1).astype(int), state, _MOST_CATEGORIES)
    rows = [row(label, mask) for label, mask in masks.items() if list(masks) != [_OTHERS]]
    # Of two categories, the second tells all.
    return rows[1:] if len(rows) == 2 and _OTHERS not in masks else rows


def _mean_and_spread(values: np.ndarray) -> str:
    spread = values.std(ddof=1)
    decimals = max(0, 1 - int(np.floor(np.log10(spread)))) if spread > 1e-9 else 0
    style = f"{',' if abs(values.mean()) >= 10_000 else ''}.{decimals}f"  # a year has no comma
    return f"{values.mean():{style}} ({spread:{style}})"


def response_by_outcome(state: State) -> list[Response]:
    """By class. A number's outcomes are its thirds, since a bin's edge is some record's value."""
    if not state.target.numeric:
        return _responses(state.target.stratum_names(), state.y, state)
    thirds = np.searchsorted(np.quantile(state.y, [1 / 3, 2 / 3]), state.y)
    return _responses(list(_THIRDS), thirds, state, ordered=True)


def response_by_site(campaign: Campaign, state: State, site: str) -> list[Response]:
    labels, codes = levels_of(campaign.column(site).gather(state.rows))
    captions = campaign.codebook[site].choices
    return _responses([captions.get(label, label) for label in labels], codes, state)


def _responses(
    labels: list[str], codes: np.ndarray, state: State, ordered: bool = False
) -> list[Response]:
    tried = state.tried.any(axis=1)
    answered = (state.tried & state.filled).any(axis=1)
    masks = _common(labels, codes, state, _MOST_SITES, ordered)
    rows = (
        Response(label, int((mask & tried).sum()), int((mask & answered).sum()))
        for label, mask in masks.items()
    )
    return [row for row in rows if row.tried]


def _common(
    labels: list[str], codes: np.ndarray, state: State, most: int, ordered: bool = False
) -> dict[str, np.ndarray]:
    """A mask for each of the commonest categories that five persons share, and one for the rest."""
    held = pl.DataFrame({"code": codes, "group": state.groups}).filter(pl.col("code") >= 0)
    persons = held.group_by("code").agg(pl.col("group").n_unique())
    common = persons.filter(pl.col("group") >= FEWEST_RECORDS)
    kept = common.sort("group", "code", descending=[True, False])["code"].head(most).to_list()
    kept.sort(key=None if ordered else lambda code: natural_order(labels[code]))
    masks = {labels[code]: codes == code for code in kept}
    if len(kept) < persons.height:
        masks[_OTHERS] = (codes >= 0) & ~np.isin(codes, kept)
    return masks


def _persons(groups: np.ndarray) -> int:
    return int(np.count_nonzero(np.bincount(groups)))
