"""The learning curve: a forecast of what more known cells will gain."""

from dataclasses import dataclass

import numpy as np

from askwise.design import State
from askwise.evaluation.completeness import known_counts
from askwise.evaluation.validation import ValidationSet
from askwise.metrics import Interval, Metric

KEPT = 0.3  # of the known cells, at the curve's lower point

# Without the first term the regret rises by half, and without the second it is fourfold.
# docs/benchmarks/advice.md has the ablation.
_TREND_WEIGHT = 0.35
_UNLEARNED_WEIGHT = 0.4
_LOW, _HIGH = 2.0, 3.5  # the ends of the 90% range, in units of a round's luck
_DRAWS = 8  # of a label for each row, to average a gain over


@dataclass(frozen=True)
class LearningCurve:
    """A model's error falls in two parts as a campaign goes on.

    One is what the model is still learning. It falls as one over the root of the known values per
    column, at the rate seen between two fits. The other is signal that the model has not found, of
    which no refit shows anything. With n complete records and d columns to buy, that is
    sqrt(d / (n + d)) of the headroom, times the share of those columns' cells that were gaps.

    Attributes:
        state: The campaign.
        trend: The gain from `fewer` to `more` values.
        fewer: The values per column of the smaller fit, shape (n_features,).
        more: Those of the larger.
        headroom: The gain from today's model to a perfect one.
    """

    state: State
    trend: float
    fewer: np.ndarray
    more: np.ndarray
    headroom: float

    def forecast(self, records: float) -> Interval:
        """The gain from so many more records at the response rates so far, with its 90% range."""
        state, counts = self.state, known_counts(self.state)
        response = ((state.tried & state.filled).sum(axis=0) + 1) / (state.tried.sum(axis=0) + 1)
        bought = records * response * state.open.sum(axis=0) / state.eligible.sum()
        points = self.fewer, self.more, counts, counts + bought
        fewer, more, now, then = (self._typical(one) ** -0.5 for one in points)
        learning = max(self.trend, 0) * (now - then) / (fewer - more)
        unlearned = self._unlearned(state.filled.sum()) - self._unlearned(
            state.filled.sum() + bought.sum()
        )
        gain = min(_TREND_WEIGHT * learning + _UNLEARNED_WEIGHT * unlearned, self.headroom)
        # A refit on new rows moves the model at random too, by less the more values it has.
        luck = np.sqrt(gain * self.headroom * then)
        low, high = gain - _LOW * luck, min(gain + _HIGH * luck, self.headroom)
        return Interval(float(gain), float(low), float(high))

    def _typical(self, counts: np.ndarray) -> float:
        """The geometric mean of the counts, over the cells to be bought."""
        return float(
            np.exp(np.average(np.log(counts + 1), weights=self.state.open_first.sum(axis=0)))
        )

    def _unlearned(self, bought_cells: float) -> float:
        gaps = self.state.open_first
        wanting, width = gaps.any(axis=1), gaps.any(axis=0).sum()
        complete = np.sum(~wanting) + wanting.sum() * bought_cells / gaps.sum()
        share = gaps.sum() / (len(gaps) * width)
        return float(self.headroom * share * np.sqrt(width / (complete + width)))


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
