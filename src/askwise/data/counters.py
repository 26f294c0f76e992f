"""Columns that number the rows. In a table sorted by its label, they give the label away."""

import warnings
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import polars as pl

from askwise.data.column import Column
from askwise.data.encoder import FEWEST_IDS, is_id_like
from askwise.data.notation import Notation
from askwise.data.schema import Schema
from askwise.errors import AskwiseWarning
from askwise.text import listed

_FEWEST_SHUFFLED = 50  # fewer measurements, such as ages, may all differ by chance


def find_counters(frame: pl.DataFrame, schema: Schema, apart: Collection[str | None]) -> list[str]:
    """The columns that number the rows, and that no role, declaration or other rule covers."""
    settled = {*apart, *schema.ignore, *schema.keep, *schema.categorical}
    own = [cells for cells in frame if not cells.name.startswith("askwise_")]
    notation = Notation.given(schema).of(frame)
    return [
        cells.name
        for cells in own
        if cells.name not in settled and _counts_rows(cells, schema, notation, cells is own[0])
    ]


def ignoring_counters(frame: pl.DataFrame, schema: Schema, apart: Collection[str]) -> Schema:
    """`schema` with the table's counters among the ignored columns, and a warning if it has any."""
    if counters := find_counters(frame, schema, apart):
        warnings.warn(
            f"Left out for numbering the rows, like an ID: {listed(counters)}. Name an ID with "
            "--id, or use a measurement with --keep (in Python, id_column= or Schema(keep=...)).",
            AskwiseWarning,
            stacklevel=2,
        )
    return replace(schema, ignore=[*schema.ignore, *counters])


def _counts_rows(cells: pl.Series, schema: Schema, notation: Notation, first: bool) -> bool:
    # Most columns are ruled out by their type, gaps or top, which spares reading them.
    if cells.dtype != pl.String and not cells.dtype.is_numeric():
        return False
    if cells.count() < 0.9 * len(cells) or cells.head(FEWEST_IDS).n_unique() < FEWEST_IDS / 2:
        return False
    column = Column.infer(cells, schema, notation)
    if column.kind != "numeric" or is_id_like(column, cells):
        return False
    values, _ = column.read(cells, notation=notation)
    values = values[values % 1 == 0]
    count, distinct = len(values), len(np.unique(values))
    if distinct < FEWEST_IDS or count < 0.9 * len(cells):
        return False
    steps = np.diff(values)
    # It may jump or start again where two files were joined, but not as often as an hour does.
    if max((steps == 1).mean(), (steps == -1).mean()) >= 0.9:
        return distinct > count / 2
    # Rows were dropped or reordered. Out of order and further right, it is likelier a rank.
    in_order = (steps > 0).all() or (steps < 0).all()
    dense = distinct == count >= _FEWEST_SHUFFLED and np.ptp(values) < 2 * count
    return bool(dense and (in_order or first))
