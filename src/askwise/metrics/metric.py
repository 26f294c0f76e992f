"""Choosing a measure of quality by its name."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from askwise.errors import AskwiseError
from askwise.metrics.scores import (
    accuracy,
    auc,
    log_loss,
    rarest_class,
    top_tenth,
    top_tenth_ceiling,
)

_ERRORS_TO_AN_END = 1.645  # of a 90% interval


@dataclass(frozen=True)
class Metric:
    """A measure of quality. Call it with class positions, probabilities and optional weights."""

    name: str
    label: str  # as it reads inside a sentence
    score: Callable[..., Any]
    higher_is_better: bool = True
    is_share: bool = False  # and so written as a percentage
    positive: int | None = None  # the class that it ranks, if it was given one

    def __call__(
        self, y: np.ndarray, probabilities: np.ndarray, weight: np.ndarray | None = None
    ) -> Any:
        return self.score(y, probabilities, weight)

    def gain(self, before: Any, after: Any) -> Any:
        """How much better `after` is than `before`."""
        return after - before if self.higher_is_better else before - after

    def ceiling(
        self, y: np.ndarray, weight: np.ndarray | None = None, rows: float = np.inf
    ) -> float:
        """The highest figure that any model can have on these classes.

        That of the top tenth depends on the positives' share, which may be a little lower among
        new records if it was counted on only so many `rows`.
        """
        if self.name != "top_tenth":
            return 1.0 if self.higher_is_better else np.inf
        positive = rarest_class(y) if self.positive is None else self.positive
        share = np.average(y == positive, weights=weight)
        return top_tenth_ceiling(share - _ERRORS_TO_AN_END * np.sqrt(share * (1 - share) / rows))

    def format(self, value: float) -> str:
        return f"{value:.1%}" if self.is_share else f"{value:.3f}"

    def format_gain(self, gain: float) -> str:
        """With a digit more, since gains are small. Those of a share are in points."""
        return (
            f"{round(100 * gain, 2) + 0:.2f} points"
            if self.is_share
            else f"{round(gain, 4) + 0:.4f}"
        )


_METRICS = (
    Metric("log_loss", "log loss", log_loss, higher_is_better=False),
    Metric("accuracy", "accuracy", accuracy, is_share=True),
    Metric("auc", "AUC", auc),
    Metric("top_tenth", "share of positives in the top tenth", top_tenth, is_share=True),
)
METRICS = {metric.name: metric for metric in _METRICS}


def resolve_metric(metric: str | Metric, positive: int | None = None) -> Metric:
    """The metric of that name. The two that rank rows do so for the class at `positive`."""
    if isinstance(metric, Metric):
        return metric
    found = METRICS.get(str(metric).strip().lower().replace("-", "_").replace(" ", "_"))
    if found is None:
        raise AskwiseError(f"There is no metric {metric!r}. Choose from {', '.join(METRICS)}.")
    if positive is None or found.score not in (auc, top_tenth):
        return found
    return replace(found, score=partial(found.score, positive=positive), positive=positive)
