"""A refresh: a newer export of the table brings new rows, labels and cells filled in elsewhere."""

from dataclasses import replace
from pathlib import PurePath
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from askwise.campaign.events import Outcomes, Refreshed
from askwise.campaign.merge import diagnostics
from askwise.campaign.merge.diff import Diff, check_choice, note_conflicts, same_values
from askwise.campaign.merge.match import match_columns, match_export
from askwise.campaign.merge.parse import CellParser, Dialect
from askwise.campaign.merge.receipt import Refresh
from askwise.campaign.rendering import appended, as_cells, as_words
from askwise.campaign.source import Source
from askwise.campaign.state import CampaignState
from askwise.data import (
    Column,
    Dropped,
    Notation,
    Table,
    as_text,
    fold,
    likely_codes,
    read_target,
    to_series,
)
from askwise.data.ids import id_text
from askwise.errors import AskwiseError
from askwise.files.limits import check_shape
from askwise.files.problems import Problems
from askwise.notices import Option, notify
from askwise.text import listed


class _Cells(NamedTuple):
    """A column of the export that is no feature, set against the campaign's."""

    cells: pl.Series  # as they are to be stored
    differs: np.ndarray  # mask of the cells that hold something else than the campaign's
    was_known: np.ndarray  # mask of the rows where the campaign has a value
    numbers: np.ndarray | None = None  # the values of a numeric target

    @property
    def conflicts(self) -> np.ndarray:
        return np.asarray(self.differs & self.was_known)


def read_export(
    state: CampaignState, export: Any, overwrite: bool, dialect: Dialect, keep_known: bool = False
) -> tuple[Refreshed, Refresh]:
    """What is new in `export`, and its receipt. `Campaign.refresh` describes the options."""
    check_choice(overwrite, keep_known)
    settings = state.settings
    if settings.generated_ids:
        raise AskwiseError(
            "This campaign numbers its records itself, so it cannot recognise them in another "
            "table.",
            Option("For a campaign that can be refreshed", "id_column", command="start"),
            code="generated-ids",
        )
    table, ignored = match_columns(
        state, export, "the newer table", dialect.mapping, is_export=True
    )
    problems, parser = Problems(table), CellParser(state, table, dialect, is_export=True)
    ids = id_text(table.frame[settings.id_column])
    rows = match_export(state, ids, problems)
    new = rows < 0
    check_shape(len(state.X) + int(new.sum()), len(state.table_columns), "The refreshed table")

    diff = Diff.of(state, table.cells, rows, parser, problems)
    diff.values[diff.corrected(state, rows)] = np.nan  # the export lags behind a merge
    others = _read_others(state, table, rows, parser, problems)
    in_conflict = [name for name, column in others.items() if column.conflicts.any()]
    # Nothing rests on a column that is left out, so its conflicts need not stop the refresh.
    left_out = [
        n for n in in_conflict if n not in (settings.target, settings.group, *settings.show)
    ]
    if keep_known:
        diff.drop_conflicts(state.columns)
    elif not overwrite:
        diff.note_conflicts(table.frame, ids, problems)
        for name in in_conflict:
            if name not in left_out:
                known = _known(state, name, rows)
                note_conflicts(others[name].conflicts, table.frame[name], known, ids, problems)
    problems.raise_any()
    if not overwrite:
        others = {n: c._replace(differs=c.differs & ~c.was_known) for n, c in others.items()}

    event = _event(state, table, rows, diff, others)
    labels = others.get(settings.target)
    receipt = Refresh(
        changed=bool(len(event.rows) or event.columns),
        new_rows=int(new.sum()),
        filled=int((~np.isnan(diff.values) & np.isnan(diff.known))[~new].sum()),
        overwritten=int(diff.conflicts.sum() + sum(c.conflicts.sum() for c in others.values())),
        labels=int((labels.differs & ~new).sum()) if labels else 0,
        absent_rows=len(state.X) - int((~new).sum()),
        new_values=diff.new_categories(state.columns) | _new_classes(state, event.outcomes),
        ignored_columns=ignored,
    )
    diagnostics.notify_of_new_categories(receipt.new_values)
    diagnostics.notify_of_ignored_columns(table.name, ignored)
    diagnostics.notify_of_odd_values(table.name, diff, state)
    if left_out and not (overwrite or keep_known):
        notify(
            "not-taken",
            f"In {listed(left_out)}, which no model uses, {table.name} differs from the campaign. "
            "The known values were kept.",
            Option("To take the file's values", "overwrite", True),
        )
    outside = zip(state.names, diff.out_of_range[new].sum(axis=0).tolist(), strict=True)
    Dropped(out_of_range={name: count for name, count in outside if count}).warn()
    return event, receipt


def _event(
    state: CampaignState, table: Table, rows: np.ndarray, diff: Diff, others: dict[str, _Cells]
) -> Refreshed:
    new, target = rows < 0, state.settings.target
    taken = {name: c.differs & ~new for name, c in others.items() if c.differs[~new].any()}
    changed = np.any([~np.isnan(diff.values).all(axis=1), *taken.values()], axis=0)
    order = np.concatenate([np.flatnonzero(changed & ~new), np.flatnonzero(new)])
    places = np.where(new, len(state.X) + np.cumsum(new) - 1, rows)
    frame = table.frame.with_columns(column.cells for column in others.values())
    event = Refreshed(
        added=_as_given(state, frame.filter(new), diff, new),
        rows=places[order],
        values=diff.values[order],
        others=Source(
            len(order), {n: _only(frame[n], at).gather(order) for n, at in taken.items()}
        ),
        columns=diff.changed_columns(state.columns),
        name=PurePath(table.name).name,
        verbatim=diff.verbatim(frame, places, ~np.isnan(diff.values)),
    )
    if not new.any() and target not in taken:
        return event
    before = state.outcomes
    if not before.target.numeric:  # there may be new classes
        cells = state.cells_after(event, target)
        outcomes = Outcomes(*read_target(cells, state.settings.schema, before.target.task))
        return replace(event, outcomes=outcomes)
    y = np.append(before.y, np.full(new.sum(), np.nan))
    if (labels := others.get(target)) and labels.numbers is not None:
        y[places[labels.differs]] = labels.numbers[labels.differs]
    return replace(event, outcomes=Outcomes(before.target, y))  # the bins stay as they were


def _read_others(
    state: CampaignState, table: Table, rows: np.ndarray, parser: CellParser, problems: Problems
) -> dict[str, _Cells]:
    """The target, and the columns that are shown or left out."""
    settings, others = state.settings, {}
    wanted = set(state.table_columns) - {*state.names, settings.id_column}
    for given in table.frame:
        if given.name not in wanted or given.dtype.is_nested():
            continue
        if given.name != settings.target:
            others[given.name] = _read_text(state, given, rows)
        elif state.outcomes.target.numeric:
            cells = table.cells[given.name]
            others[given.name] = _read_numbers(state, cells, rows, parser, problems)
        else:
            others[given.name] = _read_classes(state, given, rows, parser)
    return others


def _read_classes(
    state: CampaignState, given: pl.Series, rows: np.ndarray, parser: CellParser
) -> _Cells:
    choices = state.settings.schema.codebook[given.name].choices
    if given.dtype == pl.String:  # the table holds the codebook's codes, not their labels
        given = given.replace(
            {label: code for code, label in choices.items() if label not in choices}
        )
    # A code for a gap is no label, unless it is a class already, as -1 often is.
    classes = fold(to_series(state.outcomes.target.classes)).to_list()
    codes = fold(pl.Series(parser.declared.codes(given.name), dtype=pl.String))
    is_gap = fold(given).is_in([code for code in codes if code not in classes]).fill_null(False)
    given = _only(given, ~is_gap.to_numpy())
    both = appended(_known(state, given.name, rows), given)
    before, after = read_target(both, state.settings.schema, "classification")[1].reshape(2, -1)
    before[rows < 0] = -1
    return _Cells(given, (after >= 0) & (after != before), before >= 0)


def _read_numbers(
    state: CampaignState, given: pl.Series, rows: np.ndarray, parser: CellParser, problems: Problems
) -> _Cells:
    """Numbers are parsed like a feature's, and written the way that the campaign's are."""
    known, y, schema = state.cells(given.name), state.outcomes.y, state.settings.schema
    column = Column.infer(known, schema)
    column = replace(column, kind="numeric", levels=(), labels=())
    after, before = (
        parser.parse(column, given, y, problems).values,
        np.where(rows < 0, np.nan, y[rows]),
    )
    if given.name in schema.ranges or given.name in schema.codebook:
        low, high = schema.limits(given.name)
        after[(after < low) | (after > high)] = np.nan
    every = np.concatenate([y, after])
    for code in likely_codes(every[~np.isnan(every)]):
        if code not in y:
            notify(
                "likely-code",
                f"In {problems.table.name}, the label {code:.0f} stands apart from the others.",
                Option(
                    "If it means no label, undo and try again. This time",
                    "missing",
                    {given.name: [int(code)]},
                ),
            )
    differs = ~np.isnan(after) & ~same_values(column, before, after)
    if known.dtype == pl.String:
        cells = as_words(column, after, column.decimal or state.start.decimal)
    else:
        cells = as_cells(column, after)
    return _Cells(cells, differs, ~np.isnan(before), after)


def _read_text(state: CampaignState, given: pl.Series, rows: np.ndarray) -> _Cells:
    both = appended(_known(state, given.name, rows), given)
    was, now = as_text(both.head(len(rows))), as_text(both.tail(len(rows)))
    differs = now.is_not_null() & now.ne_missing(was) & id_text(given).ne_missing(was)
    # A form's status or time stamp moves on with every export, which is no conflict.
    moves_on = state.settings.schema.codebook[given.name].role == "bookkeeping"
    return _Cells(
        given, differs.to_numpy(), was.is_not_null().to_numpy() & (rows >= 0) & (not moves_on)
    )


def _only(cells: pl.Series, rows: np.ndarray) -> pl.Series:
    """The cells, blank outside the mask `rows`."""
    return cells.zip_with(pl.Series(rows), cells.clear(len(cells)))


def _known(state: CampaignState, name: str, rows: np.ndarray) -> pl.Series:
    return state.cells(name).gather(rows.clip(min=0))


def _new_classes(state: CampaignState, after: Outcomes | None) -> dict[str, list[str]]:
    if after is None or after.target.numeric:
        return {}
    classes = after.target.classes
    new = classes[state.outcomes.target.read(classes) < 0]
    return {state.settings.target: list(map(str, new))} if len(new) else {}


def _as_given(state: CampaignState, added: pl.DataFrame, diff: Diff, new: np.ndarray) -> Source:
    """The new rows' cells, without the features that are written unlike the campaign's table."""

    def is_alike(cells: pl.Series, column: Column, values: np.ndarray) -> bool:
        if cells.dtype != state.start.source[column.name].dtype or column.labels:
            return False
        notation = Notation(column.decimal or state.start.decimal or ".", column.date_order)
        try:
            as_table = replace(column, missing=state.settings.schema.codes(column.name))
            again, misfits = as_table.read(cells, notation=notation)
        except AskwiseError:  # a date that reads two ways
            return False
        return not misfits.any() and np.array_equal(again, values, equal_nan=True)

    ours = set(state.table_columns)
    kept = {cells.name: cells for cells in added if cells.name in ours}
    for j, column in enumerate(diff.columns if new.any() else ()):
        if column.name in kept and not is_alike(kept[column.name], column, diff.values[new, j]):
            del kept[column.name]
    return Source(added.height, kept)
