"""The policy: order a test while one pays, and then take the decision of least expected loss."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from askwise.campaign import review_costs
from askwise.data import require_names, to_series
from askwise.data.costs import OTHERS, amount
from askwise.data.decisions import loss_matrix
from askwise.design.sampling import affordable
from askwise.errors import AskwiseError
from askwise.files.losses import read_losses
from askwise.notices import Option, notify
from askwise.serving.decisions.cases import Cases, Menu, askable_columns, given_costs
from askwise.serving.decisions.evaluation import Evaluation, Replay, evaluate
from askwise.serving.decisions.fetching import Fetcher, Order
from askwise.serving.decisions.foreign import as_model
from askwise.serving.decisions.lookahead import Choice, choose
from askwise.serving.decisions.risk import ClassRisk, NumberRisk, Risk
from askwise.serving.decisions.sequence import History
from askwise.serving.matching import Batch
from askwise.serving.records import Records
from askwise.text import counted

RATIO = "(value for the price)"  # a column by which `within_budget` ranks, and which it drops


class Policy:
    """Decides new records in money, given the prices of tests and the losses from errors.

    A test is a column, or the columns that one price covers. A blank in it is not asked yet, and
    is averaged out. A word such as "unknown" came back empty, and is not ordered again.

    Args:
        model: A fitted askwise model, or with `examples` any scikit-learn model that takes gaps.
        costs: The prices, as for a `Campaign`. None takes those of the model's campaign.
        losses: The cost of getting a record of each class wrong, or of each (true, decided) pair,
            as a dict or a file. For a number, the price of one unit of absolute error.
        ask: The columns that can be ordered; by default those that have a price.
        examples: For a scikit-learn model, a table like the one that it was fitted on, or the pair
            (X, y). A regressor needs the pair, best from rows that it was not fitted on.
        id_column: What a costs file calls the IDs, if not "id" or the model's ID column.

    Example:
        >>> from askwise import GapClassifier
        >>> table = [{"age": 30 + row % 7, "marker": row % 20} for row in range(200)]
        >>> y = ["ill" if record["marker"] > 9 else "well" for record in table]
        >>> model = GapClassifier().fit(table, y)
        >>> policy = Policy(model, {"marker": 15}, {"ill": 400, "well": 100})
        >>> policy.run({"age": 33}, lambda order: 2).select("prediction", "tests", "cost").row(0)
        ('well', 'marker', 15.0)
    """

    def __init__(
        self,
        model: Any,
        costs: Any,
        losses: Any,
        *,
        ask: Sequence[str] | None = None,
        examples: Any = None,
        id_column: str | None = None,
    ) -> None:
        self.marginaliser = as_model(model, examples)
        self.model = model = self.marginaliser.model
        if costs is None and model.origin_.costs is None:
            raise AskwiseError(
                "The losses are weighed against the prices of the tests, and the model has none.",
                Option("To state them", "costs"),
            )
        prices, askable = given_costs(model, costs, id_column), askable_columns(model, ask)
        if ask is None and costs is not None:
            by_name = {*prices.columns, *sum(prices.bundles, ()), *(n for _, n in prices.cells)}
            for_all = OTHERS in prices.columns or not by_name
            askable = [*(askable if for_all else ()), *by_name]
        elif costs is not None:
            review_costs(prices.without_ids(), askable, pl.Series(dtype=pl.String))
        self.menu = Menu(model, prices, askable)
        if not len(self.menu.tests):
            raise AskwiseError("The costs price none of the columns that the model uses.")
        matrix = loss_matrix(read_losses(losses), model.target_)
        self.risk: Risk = (
            NumberRisk(matrix.item(), model.intervals_)
            if model.target_.numeric
            else ClassRisk(matrix)
        )

    @property
    def tests(self) -> dict[str, tuple[str, ...]]:
        """The columns of each test, by its name."""
        menu = self.menu
        names = menu.names(np.eye(len(menu.tests), dtype=bool))
        columns = (tuple(menu.columns[j] for j in np.flatnonzero(test)) for test in menu.tests)
        return dict(zip(names, columns, strict=True))

    def suggest(self, table: Any, *, cap: float | None = None, budget: float | None = None) -> Any:
        """Each record's next order, or the decision to take now.

        Args:
            table: A frame, an array, a list of dicts, one dict, a file, a folder, or `Records`.
            cap: The most that may still be spent on one record.
            budget: Share this amount among the records, the best value first.

        Returns:
            A table with a row per record: its ID; the `prediction` of least expected loss, the
            probabilities, and that `expected_loss`; the `suggestion`, blank if no test pays; its
            `cost`; and the `expected_saving`, net of prices.
        """
        records, total = Records.of(table), money_limit(budget, "The budget")
        work = partial(self._suggestions, limit=min(total, money_limit(cap, "The cap")))
        result = pl.concat(list(records.apply(self.model, work)))
        return records.dressed(within_budget(result, total, "expected_saving"))

    def run(
        self,
        table: Any,
        fetch: Callable[[Order], Any],
        *,
        cap: float | None = None,
        budget: float | None = None,
    ) -> Any:
        """Order tests through `fetch` until every record is decided.

        Args:
            table: As for `suggest`.
            fetch: Takes an `Order`, and returns a dict by column, or the value of its one column.
                What it leaves out or gives as None came back empty. If the run fails, the error's
                `fetched` holds each order so far with its result.
            cap: The most to spend on one record.
            budget: The most to spend in all.

        Returns:
            A table with a row per record: its ID, the `prediction`, the probabilities, the
            `expected_loss`, the `tests` in the order that they were fetched, and their `cost`.
        """
        limits = money_limit(cap, "The cap"), money_limit(budget, "The budget")
        records = Records.of(table)
        cases, ids, _ = self._read(records)
        with Fetcher(fetch, self.menu, records, ids) as obtain:
            history = History.of(self.choose, cases, obtain, *limits)
        tests: list[list[str]] = [[] for _ in range(len(cases))]
        for wave in history.waves:
            for row, name in zip(wave.rows, self.menu.names(wave.order), strict=True):
                tests[row].append(name)
        names = pl.Series([", ".join(own) or None for own in tests], dtype=pl.String)
        result = pl.DataFrame(self._outcome(history.last))
        result = result.with_columns(tests=names, cost=history.outcome()[1])
        if ids is not None:
            result.insert_column(0, ids.alias(f"{ids.name}_id") if ids.name in result else ids)
        return records.dressed(result)

    def evaluate(
        self, table: Any, y: Any = None, *, cap: float | None = None, budget: float | None = None
    ) -> Evaluation:
        """Replay the policy on labelled records that the model was not trained on.

        Every test with a price is hidden and bought back. A blank counts as come back empty.

        Args:
            table: As for `suggest`, with the tests' results.
            y: The labels, or the name of their column; by default the model's target.
            cap: The most to spend on one record.
            budget: The most to spend in all.
        """
        limits = money_limit(cap, "The cap"), money_limit(budget, "The budget")
        return evaluate(self.replay(table, y), *limits)

    def replay(self, table: Any, y: Any = None) -> Replay:
        """The labelled records of `evaluate`, ready to be played with any limits."""
        y = self.model.origin_.target if y is None else y
        if y is None:
            raise AskwiseError("The replay needs the records' labels.", Option("To give them", "y"))
        cases, _, labels = self._read(Records.of(table), y if isinstance(y, str) else None)
        if labels is None:
            labels = self.model.target_.read(y)
        if len(labels) != len(cases):
            raise AskwiseError(f"There are {len(labels):,} labels for {len(cases):,} records.")
        labelled = self.model.target_.labelled(labels)
        if labelled.sum() < 2:
            raise AskwiseError(
                "The replay needs two or more records with a label that the model knows."
            )
        if not labelled.all():
            unlabelled = counted(int(np.sum(~labelled)), "record")
            notify(
                "unlabelled", f"Left out for having no label that the model knows: {unlabelled}."
            )
        return Replay(self.marginaliser, self.risk, cases[labelled], labels[labelled])

    def choose(self, cases: Cases, limit: np.ndarray) -> Choice:
        """The next step for records that may each spend up to `limit`."""
        return choose(self.marginaliser, self.risk, cases, limit)

    def _suggestions(self, batch: Batch, limit: float) -> pl.DataFrame:
        cases = self.menu.cases(batch.values, batch.empty, batch.ids)
        choice = self.choose(cases, np.full(len(cases), limit))
        order = {"suggestion": self.menu.names(choice.order), "cost": choice.price}
        worth = {"expected_saving": choice.saving, RATIO: choice.ratio}
        return pl.DataFrame(self._outcome(choice) | order | worth)

    def _outcome(self, choice: Choice) -> dict[str, Any]:
        target = self.model.target_
        if target.numeric:
            return {"prediction": choice.decisions, "expected_loss": choice.risk}
        by_class = zip(target.classes, choice.predictions.T, strict=True)
        return {
            "prediction": to_series(target.classes).gather(choice.decisions),
            "probability": choice.predictions[np.arange(len(choice.risk)), choice.decisions],
            **{f"probability_{name}": own for name, own in by_class},
            "expected_loss": choice.risk,
        }

    def _read(
        self, records: Records, target: str | None = None
    ) -> tuple[Cases, pl.Series | None, np.ndarray | None]:
        """All the records at once, with their IDs, and the labels in the column `target`."""

        def arrays(batch: Batch) -> pl.DataFrame:
            columns = {"(values)": batch.values, "(empty)": batch.empty}
            if target is not None:
                labels = batch.frame[require_names([target], batch.frame.columns)[target]]
                columns["(y)"] = self.model.target_.read(labels, self.model.encoder_.schema)
            return pl.DataFrame(columns)

        frame = pl.concat(list(records.apply(self.model, arrays)))
        ids = None if frame.columns[0] == "(values)" else frame[:, 0]
        values, empty = (frame[name].to_numpy(writable=True) for name in ("(values)", "(empty)"))
        labels = None if target is None else frame["(y)"].to_numpy()
        return self.menu.cases(values, empty, ids), ids, labels


def money_limit(given: float | None, what: str) -> float:
    return np.inf if given is None else amount(given, what)


def within_budget(result: pl.DataFrame, budget: float, worth: str) -> pl.DataFrame:
    """The suggestions with the highest `RATIO` that the budget pays for. `worth` names a column."""
    ratio, cost = result.drop_in_place(RATIO).to_numpy(), result["cost"].to_numpy()
    if budget == np.inf:
        return result
    order, paid = np.argsort(-ratio, kind="stable"), np.zeros(result.height, dtype=bool)
    paid[order] = affordable(cost[order], result.height, budget)
    return result.with_columns(
        result["suggestion"].set(pl.Series(~paid), None),
        *(result[name] * paid for name in (worth, "cost")),
    )
