"""Round assignment: which round each row of answers replies to.

A check key or the user names the round. Otherwise it is the round that asked the record. Where
several did and the row could be a reply to more than one, the merge stops: a bill never rests on
a guess.
"""

from typing import NamedTuple

import numpy as np

from askwise.campaign.merge.diff import Diff
from askwise.campaign.round_state import RoundState
from askwise.campaign.state import CampaignState
from askwise.campaign.vocabulary import REFUSED_ALL, Cell, Record

_ATTEMPTS = (Record.UNREACHABLE, REFUSED_ALL)  # the statuses that it takes a call to learn
_EXCLUSIONS = (Record.EXCLUDED, Record.WITHDRAWN)


class Assignment(NamedTuple):
    """Arrays of shape (n_rows,), in which 0 stands for no round."""

    rounds: np.ndarray
    named: np.ndarray  # mask of the rows whose round a check key or the user named
    superseded: np.ndarray  # mask of the rows whose record a later round asked again
    rivals: np.ndarray  # another round that the row could as well answer


def assign_rounds(
    state: CampaignState, rows: np.ndarray, named: np.ndarray, diff: Diff, statuses: np.ndarray
) -> Assignment:
    """Assign each row to a round. `named` is the round that its check key or the user gives."""
    # Masks of shape (n_rounds + 1, n_rows). Their first row, for no round, stays false.
    taken, candidate, certain = np.zeros((3, len(state.rounds) + 1, len(rows)), dtype=bool)
    for number, round in reversed(list(enumerate(state.rounds, start=1))):
        slots = round.slots(rows)
        printed = (slots >= 0) & round.plan.with_reserves
        # A reserve that was on no sheet is in a file of other records by chance.
        offered = round.plan.with_reserves or bool((slots >= 0).all())
        called = _called_reserves(round, slots, diff, statuses, offered)
        taken[number] = (slots >= 0) & round.taken[slots]
        certain[number] = (taken[number] | called | printed) & (named == number)
        candidate[number] = taken[number]
        if offered and (number == len(state.rounds) or state.pending(round).any()):
            free = ~round.closed[slots] & (printed | ~taken.any(axis=0))
            candidate[number] |= called & free
    rounds, rivals = _last(candidate), np.zeros(len(rows), dtype=int)
    is_named = _last(certain) > 0
    if len(several := np.flatnonzero((candidate.sum(axis=0) > 1) & ~is_named)):
        holds_file = np.asarray(candidate[:, candidate.any(axis=0)].all(axis=1))
        rounds[several], rivals[several] = _choose(
            state,
            rows[several],
            candidate[:, several],
            holds_file,
            diff.said[several],
            statuses[several],
            named[several] > 0,
        )
    rounds = np.where(is_named, named, rounds)
    return Assignment(rounds, is_named, rounds < _last(taken), rivals)


def _choose(
    state: CampaignState,
    rows: np.ndarray,
    candidate: np.ndarray,
    holds_file: np.ndarray,
    said: np.ndarray,
    statuses: np.ndarray,
    named_another: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The round and the rival round of rows whose record several rounds asked.

    `holds_file` marks the rounds that asked every record of the file, and `named_another` the rows
    of a file that is said to answer a round without them.
    """
    slots = [round.slots(rows) for round in state.rounds]
    questions = [
        round.plan.questions[at] & asked[:, None]
        for round, at, asked in zip(state.rounds, slots, candidate[1:], strict=True)
    ]
    said = said * np.any(questions, axis=0)
    tried = np.isin(statuses, (*_ATTEMPTS, *_EXCLUSIONS))
    addresses, first_reply, repeats = np.zeros((3, *candidate.shape), dtype=bool)
    for number, round in enumerate(state.rounds, start=1):
        at, asked = slots[number - 1], questions[number - 1]
        replies, status = round.replies[at], round.statuses[at]
        addressed = asked & ((said > 0) | tried[:, None])
        addresses[number] = addressed.any(axis=1)
        first_reply[number] = (addressed & (replies == 0)).any(axis=1) & (status == 0)
        refused = (statuses == REFUSED_ALL) & (replies == Cell.REFUSED).any(axis=1)
        same_status = ~tried | refused | (statuses == status)
        same_cells = ((said == 0) | (said == replies)).all(axis=1)
        repeats[number] = addresses[number] & same_status & same_cells

    # A row that says nothing only tells which sheet to close: that of the file's round.
    rounds = _last(candidate)
    for better in (candidate & holds_file[:, None], addresses, first_reply | repeats):
        rounds = np.where(better.any(axis=0), _last(better), rounds)
    rounds = np.where(named_another & repeats.any(axis=0), _last(repeats), rounds)

    each = np.arange(len(rows))
    possible = first_reply | repeats
    possible[_last(addresses), each] = True  # as a correction of the latest reply
    possible[rounds, each] = False
    only_round_of_file = holds_file[rounds] & (holds_file.sum() == 1)
    return rounds, _last(possible) * (first_reply[rounds, each] & ~only_round_of_file)


def _called_reserves(
    round: RoundState, slots: np.ndarray, diff: Diff, statuses: np.ndarray, offered: bool
) -> np.ndarray:
    """Mask of the rows in which a reserve replies. A correction of a known value is no reply."""
    called = (slots >= 0) & ~round.taken[slots]
    at = np.flatnonzero(called)
    said = diff.has_value[at] | (diff.words[at] > 0) | (diff.gap_codes[at] & offered)
    said &= round.plan.questions[slots[at]] & np.isnan(diff.known[at])
    tried = (*_ATTEMPTS, *_EXCLUSIONS) if round.plan.with_reserves else _ATTEMPTS
    called[at] = said.any(axis=1) | np.isin(statuses[at], tried)
    return np.asarray(called)


def _last(by_round: np.ndarray) -> np.ndarray:
    """For each row, the last round that the mask marks, or 0."""
    return np.asarray((by_round * np.arange(len(by_round))[:, None]).max(axis=0))
