"""Honest scores for the training rows, from any member."""

from collections.abc import Callable
from typing import Protocol, Self, TypeVar

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from askwise.data import folds
from askwise.models.member import Member
from askwise.models.records import Records, scant
from askwise.progress import track

FOLDS = 3
_CALIBRATION_ROWS = 5_000
AnyMember = TypeVar("AnyMember", bound=Member)


class CrossFitted(Member, Protocol):
    """A member that can score its own training rows as if they were new."""

    def held_out_scores(self, X: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Scores for `X`, which holds the training rows at positions `rows` under any gaps."""


def fit_plain(member: AnyMember, X: np.ndarray, y: np.ndarray, n_classes: int) -> AnyMember:
    """Fit without weights, offsets or groups."""
    return member.fit(X, y, np.ones(len(y)), np.zeros((len(y), n_classes)), np.arange(len(y)))


def log_prior(y: np.ndarray, n_classes: int) -> np.ndarray:
    """The logarithm of the class shares, finite even for an absent class."""
    return np.asarray(log_softmax(np.log(np.bincount(y, minlength=n_classes) + 0.5)))


class Folded:
    """A member fitted on all rows, with copies fitted by folds that also set its temperature."""

    def __init__(self, new_member: Callable[[], Member], n_classes: int, seed: int) -> None:
        self._new_member, self.n_classes, self.seed = new_member, n_classes, seed

    def fit(
        self,
        X: np.ndarray,
        y: np.ndarray,
        weight: np.ndarray,
        offset: np.ndarray,
        groups: np.ndarray,
    ) -> Self:
        records = Records.of(X, y, groups)

        def fit_on(rows: np.ndarray) -> Member | None:
            if len(np.unique(y[rows])) < 2 or scant(X[rows], records.first[rows]).all():
                return None
            return self._new_member().fit(*(a[rows] for a in (X, y, weight, offset, groups)))

        rng = np.random.default_rng(self.seed)
        self._fold = folds(y, FOLDS, rng, records.groups)
        # No row is in the last fold, so that member sees them all.
        *self._members, self.member = (
            fit_on(self._fold != fold) for fold in track(range(FOLDS + 1), "Fitting")
        )
        self.fallback = np.zeros(self.n_classes) if offset.any() else log_prior(y, self.n_classes)
        self.sharpness = 1.0
        rows = rng.permutation(len(y))[:_CALIBRATION_ROWS]
        self.sharpness = _sharpness(self.held_out_scores(X[rows], rows), y[rows], offset[rows])
        return self

    def scores(self, X: np.ndarray) -> np.ndarray:
        return self._scores(self.member, X)

    def held_out_scores(self, X: np.ndarray, rows: np.ndarray) -> np.ndarray:
        scores = np.empty((len(X), self.n_classes))
        for fold in np.unique(self._fold[rows]):
            unseen = self._fold[rows] == fold
            scores[unseen] = self._scores(self._members[fold], X[unseen])
        return scores

    def _scores(self, member: Member | None, X: np.ndarray) -> np.ndarray:
        if member is None:
            return np.tile(self.fallback, (len(X), 1))
        return self.sharpness * member.scores(X)


def _sharpness(scores: np.ndarray, y: np.ndarray, offset: np.ndarray) -> float:
    """The factor under which held-out scores fit best. It leaves their order as it is."""

    def loss(log_factor: float) -> float:
        fit = log_softmax(np.exp(log_factor) * scores + offset, axis=1)
        return float(log_factor**2 - fit[np.arange(len(y)), y].sum())

    return float(np.exp(minimize_scalar(loss, bounds=(-5, 3), method="bounded").x))
