"""Weighing the members' scores, by how much a row lacks."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from askwise.models.loss import loss_and_errors
from askwise.models.practice import Copies
from askwise.models.storage import storable

PULL_TO_DEFAULT = 5.0
PULL_TO_FLAT = 5.0
PULL_SCALE = 2.0
PULL_BIAS = 3.0


@storable
@dataclass(frozen=True)
class Blend:
    """A weighted sum of scores, which also calibrates them, since the weights need not sum to 1."""

    weights: np.ndarray  # by member: for a complete row, and for a blank one; linear in between
    bias: np.ndarray

    @classmethod
    def fit(
        cls,
        scores: np.ndarray,
        share_missing: np.ndarray,
        copies: Copies,
        default: np.ndarray,
    ) -> "Blend":
        """From the copies' held-out scores (members by rows by classes), shrunk to `default`."""
        n_classes = scores.shape[2]
        ends = np.array([1 - share_missing, share_missing])
        by_class = scores.swapaxes(1, 2)
        terms = (ends[:, None, None] * by_class).reshape(2 * len(scores), -1)
        start = np.r_[default, default, np.zeros(n_classes)]
        penalty = _penalty(default, n_classes)

        def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
            blended = (point[:-n_classes] @ terms).reshape(n_classes, -1)
            blended += copies.offset.T + point[-n_classes:, None] * ends[0]
            loss, errors = loss_and_errors(blended, copies.y, copies.weight)
            pull = penalty @ (point - start)
            slope = np.r_[terms @ errors.ravel(), errors @ ends[0]]
            return loss + pull @ (point - start), slope + 2 * pull

        bounds = [(0, None)] * len(terms) + [(None, None)] * n_classes
        found = minimize(objective, start, jac=True, bounds=bounds, tol=1e-7)
        return cls(found.x[:-n_classes].reshape(2, -1), found.x[-n_classes:])

    def __call__(self, scores: np.ndarray, share_missing: np.ndarray) -> np.ndarray:
        share = share_missing[:, None]
        weights = (1 - share) * self.weights[0] + share * self.weights[1]
        blended = np.einsum("rm,mrc->rc", weights, scores) + (1 - share) * self.bias
        return np.asarray(blended * (share < 1))


def _penalty(default: np.ndarray, n_classes: int) -> np.ndarray:
    """Scaling all weights alike is cheap; changing their proportions needs more evidence."""
    along = np.outer(default, default) / (default @ default)
    across = np.eye(len(default)) - along
    level = PULL_TO_DEFAULT * across + PULL_SCALE / (default @ default) * along
    weights = np.kron(np.ones((2, 2)) / 4, level)
    weights += np.kron([[1, -1], [-1, 1]], PULL_TO_FLAT * np.eye(len(default)))
    penalty = PULL_BIAS * np.eye(len(weights) + n_classes)
    penalty[: len(weights), : len(weights)] = weights
    return penalty


def base_scores(y: np.ndarray, weight: np.ndarray, offset: np.ndarray) -> np.ndarray:
    """The best scores that ignore the values: without offsets, the log of the class shares."""
    n_classes = offset.shape[1]
    # Half a row of each class, with no offset, keeps the score of an absent class finite.
    y = np.r_[y, np.arange(n_classes)]
    weight = np.r_[weight, np.full(n_classes, 0.5)]
    offset = np.hstack([offset.T, np.zeros((n_classes, n_classes))])
    totals = np.bincount(y, weight)

    def objective(base: np.ndarray) -> tuple[float, np.ndarray]:
        loss, errors = loss_and_errors(offset + base[:, None], y, weight)
        return loss, errors.sum(axis=1)

    return np.asarray(
        minimize(objective, np.log(totals / totals.sum()), jac=True, method="L-BFGS-B").x
    )
