"""MDIS and JIS, which value a row by its probability of being misclassified once complete."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np

from askwise.design.state import State
from askwise.errors import AskwiseError
from askwise.strategies.mdis.base import RowStrategy, per_cost, require_cap
from askwise.strategies.mdis.classifier import Classifier, weka_estimator
from askwise.strategies.mdis.donors import Block, Margin, donor_blocks, error_probability
from askwise.strategies.mdis.margins import donor_margins

_HIGHEST_PEAK = 0.95  # the paper does not cap b, which can pass 1 in the first rounds


@dataclass(kw_only=True)
class DonorStrategy(RowStrategy):
    """`max_donors` caps each row's donors by a seeded sample; None uses them all."""

    max_donors: int | None = 500

    def __post_init__(self) -> None:
        super().__post_init__()
        require_cap("max_donors", self.max_donors)

    def _per_row(
        self, state: State, rows: np.ndarray, measure: Callable[[Block], np.ndarray]
    ) -> np.ndarray:
        """A measure of each of these rows, NaN for one that has no donor."""
        values = np.full(len(rows), np.nan)
        for block in donor_blocks(state, rows, self.max_donors):
            values[block.rows] = measure(block)
        return values


@dataclass(kw_only=True)
class DensityStrategy(DonorStrategy):
    """`margin` is what the density smooths: "log-odds" (or decision values), or "odds"."""

    margin: Margin = "log-odds"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.margin not in ("log-odds", "odds"):
            raise AskwiseError(f"margin must be 'log-odds' or 'odds'; got {self.margin!r}.")

    @classmethod
    def weka(cls, classifier: str = "logistic", **settings: Any) -> Self:
        """The paper's settings for "logistic" or "svm": Weka's defaults, and every donor."""
        margin: Margin = "odds" if classifier == "logistic" else "log-odds"
        return cls(weka_estimator(classifier), **{"margin": margin, "max_donors": None, **settings})

    def _error_probabilities(
        self, state: State, classifier: Classifier, rows: np.ndarray
    ) -> np.ndarray:
        """The probability that each row is misclassified once it is complete."""
        margins = donor_margins(classifier)
        return self._per_row(
            state, rows, lambda block: error_probability(margins(block), block, self.margin)
        )


@dataclass(kw_only=True)
class MDIS(DensityStrategy):
    """Dhurandhar and Sankaranarayanan's selective instance completion.

    A row's score is highest when its probability of being misclassified, once complete, equals
    0.5 + k / (multiplier x complete rows): it is just on the wrong side of the boundary.

    Args:
        estimator: "logistic", "svm", or any scikit-learn classifier or pipeline.
        multiplier: The paper's m; it tries 1.5 to 3.
        margin: "log-odds", or the paper's "odds" for logistic regression.
        max_donors: A cap on each row's donors, or None for all of them.

    Example:
        >>> X = [[0, 0], [1, 2], [4, 4], [5, 3], [0, None], [2.4, None]]
        >>> MDIS().select(X, [0, 0, 1, 1, 0, 1], k=1).tolist()
        [5]
    """

    name: ClassVar[str] = "mdis"

    multiplier: float = 2.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (isinstance(self.multiplier, Real) and self.multiplier > 0):
            raise AskwiseError(f"multiplier must be a number above 0; got {self.multiplier!r}.")

    def _values(self, state: State, classifier: Classifier, rows: np.ndarray) -> np.ndarray:
        p = self._error_probabilities(state, classifier, rows)
        peak = min(0.5 + state.k / (self.multiplier * state.complete.sum()), _HIGHEST_PEAK)
        return per_cost(p * (1 - p) / ((1 - 2 * peak) * p + peak**2), state)


@dataclass
class JIS(DensityStrategy):
    """The probability that a row is wrong now and right once complete, per cost.

    "Now" is with the mean or mode in each gap. The density is that of `MDIS`.
    """

    name: ClassVar[str] = "jis"

    def _values(self, state: State, classifier: Classifier, rows: np.ndarray) -> np.ndarray:
        wrong = rows.copy()
        wrong[rows] = ~classifier.right(state.X[rows], state.y[rows])
        comes_right = 1 - self._error_probabilities(state, classifier, wrong)
        return per_cost(np.where(wrong, comes_right, 0.0), state)
