"""Prediction intervals for a campaign's model of a number."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from askwise.data import Layout
from askwise.metrics import effective_size
from askwise.models.correction.sample import TwoPhaseSample
from askwise.models.correction.stages import Coverage, Stages
from askwise.models.intervals import Intervals

_FEWEST_ROWS = 30  # after weighting; fewer cannot show the tails of the errors


@dataclass(frozen=True)
class StagedIntervals:
    """The errors of the phase-one model, and as far as a record has what was bought, of the whole.

    Attributes:
        first: From every row before any purchase.
        later: From the bought rows, weighted for their selection. None while they are too few.
        coverage: How far a record goes from the one to the other.
    """

    first: Intervals
    later: Intervals | None = None
    coverage: Coverage | None = None

    @classmethod
    def fit(cls, stages: Stages, sample: TwoPhaseSample, layout: Layout, seed: int) -> Self:
        rng, y, rows = np.random.default_rng(seed), sample.y, sample.rows
        first = Intervals.fit(
            stages.first.held_out_scores, sample.X_first, y, np.ones(len(y)), layout, rng
        )
        weight = sample.selection()[1]
        if not stages.later or not len(rows) or effective_size(weight) < _FEWEST_ROWS:
            return cls(first)

        def held_out(X: np.ndarray, positions: np.ndarray) -> np.ndarray:
            return stages.held_out_scores(X, rows[positions])

        later = Intervals.fit(held_out, sample.X, y[rows], weight, layout, rng)
        return cls(first, later, stages.coverage)

    @property
    def lowest(self) -> float:
        """The least value that the target can take."""
        return self.first.lowest

    def __call__(self, X: np.ndarray, means: np.ndarray, level: float) -> np.ndarray:
        """The low and high ends for the values `X` and their predictions, shape (n_rows, 2)."""
        ends = self.first(X, means, level)
        if self.later is not None and self.coverage is not None:
            ends += self.coverage(X)[:, None] * (self.later(X, means, level) - ends)
        return ends
