"""The mixture member, which describes each class and so can leave any set of gaps out exactly."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import softmax

from askwise.models.gap.clusters import describe_class, pooled

TAIL = 20  # degrees of freedom: a stray value should not rule a class out
SOFTENING = 10.0  # score differences beyond this grow only as their logarithm
_BLOCK = 4096  # pairs of a row and a cluster, whose matrices should stay in the cache


@dataclass
class Mixture:
    """A few clusters for each class, each a heavy-tailed factor model, on inputs with gaps."""

    n_classes: int
    max_clusters: int  # of one class
    rank: int
    seed: int

    def fit(
        self,
        X: np.ndarray,
        y: np.ndarray,
        weight: np.ndarray,
        offset: np.ndarray,
        groups: np.ndarray,
    ) -> Self:
        rng = np.random.default_rng(self.seed)
        weight = weight * _without_offsets(y, offset)
        everyone, within = pooled(X, y, weight, self.rank)
        totals = np.bincount(y, weight, self.n_classes) + weight.mean() / 2
        sizes, shares, clusters = [], [], []
        for c, total in enumerate(totals):
            own = describe_class(X[y == c], weight[y == c], within, self.max_clusters, rng)
            own = own or [(1.0, everyone)]
            sizes.append(len(own))
            shares += [total * share for share, _ in own]
            clusters += [cluster for _, cluster in own]
        self.sizes = np.array(sizes)  # how many clusters each class has, fit after fit
        self.log_shares = np.log(shares)
        self.means, self.factors, self.noise = (
            np.array(part, np.float32) for part in zip(*clusters, strict=True)
        )
        return self

    def scores(self, X: np.ndarray) -> np.ndarray:
        step = max(_BLOCK // len(self.means), 32)
        blocks = [self.log_densities(X[start : start + step]) for start in range(0, len(X), step)]
        likely = np.concatenate(blocks, axis=1) + self.log_shares[:, None]
        likely = np.exp(np.maximum(likely - likely.max(axis=0), -600))
        by_class = np.add.reduceat(likely, self.sizes.cumsum() - self.sizes)
        by_class = by_class.reshape(-1, self.n_classes, len(X))
        behind = np.log(by_class.max(axis=1, keepdims=True) / by_class)
        return np.asarray(np.log1p(behind / SOFTENING).sum(axis=0).T * (-SOFTENING / len(behind)))

    def averaged(self, fits: Sequence[Self]) -> Self:
        joined = replace(self)
        for name in ("sizes", "log_shares", "means", "factors", "noise"):
            setattr(joined, name, np.concatenate([getattr(fit, name) for fit in fits]))
        return joined

    def log_densities(self, X: np.ndarray) -> np.ndarray:
        """Clusters by rows, of each row's known inputs, up to a constant for the row.

        By Woodbury's identity this needs one small matrix for each row and cluster. Its last row
        holds the values, so Cholesky's method gives the determinant and the distance together.
        """
        known = ~np.isnan(X.T)
        values, known = np.where(known, X.T, 0), known.astype(float)
        by_known, by_value, precision = self._tables
        n_clusters, rank = self.factors.shape[:2]
        shape = (-1, n_clusters, len(X))
        # The matrices' lower triangles, column after column, and then the noise's determinant.
        entries, crossed = (by_known @ known).reshape(shape), (by_value @ values).reshape(shape)
        factor, start = np.empty((rank, *crossed.shape)), 0
        for j in range(rank):
            column = entries[start : start + rank + 1 - j]
            start += len(column)
            column[0] += 1
            column[-1] += crossed[j]
            column -= np.einsum("kicn,kcn->icn", factor[:j, j:], factor[:j, j])
            np.multiply(column, 1 / np.sqrt(column[0]), out=factor[j, j:])
        log_determinant = entries[-1] + 2 * np.log(np.einsum("kkcn->kcn", factor[:, :-1]).prod(0))
        distance = entries[-2] + 2 * crossed[-1] + precision @ values**2
        distance -= np.einsum("kcn,kcn->cn", factor[:, -1], factor[:, -1])
        power = TAIL + known.sum(axis=0)
        return np.asarray((log_determinant + power * np.log(1 + distance / TAIL)) / -2)

    @cached_property
    def _tables(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """What each input adds to the matrices for being known, by its value, and by its square."""
        noise = self.noise.astype(float)
        axes = np.concatenate([self.factors.swapaxes(0, 1), -self.means[None]])
        by_value = axes / noise
        by_known = [axes[j:] * by_value[j] for j in range(len(axes))] + [np.log(noise)[None]]
        flat = (-1, noise.shape[1])
        return np.concatenate(by_known).reshape(flat), by_value.reshape(flat), 1 / noise


def _without_offsets(y: np.ndarray, offset: np.ndarray) -> np.ndarray:
    """Row weights under which the labels follow the scores alone, as if there were no offset.

    Any weight in inverse proportion to the offset's chance of the row's label does that. Of
    those, these vary least.
    """
    return np.asarray(softmax(-offset, axis=1)[np.arange(len(y)), y] + 1e-12)
