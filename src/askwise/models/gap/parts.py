"""The ways in which a member is cross-fitted: once without each fold, and once for good."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol, Self

import numpy as np

from askwise.metrics.losses import Loss
from askwise.models.augmentation import Augmenter, Sample
from askwise.models.boosting import BoostedTrees
from askwise.models.gap.features import Features, View, Views

N_FOLDS = 3
# Early-stopped folds take steps this much larger than the final fit's, and so fewer. That saves a
# fifth to a third of the time, for 1% more loss on long tables.
HASTE = 2
PATIENCE = 10  # rounds without a gain, after which they stop
MORE_ROUNDS = 1.2  # for the fit to all rows, which overfits later; it saves 0.3%


class BaseLearner(Protocol):
    """One fit of one of the ensemble's members."""

    def scores(self, X: np.ndarray) -> np.ndarray:
        """Shape (n_rows, n_outputs), to be added to the offset."""

    @classmethod
    def average(cls, fits: Sequence[Self]) -> Self:
        """One learner that gives the mean of the fits' scores in a single pass."""


@dataclass(frozen=True)
class Training:
    """What the members learn from. `fold` holds each record's fold."""

    augmenter: Augmenter
    features: Features
    fold: np.ndarray
    loss: Loss

    @property
    def row_fold(self) -> np.ndarray:
        """The fold of each of the table's rows."""
        return np.asarray(self.fold[self.augmenter.table.records])


@dataclass(frozen=True, kw_only=True)
class Part(ABC):
    """How to fit one member.

    Attributes:
        view: The form of the inputs that it learns from.
        n_rows: The size of its sample, for a fit without one fold.
        hide: Whether the sample is masked.
    """

    view: View
    n_rows: int
    hide: bool = True

    @abstractmethod
    def cross_fit(self, training: Training, rng: np.random.Generator) -> Sequence[BaseLearner]:
        """A fit without each fold."""

    def final(
        self, by_fold: Sequence[Any], training: Training, rng: np.random.Generator
    ) -> BaseLearner:
        """The member for new rows."""
        return by_fold[0].average(by_fold)

    def _sample(self, training: Training, without: int | None, rng: np.random.Generator) -> Sample:
        size = self.n_rows * N_FOLDS // (N_FOLDS - 1) if without is None else self.n_rows
        return self._draw(training, np.flatnonzero(training.row_fold != without), size, rng)

    def _draw(
        self, training: Training, rows: np.ndarray, size: int, rng: np.random.Generator
    ) -> Sample:
        sample = training.augmenter.draw(rows, size, rng, self.hide)
        return replace(sample, X=Views(training.features, sample.X, np.float32)[self.view])


@dataclass(frozen=True, kw_only=True)
class Smooth(Part):
    """A member that draws a sample for each fold."""

    fit: Callable[[Sample, Loss, int], BaseLearner]  # the last argument is a seed

    def cross_fit(self, training: Training, rng: np.random.Generator) -> Sequence[BaseLearner]:
        return [
            self.fit(self._sample(training, fold, rng), training.loss, int(rng.integers(2**31)))
            for fold in range(N_FOLDS)
        ]


@dataclass(frozen=True, kw_only=True)
class Trees(Part):
    """Boosted trees. The folds share one sample, so its values are binned once."""

    n_rounds: int
    learning_rate: float
    settings: Callable[[Sample], dict[str, Any]]  # LightGBM's

    def cross_fit(self, training: Training, rng: np.random.Generator) -> Sequence[BaseLearner]:
        return self._folds(training, rng, self.n_rounds, self.learning_rate, patience=None)

    def _folds(
        self,
        training: Training,
        rng: np.random.Generator,
        n_rounds: int,
        learning_rate: float,
        patience: int | None,
    ) -> list[BoostedTrees]:
        sample = self._sample(training, None, rng)
        # A subsample may miss a fold of a few rows, and each needs a fit.
        for fold in np.setdiff1d(training.fold, training.fold[sample.records]):
            own = np.flatnonzero(training.row_fold == fold)
            sample = Sample.joined([sample, self._draw(training, own, 1, rng)])
        return BoostedTrees.cross_fit(
            sample,
            training.fold[sample.records],
            training.loss,
            training.augmenter.layout.categorical,
            n_rounds,
            patience,
            learning_rate=learning_rate,
            seed=int(rng.integers(2**31)),
            **self.settings(sample),
        )


@dataclass(frozen=True, kw_only=True)
class EarlyStopped(Trees):
    """Boosted trees whose folds choose the number of rounds, for a final fit to all rows."""

    def cross_fit(self, training: Training, rng: np.random.Generator) -> Sequence[BaseLearner]:
        n_rounds, learning_rate = self.n_rounds // HASTE, self.learning_rate * HASTE
        return self._folds(training, rng, n_rounds, learning_rate, PATIENCE)

    def final(
        self, by_fold: Sequence[Any], training: Training, rng: np.random.Generator
    ) -> BaseLearner:
        sample = self._sample(training, None, rng)
        best = max(fit.booster.current_iteration() for fit in by_fold)
        trees = BoostedTrees.fit(
            sample.X,
            sample.y,
            training.loss,
            sample.offset,
            training.augmenter.layout.categorical,
            round(HASTE * MORE_ROUNDS * best),
            sample.weight,
            learning_rate=self.learning_rate,
            seed=int(rng.integers(2**31)),
            **self.settings(sample),
        )
        return BoostedTrees.average([trees])
