"""How a column's value is distributed given the class and the other columns.

A model keeps this in place of its training rows, to judge what a missing value might reveal.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import softmax

from askwise.data import Layout
from askwise.models.records import MIN_RECORDS, Records, scant

QUANTILES = np.array([0.04, 0.15, 0.38, 0.62, 0.85, 0.96])  # narrow at the ends, where risk lies
COMMON_SHARE = 1 / 6  # a value of more records than this gets a bin of its own
MAX_LEVELS = 12
MAX_CELLS, LEAST_SAMPLE = 200_000, 200  # in all, and rows of a stratum
CLUSTERS, ROWS_PER_CLUSTER = 8, 25  # in one run of EM on one stratum
MAX_RUNS, MAX_CLUSTERS = 4, 128  # with many strata there are fewer runs
STEPS = 3
START_WIDTH = 0.3  # of a cluster before the first step, as a share of the rows
SMOOTHING = 3.0  # pseudo-rows of the stratum's own shares in each cluster


@dataclass(eq=False)
class ValueSummary:
    """A latent class model for each stratum: a class, or a bin of a numeric target.

    Within a cluster the binned columns are independent. The bins of all columns lie side by side.
    A column that came back empty in training has a last bin for that, whose floor is infinite.

    Attributes:
        starts: Column j has the bins from `starts[j]` up to `starts[j + 1]`.
        floors: The least value of each bin, shape (n_bins,).
        typical: The value that stands for each bin, shape (n_bins,).
        sizes: Each cluster's share of the records, shape (n_strata, n_clusters).
        shares: Each bin's share of its column, shape (n_strata, n_clusters, n_bins).
        means: `typical` within each stratum, shape (n_strata, n_bins). Older files have none.
        reliance: How far the model uses each column. `suggest` sets it on first use.
    """

    starts: np.ndarray
    floors: np.ndarray
    typical: np.ndarray
    sizes: np.ndarray
    shares: np.ndarray
    means: np.ndarray | None = None
    reliance: np.ndarray | None = field(default=None, init=False, repr=False)

    @classmethod
    def fit(
        cls,
        X: np.ndarray,
        y: np.ndarray,
        weight: np.ndarray,
        layout: Layout,
        n_strata: int,
        groups: np.ndarray | None = None,
        unasked: np.ndarray | None = None,
    ) -> Self:
        """Summarise the values `X` of records in the strata `y`.

        A gap came back empty, unless the mask `unasked` has it.
        """
        rng = np.random.default_rng(0)
        records = Records.of(X, y, groups)
        kept, place = records.merged(y)
        X, y, weight = X[kept], y[kept], np.bincount(place, weight)
        empty = np.isnan(X)
        n_gaps = empty.sum(axis=1)
        if unasked is not None:
            empty &= ~unasked[kept]
        size = max(MAX_CELLS // (X.shape[1] * n_strata), LEAST_SAMPLE)
        samples = [
            _sample(np.flatnonzero((y == stratum) & (weight > 0)), n_gaps, size, rng)
            for stratum in range(n_strata)
        ]
        drawn = np.concatenate([rows for rows, _ in samples])
        sample, first = X[drawn], records.first[kept][drawn]
        sample[:, scant(sample, first)] = np.nan
        n_empty = empty[drawn][first].sum(axis=0)
        floors, typical = zip(*map(_bins, sample[first].T, layout.levels, n_empty), strict=True)
        starts = np.cumsum([0, *map(len, floors)])
        runs = int(np.clip(MAX_CLUSTERS // (n_strata * CLUSTERS), 1, MAX_RUNS))
        sizes = np.zeros((n_strata, runs * CLUSTERS), np.float32)
        shares = np.zeros((*sizes.shape, starts[-1]), np.float32)
        summary = cls(starts, np.concatenate(floors), np.concatenate(typical), sizes, shares)
        overall = summary._within_columns(summary._one_hot(sample, empty[drawn]).sum(axis=0) + 0.5)
        shares[:], sizes[:, 0] = overall, 1
        summary.means = summary._means(sample[first], y[drawn][first])
        for stratum, (rows, expansion) in enumerate(samples):
            if len(rows) >= MIN_RECORDS:
                weights = weight[rows] * expansion
                weights = (weights / weights.mean()).astype(np.float32)
                seen = summary._one_hot(X[rows], empty[rows])
                own, share = summary._cluster(seen, weights, overall, rng)
                sizes[stratum, : len(own)], shares[stratum, : len(own)] = own, share
        sizes *= np.maximum(np.bincount(y, weight, n_strata) / weight.sum(), 1e-9)[:, None]
        return summary

    def posterior(self, X: np.ndarray, unasked: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What each row's values, and its gaps other than `unasked`, say of where it belongs.

        Returns:
            The probability of each stratum, shape (n_rows, n_strata), and of each cluster given
            the stratum, shape (n_rows, n_strata, n_clusters).
        """
        fits = self._one_hot(X, np.isnan(X) & ~unasked) @ self._log_shares
        with np.errstate(divide="ignore"):
            fits = fits.reshape(len(X), *self.sizes.shape) + np.log(self.sizes)
        best = fits.max(axis=2, keepdims=True)
        clusters = np.exp(fits - best)
        totals = clusters.sum(axis=2, keepdims=True)
        return softmax((best + np.log(totals))[:, :, 0].astype(float), axis=1), clusters / totals

    def bin_probabilities(self, clusters: np.ndarray) -> np.ndarray:
        """Each value's bin given the stratum, shape (n_strata, n_rows, n_bins), by `posterior`."""
        return np.asarray(clusters.transpose(1, 0, 2) @ self._value_shares)

    def quantile_bins(
        self, strata: np.ndarray, clusters: np.ndarray, levels: np.ndarray
    ) -> np.ndarray:
        """In the given clusters, the bin of each column at `levels`, shape (..., n_columns)."""
        below = self._cumulative[strata, clusters] < self._by_bin(levels)
        passed = np.add.reduceat(below, self.starts[:-1], axis=-1, dtype=np.int8)
        return np.asarray(self.starts[:-1] + passed)

    def values(self, strata: np.ndarray, bins: np.ndarray) -> np.ndarray:
        """The values that stand for some records' bins, shape (n_rows, n_columns)."""
        return np.asarray(
            self.typical[bins] if self.means is None else self.means[strata[:, None], bins]
        )

    def invent(self, strata: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Complete records that might belong to these strata, with typical values."""
        clusters = _draw(self.sizes[strata], rng)
        shares = np.split(self._value_shares[strata, clusters], self.starts[1:-1], axis=1)
        bins = np.column_stack([_draw(column, rng) for column in shares])
        return np.asarray(self.typical[self.starts[:-1] + bins])

    @cached_property
    def empty_rates(self) -> np.ndarray:
        """How often each column came back empty in each stratum, shape (n_strata, n_columns)."""
        last = self.starts[1:] - 1
        rates = np.einsum("sm,smj->sj", self.sizes, self.shares[:, :, last])
        return np.asarray(rates / self.sizes.sum(axis=1, keepdims=True) * self._is_empty[last])

    @cached_property
    def _is_empty(self) -> np.ndarray:
        return np.asarray(np.isposinf(self.floors))

    @cached_property
    def _log_shares(self) -> np.ndarray:
        return np.asarray(np.log(self.shares).reshape(self.sizes.size, -1).T)

    @cached_property
    def _value_shares(self) -> np.ndarray:
        """The shares given that a value comes back."""
        return self._within_columns(np.where(self._is_empty, np.float32(1e-20), self.shares))

    @cached_property
    def _cumulative(self) -> np.ndarray:
        totals = np.cumsum(self.shares, axis=2, dtype=float)
        totals -= self._by_bin((totals - self.shares)[:, :, self.starts[:-1]])
        totals[:, :, self.starts[1:] - 1] = 1
        return totals.astype(np.float32)

    def _means(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Each stratum's mean in each bin of numbers, or `typical` where it has few records."""
        seen, members = self._one_hot(X, np.zeros(X.shape, bool)), np.eye(len(self.sizes))[y].T
        counts, sums = members @ seen, members @ np.where(seen, self._by_bin(X), 0)
        enough = counts >= MIN_RECORDS
        # The mean of the remaining records could be worked out from `typical`.
        rest = np.sum(counts, axis=0, where=~enough)
        enough &= (rest == 0) | (rest >= MIN_RECORDS)
        enough &= self._by_bin(np.isneginf(self.floors[self.starts[:-1]]))
        return np.where(enough, sums / counts.clip(1), self.typical)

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

    def _one_hot(self, X: np.ndarray, empty: np.ndarray) -> np.ndarray:
        values = self._by_bin(X)
        ceilings = np.append(self.floors[1:], np.inf)
        ceilings[self.starts[1:] - 1] = np.inf
        inside = (values >= self.floors) & (values < ceilings)
        inside[:, self._is_empty] = empty[:, self._is_empty[self.starts[1:] - 1]]
        return np.asarray(inside, dtype=np.float32)

    def _within_columns(self, counts: np.ndarray) -> np.ndarray:
        return np.asarray(counts / self._column_totals(counts))

    def _column_totals(self, counts: np.ndarray) -> np.ndarray:
        return self._by_bin(np.add.reduceat(counts, self.starts[:-1], axis=-1))

    def _by_bin(self, by_column: np.ndarray) -> np.ndarray:
        return np.repeat(by_column, np.diff(self.starts), axis=-1)


def _draw(shares: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One position from each row of shares."""
    return np.asarray((shares / rng.standard_exponential(shares.shape)).argmax(axis=1))


def _sample(
    rows: np.ndarray, n_gaps: np.ndarray, size: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """At most `size` rows, and how many rows each stands for.

    Half are the fullest rows, since few may hold the columns that were bought.
    """
    drawn, rest = np.split(rng.permutation(rows), [size // 2])
    rest = rest[np.argsort(n_gaps[rest], kind="stable")]
    sample = np.append(drawn, rest[: size // 2])
    # Post-stratification by the number of gaps undoes that preference.
    gaps = n_gaps[sample]
    return sample, np.bincount(n_gaps[rows])[gaps] / np.bincount(gaps)[gaps]


def _bins(values: np.ndarray, levels: int, n_empty: int) -> tuple[np.ndarray, np.ndarray]:
    """The floors and typical values of one column's bins."""
    floors, typical = _value_bins(values, levels)
    if n_empty < MIN_RECORDS or np.isnan(values).all():
        return floors, typical
    return np.append(floors, np.inf), np.append(typical, np.nan)


def _value_bins(values: np.ndarray, levels: int) -> tuple[np.ndarray, np.ndarray]:
    """Rare categories share the last bin, and each bin of numbers holds enough records."""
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
