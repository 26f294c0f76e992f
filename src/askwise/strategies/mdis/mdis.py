"""MDIS: complete the rows that should move the classifier the farthest."""

from dataclasses import dataclass
from numbers import Real
from typing import ClassVar

import numpy as np

from askwise.design.state import State
from askwise.errors import AskwiseError
from askwise.strategies.mdis.base import per_cost
from askwise.strategies.mdis.by_donors import DensityStrategy
from askwise.strategies.mdis.classifier import Classifier

_HIGHEST_PEAK = 0.95


@dataclass(kw_only=True)
class MDIS(DensityStrategy):
    """Dhurandhar and Sankaranarayanan's selective instance completion.

    A row's score is highest when its chance of being misclassified, once complete, equals
    0.5 + k / (multiplier x complete rows). The rows that the next classifier gets right and this
    one gets wrong lie on the wrong side of the boundary, but near enough to be won.

    Attributes:
        estimator: "logistic", "svm", or any scikit-learn classifier or pipeline.
        multiplier: The paper's m; it tries 1.5 to 3.
        margin: "log-odds", or the paper's "odds" for logistic regression.
        max_donors: A cap on each row's donors, or None for all of them.
    """

    name: ClassVar[str] = "mdis"

    multiplier: float = 2.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (isinstance(self.multiplier, Real) and self.multiplier > 0):
            raise AskwiseError(f"multiplier must be a number above 0; got {self.multiplier!r}.")

    def _values(self, state: State, classifier: Classifier, rows: np.ndarray) -> np.ndarray:
        chance = self._chances_of_error(state, classifier, rows)
        peak = min(0.5 + state.k / (self.multiplier * state.complete.sum()), _HIGHEST_PEAK)
        return per_cost(chance * (1 - chance) / ((1 - 2 * peak) * chance + peak**2), state)
