"""Which rows are copies of one record, as oversampling or a join leaves them.

Copies stay in one fold, and count as one person. But in a table of a few yes/no columns, or among
rows that are nearly blank, equal rows are different people.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

MIN_RECORDS = 5  # an average of fewer would give them away
COINCIDENCES = 3.0  # equal rows are different people where independent columns would give this many
MOST_DISPUTED = 0.25  # or where more than this share of the sets of equal rows differ in label
_BLOCK_CELLS = 100_000  # hashed at a time, within the cache


@dataclass(frozen=True)
class Records:
    """The records behind a table's rows. Without copies, each row is one."""

    original: np.ndarray  # for each row, the first row of its record
    groups: np.ndarray  # the given ones, joined where they share a record

    @classmethod
    def of(cls, X: np.ndarray, y: np.ndarray, groups: np.ndarray | None = None) -> Self:
        rows = np.arange(len(y))
        groups = rows if groups is None else groups
        original = _originals(X, y, groups)
        if (original == rows).all():
            return cls(rows, groups)
        groups = _joined(groups, original)
        return cls(_first_equal(original, groups), groups)

    def merged(self, y: np.ndarray) -> tuple[np.ndarray | slice, np.ndarray]:
        """One row for each record and label, and each row's place among those."""
        if self.first.all():
            return slice(None), np.arange(len(y))  # a slice spares a copy of the table
        labels = np.unique(y, return_inverse=True)[1]
        return np.unique(_first_equal(self.original, labels), return_inverse=True)

    @property
    def first(self) -> np.ndarray:
        """Which rows are no copy of an earlier one."""
        return np.asarray(self.original == np.arange(len(self.original)))


def scant(X: np.ndarray, counted: np.ndarray) -> np.ndarray:
    """The columns known in so few of the `counted` rows that a mean would give them away."""
    known = np.sum(~np.isnan(X), axis=0, where=counted[:, None])
    # A tiny table can hide nothing, and should still be learnt from.
    return np.asarray(known < np.clip(counted.sum() // 2, 1, MIN_RECORDS))


def _originals(X: np.ndarray, y: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """For each row, the first that it is a copy of, or itself."""
    rows, hashes = np.arange(len(y)), _hashes(X)
    if np.diff(np.sort(hashes)).all():
        return rows
    first = _first_equal(hashes)
    repeated = np.unique(first[first != rows])
    suspects = repeated[_expected_rows(X, repeated) < COINCIDENCES]
    # Copies agree in their label. Within a given group, rows are one record even if they do not.
    disputed = np.intersect1d(first[y != y[first]], first[groups != groups[first]])
    if np.isin(suspects, disputed).sum() > MOST_DISPUTED * len(suspects):
        return rows
    return np.where(np.isin(first, suspects), first, rows)


def _hashes(X: np.ndarray) -> np.ndarray:
    """64 bits for each row: equal for equal rows, and all but certainly different for others."""
    factors = np.random.default_rng(0).integers(2**64, size=(2, X.shape[1]), dtype=np.uint64) | 1
    hashes = np.empty(len(X), np.uint64)
    step = _BLOCK_CELLS // X.shape[1] + 1
    for start in range(0, len(X), step):
        # NaN and zero each have several bit patterns.
        bits = (np.fmin(X[start : start + step], np.inf, dtype=float) + 0.0).view(np.uint64)
        bits ^= bits >> 32  # round numbers differ only in their high bits
        bits *= factors[0]
        bits ^= bits >> 32
        hashes[start : start + step] = bits @ factors[1]
    return hashes


def _expected_rows(X: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """How many rows would have the known values of each of `rows`, were the columns independent."""
    expected = np.full(len(rows), float(len(X)))
    for column in X.T:
        # More columns only lower the figure, so a few settle most rows.
        open_ = np.flatnonzero((expected >= COINCIDENCES) & ~np.isnan(column[rows]))
        if len(open_):
            values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
            expected[open_] *= counts[values.searchsorted(column[rows[open_]])] / counts.sum()
    return expected


def _first_equal(key: np.ndarray, further: np.ndarray | None = None) -> np.ndarray:
    """For each row, the first with the same key, or pair of keys."""
    key = key if further is None else key * (further.max() + 1) + further
    _, first, place = np.unique(key, return_index=True, return_inverse=True)
    return np.asarray(first[place])


def _joined(groups: np.ndarray, original: np.ndarray) -> np.ndarray:
    """Groups that share a record become one, unless that chains a third of the records together."""
    size = groups.max() + 1
    links = coo_array((np.ones(len(groups)), (groups, groups[original])), shape=(size, size))
    joined = connected_components(links, directed=False)[1][groups].astype(np.intp)
    records = np.bincount(joined, original == np.arange(len(groups)))
    return np.where(records[joined] > max(records.sum() / 3, 1), size + groups, joined)
