"""What is new in a set of answers, and what it costs.

Whatever the campaign has heard before is left out here, which makes a merge safe to repeat.
"""

from collections.abc import Iterator

import numpy as np

from askwise.campaign.history.events import Recorded
from askwise.campaign.intake.comparing import Comparison
from askwise.campaign.intake.matching import Matches
from askwise.campaign.state.standing import Standing
from askwise.campaign.state.tally import Tally
from askwise.campaign.states import REFUSED_ALL, Cell, Record
from askwise.errors import AskwiseError


class Delivery:
    """Rows of answers, each tied to the round that it answers, or to round 0 if there is none.

    That is the round of its check key. Without one, it is the last round that took the record, or
    the newest round if that holds it in reserve.
    """

    def __init__(self, standing: Standing, matches: Matches) -> None:
        self.standing, self.rows = standing, matches.rows
        named, on_call, last = np.zeros((3, len(self.rows)), dtype=int)
        for number, tally in enumerate(standing.rounds, start=1):
            slots = tally.slots(self.rows)
            named[(slots >= 0) & (matches.keyed == number)] = number
            last[(slots >= 0) & tally.taken[slots]] = number
            on_call = number * ((slots >= 0) & ~tally.closed[slots])
        self.rounds = np.where(named > 0, named, np.maximum(last, on_call))
        self.overtaken = self.rounds < last  # an old sheet, for a record that was asked again

    def news(
        self, found: Comparison, statuses: np.ndarray, close: bool, name: str, by: str | None
    ) -> Recorded:
        replies = self._new_replies(found, statuses == REFUSED_ALL)
        statuses = self._new_statuses(statuses)
        closed = [
            sheet
            for tally, _, slots in self._by_round()
            for sheet in _sheets_out(self.standing, tally, tally.sheet[slots])
            if close
        ]
        new = (self.rows >= 0) & (replies.any(axis=1) | (statuses > 0))
        return Recorded(
            rows=self.rows[new],
            rounds=self.rounds[new],
            values=found.values[new],
            replies=replies[new],
            statuses=statuses[new],
            charges=self._charges(replies, statuses)[new],
            columns=found.redefined(self.standing),
            closed=tuple(closed),
            name=name,
            by=by,
        )

    def _new_replies(self, found: Comparison, refused_all: np.ndarray) -> np.ndarray:
        asked, heard = np.zeros(found.values.shape, dtype=bool), self.standing.replies[self.rows]
        for tally, mine, slots in self._by_round():
            asked[mine] = tally.plan.questions[slots]
            heard[mine] = np.where(asked[mine], tally.replies[slots], heard[mine])
        # A whole export has codes for gaps all over. Only in a cell that was asked is one a reply.
        replies = np.where(found.coded & asked, np.uint8(Cell.UNKNOWN), found.replies)
        unsettled = (self.standing.states[self.rows] == Cell.OPEN) | (asked & (heard == 0))
        replies[refused_all[:, None] & unsettled & (replies == 0)] = Cell.REFUSED
        replies[~np.isnan(found.known) | (replies == heard) | self.overtaken[:, None]] = 0
        replies[~np.isnan(found.values)] = Cell.ANSWERED
        return replies

    def _new_statuses(self, statuses: np.ndarray) -> np.ndarray:
        heard = self.standing.records[self.rows]
        settled = (heard == Record.EXCLUDED) | (self.overtaken & (statuses != Record.EXCLUDED))
        for tally, mine, slots in self._by_round():
            heard[mine] = tally.statuses[slots]
        old = settled | (statuses == heard) | (statuses == REFUSED_ALL)
        return np.where(old, np.uint8(0), statuses)

    def _charges(self, replies: np.ndarray, statuses: np.ndarray) -> np.ndarray:
        charges = np.zeros(len(self.rows))
        for tally, mine, slots in self._by_round():
            due = tally.billable(slots, replies[mine], statuses[mine])
            charges[mine] = tally.further_cost(slots, due)
        return charges

    def _by_round(self) -> Iterator[tuple[Tally, np.ndarray, np.ndarray]]:
        """Each round that is answered, with its rows among the answers and their slots."""
        for number in np.unique(self.rounds[self.rounds > 0]):
            tally, mine = self.standing.rounds[number - 1], self.rounds == number
            yield tally, mine, tally.slots(self.rows[mine])


def closing(standing: Standing, number: int | None) -> Recorded:
    """The event that closes every sheet of one round, or of all rounds."""
    if number is not None and not 1 <= number <= len(standing.rounds):
        raise AskwiseError(f"There is no round {number}: the campaign has {len(standing.rounds)}.")
    closed = [
        sheet
        for tally in standing.rounds
        if number in (None, tally.plan.number)
        for sheet in _sheets_out(standing, tally, tally.sheet)
    ]
    rows, cells = np.zeros(0, dtype=int), np.zeros((0, len(standing.names)), dtype=np.uint8)
    return Recorded(
        rows, rows, cells * 1.0, cells, cells[:, 0], rows * 1.0, (), tuple(closed), "", None
    )


def _sheets_out(standing: Standing, tally: Tally, sheets: np.ndarray) -> list[tuple[int, int]]:
    """Those of a plan's `sheets` on which something is pending."""
    out = tally.sheet[standing.pending(tally).any(axis=1)]
    return [(tally.plan.number, sheet) for sheet in np.intersect1d(out, sheets).tolist()]
