"""The value matrix as the smooth members want it: unskewed, standardised, and its gaps filled."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from askwise.models.storage import storable
from askwise.table import Layout, Standardizer

LIMIT = 4.0  # in standard deviations
_WIDTHS = (100.0, 3.0, 1.0, 0.3, 0.1)  # of the warp's linear stretch, in typical deviations
_WARP_ROWS = 1000
_SOLVER_STEPS = 5


@storable
@dataclass(frozen=True)
class Features:
    """Fitted without the labels, so every fold can share it."""

    numeric: np.ndarray  # the columns that are warped
    centre: np.ndarray
    width: np.ndarray
    standardizer: Standardizer
    mean: np.ndarray
    covariance: np.ndarray

    @classmethod
    def fit(cls, X: np.ndarray, layout: Layout) -> "Features":
        numeric = np.flatnonzero(~layout.categorical)
        warps = np.array([_best_warp(X[:_WARP_ROWS, j]) for j in numeric]).reshape(-1, 2)
        centre, width = warps.T
        warped = _warped(X, numeric, centre, width)
        standardizer = Standardizer.fit(warped, layout)
        Z = np.clip(standardizer.transform(warped), -LIMIT, LIMIT).astype(np.float32)
        known = (~np.isnan(Z)).astype(np.float32)
        mean = np.nansum(Z, axis=0) / np.maximum(known.sum(axis=0), 1)
        Z = np.nan_to_num(Z - mean)
        values, vectors = np.linalg.eigh(Z.T @ Z / (known.T @ known + 5))
        covariance = (vectors * (np.maximum(values, 0) + 0.1)) @ vectors.T
        return cls(numeric, centre, width, standardizer, mean, covariance)

    def standard(self, X: np.ndarray) -> np.ndarray:
        """Centred inputs, with NaN for the gaps."""
        Z = self.standardizer.transform(_warped(X, self.numeric, self.centre, self.width))
        return np.clip(Z, -LIMIT, LIMIT).astype(np.float32) - self.mean

    def filled(self, Z: np.ndarray) -> np.ndarray:
        """Each gap gets its mean given the row's known values, by conjugate gradients."""
        known = ~np.isnan(Z)
        values = np.where(known, Z, 0)
        residual, direction, estimate = values.copy(), values.copy(), np.zeros_like(values)
        size = np.vecdot(residual, residual)[:, None]
        for _ in range(_SOLVER_STEPS):
            image = direction @ self.covariance
            image *= size / (np.vecdot(direction, image)[:, None] + 1e-12)
            estimate += image
            residual -= image * known
            size, before = np.vecdot(residual, residual)[:, None], size
            direction *= size / (before + 1e-12)
            direction += residual
        return np.where(known, values, estimate)


def _warped(
    X: np.ndarray, numeric: np.ndarray, centre: np.ndarray, width: np.ndarray
) -> np.ndarray:
    warped = X.copy()
    warped[:, numeric] = np.arcsinh((X[:, numeric] - centre) / width)
    return warped


def _best_warp(values: np.ndarray) -> tuple[float, float]:
    """The centre and width under which asinh makes a column look most like a normal one."""
    known = values[~np.isnan(values)]
    if len(np.unique(known)) < 2:
        return 0.0, 1.0
    low, middle, high = np.quantile(known, [0.05, 0.5, 0.95])
    deviations = np.abs(known - middle)
    typical = np.median(deviations[deviations > 0])
    warps = np.array([(c, w * typical) for w in _WIDTHS for c in (middle, low, high)])
    warped = np.arcsinh((known - warps[:, :1]) / warps[:, 1:])
    warped -= warped.mean(axis=1, keepdims=True)
    normal = ndtri(rankdata(known) / (len(known) + 1))
    fit = warped @ normal / np.linalg.norm(warped, axis=1) / np.linalg.norm(normal - normal.mean())
    return tuple(warps[np.argmax(fit > fit.max() - 0.01)])
