"""Surprise sampling: ask about the rows whose label the known values fail to explain."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from askwise.design import State, at_strata
from askwise.design.pilot import pilot_probabilities

EVEN_SHARE = 0.05  # of the batch, spread evenly so that every row has a chance


@dataclass(frozen=True)
class Surprise:
    """Local case-control sampling (Fithian and Hastie, 2014) from a model of the first values."""

    name: ClassVar[str] = "surprise"

    def utilities(self, state: State) -> np.ndarray:
        candidates = state.candidates
        if not candidates.any():
            return np.full((len(state.y), state.n_classes), np.nan)
        likely = _first_probabilities(state)
        doubt = 1.0 - np.sum(likely**2, axis=1, keepdims=True)
        surprise = (1.0 - likely) * np.maximum(doubt, 0) ** 0.3 + 1e-9
        surprise /= at_strata(surprise, state.strata)[candidates].mean()
        worth = (1 - EVEN_SHARE) * surprise + EVEN_SHARE
        worth /= np.sqrt(_prices(state))[:, None]
        return np.where(candidates[:, None], worth, np.nan)


def _first_probabilities(state: State) -> np.ndarray:
    kept = state.memory.get("first probabilities")
    if kept is None or kept.shape != (len(state.y), state.n_classes):
        kept = state.memory["first probabilities"] = pilot_probabilities(state, state.rng).astype(
            np.float32
        )
    return kept.astype(float)


def _prices(state: State) -> np.ndarray:
    """What each row cost at first. A free row counts as very cheap."""
    price = np.where(state.open_first.any(axis=1), state.cost_first, state.cost)
    return np.maximum(price, 1e-3 * price.max() or 1.0)
