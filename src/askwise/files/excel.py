"""Writing Excel workbooks in which text stays text."""

import datetime
import io
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl
from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError
from xlsxwriter.format import Format
from xlsxwriter.worksheet import Worksheet

from askwise.errors import AskwiseError
from askwise.files.base import WriteOptions
from askwise.files.cells import flat
from askwise.files.formulas import escape
from askwise.progress import track

MOST_ROWS, MOST_COLUMNS, LONGEST_TEXT = 1_048_575, 16_384, 32_767

# Numbers that come back from Excel digit for digit, unlike 007, 1.50 or an ID of 16 digits.
_PLAIN_NUMBER = r"^(0|-?[1-9][0-9]{0,14}|-?(0\.0{0,3}|[1-9][0-9]*\.0*)[1-9]([0-9]*[1-9])?)$"


@contextmanager
def new_workbook(path: Path) -> Iterator[Workbook]:
    """A workbook that keeps one row in memory, so each tab must be written from top to bottom."""
    packed = io.BytesIO()  # a zip file left open on a full disk prints a traceback at exit
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        options = {
            "constant_memory": True,
            "tmpdir": scratch,
            "default_date_format": "yyyy-mm-dd",
            "use_zip64": True,
        }
        book = Workbook(packed, options)
        # With no time of its own inside, the same table gives the same bytes.
        book.set_properties({"created": datetime.datetime(2000, 1, 1)})
        yield book
        try:
            book.close()
        except FileCreateError as error:
            raise error.args[0] from None
    path.write_bytes(packed.getbuffer())


def write_excel(frames: Iterable[pl.DataFrame], path: Path, options: WriteOptions) -> None:
    frame = ready_for_excel(pl.concat(map(flat, frames)))
    frame = pl.DataFrame([_typed(column, options.style.decimal) for column in frame])
    with new_workbook(path) as book:
        tab = book.add_worksheet("Table")
        bold = book.add_format({"bold": True})
        moment = book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})
        styles = [moment if dtype == pl.Datetime else None for dtype in frame.dtypes]
        tab.freeze_panes(1, 0)
        for at, name in enumerate(frame.columns):
            tab.set_column(at, at, min(max(len(name) + 2, 19 if styles[at] else 11), 40))
            write_cell(tab, 0, at, name, bold)
        for row, values in enumerate(track(frame.iter_rows(), "Writing", frame.height), start=1):
            for at, value in enumerate(values):
                write_cell(tab, row, at, value, styles[at])


def ready_for_excel(frame: pl.DataFrame) -> pl.DataFrame:
    """`frame` escaped, after checking that Excel would cut off none of it."""
    frame = escape(frame, typed_cells=True)
    if frame.height > MOST_ROWS or frame.width > MOST_COLUMNS:
        raise AskwiseError(
            f"Excel holds at most {MOST_ROWS:,} rows and {MOST_COLUMNS:,} columns, and this table "
            f"has {frame.height:,} and {frame.width:,}. Write a .csv or .parquet file instead."
        )
    for column in frame.select(pl.col(pl.String)):
        if (column.str.len_chars() > LONGEST_TEXT).any():
            raise AskwiseError(
                f"Column {column.name!r} has a cell of more than {LONGEST_TEXT:,} characters, "
                "which Excel would cut off. Write a .csv file instead."
            )
    return frame


def write_cell(tab: Worksheet, row: int, at: int, value: Any, style: Format | None = None) -> None:
    if value is None:
        tab.write_blank(row, at, None, style)
    elif not isinstance(value, str):
        tab.write(row, at, value, style)
    elif value.startswith("<r>") and value.endswith("</r>"):  # markup, to write_string
        tab.write_rich_string(row, at, value[0], value[1], value[2:], *filter(None, [style]))
    else:
        tab.write_string(row, at, value, style)


def is_plain_number(text: pl.Series) -> pl.Series:
    return text.str.contains(_PLAIN_NUMBER) & (text.str.count_matches("[0-9]") <= 15)


def _typed(column: pl.Series, decimal: str) -> pl.Series:
    """Numbers, booleans and dates as Excel's own where nothing is lost, and the rest as text."""
    if column.dtype == pl.Boolean or (column.dtype.is_float() and column.is_finite().all()):
        return column
    if column.dtype in (pl.Date, pl.Datetime) and _fits_calendar(column):
        return column
    text = column.cast(pl.String)
    if decimal == "," and column.dtype == pl.String and text.str.contains(r"\.\d{3}$").any():
        return text  # there 1.234 is thousands, which as Excel's number it would cease to be
    return text.cast(pl.Float64) if is_plain_number(text).all() else text


def _fits_calendar(dates: pl.Series) -> bool:
    """Excel knows no time zones, no fractions of a millisecond and no days before March 1900."""
    if isinstance(dates.dtype, pl.Datetime) and (
        dates.dtype.time_zone or (dates.dt.nanosecond() % 1_000_000 > 0).any()
    ):
        return False
    return (dates.cast(pl.Date) >= datetime.date(1900, 3, 1)).all()
