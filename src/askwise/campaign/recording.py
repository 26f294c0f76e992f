"""Turning a table of answers into one event, or into a list of everything wrong with it."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import PurePath
from typing import Any

import numpy as np
import polars as pl

from askwise.campaign.cells import CellReader
from askwise.campaign.comparing import Comparison, compare, limits, warn_of_news
from askwise.campaign.events import Recorded
from askwise.campaign.headers import sheet_headers, take_table
from askwise.campaign.matching import Matches, match_records, match_rounds
from askwise.campaign.problems import Problems, counted
from askwise.campaign.progress import Progress
from askwise.campaign.receipt import Receipt
from askwise.campaign.standing import Standing
from askwise.campaign.states import REFUSED_ALL, STATUS_HELP, STATUS_WORDS, Cell, Record
from askwise.errors import AskwiseError, AskwiseWarning
from askwise.files import Located
from askwise.table import Schema, as_text, decimal_mark, fold, listed


@dataclass(frozen=True)
class Merge:
    """How to take one table of answers. `Campaign.record` describes the fields."""

    ids: Any = None
    by: str | None = None
    close: bool = False
    overwrite: bool = False
    mapping: Mapping[str, str | None] | None = None
    skip_unknown: bool = False
    spelling: Schema = field(default_factory=Schema)  # its codes for gaps, decimal mark and dates


def read_answers(standing: Standing, answers: Any, merge: Merge) -> tuple[Recorded, Receipt]:
    """What is new in `answers`, and a receipt for all but what is pending afterwards."""
    table, ignored = take_table(
        standing, answers, "the answers", ids=merge.ids, mapping=merge.mapping
    )
    table = _without_empty_and_repeated_rows(table)
    _require_answers(standing, table, ignored, merge.close)
    problems = Problems(table)
    matches = match_records(standing, table.frame, problems)
    frame = table.frame
    if merge.skip_unknown:  # what such rows hold is none of our business
        frame = frame.select(
            pl.when(pl.lit(pl.Series(~matches.unknown))).then(pl.all()).name.keep()
        )
    else:
        problems.add(matches.unknown, lambda row: _unknown_id(matches.ids[row]))
    found = compare(standing, frame, matches.rows, _reader(standing, table, merge), problems)
    statuses = _read_statuses(standing, frame, problems)
    _note_out_of_range(standing, frame, matches.rows, found, problems)
    if not merge.overwrite:
        found.note_conflicts(frame, matches.ids, problems)
    problems.raise_any()
    news = _news(standing, matches, found, statuses, merge)
    news = replace(news, name=PurePath(table.name).name)
    receipt = replace(
        Receipt.of(news),
        overwritten=int(found.conflicts.sum()),
        new_values=found.new_values(standing),
        skipped_ids=matches.ids.filter(matches.unknown).to_list(),
        ignored_columns=ignored,
    )
    warn_of_news(table.name, receipt.new_values, ignored)
    if receipt.unplanned and matches.keyed.any():
        warnings.warn(
            f"No plan asks for {counted(receipt.unplanned, 'record')} in {table.name}; perhaps it "
            "was undone. The answers are kept as filled in elsewhere, and not charged.",
            AskwiseWarning,
            stacklevel=2,
        )
    return news, receipt


def closing(standing: Standing, number: int | None) -> Recorded:
    """The event that closes every sheet of one round, or of all rounds."""
    if number is not None and not 1 <= number <= len(standing.rounds):
        raise AskwiseError(f"There is no round {number}; {len(standing.rounds)} were planned.")
    closed = [
        sheet
        for progress in standing.rounds
        if number in (None, progress.plan.number)
        for sheet in _sheets_out(standing, progress, progress.sheet)
    ]
    rows, cells = np.zeros(0, dtype=int), np.zeros((0, len(standing.names)), dtype=np.uint8)
    none = np.zeros(0, dtype=np.uint8)
    return Recorded(rows, rows, cells * 1.0, cells, none, none * 1.0, (), tuple(closed), "", None)


def _news(
    standing: Standing, matches: Matches, found: Comparison, statuses: np.ndarray, merge: Merge
) -> Recorded:
    """Whatever the campaign has heard before is left out, which makes a merge safe to repeat."""
    rows, matched = matches.rows, matches.rows >= 0
    rounds, overtaken = match_rounds(standing, rows, matches.keyed)
    parts = list(_by_round(standing, rows, rounds))
    asked, last_status = np.zeros(found.values.shape, dtype=bool), standing.records[rows]
    last_replies = standing.replies[rows]
    for progress, mine, slots in parts:
        asked[mine], last_status[mine] = progress.plan.questions[slots], progress.statuses[slots]
        last_replies[mine] = np.where(asked[mine], progress.replies[slots], last_replies[mine])
    states, answered = standing.states[rows], ~np.isnan(found.values)
    # A whole export has codes for gaps all over. Only in a cell that was asked is one a reply.
    replies = np.where(found.coded & asked, np.uint8(Cell.UNKNOWN), found.replies)
    unsettled = (states == Cell.OPEN) | (states == Cell.PENDING) | (asked & (last_replies == 0))
    replies[(statuses == REFUSED_ALL)[:, None] & unsettled & (replies == 0)] = Cell.REFUSED
    replies[~np.isnan(found.known) | (replies == last_replies) | overtaken[:, None]] = 0
    replies[answered] = Cell.ANSWERED
    stale = (statuses == last_status) | (overtaken & (statuses != Record.EXCLUDED))
    excluded = standing.records[rows] == Record.EXCLUDED
    statuses = np.where(stale | excluded | (statuses == REFUSED_ALL), np.uint8(0), statuses)
    charges, closed, charge = np.zeros(len(rows)), [], standing.settings.costs.charge
    for progress, mine, slots in parts:
        paid = progress.billable(charge, slots)
        due = progress.billable(charge, slots, replies[mine], statuses[mine])
        charges[mine] = standing.prices.of(due, rows[mine]) - standing.prices.of(paid, rows[mine])
        closed += _sheets_out(standing, progress, progress.sheet[slots]) if merge.close else []
    new = matched & (replies.any(axis=1) | (statuses > 0))
    arrays = (array[new] for array in (rows, rounds, found.values, replies, statuses, charges))
    return Recorded(*arrays, found.redefined(standing), tuple(closed), "", merge.by)  # type: ignore[call-arg,arg-type]


def _by_round(
    standing: Standing, rows: np.ndarray, rounds: np.ndarray
) -> Iterator[tuple[Progress, np.ndarray, np.ndarray]]:
    """Each round that is answered, with its rows among the answers and their slots."""
    for number in np.unique(rounds[rounds > 0]):
        progress, mine = standing.rounds[number - 1], rounds == number
        yield progress, mine, progress.slots(rows[mine])


def _sheets_out(
    standing: Standing, progress: Progress, sheets: np.ndarray
) -> list[tuple[int, int]]:
    """Those of a plan's `sheets` on which something is pending."""
    out = progress.sheet[standing.pending(progress).any(axis=1)]
    return [(progress.plan.number, sheet) for sheet in np.intersect1d(out, sheets).tolist()]


def _reader(standing: Standing, table: Located, merge: Merge) -> CellReader:
    spelling, usual = merge.spelling.matched(standing.names), standing.start.decimal
    features = table.frame.select(name for name in standing.names if name in table.frame.schema)
    decimal = spelling.decimal or decimal_mark(features) or usual
    plain = table.unit == "row" and spelling.decimal is None
    return CellReader(
        standing.settings.schema, decimal, spelling.date_order, spelling, plain_numbers=plain
    )


def _without_empty_and_repeated_rows(table: Located) -> Located:
    frame = table.frame
    first = frame.to_series()
    if first.has_nulls() or first.is_duplicated().any():
        blank = pl.all_horizontal(pl.all().is_null())
        keep = frame.select(pl.struct(pl.all()).is_first_distinct() & ~blank)
        return table.keep(keep.to_series().to_numpy())
    return table


def _require_answers(standing: Standing, table: Located, ignored: list[str], close: bool) -> None:
    useful = {*standing.names, sheet_headers(standing)[1]}
    if useful.isdisjoint(table.frame.columns) and (ignored or not close):
        has = f" It has {listed(ignored)}." if ignored else ""
        raise AskwiseError(
            f"None of the campaign's features is in {table.name}.{has} Say which is which with "
            "--map THEIRS=OURS (in Python, mapping=). A column that the table lacks must be "
            "declared at the start, with --add-column."
        )


def _read_statuses(standing: Standing, frame: pl.DataFrame, problems: Problems) -> np.ndarray:
    _, name = sheet_headers(standing)
    if name not in frame.columns:
        return np.zeros(frame.height, dtype=np.uint8)
    words = fold(frame[name]).str.replace_all("[-_]", " ")
    codes = words.replace_strict(STATUS_WORDS, default=None, return_dtype=pl.UInt8)
    problems.add(
        (codes.is_null() & words.is_not_null()).to_numpy(),
        lambda row: (
            f"column {name!r}: {as_text(frame[name])[row]!r} is not a status. Leave it empty or "
            f"write one of {listed(STATUS_HELP)}; --map {name}= leaves the column out."
        ),
    )
    return codes.fill_null(0).to_numpy()


def _note_out_of_range(
    standing: Standing, frame: pl.DataFrame, rows: np.ndarray, found: Comparison, problems: Problems
) -> None:
    """In the table such a value is a gap. In an answer it is a slip, and worth asking about."""
    for j in np.flatnonzero(found.outside.any(axis=0)):
        cells = frame[standing.names[j]]
        low, high = limits(standing.settings.schema.ranges[cells.name])

        def describe(
            row: int, cells: pl.Series = cells, valid: str = f"{low:g} to {high:g}"
        ) -> str:
            return (
                f"column {cells.name!r}: {cells[row]} is outside the range {valid}. Correct it, or "
                "declare it a gap with --missing."
            )

        problems.add(found.outside[:, j] & (rows >= 0), describe)


def _unknown_id(given: str) -> str:
    return (
        f"the ID {given!r} is not in the table. Correct it, or leave such rows out with "
        "--skip-unknown (in Python, skip_unknown=True)."
    )
