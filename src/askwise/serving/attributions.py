"""What each column adds to a prediction, and the reasons that follow from that."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from scipy.special import logsumexp

from askwise.models.base import TableModel

REASONS = 3
_REFERENCES, _DRAWS = 4, 101  # reference records, and invented records behind each
_BLOCK_CELLS = 2_000_000
_NEGLIGIBLE = 0.01  # of the sum of a record's absolute attributions
_LEAST_GAP = 0.25  # of the strongest reason: any gap moves a prediction a little towards the mean


@dataclass(frozen=True)
class Explainer:
    """Approximate Shapley values against a few reference records.

    A reference is turned into the record one column at a time, and each column is credited with
    its step. The steps add up exactly. The gaps come first, so a gap gets credit for what its
    absence says, and not for the values from which the model imputes it.

    Attributes:
        model: A fitted model.
        references: Typical complete records, from low predictions to high, shape (4, n_columns).
        orders: For each reference, each column's turn. They come in opposite pairs.
    """

    model: TableModel
    references: np.ndarray
    orders: np.ndarray

    @classmethod
    def of(cls, model: TableModel) -> Self:
        rng, target, layout = np.random.default_rng(0), model.target_, model.encoder_.layout
        n_columns, shares = len(layout.levels), np.ones(target.n_strata)
        if not target.numeric:
            shares = model.predictions(np.full((1, n_columns), np.nan))[0]
        places = (np.arange(_REFERENCES * _DRAWS) + 0.5) / (_REFERENCES * _DRAWS)
        strata = np.searchsorted(np.cumsum(shares) / shares.sum(), places)
        records = model.summary_.invent(strata, rng)
        ranks = np.argsort(model.predictions(records) @ np.arange(1, target.n_outputs + 1))
        parts = records[ranks].reshape(_REFERENCES, _DRAWS, n_columns)
        references = np.median(parts, axis=1)
        for j in np.flatnonzero(layout.categorical):
            references[:, j] = [np.bincount(part[:, j].astype(int)).argmax() for part in parts]
        orders = [rng.permutation(n_columns) for _ in range(_REFERENCES // 2)]
        return cls(model, references, np.array([*orders, *(n_columns - 1 - o for o in orders)]))

    def __call__(self, X: np.ndarray, outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The baselines (n_rows,) and the attributions (n_rows, n_columns).

        Together they sum to the log odds of each row's class in `outputs`, or to the number.
        """
        n_columns, each = X.shape[1], np.arange(self.model.target_.n_outputs)
        baselines, attributions = np.zeros(len(X)), np.zeros(X.shape)
        step = max(1, _BLOCK_CELLS // n_columns**2)
        for reference, order in zip(self.references, self.orders, strict=True):
            start = self._values(np.tile(reference, (len(each), 1)), each)[outputs]
            baselines += start
            for first in range(0, len(X), step):
                block = slice(first, first + step)
                turns = (order + n_columns * ~np.isnan(X[block])).argsort(axis=1).argsort(axis=1)
                taken = turns[:, None, :] <= np.arange(n_columns)[:, None]
                path = np.where(taken, X[block, None, :], reference).reshape(-1, n_columns)
                values = self._values(path, outputs[block].repeat(n_columns))
                steps = np.diff(values.reshape(-1, n_columns), prepend=start[block, None])
                attributions[block] += np.take_along_axis(steps, turns, axis=1)
        return baselines / _REFERENCES, attributions / _REFERENCES

    def _values(self, X: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        """The predicted numbers, or the log odds of each row's class in `outputs`."""
        if self.model.target_.numeric:
            return self.model.predictions(X)[:, 0]
        scores = self.model.member_.scores(X).astype(float)
        own = np.arange(scores.shape[1]) == outputs[:, None]
        return np.asarray(scores[own] - logsumexp(np.where(own, -np.inf, scores), axis=1))


def reasons_table(
    attributions: np.ndarray, direction: np.ndarray, gaps: np.ndarray, names: list[str]
) -> pl.DataFrame:
    """Each row's strongest columns in its `direction` (1 or -1), and blanks where it has fewer."""
    support = attributions * direction[:, None]
    support[gaps & (support < _LEAST_GAP * support.max(axis=1, keepdims=True))] = 0
    least = _NEGLIGIBLE * np.abs(attributions).sum(axis=1)
    labels = pl.Series([*names, *(f"{name} (missing)" for name in names)])
    rows, columns = np.arange(len(support)), {}
    for rank, chosen in enumerate(np.argsort(-support, kind="stable")[:, :REASONS].T, start=1):
        none = pl.Series(support[rows, chosen] <= least)
        reason = labels.gather(chosen + len(names) * gaps[rows, chosen])
        columns[f"reason_{rank}"] = reason.set(none, None)
        effect = pl.Series(attributions[rows, chosen]).round_sig_figs(4)
        columns[f"effect_{rank}"] = effect.set(none, None)
    return pl.DataFrame(columns)
