"""How a column's value is distributed given the class and the other columns.

A model keeps this in place of its training rows, to judge what a missing value might reveal.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from askwise.data import Layout
from askwise.models.records import MIN_RECORDS, Records, scant

QUANTILES = np.array([0.04, 0.15, 0.38, 0.62, 0.85, 0.96])  # narrow at the ends, where risk lies
COMMON_SHARE = 1 / 6
MAX_LEVELS = 12
MAX_CELLS, LEAST_SAMPLE = 200_000, 200  # in all, and rows of a class
CLUSTERS, ROWS_PER_CLUSTER = 8, 25  # in one run of EM on one class
MAX_RUNS, MAX_CLUSTERS = 4, 128  # with many classes there are fewer runs
STEPS = 3
START_WIDTH = 0.3  # as a share of the rows
SMOOTHING = 3.0  # rows' worth of the class's own shares in each cluster


@dataclass(eq=False)
class ValueSummary:
    """A mixture of clusters for each class, with independent binned columns in each cluster.

    The bins of all columns lie side by side: column j has those from `starts[j]` up to
    `starts[j + 1]`, split at the same stretch of `floors`.
    """

    starts: np.ndarray
    floors: np.ndarray  # the least value of each bin
    typical: np.ndarray  # a value that stands for each bin
    sizes: np.ndarray  # classes by clusters: a cluster's share of its class
    shares: np.ndarray  # classes by clusters by bins: a bin's share of its column

    @classmethod
    def fit(
        cls,
        X: np.ndarray,
        y: np.ndarray,
        weight: np.ndarray,
        layout: Layout,
        n_classes: int,
        groups: np.ndarray | None = None,
    ) -> "ValueSummary":
        rng = np.random.default_rng(0)
        records = Records.of(X, y, groups)
        kept, place = records.merged(y)
        X, y, weight = X[kept], y[kept], np.bincount(place, weight)
        per_class = max(MAX_CELLS // (X.shape[1] * n_classes), LEAST_SAMPLE)
        gaps = np.isnan(X).sum(axis=1)
        members = [
            _sample(np.flatnonzero((y == c) & (weight > 0)), gaps, per_class, rng)
            for c in range(n_classes)
        ]
        drawn = np.concatenate(members)
        sample, first = X[drawn], records.first[kept][drawn]
        sample[:, scant(sample, first)] = np.nan
        floors, typical = zip(*map(_bins, sample[first].T, layout.levels), strict=True)
        starts = np.cumsum([0, *map(len, floors)])
        runs = int(np.clip(MAX_CLUSTERS // (n_classes * CLUSTERS), 1, MAX_RUNS))
        sizes = np.zeros((n_classes, runs * CLUSTERS), np.float32)
        shares = np.zeros((*sizes.shape, starts[-1]), np.float32)
        summary = cls(starts, np.concatenate(floors), np.concatenate(typical), sizes, shares)
        overall = summary._within_columns(summary._one_hot(sample).sum(axis=0) + 0.5)
        shares[:] = overall
        for c, rows in enumerate(members):
            if len(rows) >= MIN_RECORDS:
                weights = (weight[rows] / weight[rows].mean()).astype(np.float32)
                size, share = summary._cluster(summary._one_hot(X[rows]), weights, overall, rng)
                sizes[c, : len(size)], shares[c, : len(size)] = size, share
            else:
                sizes[c, 0] = 1
        return summary

    def chances(self, X: np.ndarray) -> np.ndarray:
        """Classes by rows by bins: the chance of each bin, given a class and a row's values."""
        seen = self._one_hot(X)
        fits = seen @ np.log(self.shares).transpose(0, 2, 1)
        with np.errstate(divide="ignore"):
            return softmax(fits + np.log(self.sizes)[:, None], axis=2) @ self.shares

    def invent(self, classes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Complete records that might belong to these classes, with typical values."""
        clusters = _draw(self.sizes[classes], rng)
        shares = np.split(self.shares[classes, clusters], self.starts[1:-1], axis=1)
        bins = np.column_stack([_draw(column, rng) for column in shares])
        return np.asarray(self.typical[self.starts[:-1] + bins])

    def _cluster(
        self, seen: np.ndarray, weight: np.ndarray, overall: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Several short runs of EM side by side, pooled into one mixture."""
        n_clusters = int(np.clip(len(seen) // ROWS_PER_CLUSTER, 1, CLUSTERS))
        runs = self.sizes.shape[1] // CLUSTERS
        shape = (runs, n_clusters, len(seen))
        prior = SMOOTHING * self._within_columns(weight @ seen + SMOOTHING * overall)
        counts = self._around(seen[rng.integers(len(seen), size=runs * n_clusters)], overall)
        sizes = np.ones(runs * n_clusters, np.float32)
        for _ in range(STEPS):
            fits = np.log(self._within_columns(counts + prior)) @ seen.T + np.log(sizes)[:, None]
            belonging = softmax(fits.reshape(shape), axis=1).reshape(fits.shape) * weight
            counts, sizes = belonging @ seen, belonging.sum(axis=1) + 1e-3
        return sizes / sizes.sum(), self._within_columns(counts + prior)

    def _around(self, seen: np.ndarray, overall: np.ndarray) -> np.ndarray:
        """Counts to start from, which favour the bins near these rows' own: bins have an order."""
        rank = (np.cumsum(overall) - overall / 2) % 1
        own, known = self._column_totals(seen * rank), self._column_totals(seen)
        nearness = np.exp(-known * ((rank - own) / START_WIDTH) ** 2)
        return ROWS_PER_CLUSTER * self._within_columns(overall * nearness)

    def _one_hot(self, X: np.ndarray) -> np.ndarray:
        values = np.repeat(X, np.diff(self.starts), axis=1)
        ceilings = np.append(self.floors[1:], np.inf)
        ceilings[self.starts[1:] - 1] = np.inf
        return ((values >= self.floors) & (values < ceilings)).astype(np.float32)

    def _within_columns(self, counts: np.ndarray) -> np.ndarray:
        return np.asarray(counts / self._column_totals(counts))

    def _column_totals(self, counts: np.ndarray) -> np.ndarray:
        totals = np.add.reduceat(counts, self.starts[:-1], axis=-1)
        return np.repeat(totals, np.diff(self.starts), axis=-1)


def _draw(shares: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One position from each row of shares."""
    return np.asarray((shares / rng.standard_exponential(shares.shape)).argmax(axis=1))


def _sample(rows: np.ndarray, gaps: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """Half at random, and half the fullest rows: few may hold the columns that were bought."""
    drawn, rest = np.split(rng.permutation(rows), [size // 2])
    return np.append(drawn, rest[np.argsort(gaps[rest], kind="stable")[: size // 2]])


def _bins(values: np.ndarray, levels: int) -> tuple[np.ndarray, np.ndarray]:
    """The floors and typical values of one column's bins. Rare categories share the last."""
    if levels:
        codes = np.arange(min(levels, MAX_LEVELS), dtype=float)
        return codes, codes
    known = np.sort(values[~np.isnan(values)])
    if not len(known):
        return np.array([-np.inf]), np.array([np.nan])
    cuts = known[(QUANTILES * (len(known) - 1)).astype(int)]
    before, after = np.searchsorted(known, cuts), np.searchsorted(known, cuts, "right")
    # Cut on both sides of a common value, so that it shares its bin with no other.
    starts = [0]
    for start in np.union1d(after, before[after - before > COMMON_SHARE * len(known)]):
        if starts[-1] + MIN_RECORDS <= start <= len(known) - MIN_RECORDS:
            starts.append(start)
    edges = np.array([*starts, len(known)])
    floors = np.append(-np.inf, known[edges[1:-1] - 1] / 2 + known[edges[1:-1]] / 2)
    return floors, np.add.reduceat(known, edges[:-1]) / np.diff(edges)
