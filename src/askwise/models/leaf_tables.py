"""Boosted trees as look-up tables, which score a large batch several times faster than a walk.

The idea is QuickScorer's (Lucchese and others, 2015). A tree's leaves are the bits of an integer.
For each column and each bin of its values, a table holds the leaves of every tree that such a value
can reach. The AND of a row's entries over all columns leaves one bit in each tree: the row's leaf.
"""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np

_BLOCK_BYTES = 200_000  # of the leaves still open to a block of rows, which should stay in cache
_CATEGORICAL, _DEFAULT_LEFT, _LEARNED_GAPS = 1, 2, 8  # the bits of LightGBM's `decision_type`


@dataclass(frozen=True)
class LeafTables:
    """A booster's trees.

    Attributes:
        edges: For each column in use, the sorted upper ends of its bins. A gap comes after them.
        tables: For each such column, the reachable leaves, shape (n_bins, n_trees).
        values: The leaves' values, shape (n_trees, n_leaves).
    """

    edges: dict[int, np.ndarray]
    tables: dict[int, np.ndarray]
    values: np.ndarray

    @classmethod
    def of(cls, text: str) -> Self | None:
        """From a booster's `model_to_string()`. None if no tree splits, or one is too large."""
        body = text[: text.index("end of trees")]
        trees = [dict(re.findall(r"(\w+)=(.*)", tree)) for tree in body.split("\nTree=")[1:]]
        values = _padded(trees, "leaf_value", float)
        if not 1 < values.shape[1] <= 64:
            return None
        splits = _Splits(trees, values.shape[1])
        edges, tables = {}, {}
        for column in np.unique(splits.column).tolist():
            edges[column], tables[column] = splits.table(column)
        return cls(edges, tables, values)

    def scores(self, X: np.ndarray, n_outputs: int) -> np.ndarray:
        """The sums over the trees, shape (n_rows, n_outputs). The outputs take turns in a round."""
        n_trees, n_leaves = self.values.shape
        columns = np.ascontiguousarray(X.T)
        bins = [_bins(columns[column], edges) for column, edges in self.edges.items()]
        first, *others = self.tables.values()
        starts = np.arange(n_trees) * n_leaves
        scores = np.empty((len(X), n_outputs))
        step = _BLOCK_BYTES // first[0].nbytes + 1
        for start in range(0, len(X), step):
            block = slice(start, start + step)
            reachable = first.take(bins[0][block], axis=0)
            for table, own in zip(others, bins[1:], strict=True):
                reachable &= table.take(own[block], axis=0)
            reachable -= 1
            values = self.values.take(starts + np.bitwise_count(reachable))
            for output in range(n_outputs):
                scores[block, output] = values[:, output::n_outputs].sum(axis=1)
        return scores


class _Splits:
    """The splits of all trees in flat arrays, tree after tree."""

    def __init__(self, trees: list[dict[str, str]], n_leaves: int) -> None:
        n_splits = np.array([int(tree["num_leaves"]) - 1 for tree in trees])
        left, right = (_padded(trees, f"{side}_child", int) for side in ("left", "right"))
        real = np.arange(left.shape[1]) < n_splits[:, None]
        self.trees, self.tree = trees, np.nonzero(real)[0]
        self.column = _padded(trees, "split_feature", int)[real]
        self.threshold = _padded(trees, "threshold", float)[real]
        self.kind = _padded(trees, "decision_type", int)[real]

        # A child is a later split, or leaf i written as ~i, which indexes `below` from its end.
        dtype = np.min_scalar_type(2**n_leaves - 1)
        below = np.zeros((len(trees), 2 * n_leaves), dtype)
        below[:, n_leaves:] = [1 << leaf for leaf in reversed(range(n_leaves))]
        rows = np.arange(len(trees))
        for split in reversed(range(left.shape[1])):
            below[:, split] = below[rows, left[:, split]] | below[rows, right[:, split]]
        self.left, self.right = below[self.tree, left[real]], below[self.tree, right[real]]
        self.all_leaves = np.where(n_splits > 0, below[:, 0], 1).astype(dtype)

    def table(self, column: int) -> tuple[np.ndarray, np.ndarray]:
        """The column's bin edges, and the leaves that each bin can reach."""
        own = np.flatnonzero(self.column == column)
        by_kind = self._by_category if self.kind[own[0]] & _CATEGORICAL else self._by_threshold
        edges, goes_left = by_kind(own)
        reachable = ~np.where(goes_left, self.right[own], self.left[own])
        trees, firsts = np.unique(self.tree[own], return_index=True)
        table = np.tile(self.all_leaves, (len(reachable), 1))
        table[:, trees] &= np.bitwise_and.reduceat(reachable, firsts, axis=1)
        return edges, table

    def _by_threshold(self, own: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        threshold, kind = self.threshold[own], self.kind[own]
        edges = np.unique(np.append(threshold, np.inf))
        # Where training had no gaps, LightGBM reads one as 0.
        gap = np.where(kind & _LEARNED_GAPS, kind & _DEFAULT_LEFT > 0, threshold >= 0)
        return edges, np.vstack([edges[:, None] <= threshold, gap])

    def _by_category(self, own: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A split lists its left categories as bits. Any other category, and a gap, goes right."""
        listed = []
        for tree, place in zip(self.tree[own], self.threshold[own].astype(int), strict=True):
            start, stop = self.trees[tree]["cat_boundaries"].split()[place : place + 2]
            words = np.array(
                self.trees[tree]["cat_threshold"].split()[int(start) : int(stop)], "<u4"
            )
            listed.append(np.unpackbits(words.view(np.uint8), bitorder="little"))
        n_codes = max(map(len, listed))
        goes_left = np.zeros((n_codes + 1, len(own)), bool)
        for position, bits in enumerate(listed):
            goes_left[: len(bits), position] = bits
        return np.arange(n_codes, dtype=float), goes_left


def _bins(values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Each value's bin. Counting a few edges is several times quicker than searching them."""
    if len(edges) > np.iinfo(np.uint8).max:
        return edges.searchsorted(values)
    return np.asarray(len(edges) - (values <= edges[:, None]).view(np.uint8).sum(0, np.uint8))


def _padded(trees: list[dict[str, str]], field: str, dtype: type) -> np.ndarray:
    """One of the trees' lists, with zeros after the shorter ones: shape (n_trees, longest)."""
    lists = [tree[field].split() for tree in trees]
    sizes = np.array([len(items) for items in lists])
    padded = np.zeros((len(lists), sizes.max()), dtype)
    padded[np.arange(sizes.max()) < sizes[:, None]] = [dtype(x) for items in lists for x in items]
    return padded
