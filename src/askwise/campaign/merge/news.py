"""What is new in a set of answers, and what it costs.

Whatever the campaign has heard before is left out here, which makes a merge safe to repeat.
"""

from collections.abc import Iterator

import numpy as np

from askwise.campaign.events import Listing, Recorded
from askwise.campaign.merge.attributing import attribute
from askwise.campaign.merge.comparing import Comparison
from askwise.campaign.merge.echoes import corrected
from askwise.campaign.round_state import RoundState
from askwise.campaign.state import CampaignState
from askwise.campaign.vocabulary import REFUSED_ALL, REINSTATED, Cell, Record
from askwise.errors import AskwiseError


class Delivery:
    """Rows of answers, each tied to the round that it answers, or to round 0 if there is none.

    Attributes:
        untaken: The cells that differ from the campaign's, and leave it as it is.
        still_excluded: The rows that are called active, and stay excluded.
    """

    def __init__(
        self,
        state: CampaignState,
        rows: np.ndarray,
        named: np.ndarray,
        found: Comparison,
        statuses: np.ndarray,
        overwrite: bool,
    ) -> None:
        self.state, self.rows, self.overwrite = state, rows, overwrite
        self.found, self.statuses = found, statuses
        self.known = ~np.isnan(found.known)
        fills = ~np.isnan(found.values) & ~self.known
        revived = fills & corrected(state, rows, found)  # values that were withdrawn
        fresh = (fills & ~revived).any(axis=1)
        self.rounds, self.overtaken, self.passed_over, self.gists = attribute(
            state, rows, named, found, statuses, fresh
        )
        asked, self.heard = np.zeros(found.values.shape, dtype=bool), state.replies[rows]
        for tally, mine, slots in self._by_round():
            asked[mine] = tally.plan.questions[slots]
            self.heard[mine] = np.where(asked[mine], tally.replies[slots], self.heard[mine])
        self.awaited = asked & (self.heard == 0)
        # A whole export has codes for gaps all over. Only in a cell that was asked is one a reply.
        self.words = np.where(found.coded & asked, np.uint8(Cell.UNKNOWN), found.replies)
        self.new_words = (self.words > 0) & (self.words != self.heard) & ~self.overtaken[:, None]
        self.withdrawn, self.untaken = self._words_against_values()
        if not overwrite:
            self.untaken |= revived & ~self.awaited
        active = (statuses == REINSTATED) & (state.records[rows] >= Record.EXCLUDED)
        self.reinstated, self.still_excluded = active & overwrite, active & (not overwrite)

    def news(self, close: bool, name: str, by: str | None) -> Recorded:
        values, ours = self.found.values, self.rows >= 0
        values[self.untaken] = np.nan
        replies, statuses = self._new_replies(values), self._new_statuses()
        closed = [
            sheet
            for tally, _, slots in self._by_round()
            for sheet in _sheets_out(self.state, tally, tally.sheet[slots])
            if close
        ]
        new = ours & (replies.any(axis=1) | (statuses > 0))
        return Recorded(
            rows=self.rows[new],
            rounds=self.rounds[new],
            values=values[new],
            replies=replies[new],
            statuses=statuses[new],
            charges=self._charges(replies, statuses)[new],
            columns=self.found.redefined(self.state),
            closed=tuple(closed),
            name=name,
            by=by,
            listing=Listing(self.rows[ours], self.rounds[ours], self.gists[ours]),
            withdrawn=self.withdrawn[new] if self.withdrawn.any() else None,
            reinstated=tuple(self.rows[self.reinstated].tolist()),
        )

    def _words_against_values(self) -> tuple[np.ndarray, np.ndarray]:
        """The cells in which a word withdraws an answer, and those in which the value stays."""
        against = (self.words > 0) & self.known & ~self.awaited
        if not self.overwrite:
            return np.zeros_like(against), against & self.new_words
        answers = self.state.replies[self.rows] == Cell.ANSWERED
        answers &= self.state.gaps_first[self.rows]
        # An export that lags behind has NA where an answer is, and a blank erases nothing.
        withdrawn = against & self.new_words & answers & ~self.found.coded
        return withdrawn, against & ~withdrawn

    def _new_replies(self, values: np.ndarray) -> np.ndarray:
        """A question's first reply is news even if the value has come in some other way."""
        replies = self.words * (self.new_words & (~self.known | self.awaited | self.withdrawn))
        if (refused := (self.statuses == REFUSED_ALL) & ~self.overtaken).any():
            unsettled = (self.state.states[self.rows] == Cell.OPEN) | self.awaited
            replies[refused[:, None] & unsettled & (self.words == 0)] = Cell.REFUSED
        replies[~np.isnan(values) | (self.found.valued & self.awaited)] = Cell.ANSWERED
        return np.asarray(replies)

    def _new_statuses(self) -> np.ndarray:
        records = self.state.records[self.rows]
        heard = records.copy()
        for tally, mine, slots in self._by_round():
            heard[mine] = tally.statuses[slots]
        unreachable = (self.statuses == Record.UNREACHABLE) & (heard != Record.UNREACHABLE)
        unreachable &= ~self.overtaken & (records < Record.EXCLUDED)
        final = np.isin(self.statuses, (Record.EXCLUDED, Record.WITHDRAWN))
        return np.asarray(self.statuses * (unreachable | (final & (self.statuses > records))))

    def _charges(self, replies: np.ndarray, statuses: np.ndarray) -> np.ndarray:
        charges = np.zeros(len(self.rows))
        for tally, mine, slots in self._by_round():
            due = tally.billable(slots, replies[mine], statuses[mine])
            charges[mine] = tally.further_cost(slots, due)
        return charges

    def _by_round(self) -> Iterator[tuple[RoundState, np.ndarray, np.ndarray]]:
        """Each round that is answered, with its rows among the answers and their slots."""
        for number in np.unique(self.rounds[self.rounds > 0]):
            tally, mine = self.state.rounds[number - 1], self.rounds == number
            yield tally, mine, tally.slots(self.rows[mine])


def check_round(state: CampaignState, number: int | None) -> None:
    if number is not None and not 1 <= number <= len(state.rounds):
        raise AskwiseError(f"There is no round {number}: the campaign has {len(state.rounds)}.")


def closing(state: CampaignState, number: int | None) -> Recorded:
    """The event that closes every sheet of one round, or of all rounds."""
    check_round(state, number)
    closed = [
        sheet
        for tally in state.rounds
        if number in (None, tally.plan.number)
        for sheet in _sheets_out(state, tally, tally.sheet)
    ]
    rows, cells = np.zeros(0, dtype=int), np.zeros((0, len(state.names)), dtype=np.uint8)
    return Recorded(
        rows, rows, cells * 1.0, cells, cells[:, 0], rows * 1.0, (), tuple(closed), "", None
    )


def _sheets_out(
    state: CampaignState, tally: RoundState, sheets: np.ndarray
) -> list[tuple[int, int]]:
    """Those of a plan's `sheets` from which a reply may still come."""
    out = tally.sheet[state.outstanding(tally).any(axis=1)]
    return [(tally.plan.number, sheet) for sheet in np.intersect1d(out, sheets).tolist()]
