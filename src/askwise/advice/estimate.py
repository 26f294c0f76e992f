"""How well a model will do on new records, also when they lack more than its own rows did."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from joblib import Parallel, delayed
from scipy.special import softmax

from askwise.metrics import METRICS, Interval, measure, resolve_metric
from askwise.models import Member, TableClassifier
from askwise.progress import track
from askwise.table import folds, hide_cells

HIDDEN = (0.0, 0.1, 0.3, 0.5)  # shares of the known cells
THRESHOLDS = (0.05, 0.1, 0.2, 0.3, 0.5)
FOLDS = 5
# No further fold is fitted once this many rows, and this many of each class, were held out.
ENOUGH_ROWS, ENOUGH_OF_A_CLASS = 3_000, 50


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
        y: np.ndarray,
        predictions: Sequence[np.ndarray],
        weight: np.ndarray,
        groups: np.ndarray | None,
        positive: int | None,
    ) -> "Estimate":
        """Judge held-out probabilities, one array for each of `views`."""
        names = [name for name in METRICS if positive is not None or name != "top_tenth"]
        metrics = [resolve_metric(name, positive) for name in names]
        shares = np.bincount(y, weight, predictions[0].shape[1]) / weight.sum()
        guesses = np.broadcast_to(shares, predictions[0].shape)
        return cls(
            held_out=len(y),
            model={m.name: measure(m, y, predictions[0], weight, groups) for m in metrics},
            guessing={m.name: float(m(y, guesses, weight)) for m in metrics},
            with_more_gaps={
                share: {m.name: float(m(y, chances, weight)) for m in metrics}
                for share, chances in zip(HIDDEN[1:], predictions[1:], strict=True)
            },
            cutoffs=[]
            if positive is None
            else _cutoffs(y == positive, predictions[0][:, positive], weight),
        )


def views(X: np.ndarray, seed: int) -> list[np.ndarray]:
    """The rows with each share in `HIDDEN` hidden. One seed makes each view part of the last."""
    return [hide_cells(X, share, np.random.default_rng(seed)) for share in HIDDEN]


def cross_validate(
    model: TableClassifier,
    X: np.ndarray,
    y: np.ndarray,
    weight: np.ndarray,
    groups: np.ndarray,
    seed: int,
) -> tuple[np.ndarray, list[np.ndarray]]:
    """The rows that were held out, and for each view their probabilities from a refitted model."""
    fold = folds(y, FOLDS, np.random.default_rng(seed), groups)
    held = _needed_folds(fold, y)
    arrays = X, y, weight, np.zeros((len(y), len(model.classes_))), groups
    tasks = (delayed(_judge)(model.new_member(), arrays, fold == k, seed + int(k)) for k in held)
    done = Parallel(model.get_params()["n_jobs"], prefer="threads", return_as="generator")(tasks)
    chances = np.concatenate(list(track(done, "Cross-validating", len(held))), axis=1)
    return np.concatenate([np.flatnonzero(fold == k) for k in held]), list(chances)


def _needed_folds(fold: np.ndarray, y: np.ndarray) -> np.ndarray:
    present = np.unique(fold)
    for count, last in enumerate(present, start=1):
        held = np.bincount(y[fold <= last], minlength=y.max() + 1)
        if held.sum() >= ENOUGH_ROWS and held.min() >= ENOUGH_OF_A_CLASS:
            return present[:count]
    return present


def _judge(member: Member, arrays: Sequence[np.ndarray], held: np.ndarray, seed: int) -> np.ndarray:
    member = member.fit(*(array[~held] for array in arrays))
    scores = [member.scores(view) for view in views(arrays[0][held], seed)]
    return np.asarray(softmax(np.array(scores, dtype=float), axis=2))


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
