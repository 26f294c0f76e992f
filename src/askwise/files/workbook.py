"""Reading a table from an Excel or OpenDocument workbook. `excel` writes them."""

import io
import shutil
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import reduce
from itertools import islice
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError
from xml.parsers.expat import ExpatError

import numpy as np
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from askwise.data import Table
from askwise.errors import AskwiseError
from askwise.files.base import Format, ReadOptions
from askwise.files.cells import cell_text, check_lengths, drop_blank_rows, from_cells
from askwise.files.excel import write_excel
from askwise.files.formulas import unescape_cells
from askwise.files.layout import EDGE_ROWS, Row, find_header, find_notes
from askwise.files.workbook_xml import Findings, Merged, scan
from askwise.notices import Option
from askwise.text import listed

HELP_TAB = "How to fill in"
_Rows = dict[int, list[Any]]  # the cells' values, by the row's number as a spreadsheet shows it
_DAMAGE = (
    *(CalamineError, zipfile.BadZipFile, zlib.error, ParseError, ExpatError),
    *(EOFError, RuntimeError, UnicodeError),
)


def read_workbook(path: Path, options: ReadOptions) -> Iterator[Table]:
    try:
        found = scan(path) if zipfile.is_zipfile(path) else Findings()
        with _open(path) as book:
            names = _tab_names(book, options.sheet, path)
            merges = not found.open_document
            tabs = [book.get_sheet_by_name(name, load_merged_cells=merges) for name in names]
    except PasswordError as error:
        message = f"{path} has a password. Save a copy without one."
        raise AskwiseError(message, code="password") from error
    except _DAMAGE as error:
        raise AskwiseError(
            f"{path} is damaged or is not a workbook ({error}). Save it again as .xlsx or .csv; "
            "if it is a zip archive, unpack it first.",
            code="damaged-file",
        ) from error
    tab = _only_table(tabs, path)
    name = f"{path} (sheet {tab.name!r})" if options.sheet else str(path)
    merged = tab.merged_cell_ranges if merges else found.merged[tab.name]
    table = _read_tab(tab, merged, found, options, name)
    table = check_lengths(table if options.keep_empty else drop_blank_rows(table))
    if options.typed:
        yield reduce(Table.with_per_cent_signs, table.per_cent, table)
    else:
        yield _unambiguous(table)


def _open(path: Path) -> CalamineWorkbook:
    try:
        with path.open("rb") as stream:
            return CalamineWorkbook.from_filelike(stream)
    except CalamineError:
        if not zipfile.is_zipfile(path):
            raise
    # Calamine refuses archives whose timestamp fields are inconsistent, which Excel opens.
    copy = io.BytesIO()
    with (
        zipfile.ZipFile(path) as archive,
        zipfile.ZipFile(copy, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as plain,
    ):
        for member in archive.namelist():
            with archive.open(member) as source, plain.open(member, "w") as target:
                shutil.copyfileobj(source, target)
    copy.seek(0)
    return CalamineWorkbook.from_filelike(copy)


def _tab_names(book: CalamineWorkbook, sheet: str | None, path: Path) -> list[str]:
    """The sheet that is asked for, or else all that may hold the table."""
    if sheet is None:
        names = [
            tab.name
            for tab in book.sheets_metadata
            if tab.typ == SheetTypeEnum.WorkSheet
            and tab.visible == SheetVisibleEnum.Visible
            and tab.name != HELP_TAB
        ]
    else:
        names = [n for n in book.sheet_names if n.strip().casefold() == sheet.strip().casefold()]
    if not names:
        wanted = "visible sheet of data" if sheet is None else f"sheet named {sheet!r}"
        message = f"{path} has no {wanted}. It has {listed(book.sheet_names)}."
        raise AskwiseError(message, Option("To choose one", "sheet"), code="which-sheet")
    return names


def _only_table(tabs: list[CalamineSheet], path: Path) -> CalamineSheet:
    """The one worksheet that holds a table, and not just a title or some notes."""
    tables = [tab for tab in tabs if tab.height > 1 and tab.width > 1]
    if len(tables) > 1:
        message = f"{path} has tables on the sheets {listed(tab.name for tab in tables)}."
        raise AskwiseError(message, Option("To choose one", "sheet"), code="which-sheet")
    return tables[0] if tables else max(tabs, key=lambda tab: tab.height * tab.width)


def _read_tab(
    tab: CalamineSheet,
    merged: list[Merged],
    found: Findings,
    options: ReadOptions,
    name: str,
) -> Table:
    top, left = tab.start or (0, 0)
    every: _Rows = dict(enumerate(tab.to_python(empty_as_none=True), start=top + 1))
    rows = {line: row for line, row in every.items() if row.count(None) < len(row)}
    ranges = [
        (
            range(first[0] + 1, min(last[0] + 1, top + tab.height) + 1),
            first[1] - left,
            last[1] - left,
        )
        for first, last in merged
        if first[0] + 1 in rows and 0 <= first[1] - left < tab.width
    ]
    for lines, column, _ in ranges:
        _spread(rows, lines, column, column)
    head = islice(every, EDGE_ROWS + (options.header_row or 0))
    header = find_header(dict(_as_text(every, head)), options.header_row, name, "row")
    end = find_notes(_as_text(rows, (n for n in reversed(rows) if n > header.line)), name, "row")
    records = range(header.line + 1, end or 2**31)
    _refuse_uncalculated(found.uncalculated[tab.name], records, name)
    for lines, first, last in ranges:
        if lines[0] in records and first > 0:  # what starts at the left edge is a heading
            _spread(rows, lines, first, last)
    body = [line for line in (every if options.keep_empty else rows) if line in records]
    names = header.names(tab.width, name)
    per_cent = defaultdict(list)
    for row, column in found.per_cent[tab.name]:
        if row + 1 in rows and 0 <= column - left < tab.width:
            per_cent[names[column - left]].append(row + 1)
    columns = zip(*(every[line] for line in body), strict=True) if body else [()] * tab.width
    frame, numbers = from_cells(dict(zip(names, columns, strict=True)), options.typed)
    table = Table(unescape_cells(frame), np.array(body, np.int64), name, "row", numbers=numbers)
    return replace(table, codebook=header.codebook(names), per_cent=dict(per_cent))


def _as_text(rows: _Rows, lines: Iterable[int]) -> Iterator[tuple[int, Row]]:
    return ((line, list(map(cell_text, rows[line]))) for line in lines)


def _spread(rows: _Rows, lines: range, first: int, last: int) -> None:
    """Give each cell of a merged range the value of its first."""
    value = rows[lines[0]][first]
    for row in filter(None, map(rows.get, lines)):
        row[first : last + 1] = [value] * len(row[first : last + 1])


def _refuse_uncalculated(cells: list[str], records: range, name: str) -> None:
    cells = [cell for cell in cells if int(cell.lstrip("ABCDEFGHIJKLMNOPQRSTUVWXYZ")) in records]
    if cells:
        raise AskwiseError(
            f"{name} has formulas that no spreadsheet has calculated, in {listed(cells, 3)}. Open "
            "it in Excel and save it, or write values in their place.",
            code="uncalculated-formula",
        )


def _unambiguous(table: Table) -> Table:
    """A table of text in which the number 2.483 cannot pass for thousands beside the text 9,2."""
    frame = table.frame
    if not any(column.str.contains(r"^[^a-zA-Z]*\d,\d[^a-zA-Z]*$").any() for column in frame):
        return table
    padded = (
        frame[name]
        .str.replace(r"^-?[1-9]\d{0,2}\.\d{3}$", "${0}0")
        .zip_with(cells.is_not_null(), frame[name])
        for name, cells in table.numbers.items()
    )
    return replace(table, frame=frame.with_columns(padded))


FORMAT = Format(
    read_workbook, (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"), write=write_excel, writes=(".xlsx",)
)
