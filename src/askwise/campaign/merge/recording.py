"""Turning a table of answers into one event, or into a list of everything wrong with it."""

from dataclasses import dataclass, field, replace
from pathlib import PurePath
from typing import Any

import numpy as np
import polars as pl

from askwise.campaign.events import Recorded
from askwise.campaign.merge.comparing import (
    Comparison,
    compare,
)
from askwise.campaign.merge.dialect import Dialect, keep_codes
from askwise.campaign.merge.echoes import drop_printed, without_known_numbers
from askwise.campaign.merge.headers import sheet_headers, take_table
from askwise.campaign.merge.matching import Matches, match_records
from askwise.campaign.merge.news import Delivery, check_round
from askwise.campaign.merge.receipt import Receipt
from askwise.campaign.merge.remarks import (
    warn,
    warn_of_news,
    warn_of_repeats,
    warn_of_untaken,
    warn_of_values,
)
from askwise.campaign.state import CampaignState
from askwise.campaign.vocabulary import STATUS_HELP, Cell, Vocabulary
from askwise.data import Schema, as_text, fold
from askwise.errors import AskwiseError
from askwise.files import Located
from askwise.files.problems import Problems
from askwise.text import counted, listed

_CHOOSE = "Correct it, or choose with --overwrite or --keep-known (overwrite=, keep_known=)."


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

    def __post_init__(self) -> None:
        if self.overwrite and self.keep_known:
            raise AskwiseError("--overwrite and --keep-known are opposites. Give one of them.")


def read_answers(state: CampaignState, answers: Any, merge: Merge) -> tuple[Recorded, Receipt]:
    """What is new in `answers`, and a receipt for all but what is pending afterwards."""
    check_round(state, merge.round)
    table, ignored = take_table(state, answers, "the answers", merge.ids, merge.dialect.mapping)
    table = _without_empty_and_repeated_rows(table, state.settings.id_column)
    _require_answers(state, table, ignored, merge.close)
    matches, found, statuses = _checked(state, table, merge)
    name = PurePath(table.name).name
    named = np.where(matches.keyed > 0, matches.keyed, merge.round or 0)
    delivery = Delivery(state, matches.rows, named, found, statuses, merge.overwrite)
    news = delivery.news(merge.close, name, merge.by)
    receipt = replace(
        Receipt.of(news),
        overwritten=int(found.conflicts.sum()),
        new_values=found.new_values(state),
        skipped_ids=matches.ids.filter(matches.unknown).to_list(),
        ignored_columns=ignored,
    )
    warn_of_news(table.name, receipt.new_values, ignored)
    warn_of_values(table.name, found, state)
    warn_of_repeats(table.name, delivery, merge.close)
    if not merge.keep_known:
        warn_of_untaken(table.name, delivery, matches.ids)
    if table.frame.is_empty() and (state.states == Cell.PENDING).any():
        warn(
            f"There are no rows in {table.name}, so nothing was recorded. The campaign's IDs look "
            f"like {state.ids[0]!r}."
        )
    if receipt.unplanned and matches.keyed.any():
        warn(
            f"No plan asks for {counted(receipt.unplanned, 'record')} in {table.name}; perhaps it "
            "was undone. The answers are kept as filled in elsewhere, and not charged."
        )
    return news, receipt


def _checked(
    state: CampaignState, table: Located, merge: Merge
) -> tuple[Matches, Comparison, np.ndarray]:
    """Each row's record, cells and status, unless anything at all is wrong."""
    problems, frame = Problems(table), table.frame
    matches = match_records(state, frame, problems)
    if merge.skip_unknown:  # what such rows hold is none of our business
        ours = pl.lit(pl.Series(~matches.unknown))
        frame = frame.select(pl.when(ours).then(pl.all()).name.keep())
    else:
        problems.add(matches.unknown, lambda row: _unknown_id(matches.ids[row]))
    frame, blanked = without_known_numbers(state, frame, matches.rows)
    frame = merge.dialect.suited(state, replace(table, frame=frame))
    reader = merge.dialect.reader(state, frame, state.names)
    found = compare(state, frame, matches.rows, reader, problems)
    found.valued |= blanked
    drop_printed(state, matches, found)
    statuses = _read_statuses(state, frame, problems)
    for j in np.flatnonzero(found.outside.any(axis=0)):
        cells = frame[state.names[j]]
        _note_out_of_range(cells, found.outside[:, j], state.settings.schema, problems)
    if merge.keep_known:
        found.drop_conflicts(state)
    if not merge.overwrite:
        found.note_conflicts(frame, matches.ids, problems, _CHOOSE)
    problems.raise_any()
    keep_codes(state, frame, reader.missing, found)
    return matches, found, statuses


def _without_empty_and_repeated_rows(table: Located, id_column: str) -> Located:
    ids = table.frame[id_column]
    if not ids.has_nulls() and not ids.is_duplicated().any():
        return table
    blank = pl.all_horizontal(pl.all().is_null())
    keep = table.frame.select(pl.struct(pl.all()).is_first_distinct() & ~blank)
    return table.keep(keep.to_series().to_numpy())


def _require_answers(state: CampaignState, table: Located, ignored: list[str], close: bool) -> None:
    useful = {*state.names, sheet_headers(state)[1]}
    if useful.isdisjoint(table.frame.columns) and (ignored or not close):
        has = f" It has {listed(ignored)}." if ignored else ""
        raise AskwiseError(
            f"None of the campaign's features is in {table.name}.{has} Say which is which with "
            "--map THEIRS=OURS (in Python, mapping=). A column that the table lacks must be "
            "declared at the start, with --add-column."
        )


def _read_statuses(state: CampaignState, frame: pl.DataFrame, problems: Problems) -> np.ndarray:
    _, name = sheet_headers(state)
    if name not in frame.columns:
        return np.zeros(frame.height, dtype=np.uint8)
    words = fold(frame[name]).str.replace_all("[-_]", " ")
    codes = words.replace_strict(Vocabulary().status_words, default=None, return_dtype=pl.UInt8)
    problems.add(
        (codes.is_null() & words.is_not_null()).to_numpy(),
        lambda row: (
            f"column {name!r}: {as_text(frame[name])[row]!r} is not a status. Leave it empty or "
            f"write one of {listed(STATUS_HELP)}; --map {name}= leaves the column out."
        ),
    )
    return codes.fill_null(0).to_numpy()


def _note_out_of_range(
    cells: pl.Series, rows: np.ndarray, schema: Schema, problems: Problems
) -> None:
    """In the table such a value is a gap. In an answer it is a slip, and worth asking about."""
    low, high = schema.limits(cells.name)
    problems.add(
        rows,
        lambda row: (
            f"column {cells.name!r}: {cells[row]} is outside the range {low:g} to {high:g}. "
            "Correct it, or declare it a gap with --missing."
        ),
    )


def _unknown_id(given: str) -> str:
    return (
        f"the ID {given!r} is not in the table. Correct it, or leave such rows out with "
        "--skip-unknown (in Python, skip_unknown=True)."
    )
