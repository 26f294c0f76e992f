"""A refresh: a newer export of the table brings new rows, labels and cells filled in elsewhere."""

from pathlib import PurePath
from typing import Any

import numpy as np
import polars as pl

from askwise.campaign.events import Refreshed
from askwise.campaign.merge import diagnostics
from askwise.campaign.merge.diff import Diff, check_choice, note_conflicts
from askwise.campaign.merge.match import match_columns, match_export
from askwise.campaign.merge.parse import CellParser, Dialect, mark_of
from askwise.campaign.merge.receipt import Refresh
from askwise.campaign.rendering import appended
from askwise.campaign.source import Source
from askwise.campaign.state import CampaignState
from askwise.data import Column, Dropped, Schema, as_text, fold, read_labels, to_series
from askwise.data.ids import id_text
from askwise.errors import AskwiseError
from askwise.files.limits import check_shape
from askwise.files.problems import Problems
from askwise.notices import Option, notify
from askwise.text import listed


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
        state, export, "the newer table", dialect.mapping, reading=settings.reading
    )
    frame = pl.DataFrame([c for c in dialect.suited(state, table) if c.name in source.columns])
    parser = dialect.parser(state, frame, [*state.names, settings.target], words={})
    frame = _without_coded_labels(state, frame, parser.spelling)

    problems = Problems(table)
    ids = id_text(frame[settings.id_column])
    rows = match_export(state, ids, problems)
    new = rows < 0
    check_shape(len(state.X) + int(new.sum()), len(source.columns), "The refreshed table")
    diff = Diff.of(state, frame, rows, parser, problems)
    diff.values[diff.corrected(state, rows)] = np.nan  # the export lags behind a merge
    if keep_known:
        diff.drop_conflicts(state.columns)
    if not overwrite:
        diff.note_conflicts(frame, ids, problems)

    others, overwritten, kept = [], int(diff.conflicts.sum()), []
    for given in frame:
        if given.name in (*state.names, settings.id_column) or given.dtype.is_nested():
            continue
        known = state.cells(given.name).gather(rows.clip(min=0))
        taken, conflicts = _compare(state, known, given, ~new)
        if overwrite:
            taken |= conflicts
            overwritten += int(conflicts.sum())
        elif conflicts.any() and not keep_known:
            if given.name in (settings.target, *settings.show):
                note_conflicts(conflicts, given, known, ids, problems)
            else:  # nothing rests on a column that is left out, so it need not stop the refresh
                kept.append(given.name)
        if taken.any():
            others.append(given.zip_with(pl.Series(taken), given.clear(len(given))))
    problems.raise_any()

    added = _as_given(state, frame, new, diff, parser)
    event = _event(state, added, rows, diff, others, PurePath(table.name).name)
    receipt = Refresh(
        changed=bool(len(event.rows) or event.columns),
        new_rows=int(new.sum()),
        filled=int((~np.isnan(diff.values) & np.isnan(diff.known))[~new].sum()),
        overwritten=overwritten,
        labels=sum(cells.count() for cells in others if cells.name == settings.target),
        absent_rows=len(state.X) - int((~new).sum()),
        new_values=diff.new_categories(state.columns) | _new_classes(state, frame),
        ignored_columns=[name for name in ignored if not name.startswith("askwise_")],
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


def _event(
    state: CampaignState,
    added: pl.DataFrame,
    rows: np.ndarray,
    diff: Diff,
    others: list[pl.Series],
    name: str,
) -> Refreshed:
    new, changed = rows < 0, ~np.isnan(diff.values).all(axis=1)
    for cells in others:
        changed |= cells.is_not_null().to_numpy()
    order = np.concatenate([np.flatnonzero(changed & ~new), np.flatnonzero(new)])
    return Refreshed(
        added=Source.of(added),
        rows=np.where(new, len(state.X) + np.cumsum(new) - 1, rows)[order],
        values=diff.values[order],
        others=Source(len(order), {cells.name: cells.gather(order) for cells in others}),
        columns=diff.changed_columns(state.columns),
        name=name,
    )


def _compare(
    state: CampaignState, known: pl.Series, given: pl.Series, old: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Masks of the `old` rows that a column which is no feature fills, and contradicts."""
    both = appended(known, given)
    if given.name == state.settings.target:
        codes = state.settings.schema.codes(given.name)
        before, after = read_labels(both, codes)[1].reshape(2, -1)
        differs, was_known = (after >= 0) & (after != before), before >= 0
    else:
        was, now = as_text(both.head(len(known))), as_text(both.tail(len(known)))
        differs = (now.is_not_null() & now.ne_missing(was)).to_numpy()
        was_known = was.is_not_null().to_numpy()
    return old & differs & ~was_known, old & differs & was_known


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
    diff: Diff,
    parser: CellParser,
) -> pl.DataFrame:
    """The new rows' cells, but for the features that are not written the way the table's are."""
    notation, shown = parser.notation, mark_of(frame, state.columns)

    def fits(j: int, column: Column) -> bool:
        name, usual = column.name, column.decimal or state.start.decimal or "."
        codes = {*column.missing, *parser.spelling.codes(name)} - {*parser.schema.codes(name)}
        if column.kind == "date":
            alike = (notation.date_order or notation.taken.get(name)) in (None, column.date_order)
        else:
            alike = (notation.decimal or notation.taken.get(name) or shown) in (None, usual)
        return (
            frame[name].dtype == state.start.source[name].dtype
            and (alike or column.kind == "text")
            and not (codes and diff.gap_codes[new, j].any())
        )

    unlike = {c.name for j, c in enumerate(diff.columns) if c.name in frame and not fits(j, c)}
    return pl.DataFrame([cells for cells in frame.filter(new) if cells.name not in unlike])
