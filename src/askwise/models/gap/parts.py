"""The ways in which a member is cross-fitted: once without each fold, and once for good."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from askwise.metrics.losses import Loss
from askwise.models.augmentation import Augmenter, Sample
from askwise.models.boosting import BoostedTrees
from askwise.models.gap.features import Features, View

N_FOLDS = 3


class BaseLearner(Protocol):
    """One fit of one of the ensemble's members."""

    def scores(self, X: np.ndarray) -> np.ndarray:
        """Shape (n_rows, n_outputs), to be added to the offset."""

    @classmethod
    def average(cls, fits: Sequence[Self]) -> Self:
        """One learner that gives the mean of the fits' scores in a single pass."""


class Fits(NamedTuple):
    by_fold: Sequence[BaseLearner]  # each fitted without that fold
    final: BaseLearner


@dataclass(frozen=True)
class Training:
    """What the members learn from. `fold` holds each record's fold."""

    augmenter: Augmenter
    features: Features
    fold: np.ndarray
    loss: Loss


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
    def cross_fit(self, training: Training, rng: np.random.Generator) -> Fits: ...

    def _sample(self, training: Training, without: int | None, rng: np.random.Generator) -> Sample:
        augmenter = training.augmenter
        rows = np.flatnonzero(training.fold[augmenter.table.records] != without)
        size = self.n_rows * N_FOLDS // (N_FOLDS - 1) if without is None else self.n_rows
        sample = augmenter.draw(rows, size, rng, self.hide)
        return replace(sample, X=training.features.view(self.view, sample.X, np.float32))


@dataclass(frozen=True, kw_only=True)
class Averaged(Part):
    """A member whose final form is the average of the folds' fits."""

    fit: Callable[[Sample, Loss, int], BaseLearner]  # the last argument is a seed

    def cross_fit(self, training: Training, rng: np.random.Generator) -> Fits:
        by_fold = [
            self.fit(self._sample(training, fold, rng), training.loss, int(rng.integers(2**31)))
            for fold in range(N_FOLDS)
        ]
        return Fits(by_fold, by_fold[0].average(by_fold))


@dataclass(frozen=True, kw_only=True)
class EarlyStopped(Part):
    """Boosted trees. The folds choose the number of rounds, for a final fit to all rows."""

    max_rounds: int
    settings: Callable[[Sample], dict[str, Any]]  # LightGBM's

    def cross_fit(self, training: Training, rng: np.random.Generator) -> Fits:
        sample = self._sample(training, None, rng)
        by_fold, final = BoostedTrees.cross_fit(
            sample,
            training.fold[sample.records],
            training.loss,
            training.augmenter.layout.categorical,
            self.max_rounds,
            seed=int(rng.integers(2**31)),
            **self.settings(sample),
        )
        return Fits(by_fold, BoostedTrees.average([final]))
