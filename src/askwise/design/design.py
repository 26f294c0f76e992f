"""How the bought rows came to be chosen, and the weights that undo it."""

import warnings

import numpy as np

from askwise.design.evidence import Evidence
from askwise.design.sampling import at_labels
from askwise.errors import AskwiseWarning

_LEAST_CHANCE = 1e-6
_PRIOR_ANSWERS = 2.0  # a class's response rate starts from the overall one, worth this many rows
_MOST_WEIGHT = 5.0
_LEANING = 0.15  # from a row's least chance towards its greatest
_SCARCE_WEIGHT = 0.15


def bought(evidence: Evidence) -> np.ndarray:
    """The rows that gained a value, and those that had nothing to gain."""
    return np.asarray(evidence.filled.any(axis=1) | ~evidence.open_first.any(axis=1))


def inclusion(evidence: Evidence) -> np.ndarray:
    """Each row's chance of being `bought` by now, had it been of each class: rows by classes.

    The chances of the draws are logged. Who answers, and which rows a top-k strategy or another
    source filled in, is estimated.
    """
    wanting = np.asarray(evidence.open_first.any(axis=1))
    gained = evidence.filled.any(axis=1) & wanting
    drawn = np.zeros(len(evidence.y), dtype=bool)
    for round_ in evidence.rounds:
        if round_.chances is not None:
            drawn |= round_.asked & gained
    chances = _with_response(_logged_chances(evidence), drawn, evidence.y)
    if (gained & ~drawn).any():
        chances += (1 - chances) * _estimated_chances(evidence, gained, wanting & ~drawn)
    return np.where(wanting[:, None], np.clip(chances, _LEAST_CHANCE, 1), 1.0)


def export_weights(evidence: Evidence) -> np.ndarray:
    """Row weights under which being filled in says nothing about the label.

    Each row counts for the inverse of its chance of standing as it does, filled or not, times a
    factor that is the same under every class.
    """
    own, even = _own_and_even_chances(evidence)
    unfilled = np.minimum((1 - even) / np.maximum(1 - own, _LEAST_CHANCE), _MOST_WEIGHT)
    filled = _filled_weights(evidence, own, even)
    weights = np.where(bought(evidence), filled, np.where(even < 1, unfilled, 1.0))
    _warn_of_a_thinned_class(weights, evidence)
    return weights


def sample_weights(evidence: Evidence) -> np.ndarray:
    """The same weights for the rows that gained a value, and 0 for all others."""
    filled = _filled_weights(evidence, *_own_and_even_chances(evidence))
    return np.where(evidence.filled.any(axis=1), filled, 0.0)


def _own_and_even_chances(evidence: Evidence) -> tuple[np.ndarray, np.ndarray]:
    """Each row's chance of being bought, and a chance for it that ignores its label.

    Near the least chance, the classes of the rows that keep a weight are fair in number too, which
    matters to a learner that overfits. At the least itself, a rare class would all but vanish.
    """
    chances = inclusion(evidence)
    least, greatest = chances.min(axis=1), chances.max(axis=1)
    return at_labels(chances, evidence.y), least * (greatest / least) ** _LEANING


def _filled_weights(evidence: Evidence, own: np.ndarray, even: np.ndarray) -> np.ndarray:
    """Small weights are rounded at random, to 0 or to a step of 1.

    Boosted trees end up fitting a row however small its weight, but never one of no weight. A class
    that would lose all its bought rows gets a step small enough to keep one.
    """
    exact, rows = even / own, bought(evidence)
    priority = exact / (1 - np.random.default_rng(evidence.seed).random(len(own)))
    best = np.zeros(len(evidence.classes))
    np.maximum.at(best, evidence.y[rows], priority[rows])
    step = np.minimum(best, 1)[evidence.y]
    # While filled rows are scarce, splits on them are mostly noise.
    trust = _SCARCE_WEIGHT + (1 - _SCARCE_WEIGHT) * even
    return np.asarray((priority >= step) * np.maximum(exact, step) * trust)


def _warn_of_a_thinned_class(weights: np.ndarray, evidence: Evidence) -> None:
    """With one row for each record, no weights can both undo such picks and keep the class."""
    rows, left_out = np.bincount(evidence.y), np.bincount(evidence.y, weights == 0)
    worst = np.argmax(left_out / np.maximum(rows, 1))
    if left_out[worst] > rows[worst] / 2:
        warnings.warn(
            f"Most records of class {str(evidence.classes[worst])!r} were completed, and to undo "
            f"that, {left_out[worst]:,.0f} of its {rows[worst]:,} get the weight 0. A model "
            "trained on this export may be worse than one without the purchases. `askwise train` "
            "learns from every record, and so does the export with --for-training (in Python, "
            "for_training=True).",
            AskwiseWarning,
            stacklevel=4,
        )


def _logged_chances(evidence: Evidence) -> np.ndarray:
    """The chance of having been asked in any of the draws."""
    asked = np.zeros((len(evidence.y), len(evidence.classes)))
    passed_over = np.ones_like(asked)
    for round_ in evidence.rounds:
        if round_.chances is not None and round_.asked.any():
            # Reserves widen a draw. Rows yet to come back thin it, and are not drawn again.
            tried = round_.asked.sum() / max(round_.planned, 1)
            drawn = passed_over * np.minimum(round_.chances * max(tried, 1), 1)
            asked += drawn * min(tried, 1)
            passed_over -= drawn
    return asked


def _with_response(asked: np.ndarray, answered: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Scale each class's chances to the number of its rows that did answer."""
    if not answered.any():
        return np.zeros_like(asked)
    expected = np.bincount(y, at_labels(asked, y), asked.shape[1])
    overall = answered.sum() / expected.sum()
    answers = np.bincount(y[answered], minlength=len(expected)) + _PRIOR_ANSWERS * overall
    return np.asarray(np.minimum(asked * answers / (expected + _PRIOR_ANSWERS), 1))


def _estimated_chances(evidence: Evidence, gained: np.ndarray, pool: np.ndarray) -> np.ndarray:
    """The chance that a row of the pool gained a value, from its first values and its class."""
    from askwise.models.pilot import propensity_by_class  # LightGBM is slow to import

    rng = np.random.default_rng(evidence.seed)
    return propensity_by_class(
        evidence.X_first, evidence.y, evidence.layout, len(evidence.classes), gained, pool, rng
    )
