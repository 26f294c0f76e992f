"""The losses that models minimise. A new one subclasses `Loss`, in this file or in any other.

Scores have the shape (n_rows, n_outputs): one per class, or one for a number.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

_LOWEST_EXPONENT = -30  # keeps clear of denormal numbers, which are very slow


class Loss(ABC):
    """How wrong scores are. A subclass supplies `evaluate`, `curvature` and `objective`.

    Attributes:
        curvature: A typical second derivative of a row's loss in one score, to scale steps by.
        objective: LightGBM's name for the loss.

    Example:
        >>> SquaredError().rows(np.array([[1.0], [4.0]]), np.array([1.0, 2.0])).tolist()
        [0.0, 4.0]
    """

    curvature: ClassVar[float]
    objective: ClassVar[str]

    @abstractmethod
    def evaluate(self, scores: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's loss (n_rows,), and a new array of its gradient (n_rows, n_outputs)."""

    def rows(self, scores: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Each row's loss."""
        return self.evaluate(scores, y)[0]

    def total(
        self, scores: np.ndarray, y: np.ndarray, weight: np.ndarray
    ) -> tuple[float, np.ndarray]:
        """The weighted sum of the losses, and its gradient in the scores."""
        losses, gradient = self.evaluate(scores, y)
        gradient *= weight[:, None]
        return float(weight @ losses), gradient

    def predictions(self, scores: np.ndarray) -> np.ndarray:
        """The inverse link, in the shape of the scores: class probabilities, or the mean."""
        return scores

    def baseline(self, y: np.ndarray, weight: np.ndarray, offset: np.ndarray) -> np.ndarray:
        """The constant scores (n_outputs,) that fit best when added to `offset`."""
        return np.array([np.average(y - offset[:, 0], weights=weight)])

    def dispersion(self, scores: np.ndarray, y: np.ndarray, weight: np.ndarray) -> float:
        """The divisor that makes the loss a negative log likelihood, given held-out scores.

        Penalties and thresholds in units of log likelihood then suit every loss and scale.
        """
        return max(2 * float(np.average(self.rows(scores, y), weights=weight)), 1e-300)


@dataclass(frozen=True)
class SquaredError(Loss):
    """For a number. The one score is the predicted mean."""

    curvature = 2.0
    objective = "regression"

    def evaluate(self, scores: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        residuals = np.subtract(scores, y[:, None], dtype=scores.dtype)
        return residuals[:, 0] ** 2, 2 * residuals


@dataclass(frozen=True)
class LogLoss(Loss):
    """For classes. `y` holds class positions, and the softmax of the scores is the probability."""

    curvature = 0.05
    objective = "multiclass"

    def evaluate(self, scores: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        own = np.arange(len(y)), y
        scores = _shifted(scores)
        gradient = np.exp(np.maximum(scores, _LOWEST_EXPONENT))
        total = gradient.sum(axis=1)
        gradient /= total[:, None]
        gradient[own] -= 1
        return np.log(total) - scores[own], gradient

    def predictions(self, scores: np.ndarray) -> np.ndarray:
        odds = np.exp(_shifted(scores))
        return np.ascontiguousarray(odds / odds.sum(axis=1, keepdims=True))

    def baseline(self, y: np.ndarray, weight: np.ndarray, offset: np.ndarray) -> np.ndarray:
        from scipy.optimize import minimize  # slow to import, and only fitting needs it

        n_classes = offset.shape[1]
        # Half a row of each class, with no offset, keeps the score of an absent class finite.
        y = np.r_[y, np.arange(n_classes)]
        weight = np.r_[weight, np.full(n_classes, 0.5)]
        offset = np.asfortranarray(np.vstack([offset, np.zeros((n_classes, n_classes))]))

        def objective(scores: np.ndarray) -> tuple[float, np.ndarray]:
            loss, gradient = self.total(offset + scores, y, weight)
            return loss, gradient.sum(axis=0)

        start = np.log(np.bincount(y, weight) / weight.sum())
        return np.asarray(minimize(objective, start, jac=True, method="L-BFGS-B").x)

    def dispersion(self, scores: np.ndarray, y: np.ndarray, weight: np.ndarray) -> float:
        return 1.0


def _shifted(scores: np.ndarray) -> np.ndarray:
    """Less each row's highest. Column-major order is much quicker to reduce over few classes."""
    scores = np.asfortranarray(scores)
    return np.asarray(scores - scores.max(axis=1, keepdims=True))
