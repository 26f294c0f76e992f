"""Reading a table from an Excel or OpenDocument workbook."""

import datetime
import zipfile
import zlib
from pathlib import Path

import numpy as np
import polars as pl
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from askwise.errors import AskwiseError
from askwise.files import limits
from askwise.files.formulas import unescape_cells
from askwise.files.header import HEAD_ROWS, find_header
from askwise.files.located import Located, text_frame

HELP_TAB = "How to fill in"
_NUMBER_LIKE = r"^[^a-zA-Z]*[.,]\d"
_COMMA_NUMBER = r"^[^a-zA-Z]*\d,\d[^a-zA-Z]*$"  # beside which 2.483 might pass for thousands
_BLOCK = 1 << 22
_BLOCK_ROWS = 10_000
_DAMAGE = (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, UnicodeError)


def read_workbook(path: Path, sheet: str | None, header_row: int | None) -> Located:
    """One worksheet, each cell as the text that a clean CSV file would hold."""
    try:
        if zipfile.is_zipfile(path):
            _check_archive(path)
        with path.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as book:
            tab = _only_table(book, path) if sheet is None else _named_tab(book, sheet, path)
            name = f"{path} (sheet {tab.name!r})" if sheet else str(path)
    except PasswordError as error:
        raise AskwiseError(f"{path} has a password. Save a copy without one.") from error
    except _DAMAGE as error:
        raise AskwiseError(
            f"{path} is damaged or is not a workbook ({error}). Save it again as .xlsx or .csv; "
            "if it is a zip archive, unpack it first."
        ) from error
    return _read_tab(tab, header_row, name)


def cell_text(value: object) -> str:
    """What a clean CSV file would hold for a cell's value."""
    if isinstance(value, str):
        return value
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    return str(value)


def _read_tab(tab: CalamineSheet, header_row: int | None, name: str) -> Located:
    rows = tab.to_python()
    top = tab.start[0] if tab.start else 0
    first = enumerate(rows[: HEAD_ROWS + (header_row or 0)], start=top + 1)
    header = find_header({line: list(map(cell_text, row)) for line, row in first}, header_row, name)
    names = header.names(tab.width, name)
    skipped = max(header.line - top, 0)
    blocks = [
        text_frame([list(map(cell_text, row)) for row in rows[at : at + _BLOCK_ROWS]], names)
        for at in range(skipped, len(rows) + 1, _BLOCK_ROWS)
    ]
    frame = unescape_cells(pl.concat(blocks))
    words = {cell for row in rows[skipped:] for cell in row if type(cell) is str}
    text = pl.Series(list(words), dtype=pl.String)
    numbers = frozenset(text.filter(text.str.contains(_NUMBER_LIKE)))
    lines = top + 1 + np.arange(skipped, len(rows))
    table = Located(frame, lines, name, "row", text_numbers=numbers)
    return table.unmistakable(names) if text.str.contains(_COMMA_NUMBER).any() else table


def _named_tab(book: CalamineWorkbook, sheet: str, path: Path) -> CalamineSheet:
    for name in book.sheet_names:
        if name.strip().casefold() == sheet.strip().casefold():
            return book.get_sheet_by_name(name, load_merged_cells=False)
    names = ", ".join(map(repr, book.sheet_names))
    raise AskwiseError(f"{path} has no sheet named {sheet!r}. Give --sheet one of {names}.")


def _only_table(book: CalamineWorkbook, path: Path) -> CalamineSheet:
    """The one visible worksheet that holds a table, and not just a title or some notes."""
    tabs = [
        book.get_sheet_by_name(tab.name, load_merged_cells=False)
        for tab in book.sheets_metadata
        if tab.typ == SheetTypeEnum.WorkSheet
        and tab.visible == SheetVisibleEnum.Visible
        and tab.name != HELP_TAB
    ]
    if not tabs:
        raise AskwiseError(f"{path} has no visible sheet of data. Name one with --sheet.")
    tables = [tab for tab in tabs if tab.height > 1 and tab.width > 1]
    if len(tables) > 1:
        names = ", ".join(repr(tab.name) for tab in tables)
        raise AskwiseError(f"{path} has tables on the sheets {names}. Choose one with --sheet.")
    return tables[0] if tables else max(tabs, key=lambda tab: tab.height * tab.width)


def _check_archive(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
        limits.check_packing(unpacked, path.stat().st_size, path)
        limits.refuse_above(limits.WORKBOOK_BYTES, unpacked, "bytes when unpacked", path)
        for member in archive.infolist():
            _check_extent(archive, member, path)


def _check_extent(archive: zipfile.ZipFile, member: zipfile.ZipInfo, path: Path) -> None:
    """A sheet is loaded as a full rectangle, so one stray cell far out can take all memory."""
    rows = columns = 0
    with archive.open(member) as stream:
        rest = b""
        while block := stream.read(_BLOCK):
            xml = pl.Series([(rest + block).decode("latin-1")])
            rest = block[-200:]
            cells = xml.str.extract_all(r' r="[A-Z]+[0-9]+"[^/>]*>').item()
            numbers = cells.str.extract("([0-9]+)").cast(pl.Float64)
            rows = max(rows, int(numbers.clip(upper_bound=limits.CELLS).max() or 0))
            columns = max([columns, *map(_column_number, cells.str.extract("([A-Z]+)").unique())])
    if rows * columns > limits.WORKBOOK_CELLS:
        raise AskwiseError(
            f"{path} has a sheet that reaches row {rows:,} and column {columns:,}, which is more "
            f"than the {limits.WORKBOOK_CELLS:,} cells that askwise reads from a workbook. "
            "Delete any stray cell far from the table, or save the table as CSV."
        )


def _column_number(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**at for at, letter in enumerate(reversed(letters[-6:])))
