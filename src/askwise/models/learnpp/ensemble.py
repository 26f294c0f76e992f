"""Learn++.MF on arrays: its options, its fit, and the vote of the usable members."""

from dataclasses import dataclass
from functools import cached_property
from numbers import Integral, Real
from typing import Any, Literal, Self

import numpy as np
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator, is_classifier

from askwise.data import Layout, Target
from askwise.errors import AskwiseError
from askwise.models.learnpp import theory
from askwise.models.learnpp.batches import (
    MemberInputs,
    TrainingSet,
    exponentiate,
    predicted_classes,
)
from askwise.models.learnpp.logistic import Logistic
from askwise.models.learnpp.members import Clones, Gaussian, Network
from askwise.models.learnpp.training import MemberTrainer
from askwise.models.offsets import weights_from_offsets
from askwise.models.records import Records, scant
from askwise.notices import Option, notify

Auto = Literal["auto"]

MAX_ESTIMATORS = 100_000
BUILT_IN = {"logistic": Logistic(), "gaussian": Gaussian(), "network": Network()}
# The class shares cast this many votes, so that no probability is ever 0. One whole vote, split
# among the classes, breaks a tie in a majority vote and can never overturn a lead.
PRIOR_VOTES = {"soft": 1e-3, "majority": 1.0}
_TRAINING_CELLS = 64_000_000  # of the members' inputs; a larger table is sampled


@dataclass(frozen=True)
class LearnPPSettings:
    """`LearnPPMFClassifier` explains each of these."""

    estimator: Any = "logistic"
    n_estimators: int | Auto = "auto"
    max_features: int | Auto = "auto"
    voting: str = "soft"
    expected_missing: float | Auto = "auto"
    min_accuracy: float | Auto = "auto"

    def __post_init__(self) -> None:
        named = isinstance(self.estimator, str) and self.estimator in BUILT_IN
        if not (
            named or (isinstance(self.estimator, BaseEstimator) and is_classifier(self.estimator))
        ):
            self._refuse("estimator", f"one of {list(BUILT_IN)} or a scikit-learn classifier")
        if self.voting not in list(PRIOR_VOTES):
            self._refuse("voting", f"one of {list(PRIOR_VOTES)}")
        self._check("n_estimators", Integral, 1, MAX_ESTIMATORS)
        self._check("max_features", Integral, 1, 10**9)
        self._check("expected_missing", Real, 0, 1)
        self._check("min_accuracy", Real, 0, 1)

    def _check(self, name: str, kind: type, lowest: int, highest: int) -> None:
        value: Any = getattr(self, name)
        is_number = isinstance(value, kind)
        if value != "auto" and not (is_number and lowest <= value <= highest):
            number = "a whole number" if kind is Integral else "a number"
            self._refuse(name, f"'auto' or {number} from {lowest} to {highest:,}")

    def _refuse(self, name: str, wanted: str) -> None:
        raise AskwiseError(f"{name} must be {wanted}, not {getattr(self, name)!r}.")


def not_a_classification() -> AskwiseError:
    # scikit-learn's checks look for its own words, "Unknown label type".
    return AskwiseError(
        "Unknown label type: continuous. Learn++.MF is a classifier, and the target is a number. "
        "Use the default model, GapRegressor.",
        code="not-a-classification",
    )


def count_votes(scores: np.ndarray, voters: np.ndarray | None, voting: str) -> np.ndarray:
    """Votes, classes by rows, from scores (members, outputs, rows), which are overwritten.

    `voters` (members by rows) marks who may vote; None means everybody.
    """
    ballots = _probabilities(scores) if voting == "soft" else _hard_votes(scores)
    if voters is not None:
        ballots *= voters[:, None]
    votes = ballots.sum(axis=0, dtype=float)
    if len(votes) > 1:
        return np.asarray(votes)
    n_voters = len(scores) if voters is None else voters.sum(axis=0, dtype=np.int32)
    return np.concatenate([n_voters - votes, votes])


def _hard_votes(scores: np.ndarray) -> np.ndarray:
    n_outputs = scores.shape[1]
    picked = predicted_classes(scores)[:, None]
    return picked if n_outputs == 1 else np.asarray(picked == np.arange(n_outputs)[:, None])


def _probabilities(scores: np.ndarray) -> np.ndarray:
    odds, total = exponentiate(scores)
    return np.asarray(np.divide(odds, total, out=odds))


class SubspaceEnsemble:
    """A `Member` in which a row is classified by the small models whose columns it has.

    Attributes:
        subsets: Each member's columns, one member per row, in the order of acceptance.
    """

    def __init__(
        self,
        layout: Layout,
        target: Target,
        settings: LearnPPSettings,
        seed: int = 0,
        n_jobs: int | None = None,
    ) -> None:
        if target.numeric:
            raise not_a_classification()
        self.layout, self.n_classes, self.settings = layout, target.n_outputs, settings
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
        corrected = weight * weights_from_offsets(offset, y)
        if not kind.takes_offsets:
            weight, offset = corrected, np.zeros_like(offset)
        if (unused := scant(X, Records.of(X, y, groups).first)).any():
            X = np.where(unused, np.nan, X)
        self.inputs = MemberInputs.fit(X, self.layout, kind.standardise)
        training = self._training_set(X, y, weight, offset, rng)
        features = np.flatnonzero(~training.gaps.all(axis=1))
        size, count = self._sizes(training.gaps[features])
        self.subsets, members = MemberTrainer(kind, self.inputs, training, rng, self.n_jobs).train(
            features, size, count, 1 / self.n_classes if floor == "auto" else floor
        )
        self.members = kind.combine(members, self.inputs.positions(self.subsets))
        totals = np.bincount(y, corrected, self.n_classes)
        self.class_shares = np.maximum(totals / totals.sum(), 1e-9)
        return self

    def scores(self, X: np.ndarray) -> np.ndarray:
        return np.log(self.vote(X)[0])

    def vote(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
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
            votes[block] = count_votes(scores, voters, self.settings.voting).T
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
            missing = max(theory.USUAL_MISSING, float(gaps.mean()))
        if size == "auto":
            most = theory.MOST_MEMBERS if count == "auto" else count
            size = theory.choose_max_features(gaps, self.n_classes, most, missing)
        elif size > n_features:
            notify(
                "too-many-features",
                f"Members are to have {size:,} columns, but only {n_features:,} columns hold "
                "values. Each takes them all, so none is usable on a row with a gap.",
                Option("For smaller members", "max_features", "auto"),
            )
            size = n_features
        if count == "auto":
            count = theory.choose_n_estimators(n_features, size, missing)
        return size, count
