"""Filling each gap with its expected value under a normal distribution."""

from collections.abc import Callable

import numpy as np

_RIDGE = 0.1
_PRIOR_ROWS = 5  # a pair of columns that is seldom known together counts as unrelated


def pairwise_covariance(Z: np.ndarray) -> np.ndarray:
    """Of centred columns, each pair from the rows that have both, made positive definite."""
    known = (~np.isnan(Z)).astype(np.float32)
    values = np.nan_to_num(Z).astype(np.float32)
    spread, axes = np.linalg.eigh(values.T @ values / (known.T @ known + _PRIOR_ROWS))
    return np.asarray((axes * (np.maximum(spread, 0) + _RIDGE)) @ axes.T)


def fill_gaps(
    Z: np.ndarray, times_covariance: Callable[[np.ndarray], np.ndarray], n_steps: int = 5
) -> np.ndarray:
    """Centred rows, each NaN replaced by its mean given the row's known values.

    Every row has a linear system of its own. Conjugate gradients solve them all at once, with one
    matrix product a step, and a few steps come close enough.
    """
    known = ~np.isnan(Z)
    if known.all():
        return Z
    residual = np.where(known, Z, 0)
    direction, expected = residual.copy(), np.zeros_like(Z)
    size = _dot(residual, residual)
    for _ in range(n_steps):
        change = times_covariance(direction)
        change *= size / _dot(direction, change)
        expected += change
        change *= known
        residual -= change
        size, before = _dot(residual, residual), size
        direction *= size / before
        direction += residual
    return np.where(known, Z, expected)


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    # Never zero, and large enough that a solved row rests instead of sinking into denormals.
    return np.asarray(np.vecdot(a, b)[:, None] + 1e-9)
