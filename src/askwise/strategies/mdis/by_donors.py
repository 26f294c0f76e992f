"""Strategies that judge a row by filling its gaps from donors."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from askwise.design.state import State
from askwise.errors import AskwiseError
from askwise.strategies.mdis.base import RowStrategy, per_cost, require_cap
from askwise.strategies.mdis.classifier import Classifier, weka_estimator
from askwise.strategies.mdis.density import Margin, chance_of_error
from askwise.strategies.mdis.donors import Block, donor_blocks
from askwise.strategies.mdis.margins import donor_margins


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

    def _chances_of_error(
        self, state: State, classifier: Classifier, rows: np.ndarray
    ) -> np.ndarray:
        """The chance that each row is misclassified once it is complete."""
        margins = donor_margins(classifier)
        return self._per_row(
            state, rows, lambda block: chance_of_error(margins(block), block, self.margin)
        )


@dataclass
class Disagreement(DonorStrategy):
    """Values a row by the share of its donors with which just one of two classifiers is right.

    That is what the row should add to the distance between this classifier and the next.
    """

    @abstractmethod
    def _stand_in(self, state: State, classifier: Classifier) -> Classifier:
        """A classifier that plays the part of the next one."""

    def _values(self, state: State, classifier: Classifier, rows: np.ndarray) -> np.ndarray:
        stand_in = self._stand_in(state, classifier)
        current, following = donor_margins(classifier), donor_margins(stand_in)

        def disagreement(block: Block) -> np.ndarray:
            right_next = following(block) > 0 if stand_in.known[block.label] else False
            return block.mean(((current(block) > 0) != right_next).astype(float))

        return per_cost(self._per_row(state, rows, disagreement), state)
