"""Reading a table from any of the formats, whole or in batches."""

import os
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from askwise.data import as_text
from askwise.errors import AskwiseError, AskwiseWarning
from askwise.files import limits
from askwise.files.arff import read_arff
from askwise.files.delimited import read_delimited
from askwise.files.header import unnamed
from askwise.files.located import Located
from askwise.files.parquet import read_parquet
from askwise.files.text import survey
from askwise.files.workbook import read_workbook

_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_TOTAL = r"(?i)^\s*((grand )?totals?|sum)\s*:?\s*$"


def read_table(
    path: str | os.PathLike[str],
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    header_row: int | None = None,
) -> pl.DataFrame:
    """Read a CSV, TSV, Excel, OpenDocument, ARFF or Parquet file.

    Every cell is text, as it stands in the file, and an empty one is null. Only Parquet columns
    keep their types. The options are needed only where the file is ambiguous: `sheet` names a
    worksheet, and `header_row` is the line of the column names, or 0 if there are none.
    """
    return read_located(path, sheet=sheet, encoding=encoding, header_row=header_row).frame


def read_located(
    path: str | os.PathLike[str],
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    header_row: int | None = None,
) -> Located:
    """As `read_table`, with each row's place in the file, so that an error can name it."""
    parts = list(_read_parts(Path(path), sheet, encoding, header_row, whole=True))
    frame = pl.concat([part.frame for part in parts], rechunk=False)
    unused = [column for at, column in enumerate(frame) if column.name == unnamed(at)]
    frame = frame.drop(column.name for column in unused if _blank(column).all())
    return replace(parts[0], frame=frame, lines=np.concatenate([part.lines for part in parts]))


def read_batches(
    path: str | os.PathLike[str],
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    header_row: int | None = None,
    keep_empty: bool = False,
) -> Iterator[Located]:
    """As `read_located`, in one batch or more of a few megabytes, for a file of any length.

    With `keep_empty`, a row of empty cells is a record about which nothing is known.
    """
    return _read_parts(Path(path), sheet, encoding, header_row, whole=False, keep_empty=keep_empty)


def _read_parts(
    path: Path,
    sheet: str | None,
    encoding: str | None,
    header_row: int | None,
    whole: bool,
    keep_empty: bool = False,
) -> Iterator[Located]:
    if not path.is_file():
        problem = "it is not a plain file" if path.exists() else "there is no such file"
        raise AskwiseError(f"Cannot read {path}: {problem}. Check the name and the folder.")
    try:
        with path.open("rb") as stream:
            signature = stream.read(4)
        if signature in _WORKBOOK_SIGNATURES:
            yield from _tidy([_check_lengths(read_workbook(path, sheet, header_row))], keep_empty)
        elif path.suffix.lower() == ".parquet" or _is_parquet(path, signature):
            yield from map(_check_lengths, read_parquet(path, whole))
        elif ".arff" in map(str.lower, path.suffixes[-2:]):
            yield from map(_check_lengths, read_arff(survey(path, encoding), whole))
        else:
            yield from _tidy(read_delimited(survey(path, encoding), header_row, whole), keep_empty)
    except OSError as error:
        raise AskwiseError(f"Cannot read {path}: {error.strerror or error}.") from error


def _is_parquet(path: Path, signature: bytes) -> bool:
    """A CSV file may begin with the same four letters, but a Parquet file ends with them too."""
    if signature != b"PAR1":
        return False
    with path.open("rb") as stream:
        stream.seek(-4, os.SEEK_END)
        return stream.read() == signature


def _tidy(parts: Iterable[Located], keep_empty: bool) -> Iterator[Located]:
    """Take out what spreadsheets add: empty rows and a closing row of totals."""
    last = None
    for part in parts:
        part = part if keep_empty else _drop_blank_rows(part)
        if last is not None and part.frame.is_empty():
            continue
        if last is not None:
            yield last
        last = part
    if last is not None:
        yield _drop_total(last)


def _check_lengths(part: Located) -> Located:
    for column in part.frame.select(pl.col(pl.String)):
        if (column.str.len_bytes() > limits.CELL_LENGTH).any():
            lengths = column.str.len_chars().fill_null(0).to_numpy()
            where = f"{part.place(int(lengths.argmax()))}, column {column.name!r},"
            limits.refuse_above(limits.CELL_LENGTH, lengths.max(), "characters", where)
    return part


def _blank(column: pl.Series) -> pl.Series:
    return as_text(column).is_null() if column.dtype == pl.String else column.is_null()


def _drop_blank_rows(part: Located) -> Located:
    """The fullest column, often the ID, usually shows by itself that no row is blank."""
    blank = _blank(min(part.frame, key=lambda column: column.null_count())).to_numpy(writable=True)
    if blank.any():
        empty = pl.all().str.strip_chars().fill_null("") == ""
        suspects = part.frame.filter(blank)
        blank[np.flatnonzero(blank)] = suspects.select(pl.all_horizontal(empty)).to_series()
    return part.keep(~blank)


def _drop_total(part: Located) -> Located:
    """A last row that alone begins with "Total", and has gaps, is a sum and not a record."""
    cells = part.frame.row(-1) if part.frame.height else ()
    filled = [at for at, cell in enumerate(cells) if cell]
    if len(filled) in (0, len(cells)):
        return part
    total = part.frame.to_series(filled[0]).str.contains(_TOTAL).fill_null(False).to_numpy()
    if not total[-1] or total.sum() > 1:
        return part
    warnings.warn(f"{part.place(-1)} holds totals and was left out.", AskwiseWarning, stacklevel=2)
    return part.keep(~total)
