"""Columns that tell too much about the label, judged by a small cross-validated model."""

import numpy as np
import polars as pl

from askwise.data.matrix import Layout, folds
from askwise.data.target import Target

_MOST_ROWS = 5_000
_MOST_COLUMNS = 40  # the strongest ones, which enter the model
_MOST_CLASSES = 10  # the commonest ones, each judged against the rest
_FOLDS = 5
_BINS = 64


def share_restated(values: np.ndarray, y: np.ndarray, categorical: bool) -> float | None:
    """The share of the classes `y` that one column gives, if it leaves almost no error."""
    if len(y) < 20:
        return None
    n_classes = y.max() + 1
    if categorical:
        bins = values.astype(np.intp)
    else:
        # Each class's lowest value is an edge too, so that a clean threshold is found.
        lowest = np.full(n_classes, np.inf)
        np.minimum.at(lowest, y, values)
        steps = np.linspace(0, len(y) - 1, min(_BINS, len(y) // 10)).astype(np.intp)
        bins = np.searchsorted(np.union1d(np.sort(values)[steps], lowest), values, "right")
    if bins.max() > max(len(y) / 4, _BINS + n_classes):
        return None
    counts = np.bincount(bins * n_classes + y, minlength=(bins.max() + 1) * n_classes)
    best = counts.reshape(-1, n_classes).max(axis=1)
    errors, guessing = len(y) - best.sum(), len(y) - np.bincount(y).max()
    if (best > 0).sum() > len(y) / 4 or guessing < 5 or errors > 0.02 * guessing:
        return None
    return float(best.sum() / len(y))


def dominant_column(
    X: np.ndarray, y: np.ndarray, layout: Layout, target: Target
) -> tuple[int, float, float] | None:
    """A column that alone removes most of the error that all the others leave.

    The model is a ridge regression on each column's cross-fitted mean label per bin.

    Args:
        X: The value matrix of the labelled rows.
        y: Their labels.
        layout: That of `X`.
        target: What `y` holds.

    Returns:
        Its position, and the quality without and with it: the AUC, or for a number the R squared
        of its ranks. None if there is no such column.
    """
    rng = np.random.default_rng(0)
    rows = _sample(target.strata(y), rng)
    X, y = X[rows], y[rows]
    Y = _outcomes(y, target)
    if X.shape[1] < 2 or len(y) < 60 or not Y.shape[1]:
        return None
    fold = folds(target.strata(y), _FOLDS, rng)
    encoded = [_bin_means(X[:, j], count > 0, Y, fold) for j, count in enumerate(layout.levels)]
    order = np.argsort([((Y - means) ** 2).sum() for means in encoded])[:_MOST_COLUMNS]
    # Ranks add the linear trends that bins of few rows miss.
    blocks = [np.column_stack([encoded[j], _ranks(X[:, j])]) for j in order]
    with_it = _quality(_ridge(np.hstack(blocks), Y, fold), Y, target)
    if with_it < 0.9:
        return None
    without = _quality(_ridge(np.hstack(blocks[1:]), Y, fold), Y, target)
    suspicious = with_it - without >= 0.1 and 1 - with_it <= (1 - without) / 3
    return (int(order[0]), max(without, 0), with_it) if suspicious else None


def _sample(strata: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Up to `_MOST_ROWS` rows, with as many of each stratum as it has."""
    if len(strata) <= _MOST_ROWS:
        return np.arange(len(strata))
    counts = np.bincount(strata)
    return np.flatnonzero(rng.random(len(strata)) * counts[strata] < _MOST_ROWS / len(counts))


def _outcomes(y: np.ndarray, target: Target) -> np.ndarray:
    """What the model predicts, shape (n_rows, n_outcomes): ranks, or indicators of classes."""
    if target.numeric:
        return _ranks(y)[:, None] if np.ptp(y) else np.empty((len(y), 0))
    counts = np.bincount(y)
    common = np.argsort(-counts)[:_MOST_CLASSES]
    common = common[counts[common] >= 15]
    return (y[:, None] == (common[1:] if len(common) <= 2 else common)).astype(float)


def _ranks(values: np.ndarray) -> np.ndarray:
    """From 0 to 1, and one half for a gap."""
    ranks = pl.Series(values, nan_to_null=True).rank()
    return ((ranks - 0.5) / max(ranks.count(), 1)).fill_null(0.5).to_numpy()


def _bin_means(
    values: np.ndarray, categorical: bool, Y: np.ndarray, fold: np.ndarray
) -> np.ndarray:
    """Each row's mean outcome in its bin, from the other folds. Gaps are a bin of their own."""
    gap = np.isnan(values)
    if not categorical and not gap.all():
        known = np.sort(values[~gap])
        n_bins = int(np.sqrt(len(known)) / 2) + 1
        values = np.searchsorted(known[len(known) * np.arange(n_bins) // n_bins], values)
    bins = np.where(gap, 0, values + 1).astype(np.intp)
    cell, size = bins * _FOLDS + fold, (bins.max() + 1) * _FOLDS

    def in_other_folds(weights: np.ndarray | None) -> np.ndarray:
        sums = np.bincount(cell, weights, size).reshape(-1, _FOLDS)
        return np.asarray((sums.sum(axis=1, keepdims=True) - sums).ravel()[cell])

    sums = np.column_stack([in_other_folds(outcome) for outcome in Y.T])
    return np.asarray((sums + 2 * Y.mean(axis=0)) / (in_other_folds(None)[:, None] + 2))


def _ridge(Z: np.ndarray, Y: np.ndarray, fold: np.ndarray) -> np.ndarray:
    """Held-out predictions of a ridge regression."""
    Z, mean = Z - Z.mean(axis=0), Y.mean(axis=0)
    gram, moments = Z.T @ Z + np.eye(Z.shape[1]), Z.T @ (Y - mean)
    predictions = np.empty_like(Y)
    for held in (fold == at for at in range(_FOLDS)):
        own = Z[held]
        weights = np.linalg.solve(gram - own.T @ own, moments - own.T @ (Y[held] - mean))
        predictions[held] = mean + own @ weights
    return predictions


def _quality(predictions: np.ndarray, Y: np.ndarray, target: Target) -> float:
    if target.numeric:
        return float(1 - ((Y - predictions) ** 2).mean() / Y.var())
    # The AUC from the mean rank of the positive rows.
    ranks = [_ranks(each)[one > 0].mean() for each, one in zip(predictions.T, Y.T, strict=True)]
    return float(np.mean(0.5 + (np.array(ranks) - 0.5) / (1 - Y.mean(axis=0))))
