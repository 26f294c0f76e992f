"""The validation set: the rows on which a model is judged, each by the folds that never saw it."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from askwise.data import Target, class_position
from askwise.design import State
from askwise.evaluation.balancing import balance, balance_complete_rows
from askwise.evaluation.completeness import no_longer_bought
from askwise.metrics import (
    Calibration,
    Interval,
    Metric,
    bootstrap,
    calibration_curve,
    effective_size,
    measure,
    rarest_class,
    resolve_metric,
)
from askwise.models.cross_fitting import CrossFitted
from askwise.models.records import Records

FEWEST_ROWS = 15  # the least effective sample size
MOST_ROWS = 6_000
_FEWEST_OF_A_STRATUM, _FEWEST_POSITIVES = 3, 5
# A fold learns from only part of the rows, so the whole model is better than the one that is
# judged. The interval's good end moves out by this share of the error. Without it, 30% of the
# intervals miss (docs/benchmarks/advice.md).
_FOLD_ALLOWANCE = {"classification": 0.25, "regression": 0.1}


@dataclass(frozen=True)
class ValidationSet:
    """Some of a model's training rows, weighted to stand for new records.

    Attributes:
        rows: Their positions among the training rows, shape (n_rows,).
        X: Their values, shape (n_rows, n_features).
        y: Their class positions or numbers.
        weight: How much each counts.
        groups: An integer per row. Rows that share one are resampled together.
        target: What `y` stands for.
        complete: Whether they hold a campaign's purchases, rather than phase-one data.
        table_rows: How many rows they stand for, if not for themselves.
    """

    rows: np.ndarray
    X: np.ndarray
    y: np.ndarray
    weight: np.ndarray
    groups: np.ndarray
    target: Target
    complete: bool = False
    table_rows: int | None = None

    @classmethod
    def of_complete_rows(cls, state: State) -> Self | None:
        """The complete rows as they are now, if they can stand for the table."""
        found = balance_complete_rows(state)
        if found.effective_size < FEWEST_ROWS or found.unbalanced is not None:
            return None
        if not can_judge(state.target, state.y[found.rows]):
            return None
        X = np.where(no_longer_bought(state)[found.rows], np.nan, state.X[found.rows])
        return replace(cls._of(state, X, found.rows, found.weight), complete=True)

    @classmethod
    def of_phase_one(cls, state: State) -> Self:
        """All rows, as they stood before any purchase."""
        return cls._of(state, state.X_first, np.arange(len(state.y)), np.ones(len(state.y)))

    @classmethod
    def of_fuller_rows(cls, state: State) -> Self | None:
        """The rows that had at least half of what is to be bought from the start, if enough do."""
        demand = state.open_first.mean(axis=0)
        rows = np.flatnonzero(~state.open_first @ demand >= demand.sum() / 2)
        found = balance(state.X_first, state.strata, state.layout, rows, np.ones(len(rows)))
        if found.effective_size < FEWEST_ROWS:
            return None
        return cls._of(state, state.X_first[rows], rows, found.weight)

    @classmethod
    def _of(cls, state: State, X: np.ndarray, rows: np.ndarray, weight: np.ndarray) -> Self:
        """`X` holds the values of the state's `rows`."""
        y = state.y[rows]
        groups = Records.of(X, state.strata[rows], state.groups[rows]).groups
        whole = cls(rows, X, y, weight, groups, state.target, table_rows=len(state.y))
        return whole.sampled(state.seed)

    @property
    def size(self) -> float:
        """The effective sample size."""
        return effective_size(self.weight)

    def take(self, some: np.ndarray) -> Self:
        names = "rows", "X", "y", "weight", "groups"
        return replace(self, **{name: getattr(self, name)[some] for name in names})

    def sampled(self, seed: int) -> Self:
        """At most `MOST_ROWS` rows that stand for these. A rare class keeps every row."""
        if len(self.y) <= MOST_ROWS:
            return self
        rng, strata = np.random.default_rng(seed), self.target.strata(self.y)
        counts = np.bincount(strata)
        quota = MOST_ROWS // len(counts)
        drawn = [
            rng.permutation(np.flatnonzero(strata == one))[:quota] for one in np.unique(strata)
        ]
        weighted = replace(self, weight=self.weight * np.maximum(counts / quota, 1)[strata])
        return weighted.take(np.sort(np.concatenate(drawn)))

    def predict(self, model: CrossFitted, hidden: np.ndarray | None = None) -> np.ndarray:
        """Held-out probabilities or means, without the cells in the mask `hidden`."""
        X = self.X if hidden is None else np.where(hidden, np.nan, self.X)
        return self.target.loss.predictions(model.held_out_scores(X, self.rows).astype(float))

    @property
    def perfect(self) -> np.ndarray:
        """The predictions of a model that is always right."""
        return self.y[:, None] if self.target.numeric else np.eye(self.target.n_outputs)[self.y]

    @property
    def guesses(self) -> np.ndarray:
        """The predictions of a model that knows only the class shares, or the mean."""
        return np.tile(np.average(self.perfect, axis=0, weights=self.weight), (len(self.y), 1))

    def score(self, metric: Metric, predictions: np.ndarray) -> float:
        return float(metric(self.y, predictions, self.weight))

    def quality(self, metric: Metric, predictions: np.ndarray) -> Interval:
        """The figure for held-out predictions, with a 90% interval for the whole model's."""
        found = measure(metric, self.y, predictions, self.weight, self.groups)
        error = abs(self.score(metric, self.perfect) - found.value)
        allowance = _FOLD_ALLOWANCE[self.target.task] * error
        if not metric.higher_is_better:
            return replace(found, low=max(found.low - allowance, found.low / 2))
        ceiling = metric.ceiling(self.y, self.weight, self.table_rows or self.size)
        return replace(found, high=min(found.high + allowance, ceiling))

    def calibration(self, predictions: np.ndarray, positive: int | None = None) -> Calibration:
        """Of the means, or of the probabilities of `positive`: by default the rarest class."""
        if self.target.numeric:
            return calibration_curve(self.y, predictions[:, 0], self.weight)
        one = rarest_class(self.y) if positive is None else positive
        name = str(self.target.classes[one])
        return calibration_curve(self.y == one, predictions[:, one], self.weight, name)

    def gain(self, metric: Metric, before: np.ndarray, after: np.ndarray) -> Interval:
        """How much better the predictions `after` are, from a paired bootstrap."""
        value = metric.gain(self.score(metric, before), self.score(metric, after))
        draws = bootstrap(metric, self.y, [before, after], self.weight, self.groups)
        return Interval.around(value, metric.gain(*draws))


def can_judge(target: Target, y: np.ndarray, positive: int | None = None) -> bool:
    """Whether these labels hold enough of two strata, and of the positive class, for any figure."""
    counts = np.bincount(target.strata(y), minlength=target.n_strata)
    enough_positives = positive is None or counts[positive] >= _FEWEST_POSITIVES
    return bool((counts >= _FEWEST_OF_A_STRATUM).sum() >= 2 and enough_positives)


def metric_for(state: State, metric: Any = None, positive: Any = None) -> Metric:
    """The metric for a campaign's target. The positive class is by default the rarest."""
    target = state.target
    position = None if positive is None else class_position(target.classes, positive)
    found = resolve_metric(metric, position, target.task, target.classes)
    needs_one = found.name == "top_tenth" or (found.is_foreign and target.n_outputs == 2)
    if position is None and needs_one:
        return resolve_metric(metric, rarest_class(state.y), target.task, target.classes)
    return found
