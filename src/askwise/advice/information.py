"""How much a missing value is expected to tell about a record's class."""

import numpy as np

from askwise.models import TableClassifier

_BLOCK_CELLS = 250_000  # of the classes-by-rows-by-bins array, which then stays in the cache


def expected_gains(model: TableClassifier, values: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """Rows by columns: the fall in log loss expected from learning a value; 0 where it is known.

    This is the mutual information of the value's bin and the class, given the known values. The
    class's `chances` are the model's, and the bin's chances given the class are its summary's.
    """
    summary = model.summary_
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


def joint_gain(gains: np.ndarray, doubt: np.ndarray) -> np.ndarray:
    """The gain from several columns at once, if each removes its share of the doubt left.

    `doubt` is the entropy of the prediction, and so the most that there is to gain.
    """
    doubt = np.maximum(doubt, 1e-12)
    return np.asarray(doubt * (1 - np.prod(1 - gains / doubt[:, None], axis=1)))
