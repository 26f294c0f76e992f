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
from askwise.data import Column, Dropped, Notation, as_text, fold, read_target, to_series
from askwise.data.ids import id_text
from askwise.data.parsing import plain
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


def read_export(
    state: CampaignState, export: Any, overwrite: bool, dialect: Dialect, keep_known: bool = False
) -> tuple[Refreshed, Refresh]:
    """What is new in `export`, and its receipt. `Campaign.refresh` describes the options."""
    check_choice(overwrite, keep_known)
    settings, source = state.settings, state.start.source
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
    table = table.renamed({name: name for name in table.frame.columns if name in source.columns})
    frame, cells = table.frame, table.cells
    parser = CellParser(state, table, dialect, is_export=True)

    problems = Problems(table)
    ids = id_text(frame[settings.id_column])
    rows = match_export(state, ids, problems)
    new = rows < 0
    check_shape(len(state.X) + int(new.sum()), len(source.columns), "The refreshed table")
    diff = Diff.of(state, cells, rows, parser, problems)
    diff.values[diff.corrected(state, rows)] = np.nan  # the export lags behind a merge
    if keep_known:
        diff.drop_conflicts(state.columns)
    if not overwrite:
        diff.note_conflicts(frame, ids, problems)

    columns = {
        given.name: (
            _read_labels(state, cells[given.name], rows, parser, problems)
            if given.name == settings.target
            else _read_other(state, given, rows)
        )
        for given in frame
        if given.name not in (*state.names, settings.id_column) and not given.dtype.is_nested()
    }
    taken, overwritten, kept = {}, int(diff.conflicts.sum()), []
    for name, column in columns.items():
        conflicts = column.differs & column.was_known & ~new
        taken[name] = column.differs & ~new & (overwrite | ~conflicts)
        overwritten += int((conflicts & taken[name]).sum())
        if conflicts.any() and not (overwrite or keep_known):
            if name in (settings.target, settings.group, *settings.show):
                note_conflicts(conflicts, frame[name], _known(state, name, rows), ids, problems)
            else:  # nothing rests on a column that is left out, so it need not stop the refresh
                kept.append(name)
    problems.raise_any()

    changed = np.any([~np.isnan(diff.values).all(axis=1), *taken.values()], axis=0)
    order = np.concatenate([np.flatnonzero(changed & ~new), np.flatnonzero(new)])
    places = np.where(new, len(state.X) + np.cumsum(new) - 1, rows)
    frame = frame.with_columns(column.cells for column in columns.values())
    others = {name: _only(frame[name], at).gather(order) for name, at in taken.items() if at.any()}
    event = Refreshed(
        added=_as_given(state, frame.filter(new), diff, new),
        rows=places[order],
        values=diff.values[order],
        others=Source(len(order), others),
        columns=diff.changed_columns(state.columns),
        name=PurePath(table.name).name,
        verbatim=diff.verbatim(frame, places, ~np.isnan(diff.values)),
    )
    if new.any() or settings.target in others:
        numbers = np.full(len(rows), np.nan)
        if (labels := columns.get(settings.target)) and labels.numbers is not None:
            numbers = np.where(taken[settings.target] | new, labels.numbers, np.nan)
        event = replace(event, outcomes=_outcomes(state, event, numbers[order]))

    receipt = Refresh(
        changed=bool(len(event.rows) or event.columns),
        new_rows=int(new.sum()),
        filled=int((~np.isnan(diff.values) & np.isnan(diff.known))[~new].sum()),
        overwritten=overwritten,
        labels=int(np.sum(taken.get(settings.target, 0))),
        absent_rows=len(state.X) - int((~new).sum()),
        new_values=diff.new_categories(state.columns) | _new_classes(state, event.outcomes),
        ignored_columns=ignored,
    )
    diagnostics.notify_of_new_categories(receipt.new_values)
    diagnostics.notify_of_ignored_columns(table.name, receipt.ignored_columns)
    diagnostics.notify_of_odd_values(table.name, diff, state)
    if kept:
        notify(
            "not-taken",
            f"In {listed(kept)}, which no model uses, {table.name} differs from the campaign. The "
            "known values were kept.",
            Option("To take the file's values", "overwrite", True),
        )
    outside = zip(state.names, diff.out_of_range[new].sum(axis=0).tolist(), strict=True)
    Dropped(out_of_range={name: count for name, count in outside if count}).warn()
    return event, receipt


def _read_labels(
    state: CampaignState, given: pl.Series, rows: np.ndarray, parser: CellParser, problems: Problems
) -> _Cells:
    if state.outcomes.target.numeric:
        return _read_numeric_labels(state, given, rows, parser, problems)
    given = plain(given)
    # A code for a gap is no label, unless it is a class already, as -1 often is.
    classes = fold(to_series(state.outcomes.target.classes)).to_list()
    codes = fold(pl.Series(parser.declared.codes(given.name), dtype=pl.String))
    is_gap = fold(given).is_in([code for code in codes if code not in classes]).fill_null(False)
    given = _only(given, ~is_gap.to_numpy())
    both = appended(_known(state, given.name, rows), given)
    before, after = read_target(both, state.settings.schema, "classification")[1].reshape(2, -1)
    return _Cells(given, (after >= 0) & (after != before), before >= 0)


def _read_numeric_labels(
    state: CampaignState, given: pl.Series, rows: np.ndarray, parser: CellParser, problems: Problems
) -> _Cells:
    """Numbers are parsed like a feature's, and written the way that the campaign's are."""
    known, y = state.cells(given.name), state.outcomes.y
    column = Column.infer(known, state.settings.schema)
    column = replace(column, kind="numeric", levels=(), labels=())
    after, before = parser.parse(column, given, y, problems).values, y[rows]
    differs = ~np.isnan(after) & ~same_values(column, before, after)
    if known.dtype == pl.String:
        cells = as_words(column, after, column.decimal or state.start.decimal)
    else:
        cells = as_cells(column, after)
    return _Cells(cells, differs, ~np.isnan(before), after)


def _read_other(state: CampaignState, given: pl.Series, rows: np.ndarray) -> _Cells:
    both = appended(_known(state, given.name, rows), given)
    was, now = as_text(both.head(len(rows))), as_text(both.tail(len(rows)))
    differs = now.is_not_null() & now.ne_missing(was)
    # A form's status or time stamp moves on with every export, which is no conflict.
    moves_on = state.settings.schema.codebook[given.name].role == "bookkeeping"
    return _Cells(given, differs.to_numpy(), was.is_not_null().to_numpy() & (not moves_on))


def _only(cells: pl.Series, rows: np.ndarray) -> pl.Series:
    """The cells, blank outside the mask `rows`."""
    return cells.zip_with(pl.Series(rows), cells.clear(len(cells)))


def _known(state: CampaignState, name: str, rows: np.ndarray) -> pl.Series:
    return state.cells(name).gather(rows.clip(min=0))


def _outcomes(state: CampaignState, event: Refreshed, numbers: np.ndarray) -> Outcomes:
    """The labels after the refresh. `numbers` are the new ones of its rows, for a numeric target.

    Classes may be new. The bins of a number stay as they were at the start.
    """
    target, y = state.outcomes.target, state.outcomes.y
    if not target.numeric:
        cells = state.cells_after(event, state.settings.target)
        return Outcomes(*read_target(cells, state.settings.schema, target.task))
    y = np.append(y, np.full(event.added.height, np.nan))
    y[event.rows] = np.where(np.isnan(numbers), y[event.rows], numbers)
    return Outcomes(target, y)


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

    kept = added.to_dict()
    for j, column in enumerate(diff.columns if new.any() else ()):
        if column.name in kept and not is_alike(kept[column.name], column, diff.values[new, j]):
            del kept[column.name]
    return Source(added.height, kept)
