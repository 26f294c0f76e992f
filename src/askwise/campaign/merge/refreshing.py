"""Taking in a newer export of the table: new rows, new labels and cells filled in elsewhere."""

from dataclasses import replace
from pathlib import PurePath
from typing import Any

import numpy as np
import polars as pl

from askwise.campaign.events import Refreshed
from askwise.campaign.merge.cells import CellReader, mark_of
from askwise.campaign.merge.comparing import (
    Comparison,
    compare,
    note_conflicts,
)
from askwise.campaign.merge.dialect import Dialect, keep_codes
from askwise.campaign.merge.echoes import corrected
from askwise.campaign.merge.headers import take_table
from askwise.campaign.merge.receipt import Refresh
from askwise.campaign.merge.remarks import warn_of_news, warn_of_values
from askwise.campaign.rendering import appended
from askwise.campaign.source import Source
from askwise.campaign.state import CampaignState
from askwise.data import (
    WEIGHT_COLUMN,
    Column,
    Dropped,
    Schema,
    as_text,
    fold,
    read_labels,
    to_series,
)
from askwise.data.ids import altered, check_distinct, find_lookalikes, find_records, id_text
from askwise.errors import AskwiseError
from askwise.files.limits import check_shape
from askwise.files.problems import Problems


def read_export(
    state: CampaignState, export: Any, overwrite: bool, dialect: Dialect
) -> tuple[Refreshed, Refresh]:
    settings, source = state.settings, state.start.source
    if settings.generated_ids:
        raise AskwiseError(
            "This campaign numbers its records itself, so it cannot recognise them in another "
            "table. Only a campaign started with --id (in Python, id_column=) can be refreshed."
        )
    table, ignored = take_table(
        state, export, "the newer table", None, dialect.mapping, settings.reading
    )
    frame = pl.DataFrame([c for c in dialect.suited(state, table) if c.name in source.columns])
    reader = replace(dialect.reader(state, frame, [*state.names, settings.target]), words={})
    frame = _without_coded_labels(state, frame, reader.missing)
    problems = Problems(table)
    ids = id_text(frame[settings.id_column])
    rows = _match(state, ids, problems)
    new = rows < 0
    check_shape(len(state.X) + int(new.sum()), len(source.columns), "The refreshed table")
    found = compare(state, frame, rows, reader, problems)
    found.values[corrected(state, rows, found)] = np.nan  # behind, and not in conflict
    others, relabelled = _other_changes(state, frame, rows)
    if not overwrite:
        found.note_conflicts(frame, ids, problems)
        if relabelled.any():
            known = state.cells(settings.target).gather(rows.clip(min=0))
            note_conflicts(relabelled, frame[settings.target], known, ids, problems)
    problems.raise_any()
    keep_codes(state, frame, reader.missing, found)

    added = _as_given(state, frame, new, found, reader)
    news = _news(state, added, rows, found, others, PurePath(table.name).name)
    receipt = Refresh(
        changed=bool(len(news.rows) or news.columns),
        new_rows=int(new.sum()),
        filled=int((~np.isnan(found.values) & np.isnan(found.known))[~new].sum()),
        overwritten=int(found.conflicts.sum() + relabelled.sum()),
        labels=sum(cells.count() for cells in others if cells.name == settings.target),
        absent_rows=len(state.X) - int((~new).sum()),
        new_values=found.new_values(state) | _new_classes(state, frame),
        ignored_columns=[name for name in ignored if name != WEIGHT_COLUMN],
    )
    warn_of_news(table.name, receipt.new_values, receipt.ignored_columns)
    warn_of_values(table.name, found, state)
    outside = zip(state.names, found.outside[new].sum(axis=0).tolist(), strict=True)
    Dropped(out_of_range={name: count for name, count in outside if count}).warn()
    return news, receipt


def _news(
    state: CampaignState,
    added: pl.DataFrame,
    rows: np.ndarray,
    found: Comparison,
    others: list[pl.Series],
    name: str,
) -> Refreshed:
    new, changed = rows < 0, ~np.isnan(found.values).all(axis=1)
    for cells in others:
        changed |= cells.is_not_null().to_numpy()
    order = np.concatenate([np.flatnonzero(changed & ~new), np.flatnonzero(new)])
    return Refreshed(
        added=Source.of(added),
        rows=np.where(new, len(state.X) + np.cumsum(new) - 1, rows)[order],
        values=found.values[order],
        others=Source(len(order), {cells.name: cells.gather(order) for cells in others}),
        columns=found.redefined(state),
        name=name,
    )


def _match(state: CampaignState, ids: pl.Series, problems: Problems) -> np.ndarray:
    """Each row's position in the table, or -1 for a new record."""
    known = state.id_texts
    rows = find_records(known, ids, state.ids.dtype.is_numeric())
    check_distinct(known.gather(rows.clip(min=0)).zip_with(pl.Series(rows >= 0), ids), problems)
    absent = np.ones(len(known), dtype=bool)
    absent[rows[rows >= 0]] = False
    twins = find_lookalikes(known, ids, absent)
    problems.add((rows < 0) & (twins >= 0), lambda row: altered(ids[row], known[int(twins[row])]))
    return rows


def _other_changes(
    state: CampaignState, frame: pl.DataFrame, rows: np.ndarray
) -> tuple[list[pl.Series], np.ndarray]:
    """The changed cells of old rows outside the features, and the rows that had another label."""
    settings, old = state.settings, rows >= 0
    changes, relabelled = [], np.zeros(len(rows), dtype=bool)
    for given in frame:
        if given.name in (*state.names, settings.id_column) or given.dtype.is_nested():
            continue
        both = appended(state.cells(given.name).gather(rows.clip(min=0)), given)
        if given.name == settings.target:
            before, after = read_labels(both, settings.schema.codes(given.name))[1].reshape(2, -1)
            differs = old & (after >= 0) & (after != before)
            relabelled = differs & (before >= 0)
        else:
            was, now = as_text(both.head(len(rows))), as_text(both.tail(len(rows)))
            differs = old & (now.is_not_null() & now.ne_missing(was)).to_numpy()
        if differs.any():
            changes.append(given.zip_with(pl.Series(differs), given.clear(len(given))))
    return changes, relabelled


def _without_coded_labels(state: CampaignState, frame: pl.DataFrame, codes: Schema) -> pl.DataFrame:
    """A code for a gap is no label, unless it is a class already, as -1 often is."""
    target = state.settings.target
    if target not in frame.columns or not codes.codes(target):
        return frame
    classes = fold(to_series(state.labels[0])).to_list()
    gaps = [code for code in fold(pl.Series(codes.codes(target))) if code not in classes]
    return frame.with_columns(pl.when(~fold(frame[target]).is_in(gaps)).then(pl.col(target)))


def _new_classes(state: CampaignState, frame: pl.DataFrame) -> dict[str, list[str]]:
    target = state.settings.target
    if target not in frame.columns:
        return {}
    old = state.cells(target).unique()
    both = appended(old, frame[target].unique())
    classes, positions = read_labels(both, state.settings.schema.codes(target))
    new = np.setdiff1d(np.arange(len(classes)), positions[: len(old)])
    return {target: list(map(str, classes[new]))} if len(new) else {}


def _as_given(
    state: CampaignState,
    frame: pl.DataFrame,
    new: np.ndarray,
    found: Comparison,
    reader: CellReader,
) -> pl.DataFrame:
    """The new rows' cells, but for the features that are not written the way the table's are."""
    notation, shown = reader.notation, mark_of(frame, state.columns)

    def fits(j: int, column: Column) -> bool:
        name, usual = column.name, column.decimal or state.start.decimal or "."
        codes = {*column.missing, *reader.missing.codes(name)} - {*reader.schema.codes(name)}
        if column.kind == "date":
            alike = (notation.date_order or notation.taken.get(name)) in (None, column.date_order)
        else:
            alike = (notation.decimal or notation.taken.get(name) or shown) in (None, usual)
        return (
            frame[name].dtype == state.start.source[name].dtype
            and (alike or column.kind == "text")
            and not (codes and found.coded[new, j].any())
        )

    unlike = {c.name for j, c in enumerate(found.columns) if c.name in frame and not fits(j, c)}
    return pl.DataFrame([cells for cells in frame.filter(new) if cells.name not in unlike])
