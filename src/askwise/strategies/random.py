"""Simple random sampling, the baseline for every other strategy."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from askwise.design import State


@dataclass(frozen=True)
class Random:
    """Every row with something to ask has the same inclusion probability."""

    name: ClassVar[str] = "random"

    def utilities(self, state: State) -> np.ndarray:
        return np.where(state.candidates[:, None], np.ones(state.n_classes), np.nan)
