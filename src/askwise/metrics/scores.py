"""The measures of a model's quality.

Each takes `y` (class positions, or numbers), predictions (rows by classes, or one column of means)
and a weight per row. The weights may be a stack of such vectors, which gives one figure for each:
a bootstrap then sorts only once.
A figure that the rows cannot give, such as the AUC of one class, is NaN.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

_SMALLEST_PROBABILITY = 1e-15
_TOP_SHARE = 0.1


def row_losses(y: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """Each row's log loss."""
    return -np.log(np.maximum(probabilities[np.arange(len(y)), y], _SMALLEST_PROBABILITY))


def log_loss(y: np.ndarray, probabilities: np.ndarray, weight: np.ndarray | None = None) -> Any:
    return _mean(row_losses(y, probabilities), weight)


def accuracy(y: np.ndarray, probabilities: np.ndarray, weight: np.ndarray | None = None) -> Any:
    return _mean(probabilities.argmax(axis=1) == y, weight)


def auc(
    y: np.ndarray,
    probabilities: np.ndarray,
    weight: np.ndarray | None = None,
    positive: int | None = None,
) -> Any:
    """The area under the ROC curve of `positive`, or its mean over the classes that occur."""
    present = np.unique(y)
    chosen = [positive] if positive is not None else present[-1:] if len(present) < 3 else present
    areas = []
    for one in chosen:
        hits, misses = _weight_by_score(y == one, probabilities[:, one], weight)
        above = np.cumsum(hits, axis=-1) - hits / 2
        areas.append(_ratio((above * misses).sum(axis=-1), hits.sum(axis=-1) * misses.sum(axis=-1)))
    return np.mean(areas, axis=0)


def top_tenth(
    y: np.ndarray,
    probabilities: np.ndarray,
    weight: np.ndarray | None = None,
    positive: int | None = None,
) -> Any:
    """The share of `positive` (by default the rarest class) among the tenth likeliest to be it.

    Rows that tie at the cut count in proportion.
    """
    one = rarest_class(y) if positive is None else positive
    hits, misses = _weight_by_score(y == one, probabilities[:, one], weight)
    rows = hits + misses
    room = _TOP_SHARE * rows.sum(axis=-1, keepdims=True) - (np.cumsum(rows, axis=-1) - rows)
    taken = np.nan_to_num(np.clip(_ratio(room, rows), 0, 1))
    return _ratio((hits * taken).sum(axis=-1), hits.sum(axis=-1))


def top_tenth_ceiling(share: float) -> float:
    """The most that a tenth of the rows can hold of a class that is `share` of them."""
    return float(_TOP_SHARE / max(share, _TOP_SHARE))


def rmse(y: np.ndarray, means: np.ndarray, weight: np.ndarray | None = None) -> Any:
    return np.sqrt(_mean((means.ravel() - y) ** 2, weight))


def mae(y: np.ndarray, means: np.ndarray, weight: np.ndarray | None = None) -> Any:
    return _mean(np.abs(means.ravel() - y), weight)


def r2(y: np.ndarray, means: np.ndarray, weight: np.ndarray | None = None) -> Any:
    """The share of the variance of `y` that the predictions explain."""
    centred = y - y.mean()
    variance = _mean(centred**2, weight) - _mean(centred, weight) ** 2
    return 1 - _ratio(rmse(y, means, weight) ** 2, variance)


def decision_cost(
    y: np.ndarray, probabilities: np.ndarray, weight: np.ndarray | None, losses: np.ndarray
) -> Any:
    """The mean loss of the decisions of least expected loss. `losses` is true by decided class."""
    return _mean(losses[y, (probabilities @ losses).argmin(axis=1)], weight)


def calibration_error(y: np.ndarray, probabilities: np.ndarray, bins: int = 10) -> float:
    """The mean gap between confidence and accuracy, over bins of confidence of equal width."""
    confidence = probabilities.max(axis=1)
    excess = confidence - (probabilities.argmax(axis=1) == y)
    position = np.minimum((confidence * bins).astype(int), bins - 1)
    return float(np.abs(np.bincount(position, excess)).sum() / len(y))


def saving(amounts: ArrayLike, losses: ArrayLike, target: float) -> float:
    """The last of `amounts`, divided by the amount at which `losses` first reach `target`.

    `amounts` rise from above zero: shares completed, or money. Between them the loss is
    interpolated on a log scale. The result runs from 1 (never reached) to last / first.
    """
    amounts, losses = np.asarray(amounts, dtype=float), np.asarray(losses, dtype=float)
    reached = np.flatnonzero(losses <= target)
    if not reached.size:
        return 1.0
    pair = [reached[0], max(reached[0] - 1, 0)]
    needed = np.exp(np.interp(target, losses[pair], np.log(amounts[pair])))
    return float(amounts[-1] / needed)


def rarest_class(y: np.ndarray) -> int:
    """The rarest class that occurs; of two equally rare, the later."""
    classes, counts = np.unique(y, return_counts=True)
    return int(classes[::-1][counts[::-1].argmin()])


def _mean(values: np.ndarray, weight: np.ndarray | None) -> Any:
    return values.mean() if weight is None else _ratio(weight @ values, weight.sum(axis=-1))


def _ratio(above: Any, below: Any) -> Any:
    return above / np.where(below > 0, below, np.nan)


def _weight_by_score(
    is_positive: np.ndarray, score: np.ndarray, weight: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """The weight of the positives and of the others at each distinct score, highest first."""
    order = np.argsort(-score)
    starts = np.flatnonzero(np.diff(score[order], prepend=np.inf))
    weight = np.ones(len(score)) if weight is None else weight[..., order]
    hits = np.add.reduceat(weight * is_positive[order], starts, axis=-1)
    return hits, np.add.reduceat(weight * ~is_positive[order], starts, axis=-1)
