"""What a study imposes on a round: eligibility, forced records, quotas and sheets by site."""

import operator
import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import polars as pl

from askwise.campaign.state import CampaignState
from askwise.data import Column, fold, require_names, several
from askwise.data.ids import find_records, id_text
from askwise.design import State
from askwise.design.sampling import Quotas
from askwise.design.strata import levels_by_stratum, levels_of
from askwise.errors import AskwiseError
from askwise.notices import notify
from askwise.text import counted, listed

_MOST_SHEETS = 500
_COMPARISON = re.compile(r"\s*(!=|<=|>=|<|>)\s*(\S.*)")
_OPERATORS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def column_named(campaign: CampaignState, name: Any) -> str:
    """The table's own spelling of a column."""
    return require_names([str(name)], campaign.table_columns)[str(name)]


def allowed(campaign: CampaignState, state: State, where: Mapping[str, list[str]]) -> np.ndarray:
    """Mask of the rows that meet every condition, had they been of each stratum.

    A row meets a column's condition if it holds one of the values, or meets all the comparisons,
    such as ">=65" and "!=York".
    """
    mask = np.ones((len(state.y), state.target.n_strata), dtype=bool)
    for name, conditions in where.items():
        if name == state.target_name and state.target.numeric:
            # A condition may cut through a bin. For a row's other bins, their majority decides.
            levels, codes = levels_of(state.column(name))
            own, strata = _met(campaign, name, levels, conditions)[codes], state.strata
            majority = np.bincount(strata, own - 0.5, mask.shape[1]) > 0
            mask &= np.where(strata[:, None] == np.arange(mask.shape[1]), own[:, None], majority)
        else:
            levels, codes = _first_levels(state, name)
            mask &= _met(campaign, name, levels, conditions)[codes]
    return mask


def forced_rows(campaign: CampaignState, state: State, include: Any) -> np.ndarray:
    """Mask of the rows with these IDs."""
    many = isinstance(include, Iterable) and not isinstance(include, str)
    given = [
        str(own).removesuffix(".0") if isinstance(own, float) else str(own)
        for own in (include if many else [include])
    ]
    if not given:
        return np.zeros(len(state.y), dtype=bool)
    wanted = id_text(pl.Series(given, dtype=pl.String))
    rows = find_records(campaign.id_texts, wanted, numbers=False)
    if (rows < 0).any():
        raise AskwiseError(f"The table has no record {listed(wanted.filter(rows < 0))} to include.")
    if not (askable := np.isin(rows, state.rows[state.eligible])).all():
        notify(
            "not-included",
            f"{listed(wanted.filter(~askable))} cannot be included. A record needs a label and "
            "something to ask, and must not be on another sheet, unreachable or excluded.",
        )
    return np.isin(state.rows, rows)


def quotas_of(
    campaign: CampaignState, state: State, quotas: Mapping[str, Mapping[str, int]], rows: int | None
) -> Quotas:
    """The limits by level. The levels without one share what is left of `rows`."""
    ((name, counts),) = quotas.items()
    levels, codes = _first_levels(state, name)
    positions = _positions(campaign, name, list(counts), levels)
    if len(set(positions)) < len(positions):
        raise AskwiseError(f"A value of {name!r} has two quotas. Keep one.")
    part = np.full(len(levels), len(counts))
    part[positions] = np.arange(len(counts))
    total = sum(counts.values())
    if rows is not None and rows < total:
        raise AskwiseError(f"The quotas add up to {total:,}, which is more than {rows:,} rows.")
    return Quotas(part[codes], np.array([*counts.values(), (rows or total) - total]))


def sheets_by(
    state: State,
    name: str,
    labels: Mapping[str, str],
    chosen: np.ndarray,
    reserves: np.ndarray,
    split: int,
) -> tuple[np.ndarray, np.ndarray, tuple[str, ...]]:
    """One sheet, or `split` of them, for each value of a column, named by its label if any.

    Returns:
        The reserves that have a sheet, the sheet of each chosen row and of each of those reserves,
        and the sheets' names.
    """
    levels, codes = levels_of(state.column(name))
    sizes = np.bincount(codes[chosen], minlength=len(levels))
    counts = np.minimum(sizes, split)
    if counts.sum() > _MOST_SHEETS:
        raise AskwiseError(
            f"A sheet for each value of {name!r} would make {counted(counts.sum(), 'sheet')}. Name "
            "a column with fewer values, such as the site."
        )
    reserves = reserves[sizes[codes[reserves]] > 0]
    own = codes[np.append(chosen, reserves)]
    sheet, names = np.empty(len(own), dtype=int), list[str]()
    for level in np.flatnonzero(counts):
        sheet[own == level] = len(names) + np.arange(np.sum(own == level)) % counts[level]
        numbers = [f" {n + 1}" for n in range(counts[level])] if counts[level] > 1 else [""]
        names += [labels.get(levels[level], levels[level]) + number for number in numbers]
    return reserves, sheet, tuple(names)


def checked_where(campaign: CampaignState, where: Any) -> dict[str, list[str]]:
    """The conditions as plain values, under the table's own names."""
    if not isinstance(where, Mapping) or not all(map(several, where.values())):
        raise AskwiseError(f"Give conditions such as {{'site': ['A', 'B']}}, not {where!r}.")
    named = {column_named(campaign, name): several(values) for name, values in where.items()}
    return {name: _as_codes(campaign, name, values) for name, values in named.items()}


def checked_quotas(campaign: CampaignState, quotas: Any) -> dict[str, dict[str, int]]:
    """The quotas as plain values, under the table's own name."""
    entries = list(quotas.items()) if isinstance(quotas, Mapping) else []
    if len(entries) != 1 or not isinstance(counts := entries[0][1], Mapping) or not counts:
        raise AskwiseError(
            f"Give quotas for the values of one column, such as {{'site': {{'A': 30, 'B': 20}}}}, "
            f"not {quotas!r}."
        )
    if not all(isinstance(n, int | np.integer) and n >= 0 for n in counts.values()):
        raise AskwiseError(f"A quota must be a whole number of 0 or more: {dict(counts)!r}.")
    name = column_named(campaign, entries[0][0])
    codes = _as_codes(campaign, name, several(counts))
    return {name: dict(zip(codes, map(int, counts.values()), strict=True))}


def _as_codes(campaign: CampaignState, name: str, values: list[str]) -> list[str]:
    """The values, with each of the codebook's labels as its code."""
    choices = campaign.settings.schema.codebook[name].choices
    codes = {label.casefold(): code for code, label in choices.items()}
    return [value if value in choices else codes.get(value.casefold(), value) for value in values]


def _first_levels(state: State, name: str) -> tuple[list[str], np.ndarray]:
    """As `levels_by_stratum`, with a bought value as the gap that it was.

    A probability that rests on a record's answers cannot be logged for those who were not asked.
    """
    if name not in state.encoder.names:
        return levels_by_stratum(state, name)
    j = state.encoder.names.index(name)
    if not (bought := state.filled[:, j] & state.tried[:, j]).any():
        return levels_by_stratum(state, name)
    reason = "since selecting by the answers would make the weights wrong."
    if np.isnan(state.X[~bought, j]).all():
        raise AskwiseError(f"A round cannot select by {name!r}, whose values were bought, {reason}")
    notify("bought-values", f"The bought values of {name!r} count as blank here, {reason}")
    levels, codes = levels_of(state.column(name).set(pl.Series(bought), None))
    return levels, codes[:, None]


def _positions(
    campaign: CampaignState, name: str, values: list[str], levels: list[str]
) -> list[int]:
    """Where each value stands among a column's levels. One that no row has is an error."""
    known, wanted = (
        [key.removesuffix(".0") for key in fold(pl.Series(texts, dtype=pl.String)).fill_null("")]
        for texts in (levels, values)
    )
    if strangers := [value for value, key in zip(values, wanted, strict=True) if key not in known]:
        labels = campaign.settings.schema.codebook[name].choices
        held = listed((labels.get(level, level) for level in levels), 12)
        raise AskwiseError(f"No record has {listed(strangers)} in {name!r}, which holds {held}.")
    return [known.index(key) for key in wanted]


def _met(
    campaign: CampaignState, name: str, levels: list[str], conditions: list[str]
) -> np.ndarray:
    """Mask of a column's levels that meet its conditions."""
    comparisons = [c for c in conditions if c not in levels and _COMPARISON.fullmatch(c)]
    met = np.zeros(len(levels), dtype=bool)
    if values := [c for c in conditions if c not in comparisons]:
        met[_positions(campaign, name, values, levels)] = True
    if bounds := [c for c in comparisons if "!=" not in c]:
        met |= _compared(campaign, name, levels, bounds)
    if unwanted := [c.partition("!=")[2].strip() for c in comparisons if "!=" in c]:
        met |= not (values or bounds)
        met[_positions(campaign, name, _as_codes(campaign, name, unwanted), levels)] = False
    return met


def _compared(
    campaign: CampaignState, name: str, levels: list[str], comparisons: list[str]
) -> np.ndarray:
    """Mask of the levels that meet every comparison. A gap meets none."""
    cells = campaign.cells(name)
    if name in campaign.names:
        column = campaign.columns[campaign.names.index(name)]
    else:
        column = Column.infer(cells, campaign.settings.schema)
    if column.kind not in ("numeric", "date"):
        raise AskwiseError(f"{name!r} holds no numbers or dates, so it cannot be compared.")
    values, met = column.read(pl.Series(name, levels))[0], np.ones(len(levels), dtype=bool)
    for comparison in comparisons:
        _, sign, text, _ = _COMPARISON.split(comparison)
        if np.isnan(bound := column.read(pl.Series(name, [text]))[0][0]):
            raise AskwiseError(f"{name!r} cannot be compared with {text!r}.")
        met &= _OPERATORS[sign](values, bound)
    return met
