"""The ensemble: members cross-fitted on masked copies of the table, and stacked out of fold."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
from joblib import Parallel, delayed

from askwise.data import Layout, Target, folds
from askwise.metrics.losses import Loss
from askwise.models.augmentation import Augmenter, Sample
from askwise.models.boosting import BoostedTrees
from askwise.models.gap.blend import Blend, Gate
from askwise.models.gap.features import Features, View, Views, relevance
from askwise.models.gap.parts import N_FOLDS, BaseLearner, Training
from askwise.models.gap.recipe import Recipe
from askwise.models.outliers import winsorised, without_strays
from askwise.models.records import Records, scant
from askwise.models.threads import one_thread
from askwise.progress import track

_SAMPLE_ROWS = 10_000  # from which the features are fitted
# Rows scored at a time. Trees gain from large batches, and the others from staying in the cache.
_BLOCK_ROWS = {("values",): 20_000, ("plain",): 20_000, ("standard", "imputed"): 320}

Rows = np.ndarray | slice
Task = Callable[[np.random.Generator], Any]


@dataclass
class GapEnsemble:
    """A `Member` for classes or a number.

    Each of its own members is fitted once for each fold, without that fold's rows, and the members
    are blended with weights fitted on those held-out rows.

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
        kept, place = records.merged(y)
        total, count = np.bincount(place, weight), np.bincount(place)
        offset = np.column_stack([np.bincount(place, own) / count for own in offset.T])
        X, y, weight, groups = X[kept], y[kept], total / total.mean(), records.groups[kept]
        strata = self.target.strata(y)
        record = np.unique(records.original[kept], return_inverse=True)[1]
        self._fold = np.empty(record.max() + 1, np.intp)  # of each record
        self._fold[record] = folds(strata, N_FOLDS, rng, groups if np.ptp(groups) else None)
        self._row_fold = self._fold[record[place]]
        self.members: list[BaseLearner] = []
        with one_thread():
            table, scale = self._centred(Sample(record, self._narrow(X), y, weight, offset))
            if len(self.columns) and np.ptp(self._fold) and scale > 0:
                layout = _narrowed(self.layout, self.columns.tolist())
                self._learn(Augmenter(table, strata, layout, self.hiding), scale, rng)
        return self

    def scores(self, X: np.ndarray) -> np.ndarray:
        return self._blended(self.members, X)

    def held_out_scores(self, X: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
        """Scores for training rows under any gaps, each from the fits that never saw it.

        `X` holds the training rows at positions `rows`, or all of them. A saved model cannot do
        this, since it keeps nothing about single rows.
        """
        fold = self._row_fold if rows is None else self._row_fold[rows]
        scores = np.empty((len(X), len(self.base)))
        for number in np.unique(fold):
            fits = [fits[number] for fits in self._by_fold] if self.members else []
            scores[fold == number] = self._blended(fits, X[fold == number])
        return scores

    @property
    def _loss(self) -> Loss:
        return self.loss or self.target.loss

    def _narrow(self, X: np.ndarray) -> np.ndarray:
        return X if len(self.columns) == X.shape[1] else X.take(self.columns, axis=1)

    def _blended(self, members: Sequence[BaseLearner], X: np.ndarray) -> np.ndarray:
        if not members:
            return np.tile(self.base, (len(X), 1))
        X = self._narrow(X)
        weights, bias = self.blend(X)
        scores = self.base + bias
        for position, rows, own in self._member_scores(members, X, weights > 0):
            scores[rows] += weights[rows, position, None] * own
        return np.asarray(scores)

    def _member_scores(
        self, members: Sequence[BaseLearner], X: np.ndarray, needed: np.ndarray
    ) -> Iterator[tuple[int, Rows, np.ndarray]]:
        """A member's position, some rows, and its scores for them, until all `needed` are given."""
        used = np.flatnonzero(needed.any(axis=0)).tolist()
        for kinds, step in _BLOCK_ROWS.items():
            positions = [position for position in used if self.views[position] in kinds]
            for rows in _blocks(needed, positions, step):
                inputs = Views(self.features, X[rows])
                for position in positions:
                    yield position, rows, members[position].scores(inputs[self.views[position]])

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
        layout, everyone = augmenter.layout, np.arange(len(augmenter.strata))
        unmasked = augmenter.draw(everyone, _SAMPLE_ROWS, rng, hide=False)
        self.features = Features.fit(unmasked.X, layout)
        recipe = Recipe(
            layout,
            self.target.n_outputs,
            n_rows=len(everyone) - len(everyone) // N_FOLDS,
            n_inputs=len(self.features.mean),
            effort=self.effort,
            monotonic=tuple(self.monotonic[j] for j in self.columns) if self.monotonic else (),
        )
        parts = recipe.parts()
        self.views: list[View] = [part.view for part in parts]
        training = Training(self._for_members(augmenter), self.features, self._fold, self._loss)
        tasks = [partial(part.cross_fit, training) for part in parts]
        self._by_fold: list[Sequence[BaseLearner]] = self._run(tasks, rng, "Fitting members")

        held_out = Sample.joined(
            [augmenter.draw(everyone, recipe.n_blend_rows, rng, hide) for hide in (False, True)]
        )
        gate = Gate(self._relevance(unmasked), np.isnan(unmasked.X).mean(axis=0))
        any_gaps = np.array([view != "plain" for view in self.views])
        scores = self._out_of_fold(held_out, needed=any_gaps | (gate(held_out.X)[:, :1] > 0))
        blend = Blend.fit(scores, held_out, self._loss, gate, any_gaps).scaled(scale)

        # A member of no weight gets no final fit, and is not kept.
        used = np.flatnonzero(blend.weights.any(axis=0))
        self.blend = replace(blend, weights=blend.weights[:, used])
        self.views, self._by_fold = [self.views[j] for j in used], [self._by_fold[j] for j in used]
        pairs = zip(used, self._by_fold, strict=True)
        finals = [partial(parts[j].final, by_fold, training) for j, by_fold in pairs]
        self.members = self._run(finals, rng, "Finishing members")

    def _for_members(self, augmenter: Augmenter) -> Augmenter:
        """Only the blend sees a number's long tail, and it restores that part of the mean."""
        if not self.target.numeric:
            return augmenter
        return replace(augmenter, table=replace(augmenter.table, y=winsorised(augmenter.table.y)))

    def _run(self, tasks: Sequence[Task], rng: np.random.Generator, label: str) -> list[Any]:
        """The tasks' results. Each gets random numbers of its own, so their order is free."""
        calls = map(delayed(_on_one_thread), tasks, rng.spawn(len(tasks)))
        results = Parallel(self.n_jobs, prefer="threads", return_as="generator")(calls)
        return list(track(results, label, len(tasks)))

    def _out_of_fold(self, sample: Sample, needed: np.ndarray) -> np.ndarray:
        """Shape (n_members, n_rows, n_outputs), with zeros where a member is not `needed`."""
        scores = np.zeros((len(self._by_fold), *sample.offset.shape))
        fold = self._fold[sample.records]
        for number in np.unique(fold):
            fits, own = [fits[number] for fits in self._by_fold], needed & (fold == number)[:, None]
            for position, rows, found in self._member_scores(fits, sample.X, own):
                scores[position, rows] = found
        return scores

    def _relevance(self, sample: Sample) -> np.ndarray:
        """Each column's share: by its linear link to the target, and by its gain in the trees.

        Equal shares cost 1% in log loss on rows with gaps.
        """
        inputs = np.nan_to_num(self.features.standardise(sample.X))
        each = relevance(inputs, self._loss.evaluate(sample.offset, sample.y)[1], sample.weight)
        linear = np.maximum(np.bincount(self.features.standardizer.source, each - 1), 0) + 1
        shares = linear / linear.sum()
        trees: list[Any] = [fits for fits in self._by_fold if isinstance(fits[0], BoostedTrees)]
        gains = np.sum([fit.gains()[: len(shares)] for fit in trees[-1]], axis=0) if trees else 0
        if np.any(gains):
            shares = (shares + gains / np.sum(gains)) / 2
        return np.asarray(shares)


def _blocks(needed: np.ndarray, positions: list[int], step: int) -> list[Rows]:
    """The rows that need any of these members, `step` at a time. Slices spare copies."""
    if not positions:
        return []
    if len(needed) == 1 or (wanted := needed[:, positions].any(axis=1)).all():
        return [slice(start, start + step) for start in range(0, len(needed), step)]
    rows = np.flatnonzero(wanted)
    return [rows[start : start + step] for start in range(0, len(rows), step)]


def _on_one_thread(task: Task, rng: np.random.Generator) -> Any:
    with one_thread():
        return task(rng)


def _narrowed(layout: Layout, columns: list[int]) -> Layout:
    position = {column: j for j, column in enumerate(columns)}
    groups = (tuple(position[c] for c in group if c in position) for group in layout.groups)
    return Layout(tuple(layout.levels[c] for c in columns), tuple(filter(None, groups)))
