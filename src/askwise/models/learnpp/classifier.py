"""Learn++.MF (Polikar, DePasquale, Syed Mohammed, Brown and Kuncheva, 2010) for scikit-learn."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from askwise.data import Layout, Schema, Target
from askwise.models.base import TableClassifier, seed_from
from askwise.models.learnpp.ensemble import (
    Auto,
    LearnPPSettings,
    SubspaceEnsemble,
    not_a_classification,
)


@dataclass(frozen=True)
class Vote:
    """The vote of the usable members on each row. With none, the ensemble abstains."""

    labels: np.ndarray  # objects; None where the ensemble abstains
    voters: np.ndarray  # how many members have all their columns in the row
    shares: np.ndarray  # rows by classes; NaN where the ensemble abstains

    @property
    def abstained(self) -> np.ndarray:
        return np.asarray(self.voters == 0)

    @property
    def share_processed(self) -> float:
        return float(np.mean(self.voters > 0))


class LearnPPMFClassifier(TableClassifier):
    """Many small members, each on a few columns; those whose columns a row has vote on it.

    `predict` always answers: where no member is usable, those that lack the fewest columns, or one
    more, vote with the column's mean in each gap. `vote` abstains there.

    Args:
        estimator: "logistic", "gaussian" or "network", which are fitted in batches and can be
            saved, or any scikit-learn classifier.
        n_estimators: The number of members, the paper's T.
        max_features: The number of columns per member, the paper's nof. A text column counts once.
        voting: "soft" averages the voters' probabilities; "majority" counts their picks.
        expected_missing: The share of cells that new rows will lack, from which "auto" sizes are
            chosen. "auto" is 0.3, or the training table's share if that is larger.
        min_accuracy: A member with a lower training accuracy is redrawn. "auto" is one over the
            number of classes.
        schema: Missing codes, valid ranges and column kinds.
        random_state: Seeds the subsets and the members.
        n_jobs: Batches fitted at once, through joblib. The result does not depend on it.

    Example:
        >>> from sklearn.datasets import load_wine
        >>> X, y = load_wine(return_X_y=True)
        >>> model = LearnPPMFClassifier(n_estimators=50, max_features=4).fit(X, y)
        >>> X[0, 3:] = np.nan  # three values are too few for any member
        >>> model.vote(X[:2]).labels.tolist(), model.predict(X[:2]).tolist()
        ([None, 0], [0, 0])
    """

    member_: SubspaceEnsemble

    def __init__(
        self,
        estimator: Any = "logistic",
        n_estimators: int | Auto = "auto",
        max_features: int | Auto = "auto",
        *,
        voting: str = "soft",
        expected_missing: float | Auto = "auto",
        min_accuracy: float | Auto = "auto",
        schema: Schema | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.max_features = max_features
        self.voting = voting
        self.expected_missing = expected_missing
        self.min_accuracy = min_accuracy
        self.schema = schema
        self.random_state = random_state
        self.n_jobs = n_jobs

    def vote(self, X: Any) -> Vote:
        """Classify with usable members only, and abstain on a row that has none."""
        values = self.encode(X)
        shares, voters = self.member_.vote(values)
        labels = self.classes_.astype(object)[shares.argmax(axis=1)]
        labels[voters == 0], shares[voters == 0] = None, np.nan
        return Vote(labels, voters, shares)

    def usable_members(self, X: Any) -> np.ndarray:
        """Which members vote on each row: rows by members, in the order of `subsets_`."""
        values = self.encode(X)
        return np.asarray(self.member_.lacking(values).T == 0)

    @property
    def subsets_(self) -> np.ndarray:
        """The names of each member's columns, one member per row."""
        return np.asarray(np.array(self.encoder_.names, dtype=object)[self.member_.subsets])

    @property
    def n_estimators_(self) -> int:
        return len(self.member_.subsets)

    @property
    def max_features_(self) -> int:
        return int(self.member_.subsets.shape[1])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # scikit-learn's trial table has two columns, on which counted picks mostly tie.
        tags.classifier_tags.poor_score = self.voting == "majority"
        return tags

    def _read_target(self, y: np.ndarray) -> tuple[Target, np.ndarray]:
        if y.dtype.kind == "f" and (y[np.isfinite(y)] % 1).any():
            raise not_a_classification()
        return super()._read_target(y)

    def _member(self, layout: Layout, target: Target) -> SubspaceEnsemble:
        options = {field.name: getattr(self, field.name) for field in fields(LearnPPSettings)}
        seed = seed_from(self.random_state)
        return SubspaceEnsemble(layout, target, LearnPPSettings(**options), seed, self.n_jobs)
