"""The mixture members, which model the inputs and so can marginalise any set of gaps exactly."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import softmax

from askwise.metrics.losses import Loss
from askwise.models.augmentation import Sample
from askwise.models.gap.clusters import Cluster, describe_class, pooled

TAIL = 20  # degrees of freedom; normal clusters give up to 2% more log loss
SOFTENING = 10.0  # score differences beyond this grow as their logarithm; saved models rely on it
_BLOCK = 32_000  # pairs of a row and a cluster, whose matrices should stay in the cache


@dataclass(frozen=True)
class FactorMixture:
    """Clusters that are each a Student's t distribution with a few factors."""

    log_shares: np.ndarray  # (n_clusters,)
    means: np.ndarray  # (n_clusters, n_inputs)
    factors: np.ndarray  # (n_clusters, rank, n_inputs)
    noise: np.ndarray  # (n_clusters, n_inputs)

    @classmethod
    def of(cls, clusters: Sequence[tuple[float, Cluster]]) -> Self:
        """From pairs of a share and a cluster."""
        shares, shapes = zip(*clusters, strict=True)
        means, factors, noise = (np.array(each, np.float32) for each in zip(*shapes, strict=True))
        return cls(np.log(shares), means, factors, noise)

    @classmethod
    def joined(cls, mixtures: Sequence[Self]) -> Self:
        arrays = [(each.log_shares, each.means, each.factors, each.noise) for each in mixtures]
        return cls(*map(np.concatenate, zip(*arrays, strict=True)))

    def blocks(self, X: np.ndarray) -> list[np.ndarray]:
        step = max(_BLOCK // len(self.means), 32)
        return [X[start : start + step] for start in range(0, len(X), step)]

    def condition(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The log densities of each row's known inputs, and the factors' posteriors.

        By Woodbury's identity this needs one small matrix for each cluster and pattern of gaps,
        whose Cholesky factor gives both the determinant and the distance.

        Returns:
            The log densities up to a constant for the row, shape (n_clusters, n_rows); the
            transposed Cholesky factors, shape (rank, rank, n_clusters, n_rows or 1); and the
            values' projections on the factors, whitened by those, shape (rank, n_clusters, n_rows).
        """
        known = ~np.isnan(X.T)
        values = np.where(known, X.T, 0)
        if (known == known[:, :1]).all():
            known = known[:, :1]
        by_known, by_value, precision = self._tables
        n_clusters, rank = self.factors.shape[:2]
        # The matrices' lower triangles, column after column, each followed by the mean's term.
        # Then come the mean's length and the noise's determinant.
        entries = (by_known @ known.astype(float)).reshape(-1, n_clusters, known.shape[1])
        crossed = (by_value @ values).reshape(-1, n_clusters, len(X))
        factor, start = np.empty((rank, rank, *entries.shape[1:])), 0
        for j in range(rank):
            column = entries[start : start + rank - j]
            start += len(column) + 1
            crossed[j] += entries[start - 1]
            column[0] += 1
            column -= np.einsum("kicn,kcn->icn", factor[:j, j:], factor[:j, j])
            np.multiply(column, 1 / np.sqrt(column[0]), out=factor[j, j:])
        whitened = _forward_substitute(factor, crossed[:-1])
        log_determinant = entries[-1] + 2 * np.log(np.einsum("kkcn->kcn", factor).prod(axis=0))
        distance = entries[-2] + 2 * crossed[-1] + precision @ values**2
        distance -= np.einsum("kcn,kcn->cn", whitened, whitened)
        power = TAIL + known.sum(axis=0)
        return (log_determinant + power * np.log(1 + distance / TAIL)) / -2, factor, whitened

    def responsibilities(self, log_densities: np.ndarray) -> np.ndarray:
        """Clusters by rows, relative to each row's likeliest cluster."""
        joint = log_densities + self.log_shares[:, None]
        return np.asarray(np.exp(np.maximum(joint - joint.max(axis=0), -600)))

    @cached_property
    def _tables(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """What each input adds to the matrices for being known, by its value, and by its square."""
        noise = self.noise.astype(float)
        axes = np.concatenate([self.factors.swapaxes(0, 1), -self.means[None]])
        by_value = axes / noise
        by_known = [axes[j:] * by_value[j] for j in range(len(axes))] + [np.log(noise)[None]]
        flat = (-1, noise.shape[1])
        return np.concatenate(by_known).reshape(flat), by_value.reshape(flat), 1 / noise


@dataclass(frozen=True)
class MixtureDiscriminant:
    """Mixture discriminant analysis: a few clusters for each class, and Bayes's rule."""

    mixture: FactorMixture
    sizes: np.ndarray  # how many clusters each class has, shape (n_fits, n_classes)

    @classmethod
    def fit(cls, sample: Sample, loss: Loss, seed: int, max_clusters: int, rank: int) -> Self:
        """`max_clusters` is for one class."""
        rng, X, y = np.random.default_rng(seed), sample.X, sample.y
        # Weights in inverse proportion to the offset's probability of a row's label undo the
        # offset. Of all such weights, these vary least.
        weight = sample.weight * (softmax(-sample.offset, axis=1)[np.arange(len(y)), y] + 1e-12)
        everyone, within = pooled(X, y, weight, rank)
        totals = np.bincount(y, weight, sample.offset.shape[1]) + weight.mean() / 2
        sizes, clusters = [], []
        for label, total in enumerate(totals):
            own = describe_class(X[y == label], weight[y == label], within, max_clusters, rng)
            own = own or [(1.0, everyone)]
            sizes.append(len(own))
            clusters += [(total * share, cluster) for share, cluster in own]
        return cls(FactorMixture.of(clusters), np.array([sizes]))

    def scores(self, X: np.ndarray) -> np.ndarray:
        densities = [self.mixture.condition(block)[0] for block in self.mixture.blocks(X)]
        by_cluster = self.mixture.responsibilities(np.concatenate(densities, axis=1))
        by_class = _sums(by_cluster, self.sizes.ravel()).reshape(*self.sizes.shape, len(X))
        behind = np.log(by_class.max(axis=1, keepdims=True) / by_class)
        return np.asarray(-SOFTENING * np.log1p(behind / SOFTENING).mean(axis=0).T)

    @classmethod
    def average(cls, fits: Sequence[Self]) -> Self:
        mixture = FactorMixture.joined([fit.mixture for fit in fits])
        return cls(mixture, np.concatenate([fit.sizes for fit in fits]))


@dataclass(frozen=True)
class MixtureRegression:
    """Clusters of the inputs and a numeric target together, and the target's conditional mean."""

    mixture: FactorMixture  # of the inputs alone
    sizes: np.ndarray  # how many clusters each fit has
    intercepts: np.ndarray  # the target's mean in each cluster
    loadings: np.ndarray  # the target's on the factors, shape (n_clusters, rank)

    @classmethod
    def fit(cls, sample: Sample, loss: Loss, seed: int, max_clusters: int, rank: int) -> Self:
        target = sample.y - sample.offset[:, 0]
        X = np.column_stack([sample.X, target.astype(sample.X.dtype)])
        everyone, within = pooled(X, np.zeros(len(X), int), sample.weight, rank)
        own = describe_class(X, sample.weight, within, max_clusters, np.random.default_rng(seed))
        joint = FactorMixture.of(own or [(1.0, everyone)])
        inputs = (array[..., :-1] for array in (joint.means, joint.factors, joint.noise))
        return cls(
            FactorMixture(joint.log_shares, *inputs),
            sizes=np.array([len(joint.means)]),
            intercepts=joint.means[:, -1],
            loadings=joint.factors[:, :, -1],
        )

    def scores(self, X: np.ndarray) -> np.ndarray:
        return np.concatenate([self._means(block) for block in self.mixture.blocks(X)])[:, None]

    def _means(self, X: np.ndarray) -> np.ndarray:
        log_densities, factor, whitened = self.mixture.condition(X)
        loadings = _forward_substitute(
            factor, self.loadings.T[:, :, None] * np.ones(factor.shape[-1])
        )
        means = self.intercepts[:, None] + np.einsum("kcn,kcn->cn", loadings, whitened)
        shares = self.mixture.responsibilities(log_densities)
        return np.asarray(np.mean(_sums(shares * means, self.sizes) / _sums(shares, self.sizes), 0))

    @classmethod
    def average(cls, fits: Sequence[Self]) -> Self:
        arrays = [(fit.sizes, fit.intercepts, fit.loadings) for fit in fits]
        mixture = FactorMixture.joined([fit.mixture for fit in fits])
        return cls(mixture, *map(np.concatenate, zip(*arrays, strict=True)))


def _forward_substitute(factor: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Solve, in place, for the transposed Cholesky factors of `FactorMixture.condition`."""
    for j, row in enumerate(vectors):
        row -= np.einsum("kcn,kcn->cn", factor[:j, j], vectors[:j])
        row /= factor[j, j]
    return vectors


def _sums(rows: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The sums of consecutive runs of rows, of these sizes."""
    return np.asarray(np.add.reduceat(rows, sizes.cumsum() - sizes))
