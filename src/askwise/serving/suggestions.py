"""For each record, the missing measurement that is most worth taking."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from scipy.special import entr

from askwise.campaign import review_costs
from askwise.data import require_names, several, to_series
from askwise.data.costs import Costs, amount
from askwise.data.ids import id_text
from askwise.data.offers import Offers
from askwise.data.rules import inapplicable
from askwise.design.sampling import affordable
from askwise.errors import AskwiseError
from askwise.files.costs import read_costs
from askwise.models import TableClassifier
from askwise.notices import Option
from askwise.serving.information import information, joint_gain, reliance
from askwise.serving.matching import Batch, check_model
from askwise.serving.records import Records

MIN_GAIN = 0.005
_FREE = 1e-12  # stands in for a price of 0, so that free measurements rank by their gain


def suggest(
    model: TableClassifier,
    table: Any,
    *,
    costs: Any = None,
    budget: float | None = None,
    ask: Sequence[str] | None = None,
    min_gain: float = MIN_GAIN,
) -> Any:
    """A table of each record's ID, prediction, and the measurement with the most gain per cost.

    The suggestion is blank where none is worth taking. Once a value is known, ask again: it
    changes what the others are worth.

    Args:
        model: A fitted askwise model.
        table: A frame, an array, a list of dicts, a file, a folder of Parquet files, or `Records`.
        costs: As for a `Campaign`. The default is the model's campaign's, or 1 per measurement.
        budget: Share this amount among the records, the best value first.
        ask: The columns that can be measured; by default those of the model's campaign, or all.
        min_gain: The least expected fall in a record's log loss that is worth a measurement.
    """
    check_model(model)
    if model.target_.numeric:
        raise AskwiseError("Suggestions need a model of classes; this one predicts a number.")
    records = Records.of(table)
    limit = np.inf if budget is None else amount(budget, "The budget")
    askable = _askable(model, ask)
    costs = _costs(model, costs, askable, records.id_column)
    least = amount(min_gain, "The least gain")
    chooser = _Chooser(model, reliance(model), costs, askable, least, limit)
    result = pl.concat(records.apply(model, chooser))
    return records.dressed(result if budget is None else _within(result, limit))


def _askable(model: TableClassifier, ask: Sequence[str] | None) -> list[str]:
    names = model.encoder_.names
    if ask is None:
        return [name for name in model.origin_.ask or names if name in names]
    return list(require_names(several(ask), names).values())


def _costs(model: TableClassifier, given: Any, askable: list[str], id_column: str | None) -> Costs:
    if given is None and model.origin_.costs is not None:
        return Costs.from_dict(model.origin_.costs)
    costs = read_costs(given, model.encoder_.inputs, id_column or model.origin_.id_column)
    review_costs(costs.without_ids(), askable, pl.Series(dtype=pl.String))
    return costs


@dataclass(frozen=True)
class _Chooser:
    model: TableClassifier
    reliance: np.ndarray
    costs: Costs
    askable: list[str]
    min_gain: float
    budget: float

    def __call__(self, batch: Batch) -> pl.DataFrame:
        chances = self.model.predictions(batch.values)
        wanted, prices = self._open_cells(batch), self._prices(batch)
        gains = information(self.model.summary_, batch.values, chances) * self.reliance * wanted
        doubt = entr(chances).sum(axis=1)
        offers = self._offers()
        choice = np.full(len(chances), len(offers))
        gain, cost = np.zeros(len(chances)), np.zeros(len(chances))
        for number, columns in enumerate(offers.values()):
            offered = joint_gain(gains[:, columns], doubt)
            rows = np.flatnonzero((offered >= self.min_gain) & wanted[:, columns].any(axis=1))
            cells = wanted[rows] & np.isin(np.arange(wanted.shape[1]), columns)
            price = prices.price(cells, rows)
            better = _value(offered[rows], price) > _value(gain[rows], cost[rows])
            better &= price <= self.budget
            rows = rows[better]
            choice[rows], gain[rows], cost[rows] = number, offered[rows], price[better]
        return pl.DataFrame(
            {
                "prediction": to_series(self.model.classes_).gather(chances.argmax(axis=1)),
                "probability": chances.max(axis=1),
                "suggestion": pl.Series([*offers, None], dtype=pl.String).gather(choice),
                "expected_gain": gain,
                "cost": cost,
            }
        )

    def _offers(self) -> dict[str, list[int]]:
        """What can be bought, with its columns' positions: each bundle, and each column alone."""
        position = {name: j for j, name in enumerate(self.model.encoder_.names)}
        bundles = [[n for n in bundle if n in self.askable] for bundle in self.costs.bundles]
        offers = [*filter(None, bundles), *([name] for name in self.askable)]
        return {" + ".join(names): [position[name] for name in names] for names in offers}

    def _open_cells(self, batch: Batch) -> np.ndarray:
        """The gaps that measuring could fill."""
        columns, rules = self.model.encoder_.columns, self.model.origin_.rules
        cells = np.isnan(batch.values) & ~inapplicable(rules, columns, batch.values)
        for j, column in enumerate(columns):
            if column.kind == "text" and cells[:, j].any():
                # A category that the model has never seen would only come back the same.
                cells[:, j] &= ~column.read(batch.cells[column.name])[1]
        return np.asarray(cells)

    def _prices(self, batch: Batch) -> Offers:
        if batch.ids is None and (self.costs.cells or self.costs.contacts.keys() - {"*"}):
            raise AskwiseError(
                "The costs name records by their IDs.", Option("To name that column", "id_column")
            )
        ids = None if batch.ids is None else id_text(batch.ids)
        return Offers(self.costs, self.model.encoder_.names, ids)


def _value(gain: np.ndarray, cost: np.ndarray) -> np.ndarray:
    return np.asarray(gain / np.maximum(cost, _FREE))


def _within(result: pl.DataFrame, budget: float) -> pl.DataFrame:
    """The result without the suggestions that the budget does not reach."""
    cost = result["cost"].to_numpy()
    order = np.argsort(-_value(result["expected_gain"].to_numpy(), cost), kind="stable")
    paid = np.zeros(result.height, dtype=bool)
    paid[order] = affordable(cost[order], result.height, budget)
    return result.with_columns(
        result["suggestion"].set(pl.Series(~paid), None),
        *(result[name] * paid for name in ("expected_gain", "cost")),
    )
