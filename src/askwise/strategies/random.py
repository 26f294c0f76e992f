"""Completing records at random: the habit that every other strategy is measured against."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from askwise.design.state import State


@dataclass(frozen=True)
class Random:
    """Every row with something to ask has the same chance, whatever its label or price."""

    name: ClassVar[str] = "random"

    def utilities(self, state: State) -> np.ndarray:
        return np.where(state.candidates[:, None], np.ones(state.n_classes), np.nan)
