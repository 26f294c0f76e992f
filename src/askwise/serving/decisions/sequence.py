"""Taking records from order to order until each is decided."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from askwise.serving.decisions.cases import Cases
from askwise.serving.decisions.lookahead import Choice

WAVE_SHARE = 1 / 3  # of the budget left, so that a good second test beats a poor first one

Choose = Callable[[Cases, np.ndarray], Choice]  # given the most that each record may spend
# From some records' positions, tests, cells (both masks) and prices, to their value matrix.
Obtain = Callable[[np.ndarray, np.ndarray, np.ndarray, np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Wave:
    """Orders that were placed together, as in `Choice`, with the records' decisions before them."""

    rows: np.ndarray
    order: np.ndarray
    price: np.ndarray
    ratio: np.ndarray
    decisions: np.ndarray


@dataclass(frozen=True)
class History:
    """The orders of a batch, and each record's last choice."""

    waves: list[Wave]
    last: Choice

    @classmethod
    def of(cls, choose: Choose, cases: Cases, obtain: Obtain, cap: float, budget: float) -> Self:
        """Order until nothing pays or the money is spent. The results go into `cases`."""
        room, waves = np.full(len(cases), cap), []
        choice = choose(cases, np.minimum(room, budget))
        while len(rows := _next_wave(choice, budget)):
            order, price = choice.order[rows], choice.price[rows]
            waves.append(Wave(rows, order, price, choice.ratio[rows], choice.decisions[rows]))
            cells = cases[rows].cells(order)
            cases.record(rows, cells, obtain(rows, order, cells, price))
            room[rows], budget = room[rows] - price, max(round(budget - price.sum(), 10), 0)
            stale = np.union1d(rows, np.flatnonzero(choice.price > budget))
            again = choose(cases[stale], np.minimum(room[stale], budget))
            for name, array in vars(choice).items():
                array[stale] = getattr(again, name)
        return cls(waves, choice)

    def outcome(self, hurdle: float = 0.0) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each record's decision, spending and mask of tests, had it stopped at this ratio."""
        decisions, spent = self.last.decisions.copy(), np.zeros(len(self.last.risk))
        ordered, going = np.zeros_like(self.last.order), np.ones(len(spent), dtype=bool)
        for wave in self.waves:
            stops = going[wave.rows] & (wave.ratio <= hurdle)
            decisions[wave.rows[stops]], going[wave.rows[stops]] = wave.decisions[stops], False
            spent[wave.rows] += wave.price * going[wave.rows]
            ordered[wave.rows] |= wave.order & going[wave.rows, None]
        return decisions, spent, ordered


def _next_wave(choice: Choice, budget: float) -> np.ndarray:
    rows = np.flatnonzero(choice.order.any(axis=1))
    if budget == np.inf or not len(rows):
        return rows
    rows = rows[np.argsort(-choice.ratio[rows], kind="stable")]
    prices = choice.price[rows]
    count = np.searchsorted(np.cumsum(prices), WAVE_SHARE * budget, side="right")
    return np.sort(rows[: max(count, 1)])
