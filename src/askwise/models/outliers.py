"""Limits on a numeric target, so that a few huge values do not decide a fit by squared error."""

import numpy as np

_TAIL = 0.025  # the share of the values that may be outliers
_STRAY_RATIO = 5.0
_FENCE = 3.0


def without_strays(y: np.ndarray) -> np.ndarray:
    """`y` with any values that are cut off from the rest, such as typing errors, moved in to them.

    A stray is over five times as far from the median as the next value. A long tail has no such
    break, and stays as it is.
    """
    median, distances = _distances(y)
    farthest = distances[::-1][: int(np.ceil(_TAIL * len(distances))) + 1]
    breaks = np.flatnonzero(farthest[:-1] > _STRAY_RATIO * farthest[1:])
    if not len(breaks):
        return y
    limit = farthest[breaks[-1] + 1]
    return np.asarray(np.clip(y, median - limit, median + limit))


def winsorised(y: np.ndarray) -> np.ndarray:
    """`y` clipped at three times the distance from the median that nearly all values are within."""
    median, distances = _distances(y)
    limit = _FENCE * np.quantile(distances, 1 - _TAIL) if len(distances) else 0
    return np.asarray(np.clip(y, median - limit, median + limit))


def _distances(y: np.ndarray) -> tuple[float, np.ndarray]:
    """The median, and the other values' sorted distances from it: most of a count may be zeros."""
    median = float(np.median(y))
    return median, np.sort(np.abs(y[y != median] - median))
