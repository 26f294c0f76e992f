"""How much a model's predictions depend on each column."""

from collections.abc import Callable

import numpy as np

from askwise.models.summary import ValueSummary

_SCORED_ROWS = 20_000  # over all columns
_FEWEST_RECORDS, _MOST_RECORDS = 16, 500


def importances(predict: Callable[[np.ndarray], np.ndarray], summary: ValueSummary) -> np.ndarray:
    """Each column's total Sobol index, scaled to a sum of 1, shape (n_columns,).

    That is the mean squared change in the predictions when the column is permuted. A model keeps
    no training rows, so the records are drawn from `summary`, equally many from each class or bin.
    """
    rng, n_columns = np.random.default_rng(0), len(summary.starts) - 1
    n_records = np.clip(_SCORED_ROWS // n_columns, _FEWEST_RECORDS, _MOST_RECORDS)
    records = summary.invent(np.arange(n_records) % len(summary.sizes), rng)
    before, donors = predict(records), rng.permutation(records)
    changes = np.empty(n_columns)
    for column in range(n_columns):
        permuted = records.copy()
        permuted[:, column] = donors[:, column]
        changes[column] = np.mean((predict(permuted) - before) ** 2)
    return np.asarray(changes / (changes.sum() or 1))
