"""A merge from end to end: a table of answers becomes one event, or a list of its problems."""

from dataclasses import dataclass, field, replace
from pathlib import PurePath
from typing import Any

import numpy as np
import polars as pl

from askwise.campaign.events import Recorded
from askwise.campaign.merge import diagnostics
from askwise.campaign.merge.bill import Replies, check_round
from askwise.campaign.merge.diff import Diff, check_choice
from askwise.campaign.merge.match import Matches, match_answers, match_columns
from askwise.campaign.merge.parse import CellParser, Dialect, parse_statuses
from askwise.campaign.merge.receipt import Receipt
from askwise.campaign.merge.rounds import Assignment, assign_rounds
from askwise.campaign.rendering import as_words
from askwise.campaign.state import CampaignState
from askwise.campaign.vocabulary import Cell, Vocabulary, sheet_columns
from askwise.data import Schema, Table, as_text
from askwise.errors import AskwiseError
from askwise.files.problems import Problems
from askwise.notices import Option, notify
from askwise.text import counted, listed


@dataclass(frozen=True)
class Merge:
    """How to take one table of answers. `Campaign.record` describes the fields."""

    ids: Any = None
    by: str | None = None
    close: bool = False
    overwrite: bool = False
    skip_unknown: bool = False
    dialect: Dialect = field(default_factory=Dialect)
    keep_known: bool = False
    round: int | None = None


def read_answers(state: CampaignState, answers: Any, merge: Merge) -> tuple[Recorded, Receipt]:
    """What is new in `answers`, and a receipt for all but what is pending afterwards."""
    check_choice(merge.overwrite, merge.keep_known)
    check_round(state, merge.round)
    table, ignored = match_columns(state, answers, "the answers", merge.dialect.mapping, merge.ids)
    table = _without_empty_and_repeated_rows(table, state.settings.id_column)
    _require_answers(state, table, ignored, merge.close)

    problems, skipped = Problems(table), []
    matches = match_answers(state, table.frame, problems)
    if merge.skip_unknown and matches.unknown.any():  # their cells are not even checked
        skipped, table = matches.ids.filter(matches.unknown).to_list(), table.keep(~matches.unknown)
        problems = Problems(table)
        matches = match_answers(state, table.frame, problems)
    problems.add(
        matches.unknown,
        lambda row: f"The ID {matches.ids[row]!r} is not in the table. Correct it.",
        Option("To leave such rows out", "skip_unknown", True),
        code="unknown-id",
        column=matches.ids.name,
    )
    diff, statuses = _read_cells(state, table, matches, merge, problems)
    problems.raise_any()
    named = np.where(matches.key_rounds > 0, matches.key_rounds, merge.round or 0)
    assignment = assign_rounds(state, matches.rows, named, diff, statuses)
    _require_one_round(table.name, assignment, matches.ids)

    replies = Replies(state, matches.rows, assignment, diff, statuses, merge.overwrite)
    event = replies.event(merge.close, PurePath(table.name).name, merge.by)
    taken = ~np.isnan(diff.values) & ~replies.not_taken
    event = replace(
        event,
        verbatim=diff.verbatim(table.frame, matches.rows, taken),
        comments=_new_comments(state, table.frame, matches.rows),
    )
    receipt = replace(
        Receipt.of(event),
        overwritten=int(diff.conflicts.sum()),
        new_values=diff.new_categories(state.columns),
        skipped_ids=skipped,
        ignored_columns=ignored,
    )
    diagnostics.notify_of_new_categories(receipt.new_values)
    diagnostics.notify_of_ignored_columns(table.name, ignored)
    diagnostics.notify_of_odd_values(table.name, diff, state)
    _notify_of_blank_codes(table.name, replies)
    if not merge.keep_known:
        _notify_of_cells_not_taken(table.name, replies, matches.ids)
    if table.frame.is_empty() and not skipped and (state.states == Cell.PENDING).any():
        notify(
            "no-rows",
            f"There are no rows in {table.name}, so nothing was recorded. The campaign's IDs look "
            f"like {state.ids[0]!r}.",
        )
    if receipt.unplanned and matches.key_rounds.any():
        notify(
            "unplanned",
            f"No plan asks for {counted(receipt.unplanned, 'record')} in {table.name}; perhaps it "
            "was undone. The answers are kept as filled in elsewhere, and not charged.",
        )
    return event, receipt


def _read_cells(
    state: CampaignState, table: Table, matches: Matches, merge: Merge, problems: Problems
) -> tuple[Diff, np.ndarray]:
    """The diff of the features, and each row's status."""
    frame = table.frame
    cells, printed = _without_printed_numbers(state, table.cells, matches.rows)
    diff = Diff.of(state, cells, matches.rows, CellParser(state, table, merge.dialect), problems)
    diff.has_value |= printed
    diff.drop_printed(state, matches.rows, matches.key_rounds)
    for j in np.flatnonzero(diff.out_of_range.any(axis=0)):
        given = frame[state.names[j]]
        _note_out_of_range(given, diff.out_of_range[:, j], state.settings.schema, problems)
    if merge.keep_known:
        diff.drop_conflicts(state.columns)
    if not merge.overwrite:
        diff.note_conflicts(frame, matches.ids, problems)
    status = sheet_columns(state.table_columns).status
    if status not in frame.columns:
        return diff, np.zeros(frame.height, dtype=np.uint8)
    return diff, parse_statuses(frame[status], Vocabulary(state.settings.words), problems)


def _new_comments(
    state: CampaignState, frame: pl.DataFrame, rows: np.ndarray
) -> tuple[tuple[int, str], ...]:
    """The comments that their records do not have yet, each with the record's row."""
    name = sheet_columns(state.table_columns).comments
    if name not in frame.columns:
        return ()
    return tuple(
        (row, comment)
        for row, comment in zip(rows.tolist(), as_text(frame[name]), strict=True)
        if comment and comment not in state.comments.get(row, ())
    )


def _without_empty_and_repeated_rows(table: Table, id_column: str) -> Table:
    ids = table.frame[id_column]
    if not ids.has_nulls() and not ids.is_duplicated().any():
        return table
    blank = pl.all_horizontal(pl.all().is_null())
    keep = table.frame.select(pl.struct(pl.all()).is_first_distinct() & ~blank)
    return table.keep(keep.to_series().to_numpy())


def _without_printed_numbers(
    state: CampaignState, frame: pl.DataFrame, rows: np.ndarray
) -> tuple[pl.DataFrame, np.ndarray]:
    """Blank the known numbers as a sheet prints them, and give their mask.

    They have the campaign's decimal mark, which says nothing of the one that the answers have.
    """
    columns, blanked = frame.to_dict(), np.zeros((len(rows), len(state.names)), dtype=bool)
    for j, column in enumerate(state.columns):
        cells = columns.get(column.name)
        if column.kind == "numeric" and cells is not None and cells.dtype == pl.String:
            shown = as_words(column, state.X[rows, j], state.start.decimal)
            printed = (cells == shown).fill_null(False) & pl.Series(rows >= 0)
            columns[column.name], blanked[:, j] = cells.set(printed, None), printed.to_numpy()
    return pl.DataFrame(list(columns.values())), blanked


def _require_answers(state: CampaignState, table: Table, ignored: list[str], close: bool) -> None:
    own = sheet_columns(state.table_columns)
    useful = {*state.names, own.status, own.comments}
    if useful.isdisjoint(table.frame.columns) and (ignored or not close):
        has = f" It has {listed(ignored)}." if ignored else ""
        raise AskwiseError(
            f"None of the campaign's features is in {table.name}.{has}",
            Option("To say which column is which", "mapping", {"THEIRS": "OURS"}),
            Option("To buy a column that the table lacks", "add_columns", "NAME", command="amend"),
            code="no-features",
        )


def _require_one_round(name: str, assignment: Assignment, ids: pl.Series) -> None:
    if (in_doubt := assignment.rivals > 0).any():
        row = int(in_doubt.argmax())
        early, late = sorted((int(assignment.rounds[row]), int(assignment.rivals[row])))
        raise AskwiseError(
            f"Rounds {early} and {late} both asked for {listed(ids.filter(in_doubt), 3)}, and "
            f"{name} could answer either: it has no check keys. Nothing was changed.",
            Option(f"If it answers round {late}", "round", late),
            Option(f"If it is a late or repeated file of round {early}", "round", early),
            code="ambiguous-round",
        )


def _note_out_of_range(
    cells: pl.Series, rows: np.ndarray, schema: Schema, problems: Problems
) -> None:
    """In the table such a value is a gap. In an answer it is a typo, and worth asking about."""
    low, high = schema.limits(cells.name)
    problems.add(
        rows,
        lambda row: f"{cells[row]} is outside the range {low:g} to {high:g}. Correct it.",
        Option("If it is a code for unknown", "missing"),
        code="out-of-range",
        column=cells.name,
    )


def _notify_of_blank_codes(name: str, replies: Replies) -> None:
    has_codes = replies.blank_codes.any(axis=1)
    for number in np.unique(replies.rounds[has_codes]).tolist():
        records = counted(int((has_codes & (replies.rounds == number)).sum()), "record")
        notify(
            "codes-as-blanks",
            f"For {records} of round {number}, a code for a gap counts as a blank, since {name} "
            "has such codes for records that nobody asked too.",
            Option("If they are replies", "round", number),
        )


def _notify_of_cells_not_taken(name: str, replies: Replies, ids: pl.Series) -> None:
    reasons = (
        (replies.known, "The campaign has a value there.", "To withdraw an answer by a word"),
        (~replies.known, "That value was withdrawn.", "To bring it back"),
    )
    for cells, why, purpose in reasons:
        rows, columns = np.nonzero(replies.not_taken & cells)
        if len(rows):
            example = f"{replies.state.names[columns[0]]!r} of {ids[int(rows[0])]}"
            notify(
                "not-taken",
                f"Not taken from {name}: {counted(len(rows), 'cell')}, such as {example}. {why}",
                Option(purpose, "overwrite", True),
            )
    if replies.still_excluded.any():
        notify(
            "still-excluded",
            f"Still excluded, though active in {name}: "
            f"{listed(ids.filter(replies.still_excluded))}.",
            Option("To take an exclusion or a withdrawal back", "overwrite", True),
        )
