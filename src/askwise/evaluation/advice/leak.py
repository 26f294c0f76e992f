"""What a model loses by reading the class from how much of a record is filled in.

If one class had its columns more often from the start, the model takes every complete record for
that class. Purchases undo this. The learning curve cannot see it, since hiding cells at random
leaves it as it is.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import softmax
from scipy.stats import chi2

from askwise.design.evidence import Evidence
from askwise.evaluation.advice.panel import Panel
from askwise.evaluation.advice.trend import forecast
from askwise.metrics import Interval, Metric, log_loss

_CHANCE = 0.01  # of classes that are alike passing as different
_LEAST = 1e-12


@dataclass(frozen=True)
class Leak:
    """The gain from undoing all of it, and what it stems from."""

    gain: Interval
    known: np.ndarray  # classes by columns: the share of cells that were not open at first
    shares: np.ndarray  # of the classes
    weight: np.ndarray  # of each column; none if all rows have it, or all lack it

    @classmethod
    def measure(
        cls, evidence: Evidence, panel: Panel, probabilities: np.ndarray, metric: Metric
    ) -> Self | None:
        """From the model's `probabilities` for the panel. None if the classes' gaps are alike."""
        gaps, y = evidence.open_first, evidence.y
        weight = gaps.mean(axis=0) * (1 - gaps.mean(axis=0))
        weight /= weight.sum() or 1
        if not _differs_by_class(gaps @ weight, y):
            return None
        sizes = np.bincount(y, minlength=len(evidence.classes))
        known = np.array([(~gaps[y == one]).sum(axis=0) for one in range(len(sizes))])
        # One row like the table's keeps a class without any values finite.
        known = (known + 1 - gaps.mean(axis=0)) / (sizes[:, None] + 1) + _LEAST
        scores, tilt = np.log(probabilities + _LEAST), np.log(known) @ weight

        def undone(step: float) -> np.ndarray:
            return np.asarray(softmax(scores - step * tilt, axis=1))

        # Columns that go missing together tell once, and those that do so apart tell once each.
        step = minimize_scalar(
            lambda step: log_loss(panel.y, undone(step), panel.weight),
            bounds=(0, np.count_nonzero(weight)),
        ).x
        return cls(panel.gain(metric, probabilities, undone(step)), known, sizes / len(y), weight)

    def expected(self, start: np.ndarray, end: np.ndarray) -> Interval:
        """The gain from `start` to `end`, which are the shares of each column's gaps filled."""
        return forecast(self.gain, 1 - self._size(end) / max(self._size(start), _LEAST))

    def _size(self, filled: np.ndarray) -> float:
        """The variance of the tilt in the scores, with which a small loss grows in step."""
        tilt = np.log(self.known + filled * (1 - self.known)) @ self.weight
        return float(self.shares @ (tilt - self.shares @ tilt) ** 2)


def _differs_by_class(values: np.ndarray, y: np.ndarray) -> bool:
    """Whether the classes' means differ by more than chance."""
    sizes = np.bincount(y)
    sums = np.bincount(y, values - values.mean())
    between = np.sum(sums**2 / np.maximum(sizes, 1))
    return bool(between > chi2.isf(_CHANCE, np.count_nonzero(sizes) - 1) * values.var() + _LEAST)
