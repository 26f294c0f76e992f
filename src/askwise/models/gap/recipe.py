"""Which members a table gets, and how large they are at a given effort."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol, Self

import numpy as np

from askwise.data import Layout
from askwise.metrics.losses import Loss
from askwise.models.augmentation import Sample
from askwise.models.boosting import BoostedTrees
from askwise.models.gap.kernel import Kernel
from askwise.models.gap.mixture import MixtureDiscriminant, MixtureRegression
from askwise.models.gap.network import BATCH_ROWS, Network

MAX_CELLS = 10_000_000  # in one member's sample
LONG = 2500  # rows in a fit, from which members grow and the network joins
LEAST_ROUNDS = 6
TOTAL_RATE = 9.0  # the trees' learning rate times their number of rounds
SPLIT_SHARE = 0.2  # of the columns, that one split chooses from


class BaseLearner(Protocol):
    """One fit of one of the ensemble's members."""

    def scores(self, X: np.ndarray) -> np.ndarray:
        """Shape (n_rows, n_outputs), to be added to the offset."""

    @classmethod
    def average(cls, fits: Sequence[Self]) -> Self:
        """One learner that gives the mean of the fits' scores in a single pass."""


@dataclass(frozen=True)
class Part:
    """How to fit one member."""

    fit: Callable[[Sample, Loss, int], BaseLearner]  # the last argument is a seed
    view: str  # the attribute of `Views` that it learns from
    n_rows: int  # of its sample
    default_weight: float  # in the blend, relative to the others
    hide: bool = True


@dataclass(frozen=True)
class Recipe:
    layout: Layout
    n_outputs: int
    n_rows: int  # that one fit may use
    n_inputs: int  # once categories are indicators
    effort: float
    monotonic: tuple[int, ...] = ()

    def parts(self) -> list[Part]:
        if any(self.monotonic):  # only trees can keep such constraints exactly
            return [self._trees()]
        parts = [self._kernel(), self._mixture()]
        if self._rounds >= LEAST_ROUNDS:
            parts.append(self._trees())
        if self.n_rows * self.effort >= LONG:
            parts.append(self._network())
        return parts

    @property
    def n_blend_rows(self) -> int:
        """How many held-out augmented rows the blend is fitted on."""
        return self._sample_size(usual=4500, most=15_000)

    def _kernel(self) -> Part:
        fit = partial(Kernel.fit, n_values=self.n_inputs, max_centres=int(200 * self.effort**0.3))
        return Part(fit, "imputed", self._sample_size(usual=6000, most=30_000), 1.0)

    def _mixture(self) -> Part:
        clusters = int(min(7 * self._growth**0.25 * self.effort**0.2, 100 / self.n_outputs))
        rank = min(8 if self.n_outputs > 2 else 5, self.n_inputs)  # time grows with its square
        if self.n_outputs == 1:
            fit: Any = partial(MixtureRegression.fit, max_clusters=2 * clusters, rank=rank)
        else:
            fit = partial(MixtureDiscriminant.fit, max_clusters=clusters, rank=rank)
        return Part(fit, "standard", self._sample_size(usual=6000, most=20_000), 0.4, hide=False)

    def _trees(self) -> Part:
        most = 200_000 / self._trees_a_round**0.5
        return Part(self._fit_trees, "values", self._sample_size(usual=4500, most=most), 1.0)

    def _fit_trees(self, sample: Sample, loss: Loss, seed: int) -> BoostedTrees:
        n_columns, n_rounds = len(self.layout.levels), max(self._rounds, LEAST_ROUNDS)
        columns = max(max(64, n_columns / 10) / self._trees_a_round**0.5, 12)
        column_share = min(columns / n_columns, 1.0)
        split_share = min(SPLIT_SHARE * self._growth**0.4, 0.5)
        repeats = len(sample.y) // len(np.unique(sample.records))
        return BoostedTrees.fit(
            sample.X,
            sample.y,
            loss,
            sample.offset,
            self.layout.categorical,
            n_rounds,
            sample.weight,
            learning_rate=min(TOTAL_RATE * self._growth**0.2 / n_rounds, 0.4),
            num_leaves=int(20 * self._growth**0.25),
            max_depth=int(6 * self._growth**0.15),
            min_data_in_leaf=3 * repeats,
            lambda_l2=1,
            min_gain_to_split=0.2,
            feature_fraction=column_share,
            feature_fraction_bynode=min(split_share / column_share, 1),
            max_bin=int(63 * self._growth**0.33),
            max_cat_to_onehot=16,
            min_data_per_group=10 * repeats,
            cat_smooth=5 * repeats,
            monotone_constraints=[*self.monotonic, 0] if any(self.monotonic) else [],
            seed=seed,
        )

    def _network(self) -> Part:
        steps = int(600 * self._growth**0.5 * self.effort**0.7)
        fit = partial(Network.fit, width=96, n_steps=steps)
        return Part(fit, "imputed", self._affordable(steps * BATCH_ROWS / 2), 0.8)

    @property
    def _growth(self) -> float:
        return min(max(self.n_rows / LONG, 1), 64)

    @property
    def _trees_a_round(self) -> int:
        return 1 if self.n_outputs == 2 else self.n_outputs

    @property
    def _rounds(self) -> int:
        return int(60 * self._growth**0.15 * (self.effort / self._trees_a_round) ** 0.5)

    def _sample_size(self, usual: float, most: float) -> int:
        """Many copies of each of a few rows, two of each of many, or a subsample of very many."""
        wanted = min(12 * self.n_rows, max(usual, 2 * self.n_rows), most)
        return self._affordable(wanted * self.effort**0.5)

    def _affordable(self, n_rows: float) -> int:
        return int(min(n_rows, max(MAX_CELLS / self.n_inputs, 1000)))
