"""JIS: complete the misclassified rows that are likeliest to come right."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from askwise.design.state import State
from askwise.strategies.mdis.base import per_cost
from askwise.strategies.mdis.by_donors import DensityStrategy
from askwise.strategies.mdis.classifier import Classifier


@dataclass
class JIS(DensityStrategy):
    """The chance, by MDIS's density, that a row is wrong now and right once complete, per cost.

    "Now" is with typical values in its gaps. A row that is right now scores 0.
    """

    name: ClassVar[str] = "jis"

    def _values(self, state: State, classifier: Classifier, rows: np.ndarray) -> np.ndarray:
        wrong = rows.copy()
        wrong[rows] = ~classifier.right(state.X[rows], state.y[rows])
        comes_right = 1 - self._chances_of_error(state, classifier, wrong)
        return per_cost(np.where(wrong, comes_right, 0.0), state)
