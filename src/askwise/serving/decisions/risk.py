"""Bayes risk: the best decision, its expected loss, and how far a test would lower that."""

from dataclasses import dataclass

import numpy as np
from scipy.special import rel_entr

from askwise.models.intervals import Intervals
from askwise.serving.decisions.marginal import weighted_mean

_SCALING_STEPS = 6
_LEVELS = (0.1, 0.3, 0.5, 0.7, 0.9)  # of the intervals whose ends stand for the distribution
_MOST_EXPLAINED = 0.99  # of a number's variance


@dataclass(frozen=True)
class ClassRisk:
    """Decisions among classes. `matrix` is the loss by true and decided class."""

    matrix: np.ndarray

    def decide(self, values: np.ndarray, predictions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The decisions of least expected loss, and that loss. A tie goes to the likeliest."""
        expected = predictions @ self.matrix
        least = expected.min(axis=1)
        return np.where(expected == least[:, None], predictions, -1).argmax(axis=1), least

    def incurred(self, y: np.ndarray, decisions: np.ndarray) -> np.ndarray:
        return np.asarray(self.matrix[y, decisions])

    def importance(self, strata: np.ndarray) -> np.ndarray:
        """The probability of each stratum, times what is at stake in it."""
        return np.asarray(strata * np.ptp(self.matrix, axis=1) + 1e-300)

    def value(
        self, before: np.ndarray, risk: np.ndarray, after: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The expected value of sample information, and how far the test moves the prediction.

        Args:
            before: The predictions now, shape (n_rows, n_outputs).
            risk: Their expected losses, shape (n_rows,).
            after: The predictions for each drawn result, shape (n_rows, n_draws, n_outputs).
            weights: Of the draws, shape (n_rows, n_draws).
        """
        # The probabilities after a test must average to those before it.
        after = after + 1e-12
        for _ in range(_SCALING_STEPS):
            after *= ((before + 1e-12) / weighted_mean(after, weights))[:, None]
            after /= after.sum(axis=2, keepdims=True)
        mean = weighted_mean(after, weights)
        left = weighted_mean((after @ self.matrix).min(axis=2), weights)
        information = weighted_mean(rel_entr(after, mean[:, None]).sum(axis=2), weights)
        return (mean @ self.matrix).min(axis=1) - left, information


@dataclass(frozen=True)
class NumberRisk:
    """As `ClassRisk`, for estimates of a number at `price` per unit of absolute error."""

    price: float
    intervals: Intervals

    def decide(self, values: np.ndarray, predictions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        quantiles = np.hstack([self.intervals(values, predictions, level) for level in _LEVELS])
        medians = np.median(quantiles, axis=1)
        return medians, self.price * np.abs(quantiles - medians[:, None]).mean(axis=1)

    def incurred(self, y: np.ndarray, decisions: np.ndarray) -> np.ndarray:
        return np.asarray(self.price * np.abs(y - decisions))

    def importance(self, strata: np.ndarray) -> np.ndarray:
        return strata

    def value(
        self, before: np.ndarray, risk: np.ndarray, after: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        # As for normal errors, the variance that the test explains comes off the error's own.
        moves = self.price * (after - weighted_mean(after, weights)[:, None])[:, :, 0]
        variance = np.minimum(
            weighted_mean(moves**2, weights), np.pi / 2 * weighted_mean(np.abs(moves), weights) ** 2
        )
        explained = np.minimum(variance / (np.pi / 2 * risk**2), _MOST_EXPLAINED)
        return risk * (1 - np.sqrt(1 - explained)), variance


Risk = ClassRisk | NumberRisk
