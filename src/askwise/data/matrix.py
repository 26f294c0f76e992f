"""The value matrix: its layout, its scaling, folds of its rows, and masking of its cells."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from askwise.data.frames import to_series


@dataclass(frozen=True)
class Layout:
    """Describes a value matrix: floats, one column per source column, NaN for a gap.

    `levels[j]` is 0 where column j holds numbers, and otherwise how many categories it has; its
    cells are then the codes 0, 1, ..., commonest first. `groups` lists the positions of columns
    that tend to go missing together.

    Example:
        >>> Layout((0, 3, 0)).categorical
        array([False,  True, False])
    """

    levels: tuple[int, ...]
    groups: tuple[tuple[int, ...], ...] = ()

    @classmethod
    def numeric(cls, n_columns: int) -> "Layout":
        return cls((0,) * n_columns)

    @property
    def categorical(self) -> np.ndarray:
        """True for each column that holds category codes."""
        return np.array(self.levels, dtype=int) > 0


@dataclass(frozen=True)
class Standardizer:
    """Numbers get mean 0 and variance 1, and categories one indicator each.

    A gap stays NaN, in every output column of its source. Only a column's commonest categories
    get an indicator, so the width stays bounded; a rarer one is all zeros.
    """

    source: np.ndarray  # per output column, the input column that it comes from
    level: np.ndarray  # the category that it indicates, or -1 for a number
    centre: np.ndarray
    scale: np.ndarray

    @classmethod
    def fit(cls, X: np.ndarray, layout: Layout, max_levels: int = 32) -> "Standardizer":
        blocks = [range(min(count, max_levels)) if count else [-1] for count in layout.levels]
        source = np.repeat(np.arange(len(blocks)), [len(block) for block in blocks])
        level = np.array([code for block in blocks for code in block], dtype=np.intp)
        known = ~np.isnan(X)
        count = np.maximum(known.sum(axis=0), 1)
        mean = np.sum(X, axis=0, where=known) / count
        spread = np.sqrt(np.sum((X - mean) ** 2, axis=0, where=known) / count)
        varies = ~layout.categorical & (spread > 1e-12 * np.abs(mean))
        centre = np.where(layout.categorical, 0.0, mean)
        return cls(source, level, centre[source], np.where(varies, spread, 1.0)[source])

    def transform(self, X: np.ndarray) -> np.ndarray:
        Z = X.take(self.source, axis=1)
        indicators = self.level >= 0
        if indicators.any():
            np.copyto(Z, self.level == Z, where=indicators & ~np.isnan(Z))
        Z -= self.centre
        Z /= self.scale
        return Z


def folds(
    y: np.ndarray, n_folds: int, rng: np.random.Generator, groups: np.ndarray | None = None
) -> np.ndarray:
    """A fold number per row, stratified by the integers `y`. A group stays in one fold."""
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


def random_gaps(
    shape: tuple[int, ...], rate: float | np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """A mask in which each cell is true with probability `rate`: one number, or one per row."""
    return rng.random(shape, dtype=np.float32) < np.reshape(rate, (-1, 1))


def hide_cells(X: np.ndarray, rate: float | np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A copy of `X` with further gaps."""
    return np.where(random_gaps(X.shape, rate, rng), np.nan, X)
