"""The value matrix as the members want it: unskewed, standardised and imputed."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

import numpy as np
from scipy.special import ndtri

from askwise.data import Layout, Standardizer

LIMIT = 4.0  # in standard deviations; it buys only 0.3%, but bounds what a typing error can do
# Imputing by the covariance saves 3%, and 30% with smooth interactions, but on a wider table than
# this it takes too long.
MAX_IMPUTED_INPUTS = 1000
IMPUTATION_STEPS = 5  # two cost 1%, and 15% with smooth interactions
# Of the warp's straight stretch, in typical deviations. Warping saves 1% for a number, and moves
# the log loss by up to 15% either way.
WIDTHS = (100.0, 3.0, 1.0, 0.3, 0.1)
_WARP_ROWS = 500
FLAG = 0.5  # a gap's indicator; it saves 2% where gaps carry signal, and can cost more where not
_RIDGE = 0.1  # keeps the covariance invertible
_PRIOR_ROWS = 5  # a pair of columns that is seldom known together counts as unrelated

View = Literal["values", "plain", "standard", "imputed"]


@dataclass
class Features:
    """The transformation to standardised inputs. It uses no labels, so all folds share it."""

    numeric: np.ndarray  # the columns that are warped
    centre: np.ndarray
    width: np.ndarray
    standardizer: Standardizer
    gain: np.ndarray
    mean: np.ndarray
    covariance: np.ndarray | None
    flagged: np.ndarray  # the columns with gaps of their own, which may say something
    fallback: np.ndarray  # for a gap in any other numeric column: its median. NaN for the rest.

    @classmethod
    def fit(cls, X: np.ndarray, layout: Layout) -> Self:
        numeric = np.flatnonzero(~layout.categorical)
        centre, width = np.reshape([_best_warp(X[:, j]) for j in numeric], (-1, 2)).T
        warped = _warped(X, numeric, centre, width)
        standardizer = Standardizer.fit(warped, layout)
        Z = standardizer.transform(warped)
        gain = _gains(Z, standardizer.level >= 0)
        Z = np.clip(Z * gain, -LIMIT, LIMIT)
        mean = np.nansum(Z, axis=0) / np.maximum((~np.isnan(Z)).sum(axis=0), 1)
        covariance = pairwise_covariance(Z - mean) if len(mean) <= MAX_IMPUTED_INPUTS else None
        flagged = np.flatnonzero(np.isnan(X).any(axis=0))
        fallback = np.where(layout.categorical, np.nan, np.median(X, axis=0))
        return cls(numeric, centre, width, standardizer, gain, mean, covariance, flagged, fallback)

    def standardise(self, X: np.ndarray) -> np.ndarray:
        Z = self.standardizer.transform(_warped(X, self.numeric, self.centre, self.width))
        Z *= self.gain
        Z.clip(-LIMIT, LIMIT, out=Z)
        Z -= self.mean
        return Z

    @cached_property
    def covariances(self) -> dict[type, np.ndarray]:
        return {dtype: np.asarray(self.covariance, dtype) for dtype in (np.float32, np.float64)}


@dataclass
class Views:
    """Some rows in the forms that members take, each worked out when it is first wanted.

    Training is in single precision. Prediction is in double, so that a row's answer does not
    depend on the rows that come with it.
    """

    features: Features
    X: np.ndarray
    dtype: type = np.float64

    def __getitem__(self, view: View) -> np.ndarray:
        return np.asarray(getattr(self, view))

    @property
    def values(self) -> np.ndarray:
        """As they are, and the row's share of gaps, which tells how to read any one of them."""
        return np.concatenate([self.X, self._share], axis=1)

    @property
    def plain(self) -> np.ndarray:
        """As they are, but for gaps in a column that had none in training."""
        return np.where(self._gaps, self.features.fallback, self.X)

    @cached_property
    def standard(self) -> np.ndarray:
        """Centred numbers and category indicators, with NaN for the gaps."""
        return self.features.standardise(self.X).astype(self.dtype, copy=False)

    @cached_property
    def imputed(self) -> np.ndarray:
        """Those with each gap at its expected value, then gap flags and the share of gaps."""
        features = self.features
        if features.covariance is None:
            Z = np.nan_to_num(self.standard)
        else:
            Z = impute(self.standard, features.covariances[self.dtype])
        flags = FLAG * self._gaps.take(features.flagged, axis=1)
        return np.concatenate([Z, flags, self._share], axis=1, dtype=self.dtype)

    @cached_property
    def _gaps(self) -> np.ndarray:
        return np.asarray(np.isnan(self.X))

    @cached_property
    def _share(self) -> np.ndarray:
        return np.asarray(self._gaps.sum(axis=1, keepdims=True) / self.X.shape[1])


def relevance(X: np.ndarray, gradient: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Each centred input's score test statistic against the loss's gradient: about 1 for noise."""
    scaled = weight[:, None] * gradient / np.sqrt(weight @ gradient**2 + 1)
    return np.asarray(((scaled.T.astype(X.dtype) @ X) ** 2).mean(axis=0) / (X.var(axis=0) + 1e-3))


def pairwise_covariance(Z: np.ndarray) -> np.ndarray:
    """Of centred columns, each pair from the rows that have both, made positive definite."""
    known = (~np.isnan(Z)).astype(np.float32)
    values = np.nan_to_num(Z).astype(np.float32)
    spread, axes = np.linalg.eigh(values.T @ values / (known.T @ known + _PRIOR_ROWS))
    return np.asarray((axes * (np.maximum(spread, 0) + _RIDGE)) @ axes.T)


def impute(Z: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """Centred rows, each NaN replaced by its mean given the row's known values.

    Every row has a linear system of its own. Conjugate gradients solve them all at once, with one
    matrix product a step, and a few steps come close enough.
    """
    known = ~np.isnan(Z)
    if known.all():
        return Z
    residual = np.where(known, Z, 0)
    direction, expected = residual.copy(), np.zeros_like(Z)
    size, observed = _dot(residual, residual), known.astype(Z.dtype)
    for step in range(1, IMPUTATION_STEPS + 1):
        change = direction @ covariance
        change *= size / _dot(direction, change)
        expected += change
        if step == IMPUTATION_STEPS:
            break
        change *= observed
        residual -= change
        size, before = _dot(residual, residual), size
        direction *= size / before
        direction += residual
    return np.where(known, Z, expected)


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    # Never zero, and large enough that a solved row's steps do not reach denormal numbers.
    return np.asarray(np.vecdot(a, b)[:, None] + 1e-9)


def _warped(
    X: np.ndarray, numeric: np.ndarray, centre: np.ndarray, width: np.ndarray
) -> np.ndarray:
    if len(numeric) == X.shape[1]:
        return np.asarray(np.arcsinh((X - centre) / width))
    warped = X.copy()
    warped[:, numeric] = np.arcsinh((X[:, numeric] - centre) / width)
    return warped


def _best_warp(values: np.ndarray) -> tuple[float, float]:
    """The centre and width under which asinh makes a column look most like a normal one.

    Two numbers do nearly as well as a table of quantiles, which would give the values away.
    """
    known = np.sort(values[~np.isnan(values)])
    if not len(known) or known[0] == known[-1]:
        return 0.0, 1.0
    deviations = np.abs(known - known[len(known) // 2])
    typical = np.median(deviations[deviations > 0])
    known = known[np.linspace(0, len(known) - 1, min(len(known), _WARP_ROWS)).astype(int)]
    centres = known[(len(known) * np.array([0.5, 0.05, 0.95])).astype(int)]
    warps = np.array([(centre, width * typical) for width in WIDTHS for centre in centres])
    warped = np.arcsinh((known - warps[:, :1]) / warps[:, 1:])
    warped -= warped.mean(axis=1, keepdims=True)
    ranks = known.searchsorted(known) + known.searchsorted(known, "right")
    normal = ndtri(ranks / (2 * len(known)))
    correlation = warped @ normal / np.sqrt(np.vecdot(warped, warped))
    mildest_good = np.argmax(correlation >= 0.99 * correlation.max())
    return tuple(warps[mildest_good])


def _gains(Z: np.ndarray, indicator: np.ndarray) -> np.ndarray:
    """A column of two values counts as a category (0.7% less loss), a constant one not at all."""
    low, high = np.fmin.reduce(Z), np.fmax.reduce(Z)
    varies = high > low
    two_valued = ~((low < Z) & (high > Z)).any(axis=0)
    step = np.where(varies, high - low, 1)
    return np.asarray(varies * np.where(two_valued & ~indicator, 2**0.5 / step, 1))
