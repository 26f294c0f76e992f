"""A table that is handed to a campaign: a frame, an array or a file."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from askwise.data import kind_of, to_polars
from askwise.files import Located, read_located


def is_file(table: Any) -> bool:
    return isinstance(table, str | os.PathLike | Located)


def located(
    table: Any, name: str, id_column: object = None, reading: Mapping[str, Any] | None = None
) -> Located:
    """The table with each row's place. `name` is what messages call one that has no file."""
    if isinstance(table, Located):
        return table
    if is_file(table):
        return read_located(table, **(reading or {}))
    frame = to_polars(table.reset_index(id_column) if is_index(table, id_column) else table)
    return Located(frame, np.arange(1, frame.height + 1), name, "row")


def is_index(table: Any, column: object) -> bool:
    """Whether `column` is kept in a pandas frame's index, as IDs often are."""
    if column is None or is_file(table) or kind_of(table) != "pandas":
        return False
    return column in table.index.names and column not in table.columns
