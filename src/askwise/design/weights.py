"""The weights of the export for training, with which any learner can use the purchases."""

import numpy as np

from askwise.design.design import at_strata
from askwise.design.state import State

_LEANING = 0.15  # from a row's least inclusion probability towards its greatest
_SCARCE_WEIGHT = 0.15


def training_weights(state: State) -> np.ndarray:
    """Weights under which having gained a value says nothing of the label. 0 for the other rows.

    A row counts for m / pi, where pi is its inclusion probability and m is any probability that
    ignores its label. With m near the least pi over the strata, the rows that keep a weight are
    fair in number too, which matters to a learner that overfits. At the least itself, a rare class
    would all but vanish.

    Boosted trees end up fitting a row however small its weight, so weights under 1 are rounded at
    random to 0 or 1. A stratum that would lose all its rows keeps one, at a smaller weight.
    """
    inclusion, strata, rows = state.design.inclusion, state.strata, state.filled.any(axis=1)
    least, greatest = inclusion.min(axis=1), inclusion.max(axis=1)
    label_free = least * (greatest / least) ** _LEANING
    exact = label_free / at_strata(inclusion, strata)
    priority = exact / (1 - np.random.default_rng(state.seed).random(len(strata)))
    best = np.zeros(state.target.n_strata)
    np.maximum.at(best, strata[rows], priority[rows])
    step = np.minimum(best, 1)[strata]
    # While filled rows are scarce, splits on their new columns are mostly noise.
    damping = _SCARCE_WEIGHT + (1 - _SCARCE_WEIGHT) * label_free
    return np.asarray(rows * (priority >= step) * np.maximum(exact, step) * damping)
