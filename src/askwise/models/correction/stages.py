"""A campaign's scorer: the phase-one model, and the later ones as far as a record allows."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from askwise.models.correction.sample import TwoPhaseSample
from askwise.models.cross_fitting import CrossFitted

# One value of many may hold most of the signal, so a record counts as covered early. Against a
# straight line, that takes 2% off the loss of records that lack most of the bought cells. A model
# that was not trained on masked rows takes a gap for a typical value, and so fades in more slowly.
SLOPE = 2.0
POWER, PLAIN_POWER = 0.25, 1.0


@dataclass(frozen=True)
class Coverage:
    """How much of what was bought a record has, and so how far the later models apply to it.

    Attributes:
        weight: Each column's share of the bought cells.
        before: The weight of the columns that a bought row had at first, on average.
        gain: The weight of those that it gained.
        slope: The later models apply fully from 1 / `slope` of that gain.
        power: How they fade in until then.
    """

    weight: np.ndarray
    before: float
    gain: float
    slope: float
    power: float

    @classmethod
    def of(cls, sample: TwoPhaseSample, augmented: bool) -> Self:
        """`augmented` says whether the later models were trained with cells hidden."""
        if sample.gained.any():
            filled, first = sample.filled[sample.gained], sample.X_first[sample.rows[sample.gained]]
        else:
            filled, first = sample.open_first, sample.X_first
        counts = filled.sum(axis=0)
        if counts[sample.askable].any():  # new records will lack what is no longer asked for
            counts *= sample.askable
        weight = counts / counts.sum()
        before, gain = np.mean(~np.isnan(first), axis=0) @ weight, filled.mean(axis=0) @ weight
        return cls(weight, float(before), float(gain), SLOPE, POWER if augmented else PLAIN_POWER)

    def __call__(self, X: np.ndarray) -> np.ndarray:
        """From 0 for a record as bare as the rows were at first, to 1 for one like them now."""
        share = np.round((~np.isnan(X) @ self.weight - self.before) / self.gain, 9)
        return np.asarray(np.clip(self.slope * share, 0, 1) ** self.power)


@dataclass
class LaterModel:
    """A model of some of the table's rows, which can score any of them as if it were new."""

    member: CrossFitted

    def locate(self, records: np.ndarray, groups: np.ndarray) -> Self:
        """`records` holds the table's row behind each training row, and `groups` the table's."""
        place = np.arange(groups.max() + 1) % len(records)  # no fold saw any other group
        place[groups[records]] = np.arange(len(records))
        self._place = place[groups]
        self._place[records] = np.arange(len(records))
        return self

    def scores(self, X: np.ndarray) -> np.ndarray:
        return self.member.scores(X)

    def held_out_scores(self, X: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return self.member.held_out_scores(X, self._place[rows])


@dataclass
class Stages:
    """The phase-one model, and for a record that has what was bought, a weighted sum of models.

    No weight is negative, and none depends on a record's values. So monotonic constraints that
    hold in each model hold in the sum. A model of no weight is not run.

    Attributes:
        first: The phase-one model.
        later: The other models.
        weights: Of `first` and of each later model in the sum.
        intercept: Added to the sum, shape (n_outputs,).
        coverage: How far a record goes from `first` to the sum.
    """

    first: CrossFitted
    later: Sequence[CrossFitted] = ()
    weights: np.ndarray = field(default_factory=lambda: np.ones(1))
    intercept: np.ndarray = field(default_factory=lambda: np.zeros(1))
    coverage: Coverage = field(default_factory=lambda: Coverage(np.empty(0), 0, 1, 1, 1))

    def fully_covered(self) -> Self:
        """The scorer that uses the sum for every record, whatever it lacks."""
        return replace(self, coverage=replace(self.coverage, before=-np.inf))

    def scores(self, X: np.ndarray) -> np.ndarray:
        return self.held_out_scores(X, None)

    def held_out_scores(self, X: np.ndarray, rows: np.ndarray | None) -> np.ndarray:
        """Scores for the table's `rows` under any gaps, from fits that never saw their groups."""
        if not self.later:
            return _scores(self.first, X, rows, slice(None))
        covered = self.coverage(X)
        scores, weights = np.outer(covered, self.intercept), np.outer(self.weights, covered)
        weights[0] += 1 - covered
        for model, weight in zip((self.first, *self.later), weights, strict=True):
            if weight.any():
                some = slice(None) if weight.all() else weight != 0
                scores[some] += weight[some, None] * _scores(model, X, rows, some)
        return scores


def _scores(
    model: CrossFitted,
    X: np.ndarray,
    rows: np.ndarray | None,
    some: np.ndarray | slice,
) -> np.ndarray:
    return model.scores(X[some]) if rows is None else model.held_out_scores(X[some], rows[some])
