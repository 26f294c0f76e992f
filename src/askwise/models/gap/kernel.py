"""The kernel member, which is smooth and convex, and the steadiest on few rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import block_diag, cholesky, solve_triangular
from scipy.optimize import minimize

from askwise.models.gap.loss import loss_and_errors
from askwise.models.gap.relevance import relevance
from askwise.models.records import MIN_RECORDS

PENALTY = 0.05
LINEAR, FLAG = 0.5, 0.15  # the sizes of the inputs and the gap flags, beside a likeness of up to 1
RELEVANCE = 0.8  # how far an input's scale follows its link to the label
MAX_LINEAR_INPUTS = 300  # past this the centres alone serve, at a fraction of the cost
_CANDIDATES = 2000  # rows among which the centres' neighbours are sought
_CURVATURE = 0.05  # a guess at p (1 - p) at the optimum
_STEPS = 15


@dataclass
class Kernel:
    """Logistic regression on a row's inputs and its likeness to centres, without gaps.

    Likeness is a Gaussian kernel over the first `n_values` inputs; the others are gap flags.
    """

    n_values: int
    max_centres: int
    seed: int

    def fit(
        self,
        X: np.ndarray,
        y: np.ndarray,
        weight: np.ndarray,
        offset: np.ndarray,
        groups: np.ndarray,
    ) -> Self:
        rng = np.random.default_rng(self.seed)
        values = X[:, : self.n_values]
        scale = _scales(values, y, weight, offset)
        distinct = rng.permutation(np.unique(groups, return_index=True)[1])[:_CANDIDATES]
        centres = _centres(values[distinct] * scale, self.max_centres)
        self.scales = scale[None].astype(float)  # one row for each fit
        self.centres = (centres / scale).astype(float)
        self.n_centres = np.array([len(centres)])  # of each fit

        # A larger input needs a smaller coefficient, so these sizes set how much each is penalised.
        sizes = np.append(LINEAR * scale, np.full(X.shape[1] - len(scale), FLAG, np.float32))
        linear = np.arange(len(sizes) if len(sizes) <= MAX_LINEAR_INPUTS else 0)
        terms = np.hstack([self._likeness(values), X[:, linear] * sizes[linear]])
        roughness = self._likeness(self.centres) + 0.01 * np.eye(len(centres))
        penalty = PENALTY * block_diag(roughness, np.eye(len(linear)))
        coefficients, self.intercept = _regress(terms, y, weight, offset, penalty)
        self.by_centre = coefficients[: len(centres)]
        self.by_input = np.zeros((len(sizes), offset.shape[1]))
        self.by_input[linear] = coefficients[len(centres) :] * sizes[linear, None]
        return self

    def scores(self, X: np.ndarray) -> np.ndarray:
        likeness = self._likeness(X[:, : self.n_values])
        return np.asarray(likeness @ self.by_centre + X @ self.by_input + self.intercept)

    def averaged(self, fits: Sequence[Self]) -> Self:
        joined = replace(self)
        for name in ("scales", "centres", "n_centres"):
            setattr(joined, name, np.concatenate([getattr(fit, name) for fit in fits]))
        joined.by_centre = np.concatenate([fit.by_centre for fit in fits]) / len(fits)
        joined.by_input = np.mean([fit.by_input for fit in fits], axis=0)
        joined.intercept = np.mean([fit.intercept for fit in fits], axis=0)
        return joined

    def _likeness(self, X: np.ndarray) -> np.ndarray:
        """exp(-squared distance), rows by centres. One product sums all the square's terms."""
        lengths = X**2 @ self.scales.T**2
        terms = np.concatenate([X, lengths, np.ones((len(X), 1))], axis=1, dtype=X.dtype)
        exponent = terms @ self._exponents.astype(X.dtype, copy=False)
        return np.asarray(np.exp(exponent, out=exponent))

    @cached_property
    def _exponents(self) -> np.ndarray:
        owner = np.eye(len(self.scales)).repeat(self.n_centres, axis=0)
        weighted = self.centres * (owner @ self.scales**2)
        return np.vstack([2 * weighted.T, -owner.T, -np.vecdot(weighted, self.centres)])


def _scales(X: np.ndarray, y: np.ndarray, weight: np.ndarray, offset: np.ndarray) -> np.ndarray:
    """Larger for inputs that go with the label, and such that a typical row has length 1."""
    link = np.sqrt(relevance(X, y, weight, offset) + 2)
    squares = 1 - RELEVANCE + RELEVANCE * link / link.mean()
    return np.asarray(np.sqrt(squares / (squares @ (X.var(axis=0) + 1e-3))), np.float32)


def _centres(X: np.ndarray, most: int) -> np.ndarray:
    """The means of the neighbourhoods of the first rows, which give none of the rows away."""
    if len(X) < MIN_RECORDS:
        return X[:0]
    distance = np.vecdot(X, X) / 2 - X[: min(most, len(X) // 2)] @ X.T
    nearest = np.argpartition(distance, MIN_RECORDS - 1, axis=1)[:, :MIN_RECORDS]
    return np.asarray(X[nearest].mean(axis=1))


def _regress(
    terms: np.ndarray, y: np.ndarray, weight: np.ndarray, offset: np.ndarray, penalty: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Coefficients and intercept by a few steps of L-BFGS, in coordinates that make it quick."""
    mean = terms.mean(axis=0)  # centred, the terms' products stay accurate in single precision
    terms = np.hstack([terms - mean, np.ones((len(y), 1), np.float32)])
    penalty = block_diag(penalty, PENALTY)
    hessian = _CURVATURE * weight.mean() * (terms.T @ terms) + penalty
    hessian += 1e-5 * np.diag(np.diag(hessian))
    basis = solve_triangular(cholesky(hessian), np.eye(len(hessian))).T.astype(np.float32)
    penalty, weight, offset = (a.astype(np.float32) for a in (penalty, weight, offset.T.copy()))

    def coefficients(point: np.ndarray) -> np.ndarray:
        return np.asarray(point.reshape(len(offset), -1).astype(np.float32) @ basis)

    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        now = coefficients(point)
        loss, errors = loss_and_errors(offset + (terms @ now.T).T, y, weight)
        pull = now @ penalty
        slope = (errors @ terms + pull) @ basis.T
        return loss + float(np.vdot(now, pull)) / 2, slope.ravel().astype(float)

    start = np.zeros(len(offset) * len(basis))
    found = minimize(objective, start, jac=True, method="L-BFGS-B", options={"maxiter": _STEPS})
    best = coefficients(found.x).T.astype(float)
    return best[:-1], best[-1] - mean @ best[:-1]
