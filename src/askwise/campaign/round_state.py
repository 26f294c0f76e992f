"""The round state: the replies to one plan so far, and what was paid for them."""

from dataclasses import replace

import numpy as np

from askwise.campaign.events import Planned, Recorded
from askwise.campaign.vocabulary import Cell, Record
from askwise.data.offers import Offers


class RoundState:
    """The arrays have a row, called a slot, for each of the plan's rows."""

    def __init__(self, plan: Planned, offers: Offers) -> None:
        self.plan = plan
        self.offers = offers  # as they were when the plan was made
        slots = np.arange(len(plan.rows))
        self.chosen = slots < plan.n_chosen
        # Sheets take turns, so that every caller gets early picks.
        self.sheet = slots % plan.sheets if plan.sheet_of is None else plan.sheet_of
        self.replies = np.zeros(plan.questions.shape, dtype=np.uint8)
        self.statuses = np.zeros(len(slots), dtype=np.uint8)
        self.replied = np.zeros(len(slots), dtype=bool)
        self.closed = np.zeros(len(slots), dtype=bool)
        self.paid = np.zeros(plan.questions.shape, dtype=bool)
        self.spent = 0.0
        self._by_row = np.argsort(plan.rows)

    def slots(self, rows: np.ndarray) -> np.ndarray:
        """The slot of each of the table's `rows`, or -1 where it is not in this plan."""
        at = np.searchsorted(self.plan.rows, rows, sorter=self._by_row)
        slots = self._by_row[at.clip(max=len(self._by_row) - 1)]
        return np.where(self.plan.rows[slots] == rows, slots, -1)

    @property
    def waiting(self) -> np.ndarray:
        """The questions to which a reply may still come."""
        out = ~self.closed & (self.statuses == 0)
        return np.asarray(self.plan.questions & (self.replies == 0) & out[:, None])

    @property
    def taken(self) -> np.ndarray:
        """The chosen slots, and the reserves that were called on."""
        return np.asarray(self.chosen | self.replied)

    @property
    def tried(self) -> np.ndarray:
        """The slots that replied or were closed. A plan closed with no reply was never tried."""
        return np.asarray(self.replied | (self.chosen & self.closed & self.replied.any()))

    @property
    def answered(self) -> np.ndarray:
        return np.asarray(self.replies == Cell.ANSWERED)

    def billable(self, slots: np.ndarray, replies: np.ndarray, statuses: np.ndarray) -> np.ndarray:
        """The questions of `slots` that these replies have to be paid for."""
        if self.offers.costs.charge == "answer":
            due = replies == Cell.ANSWERED
        else:
            due = (replies > 0) | (statuses > 0)[:, None]
        return np.asarray(due & self.plan.questions[slots])

    def further_cost(self, slots: np.ndarray, cells: np.ndarray) -> np.ndarray:
        """What `cells` add to the bill of each of `slots`, on which nothing is charged twice."""
        return self.offers.extra(cells, self.paid[slots], self.plan.rows[slots])

    def take(self, merge: Recorded) -> None:
        """Take in the part of a merge that concerns this plan."""
        mine = merge.rounds == self.plan.number
        slots = self.slots(merge.rows[mine])
        self.replies[slots] = overlaid(self.replies[slots], merge.replies[mine])
        self.statuses[slots] = overlaid(self.statuses[slots], merge.statuses[mine])
        self.replied[slots] = True
        self.paid[slots] |= self.billable(slots, merge.replies[mine], merge.statuses[mine])
        self.spent += float(merge.charges[mine].sum())
        self.closed |= np.isin(self.sheet, [s for n, s in merge.closed if n == self.plan.number])

    def drop(self, rows: np.ndarray) -> None:
        """Expect no reply from these rows of the table, and charge nothing for that."""
        slots = self.slots(rows)
        slots = slots[slots >= 0]
        self.statuses[slots[self.statuses[slots] == 0]] = Record.WITHDRAWN

    def widen(self, count: int, offers: Offers) -> None:
        """Make room for `count` new features, which this plan did not ask."""
        self.plan = replace(self.plan, questions=widened(self.plan.questions, count))
        self.replies, self.paid = widened(self.replies, count), widened(self.paid, count)
        self.offers = offers


def widened(matrix: np.ndarray, count: int, fill: float = 0) -> np.ndarray:
    return np.pad(matrix, ((0, 0), (0, count)), constant_values=fill)


def overlaid(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """The new states, and the old ones where there is no new."""
    return np.where(new > 0, new, old)
