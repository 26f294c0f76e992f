"""Whether predictions mean what they say: the data of a reliability diagram."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from askwise.evaluation import ValidationSet

_MOST_BINS, _ROWS_PER_BIN = 10, 40


@dataclass(frozen=True)
class Calibration:
    """Held-out rows in bins of about equal weight, from low predictions to high.

    The prediction is the number, or the probability of the positive class. Without a positive
    class it is that of the likeliest one, and what is observed is whether that was right.

    Attributes:
        predicted: Each bin's mean prediction.
        observed: Its mean outcome.
        shares: Its share of the records.
        error: The mean distance between the two: the expected calibration error.
        noise: About what `error` would be for a perfectly calibrated model, on so few rows.
    """

    predicted: list[float]
    observed: list[float]
    shares: list[float]
    error: float
    noise: float

    @classmethod
    def of(cls, rows: ValidationSet, predictions: np.ndarray, positive: int | None) -> Self:
        """From the held-out `predictions` for `rows`, shape (n_rows, n_outputs)."""
        output = predictions.argmax(axis=1) if positive is None else positive
        each = np.arange(len(predictions)), output
        predicted, observed, weight = predictions[each], rows.perfect[each], rows.weight
        n_bins = int(np.clip(rows.size // _ROWS_PER_BIN, 2, _MOST_BINS))
        edges = np.quantile(
            predicted, np.arange(1, n_bins) / n_bins, weights=weight, method="inverted_cdf"
        )
        bins = np.unique(np.searchsorted(edges, predicted), return_inverse=True)[1]
        total = np.bincount(bins, weight)
        expected, found = (np.bincount(bins, weight * v) / total for v in (predicted, observed))
        residuals = weight * (observed - predicted - (found - expected)[bins])
        # The mean absolute value of a normal error is its deviation times the root of 2 / pi.
        noise = np.sqrt(2 / np.pi * np.bincount(bins, residuals**2)).sum() / total.sum()
        shares = total / total.sum()
        error = float(shares @ np.abs(found - expected))
        return cls(expected.tolist(), found.tolist(), shares.tolist(), error, float(noise))
