"""Members trained on copies of the table with cells hidden, blended on held-out rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from joblib import Parallel, delayed
from scipy.optimize import minimize
from scipy.special import log_softmax

from askwise.models.features import Features
from askwise.models.masking import practice_gaps
from askwise.models.network import Network
from askwise.models.storage import storable
from askwise.models.trees import Trees
from askwise.table import Layout, folds


@storable
@dataclass
class GapEnsemble:
    """`hiding` scales how much is hidden on purpose; 0 hides nothing."""

    layout: Layout
    n_classes: int
    effort: float = 1.0
    seed: int = 0
    n_jobs: int | None = None
    hiding: float = 1.0

    def fit(
        self,
        X: np.ndarray,
        y: np.ndarray,
        weight: np.ndarray,
        offset: np.ndarray,
        groups: np.ndarray,
    ) -> Self:
        rng = np.random.default_rng(self.seed)
        n, k = len(y), self.n_classes
        weight = (weight / weight.mean()).astype(np.float32)
        self.features = Features.fit(X[rng.permutation(n)[:20_000]], self.layout)
        self.empty = np.isnan(X).all(axis=0)
        self.base = np.zeros(k)
        for _ in range(20):
            expected = weight @ np.exp(log_softmax(offset + self.base, axis=1))
            self.base += np.log((np.bincount(y, weight, k) + 0.5) / (expected + 0.5))
        offset = (offset + self.base).astype(np.float32)
        rows = np.tile(np.arange(n), int(np.clip(20_000 * self.effort / n, 2, 30)))
        mask = practice_gaps(len(rows), self.layout, rng)
        mask &= rng.random(mask.shape) < self.hiding
        mask[:n] = False
        views = self._views(np.where(mask, np.nan, X[rows]))
        fold = folds(y, 3, rng, groups if len(np.unique(groups)) >= 3 else None)[rows]
        steps = int(np.clip(n / 3, 100, 500) * self.effort**0.7) + 10
        rounds = int(80 * (self.effort / (k if k > 2 else 1)) ** 0.5) + 5
        tasks = []
        for f in range(3):
            kept = np.flatnonzero(fold != f)
            members = (
                Network(k, steps, 96, self.seed + f),
                Trees(self.layout, k, rounds, self.seed + f),
            )
            for member, view, some in zip(members, views, (kept, kept[: 3 * n]), strict=True):
                r = rows[some]
                tasks.append(delayed(member.fit)(view[some], y[r], weight[r], offset[r], r))
        fitted = Parallel(self.n_jobs, prefer="threads")(tasks)
        self.members = [fitted[0::2], fitted[1::2]]
        held = np.zeros((min(len(rows), 3 * n), k, 2))
        for f in range(3):
            some = np.flatnonzero(fold[: len(held)] == f)
            for m, view in enumerate(views):
                if len(some):
                    held[some, :, m] = self.members[m][f].scores(view[some])
        r = rows[: len(held)]

        def loss(shares: np.ndarray) -> float:
            fit = log_softmax(held @ shares + offset[r], axis=1)[np.arange(len(r)), y[r]]
            return float(-fit @ weight[r] * n / len(r) + 10 * np.sum((shares - 0.5) ** 2))

        self.shares = minimize(loss, [0.5, 0.5], bounds=[(0, 2)] * 2).x
        self._fold = fold[:n]
        return self

    def scores(self, X: np.ndarray) -> np.ndarray:
        total = np.zeros((len(X), self.n_classes))
        for share, members, view in zip(self.shares, self.members, self._views(X), strict=True):
            total += share * np.mean([member.scores(view) for member in members], axis=0)
        return np.asarray(total * ~np.isnan(X).all(axis=1, keepdims=True) + self.base)

    def held_out_scores(self, X: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
        """Scores for the training rows, with any gaps, each from members that never saw it."""
        total = np.zeros((len(X), self.n_classes))
        for share, members, view in zip(self.shares, self.members, self._views(X), strict=True):
            fold_of = self._fold if rows is None else self._fold[rows]
            for fold in np.unique(fold_of):
                total[fold_of == fold] += share * members[fold].scores(view[fold_of == fold])
        return np.asarray(total + self.base)

    def _views(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        X = np.where(self.empty, np.nan, X)
        gaps = np.isnan(X)
        filled = self.features.filled(self.features.standard(X))
        return np.hstack([filled, gaps * np.float32(0.5)]), np.c_[X, gaps.mean(axis=1)]
