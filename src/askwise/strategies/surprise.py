"""Surprise sampling: ask about the rows whose label the known values fail to explain."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from askwise.design import State, at_strata
from askwise.design.pilot import pilot_means, pilot_probabilities
from askwise.models.correction.gap_pattern import equalising_gaps

_EVEN_SHARE = 0.05  # of a batch, spread evenly so that every row has a chance
_EVEN_SHARE_FOR_NUMBERS = 0.45  # their correction is by weights, which must not vary too much
_DOUBT_POWER = 0.3


@dataclass(frozen=True)
class Surprise:
    """Local case-control sampling (Fithian and Hastie, 2014) from a pilot model of phase one.

    A row is drawn in proportion to the pilot's residual, over the square root of its price.

    Example:
        >>> from askwise import Campaign
        >>> table = {"ill": [1] * 10 + [0] * 190, "age": [40, 50] * 100, "lab": [None] * 200}
        >>> Campaign(table, "ill").plan(10, strategy=Surprise()).class_shares["1"] > 0.3
        True
    """

    name: ClassVar[str] = "surprise"

    def utilities(self, state: State) -> np.ndarray:
        candidates = state.candidates
        if not candidates.any():
            return np.full((len(state.y), state.target.n_strata), np.nan)
        if state.target.numeric:
            residuals, even = _number_residuals(state), _EVEN_SHARE_FOR_NUMBERS
        else:
            residuals, even = _class_residuals(state), _EVEN_SHARE
        residuals /= at_strata(residuals, state.strata)[candidates].mean() or 1.0
        utilities = ((1 - even) * residuals + even) / np.sqrt(_prices(state))[:, None]
        return np.where(candidates[:, None], utilities, np.nan)


def _class_residuals(state: State) -> np.ndarray:
    """1 - p for each class, damped where the pilot is sure.

    A label that a confident model gets wrong is more often a mistake, which no purchase explains.
    """
    likely = _remembered(state, "first probabilities", pilot_probabilities)
    doubt = np.maximum(1.0 - np.sum(likely**2, axis=1, keepdims=True), 0)
    return np.asarray((1.0 - likely) * doubt**_DOUBT_POWER)


def _number_residuals(state: State) -> np.ndarray:
    """The root mean square distance from the pilot's prediction to the values in each bin."""
    y = (state.y - state.y.mean()) / (state.y.std() or 1.0)
    means = _remembered(state, "first means", lambda blind, rng: pilot_means(blind, y, rng))
    counts = np.maximum(np.bincount(state.strata, minlength=state.target.n_strata), 1)
    centres = np.bincount(state.strata, y, len(counts)) / counts
    spreads = np.bincount(state.strata, (y - centres[state.strata]) ** 2, len(counts)) / counts
    return np.asarray(np.sqrt((centres - means[:, None]) ** 2 + spreads))


def _remembered(
    state: State, name: str, pilot: Callable[[State, np.random.Generator], np.ndarray]
) -> np.ndarray:
    """The pilot's predictions, which no purchase changes, so they are computed once."""
    kept = state.memory.get(name)
    if kept is None or len(kept) != len(state.y) or kept.shape[1:] not in ((), (state.n_classes,)):
        # The campaign's model ignores what the pattern of open cells says of the label.
        hidden = equalising_gaps(state.X_first, state.strata, state.open_first, state.rng)
        X = state.X_first if hidden is None else np.where(hidden, np.nan, state.X_first)
        kept = state.memory[name] = pilot(replace(state, X_first=X), state.rng).astype(np.float32)
    return kept.astype(float)


def _prices(state: State) -> np.ndarray:
    """What each row cost at first. A free row counts as very cheap."""
    price = np.where(state.open_first.any(axis=1), state.cost_first, state.cost)
    return np.maximum(price, 1e-3 * price.max() or 1.0)
