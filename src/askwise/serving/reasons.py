"""The columns that moved a prediction most."""

import numpy as np
import polars as pl
from scipy.special import logit

from askwise.models.base import TableClassifier

REASONS = 3
_CERTAIN = 1 - 1e-9
_NEGLIGIBLE = 1e-3


def effects(model: TableClassifier, values: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """Rows by columns: what each known value adds to the log-odds of the predicted class.

    It is the mean of what the value adds to all the others and what it adds to none of them.
    The first alone would give no credit to a decisive column that has a twin.
    """

    def log_odds(rows: np.ndarray, X: np.ndarray) -> np.ndarray:
        chances = model.probabilities(X)[np.arange(len(X)), predicted[rows]]
        return np.asarray(logit(np.clip(chances, 1 - _CERTAIN, _CERTAIN)))

    everyone = np.arange(len(values))
    span = log_odds(everyone, values) - log_odds(everyone, np.full_like(values, np.nan))
    effect = np.zeros_like(values)
    for j, column in enumerate(values.T):
        rows = np.flatnonzero(~np.isnan(column))
        without, alone = values[rows], np.full((len(rows), values.shape[1]), np.nan)
        without[:, j], alone[:, j] = np.nan, column[rows]
        effect[rows, j] = (span[rows] - log_odds(rows, without) + log_odds(rows, alone)) / 2
    return effect


def reasons_table(effect: np.ndarray, names: list[str]) -> pl.DataFrame:
    """Each row's strongest columns with their effects, and blanks where it has fewer."""
    strongest = np.argsort(-np.abs(effect), axis=1, kind="stable")[:, :REASONS]
    columns = {}
    for rank, chosen in enumerate(strongest.T, start=1):
        size = effect[np.arange(len(effect)), chosen]
        none = pl.Series(np.abs(size) < _NEGLIGIBLE)
        columns[f"reason_{rank}"] = pl.Series(names).gather(chosen).set(none, None)
        columns[f"effect_{rank}"] = pl.Series(size.round(3)).set(none, None)
    return pl.DataFrame(columns)
