"""Warnings about a table that is taken in all the same."""

import warnings

import numpy as np
import polars as pl

from askwise.campaign.merge.comparing import Comparison
from askwise.campaign.merge.news import Delivery
from askwise.campaign.rendering import as_words
from askwise.campaign.state import CampaignState
from askwise.data import Column, likely_code, usual_span
from askwise.errors import AskwiseWarning
from askwise.text import counted, listed

_ENOUGH_FOR_A_TAIL = 200  # values
_KNOWN = (
    "The campaign has a value there. 'unknown' with --overwrite withdraws an answer, though not a "
    "value of the table's own."
)
_WITHDRAWN = "That value was withdrawn, and --overwrite brings it back."


def warn(message: str) -> None:
    warnings.warn(message, AskwiseWarning, stacklevel=3)


def warn_of_news(name: str, new_values: dict[str, list[str]], ignored: list[str]) -> None:
    for column, values in new_values.items():
        warn(
            f"New in column {column!r}: {listed(values)}. If that is a typing mistake, undo, "
            "correct it and try again."
        )
    if ignored:
        warn(f"Ignored in {name}, since the campaign has no such column: {listed(ignored)}.")


def warn_of_values(name: str, found: Comparison, state: CampaignState) -> None:
    """A vendor's -1 for "no hit" and a slip of the finger are fine numbers to learn from."""
    codes: dict[float, list[str]] = {}
    for j, column in enumerate(found.columns):
        new = _known(found.values[:, j])
        if column.kind not in ("numeric", "date") or not len(new):
            continue
        old = _known(state.X[:, j])
        code = likely_code(np.concatenate([old, new])) if column.kind == "numeric" else None
        if code is not None and code not in old:
            codes.setdefault(code, []).append(column.name)
        if not state.settings.schema.has_range(column.name) or column.kind == "date":
            if code is not None:
                old, new = old[old != code], new[new != code]
            _warn_of_slips(name, column, old, new)
    for code, names in codes.items():
        warn(
            f"In {name}, {code:.0f} stands apart from the other values of {listed(names)}, and "
            f"counts as a value. If it means unknown, undo and give --missing={code:.0f}."
        )


def _known(column: np.ndarray) -> np.ndarray:
    values = column.copy()  # one pass over a matrix's column, which is the slow part
    return np.asarray(values[~np.isnan(values)])


def _warn_of_slips(name: str, column: Column, old: np.ndarray, new: np.ndarray) -> None:
    if len(old):  # most values are near the known ones, which spares sorting the column
        reach = 2 * np.ptp(old)
        suspects = new[(new < old.min() - reach) | (new > old.max() + reach)]
    else:
        suspects = new
    if not len(suspects):
        return
    low, high = usual_span(np.concatenate([old, new]), strays=len(suspects))
    # A few values have yet to show how long their tail is.
    reach = (high - low) * _ENOUGH_FOR_A_TAIL / (len(old) + len(new))
    if len(far := np.unique(suspects[(suspects < low - reach) | (suspects > high + reach)])):
        first, last = as_words(column, np.array([low, high]))
        warn(
            f"In {name}, column {column.name!r} has {listed(as_words(column, far))}, far from the "
            f"rest, which run from {first} to {last}. If that is a mistake, undo, correct it and "
            "try again."
        )


def warn_of_repeats(name: str, delivery: Delivery, close: bool) -> None:
    """Only whoever sent for a file knows whether the same words were really given again."""
    spoke = delivery.found.replies.any(axis=1) | delivery.found.coded.any(axis=1)
    spoke |= (delivery.statuses > 0) | close
    for number in np.unique(delivery.passed_over[spoke & (delivery.passed_over > 0)]):
        tally = delivery.state.rounds[number - 1]
        slots = tally.slots(delivery.rows[spoke & (delivery.passed_over == number)])
        if count := int(tally.waiting[slots].any(axis=1).sum()):
            warn(
                f"For {counted(count, 'record')} of round {number}, {name} repeats an earlier "
                f"merge, and does not count as a reply. If it is one, merge it with --round "
                f"{number} (in Python, round={number})."
            )


def warn_of_untaken(name: str, delivery: Delivery, ids: pl.Series) -> None:
    for cells, why in ((delivery.known, _KNOWN), (~delivery.known, _WITHDRAWN)):
        at, columns = np.nonzero(delivery.untaken & cells)
        if len(at):
            example = f"{delivery.state.names[columns[0]]!r} of {ids[int(at[0])]}"
            warn(f"Not taken from {name}: {counted(len(at), 'cell')}, such as {example}. {why}")
    if delivery.still_excluded.any():
        warn(
            f"Still excluded, though active in {name}: "
            f"{listed(ids.filter(delivery.still_excluded))}. --overwrite takes an exclusion back."
        )
