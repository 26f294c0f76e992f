"""Which round each row of answers replies to."""

from typing import NamedTuple

import numpy as np

from askwise.campaign.events import Listing
from askwise.campaign.merge.comparing import Comparison
from askwise.campaign.round_state import RoundState
from askwise.campaign.state import CampaignState
from askwise.campaign.vocabulary import REFUSED_ALL, Cell, Record

_HASH_BASE = 0x9E3779B97F4A7C15  # gists are saved, so it must never change


class Attribution(NamedTuple):
    rounds: np.ndarray  # 0 where no plan asked
    overtaken: np.ndarray  # the rows of an old sheet or file, whose record was asked again
    passed_over: np.ndarray  # the round that a row would answer if it were no repeat, or 0
    gists: np.ndarray  # as a `Listing` keeps them


def attribute(
    state: CampaignState,
    rows: np.ndarray,
    named: np.ndarray,
    found: Comparison,
    statuses: np.ndarray,
    fresh: np.ndarray,
) -> Attribution:
    """A row answers the round `named` for it, if that has its record.

    Otherwise it answers the last round that took the record, or that calls it from the reserve.
    A row of a file that was merged before stays with its round, unless it is `fresh`.
    """
    sure, newest, last = np.zeros((3, len(rows)), dtype=int)
    for number, tally in enumerate(state.rounds, start=1):
        slots = tally.slots(rows)
        taken = (slots >= 0) & tally.taken[slots]
        # Among records from elsewhere, a reserve that was on no sheet has come by chance.
        offered = tally.plan.with_reserves or bool((slots[rows >= 0] >= 0).all())
        called = _called(tally, slots, found, statuses, offered)
        printed = (slots >= 0) & tally.plan.with_reserves
        sure[(taken | called | printed) & (named == number)] = number
        last[taken] = newest[taken] = number
        if offered and (number == len(state.rounds) or state.pending(tally).any()):
            newest[called & ~tally.closed[slots]] = number
    rounds, place, gists = newest.copy(), state.places(rows), _gists(found, statuses)
    for listing in state.listings:
        at, earlier = _repeated(listing, place, gists, newest)
        rounds[at] = earlier
    rounds = np.where(sure > 0, sure, np.where(fresh, newest, rounds))
    return Attribution(rounds, rounds < last, newest * ((sure == 0) & (rounds < newest)), gists)


def _called(
    tally: RoundState, slots: np.ndarray, found: Comparison, statuses: np.ndarray, offered: bool
) -> np.ndarray:
    """The reserves that reply. A correction is no reply, and an exclusion needs no call."""
    called = (slots >= 0) & ~tally.taken[slots]
    at = np.flatnonzero(called)
    said = found.valued[at] | (found.replies[at] > 0) | (found.coded[at] & offered)
    said &= tally.plan.questions[slots[at]] & np.isnan(found.known[at])
    tried = (
        Record.UNREACHABLE,
        REFUSED_ALL,
        *[Record.EXCLUDED, Record.WITHDRAWN] * tally.plan.with_reserves,
    )
    called[at] = said.any(axis=1) | np.isin(statuses[at], tried)
    return np.asarray(called)


def _gists(found: Comparison, statuses: np.ndarray) -> np.ndarray:
    """What each row says, as a number that survives renaming, sorting and saving the file anew."""
    words = np.where(found.coded, np.uint8(Cell.UNKNOWN), found.replies)
    said = np.where(found.valued, np.uint8(Cell.ANSWERED), words)
    weights = np.full(said.shape[1], _HASH_BASE, dtype=np.uint64).cumprod()
    return np.asarray(np.einsum("ij,j->i", said, weights) + statuses)


def _repeated(
    listing: Listing, place: np.ndarray, gists: np.ndarray, newest: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The rows that were carried over from an earlier file, and the rounds that they answered.

    One row cannot tell, since a record that is asked again may well say the same. The file can:
    it holds all of the earlier one, or rows of it that nobody has asked for again.
    """
    listed = place[listing.rows] >= 0
    at, rounds = place[listing.rows[listed]], listing.rounds[listed]
    alike = gists[at] == listing.gists[listed]
    carried = alike.sum() == len(listing.rows) or (alike & (newest[at] <= rounds)).any()
    return at[alike & carried], rounds[alike & carried]
