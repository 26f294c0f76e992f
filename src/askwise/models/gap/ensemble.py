"""The ensemble: members cross-fitted on masked copies of the table, and stacked out of fold."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from joblib import Parallel, delayed

from askwise.data import Layout, Target, folds
from askwise.metrics.losses import Loss
from askwise.models.augmentation import Augmenter, Sample
from askwise.models.gap.blend import Blend
from askwise.models.gap.features import Features, Views, relevance
from askwise.models.gap.recipe import BaseLearner, Part, Recipe
from askwise.models.outliers import winsorised, without_strays
from askwise.models.records import Records, scant
from askwise.models.threads import one_thread
from askwise.progress import track

N_FOLDS = 3
SHARPENING = 1.08  # the blend is calibrated on single fits, and their average is less noisy
_SAMPLE_ROWS = 10_000  # from which the features are fitted
_BLOCK_ROWS = 320  # scored at a time, so that the work stays in the cache


@dataclass
class GapEnsemble:
    """A `Member` for classes or a number.

    Each of its own members is fitted once for each fold, without that fold's rows. The fits are
    averaged, and the members are blended with weights fitted on held-out rows.

    Attributes:
        layout: The columns of the value matrix.
        target: What is predicted.
        effort: Scales the members, from 0.1 to 10.
        seed: Seeds the folds, the masks and the members.
        n_jobs: Members fitted at once.
        hiding: Scales the masking rates; 0 hides nothing.
        monotonic: For each column, 1 or -1 if the prediction may only rise or fall with it.
        loss: Replaces the target's own.
    """

    layout: Layout
    target: Target
    effort: float = 1.0
    seed: int = 0
    n_jobs: int | None = None
    hiding: float = 1.0
    monotonic: tuple[int, ...] = ()
    loss: Loss | None = None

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
        strata = self.target.strata(y)
        record = np.unique(records.original[kept], return_inverse=True)[1]
        self._fold = folds(strata, N_FOLDS, rng, groups if np.ptp(groups) else None)
        self._record_fold = np.empty(record.max() + 1, np.intp)
        self._record_fold[record] = self._fold
        self.members: list[BaseLearner] = []
        with one_thread():
            X = X if len(self.columns) == X.shape[1] else X[:, self.columns]
            table, scale = self._centred(Sample(record, X, y, weight, offset))
            if len(self.columns) and len(y) > 1 and scale > 0:
                layout = _narrowed(self.layout, self.columns.tolist())
                self._learn(Augmenter(table, strata, layout, self.hiding), scale, rng)
        return self

    def scores(self, X: np.ndarray) -> np.ndarray:
        scores = np.full((len(X), len(self.base)), self.base)
        for block in self._blocks(X):
            views = Views(self.features, X[block].take(self.columns, axis=1))
            scores[block] += self.blend(self._each(self.members, views), views.X)
        return scores

    def held_out_scores(self, X: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
        """Scores for training rows under any gaps, each from the fits that never saw it.

        `X` holds the training rows at positions `rows`, or all of them. A saved model cannot do
        this, since it keeps nothing about single rows.
        """
        fold = self._fold[self._place if rows is None else self._place[rows]]
        scores = np.full((len(X), len(self.base)), self.base)
        for block in self._blocks(X):
            some = X[block].take(self.columns, axis=1)
            scores[block] += self._fold_blend(self._held_out(some, fold[block]), some)
        return scores

    @property
    def _loss(self) -> Loss:
        return self.loss or self.target.loss

    def _blocks(self, X: np.ndarray) -> list[slice]:
        """The stretches of rows for the members to score: none, if there are no members."""
        starts = range(0, len(X) if self.members else 0, _BLOCK_ROWS)
        return [slice(start, start + _BLOCK_ROWS) for start in starts]

    def _centred(self, table: Sample) -> tuple[Sample, float]:
        """Set the constant scores. Return what is left to learn, and the unit of its scores."""
        if not self.target.numeric:
            self.base = self._loss.baseline(table.y, table.weight, table.offset)
            return replace(table, offset=table.offset + self.base), 1.0
        zeros = np.zeros_like(table.offset)
        y = without_strays(table.y - table.offset[:, 0])
        self.base = self._loss.baseline(y, table.weight, zeros)
        scale = float(np.std(winsorised(y)))
        return replace(table, y=(y - self.base) / (scale or 1), offset=zeros), scale

    def _learn(self, augmenter: Augmenter, scale: float, rng: np.random.Generator) -> None:
        layout, everyone = augmenter.layout, np.arange(len(self._fold))
        plain = augmenter.draw(everyone, _SAMPLE_ROWS, rng, hide=False)
        self.features = Features.fit(plain.X, layout)

        recipe = Recipe(
            layout,
            self.target.n_outputs,
            n_rows=len(everyone) - len(everyone) // N_FOLDS,
            n_inputs=len(self.features.mean),
            effort=self.effort,
            monotonic=tuple(self.monotonic[j] for j in self.columns) if self.monotonic else (),
        )
        parts = recipe.parts()
        self.views = [part.view for part in parts]
        self._fits = self._fit_members(parts, augmenter, rng)  # by fold
        self.members = [same[0].average(same) for same in zip(*self._fits, strict=True)]

        held_out = augmenter.draw(everyone, recipe.n_blend_rows, rng)
        scores = self._held_out(held_out.X, self._record_fold[held_out.records])
        default = np.array([part.default_weight for part in parts])
        blend = Blend.fit(scores, held_out, self._loss, self._relevance(plain), default)
        self._fold_blend = blend.scaled(scale)
        self.blend = blend.scaled(scale if self.target.numeric else SHARPENING)

    def _fit_members(
        self, parts: list[Part], augmenter: Augmenter, rng: np.random.Generator
    ) -> list[list[BaseLearner]]:
        if self.target.numeric:  # the blend sees the long tail, and restores its part of the mean
            table = replace(augmenter.table, y=winsorised(augmenter.table.y))
            augmenter = replace(augmenter, table=table)

        def tasks() -> Iterator[Any]:
            for fold, seed in enumerate(rng.integers(2**31, size=N_FOLDS).tolist()):
                rows = np.flatnonzero(self._fold != fold)
                for part in parts:
                    sample = augmenter.draw(rows, part.n_rows, rng, part.hide)
                    yield delayed(_fit_member)(part, self.features, sample, self._loss, seed)

        fitted = Parallel(self.n_jobs, prefer="threads", return_as="generator")(tasks())
        members = list(track(fitted, "Fitting members", N_FOLDS * len(parts)))
        return [members[start : start + len(parts)] for start in range(0, len(members), len(parts))]

    def _held_out(self, X: np.ndarray, fold: np.ndarray) -> np.ndarray:
        """The members' scores for each row, from the fits without that row's fold."""
        scores = np.empty((len(self.views), len(X), len(self.base)))
        for number in np.unique(fold):
            own = fold == number
            scores[:, own] = self._each(self._fits[number], Views(self.features, X[own]))
        return scores

    def _each(self, members: Sequence[BaseLearner], views: Views) -> np.ndarray:
        """Shape (n_members, n_rows, n_outputs)."""
        pairs = zip(members, self.views, strict=True)
        return np.array([member.scores(getattr(views, view)) for member, view in pairs])

    def _relevance(self, sample: Sample) -> np.ndarray:
        """What each column's inputs have beyond noise, and a little for every column."""
        inputs = np.nan_to_num(self.features.standardise(sample.X))
        each = relevance(inputs, self._loss.evaluate(sample.offset, sample.y)[1], sample.weight)
        by_column = np.bincount(self.features.standardizer.source, each - 1)
        return np.asarray(np.maximum(by_column, 0) + 1)


def _fit_member(
    part: Part, features: Features, sample: Sample, loss: Loss, seed: int
) -> BaseLearner:
    with one_thread():
        X = getattr(Views(features, sample.X, np.float32), part.view)
        return part.fit(replace(sample, X=X), loss, seed)


def _narrowed(layout: Layout, columns: list[int]) -> Layout:
    position = {column: j for j, column in enumerate(columns)}
    groups = (tuple(position[c] for c in group if c in position) for group in layout.groups)
    return Layout(tuple(layout.levels[c] for c in columns), tuple(filter(None, groups)))
