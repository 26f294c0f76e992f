"""Changing a campaign's terms while it runs."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from askwise.campaign.events import Amended
from askwise.campaign.settings import review_costs
from askwise.campaign.state import CampaignState
from askwise.data import Column, require_names, several
from askwise.data.column import spellings
from askwise.data.costs import Costs, amount
from askwise.errors import AskwiseError


def amendment(
    state: CampaignState,
    budget: float | None,
    costs: Any,
    ask: Any,
    stop_asking: Any,
    categorical: Any,
) -> Amended:
    settings, names = state.settings, state.names
    changes: dict[str, dict[str, Any]] = {}
    if budget is not None:
        total = None if budget == np.inf else amount(budget, "The budget")
        changes["the budget"] = {"budget": total}
    if ask is not None or several(stop_asking):
        wanted = set(settings.ask if ask is None else require_names(several(ask), names).values())
        wanted -= set(require_names(several(stop_asking), names).values())
        changes["the columns to ask"] = {"ask": tuple(n for n in names if n in wanted)}
    if costs is not None:
        prices = Costs.of(costs, state.encoder.inputs, settings.id_column)
        if not isinstance(costs, Costs):  # a list of prices says nothing of when they are due
            prices = replace(prices, charge=settings.costs.charge)
        changes["the costs"] = {"costs": prices}
    if declared := list(require_names(several(categorical), names).values()):
        schema = replace(settings.schema, categorical=[*settings.schema.categorical, *declared])
        changes["column kinds"] = {"schema": schema}
    if not changes:
        raise AskwiseError("Say what to change: the budget, the costs, or a column's use or kind.")
    for fields in changes.values():
        settings = replace(settings, **fields)
    if costs is not None or ask is not None:
        lacking = np.isnan(state.X).any(axis=0)
        bought = [name for name in settings.ask if lacking[names.index(name)]]
        review_costs(settings.costs, bought, state.id_texts)
    columns = tuple(_as_categories(state, names.index(name)) for name in declared)
    return Amended(settings, columns, tuple(changes))


def _as_categories(state: CampaignState, j: int) -> Column:
    column = state.columns[j]
    if column.kind in ("text", "empty"):
        return column
    if column.kind == "boolean":
        return replace(column, kind="text", levels=column.levels or ("false", "true"))
    speller = state.speller(j)
    # The values that were replaced get categories too, since an export may still have them.
    held = [(np.arange(len(state.X)), state.X[:, j])]
    held += [(old.rows, old.values) for old in state.replaced if old.column == j]
    return speller.as_categories(spellings(pl.concat(speller.words(*cells) for cells in held)))
