"""What a campaign has learned, as arrays. Training and advice see nothing else of it."""

from dataclasses import dataclass, replace

import numpy as np

from askwise.data import Encoder, Layout

_BY_ROW = (
    "rows",
    "X",
    "X_first",
    "y",
    "open",
    "open_first",
    "filled",
    "complete",
    "cost",
    "cost_first",
)


@dataclass(frozen=True)
class Round:
    """One plan and what came of it."""

    strategy: str
    chances: np.ndarray | None  # rows by classes, as logged by the draw; None for a top-k pick
    asked: np.ndarray  # the rows tried: any reply came, reserves included, or the sheet was closed
    planned: int  # how many rows the plan chose, without its reserves
    spent: float

    def take(self, rows: np.ndarray) -> "Round":
        chances = None if self.chances is None else self.chances[rows]
        return replace(self, chances=chances, asked=self.asked[rows])


@dataclass(frozen=True)
class Evidence:
    """A campaign's labelled rows. The arrays are shared, so copy one before changing it."""

    rows: np.ndarray  # their positions in the campaign's table
    X: np.ndarray  # the values now, NaN for a gap
    X_first: np.ndarray  # the values before any purchase
    y: np.ndarray  # positions in `classes`
    classes: np.ndarray
    encoder: Encoder  # turns new records into rows like those of X
    layout: Layout
    askable: np.ndarray  # the columns that can be bought
    open: np.ndarray  # the cells that could be asked now
    open_first: np.ndarray  # the cells that could be asked before any purchase
    filled: np.ndarray  # the cells that were gaps at first and are known now
    complete: np.ndarray  # the rows with nothing left to ask, unless asking brought nothing
    cost: np.ndarray  # the price of each row's `open` cells; 0 where there are none
    cost_first: np.ndarray  # the price of each row's `open_first` cells
    rounds: list[Round]
    memory: dict[str, np.ndarray]  # what strategies keep between rounds
    seed: int

    def take(self, rows: np.ndarray) -> "Evidence":
        """The evidence of some of these rows."""
        memory = {
            name: kept[rows] if kept.shape[:1] == self.y.shape else kept
            for name, kept in self.memory.items()
        }
        arrays = {name: getattr(self, name)[rows] for name in _BY_ROW}
        rounds = [past.take(rows) for past in self.rounds]
        return replace(self, **arrays, rounds=rounds, memory=memory)
