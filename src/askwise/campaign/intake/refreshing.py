"""Taking in a newer export of the table: new rows, new labels and cells filled in elsewhere."""

from pathlib import PurePath
from typing import Any

import numpy as np
import polars as pl

from askwise.campaign.history.events import Refreshed
from askwise.campaign.history.source import Source
from askwise.campaign.ids import altered, check_distinct, find_lookalikes, find_records, id_text
from askwise.campaign.intake.cells import CellReader, mark_of
from askwise.campaign.intake.comparing import (
    Comparison,
    compare,
    note_conflicts,
    suited,
    warn_of_news,
)
from askwise.campaign.intake.headers import take_table
from askwise.campaign.intake.receipt import Refresh
from askwise.campaign.problems import Problems
from askwise.campaign.state.rendering import appended
from askwise.campaign.state.standing import Standing
from askwise.errors import AskwiseError
from askwise.files.limits import check_shape
from askwise.table import WEIGHT_COLUMN, Dropped, Notation, as_text, numeric_part, read_labels


def read_export(standing: Standing, export: Any, overwrite: bool) -> tuple[Refreshed, Refresh]:
    settings, source = standing.settings, standing.start.source
    if settings.generated_ids:
        raise AskwiseError(
            "This campaign numbers its records itself, so it cannot recognise them in another "
            "table. Only a campaign started with --id (in Python, id_column=) can be refreshed."
        )
    table, ignored = take_table(standing, export, "the newer table", reading=settings.reading)
    table = suited(standing, table, None)
    frame = pl.DataFrame([cells for cells in table.frame if cells.name in source.columns])
    problems = Problems(table)
    ids = id_text(frame[settings.id_column])
    rows = _match(standing, ids, problems)
    new = rows < 0
    check_shape(len(standing.X) + int(new.sum()), len(source.columns), "The refreshed table")
    decimal = mark_of(frame, standing.columns) or standing.start.decimal
    notation = Notation().of(numeric_part(frame, standing.columns))
    reader = CellReader(settings.schema, standing.start.decimal, notation, words={})
    found = compare(standing, frame, rows, reader, problems)
    _keep_corrections(standing, rows, found)
    others, relabelled = _other_changes(standing, frame, rows)
    if not overwrite:
        found.note_conflicts(frame, ids, problems)
        if relabelled.any():
            known = standing.cells(settings.target).gather(rows.clip(min=0))
            note_conflicts(relabelled, frame[settings.target], known, ids, problems)
    problems.raise_any()

    news = _news(standing, frame, rows, found, others, decimal, PurePath(table.name).name)
    receipt = Refresh(
        changed=bool(len(news.rows)),
        new_rows=int(new.sum()),
        filled=int((~np.isnan(found.values) & np.isnan(found.known))[~new].sum()),
        overwritten=int(found.conflicts.sum() + relabelled.sum()),
        labels=sum(cells.count() for cells in others if cells.name == settings.target),
        absent_rows=len(standing.X) - int((~new).sum()),
        new_values=found.new_values(standing),
        ignored_columns=[name for name in ignored if name != WEIGHT_COLUMN],
    )
    warn_of_news(table.name, receipt.new_values, receipt.ignored_columns)
    outside = zip(standing.names, found.outside[new].sum(axis=0).tolist(), strict=True)
    Dropped(out_of_range={name: count for name, count in outside if count}).warn()
    return news, receipt


def _news(
    standing: Standing,
    frame: pl.DataFrame,
    rows: np.ndarray,
    found: Comparison,
    others: list[pl.Series],
    decimal: str | None,
    name: str,
) -> Refreshed:
    new, changed = rows < 0, ~np.isnan(found.values).all(axis=1)
    for cells in others:
        changed |= cells.is_not_null().to_numpy()
    order = np.concatenate([np.flatnonzero(changed & ~new), np.flatnonzero(new)])
    return Refreshed(
        added=Source.of(_as_given(standing, frame.filter(new), decimal)),
        rows=np.where(new, len(standing.X) + np.cumsum(new) - 1, rows)[order],
        values=found.values[order],
        others=Source(len(order), {cells.name: cells.gather(order) for cells in others}),
        columns=found.redefined(standing),
        name=name,
    )


def _match(standing: Standing, ids: pl.Series, problems: Problems) -> np.ndarray:
    """Each row's position in the table, or -1 for a new record."""
    known = standing.id_texts
    rows = find_records(known, ids, standing.ids.dtype.is_numeric())
    check_distinct(known.gather(rows.clip(min=0)).zip_with(pl.Series(rows >= 0), ids), problems)
    absent = np.ones(len(known), dtype=bool)
    absent[rows[rows >= 0]] = False
    twins = find_lookalikes(known, ids, absent)
    problems.add((rows < 0) & (twins >= 0), lambda row: altered(ids[row], known[int(twins[row])]))
    return rows


def _keep_corrections(standing: Standing, rows: np.ndarray, found: Comparison) -> None:
    """An export that still has a value which a merge corrected is behind, not in conflict."""
    place = np.full(len(standing.X), -1)
    place[rows[rows >= 0]] = np.flatnonzero(rows >= 0)
    for corrected, columns, was in standing.corrections:
        at = place[corrected]
        behind = (at >= 0) & (found.values[at, columns] == was)
        found.values[at[behind], columns[behind]] = np.nan


def _other_changes(
    standing: Standing, frame: pl.DataFrame, rows: np.ndarray
) -> tuple[list[pl.Series], np.ndarray]:
    """The changed cells of old rows outside the features, and the rows that had another label."""
    settings, old = standing.settings, rows >= 0
    changes, relabelled = [], np.zeros(len(rows), dtype=bool)
    for given in frame:
        if given.name in (*standing.names, settings.id_column) or given.dtype.is_nested():
            continue
        both = appended(standing.cells(given.name).gather(rows.clip(min=0)), given)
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


def _as_given(standing: Standing, added: pl.DataFrame, decimal: str | None) -> pl.DataFrame:
    """The new rows' cells, but for the features that are not written the way the table's are."""
    same_mark = (decimal or ".") == (standing.start.decimal or ".")
    kinds = {column.name: column.kind for column in standing.columns}

    def fits(cells: pl.Series) -> bool:
        typed_alike = cells.dtype == standing.start.source[cells.name].dtype
        return typed_alike and (same_mark or kinds[cells.name] == "text")

    return pl.DataFrame([cells for cells in added if cells.name not in kinds or fits(cells)])
