"""The interface of a strategy, and what a strategy gets to see."""

from dataclasses import dataclass, field
from typing import Any, ClassVar, Protocol

import numpy as np

from askwise.data import Encoder, Layout
from askwise.data.target import Target


@dataclass(frozen=True)
class State:
    """A campaign's labelled rows as arrays, just before a round is planned."""

    X: np.ndarray  # the values now, NaN for a gap
    y: np.ndarray  # class positions
    n_classes: int
    layout: Layout
    open: np.ndarray  # the cells that could be asked now
    complete: np.ndarray  # the rows that lack nothing that can be bought
    cost: np.ndarray  # the price of asking each row now
    X_first: np.ndarray  # the values before any purchase
    open_first: np.ndarray  # the cells that were open then
    cost_first: np.ndarray  # the price of asking each row then
    k: int  # about how many rows this round takes
    rng: np.random.Generator
    # Arrays that a strategy keeps between rounds. The campaign saves them with the plan.
    memory: dict[str, np.ndarray] = field(default_factory=dict)
    n_jobs: int | None = None
    # For strategies that hand a user's estimator named columns and real labels.
    encoder: Encoder | None = None
    classes: np.ndarray | None = None

    @classmethod
    def of(
        cls, X: np.ndarray, y: np.ndarray, target: Target, layout: Layout, **fields: Any
    ) -> "State":
        """The state of a table before any purchase. By default each gap is open, at 1 a row."""
        cells, cost = fields.pop("open", np.isnan(X)), fields.pop("cost", np.ones(len(y)))
        fields = {"k": 0, "rng": np.random.default_rng(0), "classes": target.classes, **fields}
        now = X, y, target.n_strata, layout, cells, ~cells.any(axis=1), cost
        return cls(*now, X, cells, cost, **fields)

    @property
    def eligible(self) -> np.ndarray:
        """The rows that have something to ask."""
        return np.asarray(self.open.any(axis=1))

    @property
    def candidates(self) -> np.ndarray:
        """The rows that need a chance in a draw: those with something to ask, now or at first."""
        return np.asarray(self.eligible | self.open_first.any(axis=1))


class Strategy(Protocol):
    """A way of valuing rows. One of two pickers turns the values into a plan."""

    name: ClassVar[str]

    def utilities(self, state: State) -> np.ndarray:
        """How much completing each row is worth, NaN where the row is not eligible.

        One value per row: the highest are taken. One value per row and class (the worth had the
        row been of that class, for every row that was open at first): rows are drawn, and their
        chances are logged for the correction.
        """
