"""Weighing the members' scores, by how much a row lacks."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag
from scipy.optimize import minimize

from askwise.models.gap.loss import loss_and_errors
from askwise.models.gap.practice import Copies

# How hard the fit is pulled, in units of log loss, ...
PULL_ON_PROPORTIONS = 5.0  # to the default proportions of the weights
PULL_ON_SUM = 2.0  # to a sum of 1
PULL_TO_AGREE = 5.0  # to the same weights for complete and for gapped rows
PULL_TO_ZERO = 3.0  # to no weight for nearly blank rows, and to no bias


@dataclass(frozen=True)
class Blend:
    """A weighted sum of scores. The weights need not sum to 1, so it calibrates them too.

    There are weights for a complete, a gapped and a nearly blank row, and any row lies somewhere
    between them. A column counts by its relevance, so a row that has only noise is nearly blank.
    """

    relevance: np.ndarray  # each column's share
    weights: np.ndarray  # the three kinds of row by members
    bias: np.ndarray

    @classmethod
    def fit(
        cls, scores: np.ndarray, copies: Copies, relevance: np.ndarray, default: np.ndarray
    ) -> "Blend":
        """From the copies' held-out scores (members by rows by classes), shrunk to `default`."""
        n_classes = scores.shape[2]
        relevance, default = relevance / relevance.sum(), default / default.sum()
        kinds = _kinds(copies.X, relevance)
        terms = (kinds[:, None, None] * scores.swapaxes(1, 2)).reshape(3 * len(scores), -1)
        start = np.r_[default, default, np.zeros(len(default) + n_classes)]
        penalty = _penalty(default, n_classes)

        def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
            blended = (point[:-n_classes] @ terms).reshape(n_classes, -1)
            blended += copies.offset.T + point[-n_classes:, None] * kinds[0]
            loss, errors = loss_and_errors(blended, copies.y, copies.weight)
            pull = penalty @ (point - start)
            slope = np.r_[terms @ errors.ravel(), errors @ kinds[0]]
            return loss + pull @ (point - start), slope + 2 * pull

        bounds = [(0, None)] * len(terms) + [(None, None)] * n_classes
        best = minimize(objective, start, jac=True, bounds=bounds, tol=1e-6).x
        return cls(relevance, best[:-n_classes].reshape(3, -1), best[-n_classes:])

    def __call__(self, scores: np.ndarray, X: np.ndarray) -> np.ndarray:
        """Rows by classes, from the members' scores for the rows `X`. A blank row gets zeros."""
        kinds = _kinds(X, self.relevance).T
        blended = np.einsum("rm,mrc->rc", kinds @ self.weights, scores)
        return np.asarray(blended + kinds[:, :1] * self.bias)


def base_scores(y: np.ndarray, weight: np.ndarray, offset: np.ndarray) -> np.ndarray:
    """The best scores that ignore the values: without offsets, the log of the class shares."""
    n_classes = offset.shape[1]
    # Half a row of each class, with no offset, keeps the score of an absent class finite.
    y = np.r_[y, np.arange(n_classes)]
    weight = np.r_[weight, np.full(n_classes, 0.5)]
    offset = np.hstack([offset.T, np.zeros((n_classes, n_classes))])

    def objective(base: np.ndarray) -> tuple[float, np.ndarray]:
        loss, errors = loss_and_errors(offset + base[:, None], y, weight)
        return loss, errors.sum(axis=1)

    start = np.log(np.bincount(y, weight) / weight.sum())
    return np.asarray(minimize(objective, start, jac=True, method="L-BFGS-B").x)


def _kinds(X: np.ndarray, relevance: np.ndarray) -> np.ndarray:
    """How far each row is complete, gapped and nearly blank. A blank row is none of them."""
    has = ~np.isnan(X) @ relevance
    lacks = 1 - has
    return np.array([has, lacks - lacks**8, lacks**8 * (has > 0)])


def _penalty(default: np.ndarray, n_classes: int) -> np.ndarray:
    """The pulls as one quadratic form on the weights, end to end, and the bias."""
    same = np.eye(len(default))
    along = np.outer(default, default) / (default @ default)
    on_mean = PULL_ON_PROPORTIONS * (same - along) + PULL_ON_SUM / (default @ default) * along
    tied = np.kron(np.ones((2, 2)) / 4, on_mean) + np.kron([[1, -1], [-1, 1]], PULL_TO_AGREE * same)
    return np.asarray(block_diag(tied, PULL_TO_ZERO * np.eye(len(default) + n_classes)))
