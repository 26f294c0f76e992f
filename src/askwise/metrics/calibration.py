"""Calibration: what happened to the records that got about the same prediction."""

from dataclasses import dataclass

import numpy as np

from askwise.metrics.intervals import Interval, effective_size
from askwise.metrics.metric import Z_90

_MOST_BINS, _ROWS_PER_BIN = 10, 20


@dataclass(frozen=True)
class Calibration:
    """A reliability curve, over bins of the prediction that hold equal numbers of rows.

    Attributes:
        predicted: The mean prediction in each bin.
        observed: The share of the class in each bin, or the mean outcome, with a 90% interval.
        shares: The share of the weight in each bin.
        label: The class whose probability is predicted, or None for a number.
    """

    predicted: list[float]
    observed: list[Interval]
    shares: list[float]
    label: str | None = None

    @property
    def error(self) -> float:
        """The mean absolute difference between the predicted and the observed."""
        observed = [point.value for point in self.observed]
        return float(np.abs(np.subtract(self.predicted, observed)) @ self.shares)


def calibration_curve(
    outcomes: np.ndarray,
    predicted: np.ndarray,
    weight: np.ndarray | None = None,
    label: str | None = None,
) -> Calibration:
    """Bin held-out predictions, and compare each bin's with its outcomes.

    Args:
        outcomes: Whether each row is of the class `label`, or its number, shape (n_rows,).
        predicted: That class's predicted probability, or the predicted mean, shape (n_rows,).
        weight: How much each row counts.
        label: The class, or None for a number.

    Example:
        >>> curve = calibration_curve(np.arange(40) % 4 == 0, np.full(40, 0.35), label="ill")
        >>> round(curve.error, 3)
        0.1
    """
    weight = np.ones(len(outcomes)) if weight is None else weight
    n_bins = int(np.clip(len(outcomes) // _ROWS_PER_BIN, 1, _MOST_BINS))
    bins = np.array_split(np.argsort(predicted, kind="stable"), n_bins)
    return Calibration(
        [float(np.average(predicted[rows], weights=weight[rows])) for rows in bins],
        [_observed(outcomes[rows], weight[rows], label is not None) for rows in bins],
        [float(weight[rows].sum() / weight.sum()) for rows in bins],
        label,
    )


def _observed(outcomes: np.ndarray, weight: np.ndarray, share: bool) -> Interval:
    """The weighted mean, with Wilson's interval for a share and the normal one for a number."""
    mean, shrink = float(np.average(outcomes, weights=weight)), Z_90**2 / effective_size(weight)
    variance = float(np.average((outcomes - mean) ** 2, weights=weight))
    centre, margin = mean, (shrink * variance) ** 0.5
    if share:
        centre = (mean + shrink / 2) / (1 + shrink)
        margin = (shrink * variance + shrink**2 / 4) ** 0.5 / (1 + shrink)
    return Interval(mean, min(centre - margin, mean), max(centre + margin, mean))
