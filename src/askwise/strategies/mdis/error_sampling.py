"""Error sampling: complete misclassified rows at random."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from askwise.design.state import State
from askwise.strategies.mdis.base import RowStrategy
from askwise.strategies.mdis.classifier import Classifier


@dataclass
class ErrorSampling(RowStrategy):
    """Misclassified rows in random order, then the rest drawn with weight 1 / margin.

    Rows are classified with typical values in their gaps. Costs play no part.
    """

    name: ClassVar[str] = "error-sampling"

    def _values(self, state: State, classifier: Classifier, rows: np.ndarray) -> np.ndarray:
        margins = np.zeros(len(rows))
        for label in np.unique(state.y[rows]):
            own = rows & (state.y == label)
            margins[own] = classifier.margins(state.X[own], label)
        luck = state.rng.random(len(rows))
        # Ordering by luck ** (1 / weight) is a weighted draw without replacement.
        return np.where(margins > 0, luck ** np.abs(margins), 1 + luck)
