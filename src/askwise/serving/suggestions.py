"""For each record, the missing measurement that is most worth taking."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from scipy.special import entr

from askwise.campaign import review_costs
from askwise.data import to_series
from askwise.data.costs import amount
from askwise.errors import AskwiseError
from askwise.serving.decisions.cases import Menu, askable_columns, given_costs
from askwise.serving.decisions.foreign import as_model
from askwise.serving.decisions.marginal import Marginaliser
from askwise.serving.decisions.policy import RATIO, Policy, money_limit, within_budget
from askwise.serving.information import FREE, gains, joint_gain, reliance, stratum_probabilities
from askwise.serving.matching import Batch
from askwise.serving.records import Records

MIN_GAIN = 0.005


def suggest(
    model: Any,
    table: Any,
    *,
    costs: Any = None,
    losses: Any = None,
    budget: float | None = None,
    cap: float | None = None,
    ask: Sequence[str] | None = None,
    min_gain: float | None = None,
    examples: Any = None,
) -> Any:
    """Name each record's next test, or none. Once its result is known, ask again.

    With `losses`, a test is suggested only if it saves more than it costs: see `Policy`. Without
    them, the suggestion is the test with the most information for its price. A blank that can be
    bought is not asked yet. A word such as "unknown" came back empty, and is not asked again.

    Args:
        model: A fitted askwise model, or with `examples` any scikit-learn model that takes gaps.
        table: A frame, an array, a list of dicts, a file, a folder of Parquet files, or `Records`.
        costs: As for a `Campaign`. The default is the model's campaign's, or 1 per measurement.
        losses: What wrong decisions cost, as for `Policy`.
        budget: Share this amount among the records, the best value first.
        cap: The most to spend on one record.
        ask: The columns that can be measured; by default those of the model's campaign, or all.
        min_gain: Without `losses`, the least expected fall in a record's log loss that is worth a
            measurement; 0.005 by default.
        examples: For a scikit-learn model, as for `Policy`.

    Returns:
        A table with a row per record: its ID, `prediction`, the `probability` of that class,
        `suggestion`, `expected_gain` and `cost`. With `losses`, that of `Policy.suggest`.

    Example:
        >>> from askwise import GapClassifier
        >>> table = [{"age": 30 + row % 7, "marker": row % 20} for row in range(200)]
        >>> y = ["ill" if record["marker"] > 9 else "well" for record in table]
        >>> model = GapClassifier().fit(table, y)
        >>> losses = {"ill": 400, "well": 100}
        >>> suggest(model, {"age": 33}, costs={"marker": 15}, losses=losses)["suggestion"].item()
        'marker'
        >>> dear = suggest(model, {"age": 33}, costs={"marker": 150}, losses=losses)
        >>> dear.select("suggestion", "prediction").row(0)
        (None, 'ill')
    """
    records = Records.of(table)
    if losses is not None:
        if min_gain is not None:
            raise AskwiseError("The losses say what a test is worth, so give no least gain.")
        policy = Policy(
            model, costs, losses, ask=ask, examples=examples, id_column=records.id_column
        )
        return policy.suggest(records, cap=cap, budget=budget)
    marginaliser = as_model(model, examples)
    model, limit = marginaliser.model, money_limit(budget, "The budget")
    askable, prices = askable_columns(model, ask), given_costs(model, costs, records.id_column)
    if costs is not None:
        review_costs(prices.without_ids(), askable, pl.Series(dtype=pl.String))
    chooser = _ByInformation(
        marginaliser,
        Menu(model, prices, askable),
        reliance(model),
        MIN_GAIN if min_gain is None else amount(min_gain, "The least gain"),
        min(limit, money_limit(cap, "The cap")),
    )
    result = pl.concat(list(records.apply(model, chooser)))
    return records.dressed(within_budget(result, limit, "expected_gain"))


@dataclass(frozen=True)
class _ByInformation:
    """Turns a batch into its rows of the result, by mutual information for the price."""

    marginaliser: Marginaliser
    menu: Menu
    reliance: np.ndarray
    min_gain: float
    limit: float

    def __call__(self, batch: Batch) -> pl.DataFrame:
        model, menu = self.marginaliser.model, self.menu
        cases = menu.cases(batch.values, batch.empty, batch.ids)
        predictions = self.marginaliser.predictions(cases.values, cases.unasked)
        strata = stratum_probabilities(model, cases.values, predictions)
        each = gains(model.summary_, cases.values, cases.unasked, strata) * self.reliance
        entropy = entr(strata).sum(axis=1)
        plans = np.vstack([menu.sharing, np.eye(len(menu.tests), dtype=bool)])
        choice = np.full(len(cases), len(plans))
        gain, cost, ratio = np.zeros((3, len(cases)))
        for number, plan in enumerate(plans):
            columns = menu.columns_of(plan)
            offered = joint_gain(each[:, columns], entropy)
            rows = np.flatnonzero(
                (offered >= self.min_gain) & cases.unasked[:, columns].any(axis=1)
            )
            price = cases.offers.price(cases.unasked[rows] & columns, rows)
            rate = offered[rows] / np.maximum(price, FREE)
            better = (rate > ratio[rows]) & (price <= self.limit)
            rows = rows[better]
            choice[rows], gain[rows] = number, offered[rows]
            cost[rows], ratio[rows] = price[better], rate[better]
        outcome: dict[str, Any] = {"prediction": predictions[:, 0]}
        if not model.target_.numeric:
            labels = to_series(model.target_.classes).gather(predictions.argmax(axis=1))
            outcome = {"prediction": labels, "probability": predictions.max(axis=1)}
        names = menu.names(plans).extend_constant(None, 1).gather(choice)
        return pl.DataFrame(
            outcome | {"suggestion": names, "expected_gain": gain, "cost": cost, RATIO: ratio}
        )
