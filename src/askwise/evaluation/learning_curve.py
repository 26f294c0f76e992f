"""The learning curve: a forecast of what more known cells will gain."""

from dataclasses import dataclass

import numpy as np

from askwise.evaluation.validation import ValidationSet
from askwise.metrics import Interval, Metric

KEPT = 0.3  # of the known cells, at the curve's lower point

# docs/benchmarks/advice.md ablates each of these.
_TREND_WEIGHT = 0.5
_UNLEARNED_WEIGHT = 0.4
_LOW, _HIGH = 1.5, 3.0  # the ends of the 90% range, in units of a round's luck
_DRAWS = 8  # of a label for each row, to average a gain over


@dataclass(frozen=True)
class LearningCurve:
    """A model's error falls with the number n of known values per column, in two parts.

    One is what the model is still learning, which falls as 1 / sqrt(n) at the rate seen between
    `fewer` and `more` values. The other is signal that the model has not found yet, of which no
    refit shows anything. It is a share sqrt(d / (n + d)) of the headroom, for d columns to buy.

    Attributes:
        trend: The gain from `fewer` to `more` values.
        fewer: The values per column at the lower point, shape (n_features,).
        more: The same at the upper point.
        demand: Each column's share of the cells to be bought.
        headroom: The gain from today's model to a perfect one.
    """

    trend: float
    fewer: np.ndarray
    more: np.ndarray
    demand: np.ndarray
    headroom: float

    def forecast(self, start: np.ndarray, end: np.ndarray) -> Interval:
        """The gain from `start` to `end` values per column, with its 90% range."""
        fewer, more, first, last = map(self._typical, (self.fewer, self.more, start, end))
        steps = (first**-0.5 - last**-0.5) / (fewer**-0.5 - more**-0.5)
        width = np.count_nonzero(self.demand)
        unlearned = np.sqrt(width / (first + width)) - np.sqrt(width / (last + width))
        gain = _TREND_WEIGHT * max(self.trend, 0) * steps
        gain = min(gain + _UNLEARNED_WEIGHT * self.headroom * unlearned, self.headroom)
        # A refit on new rows moves the model at random too, by less the more rows it has.
        luck = np.sqrt(gain * self.headroom / np.sqrt(last))
        low, high = gain - _LOW * luck, min(gain + _HIGH * luck, self.headroom)
        return Interval(float(gain), float(low), float(high))

    def _typical(self, counts: np.ndarray) -> float:
        """The geometric mean of the counts, over the cells to be bought."""
        return float(np.exp(self.demand @ np.log(counts + 1)))


def expected_gain(
    rows: ValidationSet,
    metric: Metric,
    before: np.ndarray,
    after: np.ndarray,
    rng: np.random.Generator,
) -> float:
    """The gain from `before` to `after`, if labels follow the predictions `after`.

    On a few hundred rows the real labels give a gain that is mostly noise. This one depends only
    on how far the predictions moved, and for log loss it is their Kullback-Leibler divergence.
    """
    n_rows, n_outputs = after.shape
    if rows.target.numeric:
        residuals = rng.choice(
            rows.y - after[:, 0], (_DRAWS, n_rows), p=rows.weight / rows.weight.sum()
        )
        y = (after[:, 0] + np.vstack([residuals, -residuals])).ravel()
        at = np.tile(np.arange(n_rows), 2 * _DRAWS)
        weight = rows.weight[at]
    else:
        # The likeliest classes of each row, each weighted by its probability.
        y = np.argsort(-after, axis=1)[:, :_DRAWS].ravel()
        at = np.repeat(np.arange(n_rows), min(n_outputs, _DRAWS))
        weight = rows.weight[at] * after[at, y]
    return float(metric.gain(metric(y, before[at], weight), metric(y, after[at], weight)))
