"""What the XML of a workbook shows and calamine does not, read before any sheet is loaded.

That is how far each sheet reaches, which formulas have no result, and the merged cells of an
OpenDocument file.
"""

import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree
from xml.parsers import expat

import polars as pl

from askwise.errors import AskwiseError
from askwise.files import limits

Merged = tuple[tuple[int, int], tuple[int, int]]  # the first and last (row, column), from 0

_BLOCK = 1 << 22
_FORMULA = r' r="[A-Z]+[0-9]+"[^/>]*><f(?:[^<>]*/>|[^<>]*>[^<]*</f>)'
_NO_RESULT = r"(?:<v ?/>|<v></v>)?</c>"
_SPANS_OR_LONG_REPEATS = re.compile(r'-spanned="|-repeated="\d{4}')


@dataclass
class Findings:
    """By the sheet's name: the cells whose formulas have no result, and the merged ranges."""

    uncalculated: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    merged: dict[str, list[Merged]] = field(default_factory=lambda: defaultdict(list))
    open_document: bool = False


def scan(path: Path) -> Findings:
    """Look through a zipped workbook, and refuse one that is too large to load."""
    with zipfile.ZipFile(path) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
        limits.check_packing(unpacked, path.stat().st_size, path)
        limits.refuse_above(limits.WORKBOOK_BYTES, unpacked, "bytes when unpacked", path)
        if "content.xml" in archive.namelist():
            return _scan_open_document(archive, path)
        return _scan_excel(archive, path)


def _scan_excel(archive: zipfile.ZipFile, path: Path) -> Findings:
    found = Findings()
    sheets, recalculates = _describe_excel(archive)
    # A program that cannot calculate stores 0 or nothing, and asks Excel to recalculate on opening.
    result = f"(?:<v>0</v></c>|{_NO_RESULT})" if recalculates else _NO_RESULT
    for member in archive.namelist():
        rows = columns = filled = 0
        for block in _blocks(archive, member):
            xml = pl.Series([block])
            cells = xml.str.extract_all(r' r="[A-Z]+[0-9]+"[^/>]*>').item()
            numbers = cells.str.extract("([0-9]+)").cast(pl.Float64)
            rows = max(rows, int(numbers.clip(upper_bound=limits.CELLS).max() or 0))
            columns = max([columns, *map(_column_number, cells.str.extract("([A-Z]+)").unique())])
            filled += len(cells)
            formulas = xml.str.extract_all(_FORMULA + result).item()
            with_text = formulas.str.contains(r'^[^>]* t="str"')  # whose result may well be ""
            places = formulas.filter(~with_text).str.extract("([A-Z]+[0-9]+)")
            found.uncalculated[sheets.get(member, "")] += places.to_list()
        _check_extent(rows, columns, filled, path)
    return found


def _describe_excel(archive: zipfile.ZipFile) -> tuple[dict[str, str], bool]:
    """The name of the sheet in each member, and whether Excel is told to recalculate them."""
    if not {"xl/workbook.xml", "xl/_rels/workbook.xml.rels"} <= set(archive.namelist()):
        return {}, False
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): link.get("Target", "").removeprefix("/xl/") for link in links}
    sheets = {
        f"xl/{targets.get(link)}": sheet.get("name", "")
        for sheet in book.iterfind(".//{*}sheet")
        for attribute, link in sheet.items()
        if attribute.endswith("}id")
    }
    flags = (settings.get("fullCalcOnLoad") for settings in book.iterfind("{*}calcPr"))
    return sheets, any(flag in ("1", "true") for flag in flags)


def _scan_open_document(archive: zipfile.ZipFile, path: Path) -> Findings:
    """Cells carry no address there, so the slow walk is taken only if it can find something."""
    walk = _OpenDocumentWalk(path)
    if any(map(_SPANS_OR_LONG_REPEATS.search, _blocks(archive, "content.xml"))):
        parser = expat.ParserCreate()
        parser.StartElementHandler = walk.visit
        with archive.open("content.xml") as stream:
            parser.ParseFile(stream)
        walk.end_sheet()
    return walk.found


class _OpenDocumentWalk:
    def __init__(self, path: Path) -> None:
        self.path, self.found, self.sheet = path, Findings(open_document=True), ""
        self.row = self.next_row = self.column = self.rows = self.columns = self.filled = 0

    def visit(self, tag: str, attributes: dict[str, str]) -> None:
        def count(what: str) -> int:
            return int(attributes.get(f"table:number-{what}", 1))

        if tag == "table:table":
            self.end_sheet()
            self.sheet = attributes.get("table:name", "")
        elif tag == "table:table-row":
            self.row, self.column = self.next_row, 0
            self.next_row += count("rows-repeated")
        elif tag in ("table:table-cell", "table:covered-table-cell"):
            first = self.row, self.column
            last = self.row + count("rows-spanned") - 1, self.column + count("columns-spanned") - 1
            if last != first:
                self.found.merged[self.sheet].append((first, last))
            self.column += count("columns-repeated")
            if "office:value-type" in attributes:
                self.rows, self.columns = self.next_row, max(self.columns, self.column)
                self.filled += 1

    def end_sheet(self) -> None:
        _check_extent(self.rows, self.columns, self.filled, self.path)
        self.next_row = self.rows = self.columns = self.filled = 0


def _check_extent(rows: int, columns: int, filled: int, path: Path) -> None:
    """A sheet is loaded as a full rectangle, so one stray cell far out can take all memory."""
    reach = f"{path} has a sheet that reaches row {rows:,} and column {columns:,}"
    advice = "Delete any stray cell far from the table, or save the table as CSV."
    if rows * columns > limits.WORKBOOK_CELLS:
        limit = f"more than the {limits.WORKBOOK_CELLS:,} cells that askwise reads from a workbook"
        raise AskwiseError(f"{reach}, which is {limit}. {advice}", code="too-large")
    if rows * columns > max(limits.SPARSE_WORKBOOK_CELLS, filled / limits.LEAST_FILLED):
        raise AskwiseError(f"{reach}, and is nearly empty. {advice}", code="too-large")


def _blocks(archive: zipfile.ZipFile, member: str) -> Iterator[str]:
    """A member's text in pieces that overlap by more than the length of a cell's formula."""
    with archive.open(member) as stream:
        rest = b""
        while block := stream.read(_BLOCK):
            yield (rest + block).decode("latin-1")
            rest = block[-10_000:]


def _column_number(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**at for at, letter in enumerate(reversed(letters[-6:])))
