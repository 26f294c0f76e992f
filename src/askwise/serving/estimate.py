"""How well a model will do on new records, also when they lack more than its own rows did."""

from dataclasses import dataclass

import numpy as np

from askwise.data import random_gaps
from askwise.evaluation import ValidationSet
from askwise.metrics import Interval, metrics_for, resolve_metric
from askwise.models.cross_fitting import CrossFitted

HIDDEN = (0.1, 0.3, 0.5)  # shares of the known cells
THRESHOLDS = (0.05, 0.1, 0.2, 0.3, 0.5)


@dataclass(frozen=True)
class Cutoff:
    """What predicting the positive class from `threshold` up would do."""

    threshold: float
    flagged: float  # the share of all records
    caught: float  # the share of the positives that is flagged: recall
    right: float  # the share of the flagged that is positive: precision


@dataclass(frozen=True)
class Estimate:
    """Figures from rows that the model had not seen, by metric name. Intervals are 90%."""

    held_out: int
    model: dict[str, Interval]
    guessing: dict[str, float]  # the class shares for every record, and so the commonest class
    with_more_gaps: dict[float, dict[str, float]]  # by the share of known cells hidden
    cutoffs: list[Cutoff]

    @classmethod
    def of(
        cls,
        model: CrossFitted,
        panel: ValidationSet,
        positive: int | None,
        seed: int,
    ) -> "Estimate":
        names = [
            name
            for name in metrics_for("classification")
            if positive is not None or name != "top_tenth"
        ]
        metrics = [resolve_metric(name, positive) for name in names]
        y, weight, chances = panel.y, panel.weight, panel.predict(model)

        def figures(probabilities: np.ndarray) -> dict[str, float]:
            return {metric.name: float(metric(y, probabilities, weight)) for metric in metrics}

        def hiding(share: float) -> np.ndarray:
            # With one seed, a larger share hides the same cells and more.
            hidden = random_gaps(panel.X.shape, share, np.random.default_rng(seed))
            return panel.predict(model, hidden)

        shares = np.bincount(y, weight, chances.shape[1]) / weight.sum()
        return cls(
            held_out=len(y),
            model={metric.name: panel.quality(metric, chances) for metric in metrics},
            guessing=figures(np.broadcast_to(shares, chances.shape)),
            with_more_gaps={share: figures(hiding(share)) for share in HIDDEN},
            cutoffs=[]
            if positive is None
            else _cutoffs(y == positive, chances[:, positive], weight),
        )


def _cutoffs(is_positive: np.ndarray, chance: np.ndarray, weight: np.ndarray) -> list[Cutoff]:
    cutoffs = []
    for threshold in THRESHOLDS:
        flagged = weight * (chance >= threshold)
        hits = flagged @ is_positive
        if flagged.any() and is_positive.any():
            shares = (
                flagged.sum() / weight.sum(),
                hits / (weight @ is_positive),
                hits / flagged.sum(),
            )
            cutoffs.append(Cutoff(threshold, *map(float, shares)))
    return cutoffs
