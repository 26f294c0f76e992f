"""Members that practise on copies of the table with cells hidden, blended on held-out rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from joblib import Parallel, delayed

from askwise.data import Layout, folds
from askwise.models.gap.blend import Blend, base_scores
from askwise.models.gap.features import Features, Views
from askwise.models.gap.practice import Copies, Practice
from askwise.models.gap.recipe import Averageable, Part, Recipe
from askwise.models.gap.relevance import relevance
from askwise.models.member import Member
from askwise.models.records import Records, scant
from askwise.models.threads import one_thread
from askwise.progress import track

N_FOLDS = 3
SHARPENING = 1.08  # the blend is calibrated on single fits, and their average is less noisy
_SAMPLE_ROWS = 10_000  # from which the features are fitted
_BLOCK_ROWS = 320  # scored at a time, so that the work stays in the cache


@dataclass
class GapEnsemble:
    """Each member is fitted once for each fold, without that fold's rows; the fits are averaged.

    `hiding` scales how much is hidden on purpose; 0 hides nothing.
    """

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
        records = Records.of(X, y, groups)
        self.columns = np.flatnonzero(~scant(X, records.first))
        # A record's copies become one row, with their total weight and their mean offset.
        kept, self._place = records.merged(y)
        total, count = np.bincount(self._place, weight), np.bincount(self._place)
        offset = np.column_stack([np.bincount(self._place, own) / count for own in offset.T])
        X, y, weight, groups = X[kept], y[kept], total / total.mean(), records.groups[kept]
        self._record = records.original[kept]
        self._fold = folds(y, N_FOLDS, rng, groups if np.ptp(groups) else None)
        self.members: list[Member] = []
        with one_thread():
            self.base = base_scores(y, weight, offset)
            if len(self.columns) and len(y) > 1:
                layout = _narrowed(self.layout, self.columns.tolist())
                X = X if len(self.columns) == X.shape[1] else X[:, self.columns]
                self._learn(Practice(X, y, weight, offset + self.base, layout, self.hiding), rng)
        return self

    def scores(self, X: np.ndarray) -> np.ndarray:
        scores = np.full((len(X), self.n_classes), self.base)
        for block in self._blocks(X):
            views = Views(self.features, X[block].take(self.columns, axis=1))
            scores[block] += SHARPENING * self.blend(self._each(self.members, views), views.X)
        return scores

    def held_out_scores(self, X: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
        """Scores for training rows under any gaps, each from the fits that never saw it.

        `X` holds the training rows at positions `rows`, or all of them. A saved model cannot do
        this, since it keeps nothing about single rows.
        """
        fold = self._fold[self._place if rows is None else self._place[rows]]
        scores = np.full((len(X), self.n_classes), self.base)
        for block in self._blocks(X):
            some = X[block].take(self.columns, axis=1)
            scores[block] += self.blend(self._held_out(some, fold[block]), some)
        return scores

    def _blocks(self, X: np.ndarray) -> list[slice]:
        """The stretches of rows for the members to score: none, if there are no members."""
        starts = range(0, len(X) if self.members else 0, _BLOCK_ROWS)
        return [slice(start, start + _BLOCK_ROWS) for start in starts]

    def _learn(self, practice: Practice, rng: np.random.Generator) -> None:
        everyone = np.arange(len(practice.y))
        sample = practice.draw(everyone, _SAMPLE_ROWS, rng, hide=False)
        self.features = Features.fit(sample.X, practice.layout)

        per_fit = len(everyone) - len(everyone) // N_FOLDS
        n_inputs = len(self.features.mean)
        recipe = Recipe(practice.layout, self.n_classes, per_fit, n_inputs, self.effort)
        parts = [recipe.parts(seed) for seed in rng.integers(2**31, size=N_FOLDS).tolist()]
        self.views = [part.view for part in parts[0]]
        self._fits = self._fit_members(parts, practice, rng)  # by fold
        self.members = [same[0].averaged(same) for same in zip(*self._fits, strict=True)]

        trial = practice.draw(everyone, recipe.n_trial_copies, rng)
        scores = self._held_out(trial.X, self._fold[trial.rows])
        default = np.array([part.default_weight for part in parts[0]])
        self.blend = Blend.fit(scores, trial, _column_relevance(self.features, sample), default)

    def _fit_members(
        self, parts: list[list[Part]], practice: Practice, rng: np.random.Generator
    ) -> list[list[Averageable]]:
        def tasks() -> Iterator[Any]:
            for fold, own in enumerate(parts):
                rows = np.flatnonzero(self._fold != fold)
                for part in own:
                    copies = practice.draw(rows, part.n_copies, rng, part.hide)
                    records = self._record[copies.rows]
                    yield delayed(_fit_member)(part, self.features, copies, records)

        fitted = Parallel(self.n_jobs, prefer="threads", return_as="generator")(tasks())
        each = len(parts[0])
        members = list(track(fitted, "Fitting members", N_FOLDS * each))
        return [members[start : start + each] for start in range(0, len(members), each)]

    def _held_out(self, X: np.ndarray, fold: np.ndarray) -> np.ndarray:
        """The members' scores for each row, from the fits without that row's fold."""
        scores = np.empty((len(self.views), len(X), self.n_classes))
        for number in np.unique(fold):
            own = fold == number
            scores[:, own] = self._each(self._fits[number], Views(self.features, X[own]))
        return scores

    def _each(self, members: Sequence[Member], views: Views) -> np.ndarray:
        """Members by rows by classes."""
        pairs = zip(members, self.views, strict=True)
        return np.array([member.scores(getattr(views, view)) for member, view in pairs])


def _fit_member(part: Part, features: Features, copies: Copies, records: np.ndarray) -> Averageable:
    with one_thread():
        X = getattr(Views(features, copies.X, np.float32), part.view)
        return part.member.fit(X, copies.y, copies.weight, copies.offset, records)


def _column_relevance(features: Features, sample: Copies) -> np.ndarray:
    """What a column's inputs have beyond noise, and a little for every column."""
    inputs = np.nan_to_num(features.standardise(sample.X))
    each = relevance(inputs, sample.y, sample.weight, sample.offset)
    return np.asarray(np.maximum(np.bincount(features.standardizer.source, each - 1), 0) + 1)


def _narrowed(layout: Layout, columns: list[int]) -> Layout:
    position = {column: j for j, column in enumerate(columns)}
    groups = (tuple(position[c] for c in group if c in position) for group in layout.groups)
    return Layout(tuple(layout.levels[c] for c in columns), tuple(filter(None, groups)))
