"""A campaign as arrays: all that strategies, training, advice and estimation see of it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np
import polars as pl

from askwise.data import Column, Encoder, Layout, Schema, Target
from askwise.data.costs import Costs
from askwise.data.offers import Offers
from askwise.design.design import Design
from askwise.design.rounds import Round

_BY_ROW = ("rows", "y", "groups", "complete", "cost", "cost_first")
_BY_CELL = ("X", "X_first", "open", "open_first", "filled", "tried", "empty", "inapplicable")


@dataclass(frozen=True, kw_only=True)
class State:
    """A campaign's labelled rows. The arrays are shared, so copy one before changing it.

    Attributes:
        rows: The rows' positions in the campaign's table, shape (n_rows,).
        X: The values now, shape (n_rows, n_features): categories as codes, NaN for a gap.
        X_first: The phase-one values, as they were before any purchase.
        y: Class positions, or the numbers to predict, shape (n_rows,).
        target: The task, the classes and the strata.
        target_name: The target's column.
        groups: An integer per row, equal for the rows of one person.
        encoder: The features' names and kinds. It turns new records into rows like those of `X`.
        layout: Which features hold categories.
        offers: What can be bought, and at what price.
        askable: Mask of the features that can be bought.
        open: Mask of the cells that can be asked now.
        open_first: Mask of the cells that could be asked before any purchase.
        filled: Mask of the cells that were gaps at first and are known now.
        tried: Mask of the cells that a plan asked of a record whose attempt is over.
        empty: Mask of the cells that were asked, and have no value to give.
        inapplicable: Mask of the gaps that do not apply to their record, by a rule or an answer.
        complete: Mask of the rows with nothing left to ask, unless asking brought nothing.
        cost: The price of each row's `open` cells.
        cost_first: The price of each row's `open_first` cells.
        rounds: The plans so far.
        memory: Arrays that a strategy keeps between rounds. They are saved with the plan.
        seed: The campaign's seed.
        k: While planning, about how many rows the round takes.
        rng: While planning, the round's random generator.
        n_jobs: The threads that a strategy may use.
        cells: Gives any column of the campaign's table by name. It is set only while planning.

    Example:
        >>> X = np.array([[1.0, np.nan], [2.0, 5.0]])
        >>> state = State.of(X, np.array([0, 1]), Target.of_classes(2), Layout.numeric(2))
        >>> state.eligible.tolist()
        [True, False]
    """

    rows: np.ndarray
    X: np.ndarray
    X_first: np.ndarray
    y: np.ndarray
    target: Target
    target_name: str = "y"
    groups: np.ndarray
    encoder: Encoder
    layout: Layout
    offers: Offers
    askable: np.ndarray
    open: np.ndarray
    open_first: np.ndarray
    filled: np.ndarray
    tried: np.ndarray
    empty: np.ndarray
    inapplicable: np.ndarray
    complete: np.ndarray
    cost: np.ndarray
    cost_first: np.ndarray
    rounds: list[Round] = field(default_factory=list)
    memory: dict[str, np.ndarray] = field(default_factory=dict)
    seed: int = 0
    k: int = 0
    rng: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))
    n_jobs: int | None = None
    cells: Callable[[str], pl.Series] | None = None

    @classmethod
    def of(
        cls, X: np.ndarray, y: np.ndarray, target: Target, layout: Layout, **fields: Any
    ) -> "State":
        """The state of a table before any purchase. By default each gap is open, at 1 a row."""
        cells, cost = fields.get("open", np.isnan(X)), fields.get("cost", np.ones(len(y)))
        encoder, none = fields.pop("encoder", None) or _unnamed(layout), np.zeros_like(cells)
        defaults: dict[str, Any] = {
            "rows": np.arange(len(y)),
            "X_first": X,
            "groups": np.arange(len(y)),
            "offers": Offers(Costs(record=1.0), encoder.names),
            "askable": np.ones(X.shape[1], dtype=bool),
            "open": cells,
            "open_first": cells,
            "filled": none,
            "tried": none,
            "empty": none,
            "inapplicable": none,
            "complete": ~cells.any(axis=1),
            "cost": cost,
            "cost_first": cost,
        }
        return cls(X=X, y=y, target=target, layout=layout, encoder=encoder, **defaults | fields)

    @property
    def classes(self) -> np.ndarray:
        return self.target.classes

    @property
    def n_classes(self) -> int:
        """The number of classes. For a numeric target, that of its bins."""
        return self.target.n_strata

    @cached_property
    def strata(self) -> np.ndarray:
        """Each row's class, or the bin of its number."""
        return self.target.strata(self.y)

    @property
    def eligible(self) -> np.ndarray:
        """Mask of the rows that have something to ask."""
        return np.asarray(self.open.any(axis=1))

    @property
    def candidates(self) -> np.ndarray:
        """Mask of the rows that a draw needs a utility for: eligible now, or at first."""
        return np.asarray(self.eligible | self.open_first.any(axis=1))

    @property
    def design(self) -> Design:
        """How the phase-two sample was selected. Keep it to reuse what it has computed."""
        return Design(self)

    def price(self, cells: np.ndarray) -> np.ndarray:
        """What asking the mask `cells`, shaped like `X`, costs for each row."""
        return self.offers.price(cells, self.rows)

    def column(self, name: str) -> pl.Series:
        """One of the table's columns for these rows, whether or not it is a feature."""
        if self.cells is None:
            raise ValueError("The table's columns are known only while a campaign plans.")
        return self.cells(name).gather(self.rows)

    def take(self, rows: np.ndarray) -> "State":
        """The state of the rows at these positions."""
        memory = {
            name: kept[rows] if kept.shape[:1] == self.y.shape else kept
            for name, kept in self.memory.items()
        }
        arrays = {name: getattr(self, name)[rows] for name in (*_BY_ROW, *_BY_CELL)}
        rounds = [past.take(rows) for past in self.rounds]
        return replace(self, **arrays, rounds=rounds, memory=memory)


class Strategy(Protocol):
    """A way of valuing rows. The planner turns the values into a plan."""

    @property
    def name(self) -> str:
        """The name under which its rounds are logged."""

    def utilities(self, state: State) -> np.ndarray:
        """The utility of completing each row, NaN where the row must not be picked.

        With shape (n_rows,), the highest are taken. With shape (n_rows, n_strata), an entry is the
        utility had the row been of that stratum. Rows are then drawn in proportion to it, and their
        inclusion probabilities are logged.
        """


def _unnamed(layout: Layout) -> Encoder:
    """An encoder that calls the features x0, x1, ... and each category by its code."""
    columns = tuple(
        Column(f"x{j}", "text" if count else "numeric", tuple(map(str, range(count))))
        for j, count in enumerate(layout.levels)
    )
    return Encoder(tuple(column.name for column in columns), columns, {}, Schema())
