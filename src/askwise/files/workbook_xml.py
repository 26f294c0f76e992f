"""What the XML of a workbook shows and calamine does not, read before any sheet is loaded.

That is how far each sheet reaches, which formulas have no result, which numbers are shown as
percentages, and the merged cells of an OpenDocument file.
"""

import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from string import ascii_uppercase, digits
from xml.etree import ElementTree
from xml.parsers import expat

import polars as pl

from askwise.errors import AskwiseError
from askwise.files import limits

Place = tuple[int, int]  # the row and the column, from 0
Merged = tuple[Place, Place]  # the first and the last cell

_BLOCK = 1 << 22
_FORMULA = r' r="[A-Z]+[0-9]+"[^/>]*><f(?:[^<>]*/>|[^<>]*>[^<]*</f>)'
_NO_RESULT = r"(?:<v ?/>|<v></v>)?</c>"
_WORTH_A_WALK = re.compile(r'-spanned="|-repeated="\d{4}|-type="percentage"')
_PER_CENT_FORMAT = re.compile(r"[0#?] ?%")  # not a sign in quotes, which does not scale the number


@dataclass
class Findings:
    """By the sheet's name: formulas with no result, merged ranges, and percentages."""

    uncalculated: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    merged: dict[str, list[Merged]] = field(default_factory=lambda: defaultdict(list))
    per_cent: dict[str, list[Place]] = field(default_factory=lambda: defaultdict(list))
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
    styles = _per_cent_styles(archive)
    for member in archive.namelist():
        sheet, rows, columns, filled = sheets.get(member, ""), 0, 0, 0
        for block in _blocks(archive, member):
            xml = pl.Series([block])
            cells = xml.str.extract_all(r' r="[A-Z]+[0-9]+"[^/>]*>').item()
            places = cells.str.slice(len(' r="')).str.splitn('"', 2).struct[0]
            numbers = places.str.strip_chars_start(ascii_uppercase).cast(pl.Float64)
            letters = places.str.strip_chars_end(digits)
            rows = max(rows, int(numbers.clip(upper_bound=limits.CELLS).max() or 0))
            columns = max([columns, *map(_column_number, letters.unique())])
            filled += len(cells)
            if "<f" in block:
                formulas = xml.str.extract_all(_FORMULA + result).item()
                with_text = formulas.str.contains(r'^[^>]* t="str"')  # whose result may well be ""
                empty = formulas.filter(~with_text).str.extract("([A-Z]+[0-9]+)")
                found.uncalculated[sheet] += empty.to_list()
            if styles:
                shown = cells.str.contains(f' s="({styles})"')
                pairs = zip(numbers.filter(shown), letters.filter(shown), strict=True)
                found.per_cent[sheet] += [(int(n) - 1, _column_number(at) - 1) for n, at in pairs]
        _check_extent(rows, columns, filled, path)
    return found


def _per_cent_styles(archive: zipfile.ZipFile) -> str:
    """A pattern for the numbers of the cell styles that show 0.7 as 70%. Empty if none does."""
    if "xl/styles.xml" not in archive.namelist():
        return ""
    styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
    codes = {"9": "0%", "10": "0.00%"}  # built in
    for own in styles.iterfind("{*}numFmts/{*}numFmt"):
        codes[own.get("numFmtId", "")] = own.get("formatCode", "")
    used = (codes.get(each.get("numFmtId", ""), "") for each in styles.iterfind("{*}cellXfs/{*}xf"))
    return "|".join(str(at) for at, code in enumerate(used) if _PER_CENT_FORMAT.search(code))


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
    if any(map(_WORTH_A_WALK.search, _blocks(archive, "content.xml"))):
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
            if attributes.get("office:value-type") == "percentage":
                self.found.per_cent[self.sheet].append(first)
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
