"""The ways in which the prediction benchmark hides cells."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.stats import rankdata

from askwise.data import hide_cells

Hider = Callable[[np.ndarray, np.random.Generator], np.ndarray]

HARD_SHARE = 0.3


def at_random(share: float, X: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return hide_cells(X, share, rng)


def dead_sensor(X: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each row loses one of four runs of neighbouring columns."""
    sensor = np.arange(X.shape[1]) * 4 // X.shape[1]
    return np.where(sensor == rng.integers(4, size=(len(X), 1)), np.nan, X)


def by_other_value(X: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The higher the value in the column before, the likelier a cell is to be hidden."""
    return _hide_by_rank(X, np.roll(X, 1, axis=1), rng)


def by_own_value(X: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The higher a value, the likelier it is to be hidden."""
    return _hide_by_rank(X, X, rng)


def _hide_by_rank(X: np.ndarray, cause: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    known = np.maximum((~np.isnan(cause)).sum(axis=0), 1)
    rank = np.nan_to_num(rankdata(cause, axis=0, nan_policy="omit") / known, nan=0.5)
    return np.where(rng.random(X.shape) < 2 * HARD_SHARE * rank, np.nan, X)


SHARES = {"0%": 0.0, "10%": 0.1, "30%": 0.3, "50%": 0.5, "70%": 0.7}
HIDERS: dict[str, Hider] = {
    **{name: partial(at_random, share) for name, share in SHARES.items()},
    "dead sensor": dead_sensor,
    "other value": by_other_value,
    "own value": by_own_value,
}
# For each way of hiding training cells, the ways of hiding test cells that its fit is scored on.
TESTS = {"0%": list(HIDERS), "30%": ["30%", "0%"], "own value": ["own value"]}
