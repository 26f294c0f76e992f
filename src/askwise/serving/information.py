"""How much a missing value is expected to tell about a record's class."""

from weakref import WeakKeyDictionary

import numpy as np
from scipy.special import rel_entr

from askwise.data import hide_cells
from askwise.models import TableClassifier
from askwise.models.summary import ValueSummary

_BLOCK_CELLS = 250_000  # of the classes-by-rows-by-bins array, which then stays in the cache
_TRIAL_CELLS, _TRIAL_ROWS, _TRIAL_HIDDEN = 15_000, (30, 300), 2 / 3
_NEGLIGIBLE = 1e-3

# Kept for as long as the fit lives, since a service asks about one record at a time.
_reliances: WeakKeyDictionary[ValueSummary, np.ndarray] = WeakKeyDictionary()


def information(summary: ValueSummary, values: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """Rows by columns: the fall in log loss expected from learning a value; 0 where it is known.

    This is the mutual information of the value's bin and the class, given the known values. The
    class's `chances` are the model's, and the bin's chances given the class are the summary's.
    """
    step = max(1, _BLOCK_CELLS // (chances.shape[1] * summary.starts[-1]))
    gains = np.zeros(values.shape)
    with_gaps = np.flatnonzero(np.isnan(values).any(axis=1))
    for start in range(0, len(with_gaps), step):
        rows = with_gaps[start : start + step]
        given_class = summary.chances(values[rows])
        joint = given_class * chances[rows].T[:, :, None].astype(np.float32)
        by_bin = (joint * np.log(given_class / joint.sum(axis=0))).sum(axis=0)
        gains[rows] = np.add.reduceat(by_bin, summary.starts[:-1], axis=1)
    return np.where(np.isnan(values), np.maximum(gains, 0), 0)


def reliance(model: TableClassifier) -> np.ndarray:
    """A factor on each column's information, for how much use the model makes of the column.

    On invented records, it compares how far the column moves the model with how far the summary
    says that it should. Both are rough, so the factor goes half of the way.
    """
    summary, width = model.summary_, len(model.encoder_.columns)
    if summary in _reliances:
        return _reliances[summary]
    rng = np.random.default_rng(0)
    shares = model.predictions(np.full((1, width), np.nan))[0]
    classes = rng.choice(len(shares), np.clip(_TRIAL_CELLS // width, *_TRIAL_ROWS), p=shares)
    truth = summary.invent(classes, rng)
    gappy = hide_cells(truth, _TRIAL_HIDDEN, rng)
    rows, columns = np.nonzero(np.isnan(gappy))
    filled = gappy[rows]
    filled[np.arange(len(rows)), columns] = truth[rows, columns]
    before = model.predictions(gappy)
    moves = rel_entr(model.predictions(filled), np.maximum(before[rows], 1e-15)).sum(axis=1)
    moved = np.bincount(columns, moves, width) + _NEGLIGIBLE
    expected = information(summary, gappy, before).sum(axis=0) + _NEGLIGIBLE
    return _reliances.setdefault(summary, np.sqrt(moved / expected))


def joint_gain(gains: np.ndarray, doubt: np.ndarray) -> np.ndarray:
    """The gain from several columns at once, if each removes its share of the doubt left.

    `doubt` is the entropy of the prediction, and so the most that there is to gain.
    """
    doubt = np.maximum(doubt, 1e-12)
    return np.asarray(doubt * (1 - np.prod(np.maximum(1 - gains / doubt[:, None], 0), axis=1)))
