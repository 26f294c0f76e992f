"""Stacking: the members' scores are summed with weights that depend on what a row lacks."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import block_diag
from scipy.optimize import minimize

from askwise.metrics.losses import Loss
from askwise.models.augmentation import Sample

# Penalties on the weights, in units of log likelihood, for straying from ...
PROPORTIONS_PENALTY = 5.0  # their default proportions
SUM_PENALTY = 2.0  # a sum of 1
DIFFERENCE_PENALTY = 5.0  # the same weights for complete and for gapped rows
ZERO_PENALTY = 3.0  # no weight for nearly blank rows, and no bias


@dataclass(frozen=True)
class Blend:
    """A weighted sum of scores. The weights need not sum to 1, so it calibrates them too.

    There are weights for a complete, a gapped and a nearly blank row, and any row lies somewhere
    between them. A column counts by its relevance, so a row that has only noise is nearly blank.
    No weight is negative or depends on a known value, so monotonic members give a monotonic sum.
    """

    relevance: np.ndarray  # each column's share
    weights: np.ndarray  # the three kinds of row by members
    bias: np.ndarray

    @classmethod
    def fit(
        cls,
        scores: np.ndarray,
        sample: Sample,
        loss: Loss,
        relevance: np.ndarray,
        default: np.ndarray,
    ) -> Self:
        """From held-out scores (n_members, n_rows, n_outputs), shrunk to the `default` weights."""
        n_outputs = scores.shape[2]
        relevance, default = relevance / relevance.sum(), default / default.sum()
        kinds = _kinds(sample.X, relevance)
        terms = (kinds[:, None, None] * scores.swapaxes(1, 2)).reshape(3 * len(scores), -1)
        start = np.r_[default, default, np.zeros(len(default) + n_outputs)]
        penalty = _penalty(default, n_outputs)
        at_default = sample.offset + np.tensordot(default, scores, 1)
        weight = sample.weight / loss.dispersion(at_default, sample.y, sample.weight)

        def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
            blended = (point[:-n_outputs] @ terms).reshape(n_outputs, -1)
            blended += sample.offset.T + point[-n_outputs:, None] * kinds[0]
            value, gradient = loss.total(blended.T, sample.y, weight)
            shrinkage = penalty @ (point - start)
            gradient = np.r_[terms @ gradient.T.ravel(), kinds[0] @ gradient]
            return value + shrinkage @ (point - start), gradient + 2 * shrinkage

        bounds = [(0, None)] * len(terms) + [(None, None)] * n_outputs
        best = minimize(objective, start, jac=True, bounds=bounds, tol=1e-6).x
        return cls(relevance, best[:-n_outputs].reshape(3, -1), best[-n_outputs:])

    def __call__(self, scores: np.ndarray, X: np.ndarray) -> np.ndarray:
        """Shape (n_rows, n_outputs), from the members' scores for `X`. A blank row gets zeros."""
        kinds = _kinds(X, self.relevance).T
        blended = np.einsum("rm,mrc->rc", kinds @ self.weights, scores)
        return np.asarray(blended + kinds[:, :1] * self.bias)

    def scaled(self, factor: float) -> Self:
        return type(self)(self.relevance, factor * self.weights, factor * self.bias)


def _kinds(X: np.ndarray, relevance: np.ndarray) -> np.ndarray:
    """How far each row is complete, gapped and nearly blank. A blank row is none of them."""
    has = ~np.isnan(X) @ relevance
    lacks = 1 - has
    return np.array([has, lacks - lacks**8, lacks**8 * (has > 0)])


def _penalty(default: np.ndarray, n_outputs: int) -> np.ndarray:
    """The penalties as one quadratic form on the weights, end to end, and the bias."""
    same = np.eye(len(default))
    along = np.outer(default, default) / (default @ default)
    on_mean = PROPORTIONS_PENALTY * (same - along) + SUM_PENALTY / (default @ default) * along
    tied = np.kron(np.ones((2, 2)) / 4, on_mean)
    tied += np.kron([[1, -1], [-1, 1]], DIFFERENCE_PENALTY * same)
    return np.asarray(block_diag(tied, ZERO_PENALTY * np.eye(len(default) + n_outputs)))
