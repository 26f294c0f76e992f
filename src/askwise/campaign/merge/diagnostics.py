"""Notices about a table that is taken in all the same: typing mistakes, codes and outliers."""

from collections import defaultdict

import numpy as np

from askwise.campaign.merge.diff import Diff
from askwise.campaign.rendering import as_words
from askwise.campaign.state import CampaignState
from askwise.data import Column, likely_codes, usual_span
from askwise.notices import Option, notify
from askwise.text import listed

_VALUES_FOR_A_TAIL = 200  # with fewer, the fence for outliers widens in proportion
_IF_A_MISTAKE = "If that is a mistake, undo, correct it and try again."


def notify_of_new_categories(new_categories: dict[str, list[str]]) -> None:
    for column, values in new_categories.items():
        notify("new-category", f"New in column {column!r}: {listed(values)}. {_IF_A_MISTAKE}")


def notify_of_ignored_columns(name: str, ignored: list[str]) -> None:
    if ignored:
        message = f"Ignored in {name}, since the campaign has no such column: {listed(ignored)}."
        notify("ignored-columns", message)


def notify_of_odd_values(name: str, diff: Diff, state: CampaignState) -> None:
    """Point out likely codes, such as a vendor's -1 for "no hit", and outliers."""
    columns_by_code = defaultdict(list)
    for j, column in enumerate(diff.columns):
        new = _without_gaps(diff.values[:, j])
        if column.kind not in ("numeric", "date") or not len(new):
            continue
        old = _without_gaps(state.X[:, j])
        codes = likely_codes(np.concatenate([old, new])) if column.kind == "numeric" else []
        for code in codes:
            if code not in old:
                columns_by_code[code].append(column.name)
        if not state.settings.schema.has_range(column.name) or column.kind == "date":
            if codes:
                old, new = old[~np.isin(old, codes)], new[~np.isin(new, codes)]
            _notify_of_outliers(name, column, old, new)
    for code, names in columns_by_code.items():
        notify(
            "likely-code",
            f"In {name}, {code:.0f} stands apart from the other values of {listed(names)}, and "
            "counts as a value.",
            Option(
                "If it means unknown, undo and try again. This time",
                "missing",
                {name: [int(code)] for name in names},
            ),
        )


def _without_gaps(column: np.ndarray) -> np.ndarray:
    values = column.copy()  # a matrix's column is strided, so read it only once
    return np.asarray(values[~np.isnan(values)])


def _notify_of_outliers(name: str, column: Column, old: np.ndarray, new: np.ndarray) -> None:
    suspects = new
    if len(old):  # most values are near the known ones, which spares sorting the column
        reach = 2 * np.ptp(old)
        suspects = new[(new < old.min() - reach) | (new > old.max() + reach)]
    if not len(suspects):
        return
    low, high = usual_span(np.concatenate([old, new]), strays=len(suspects))
    reach = (high - low) * _VALUES_FOR_A_TAIL / (len(old) + len(new))
    if len(far := np.unique(suspects[(suspects < low - reach) | (suspects > high + reach)])):
        first, last = as_words(column, np.array([low, high]))
        notify(
            "outlier",
            f"In {name}, column {column.name!r} has {listed(as_words(column, far))}, far from the "
            f"rest, which run from {first} to {last}. {_IF_A_MISTAKE}",
        )
