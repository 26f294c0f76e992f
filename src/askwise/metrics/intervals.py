"""Figures with their uncertainty."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from askwise.metrics.metric import Metric

LEVEL = 0.9
_BLOCK_CELLS = 2_000_000  # of the draws-by-rows array of weights
_UNSEEN_MISTAKES = 0.5  # in rows: Jeffreys' prior


@dataclass(frozen=True)
class Interval:
    """A figure and the range that it probably lies in. What cannot be told is NaN."""

    value: float
    low: float
    high: float

    @classmethod
    def around(cls, value: float, draws: np.ndarray) -> "Interval":
        """The central 90% of `draws`, widened if need be to hold `value`."""
        draws = draws[~np.isnan(draws)]
        if np.isnan(value) or not draws.size:
            return cls(float(value), np.nan, np.nan)
        low, high = np.quantile(draws, [(1 - LEVEL) / 2, (1 + LEVEL) / 2])
        return cls(float(value), float(min(low, value)), float(max(high, value)))

    def __mul__(self, factor: float) -> "Interval":
        return Interval(self.value * factor, *sorted((self.low * factor, self.high * factor)))

    def __add__(self, shift: float) -> "Interval":
        return Interval(self.value + shift, self.low + shift, self.high + shift)

    def format(self, metric: Metric) -> str:
        """Such as "91.2% (88.0% to 93.5%)"."""
        return self._words(metric.format, metric.format)

    def format_gain(self, metric: Metric) -> str:
        """Such as "1.20 points (0.35 to 2.10)"."""
        return self._words(metric.format_gain, lambda end: metric.format_gain(end).split()[0])

    def _words(self, middle: Callable[[float], str], end: Callable[[float], str]) -> str:
        if np.isnan(self.value):
            return "unknown"
        ends = "" if np.isnan(self.low) else f" ({end(self.low)} to {end(self.high)})"
        return middle(self.value) + ends


def measure(
    metric: Metric,
    y: np.ndarray,
    predictions: np.ndarray,
    weight: np.ndarray | None = None,
    groups: np.ndarray | None = None,
) -> Interval:
    """The metric with its 90% interval. Rows that share a value in `groups` are drawn together."""
    draws = bootstrap(metric, y, [predictions], weight, groups)
    return Interval.around(metric(y, predictions, weight), draws[0])


def bootstrap(
    metric: Metric,
    y: np.ndarray,
    predictions: Sequence[np.ndarray],
    weight: np.ndarray | None = None,
    groups: np.ndarray | None = None,
) -> np.ndarray:
    """Plausible values of the metric, models by draws; the draws are the same for every model.

    This is the Bayesian bootstrap, which never loses a rare class. Half a row's worth of wrong
    labels is mixed in, so that thirty right answers do not read as certainly 100%.
    """
    rng = np.random.default_rng(0)
    weight = np.ones(len(y)) if weight is None else weight
    group = np.arange(len(y)) if groups is None else np.unique(groups, return_inverse=True)[1]
    doubted = rng.integers(len(y), size=min(len(y), 50))
    y = np.r_[y, _other_labels(y, doubted, rng)]
    predictions = [np.r_[one, one[doubted]] for one in predictions]
    blocks = []
    n_blocks = min(metric.draws, 1 + metric.draws * len(y) // _BLOCK_CELLS)
    for block in np.array_split(np.arange(metric.draws), n_blocks):
        seen = weight * rng.standard_exponential((len(block), group.max() + 1))[:, group]
        unseen = rng.gamma(_UNSEEN_MISTAKES / len(doubted), size=(len(block), len(doubted)))
        weights = np.c_[seen, weight[doubted] * unseen]
        blocks.append([metric(y, one, weights) for one in predictions])
    return np.concatenate(blocks, axis=1)


def mean_interval(values: ArrayLike, level: float = LEVEL) -> Interval:
    """The mean of independent runs with Student's interval. NaN values are left out."""
    from scipy.special import stdtrit

    runs = np.asarray(values, dtype=float)
    runs = runs[~np.isnan(runs)]
    if len(runs) < 2:
        return Interval(float(runs[0]) if len(runs) else np.nan, np.nan, np.nan)
    half = stdtrit(len(runs) - 1, (1 + level) / 2) * runs.std(ddof=1) / np.sqrt(len(runs))
    return Interval(float(runs.mean()), float(runs.mean() - half), float(runs.mean() + half))


def effective_size(weight: np.ndarray) -> float:
    """Kish's number of equally weighted rows that give a mean as precise."""
    return float(weight.sum() ** 2 / (weight @ weight)) if weight.any() else 0.0


def _other_labels(y: np.ndarray, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each of `rows`, another of the labels that occur, if there is one."""
    classes, position = np.unique(y, return_inverse=True)
    shift = rng.integers(1, max(len(classes), 2), size=len(rows))
    return classes[(position[rows] + shift) % len(classes)]
