"""Mutual information: how much a missing value is expected to tell about a record's target."""

from typing import Any

import numpy as np
from scipy.special import expit, logit, rel_entr

from askwise.data import hide_cells
from askwise.models.base import TableModel
from askwise.models.summary import ValueSummary

FREE = 1e-12  # stands in for a price of 0, so that free tests rank by their gain

_BLOCK_CELLS = 250_000  # of the strata-by-rows-by-bins array, which then stays in the cache
_TRIAL_CELLS, _TRIAL_ROWS, _TRIAL_HIDDEN = 15_000, (30, 300), 2 / 3
_NEGLIGIBLE = 1e-3


def information(summary: ValueSummary, clusters: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """The mutual information of each column's bin and the stratum, shape (n_rows, n_columns).

    Args:
        summary: Gives the probability of a bin in each cluster.
        clusters: The records' clusters, as the summary's `posterior` gives them.
        strata: The probability of each class or bin of the target, shape (n_rows, n_strata).
    """
    given_stratum = summary.bin_probabilities(clusters)
    joint = given_stratum * strata.T[:, :, None].astype(np.float32)
    by_bin = (joint * np.log(given_stratum / joint.sum(axis=0))).sum(axis=0)
    return np.asarray(np.maximum(np.add.reduceat(by_bin, summary.starts[:-1], axis=1), 0))


def stratum_probabilities(model: Any, values: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    """The probability of each class, or of each bin of a number, shape (n_rows, n_strata).

    They are the model's: the summary's own are overconfident where many columns are known.
    """
    if not model.target_.numeric:
        return predictions
    # A logistic distribution with the model's central 80% interval.
    low, high = np.hsplit(model.intervals_(values, predictions, 0.8), 2)
    scale = np.maximum(high - low, 1e-12) / (2 * logit(0.9))
    below = expit((np.asarray(model.target_.edges) - (low + high) / 2) / scale)
    return np.asarray(np.diff(below, prepend=0, append=1))


def gains(
    summary: ValueSummary, values: np.ndarray, unasked: np.ndarray, strata: np.ndarray
) -> np.ndarray:
    """The `information` of each `unasked` cell of a value matrix, and 0 for the others."""
    step = max(1, _BLOCK_CELLS // (len(summary.sizes) * summary.starts[-1]))
    each, wanted = np.zeros(values.shape), np.flatnonzero(unasked.any(axis=1))
    for start in range(0, len(wanted), step):
        rows = wanted[start : start + step]
        _, clusters = summary.posterior(values[rows], unasked[rows])
        each[rows] = information(summary, clusters, strata[rows])
    return np.asarray(each * unasked)


def reliance(model: TableModel) -> np.ndarray:
    """A factor on each column's information, for how much use a classifier makes of the column.

    On invented records, it compares how far the column moves the model with how far the summary
    says that it should. Both are noisy, so the factor is the root of their ratio.
    """
    summary, width = model.summary_, len(model.encoder_.columns)
    if model.target_.numeric:
        return np.ones(width)
    if summary.reliance is not None:
        return summary.reliance
    rng = np.random.default_rng(0)
    shares = model.predictions(np.full((1, width), np.nan))[0]
    classes = rng.choice(len(shares), np.clip(_TRIAL_CELLS // width, *_TRIAL_ROWS), p=shares)
    truth = summary.invent(classes, rng)
    masked = hide_cells(truth, _TRIAL_HIDDEN, rng)
    rows, columns = np.nonzero(np.isnan(masked))
    filled = masked[rows]
    filled[np.arange(len(rows)), columns] = truth[rows, columns]
    before = model.predictions(masked)
    moves = rel_entr(model.predictions(filled), np.maximum(before[rows], 1e-15)).sum(axis=1)
    moved = np.bincount(columns, moves, width) + _NEGLIGIBLE
    expected = gains(summary, masked, np.isnan(masked), before).sum(axis=0) + _NEGLIGIBLE
    factors: np.ndarray = np.sqrt(moved / expected)
    summary.reliance = factors
    return factors


def joint_gain(each: np.ndarray, entropy: np.ndarray) -> np.ndarray:
    """The gain from several columns at once, if each removes its share of the entropy left."""
    entropy = np.maximum(entropy, 1e-12)
    return np.asarray(entropy * (1 - np.prod(np.maximum(1 - each / entropy[:, None], 0), axis=1)))
