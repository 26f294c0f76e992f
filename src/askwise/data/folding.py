"""Dealing rows into folds."""

from typing import Any

import numpy as np

from askwise.data.frames import to_series


def folds(
    y: np.ndarray, n_folds: int, rng: np.random.Generator, groups: np.ndarray | None = None
) -> np.ndarray:
    """A fold number per row. Classes spread evenly, however rare, and a group stays whole."""
    if groups is not None:
        _, first, group = np.unique(groups, return_index=True, return_inverse=True)
        return folds(y[first], n_folds, rng)[group]
    shuffled = rng.permutation(len(y))
    by_class = shuffled[np.argsort(y[shuffled], kind="stable")]
    fold = np.empty(len(y), dtype=np.intp)
    fold[by_class] = np.arange(len(y)) % n_folds
    return fold


def group_numbers(groups: Any) -> np.ndarray:
    """Groups numbered from 0. A row without a group is a group of its own."""
    numbers = to_series(groups).to_physical().rank("dense").cast(float).to_numpy()
    alone = np.isnan(numbers)
    return np.unique(np.where(alone, -np.cumsum(alone), numbers), return_inverse=True)[1]
