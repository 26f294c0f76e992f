"""Choosing a measure of quality: one of askwise's by name, or any of scikit-learn's."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from math import floor, isfinite, log10
from typing import Any

import numpy as np

from askwise.errors import AskwiseError
from askwise.metrics import scores

Z_90 = 1.645  # standard errors to each end of a 90% interval
# A scikit-learn scorer takes one vector of weights at a time, so it gets fewer bootstrap draws.
_SCORER_DRAWS = 100


@dataclass(frozen=True)
class Metric:
    """A measure of quality. Call it with `y`, predictions (rows by outputs) and row weights."""

    name: str
    label: str  # as it reads inside a sentence
    score: Callable[..., Any]
    higher_is_better: bool = True
    is_share: bool = False  # and so written as a percentage
    task: str = "classification"
    positive: int | None = None  # the class that it ranks, if it was given one
    draws: int = 400  # of its bootstrap

    def __call__(
        self, y: np.ndarray, predictions: np.ndarray, weight: np.ndarray | None = None
    ) -> Any:
        return self.score(y, predictions, weight)

    @property
    def is_foreign(self) -> bool:
        return self.name not in (*METRICS, "cost")

    def gain(self, before: Any, after: Any) -> Any:
        """How much better `after` is than `before`."""
        return after - before if self.higher_is_better else before - after

    def ceiling(
        self, y: np.ndarray, weight: np.ndarray | None = None, rows: float = np.inf
    ) -> float:
        """The highest figure that any model can have on these labels.

        That of the top tenth depends on the positives' share, which may be a little lower among
        new records if it was counted on only so many `rows`.
        """
        if self.name != "top_tenth":
            return 1.0 if self.higher_is_better and not self.is_foreign else np.inf
        positive = scores.rarest_class(y) if self.positive is None else self.positive
        share = np.average(y == positive, weights=weight)
        return scores.top_tenth_ceiling(share - Z_90 * np.sqrt(share * (1 - share) / rows))

    def format(self, value: float) -> str:
        return f"{value:.1%}" if self.is_share else self._digits(value, 3)

    def format_gain(self, gain: float) -> str:
        """With a digit more, since gains are small. Those of a share are in points."""
        return f"{round(100 * gain, 2) + 0:.2f} points" if self.is_share else self._digits(gain, 4)

    def _digits(self, value: float, decimals: int) -> str:
        """A figure in the target's units, or in money, gets three significant digits."""
        if self.name in ("rmse", "mae", "cost") and value and isfinite(value):
            decimals = max(2 - floor(log10(abs(value))), 0)
        return f"{round(value, decimals) + 0:,.{decimals}f}"


_METRICS = (
    Metric("log_loss", "log loss", scores.log_loss, higher_is_better=False),
    Metric("accuracy", "accuracy", scores.accuracy, is_share=True),
    Metric("auc", "AUC", scores.auc),
    Metric("top_tenth", "share of positives in the top tenth", scores.top_tenth, is_share=True),
    Metric("rmse", "RMSE", scores.rmse, higher_is_better=False, task="regression"),
    Metric("mae", "MAE", scores.mae, higher_is_better=False, task="regression"),
    Metric("r2", "R squared", scores.r2, task="regression"),
)
METRICS = {metric.name: metric for metric in _METRICS}


def metrics_for(task: str) -> list[str]:
    """The names of askwise's metrics for "classification" or "regression", the default first."""
    return [metric.name for metric in _METRICS if metric.task == task]


def metric_named(name: str) -> Metric:
    """The label, direction and format of the metric that a result names. It may not score."""
    if name == "cost":
        return Metric(name, "cost of errors per record", scores.mae, higher_is_better=False)
    return METRICS.get(name) or Metric(name, name.replace("_", " "), scores.mae)


def cost_metric(losses: np.ndarray) -> Metric:
    """Money lost per record: `losses` is true by decided class, or one price per unit of error."""
    if losses.size > 1:
        return replace(metric_named("cost"), score=partial(scores.decision_cost, losses=losses))

    def priced_error(*arguments: Any) -> Any:
        return losses.item() * scores.mae(*arguments)

    return replace(metric_named("cost"), score=priced_error, task="regression")


def resolve_metric(
    metric: Any,
    positive: int | None = None,
    task: str = "classification",
    classes: np.ndarray | None = None,
) -> Metric:
    """The metric that a `metric=` argument stands for.

    Args:
        metric: None for the task's default; a name from `METRICS`; the name or the function of a
            scikit-learn metric; or a scorer from `make_scorer`.
        positive: The position of the class of interest.
        task: "classification" or "regression".
        classes: The labels that a scorer of the user's expects.
    """
    if isinstance(metric, Metric):
        return metric
    name = str(metric or metrics_for(task)[0]).strip().lower().replace("-", "_").replace(" ", "_")
    if name not in METRICS:
        return _from_scikit_learn(metric if callable(metric) else name, positive, task, classes)
    found = METRICS[name]
    if found.task != task:
        raise _no_such_metric(name, task)
    if positive is None or found.score not in (scores.auc, scores.top_tenth):
        return found
    return replace(found, score=partial(found.score, positive=positive), positive=positive)


def _from_scikit_learn(
    metric: Any, positive: int | None, task: str, classes: np.ndarray | None
) -> Metric:
    from askwise.metrics.scorers import ScorerScore, find_scorer  # scikit-learn is slow to import

    name, scorer = find_scorer(metric)
    if scorer is None:
        raise _no_such_metric(name, task)
    if scorer is metric:
        score = ScorerScore(scorer, classes=classes)
    else:
        score = ScorerScore(scorer, positive=positive)
    return replace(
        metric_named(name), score=score, task=task, positive=score.positive, draws=_SCORER_DRAWS
    )


def _no_such_metric(name: str, task: str) -> AskwiseError:
    return AskwiseError(
        f"There is no metric {name!r} for {task}. Choose from {', '.join(metrics_for(task))}, or "
        "name one of scikit-learn's scorers.",
        code="unknown-metric",
    )
