"""Which rows count as complete records, and which columns have yet to be seen."""

from dataclasses import replace

import numpy as np

from askwise.design import Design, State

_FEWEST_VALUES = 20  # of a column, for anything to be said about it
_FAR_FEWER = 0.25  # of the answers expected
_PRIOR_BLANKS = 10  # added to a round's questions, so that a small round's luck sets no standard


def known_counts(state: State) -> np.ndarray:
    """How many values each column has."""
    return np.asarray(len(state.y) - np.isnan(state.X).sum(axis=0))


def unseen_columns(state: State) -> list[str]:
    """The columns to be bought with almost no values, unless replies show that few can be had."""
    replies = known_counts(state) + state.empty.sum(axis=0)
    # One round's answers may have gone astray. After two, a column evidently cannot be had.
    rounds_tried = sum(state.tried[past.asked].any(axis=0) for past in state.rounds)
    given_up = (rounds_tried >= 2) & (state.tried.sum(axis=0) >= _FEWEST_VALUES)
    unseen = state.open.any(axis=0) & (replies < _FEWEST_VALUES) & ~given_up
    return [state.encoder.names[j] for j in np.flatnonzero(unseen)]


def no_longer_bought(state: State) -> np.ndarray:
    """Mask of the bought cells in columns that are no longer asked, which new records will lack."""
    return np.asarray(state.filled & ~state.askable)


def complete_design(state: State) -> Design:
    """The design under which a row is `observed` if it counts as a complete record.

    A row that was asked everything may have left some answers blank: a test that was never run is
    blank in new records too, so leaving such rows out would bias. It may not lack a column that
    its whole round went without.
    """
    lacking = state.open_first & ~state.filled
    counts = (state.complete | state.design.of_columns().selected) & state.design.bought
    full_rounds = []
    for past, skipped in zip(state.rounds, _skipped_columns(state), strict=True):
        counts &= ~(past.asked & lacking[:, skipped].any(axis=1))
        if not skipped.any():
            full_rounds.append(past)
    filled = state.open_first & counts[:, None]
    return replace(state, filled=filled, rounds=full_rounds).design.of_columns()


def _skipped_columns(state: State) -> np.ndarray:
    """Where far fewer values came back than were asked for, shape (n_rounds, n_features)."""
    asked, came, still_open = np.zeros((3, len(state.rounds), len(state.askable)))
    unassigned = np.array(state.filled.any(axis=1))
    for number, past in reversed(list(enumerate(state.rounds))):
        rows = np.flatnonzero(past.asked & unassigned)  # a row counts in the last round to ask it
        unassigned[rows] = False
        tried = state.tried[rows]
        asked[number] = tried.sum(axis=0)
        came[number] = (tried & state.filled[rows]).sum(axis=0)
        still_open[number] = (tried & state.open[rows]).sum(axis=0)
    best_rate = (came / (asked + _PRIOR_BLANKS)).max(axis=0, initial=0)
    # Where no round shows a column's response rate, its blanks are taken as final, unless few rows
    # have the column at all and nobody declined to give it.
    scarce = known_counts(state) < _FAR_FEWER * len(state.y)
    rate_is_known = came.sum(axis=0) >= _FEWEST_VALUES
    expected = np.where(rate_is_known, best_rate * asked, scarce * still_open)
    return np.asarray(came + 1 < _FAR_FEWER * expected)
