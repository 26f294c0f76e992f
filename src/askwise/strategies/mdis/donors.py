"""Each incomplete row's donors, and the kernel density of its margins with them.

A donor is a row that has every value that the incomplete one lacks.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np
from scipy.special import ndtr

from askwise.design.state import State
from askwise.progress import track

_SEARCHED = 16_384  # under a cap, donors are sought among so many rows: the cost stays linear
_BLOCK_PAIRS = 2**21
Margin = Literal["log-odds", "odds"]

PRECISION = 0.01  # of Weka's kernel estimator, as the paper sets it
_LARGEST_LOG_ODDS = 500  # beyond this the odds would overflow


@dataclass(frozen=True)
class Block:
    """Rows of one class with their donors. Rows that lack the same cells are neighbours.

    A value per pair of row and donor is kept in one flat array, in the order of `pairs`.
    """

    rows: np.ndarray  # positions in the table
    label: int
    X: np.ndarray
    gaps: np.ndarray  # the cells to be filled
    donors: np.ndarray  # the values of every row that serves as a donor here
    pairs: np.ndarray  # rows by donors: whether the donor serves the row
    counts: np.ndarray  # how many donors each row has; never 0

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Each row's mean over its pairs."""
        return np.asarray(self.reduce(np.add, values) / self.counts)

    def reduce(self, how: np.ufunc, values: np.ndarray) -> np.ndarray:
        return np.asarray(how.reduceat(values, np.cumsum(self.counts) - self.counts))


def donor_blocks(state: State, wanted: np.ndarray, max_donors: int | None) -> Iterator[Block]:
    """The `wanted` rows that have a donor, in blocks of bounded size.

    Candidates are shuffled once, and each row takes the first `max_donors` that suit it.
    """
    candidates = state.X[_candidates(state, max_donors)]
    search = _Search(candidates)
    for rows in _batches(state, wanted, max(16, _BLOCK_PAIRS // len(candidates))):
        used, pairs = search.donors(state.open[rows], max_donors or len(candidates))
        counts = np.count_nonzero(pairs, axis=1)
        if counts.any():
            rows, pairs, counts = rows[counts > 0], pairs[counts > 0], counts[counts > 0]
            label = int(state.y[rows[0]])
            X, gaps = state.X[rows], state.open[rows]
            yield Block(rows, label, X, gaps, candidates[used], pairs, counts)


def runs(sorted_rows: np.ndarray) -> list[slice]:
    """The stretches of equal rows."""
    changes = np.flatnonzero((sorted_rows[1:] != sorted_rows[:-1]).any(axis=1)) + 1
    return [slice(*ends) for ends in pairwise([0, *changes.tolist(), len(sorted_rows)])]


def _candidates(state: State, max_donors: int | None) -> np.ndarray:
    shuffled = state.rng.permutation(len(state.X))
    if max_donors is None:
        return shuffled
    sample, rest = np.split(shuffled, [max(_SEARCHED, max_donors)])
    # Complete rows suit everyone, and a sample of a large table may hold few of them.
    return np.concatenate([sample, rest[state.complete[rest]][:max_donors]])


def _batches(state: State, wanted: np.ndarray, size: int) -> Iterable[np.ndarray]:
    batches = []
    for label in np.unique(state.y[wanted]):
        rows = np.flatnonzero(wanted & (state.y == label))
        by_pattern = rows[np.lexsort(np.packbits(state.open[rows], axis=1).T)]
        batches += np.array_split(by_pattern, -(-len(rows) // size))
    return track(batches, "Scoring rows")


class _Search:
    """Finds donors with sets of candidates held as bits, 64 to a word.

    For every eight columns, a table lists who has each of the 256 subsets of them. A row's donors
    are then the intersection of one entry from each table.
    """

    def __init__(self, candidates: np.ndarray) -> None:
        n_rows, n_columns = candidates.shape
        known = np.zeros((n_columns + -n_columns % 8, n_rows + -n_rows % 64), dtype=bool)
        known[:n_columns, :n_rows] = ~np.isnan(candidates).T
        has = np.packbits(known, axis=1).view(np.uint64).reshape(len(known) // 8, 8, -1)
        self.tables = np.full_like(has[:, :1], ~np.uint64(0))
        for bit in range(8):
            self.tables = np.hstack([self.tables, self.tables & has[:, [bit]]])

    def donors(self, gaps: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
        """The candidates that serve these rows, the busiest first, and which serves which."""
        subsets = np.packbits(gaps, axis=1, bitorder="little")
        words = self.tables[0, subsets[:, 0]]
        for table, subset in zip(self.tables[1:], subsets.T[1:], strict=True):
            words &= table[subset]
        _keep_first(words, most)
        used = np.flatnonzero(np.unpackbits(np.bitwise_or.reduce(words).view(np.uint8)))
        bits = words.view(np.uint8).take(used // 8, axis=1) & (128 >> used % 8).astype(np.uint8)
        order = np.argsort(-np.count_nonzero(bits, axis=0), kind="stable")
        return used[order], bits.take(order, axis=1) > 0


def _keep_first(words: np.ndarray, most: int) -> None:
    """Clear all but the first `most` bits of each row."""
    counts = np.bitwise_count(words)
    room = most - (np.cumsum(counts, axis=1, dtype=np.intp) - counts)
    words[room <= 0] = 0
    split = (room > 0) & (room < counts)
    bits = np.unpackbits(words[split].view(np.uint8)).reshape(-1, 64)
    words[split] = np.packbits(bits & (bits.cumsum(axis=1) <= room[split, None])).view(np.uint64)


def error_probability(margins: np.ndarray, block: Block, margin: Margin) -> np.ndarray:
    """Per row, the mass that a Gaussian kernel density of its margins has on the losing side."""
    odds = margin == "odds"
    values = np.exp(np.minimum(margins, _LARGEST_LOG_ODDS)) if odds else margins
    steps = np.rint(values / PRECISION)
    spread = block.reduce(np.maximum, steps) - block.reduce(np.minimum, steps)
    bandwidth = np.maximum(spread / np.sqrt(block.counts), 1 / 6)
    if odds:
        steps -= 1 / PRECISION
    steps *= np.repeat(-1 / bandwidth, block.counts)
    return block.mean(ndtr(steps, out=steps))


def near_rounding_edge(margins: np.ndarray, error: float) -> np.ndarray:
    """The positions of margins that an error of this size could make round the other way."""
    steps = margins / PRECISION
    return np.flatnonzero(np.abs(steps - np.rint(steps)) >= 0.5 - error / PRECISION)
