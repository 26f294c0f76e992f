"""Learn++.MF on arrays."""

import warnings
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from askwise.data import Layout
from askwise.errors import AskwiseError, AskwiseWarning
from askwise.models.learnpp import sizing
from askwise.models.learnpp.batches import TrainingSet, inverse_chances
from askwise.models.learnpp.estimators import Clones
from askwise.models.learnpp.inputs import MemberInputs
from askwise.models.learnpp.recruiting import Recruiter
from askwise.models.learnpp.settings import BUILT_IN, LearnPPSettings
from askwise.models.learnpp.voting import PRIOR_VOTES, tally
from askwise.models.records import Records, scant
from askwise.models.storage import storable

_TRAINING_CELLS = 64_000_000  # of the members' inputs; a larger table is sampled


@storable
class SubspaceEnsemble:
    """A `Member` in which a row is classified by the small models whose columns it has.

    Attributes:
        subsets: Each member's columns, one member per row, in the order of acceptance.
    """

    def __init__(
        self,
        layout: Layout,
        n_classes: int,
        settings: LearnPPSettings,
        seed: int = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.layout, self.n_classes, self.settings = layout, n_classes, settings
        self.seed, self.n_jobs = seed, n_jobs

    def fit(
        self,
        X: np.ndarray,
        y: np.ndarray,
        weight: np.ndarray,
        offset: np.ndarray,
        groups: np.ndarray,
    ) -> Self:
        """Nothing is held out, so `groups` only helps to tell records apart."""
        rng = np.random.default_rng(self.seed)
        estimator, floor = self.settings.estimator, self.settings.min_accuracy
        named = isinstance(estimator, str)
        kind = BUILT_IN[estimator] if named else Clones(estimator, self.n_classes)
        weight = weight / weight[weight > 0].mean()  # or their scale would set the penalty
        if (unused := scant(X, Records.of(X, y, groups).first)).any():
            X = np.where(unused, np.nan, X)
        self.inputs = MemberInputs.fit(X, self.layout, kind.standardise)
        training = self._training_set(X, y, weight, offset, rng)
        features = np.flatnonzero(~training.gaps.all(axis=1))
        size, count = self._sizes(training.gaps[features])
        self.subsets, members = Recruiter(kind, self.inputs, training, rng, self.n_jobs).recruit(
            features, size, count, 1 / self.n_classes if floor == "auto" else floor
        )
        self.members = kind.combine(members, self.inputs.positions(self.subsets))
        totals = np.bincount(y, inverse_chances(y, weight, offset.T), self.n_classes)
        self.class_shares = np.maximum(totals / totals.sum(), 1e-9)
        return self

    def scores(self, X: np.ndarray) -> np.ndarray:
        return np.log(self.poll(X)[0])

    def poll(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's shares of the vote, and how many members have all their columns in it.

        Where none has, those that lack the fewest vote, with the column's mean in each gap. So do
        those that lack one more, since the first are often very few. A member that lacks all its
        columns never votes, so a row with no values gets the class shares.
        """
        votes, n_usable = np.empty((len(X), self.n_classes)), np.empty(len(X), dtype=int)
        step = self.members.block_rows
        for start in range(0, len(X), step):
            block = slice(start, start + step)
            voters, n_usable[block] = self._voters(X[block])
            scores = self.members.scores(self.inputs.transform(X[block]), voters)
            votes[block] = tally(scores, voters, self.settings.voting).T
        votes += PRIOR_VOTES[self.settings.voting] * self.class_shares
        return votes / votes.sum(axis=1, keepdims=True), n_usable

    def lacking(self, X: np.ndarray) -> np.ndarray:
        """How many of its columns each member lacks in each row: members by rows."""
        return np.asarray(self._membership @ np.isnan(X).T.astype(np.int16, order="C"))

    def _voters(self, X: np.ndarray) -> tuple[np.ndarray | None, np.ndarray | int]:
        if not np.isnan(X).any():
            return None, len(self.subsets)
        lacking = self.lacking(X)
        fewest = lacking.min(axis=0)
        allowed = np.minimum(fewest + (fewest > 0), self.subsets.shape[1] - 1)
        voters = lacking <= allowed
        return voters, voters.sum(axis=0, dtype=np.int32) * (fewest == 0)

    @cached_property
    def _membership(self) -> csr_array:
        members = np.repeat(np.arange(len(self.subsets)), self.subsets.shape[1])
        entries = np.ones(len(members), np.int16), (members, self.subsets.ravel())
        return csr_array(entries, shape=(len(self.subsets), len(self.layout.levels)))

    def _training_set(
        self,
        X: np.ndarray,
        y: np.ndarray,
        weight: np.ndarray,
        offset: np.ndarray,
        rng: np.random.Generator,
    ) -> TrainingSet:
        rows = np.flatnonzero(weight)
        if len(rows) > (most := _TRAINING_CELLS // len(self.inputs.means)):
            rows = np.sort(rng.choice(rows, most, replace=False))
        if len(rows) < len(X):
            X, y, weight, offset = X[rows], y[rows], weight[rows], offset[rows]
        return TrainingSet(
            self.inputs.transform(X),
            np.isnan(X).T.copy(),
            y,
            weight,
            offset.T.astype(np.float32, order="C"),
        )

    def _sizes(self, gaps: np.ndarray) -> tuple[int, int]:
        """The subset size and the ensemble size, for the gaps of the columns that hold values."""
        if not (n_features := len(gaps)):
            raise AskwiseError(
                "Every column is empty, or nearly so; Learn++.MF has nothing to learn from."
            )
        size, count = self.settings.max_features, self.settings.n_estimators
        missing = self.settings.expected_missing
        if missing == "auto":
            missing = max(sizing.USUAL_MISSING, float(gaps.mean()))
        if size == "auto":
            most = sizing.MOST_MEMBERS if count == "auto" else count
            size = sizing.choose_max_features(gaps, self.n_classes, most, missing)
        elif size > n_features:
            warnings.warn(
                f"max_features is {size:,}, but only {n_features:,} columns hold values. Every "
                "member takes them all, so none is usable on a row with a gap; try 'auto'.",
                AskwiseWarning,
                stacklevel=4,
            )
            size = n_features
        if count == "auto":
            count = sizing.choose_n_estimators(n_features, size, missing)
        return size, count
