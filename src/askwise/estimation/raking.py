"""Generalised raking: the least change to design weights that reproduces known totals."""

import numpy as np

from askwise.design.glm import expit

# Deville and Särndal's logit distance keeps each weight within these multiples of its design
# weight. Between them it is close to classical raking.
LOWER, UPPER = 0.1, 10.0

_SLOPE = (UPPER - LOWER) / ((1 - LOWER) * (UPPER - 1))
_SHIFT = np.log((1 - LOWER) / (UPPER - 1))
_MAX_STEPS = 30


def orthonormal_basis(auxiliaries: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """A matrix that makes the columns orthonormal under the weights, and drops redundant ones."""
    scaled = auxiliaries * np.sqrt(weights)[:, None]
    lengths = np.linalg.norm(scaled, axis=0)
    lengths[lengths == 0] = 1
    _, sizes, directions = np.linalg.svd(scaled / lengths, full_matrices=False)
    kept = sizes > 1e-6 * sizes[0]
    return np.asarray(directions[kept].T / sizes[kept] / lengths[:, None])


def rake(auxiliaries: np.ndarray, weights: np.ndarray, totals: np.ndarray) -> np.ndarray | None:
    """Calibrate the weights, so that the weighted sums of the auxiliaries equal the totals.

    Args:
        auxiliaries: The sample's values, shape (n_sampled, n_auxiliaries).
        weights: The design weights, shape (n_sampled,).
        totals: The auxiliaries' sums over the population, shape (n_auxiliaries,).

    Returns:
        The calibrated weights, or None if none within the bounds reach the totals.

    Example:
        >>> women = np.array([[1, 0], [1, 0], [0, 1]])
        >>> rake(women, np.full(3, 10.0), np.array([16, 14])).round(6).tolist()
        [8.0, 8.0, 14.0]
    """
    basis = orthonormal_basis(auxiliaries, weights) * np.sqrt(weights.sum())
    values, shares, means = auxiliaries @ basis, weights / weights.sum(), totals @ basis
    means = means / weights.sum()

    def dual(multipliers: np.ndarray) -> float:
        u = values @ multipliers
        integral = LOWER * u + (UPPER - LOWER) * np.logaddexp(0, _SLOPE * u + _SHIFT) / _SLOPE
        return float(shares @ integral - means @ multipliers)

    multipliers = np.zeros(values.shape[1])
    for _ in range(_MAX_STEPS):
        position = expit(_SLOPE * (values @ multipliers) + _SHIFT)
        factors = LOWER + (UPPER - LOWER) * position
        gradient = (shares * factors) @ values - means
        if np.abs(gradient).max() < 1e-10:
            # The basis has dropped any auxiliary that is 0 in the sample, whatever its total.
            sizes = (weights * factors) @ np.abs(auxiliaries)
            reached = np.abs((weights * factors) @ auxiliaries - totals) <= 1e-4 * sizes
            return np.asarray(weights * factors) if reached.all() else None
        curvature = shares * (UPPER - LOWER) * _SLOPE * position * (1 - position)
        step = -np.linalg.lstsq((values.T * curvature) @ values, gradient)[0]
        before = dual(multipliers)
        while dual(multipliers + step) > before + 1e-12 * (1 + abs(before)):
            step /= 2
        multipliers += step
    return None
