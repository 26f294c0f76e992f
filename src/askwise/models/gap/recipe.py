"""Which members a table gets, and how large they are at a given effort."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, Self

from askwise.data import Layout
from askwise.models.gap.kernel import Kernel
from askwise.models.gap.mixture import Mixture
from askwise.models.gap.network import BATCH_ROWS, Network
from askwise.models.gap.trees import Trees
from askwise.models.member import Member

MAX_CELLS = 10_000_000  # in one member's copies
LONG = 2500  # rows in a fit, from which members grow and the network joins
LEAST_ROUNDS = 6


class Averageable(Member, Protocol):
    def averaged(self, fits: Sequence[Self]) -> Self:
        """One member like this one, that gives the mean of the fits' scores in a single pass."""


@dataclass(frozen=True)
class Part:
    member: Averageable
    view: str  # the attribute of `Views` that it learns from
    n_copies: int  # of rows, in all
    default_weight: float  # in the blend, relative to the others
    hide: bool = True


@dataclass(frozen=True)
class Recipe:
    layout: Layout
    n_classes: int
    n_rows: int  # that one fit may use
    n_inputs: int  # once categories are indicators
    effort: float

    def parts(self, seed: int) -> list[Part]:
        parts = [self._kernel(seed), self._mixture(seed)]
        if self._rounds >= LEAST_ROUNDS:
            parts.append(self._trees(seed))
        if self.n_rows * self.effort >= LONG:
            parts.append(self._network(seed))
        return parts

    @property
    def n_trial_copies(self) -> int:
        """How many held-out copies the blend is fitted on."""
        return self._copies(usual=4500, most=15_000)

    def _kernel(self, seed: int) -> Part:
        member = Kernel(self.n_inputs, int(200 * self.effort**0.3), seed)
        return Part(member, "filled", self._copies(usual=6000, most=30_000), 1.0)

    def _mixture(self, seed: int) -> Part:
        clusters = int(min(7 * self._growth**0.25 * self.effort**0.2, 100 / self.n_classes))
        rank = 5 if self.n_classes == 2 else 8  # prediction time grows with its square
        member = Mixture(self.n_classes, clusters, min(rank, self.n_inputs), seed)
        return Part(member, "standard", self._copies(usual=6000, most=20_000), 0.4, hide=False)

    def _trees(self, seed: int) -> Part:
        n_columns = len(self.layout.levels)
        columns = max(max(64, n_columns / 10) / self._trees_a_round**0.5, 12)
        share = min(columns / n_columns, 1.0)
        member = Trees(self.layout, self.n_classes, self._rounds, self._growth, share, seed)
        most = 200_000 / self._trees_a_round**0.5
        return Part(member, "values", self._copies(usual=4500, most=most), 1.0)

    def _network(self, seed: int) -> Part:
        steps = int(600 * self._growth**0.5 * self.effort**0.7)
        member = Network(self.n_classes, 96, steps, seed)
        return Part(member, "filled", self._affordable(steps * BATCH_ROWS / 2), 0.8)

    @property
    def _growth(self) -> float:
        return min(max(self.n_rows / LONG, 1), 64)

    @property
    def _trees_a_round(self) -> int:
        return 1 if self.n_classes == 2 else self.n_classes

    @property
    def _rounds(self) -> int:
        return int(60 * self._growth**0.15 * (self.effort / self._trees_a_round) ** 0.5)

    def _copies(self, usual: float, most: float) -> int:
        """Many copies of each of a few rows, two of each of many, or a sample of very many."""
        wanted = min(12 * self.n_rows, max(usual, 2 * self.n_rows), most)
        return self._affordable(wanted * self.effort**0.5)

    def _affordable(self, n_copies: float) -> int:
        return int(min(n_copies, max(MAX_CELLS / self.n_inputs, 1000)))
