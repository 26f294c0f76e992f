"""Which record each row of answers belongs to."""

from typing import NamedTuple

import numpy as np
import polars as pl

from askwise.campaign.merge.headers import sheet_headers
from askwise.campaign.state import CampaignState
from askwise.campaign.vocabulary import Cell
from askwise.data import as_text
from askwise.data.ids import (
    altered,
    check_distinct,
    check_keys,
    find,
    find_lookalikes,
    find_records,
    id_text,
    round_of,
)
from askwise.errors import AskwiseError
from askwise.files.problems import Problems

_MOST_ROUNDS_TRACED = 5  # tracing a stray key to its record takes a pass over the table per round


class Matches(NamedTuple):
    ids: pl.Series
    rows: np.ndarray  # in the table, or -1 where the ID is unknown or in doubt
    unknown: np.ndarray  # the IDs that resemble none of the table's
    keyed: np.ndarray  # the round that the row's check key names, or 0


def match_records(state: CampaignState, frame: pl.DataFrame, problems: Problems) -> Matches:
    """Find each row's record, noting the IDs that were altered, swapped or repeated."""
    known, given = state.id_texts, frame[state.settings.id_column]
    ids = id_text(given)
    rows = find_records(known, ids, state.ids.dtype.is_numeric())
    keyed, doubtful = _check_keys(state, frame, ids, rows, problems)
    if not state.ids.dtype.is_numeric() and not keyed.all():
        twins = _lost_zeros(state, ids, rows, given.dtype.is_numeric())
        twins[keyed > 0] = -1
        problems.add(twins >= 0, lambda row: altered(ids[row], known[int(twins[row])]))
        doubtful |= twins >= 0
    if given.dtype.is_float() and not state.ids.dtype.is_float():
        rounded = np.spacing(np.abs(given.to_numpy())) > 1
        problems.add(rounded, lambda row: f"the ID {ids[row]} is too long for a float. Use text.")
        doubtful |= rounded
    unknown = (rows < 0) & ~doubtful & ids.is_not_null().to_numpy()
    rows[doubtful] = -1
    # An ID in doubt may well repeat another, and saying so too would only confuse.
    found = known.gather(rows.clip(min=0)).zip_with(pl.Series(rows >= 0), ids)
    check_distinct(found, problems, among=rows >= 0)
    return Matches(ids, rows, unknown, keyed)


def _check_keys(
    state: CampaignState, frame: pl.DataFrame, ids: pl.Series, rows: np.ndarray, problems: Problems
) -> tuple[np.ndarray, np.ndarray]:
    """The round that each key names, and the rows whose key is not their ID's."""
    check, _ = sheet_headers(state)
    if check not in frame.columns:
        return np.zeros(len(rows), dtype=int), np.zeros(len(rows), dtype=bool)
    keys = as_text(frame[check]).str.to_lowercase()
    keyed, fingerprint = round_of(keys), state.start.fingerprint
    expected = check_keys(fingerprint, keyed, rows.clip(min=0))
    wrong = (keyed > 0) & ((rows < 0) | (keys != expected).fill_null(False).to_numpy())
    suspects = np.full(len(rows), -1)
    for number in np.unique(keyed[wrong])[:_MOST_ROUNDS_TRACED]:
        owners = find(check_keys(fingerprint, number, np.arange(len(state.X))), keys)
        suspects = np.where(wrong & (owners >= 0), owners, suspects)
    # Sheets of this campaign have keys that are right, or that belong to other rows.
    if wrong.any() and wrong.sum() == (keyed > 0).sum() and (suspects[wrong] < 0).mean() >= 0.5:
        raise AskwiseError(
            f"{problems.table.name} is a sheet of another campaign: its check keys are not this "
            f"one's. Merge it there or, to take its answers in here, delete its column {check!r}."
        )

    def describe(row: int) -> str:
        owner = state.id_texts[int(suspects[row])] if suspects[row] >= 0 else None
        if owner is None:
            return f"the check key {keys[row]!r} is not that of the ID {ids[row]!r}. Put it back."
        return (
            f"the ID is {ids[row] or ''!r}, but the check key is that of {owner!r}. If a "
            "spreadsheet altered the ID, put it back and keep the column as text. If columns were "
            "sorted apart, find out whose answers these are."
        )

    problems.add(wrong, describe)
    return keyed, wrong


def _lost_zeros(
    state: CampaignState, ids: pl.Series, rows: np.ndarray, numbers: bool
) -> np.ndarray:
    """For an ID that may have lost its zeros, the row that has them. `numbers` surely lost any."""
    known = state.id_texts
    suspects = np.full(len(rows), -1)
    if (rows < 0).any():
        everyone = np.ones(len(known), dtype=bool)
        suspects = np.where(rows < 0, find_lookalikes(known, ids, everyone), -1)
    # The ID exists, but it is its lookalike whose answers are due.
    pending = (state.states == Cell.PENDING).any(axis=1)
    absent = (pending | numbers) & known.str.starts_with("0").to_numpy()
    absent[rows[rows >= 0]] = False
    doubtful = (rows >= 0) & (numbers | ~pending[rows] | ids.is_duplicated().to_numpy())
    return np.where(doubtful, find_lookalikes(known, ids, absent), suspects)
