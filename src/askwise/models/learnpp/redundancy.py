"""Whether a table meets the method's assumptions: redundant features, and random gaps."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from askwise.data import Encoder, Schema, read_labels
from askwise.errors import AskwiseError
from askwise.text import listed

_MAX_ROWS = 2000
_N_TREES = 60
_N_SPLITS = 2  # of the columns into halves
_FAINT_SKILL = 0.03
LOWEST_REDUNDANCY, HIGHEST_CONCENTRATION, HIGHEST_GAP_SIGNAL = 0.7, 0.4, 0.2


@dataclass(frozen=True)
class Redundancy:
    """Shares of a random forest's skill: its cut in the Brier score, on rows it did not see."""

    skill: float  # with all columns: 0 is no better than the class shares, and 1 is perfect
    redundancy: float  # the share that a random half of the columns keeps
    concentration: float  # the share that is lost without `top_columns`
    gap_signal: float  # the share that comes from knowing only which cells are missing
    top_columns: tuple[str, ...]  # the most useful tenth of the columns, five at most

    @property
    def poor_fit(self) -> bool:
        """Whether Learn++.MF is likely to lose to a model that sees all columns at once."""
        return (
            self.redundancy < LOWEST_REDUNDANCY
            or self.concentration > HIGHEST_CONCENTRATION
            or self.gap_signal > HIGHEST_GAP_SIGNAL
        )

    @property
    def message(self) -> str:
        if self.skill < _FAINT_SKILL:
            return "The columns say too little about the label to judge whether Learn++.MF fits."
        findings = (
            f"a random half of the columns keeps {self.redundancy:.0%} of the signal, and "
            f"{self.concentration:.0%} is lost without {listed(self.top_columns)}"
        )
        if self.gap_signal > HIGHEST_GAP_SIGNAL:
            findings += f"; the gaps are not random, but hold {self.gap_signal:.0%} of the signal"
        if self.poor_fit:
            return f"Learn++.MF is a poor fit for this table: {findings}. Try the default model."
        return f"Learn++.MF suits this table: {findings}."


def check_redundancy(X: Any, y: Any, schema: Schema | None = None, seed: int = 0) -> Redundancy:
    """Measure how redundant a table's columns are, and whether a few carry all the signal.

    It looks at up to 2,000 labelled rows. The shares are NaN if there is next to no signal.

    Args:
        X: A table of features, as `LearnPPMFClassifier` takes it.
        y: The labels, shape (n_rows,).
        schema: Missing codes, valid ranges and column kinds.
        seed: For the rows, the halves and the forests.

    Example:
        >>> from sklearn.datasets import load_wine
        >>> check_redundancy(*load_wine(return_X_y=True)).poor_fit
        False
    """
    rng = np.random.default_rng(seed)
    encoder = Encoder.fit(X, schema)
    values, labels = encoder.transform(X), read_labels(y)[1]
    if len(values) != len(labels) or not (labels > 0).any():
        raise AskwiseError("The check needs one label for each row, and two classes or more.")
    rows = rng.permutation(np.flatnonzero(labels >= 0))[:_MAX_ROWS]
    features = np.flatnonzero(~np.isnan(values[rows]).all(axis=0))
    values, labels = values[np.ix_(rows, features)].clip(-1e30, 1e30), labels[rows]

    skill, importance = _forest_skill(values, labels, seed)
    ranking = np.argsort(-importance)
    top, rest = np.split(ranking, [np.clip(round(len(ranking) / 10), 1, 5)])
    names = tuple(encoder.names[column] for column in features[top])
    if skill < _FAINT_SKILL:
        return Redundancy(skill, np.nan, np.nan, np.nan, names)

    def share_kept(part: np.ndarray) -> float:
        return float(np.clip(_forest_skill(part, labels, seed)[0] / skill, 0, 1))

    splits = [np.array_split(rng.permutation(ranking), 2) for _ in range(_N_SPLITS)]
    redundancy = np.mean([share_kept(values[:, half]) for split in splits for half in split])
    gaps = np.isnan(values)
    gap_signal = share_kept(gaps[:, gaps.any(axis=0)])
    return Redundancy(skill, float(redundancy), 1 - share_kept(values[:, rest]), gap_signal, names)


def _forest_skill(X: np.ndarray, y: np.ndarray, seed: int) -> tuple[float, np.ndarray]:
    """The out-of-bag Brier skill, and each column's importance."""
    if not X.shape[1] or (y == y[0]).all():
        return 0.0, np.zeros(X.shape[1])
    forest = RandomForestClassifier(_N_TREES, min_samples_leaf=3, oob_score=True, random_state=seed)
    forest.fit(X, y)
    truth = y[:, None] == forest.classes_
    error = np.mean((forest.oob_decision_function_ - truth) ** 2)
    return float(1 - error / truth.var(axis=0).mean()), forest.feature_importances_
