"""How far apart two classifiers are: the theory behind MDIS.

A classifier is given by its predictions on a fixed set of rows whose labels are `y`.
"""

from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from askwise.errors import AskwiseError


def classifier_distance(first: ArrayLike, second: ArrayLike, y: ArrayLike) -> int:
    """The number of rows that exactly one of two classifiers gets right.

    It is symmetric and obeys the triangle inequality, with any number of classes.
    """
    return int(np.sum(_right(first, y) != _right(second, y)))


def weight_angle(first: ArrayLike, second: ArrayLike) -> float:
    """The angle in radians, from 0 to pi, between the weights of two linear models."""
    a, b = _direction(first), _direction(second)
    if a.shape != b.shape:
        raise AskwiseError(f"The models have {a.size} and {b.size} weights; they must match.")
    # The arc cosine of the inner product would lose half the digits of a small angle.
    return float(2 * np.arctan2(np.linalg.norm(a - b), np.linalg.norm(a + b)))


def progress_bound(n_rows: int, expected_share: float, share: float) -> float:
    """An upper bound on the probability that a round ends `share * n_rows` nearer the final model.

    `expected_share` is the expected distance between the round's two classifiers, over `n_rows`.
    The bound takes rows to change sides independently, and is 1 up to `expected_share`.
    """
    if n_rows < 1 or not (0 <= expected_share <= 1 and 0 <= share <= 1):
        raise AskwiseError("The bound needs one row or more, and shares between 0 and 1.")
    return float(np.exp(-2 * n_rows * max(share - expected_share, 0) ** 2))


def retention(previous: ArrayLike, following: ArrayLike, y: ArrayLike) -> float:
    """Of the rows that one classifier got right, the share that the next also gets right.

    It is NaN if the first got none right.
    """
    kept = _right(following, y)[_right(previous, y)]
    return float(kept.mean()) if kept.size else np.nan


def retention_by_thirds(predictions: ArrayLike, completed: ArrayLike, y: ArrayLike) -> np.ndarray:
    """The mean retention of the rounds that end in each third of completion; NaN if none does.

    `predictions` has one row for each classifier in turn, and `completed` the share of the table,
    from 0 to 1, that was complete when it was trained.
    """
    predictions, completed = np.asarray(predictions), np.asarray(completed, dtype=float)
    if completed.shape != (len(predictions),):
        raise AskwiseError("Give one completed share for each classifier's predictions.")
    kept = np.array([retention(before, after, y) for before, after in pairwise(predictions)])
    third = np.digitize(completed[1:], [1 / 3, 2 / 3], right=True)
    groups = [kept[(third == number) & ~np.isnan(kept)] for number in range(3)]
    return np.array([group.mean() if group.size else np.nan for group in groups])


def _right(predicted: ArrayLike, y: ArrayLike) -> np.ndarray:
    predicted, y = np.asarray(predicted), np.asarray(y)
    if y.ndim != 1 or predicted.shape != y.shape:
        raise AskwiseError(
            f"Give one prediction per label: the shapes are {predicted.shape} and {y.shape}."
        )
    return np.asarray(predicted == y)


def _direction(weights: ArrayLike) -> np.ndarray:
    vector = np.asarray(weights, dtype=float).ravel()
    length = np.linalg.norm(vector)
    if not 0 < length < np.inf:
        raise AskwiseError("Weights have a direction only if they are finite and not all zero.")
    return np.asarray(vector / length)
