"""Masking augmentation: training rows are repeated, with cells hidden at random."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from askwise.data import Layout, random_gaps
from askwise.metrics import effective_size

UNTOUCHED = 0.25  # the share of augmented rows that lose no cell; with none, 1.6% more log loss
GROUP_LOSS = 0.15  # the probability that one loses a declared group of columns
# The beta distribution of the other rows' masking rates, with a mean of 0.37. A uniform one costs
# 1% in log loss with 30% of the cells hidden.
RATE_SHAPE = (1.3, 2.2)


@dataclass(frozen=True)
class Sample:
    """Rows to learn from.

    Attributes:
        records: The record behind each row. The augmented rows of a record share its number.
        X: The values, shape (n_rows, n_inputs).
        y: Class positions or numbers.
        weight: Sums to the effective sample size of the records, however many rows each has.
        offset: Added to the scores in training, shape (n_rows, n_outputs).
    """

    records: np.ndarray
    X: np.ndarray
    y: np.ndarray
    weight: np.ndarray
    offset: np.ndarray

    @classmethod
    def joined(cls, samples: Sequence[Self]) -> Self:
        arrays = [(each.records, each.X, each.y, each.weight, each.offset) for each in samples]
        return cls(*map(np.concatenate, zip(*arrays, strict=True)))


@dataclass
class Augmenter:
    """Draws samples from a training set.

    Attributes:
        table: The training set, with one row for each record.
        strata: Each row's class or bin. A subsample favours the rare ones.
        layout: The columns, and the groups of them that go missing together.
        hiding: Scales the masking rates; 0 hides nothing.
    """

    table: Sample
    strata: np.ndarray
    layout: Layout
    hiding: float = 1.0

    def draw(
        self, rows: np.ndarray, size: int, rng: np.random.Generator, hide: bool = True
    ) -> Sample:
        """At most `size` augmented `rows`: equally many of each, or else a weighted subsample.

        Without `hide`, a row comes once at most, and as it is.
        """
        table = self.table
        weight = table.weight[rows]
        if size < len(rows):
            # Priority sampling (Duffield, Lund and Thorup), whose weights are unbiased.
            priority = self._importance[rows] / (1 - rng.random(len(rows)))
            order = np.argpartition(-priority, size)
            rows, cut = rows[order[:size]], priority[order[size]]
            weight = table.weight[rows] * np.maximum(cut / self._importance[rows], 1)
        n_effective = effective_size(weight)
        repeats = size // len(rows) if hide else 1
        rows, weight = np.tile(rows, repeats), np.tile(weight, repeats)
        X = table.X[rows]
        if hide:
            X[masks(len(rows), self.layout, rng, self.hiding)] = np.nan
        weight *= n_effective / weight.sum()
        return Sample(table.records[rows], X, table.y[rows], weight, table.offset[rows])

    @cached_property
    def _importance(self) -> np.ndarray:
        """A subsample should keep the rows of rare classes, and those with seldom-known columns."""
        known, weight = ~np.isnan(self.table.X), self.table.weight
        rarity = len(known) / np.maximum(known.sum(axis=0), 1)
        fullness = 1 + np.einsum("ij,j->i", known, rarity / len(rarity))
        stratum_size = np.bincount(self.strata, weight)[self.strata]
        return np.asarray(weight * fullness / np.sqrt(stratum_size))


def masks(n_rows: int, layout: Layout, rng: np.random.Generator, hiding: float = 1.0) -> np.ndarray:
    """The cells to hide, shape (n_rows, n_columns). Each row has a masking rate of its own."""
    rate = hiding * rng.beta(*RATE_SHAPE, n_rows) * (rng.random(n_rows) > UNTOUCHED)
    hidden = random_gaps((n_rows, len(layout.levels)), rate, rng)
    for group in layout.groups:
        hidden[:, group] |= rng.random((n_rows, 1)) < hiding * GROUP_LOSS
    return hidden
