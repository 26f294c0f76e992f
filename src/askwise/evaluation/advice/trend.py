"""The learning curve: what fewer known cells would have cost tells what more will bring."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from askwise.design.evidence import Evidence
from askwise.evaluation.advice.panel import Panel
from askwise.evaluation.advice.shrinking import thinned
from askwise.evaluation.backtesting.completeness import known_counts
from askwise.metrics import Interval, Metric
from askwise.models.cross_fitting import CrossFitted
from askwise.models.gap import N_FOLDS

_KEPT = 0.3  # of the known cells, at the curve's lower point
_DECAY = 0.5  # the loss above its floor is taken to fall as the known cells to this power
_DOUBT = 2.0  # the factor by which that shape may be wrong
# Records with gaps cannot show all that a model has learned about complete ones.
_UNDERCOUNT_WITH_GAPS = 2.0


@dataclass(frozen=True)
class Trend:
    """The gain measured between two amounts of data, each given as the values per column."""

    gain: Interval
    fewer: np.ndarray
    more: np.ndarray
    demand: np.ndarray  # each column's share of the cells to be bought

    @classmethod
    def measure(
        cls,
        evidence: Evidence,
        model: CrossFitted,
        fit: Callable[[Evidence], CrossFitted],
        panel: Panel,
        metric: Metric,
        rng: np.random.Generator,
    ) -> Self | None:
        """Compare the evidence's `model` with one that knew less. None if too little is known."""
        less = thinned(evidence, _KEPT, rng)
        demand = evidence.open_first.sum(axis=0) / evidence.open_first.sum()
        # A row is scored by the part of a model that saw only the other folds.
        fewer, more = (known_counts(one) * (1 - 1 / N_FOLDS) for one in (less, evidence))
        if demand @ (more - fewer) < 1:
            return None
        gain = panel.gain(metric, panel.predict(fit(less)), panel.predict(model))
        scale = 1.0 if panel.complete else _UNDERCOUNT_WITH_GAPS
        return cls(_scaled(gain, scale), fewer, more, demand)

    def expected(self, start: np.ndarray, end: np.ndarray) -> Interval:
        """The gain from `start` to `end`."""
        return forecast(self.gain, self._steps(start, end))

    def unseen(self, counts: np.ndarray) -> float:
        """How much better a model of `counts` values should be than the part that was judged."""
        return max(self.gain.value * self._steps(self.more, counts), 0.0)

    def _steps(self, start: np.ndarray, end: np.ndarray) -> float:
        """The way from `start` to `end`, as a multiple of the measured one, by a power law."""
        return (self._excess(start) - self._excess(end)) / (self._excess(self.fewer) - 1)

    def _excess(self, counts: np.ndarray) -> float:
        return float(np.exp(-_DECAY * self.demand @ np.log((counts + 1) / (self.more + 1))))


def forecast(measured: Interval, factor: float) -> Interval:
    """A multiple of a measured gain, with the doubt about it. More data is not expected to harm."""
    gain = _scaled(measured, factor)
    value = max(gain.value, 0.0)
    low = min(gain.low, gain.low / _DOUBT)
    return Interval(value, low, _DOUBT * (value + gain.high - gain.value))


def _scaled(gain: Interval, factor: float) -> Interval:
    return Interval(factor * gain.value, factor * gain.low, factor * gain.high)
