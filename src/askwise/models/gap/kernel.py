"""The kernel member, which is smooth and convex, and the steadiest on few rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import block_diag, cholesky, solve_triangular
from scipy.optimize import minimize

from askwise.metrics.losses import Loss
from askwise.models.augmentation import Sample
from askwise.models.gap.features import relevance
from askwise.models.records import MIN_RECORDS

LINEAR = 0.5  # a typical row's length beside a kernel of up to 1; the linear part saves 2% in RMSE
MAX_LINEAR_INPUTS = 300  # past this the centres alone serve, at a fraction of the cost
_CANDIDATES = 2000  # rows among which the centres' neighbours are sought
STEPS = 15  # five cost 0.3%


@dataclass(frozen=True)
class RadialBasis:
    """An RBF kernel between rows and centres. Each fit has its own centres and length scales."""

    scales: np.ndarray  # (n_fits, n_values)
    centres: np.ndarray  # (n_centres, n_values), fit after fit
    n_centres: np.ndarray  # of each fit

    def __call__(self, X: np.ndarray) -> np.ndarray:
        """exp(-squared distance), rows by centres. One product sums all the square's terms."""
        X = X[:, : self.scales.shape[1]]
        lengths = X**2 @ self.scales.T**2
        terms = np.concatenate([X, lengths, np.ones((len(X), 1))], axis=1, dtype=X.dtype)
        exponent = terms @ self._exponents.astype(X.dtype, copy=False)
        return np.asarray(np.exp(exponent, out=exponent))

    @cached_property
    def _exponents(self) -> np.ndarray:
        owner = np.eye(len(self.scales)).repeat(self.n_centres, axis=0)
        weighted = self.centres * (owner @ self.scales**2)
        return np.vstack([2 * weighted.T, -owner.T, -np.vecdot(weighted, self.centres)])


@dataclass(frozen=True)
class Kernel:
    """Penalised regression on a row's imputed inputs and on a radial basis."""

    basis: RadialBasis
    by_centre: np.ndarray  # the coefficients, shape (n_centres, n_outputs)
    by_input: np.ndarray
    intercept: np.ndarray

    @classmethod
    def fit(
        cls, sample: Sample, loss: Loss, seed: int, n_values: int, max_centres: int, penalty: float
    ) -> Self:
        """The radial basis uses the first `n_values` inputs; the others are gap flags."""
        rng, X = np.random.default_rng(seed), sample.X
        scale = _scales(X[:, :n_values], sample, loss)
        distinct = rng.permutation(np.unique(sample.records, return_index=True)[1])[:_CANDIDATES]
        centres = (_centres(X[distinct, :n_values] * scale, max_centres) / scale).astype(float)
        basis = RadialBasis(scale[None].astype(float), centres, np.array([len(centres)]))

        # A larger input needs a smaller coefficient, so these sizes set how much each is penalised.
        sizes = LINEAR * np.pad(scale, (0, X.shape[1] - n_values), "mean")
        linear = np.arange(len(sizes) if len(sizes) <= MAX_LINEAR_INPUTS else 0)
        terms = np.hstack([basis(X), X[:, linear] * sizes[linear]])
        roughness = basis(centres) + 0.01 * np.eye(len(centres))
        norm = block_diag(roughness, np.eye(len(linear) + 1))  # the last is the intercept's
        coefficients, intercept = _regress(terms, sample, loss, penalty * norm)
        by_input = np.zeros((len(sizes), len(intercept)))
        by_input[linear] = coefficients[len(centres) :] * sizes[linear, None]
        return cls(basis, coefficients[: len(centres)], by_input, intercept)

    def scores(self, X: np.ndarray) -> np.ndarray:
        return np.asarray(self.basis(X) @ self.by_centre + X @ self.by_input + self.intercept)

    @classmethod
    def average(cls, fits: Sequence[Self]) -> Self:
        basis = RadialBasis(
            np.concatenate([fit.basis.scales for fit in fits]),
            np.concatenate([fit.basis.centres for fit in fits]),
            np.concatenate([fit.basis.n_centres for fit in fits]),
        )
        return cls(
            basis,
            by_centre=np.concatenate([fit.by_centre for fit in fits]) / len(fits),
            by_input=np.mean([fit.by_input for fit in fits], axis=0),
            intercept=np.mean([fit.intercept for fit in fits], axis=0),
        )


def _scales(X: np.ndarray, sample: Sample, loss: Loss) -> np.ndarray:
    """Larger for inputs that go with the label, and such that a typical row has length 1.

    Equal scales cost 0.5%.
    """
    gradient = loss.evaluate(sample.offset, sample.y)[1]
    squares = np.sqrt(relevance(X, gradient, sample.weight) + 2)
    return np.asarray(np.sqrt(squares / (squares @ (X.var(axis=0) + 1e-3))), np.float32)


def _centres(X: np.ndarray, most: int) -> np.ndarray:
    """The means of the neighbourhoods of the first rows, which give none of the rows away."""
    if len(X) < MIN_RECORDS:
        return X[:0]
    distance = np.vecdot(X, X) / 2 - X[: min(most, len(X) // 2)] @ X.T
    nearest = np.argpartition(distance, MIN_RECORDS - 1, axis=1)[:, :MIN_RECORDS]
    return np.asarray(X[nearest].mean(axis=1))


def _regress(
    terms: np.ndarray, sample: Sample, loss: Loss, penalty: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Coefficients and intercept by a few steps of L-BFGS, preconditioned by a rough Hessian."""
    mean = terms.mean(axis=0)  # centred, the terms' products stay accurate in single precision
    terms = np.hstack([terms - mean, np.ones((len(terms), 1), np.float32)])
    precise = terms.astype(float)  # in single precision the product may not be positive definite
    hessian = loss.curvature * sample.weight.mean() * (precise.T @ precise) + penalty
    hessian += 1e-5 * np.diag(np.diag(hessian))
    whitening = solve_triangular(cholesky(hessian), np.eye(len(hessian))).T.astype(np.float32)
    penalty, weight = penalty.astype(np.float32), sample.weight.astype(np.float32)
    offset = np.asfortranarray(sample.offset, np.float32)

    def coefficients(point: np.ndarray) -> np.ndarray:
        return np.asarray(point.reshape(-1, len(whitening)).astype(np.float32) @ whitening)

    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        now = coefficients(point)
        value, gradient = loss.total(offset + terms @ now.T, sample.y, weight)
        shrinkage = now @ penalty
        gradient = (gradient.T @ terms + shrinkage) @ whitening.T
        return value + float(np.vdot(now, shrinkage)) / 2, gradient.ravel().astype(float)

    start = np.zeros(offset.shape[1] * len(whitening))
    found = minimize(objective, start, jac=True, method="L-BFGS-B", options={"maxiter": STEPS})
    best = coefficients(found.x).T.astype(float)
    return best[:-1], best[-1] - mean @ best[:-1]
