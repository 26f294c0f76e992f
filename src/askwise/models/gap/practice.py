"""What a member practises on: copies of the training rows, with cells hidden on purpose."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from askwise.data import Layout, random_gaps
from askwise.metrics import effective_size

UNTOUCHED = 0.25  # the share of copies that lose no cell at random
GROUP_LOSS = 0.15  # the chance that a copy loses a declared group of columns
_RATE_SHAPE = (1.3, 2.2)  # of the beta distribution of the other copies' shares: mean 0.37


@dataclass(frozen=True)
class Copies:
    rows: np.ndarray  # where each copy comes from
    X: np.ndarray
    y: np.ndarray
    weight: np.ndarray  # sums to the number of independent rows that the copies are worth
    offset: np.ndarray


@dataclass
class Practice:
    """A training set to draw copies from. `hiding` scales how much they lose."""

    X: np.ndarray
    y: np.ndarray
    weight: np.ndarray
    offset: np.ndarray
    layout: Layout
    hiding: float

    def draw(
        self, rows: np.ndarray, size: int, rng: np.random.Generator, hide: bool = True
    ) -> Copies:
        """At most `size` copies of `rows`: equally many of each, or else a weighted sample.

        Without `hide`, a row comes once at most, and as it is.
        """
        weight = self.weight[rows]
        if size < len(rows):
            # Priority sampling (Duffield, Lund and Thorup), whose weights are unbiased.
            priority = self._importance[rows] / (1 - rng.random(len(rows)))
            order = np.argpartition(-priority, size)
            rows, cut = rows[order[:size]], priority[order[size]]
            weight = self.weight[rows] * np.maximum(cut / self._importance[rows], 1)
        worth = effective_size(weight)
        each = size // len(rows) if hide else 1
        rows, weight = np.tile(rows, each), np.tile(weight, each)
        X = self.X[rows]
        if hide:
            X[self._gaps(len(rows), rng)] = np.nan
        return Copies(rows, X, self.y[rows], weight * worth / weight.sum(), self.offset[rows])

    @cached_property
    def _importance(self) -> np.ndarray:
        """A sample should keep the rows of rare classes, and those with seldom-known columns."""
        known = ~np.isnan(self.X)
        rarity = len(known) / np.maximum(known.sum(axis=0), 1)
        fullness = 1 + np.einsum("ij,j->i", known, rarity / len(rarity))
        return np.asarray(
            self.weight * fullness / np.sqrt(np.bincount(self.y, self.weight)[self.y])
        )

    def _gaps(self, n_rows: int, rng: np.random.Generator) -> np.ndarray:
        rate = self.hiding * rng.beta(*_RATE_SHAPE, n_rows) * (rng.random(n_rows) > UNTOUCHED)
        gaps = random_gaps((n_rows, self.X.shape[1]), rate, rng)
        for group in self.layout.groups:
            gaps[:, group] |= rng.random((n_rows, 1)) < self.hiding * GROUP_LOSS
        return gaps
