"""How well a model will do on new records, also when they lack more than its own rows did."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from askwise.data import random_gaps
from askwise.evaluation import ValidationSet
from askwise.metrics import Calibration, Interval, metrics_for, resolve_metric
from askwise.models.cross_fitting import CrossFitted

HIDDEN = (0.1, 0.3, 0.5)  # shares of the known cells
THRESHOLDS = (0.05, 0.1, 0.2, 0.3, 0.5)


@dataclass(frozen=True)
class Cutoff:
    """What predicting the positive class from the probability `threshold` up would do."""

    threshold: float
    positive_rate: float
    recall: float
    precision: float


@dataclass(frozen=True)
class Estimate:
    """Figures from rows that the model had not seen.

    Attributes:
        held_out: How many rows were judged.
        model: Each metric's value and 90% interval, by name.
        guessing: Its value if every record gets the class shares, or the mean.
        with_more_gaps: Its value for each share of the known cells that is hidden.
        cutoffs: For a positive class, what some thresholds would do.
        calibration: The predictions beside the outcomes.
    """

    held_out: int
    model: dict[str, Interval]
    guessing: dict[str, float]
    with_more_gaps: dict[float, dict[str, float]]
    cutoffs: list[Cutoff]
    calibration: Calibration

    @classmethod
    def of(
        cls,
        model: CrossFitted,
        rows: ValidationSet,
        positive: int | None,
        seed: int,
        guesses: np.ndarray | None = None,
    ) -> Self:
        """`guesses` are the predictions to beat, if not the shares or the mean of `rows`."""
        task, predictions = rows.target.task, rows.predict(model)
        names = [name for name in metrics_for(task) if positive is not None or name != "top_tenth"]
        metrics = [resolve_metric(name, positive, task) for name in names]

        def figures(predictions: np.ndarray) -> dict[str, float]:
            return {metric.name: rows.score(metric, predictions) for metric in metrics}

        def hiding(share: float) -> np.ndarray:
            # With one seed, a larger share hides the same cells and more.
            hidden = random_gaps(rows.X.shape, share, np.random.default_rng(seed))
            return rows.predict(model, hidden)

        return cls(
            held_out=len(rows.y),
            model={metric.name: rows.quality(metric, predictions) for metric in metrics},
            guessing=figures(rows.guesses if guesses is None else guesses),
            with_more_gaps={share: figures(hiding(share)) for share in HIDDEN},
            cutoffs=[] if positive is None else _cutoffs(rows, predictions, positive),
            calibration=rows.calibration(predictions, positive),
        )


def _cutoffs(rows: ValidationSet, probabilities: np.ndarray, positive: int) -> list[Cutoff]:
    is_positive, cutoffs = rows.y == positive, []
    for threshold in THRESHOLDS:
        flagged = rows.weight * (probabilities[:, positive] >= threshold)
        if flagged.any() and is_positive.any():
            hits = flagged @ is_positive
            cutoff = Cutoff(
                threshold,
                positive_rate=float(flagged.sum() / rows.weight.sum()),
                recall=float(hits / (rows.weight @ is_positive)),
                precision=float(hits / flagged.sum()),
            )
            cutoffs.append(cutoff)
    return cutoffs
