"""A value matrix as linear models, kernels and networks want it."""

from dataclasses import dataclass

import numpy as np

from askwise.data.layout import Layout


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
            codes = Z[:, indicators]
            Z[:, indicators] = np.where(np.isnan(codes), np.nan, codes == self.level[indicators])
        Z -= self.centre
        Z /= self.scale
        return Z
