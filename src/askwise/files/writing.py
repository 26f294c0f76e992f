"""Writing a table in the format that its file's extension names."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import polars as pl

from askwise.data import Codebook, from_polars, to_polars
from askwise.errors import AskwiseError
from askwise.files.atomic import check_not_in_use, check_place, replacing
from askwise.files.base import COMMAS, CsvStyle, WriteOptions
from askwise.files.delimited import print_csv
from askwise.files.registry import find_format, writers
from askwise.notices import Option

STANDARD_OUTPUT = "-"


def write_table(
    frame: Any,
    path: str | os.PathLike[str],
    style: CsvStyle = COMMAS,
    codebook: Codebook | None = None,
) -> None:
    """Write a table, whole or not at all.

    Args:
        frame: A polars or pandas frame.
        path: A .csv, .tsv, .csv.gz, .tsv.gz, .xlsx, .parquet, .arff, .sav or .dta file, which is
            replaced if it exists. "-" prints the table as CSV.
        style: The separator and the decimal mark.
        codebook: Labels, categories and missing codes, for the formats that can declare them.

    Example:
        >>> write_table(pl.DataFrame({"id": ["007"], "note": ["=1+1"]}), "notes.csv")
        >>> Path("notes.csv").read_text()
        "id,note\\n007,'=1+1\\n"
    """
    cells = frame if isinstance(frame, pl.DataFrame) else from_polars(to_polars(frame), "polars")
    write_batches([cells], path, style, codebook)


def write_batches(
    frames: Iterable[pl.DataFrame],
    path: str | os.PathLike[str],
    style: CsvStyle = COMMAS,
    codebook: Codebook | None = None,
) -> None:
    """As `write_table`, for one frame or more. CSV and Parquet hold only one at a time."""
    if str(path) == STANDARD_OUTPUT:
        print_csv(frames, style)
        return
    extension = find_format(path, writers())
    with replacing(path) as temporary:
        options = WriteOptions(extension, style, codebook or Codebook())
        writers()[extension](frames, temporary, options)


def check_output(
    path: str | os.PathLike[str],
    *,
    force: bool,
    inputs: Iterable[str | os.PathLike[str] | None] = (),
    table: bool = False,
) -> None:
    """Refuse, before any work is done, a path that cannot or should not be written.

    An existing file needs `force`, and none of the `inputs` is ever replaced. A `table` needs a
    known extension, or may go to standard output.
    """
    target = Path(path)
    if str(path) == STANDARD_OUTPUT:
        if table:
            return
        raise AskwiseError("This result cannot be printed. Name a file for it.", code="format")
    if table:
        find_format(path, writers())
    check_place(path)
    if not target.exists():
        return
    if any(source and Path(source).exists() and target.samefile(source) for source in inputs):
        message = f"{path} is an input of this command. Choose another name for the output."
        raise AskwiseError(message, code="output-is-input")
    if not force:
        option = Option("To replace it", "force", True)
        raise AskwiseError(f"{path} exists already.", option, code="file-exists")
    check_not_in_use(path)
