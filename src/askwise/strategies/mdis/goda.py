"""GODA: complete the rows whose imputed version helps the most."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from askwise.design.state import State
from askwise.progress import track
from askwise.strategies.mdis.base import RowStrategy, per_cost, require_cap
from askwise.strategies.mdis.classifier import Classifier
from askwise.strategies.mdis.trials import Trials, sample


@dataclass(kw_only=True)
class GODA(RowStrategy):
    """The accuracy gained by refitting with a row that has typical values in its gaps, per cost.

    Each row takes a refit, so `max_candidates` are tried (None for all), and the rest score 0.
    """

    name: ClassVar[str] = "goda"

    max_candidates: int | None = 100

    def __post_init__(self) -> None:
        super().__post_init__()
        require_cap("max_candidates", self.max_candidates)

    def _values(self, state: State, classifier: Classifier, rows: np.ndarray) -> np.ndarray:
        trials = Trials.on_table(state, classifier)
        candidates = sample(np.flatnonzero(rows), self.max_candidates, state.rng)
        gains = np.zeros(len(rows))
        for row in track(candidates, "Trying rows"):
            gains[row] = trials.gain(state.X[row], state.y[row])
        return per_cost(gains, state)
