"""Reading a table from any of the formats, whole or in batches."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from askwise.data import Table, kind_of, to_polars
from askwise.errors import AskwiseError
from askwise.files.base import ReadOptions
from askwise.files.cells import concat, is_blank
from askwise.files.layout import unnamed
from askwise.files.registry import format_of


def read_table(
    path: str | os.PathLike[str],
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    header_row: int | None = None,
) -> pl.DataFrame:
    """Read a CSV, TSV, Excel, OpenDocument, ARFF, Parquet, SPSS, Stata or SAS file.

    Args:
        path: The file. Its first bytes decide the format, and then its name.
        sheet: The worksheet, if a workbook has several tables.
        encoding: The text encoding, if it is not UTF-8, UTF-16 or cp1252.
        header_row: The line of the column names, or 0 if there are none.

    Returns:
        A frame with null for an empty cell. The columns of Parquet, SPSS, Stata and SAS files keep
        their types. Those of other files are text.

    Example:
        >>> _ = Path("visits.csv").write_text("Visits in March\\n\\nid;weight\\n007;70,5\\n008;\\n")
        >>> read_table("visits.csv").rows()
        [('007', '70,5'), ('008', None)]
    """
    return read_located(path, sheet=sheet, encoding=encoding, header_row=header_row).frame


def read_located(path: str | os.PathLike[str], **options: Any) -> Table:
    """As `read_table`, with the file's codebook and each row's place in it."""
    return read(path, typed=False, **options)


def read(path: str | os.PathLike[str], **options: Any) -> Table:
    """As `read_located`, with the numbers and dates of workbooks and ARFF files typed too."""
    table = concat(list(_read_parts(Path(path), ReadOptions(**options))))
    nameless = [name for at, name in enumerate(table.frame.columns) if name == unnamed(at)]
    unused = [name for name in nameless if is_blank(table.frame[name]).all()]
    return replace(table, frame=table.frame.drop(unused)) if unused else table


def read_batches(
    path: str | os.PathLike[str], *, typed: bool = False, **options: Any
) -> Iterator[Table]:
    """As `read_located`, in one batch or more of a few megabytes, for a file of any length.

    Args:
        path: The file.
        typed: Keep the types of all formats, as `read` does.
        **options: Those of `read_table`, and `keep_empty` to keep rows of empty cells as records.
    """
    return _read_parts(Path(path), ReadOptions(whole=False, typed=typed, **options))


def as_table(
    given: Any, name: str, id_column: object = None, reading: Mapping[str, Any] | None = None
) -> Table:
    """A file, a frame or an array as a `Table`. `name` is what messages call one with no file."""
    if isinstance(given, Table):
        return given
    if is_file(given):
        return read(given, **(reading or {}))
    frame = to_polars(given.reset_index(id_column) if is_index(given, id_column) else given)
    return Table(frame, np.arange(1, frame.height + 1), name, "row")


def is_file(given: Any) -> bool:
    """Whether a table is given as a path, or has been read from one."""
    return isinstance(given, str | os.PathLike | Table)


def is_index(given: Any, column: object) -> bool:
    """Whether `column` is kept in a pandas frame's index, as IDs often are."""
    if column is None or is_file(given) or kind_of(given) != "pandas":
        return False
    return column in given.index.names and column not in given.columns


def _read_parts(path: Path, options: ReadOptions) -> Iterator[Table]:
    if not path.is_file():
        problem = "it is not a plain file" if path.exists() else "there is no such file"
        message = f"Cannot read {path}: {problem}. Check the name and the folder."
        raise AskwiseError(message, code="no-file")
    try:
        yield from format_of(path).read(path, options)
    except OSError as error:
        message = f"Cannot read {path}: {error.strerror or error}."
        raise AskwiseError(message, code="unreadable") from error
