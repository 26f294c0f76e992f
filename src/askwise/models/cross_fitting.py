"""Cross-fitting: scores for the training rows from fits that never saw them, for any member."""

from collections.abc import Callable
from typing import Protocol, Self, TypeVar

import numpy as np
from scipy.optimize import minimize_scalar

from askwise.data import Target, folds
from askwise.models.member import Member
from askwise.models.records import Records, scant
from askwise.progress import track

FOLDS = 3
_CALIBRATION_ROWS = 5_000
AnyMember = TypeVar("AnyMember", bound=Member)


class CrossFitted(Protocol):
    """A fitted model that can score its own training rows as if they were new."""

    def scores(self, X: np.ndarray) -> np.ndarray:
        """Scores for new rows, shape (n_rows, n_outputs)."""

    def held_out_scores(self, X: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Scores for `X`, which holds the training rows at positions `rows` under any gaps."""


class CrossFitMember(Member, CrossFitted, Protocol):
    """A member that is `CrossFitted` once it is fitted."""


def fit_plain(
    member: AnyMember, X: np.ndarray, y: np.ndarray, target: Target, groups: np.ndarray
) -> AnyMember:
    """Fit without weights or offsets."""
    return member.fit(X, y, np.ones(len(y)), np.zeros((len(y), target.n_outputs)), groups)


class CrossFit:
    """A member fitted on all rows, and a copy of it for each fold.

    Args:
        new_member: Makes an unfitted member.
        target: What it predicts.
        seed: Seeds the folds.
        calibrate: Whether the held-out scores set a temperature for the class scores.
    """

    def __init__(
        self, new_member: Callable[[], Member], target: Target, seed: int, calibrate: bool = True
    ) -> None:
        self._new_member, self._target, self._seed = new_member, target, seed
        self._calibrate = calibrate and not target.numeric

    def fit(
        self,
        X: np.ndarray,
        y: np.ndarray,
        weight: np.ndarray,
        offset: np.ndarray,
        groups: np.ndarray,
    ) -> Self:
        records, rng = Records.of(X, y, groups), np.random.default_rng(self._seed)

        def fit_on(rows: np.ndarray) -> Member | None:
            if len(np.unique(y[rows])) < 2 or scant(X[rows], records.first[rows]).all():
                return None
            return self._new_member().fit(*(a[rows] for a in (X, y, weight, offset, groups)))

        self._fold = folds(self._target.strata(y), FOLDS, rng, records.groups)
        # No row is in the last fold, so that member sees them all.
        *self._members, self.member = (
            fit_on(self._fold != fold) for fold in track(range(FOLDS + 1), "Fitting")
        )
        self.baseline = self._target.loss.baseline(y, weight, offset)
        self.inverse_temperature = 1.0
        if self._calibrate:
            rows = rng.permutation(len(y))[:_CALIBRATION_ROWS]
            scores = self.held_out_scores(X[rows], rows)
            self.inverse_temperature = self._best_factor(scores, y[rows], offset[rows])
        return self

    def scores(self, X: np.ndarray) -> np.ndarray:
        return self._scores(self.member, X)

    def held_out_scores(self, X: np.ndarray, rows: np.ndarray) -> np.ndarray:
        scores = np.empty((len(X), len(self.baseline)))
        for fold in np.unique(self._fold[rows]):
            unseen = self._fold[rows] == fold
            scores[unseen] = self._scores(self._members[fold], X[unseen])
        return scores

    def _scores(self, member: Member | None, X: np.ndarray) -> np.ndarray:
        if member is None:
            return np.tile(self.baseline, (len(X), 1))
        return self.inverse_temperature * member.scores(X)

    def _best_factor(self, scores: np.ndarray, y: np.ndarray, offset: np.ndarray) -> float:
        """The positive factor under which the scores fit best, shrunk towards 1."""

        def objective(log_factor: float) -> float:
            losses = self._target.loss.rows(np.exp(log_factor) * scores + offset, y)
            return float(log_factor**2 + losses.sum())

        return float(np.exp(minimize_scalar(objective, bounds=(-5, 3), method="bounded").x))
