"""Changing a campaign's terms while it runs."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from askwise.campaign.events import Amended, Recoding
from askwise.campaign.merge.parse import verbatim_rows
from askwise.campaign.rendering import as_words
from askwise.campaign.settings import review_costs
from askwise.campaign.start import check_new_columns
from askwise.campaign.state import CampaignState
from askwise.campaign.vocabulary import checked_words, sheet_columns
from askwise.data import GAP_WORDS, Column, match_names, require_names, several, spellings
from askwise.data.costs import Costs, amount
from askwise.data.ids import id_text
from askwise.errors import AskwiseError
from askwise.files.costs import read_costs
from askwise.files.limits import check_shape
from askwise.text import listed


def amendment(
    state: CampaignState,
    *,
    budget: float | None,
    costs: Any,
    ask: Any,
    stop_asking: Any,
    categorical: Any,
    add_columns: Any,
    words: Mapping[str, str] | None,
) -> Amended:
    """The event for `Campaign.amend`, which describes the arguments."""
    settings, what = state.settings, []
    added = _new_columns(state, several(add_columns))
    names = state.names + added
    if budget is not None:
        total = None if budget == np.inf else amount(budget, "The budget")
        settings = replace(settings, budget=total)
        what.append("the budget")
    if ask is not None or several(stop_asking) or added:
        wanted = {*(settings.ask if ask is None else _named(ask, names)), *added}
        wanted -= set(_named(stop_asking, names))
        settings = replace(settings, ask=tuple(name for name in names if name in wanted))
        what.append("the columns to ask")
    if costs is not None:
        prices = read_costs(costs, [*state.encoder.inputs, *added], settings.id_column)
        if not isinstance(costs, Costs):  # a list of prices says nothing of when they are due
            prices = replace(prices, charge=settings.costs.charge)
        settings = replace(settings, costs=prices)
        what.append("the costs")
    if declared := _named(categorical, names):
        schema = replace(settings.schema, categorical=[*settings.schema.categorical, *declared])
        settings = replace(settings, schema=schema)
        what.append("column kinds")
    if words:
        settings = replace(settings, words={**settings.words, **checked_words(words)})
        what.append("the study's words")
    if not what:
        raise AskwiseError("Say what to change: the budget, the costs, the columns or the words.")
    if costs is not None or ask is not None or added:
        with_gaps = {*np.array(state.names)[np.isnan(state.X).any(axis=0)], *added}
        review_costs(settings.costs, [n for n in settings.ask if n in with_gaps], state.id_texts)
    changes = [_as_categories(state, j) for j, name in enumerate(state.names) if name in declared]
    return Amended(
        settings,
        columns=tuple(column for column, _ in changes),
        what=tuple(what),
        recoded=tuple(recoding for _, recoding in changes if recoding),
        added=tuple(Column.infer(pl.Series(n, dtype=pl.String), settings.schema) for n in added),
    )


def _named(wanted: Any, names: list[str]) -> list[str]:
    return list(require_names(several(wanted), names).values())


def _new_columns(state: CampaignState, names: list[str]) -> list[str]:
    names = list(dict.fromkeys(names))
    check_new_columns(names, state.table_columns)
    if taken := match_names(names, sheet_columns(state.table_columns)):
        raise AskwiseError(f"The sheets have a column {listed(taken)} of their own. Rename yours.")
    check_shape(len(state.X), len(state.table_columns) + len(names), "The amended table")
    return names


def _as_categories(state: CampaignState, j: int) -> tuple[Column, Recoding | None]:
    """A feature as a column of categories, and the new codes of its numbers or dates."""
    column = state.columns[j]
    if column.kind in ("text", "empty"):
        return column, None
    if column.kind == "boolean":
        return replace(column, kind="text", levels=column.levels or ("false", "true")), None
    # The values that were replaced get categories too, since an older export still has them.
    rows, values = map(np.concatenate, zip(*state.held(j), strict=True))
    given, first = state.as_given(j)
    text = as_words(column, first) if given.dtype == pl.Duration else id_text(given)
    words = _spelled(column, text, first, rows, values, state.start.decimal)
    now = state.cells(column.name)
    if len(as_written := np.flatnonzero(verbatim_rows(now) & ~np.isnan(state.X[:, j]))):
        words = words.scatter(as_written, id_text(now.gather(as_written)))
    levels = spellings(words)
    # What was a gap among numbers, such as NA, stays one. Only "none" is a likely category.
    signs = [*text.filter(np.isnan(first)).drop_nulls().unique().sort()]
    signs += [word for word in GAP_WORDS if word != "none"]
    missing = dict.fromkeys([*column.missing, *(sign for sign in signs if sign not in levels)])
    column = replace(column, kind="text", levels=levels, missing=tuple(missing))
    return column, Recoding(j, rows, column.read(words)[0])


def _spelled(
    column: Column,
    text: pl.Series,
    first: np.ndarray,
    rows: np.ndarray,
    values: np.ndarray,
    decimal: str | None,
) -> pl.Series:
    """Each of `values` as its own row spelled it, or else as another row did, or else plainly.

    The table's cells were `text`, and were read as `first`.
    """
    text = text.set(pl.Series(np.isnan(first)), None)
    own = text.gather(rows).set(pl.Series(first[rows] != values), None)
    usual = pl.DataFrame({"value": first, "word": text}).drop_nulls().unique("value", keep="first")
    others = pl.Series(values).replace_strict(*usual, default=None, return_dtype=pl.String)
    return own.fill_null(others).fill_null(as_words(column, values, decimal))
