"""Stacking: the members' scores are summed with weights that depend on a row's gaps."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.linalg import block_diag
from scipy.optimize import minimize

from askwise.metrics.losses import Loss
from askwise.models.augmentation import Sample

# On the weights' distance from equal ones, in units of log likelihood. On short tables it saves 2%.
PENALTY = 3.0
# The share of the relevance in unusual gaps at which a row stops being familiar. Counting only
# complete rows as familiar costs 2% in log loss on whole tables.
FAMILIAR = 0.15
# A member with less than this share of the weights, for all but nearly blank rows, is left out.
# That costs at most 0.1% in loss, and saves its final fit and its time in every prediction.
LEAST_SHARE = 0.1
N_KINDS = 4


@dataclass(frozen=True)
class Gate:
    """Places a row between four kinds by its gaps: familiar, nearly complete, gapped, nearly blank.

    A familiar row has no gaps but such as the training table had. A column counts by its
    relevance, so a row that lacks only noise is familiar, and one that has only noise nearly blank.

    Attributes:
        relevance: Each column's share, shape (n_columns,).
        gap_rates: Each column's share of gaps in training. With None, no row is familiar.
    """

    relevance: np.ndarray
    gap_rates: np.ndarray | None

    def __call__(self, X: np.ndarray) -> np.ndarray:
        """Shape (n_rows, 4). The shares sum to 1, except that a blank row has none."""
        gaps = np.isnan(X)
        has = _row_sums(~gaps, self.relevance)
        lacks = 1 - has
        familiar = self._familiarity(gaps) * (has > 0)
        others = np.array([has, lacks - lacks**8, lacks**8 * (has > 0)])
        return np.vstack([familiar, (1 - familiar) * np.maximum(others, 0)]).T

    def _familiarity(self, gaps: np.ndarray) -> np.ndarray:
        if self.gap_rates is None:
            return np.zeros(len(gaps))
        # The rate at which the row lost cells beyond the usual, and from that, the probability
        # that each of its gaps is such a loss.
        extra = np.maximum(_row_sums(gaps - self.gap_rates, self._evidence), 0)[:, None] + 1e-9
        unusual = _row_sums(gaps * extra / (extra + self.gap_rates), self.relevance)
        return np.asarray(np.maximum(1 - unusual / FAMILIAR, 0))

    @cached_property
    def _evidence(self) -> np.ndarray:
        """Inverse-variance weights for the extra rate: a gap says most where gaps were rare."""
        rates = np.asarray(self.gap_rates)
        return np.asarray(1 / (rates + 0.02) / np.sum((1 - rates) / (rates + 0.02)))


@dataclass(frozen=True)
class Blend:
    """A weighted sum of scores. The weights need not sum to 1, so it calibrates them too.

    No weight is negative or depends on a known value, so monotonic members give a monotonic sum.

    Attributes:
        gate: Gives each row's kind.
        weights: Shape (4, n_members).
        bias: For familiar and nearly complete rows, shape (n_outputs,).
    """

    gate: Gate
    weights: np.ndarray
    bias: np.ndarray

    @classmethod
    def fit(
        cls, scores: np.ndarray, sample: Sample, loss: Loss, gate: Gate, any_gaps: np.ndarray
    ) -> Self:
        """Fit the weights by likelihood, shrunk towards equal ones.

        Members that get little weight are then given none, and the others are fitted again.

        Args:
            scores: The members' held-out scores, shape (n_members, n_rows, n_outputs).
            sample: The rows that they are for.
            loss: What to minimise.
            gate: Gives each row's kind.
            any_gaps: Mask of the members that may score rows that are not familiar.
        """
        n_members, _, n_outputs = scores.shape
        familiar, other = np.full(n_members, 1 / n_members), any_gaps / any_gaps.sum()
        kinds = gate(sample.X).T
        biased = kinds[0] + kinds[1]
        terms = (kinds[:, None, None] * scores.swapaxes(1, 2)).reshape(N_KINDS * n_members, -1)
        start = np.r_[familiar, other, other, np.zeros(n_members + n_outputs)]
        penalty = _penalty(familiar, other, n_outputs)

        def blended(point: np.ndarray) -> np.ndarray:
            summed = (point[:-n_outputs] @ terms).reshape(n_outputs, -1)
            return np.asarray(summed + sample.offset.T + point[-n_outputs:, None] * biased).T

        weight = sample.weight / loss.dispersion(blended(start), sample.y, sample.weight)

        def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
            value, gradient = loss.total(blended(point), sample.y, weight)
            shrinkage = penalty @ (point - start)
            gradient = np.r_[terms @ gradient.T.ravel(), biased @ gradient]
            return value + shrinkage @ (point - start), gradient + 2 * shrinkage

        def best(allowed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            bounds: list[Any] = [(0, None if free else 0) for free in allowed.ravel()]
            bounds += [(None, None)] * n_outputs
            found = minimize(objective, start, jac=True, bounds=bounds, tol=1e-6).x
            return found[:-n_outputs].reshape(N_KINDS, -1), found[-n_outputs:]

        allowed = np.array([familiar, other, other, other]) > 0
        weights, bias = best(allowed)
        kept = (weights > LEAST_SHARE * weights.sum(axis=1, keepdims=True))[:-1].any(axis=0)
        return cls(gate, weights, bias) if kept.all() else cls(gate, *best(allowed & kept))

    def __call__(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's weights (n_rows, n_members) and bias (n_rows, n_outputs)."""
        kinds = self.gate(X)
        return _row_sums(kinds[:, None], self.weights.T), (kinds[:, :1] + kinds[:, 1:2]) * self.bias

    def scaled(self, factor: float) -> Self:
        return replace(self, weights=factor * self.weights, bias=factor * self.bias)


def _row_sums(rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """A matrix product rounds a row by its place in the batch, which would break exact ties."""
    return np.asarray(np.multiply(rows, weights, order="C").sum(axis=-1))


def _penalty(familiar: np.ndarray, other: np.ndarray, n_outputs: int) -> np.ndarray:
    """A quadratic form on the weights, kind after kind, and the bias.

    Nearly complete and gapped rows are shrunk towards each other, and together towards the default.
    """
    same = np.eye(len(other))

    def towards(default: np.ndarray) -> np.ndarray:
        """A change in the weights' sum counts by that sum, whatever the number of members."""
        along = np.outer(default, default) / (default @ default)
        return np.asarray(same - along + along / (default @ default))

    tied = np.kron(np.ones((2, 2)) / 4, towards(other)) + np.kron([[1, -1], [-1, 1]], same)
    return np.asarray(PENALTY * block_diag(towards(familiar), tied, np.eye(len(other) + n_outputs)))
