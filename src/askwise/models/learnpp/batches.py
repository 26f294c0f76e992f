"""The members' inputs and training rows, stacked so that many members are fitted at once.

Scores have shape (n_members, n_outputs, n_rows). There is one output per class, except that two
classes share one, the log odds of the second. That halves the work in the commonest case.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from askwise.data import Layout, Standardizer

ONES, ZEROS = 0, 1  # the first two inputs: one carries the intercept, the other pads
_BULK, _REACH = 0.85, 4  # a number may lie 4 times as far from the median as 85% of them do
_FENCE_ROWS = 2000
_LARGEST = 1e6  # in standard deviations; keeps single precision from overflowing
_LARGEST_SCORE = 30  # beyond this, odds change no probability and only slow the arithmetic down
MAX_ROWS = 20_000  # per member; each draws its own sample
_BATCH_CELLS = 3_000_000  # small enough to stay in the processor's cache
_EXPECTED_ROWS = 5  # a class that should have this many rows and has none is not absent by chance


@dataclass(frozen=True)
class MemberInputs:
    """Turns a value matrix into shape (n_inputs, n_rows), with one indicator per category.

    A gap holds its input's mean, which only the two fallbacks ever read.
    """

    standardizer: Standardizer
    means: np.ndarray
    standardise: bool
    low: np.ndarray | float = -_LARGEST  # where standardised inputs are clipped
    high: np.ndarray | float = _LARGEST

    @classmethod
    def fit(cls, X: np.ndarray, layout: Layout, standardise: bool) -> "MemberInputs":
        fences = np.full((2, X.shape[1]), [[-np.inf], [np.inf]])
        if standardise:
            for column in np.flatnonzero(~layout.categorical):
                fences[:, column] = _fences(X[:, column])
        standardizer = Standardizer.fit(X.clip(*fences), layout)
        fences = (fences[:, standardizer.source] - standardizer.centre) / standardizer.scale
        means = np.zeros(len(standardizer.source))
        if not standardise:
            means += standardizer.centre
            standardizer = replace(standardizer, centre=0 * means, scale=np.ones_like(means))
        for column in np.flatnonzero(layout.categorical):
            codes = X[~np.isnan(X[:, column]), column].astype(np.intp)
            shares = np.bincount(codes, minlength=layout.levels[column]) / max(len(codes), 1)
            block = standardizer.source == column
            means[block] = shares[standardizer.level[block]]
        return cls(standardizer, means, standardise, *fences.clip(-_LARGEST, _LARGEST))

    def transform(self, X: np.ndarray) -> np.ndarray:
        Z = self.standardizer.transform(X)
        np.copyto(Z, self.means, where=np.isnan(Z))
        if self.standardise:
            Z.clip(self.low, self.high, out=Z)
        inputs = np.empty((2 + Z.shape[1], len(Z)), np.float32 if self.standardise else float)
        inputs[ONES], inputs[ZEROS], inputs[2:] = 1, 0, Z.T
        return inputs

    def positions(self, subsets: np.ndarray) -> list[np.ndarray]:
        """The inputs of each subset of columns, the intercept's first."""
        source = self.standardizer.source
        blocks = np.split(2 + np.arange(len(source)), np.flatnonzero(np.diff(source)) + 1)
        ones = np.array([ONES])
        return [np.concatenate([ones, *(blocks[j] for j in row)]) for row in subsets.tolist()]


def _fences(values: np.ndarray) -> tuple[float, float]:
    """The limits at which a column is clipped, so that outliers do not set its scale."""
    known = values[~np.isnan(values)]
    known = np.sort(known[:: len(known) // _FENCE_ROWS + 1])
    if not len(known) or known[0] == known[-1]:
        return -np.inf, np.inf
    middle = known[len(known) // 2]
    # Only values that differ count, or a column that is mostly zero would become all zero.
    distances = np.sort(np.abs(known[known != middle] - middle))
    reach = _REACH * distances[int(_BULK * (len(distances) - 1))]
    return middle - reach, middle + reach


def as_outputs(scores: np.ndarray) -> np.ndarray:
    """One score per class, as outputs."""
    return scores[:, 1:] - scores[:, :1] if scores.shape[1] == 2 else scores


def predicted_classes(scores: np.ndarray) -> np.ndarray:
    """The class that each member picks for each row."""
    return np.asarray(scores[:, 0] > 0 if scores.shape[1] == 1 else scores.argmax(axis=1))


def exponentiate(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The softmax's numerators, written over `scores`, and its denominators."""
    if many := scores.shape[1] > 1:
        scores -= scores.max(axis=1, keepdims=True)
    odds = np.exp(scores.clip(-_LARGEST_SCORE, _LARGEST_SCORE, out=scores), out=scores)
    return odds, odds.sum(axis=1, keepdims=True) if many else odds + 1


def rows_wanted(n_columns: int, n_classes: int) -> int:
    """The fewest rows that a member should learn from."""
    return 5 * (n_columns + n_classes)


@dataclass(frozen=True)
class Batch:
    """Training data for several members. The first axis has length 1 where all share it."""

    positions: list[np.ndarray]  # each member's inputs
    inputs: np.ndarray  # members, inputs, rows; padded with inputs of zero and rows of no weight
    y: np.ndarray  # members, rows
    weight: np.ndarray  # members, rows
    offset: np.ndarray  # members, classes, rows
    seeds: list[int]

    @property
    def n_classes(self) -> int:
        return int(self.offset.shape[1])

    @property
    def indicators(self) -> np.ndarray:
        """Members, classes, rows: 1 at each row's own class."""
        return (self.y[:, None] == np.arange(self.n_classes)[:, None]).astype(np.float32)

    @property
    def row_shares(self) -> np.ndarray:
        """The weights, scaled to sum to 1 for each member."""
        return np.asarray(self.weight / self.weight.sum(axis=1, keepdims=True), np.float32)

    def accuracy(self, scores: np.ndarray) -> np.ndarray:
        """Each member's weighted training accuracy."""
        right = predicted_classes(scores + as_outputs(self.offset)) == self.y
        return np.asarray(np.vecdot(right, self.weight) / self.weight.sum(axis=1))


@dataclass(frozen=True)
class TrainingSet:
    """The whole table, with rows along the last axis of every array."""

    inputs: np.ndarray
    gaps: np.ndarray
    y: np.ndarray
    weight: np.ndarray
    offset: np.ndarray

    def group(self, positions: list[np.ndarray]) -> list[list[int]]:
        """Split members into batches of bounded size and like width."""
        n_rows = min(len(self.y), MAX_ROWS)
        groups: list[list[int]] = [[]]
        for member in np.argsort([len(own) for own in positions], kind="stable").tolist():
            width = len(positions[member])
            cells = (width + 2 * len(self.offset)) * n_rows + len(self.offset) * width**2
            if groups[-1] and (len(groups[-1]) + 1) * cells > _BATCH_CELLS:
                groups.append([])
            groups[-1].append(member)
        return groups

    def batch(self, subsets: np.ndarray, positions: list[np.ndarray], seeds: list[int]) -> Batch:
        chosen = _padded(positions, ZEROS)
        if len(self.y) <= MAX_ROWS and not self.gaps[np.unique(subsets)].any():
            y, weight, offset = self.y[None], self.weight[None], self.offset[None]
            return Batch(positions, self.inputs[chosen], y, weight, offset, seeds)
        rows = _padded(list(self._rows(subsets, seeds)), -1)
        return Batch(
            positions,
            self.inputs.take(chosen[:, :, None] * len(self.y) + rows[:, None]),
            self.y[rows],
            self.weight[rows] * (rows >= 0),
            self.offset[:, rows].swapaxes(0, 1),
            seeds,
        )

    def _rows(self, subsets: np.ndarray, seeds: list[int]) -> Iterator[np.ndarray]:
        """The rows that have a member's columns, and if too few do, those that lack the fewest."""
        n_classes = len(self.offset)
        shares = np.bincount(self.y, minlength=n_classes) / len(self.y)
        for subset, seed in zip(subsets, seeds, strict=True):
            lacking = self.gaps[subset].sum(axis=0, dtype=np.min_scalar_type(len(subset)))
            wanted = min(rows_wanted(len(subset), n_classes), len(self.y) / 2)
            for allowed in range(len(subset) + 1):
                rows = np.flatnonzero(lacking <= allowed)
                absent = np.bincount(self.y[rows], minlength=n_classes) == 0
                if len(rows) >= wanted and (len(rows) * shares[absent] < _EXPECTED_ROWS).all():
                    break
            if len(rows) > MAX_ROWS:
                rows = np.sort(np.random.default_rng(seed).choice(rows, MAX_ROWS, replace=False))
            yield rows


def _padded(lists: list[np.ndarray], filler: int) -> np.ndarray:
    stacked = np.full((len(lists), max(map(len, lists))), filler)
    for row, values in zip(stacked, lists, strict=True):
        row[: len(values)] = values
    return stacked
