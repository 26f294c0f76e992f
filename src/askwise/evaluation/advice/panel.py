"""The rows on which a campaign's models are judged."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import softmax

from askwise.design.evidence import Evidence
from askwise.evaluation.backtesting.completeness import no_longer_bought
from askwise.evaluation.backtesting.matching import complete_match, match
from askwise.metrics import Interval, Metric, bootstrap, effective_size, measure
from askwise.models.cross_fitting import CrossFitted

FEWEST_ROWS = 15  # after weighting
_FEWEST_OF_A_CLASS = 3


@dataclass(frozen=True)
class Panel:
    """Some of the evidence's rows, weighted to stand for all of them."""

    rows: np.ndarray
    X: np.ndarray
    y: np.ndarray
    weight: np.ndarray
    complete: bool  # they are the complete rows as they are now, not rows as they first stood
    table_rows: int | None = None  # how many rows they stand for, if not for themselves

    @property
    def size(self) -> float:
        return effective_size(self.weight)

    def take(self, some: np.ndarray) -> Self:
        arrays = self.rows, self.X, self.y, self.weight
        rows, X, y, weight = (array[some] for array in arrays)
        return replace(self, rows=rows, X=X, y=y, weight=weight)

    def predict(self, model: CrossFitted, hidden: np.ndarray | None = None) -> np.ndarray:
        """Each row's probabilities from the parts of the model that never saw it."""
        X = self.X if hidden is None else np.where(hidden, np.nan, self.X)
        return np.asarray(softmax(model.held_out_scores(X, self.rows).astype(float), axis=1))

    def quality(
        self, metric: Metric, probabilities: np.ndarray, groups: np.ndarray | None = None
    ) -> Interval:
        return self.capped(metric, measure(metric, self.y, probabilities, self.weight, groups))

    def capped(self, metric: Metric, quality: Interval) -> Interval:
        """No higher than the table's classes allow, whose shares a bootstrap takes as unknown."""
        most = metric.ceiling(self.y, self.weight, self.table_rows or self.size)
        return replace(quality, high=min(quality.high, most))

    def gain(self, metric: Metric, before: np.ndarray, after: np.ndarray) -> Interval:
        """How much better the probabilities `after` are, judged on the same draws of rows."""
        value = metric.gain(*(metric(self.y, one, self.weight) for one in (before, after)))
        draws = bootstrap(metric, self.y, [before, after], self.weight, self.rows)
        return Interval.around(value, metric.gain(*draws))


def quality_panel(evidence: Evidence) -> Panel:
    """The complete rows if they can stand for the table, and otherwise all rows with their gaps."""
    known = complete_match(evidence)
    y = evidence.y[known.rows]
    if known.worth >= FEWEST_ROWS and known.unmatched is None and has_two_classes(y):
        X = np.where(no_longer_bought(evidence)[known.rows], np.nan, evidence.X[known.rows])
        return Panel(known.rows, X, y, known.weight, complete=True, table_rows=len(evidence.y))
    return first_panel(evidence)


def first_panel(evidence: Evidence) -> Panel:
    """All rows, as they stood before any purchase."""
    rows = np.arange(len(evidence.y))
    return Panel(rows, evidence.X_first, evidence.y, np.ones(len(rows)), complete=False)


def fuller_panel(evidence: Evidence) -> Panel | None:
    """The rows that had half or more of what is to be bought from the start, if those will do."""
    demand = evidence.open_first.mean(axis=0)
    rows = np.flatnonzero(~evidence.open_first @ demand >= demand.sum() / 2)
    fuller = match(evidence.X_first, evidence.y, evidence.layout, rows, np.ones(len(rows)))
    if fuller.worth < FEWEST_ROWS or not has_two_classes(evidence.y[rows]):
        return None
    return Panel(rows, evidence.X_first[rows], evidence.y[rows], fuller.weight, complete=False)


def has_two_classes(y: np.ndarray) -> bool:
    return bool((np.bincount(y) >= _FEWEST_OF_A_CLASS).sum() >= 2)
