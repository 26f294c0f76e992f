"""Predictions for records that are matched to the model by column name."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from askwise.data import class_position, to_series
from askwise.errors import AskwiseError
from askwise.models.base import TableModel, TableRegressor
from askwise.notices import Option
from askwise.serving.attributions import Explainer, reasons_table
from askwise.serving.matching import Batch, check_model
from askwise.serving.records import Records

LEVEL = 0.9


def score(
    model: TableModel,
    table: Any,
    *,
    threshold: float | None = None,
    positive: Any = None,
    level: float | None = None,
    reasons: bool = False,
    attributions: bool = False,
) -> Any:
    """Predict for each record of a table, whatever it lacks.

    Args:
        model: A fitted askwise model.
        table: A frame, an array, a list of dicts, a file, a folder of Parquet files, or `Records`.
        threshold: Predict the positive class wherever its probability is at least this.
        positive: That class, if not the one that the model was trained with.
        level: For a number, the share of records that their intervals should hold; 0.9 by default.
        reasons: Add the three columns that speak most for each prediction, and by how much.
        attributions: Add what every column contributes. With `baseline`, these sum to the number,
            or to the log odds of the positive class; without one, of the predicted class.

    Returns:
        A table with a row per record: its ID, `prediction`, a probability per class or the
        interval's `low` and `high`, `missing_inputs` and `all_blank`.

    Example:
        >>> from askwise import GapClassifier
        >>> table = [{"dose": dose % 60, "age": 30 + dose % 7} for dose in range(0, 420, 7)]
        >>> model = GapClassifier().fit(table, ["ill" if r["dose"] > 30 else "well" for r in table])
        >>> score(model, {"dose": 55}, reasons=True).select("prediction", "reason_1").row(0)
        ('ill', 'dose')
    """
    batches = score_batches(
        model,
        table,
        threshold=threshold,
        positive=positive,
        level=level,
        reasons=reasons,
        attributions=attributions,
    )
    return Records.of(table).dressed(pl.concat(batches))


def score_batches(
    model: TableModel,
    table: Any,
    *,
    threshold: float | None = None,
    positive: Any = None,
    level: float | None = None,
    reasons: bool = False,
    attributions: bool = False,
) -> Iterator[pl.DataFrame]:
    """As `score`, in polars frames of bounded size, for a file that is larger than memory."""
    check_model(model)
    _check_options(model, threshold, positive, level, attributions)
    positive = model.origin_.positive if positive is None else positive
    scorer = _Scorer(
        model,
        threshold,
        positive=None if positive is None else class_position(model.target_.classes, positive),
        level=level or LEVEL,
        explainer=Explainer.of(model) if reasons or attributions else None,
        reasons=reasons,
        attributions=attributions,
    )
    return Records.of(table).apply(model, scorer)


def _check_options(
    model: TableModel, threshold: float | None, positive: Any, level: float | None, explain: bool
) -> None:
    if model.target_.numeric:
        if threshold is not None or positive is not None:
            raise AskwiseError("The model predicts a number, so it has no class and no threshold.")
        if level is not None and not 0 < level <= 0.999:
            raise AskwiseError(f"The level must be above 0 and at most 0.999, not {level:g}.")
    elif level is not None:
        raise AskwiseError("The model predicts classes, so it has no interval and no level.")
    elif threshold is None:
        if positive is not None and not explain:
            raise AskwiseError(
                "The positive class changes nothing by itself.",
                Option("To predict it from some probability up", "threshold"),
            )
    elif not 0 <= threshold <= 1:
        raise AskwiseError(f"The threshold is a probability from 0 to 1, not {threshold:g}.")
    elif positive is None and model.origin_.positive is None:
        raise AskwiseError("A threshold applies to one class.", Option("To name it", "positive"))


@dataclass(frozen=True)
class _Scorer:
    """Turns a batch of records into their rows of the result."""

    model: TableModel
    threshold: float | None
    positive: int | None
    level: float
    explainer: Explainer | None
    reasons: bool
    attributions: bool

    def __call__(self, batch: Batch) -> pl.DataFrame:
        model, X = self.model, batch.values
        predictions = model.predictions(X)
        decided = self._decisions(predictions)
        if isinstance(model, TableRegressor):
            low, high = model.intervals_(X, predictions, self.level).T
            columns = {"prediction": predictions[:, 0], "low": low, "high": high}
        else:
            names = (f"probability_{name}" for name in model.target_.classes)
            columns = {"prediction": self._labels(decided)}
            columns |= zip(names, predictions.T, strict=True)
        columns |= {"missing_inputs": model.gaps_in(X), "all_blank": batch.blank}
        table = pl.DataFrame(columns)
        if self.explainer is None:
            return table
        return table.hstack(self._explanations(self.explainer, X, decided))

    def _decisions(self, predictions: np.ndarray) -> np.ndarray:
        """Each row's class position; 0 for a number."""
        if self.threshold is None:
            return np.asarray(predictions.argmax(axis=1))
        others = np.where(np.arange(predictions.shape[1]) == self.positive, -1, predictions)
        flagged = predictions[:, self.positive] >= self.threshold
        return np.where(flagged, self.positive or 0, others.argmax(axis=1))

    def _explanations(
        self, explain: Explainer, X: np.ndarray, decided: np.ndarray
    ) -> list[pl.Series]:
        target, names = self.model.target_, self.model.encoder_.names
        baseline, values = explain(X, decided)
        columns: list[pl.Series] = []
        if self.reasons:
            direction = np.sign(values.sum(axis=1)) if target.numeric else np.ones(len(X))
            columns += reasons_table(values, direction, np.isnan(X), names).get_columns()
        if not self.attributions:
            return columns
        explained = decided if self.positive is None else np.full(len(X), self.positive)
        other = explained != decided
        if target.n_outputs == 2:  # the log odds of one class are minus those of the other
            baseline[other], values[other] = -baseline[other], -values[other]
        elif other.any():
            baseline[other], values[other] = explain(X[other], explained[other])
        if not target.numeric:
            columns.append(self._labels(explained).alias("explained_class"))
        each = map(pl.Series, (f"attribution_{name}" for name in names), values.T)
        return [*columns, pl.Series("baseline", baseline), *each]

    def _labels(self, positions: np.ndarray) -> Any:
        return to_series(self.model.target_.classes).gather(positions)
