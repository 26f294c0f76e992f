"""Which rows can stand for complete records, and which columns have yet to be seen."""

from dataclasses import replace

import numpy as np

from askwise.campaign import Status
from askwise.design.design import bought
from askwise.design.evidence import Evidence

_FEWEST_VALUES = 20  # of a column, for anything to be said about it
_FAR_FEWER = 0.25  # of the answers expected
_DOUBTED_ROWS = 10  # count as unanswered, so that a small round's luck sets no standard


def known_counts(evidence: Evidence) -> np.ndarray:
    """How many values each column has."""
    return np.asarray(len(evidence.y) - np.isnan(evidence.X).sum(axis=0))


def unseen_columns(evidence: Evidence, books: Status) -> list[str]:
    """The columns to be bought with almost no values, unless replies show that few can be had."""
    declined = {column.name: column.refused + column.unknown for column in books.columns}
    names = evidence.encoder.names
    told = known_counts(evidence) + [declined.get(name, 0) for name in names]
    return [names[j] for j in np.flatnonzero(evidence.open.any(axis=0) & (told < _FEWEST_VALUES))]


def no_longer_bought(evidence: Evidence) -> np.ndarray:
    """The bought cells of columns that are no longer asked for, which new records will lack."""
    return np.asarray(evidence.filled & ~evidence.askable)


def as_complete_as_can_be(evidence: Evidence) -> tuple[np.ndarray, Evidence]:
    """The rows that count as complete, and the evidence of the purchases that made them so.

    A row may have left answers blank: a test that was never run is blank in new records too, and
    leaving such rows out would bias. It may not lack a column that its whole round went without.
    """
    lacking = evidence.open_first & ~evidence.filled
    counts = np.any([evidence.complete, *(past.asked for past in evidence.rounds)], axis=0)
    counts &= bought(evidence)
    full_rounds = []
    for past, skipped in zip(evidence.rounds, _skipped_columns(evidence), strict=True):
        counts &= ~(past.asked & lacking[:, skipped].any(axis=1))
        if not skipped.any():
            full_rounds.append(past)
    completed = replace(evidence, filled=evidence.filled & counts[:, None], rounds=full_rounds)
    return np.flatnonzero(counts), completed


def _skipped_columns(evidence: Evidence) -> np.ndarray:
    """Rounds by columns: where far fewer values came than could have.

    The column was not asked for then, or its answers have not come back.
    """
    shape = len(evidence.rounds), len(evidence.askable)
    wanted, came, still_open = np.zeros((3, *shape))
    untold = np.array(evidence.filled.any(axis=1))
    for number, past in reversed(list(enumerate(evidence.rounds))):
        rows = np.flatnonzero(past.asked & untold)  # a row speaks for the last round that asked it
        untold[rows] = False
        wanted[number] = evidence.open_first[rows].sum(axis=0)
        came[number] = evidence.filled[rows].sum(axis=0)
        still_open[number] = evidence.open[rows].sum(axis=0)
    best_rate = (came / (wanted + _DOUBTED_ROWS)).max(axis=0, initial=0)
    # Where no round shows what can be had, a column's gaps are taken to be for good, unless few
    # rows have it at all and nobody declined to give it.
    scarce = known_counts(evidence) < _FAR_FEWER * len(evidence.y)
    shown = came.sum(axis=0) >= _FEWEST_VALUES
    expected = np.where(shown, best_rate * wanted, scarce * still_open)
    return np.asarray(came + 1 < _FAR_FEWER * expected)
