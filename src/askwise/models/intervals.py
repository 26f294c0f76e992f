"""Prediction intervals for any model of a number: normalised conformal prediction, by gaps."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, logit

from askwise.data import Layout, folds
from askwise.metrics import effective_size
from askwise.metrics.losses import SquaredError
from askwise.models.augmentation import Augmenter, Sample
from askwise.models.boosting import BoostedTrees
from askwise.models.outliers import winsorised

_LOGITS = np.linspace(-8, 8, 65)  # of the probabilities at which quantiles are kept
_ROWS, _MOST_REPEATS = 6000, 12  # of the masked held-out rows
_N_BANDS, _RECORDS_PER_BAND = 4, 50
_ROUNDS = 30


class _MeanAbsoluteError(SquaredError):
    """The scores are the logarithm of the expected size of an error."""

    objective = "poisson"


@dataclass(frozen=True)
class Intervals:
    """The distribution of a model's errors, given its prediction and a record's gaps.

    Small trees predict the size of the error, which may only grow with each gap. Errors divided
    by that size have about one distribution, whose quantiles are kept for a few shares of gaps.

    Attributes:
        size: Gives the logarithm of the size of an error, in units of `unit`.
        unit: The mean absolute error.
        shares: The mean share of gaps in each band of rows, shape (n_bands,).
        quantiles: Of the normalised errors in each band, shape (n_bands, n_quantiles).
        lowest: The least value that the target can take: 0 if none was negative.
    """

    size: BoostedTrees
    unit: float
    shares: np.ndarray
    quantiles: np.ndarray
    lowest: float

    @classmethod
    def fit(
        cls,
        predict_held_out: Callable[[np.ndarray, np.ndarray], np.ndarray],
        X: np.ndarray,
        y: np.ndarray,
        weight: np.ndarray,
        layout: Layout,
        rng: np.random.Generator,
    ) -> Self:
        """Measure a model's errors on masked copies of its training rows.

        Args:
            predict_held_out: From masked values and their rows' positions in `X`, to the means
                that fits without those rows predict.
            X: The training values, shape (n_rows, n_columns).
            y: The target, shape (n_rows,).
            weight: How much each row counts.
            layout: The columns of `X`.
            rng: Draws the masks.
        """
        rows = np.arange(len(y))
        table = Sample(rows, X, y, weight, np.zeros((len(y), 1)))
        n_masked = max(min(_ROWS, _MOST_REPEATS * len(y)), 2)
        sample = Augmenter(table, np.zeros_like(rows), layout).draw(rows, n_masked, rng)
        means = np.ravel(predict_held_out(sample.X, sample.records))
        errors, inputs = sample.y - means, _inputs(sample.X, means)
        unit = float(np.abs(winsorised(errors)).mean()) or 1.0
        # Each error is normalised by the trees of the other half of the records.
        half = folds(np.zeros(len(errors), int), 2, rng, sample.records if len(y) > 1 else None)
        sizes, fits = np.abs(winsorised(errors)) / unit, []
        for own in half == 0, half == 1:
            fits.append(_fit_size(inputs[~own], sizes[~own], sample.records[~own]))
            errors[own] /= unit * np.exp(fits[-1].scores(inputs[own])[:, 0])
        shares, quantiles = _by_band(errors, inputs[:, -2], sample)
        lowest = 0.0 if y.min() >= 0 else -np.inf
        return cls(BoostedTrees.average(fits), unit, shares, quantiles, lowest)

    def __call__(self, X: np.ndarray, means: np.ndarray, level: float) -> np.ndarray:
        """The low and high ends for the values `X` and their predictions, shape (n_rows, 2)."""
        means = np.ravel(means)
        inputs = _inputs(X, means)
        ends = []
        for tail in logit([(1 - level) / 2, (1 + level) / 2]):
            by_band = [np.interp(tail, _LOGITS, band) for band in self.quantiles]
            ends.append(np.interp(inputs[:, -2], self.shares, by_band))
        errors = np.column_stack(ends) * self.unit * np.exp(self.size.scores(inputs))
        return np.asarray(np.maximum(means[:, None] + errors, self.lowest))


def _inputs(X: np.ndarray, means: np.ndarray) -> np.ndarray:
    """Each column's gap, the share of gaps, and the prediction."""
    gaps = np.isnan(X)
    return np.column_stack([gaps, gaps.mean(axis=1), means])


def _fit_size(inputs: np.ndarray, sizes: np.ndarray, records: np.ndarray) -> BoostedTrees:
    repeats = len(records) // len(np.unique(records))
    return BoostedTrees.fit(
        inputs,
        sizes + 1e-3,
        _MeanAbsoluteError(),
        offset=np.zeros(1),
        categorical=np.zeros(0, bool),
        n_rounds=_ROUNDS,
        learning_rate=0.3,
        num_leaves=6,
        max_bin=31,
        min_data_in_leaf=20 * repeats,
        monotone_constraints=[1] * (inputs.shape[1] - 1) + [0],
    )


def _by_band(
    errors: np.ndarray, shares: np.ndarray, sample: Sample
) -> tuple[np.ndarray, np.ndarray]:
    """The mean share of gaps and the errors' quantiles, in bands of about equally many rows."""
    n_bands = int(np.clip(sample.weight.sum() // _RECORDS_PER_BAND, 1, _N_BANDS))
    band = np.searchsorted(np.quantile(shares, np.arange(1, n_bands) / n_bands), shares)
    centres, quantiles = [], []
    for rows in (np.flatnonzero(band == number) for number in np.unique(band)):
        rows = rows[np.argsort(errors[rows])]
        weight = sample.weight[rows]
        # A new record is one more than those seen, which moves both tails outwards.
        by_record = np.bincount(sample.records[rows], weight)
        margin = 1 / (effective_size(by_record) + 1)
        rank = (weight.cumsum() - weight / 2) / weight.sum()
        centres.append(shares[rows].mean())
        quantiles.append(np.interp(expit(_LOGITS), margin / 2 + rank * (1 - margin), errors[rows]))
    return np.array(centres), np.array(quantiles)
