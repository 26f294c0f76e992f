"""Finding the column names among the first rows of a CSV file or a worksheet."""

import re
import warnings
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from statistics import median_high

from askwise.errors import AskwiseError, AskwiseWarning
from askwise.files import limits
from askwise.files.formulas import unescape_names

Row = list[str]
HEAD_ROWS = 100

_NUMBER = re.compile(r"[+-]?(\d[\d.,]*|[.,]\d+)([eE][+-]?\d+)?")
_WORD_FOR_NO_NUMBER = re.compile(r"\W*|n/?a|nan|null|none", re.IGNORECASE)


@dataclass(frozen=True)
class Header:
    """`cells` are the names as written, some perhaps blank. Data begins after line `line`."""

    cells: Row
    line: int

    def names(self, width: int, where: str) -> list[str]:
        """A name for each of `width` columns. One without a name is called by its position."""
        limits.refuse_above(limits.COLUMNS, width, "columns", where)
        cells = (self.cells + [""] * width)[:width]
        names = [cell or unnamed(position) for position, cell in enumerate(cells)]
        repeated = [name for name, count in Counter(names).items() if count > 1]
        if repeated:
            raise AskwiseError(
                f"{where} has more than one column named {', '.join(map(repr, repeated[:10]))}. "
                "Give each column its own name. If these are not the column names, give their "
                "line with --header-row, or --header-row 0 if there are none."
            )
        return names


def unnamed(position: int) -> str:
    return f"column_{position + 1}"


def find_header(head: dict[int, Row], header_row: int | None, name: str) -> Header:
    """The header among a file's first rows, which `head` holds by the line on which each ends."""
    rows = {line: [cell.strip() for cell in row] for line, row in head.items()}
    rows = {line: row for line, row in rows.items() if any(row)}
    if not rows:
        raise AskwiseError(f"{name} is empty. It needs column names and a row for each record.")
    if header_row == 0:
        return Header([], 0)
    if header_row is not None:
        if header_row not in rows:
            raise AskwiseError(f"{name} has no column names on line {header_row} (--header-row).")
        return Header(unescape_names(rows[header_row]), header_row)
    line = _first_line_of_table(rows)
    below = [later for later in rows if later > line]
    if _is_data(rows[line], [rows[later] for later in below]):
        warnings.warn(
            f"{name} has no column names, so its columns are called {unnamed(0)}, {unnamed(1)} "
            f"and so on. If line {line} does hold the names, give --header-row {line}.",
            AskwiseWarning,
            stacklevel=2,
        )
        first = next((at for at, row in rows.items() if sum(map(bool, row)) > 1), line)
        return Header([], max((earlier for earlier in head if earlier < first), default=0))
    if len(below) > 1 and _is_units(rows[below[0]], [rows[later] for later in below[1:]]):
        message = f"Line {below[0]} of {name} holds units and was left out."
        warnings.warn(message, AskwiseWarning, stacklevel=2)
        return Header(unescape_names(rows[line]), below[0])
    return Header(unescape_names(rows[line]), line)


def _first_line_of_table(rows: dict[int, Row]) -> int:
    """Titles and notes fill few cells, and group headings leave out columns that the data uses."""
    filled = {line: {at for at, cell in enumerate(row) if cell} for line, row in rows.items()}
    worded = [len(filled[line]) for line, row in rows.items() if not _has_number(row)]
    width = max([median_high(map(len, filled.values())), *worded])
    wide = [line for line in rows if 2 * len(filled[line]) > width]
    uses = Counter(at for cells in filled.values() for at in cells)
    # The first column is exempt, because pandas and R leave it without a name.
    used = {at for at, count in uses.items() if at > 0 and count > max(1, len(rows) / 5)}
    covering = next((line for line in wide if used <= filled[line]), wide[0])
    found = wide[0] if _has_number(rows[covering]) else covering
    # With more rows of several cells above it than below, it is an overlong record.
    above = [line for line in rows if line < found and len(filled[line]) > 1]
    return above[0] if len(above) > max(1, sum(line > found for line in rows)) else found


def _is_data(row: Row, below: list[Row]) -> bool:
    """Whether `row` is like those below it. Names may be numbers too: years, or 0, 1, 2."""
    numbers = [cell for cell in row if _NUMBER.fullmatch(cell)]
    if not numbers or not below or _count_up(numbers):
        return False
    recurs = False
    for at, cell in enumerate(row):
        if _is_word(cell) and not _holds_words(below, at):
            return False
        recurs |= bool(cell) and cell in _column(below, at)
    return recurs or not any(map(_is_word, row))


def _is_units(row: Row, below: list[Row]) -> bool:
    """Whether `row` has text above columns of numbers only. A record would have its ID too."""
    units = [at for at, cell in enumerate(row) if cell]
    has_ids = _holds_words(below, 0) or _count_up([record[0] for record in below])
    if len(units) < 2 or _has_number(row) or not has_ids:
        return False
    return not any(_holds_words(below, at) for at in units)


def _holds_words(rows: list[Row], at: int) -> bool:
    return any(map(_is_word, _column(rows, at)))


def _column(rows: list[Row], at: int) -> set[str]:
    return {row[at] for row in rows if at < len(row)}


def _has_number(row: Row) -> bool:
    return any(map(_NUMBER.fullmatch, row))


def _is_word(cell: str) -> bool:
    return not (_NUMBER.fullmatch(cell) or _WORD_FOR_NO_NUMBER.fullmatch(cell))


def _count_up(numbers: list[str]) -> bool:
    if len(numbers) < 3 or not all(number.isdecimal() and len(number) < 6 for number in numbers):
        return False
    return all(int(after) == int(before) + 1 for before, after in pairwise(numbers))
