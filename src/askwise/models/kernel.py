"""The kernel member, which is smooth and convex, and the steadiest on few rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import minimize
from scipy.special import softmax

from askwise.models.loss import loss_and_errors
from askwise.models.storage import storable

ROWS_PER_CENTRE = 5  # a centre is a mean of this many rows, so it gives none of them away
PENALTY = 0.05
LINEAR = 0.5
FLAG = 0.15
RELEVANCE = 0.8  # how far an input's scale follows its link to the label
MAX_LINEAR_INPUTS = 300
_CANDIDATES = 2000
_CURVATURE = 0.05  # a guess at p (1 - p) at the optimum
_STEPS = 15


@storable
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
        self.scale = _scales(values, y, weight, offset)
        distinct = rng.permutation(np.unique(groups, return_index=True)[1])[:_CANDIDATES]
        self.centres = _centres(values[distinct] * self.scale, self.max_centres)
        terms = self._terms(X)
        penalty = np.eye(terms.shape[1])
        n = len(self.centres)
        penalty[:n, :n] = self._likeness(self.centres.astype(float)) + 0.01 * np.eye(n)
        self.coefficients, self.intercept = _regress(terms, y, weight, offset, PENALTY * penalty)
        return self

    def scores(self, X: np.ndarray) -> np.ndarray:
        return np.asarray(self._terms(X) @ self.coefficients + self.intercept)

    def _terms(self, X: np.ndarray) -> np.ndarray:
        values = X[:, : self.n_values] * self.scale
        terms = [self._likeness(values)]
        if self.n_values <= MAX_LINEAR_INPUTS:
            terms += [LINEAR * values, FLAG * X[:, self.n_values :]]
        return np.concatenate([*terms, np.ones_like(X[:, :1])], axis=1)

    def _likeness(self, values: np.ndarray) -> np.ndarray:
        centres = self.centres.astype(values.dtype)
        exponent = values @ (2 * centres.T)
        exponent -= np.vecdot(centres, centres)
        exponent -= np.vecdot(values, values)[:, None]
        return np.asarray(np.exp(exponent, out=exponent))


def _scales(X: np.ndarray, y: np.ndarray, weight: np.ndarray, offset: np.ndarray) -> np.ndarray:
    """Larger for inputs that go with the label, and such that a typical row has length 1."""
    errors = softmax(offset, axis=1) - np.eye(offset.shape[1])[y]
    errors *= np.sqrt(weight / (weight @ errors**2 + 1)[:, None]).T * np.sqrt(weight)[:, None]
    variance = X.var(axis=0) + 1e-3
    link = np.sqrt(((errors.T.astype(X.dtype) @ X) ** 2).mean(axis=0) / variance + 2)
    squares = 1 - RELEVANCE + RELEVANCE * link / link.mean()
    return np.asarray(np.sqrt(squares / (squares @ variance)), np.float32)


def _centres(X: np.ndarray, most: int) -> np.ndarray:
    """The means of the neighbourhoods of the first rows."""
    if len(X) < ROWS_PER_CENTRE:
        return X[:0]
    distance = np.vecdot(X, X) / 2 - X[: min(most, len(X) // 2)] @ X.T
    nearest = np.argpartition(distance, ROWS_PER_CENTRE - 1, axis=1)[:, :ROWS_PER_CENTRE]
    return np.asarray(X[nearest].mean(axis=1))


def _regress(
    terms: np.ndarray, y: np.ndarray, weight: np.ndarray, offset: np.ndarray, penalty: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Coefficients and intercept by a few steps of L-BFGS, in coordinates that make it quick."""
    # Centred, the terms' products stay accurate in single precision. The last is the constant.
    mean = np.append(terms[:, :-1].mean(axis=0), np.float32(0))
    terms -= mean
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
    best = coefficients(found.x).T
    return best, -mean @ best
