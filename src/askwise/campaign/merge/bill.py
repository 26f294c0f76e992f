"""Which replies in a table of answers are new, and what they cost.

Whatever the campaign has recorded before is left out here, which makes a merge safe to repeat.
"""

from collections.abc import Iterator

import numpy as np

from askwise.campaign.events import Recorded
from askwise.campaign.merge.diff import Diff
from askwise.campaign.merge.rounds import Assignment
from askwise.campaign.round_state import RoundState
from askwise.campaign.state import CampaignState
from askwise.campaign.vocabulary import REFUSED_ALL, REINSTATED, Cell, Record
from askwise.errors import AskwiseError


class Replies:
    """Rows of answers, set against what each one's round has had so far.

    Attributes:
        not_taken: Mask of the cells that differ from the campaign's, and leave it as it is.
        blank_codes: Mask of the asked cells whose code for a gap counts as a blank.
        still_excluded: Mask of the rows whose status is "active", and that stay excluded.
    """

    def __init__(
        self,
        state: CampaignState,
        rows: np.ndarray,
        assignment: Assignment,
        diff: Diff,
        statuses: np.ndarray,
        overwrite: bool,
    ) -> None:
        self.state, self.rows, self.diff, self.statuses = state, rows, diff, statuses
        self.rounds, self.superseded = assignment.rounds, assignment.superseded
        self.known = ~np.isnan(diff.known)
        asked, earlier = np.zeros(diff.values.shape, dtype=bool), state.replies[rows]
        for round, mine, slots in self._by_round():
            asked[mine] = round.plan.questions[slots]
            earlier[mine] = np.where(asked[mine], round.replies[slots], earlier[mine])
        self.awaited = asked & (earlier == 0)

        # A code for a gap means "unknown" in a cell that was asked. But a file that has such codes
        # for records which nobody asked is an export, and writes every blank that way.
        is_export = diff.gap_codes[self.rounds == 0].any()
        codes_reply = asked & (assignment.named | (not is_export))[:, None]
        self.blank_codes = diff.gap_codes & self.awaited & ~codes_reply
        self.words = np.where(diff.gap_codes & codes_reply, np.uint8(Cell.UNKNOWN), diff.words)
        self.new_words = (self.words > 0) & (self.words != earlier) & ~self.superseded[:, None]

        over_value = (self.words > 0) & self.known & ~self.awaited
        if overwrite:
            # Only an answer can be withdrawn, and only by a word: an old export has NA there.
            bought = (state.replies[rows] == Cell.ANSWERED) & state.gaps_first[rows]
            self.withdrawn = over_value & self.new_words & bought & ~diff.gap_codes
            self.not_taken = over_value & ~self.withdrawn
        else:
            self.withdrawn = np.zeros_like(over_value)
            withdrawn_before = diff.corrected(state, rows) & ~self.known & ~self.awaited
            self.not_taken = (over_value & self.new_words) | withdrawn_before

        called_active = (statuses == REINSTATED) & (state.records[rows] >= Record.EXCLUDED)
        self.reinstated = called_active & overwrite
        self.still_excluded = called_active & (not overwrite)

    def event(self, close: bool, name: str, by: str | None) -> Recorded:
        """The ledger's event for what is new."""
        values = np.where(self.not_taken, np.nan, self.diff.values)
        replies, statuses = self._new_replies(values), self._new_statuses()
        charges, closed = np.zeros(len(self.rows)), []
        for round, mine, slots in self._by_round():
            due = round.billable(slots, replies[mine], statuses[mine])
            charges[mine] = round.further_cost(slots, due)
            if close:
                closed += _sheets_out(self.state, round, round.sheet[slots])
        new = replies.any(axis=1) | (statuses > 0)
        return Recorded(
            rows=self.rows[new],
            rounds=self.rounds[new],
            values=values[new],
            replies=replies[new],
            statuses=statuses[new],
            charges=charges[new],
            columns=self.diff.changed_columns(self.state.columns),
            closed=tuple(closed),
            name=name,
            by=by,
            withdrawn=self.withdrawn[new] if self.withdrawn.any() else None,
            reinstated=tuple(self.rows[self.reinstated].tolist()),
        )

    def _new_replies(self, values: np.ndarray) -> np.ndarray:
        """The `Cell` of each new reply, or 0. A first reply counts even if its value is known."""
        replies = self.words * (self.new_words & (~self.known | self.awaited | self.withdrawn))
        if (refused := (self.statuses == REFUSED_ALL) & ~self.superseded).any():
            unsettled = (self.state.states[self.rows] == Cell.OPEN) | self.awaited
            replies[refused[:, None] & unsettled & (self.words == 0)] = Cell.REFUSED
        replies[~np.isnan(values) | (self.diff.has_value & self.awaited)] = Cell.ANSWERED
        return np.asarray(replies)

    def _new_statuses(self) -> np.ndarray:
        records = self.state.records[self.rows]
        earlier = records.copy()
        for round, mine, slots in self._by_round():
            earlier[mine] = round.statuses[slots]
        unreachable = (self.statuses == Record.UNREACHABLE) & (earlier != Record.UNREACHABLE)
        unreachable &= ~self.superseded & (records < Record.EXCLUDED)
        final = np.isin(self.statuses, (Record.EXCLUDED, Record.WITHDRAWN))
        return np.asarray(self.statuses * (unreachable | (final & (self.statuses > records))))

    def _by_round(self) -> Iterator[tuple[RoundState, np.ndarray, np.ndarray]]:
        """Each round that is answered, with the mask of its rows, and their slots in it."""
        for number in np.unique(self.rounds[self.rounds > 0]):
            round, mine = self.state.rounds[number - 1], self.rounds == number
            yield round, mine, round.slots(self.rows[mine])


def check_round(state: CampaignState, number: int | None) -> None:
    if number is not None and not 1 <= number <= len(state.rounds):
        raise AskwiseError(f"There is no round {number}: the campaign has {len(state.rounds)}.")


def closing(state: CampaignState, number: int | None) -> Recorded:
    """The event that closes every sheet of one round, or of all rounds."""
    check_round(state, number)
    closed = [
        sheet
        for round in state.rounds
        if number in (None, round.plan.number)
        for sheet in _sheets_out(state, round, round.sheet)
    ]
    no_cells = (0, len(state.names))
    return Recorded(
        rows=np.zeros(0, dtype=int),
        rounds=np.zeros(0, dtype=int),
        values=np.zeros(no_cells),
        replies=np.zeros(no_cells, dtype=np.uint8),
        statuses=np.zeros(0, dtype=np.uint8),
        charges=np.zeros(0),
        columns=(),
        closed=tuple(closed),
        name="",
        by=None,
    )


def _sheets_out(
    state: CampaignState, round: RoundState, sheets: np.ndarray
) -> list[tuple[int, int]]:
    """Those of a round's `sheets` from which a reply may still come, as (round, sheet)."""
    out = round.sheet[state.outstanding(round).any(axis=1)]
    return [(round.plan.number, sheet) for sheet in np.intersect1d(out, sheets).tolist()]
