"""Which record, and which round, each row of answers belongs to."""

from typing import NamedTuple

import numpy as np
import polars as pl

from askwise.campaign.headers import sheet_headers
from askwise.campaign.ids import (
    altered,
    check_distinct,
    check_keys,
    find,
    find_lookalikes,
    find_records,
    id_text,
    round_of,
)
from askwise.campaign.problems import Problems
from askwise.campaign.standing import Standing
from askwise.campaign.states import Cell
from askwise.errors import AskwiseError
from askwise.table import as_text

_MOST_ROUNDS_TRACED = 5  # tracing a stray key to its record takes a pass over the table per round


class Matches(NamedTuple):
    ids: pl.Series
    rows: np.ndarray  # in the table, or -1 where the ID is unknown or in doubt
    unknown: np.ndarray  # the IDs that resemble none of the table's
    keyed: np.ndarray  # the round that the row's check key names, or 0


def match_records(standing: Standing, frame: pl.DataFrame, problems: Problems) -> Matches:
    """Find each row's record, noting the IDs that were altered, swapped or repeated."""
    known, given = standing.id_texts, frame[standing.settings.id_column]
    ids = id_text(given)
    rows = find_records(known, ids, standing.ids.dtype.is_numeric())
    keyed, suspects = _by_key(standing, frame, ids, rows, problems)
    if not standing.ids.dtype.is_numeric():
        by_zeros = _by_zeros(standing, ids, rows, given.dtype.is_numeric())
        suspects = np.where(keyed > 0, suspects, by_zeros)
    problems.add(
        (suspects >= 0) & (keyed == 0), lambda row: altered(ids[row], known[int(suspects[row])])
    )
    unknown = (rows < 0) & (suspects < 0) & ids.is_not_null().to_numpy()
    rows[suspects >= 0] = -1
    # An ID in doubt may well repeat another, and saying so too would only confuse.
    found = known.gather(rows.clip(min=0)).zip_with(pl.Series(rows >= 0), ids)
    check_distinct(found, problems, among=rows >= 0)
    return Matches(ids, rows, unknown, keyed)


def match_rounds(
    standing: Standing, rows: np.ndarray, keyed: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The round that each row answers or 0, and the rows that a later round has taken up.

    Without a check key it is the last round to choose the row, or the newest if it is in reserve.
    """
    last, named = np.zeros(len(rows), dtype=int), np.zeros(len(rows), dtype=bool)
    for number, progress in enumerate(standing.rounds, start=1):
        slots = progress.slots(rows)
        on_call = (number == len(standing.rounds)) & ~progress.closed
        named |= (slots >= 0) & (keyed == number)
        last[(slots >= 0) & (progress.taken | on_call)[slots]] = number
    rounds = np.where(named, keyed, last)
    overtaken = np.zeros(len(rows), dtype=bool)
    for number, progress in enumerate(standing.rounds, start=1):
        slots = progress.slots(rows)
        overtaken |= (slots >= 0) & progress.taken[slots] & (rounds < number)
    return rounds, overtaken


def _by_key(
    standing: Standing, frame: pl.DataFrame, ids: pl.Series, rows: np.ndarray, problems: Problems
) -> tuple[np.ndarray, np.ndarray]:
    """The round that each key names, and for a key that is not its ID's, a row it may be for."""
    check, _ = sheet_headers(standing)
    suspects = np.full(len(rows), -1)
    if check not in frame.columns:
        return np.zeros(len(rows), dtype=int), suspects
    keys = as_text(frame[check]).str.to_lowercase()
    keyed, fingerprint = round_of(keys), standing.start.fingerprint
    expected = check_keys(fingerprint, keyed, rows.clip(min=0))
    wrong = (keyed > 0) & ((rows < 0) | (keys != expected).fill_null(False).to_numpy())
    for number in np.unique(keyed[wrong])[:_MOST_ROUNDS_TRACED]:
        owners = find(check_keys(fingerprint, number, np.arange(len(standing.X))), keys)
        suspects = np.where(wrong & (owners >= 0), owners, suspects)
    if wrong.any() and wrong.sum() == (keyed > 0).sum() and (suspects[wrong] < 0).mean() >= 0.5:
        raise AskwiseError(
            f"{problems.table.name} is a sheet of another campaign: its check keys are not this "
            "one's. Merge it there or, to take its answers in here, delete its column "
            f"{check!r}."
        )

    def describe(row: int) -> str:
        owner = standing.id_texts[int(suspects[row])] if suspects[row] >= 0 else None
        if owner is None:
            return f"the check key {keys[row]!r} is not that of the ID {ids[row]!r}. Put it back."
        return (
            f"the ID is {ids[row] or ''!r}, but the check key is that of {owner!r}. If a "
            "spreadsheet altered the ID, put it back and keep the column as text. If columns were "
            "sorted apart, find out whose answers these are."
        )

    problems.add(wrong, describe)
    return keyed, np.where(wrong, suspects.clip(min=0), -1)


def _by_zeros(standing: Standing, ids: pl.Series, rows: np.ndarray, numbers: bool) -> np.ndarray:
    """For an ID that may have lost its zeros, the row that has them. `numbers` surely lost any."""
    known = standing.id_texts
    suspects = np.full(len(rows), -1)
    if (rows < 0).any():
        everyone = np.ones(len(known), dtype=bool)
        suspects = np.where(rows < 0, find_lookalikes(known, ids, everyone), -1)
    # The ID exists, but the answers that are due are those of its lookalike.
    pending = (standing.states == Cell.PENDING).any(axis=1)
    absent = pending & known.str.starts_with("0").to_numpy()
    absent[rows[rows >= 0]] = False
    doubtful = (rows >= 0) & (numbers | ~pending[rows] | ids.is_duplicated().to_numpy())
    return np.where(doubtful, find_lookalikes(known, ids, absent), suspects)
