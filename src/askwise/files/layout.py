"""Where the table is in a CSV file or a worksheet: its names, its records, and the notes around.

The functions here see the first or last rows as text. A row at either edge of the table is no
record if it shares nothing with the records and has words where they have numbers.
"""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, compress, islice, pairwise, takewhile, zip_longest
from statistics import median_high

from askwise.data import Codebook, Variable
from askwise.errors import AskwiseError
from askwise.files import limits
from askwise.files.formulas import unescape_names
from askwise.notices import Option, notify

Row = list[str]
EDGE_ROWS = 100  # at each end of a file, among which names and notes are sought
LABEL_MARK = "\n» "  # between a column's name and its label, in the heading of a fill-in sheet

_NUMBER = re.compile(r"[+-]?(\d[\d.,]*|[.,]\d+)([eE][+-]?\d+)?")
_GAP = re.compile(r"\W*|n/?a|nan|null|none|missing|unknown", re.IGNORECASE)
_NUMBER_OR_DATE = re.compile(r"[\W_]*+\d(?:[\W\d_]|(?<=\d)[eT](?=[-+\d]))*+Z?")
_CODE = re.compile(r"(?=\D*+\d)[\w./#-]++")  # an ID such as P-017
_ONLY_SIGNS = re.compile(r"[-=_%\[\]()]+")  # a rule under the names, or a dash for each unit
_LEAD_IN = re.compile(r"(grand )?totals?|sum|.*:", re.IGNORECASE)
_STATISTIC = re.compile(r"(totals?|sum|mean|average|median|sd|min|max|count)( \D*)?", re.I)


@dataclass(frozen=True)
class Header:
    """The top of a table.

    Attributes:
        cells: The names as written, some perhaps blank.
        line: The last line before the records.
        descriptions: The rows of labels or units under the names.
        row_names: Whether the first column holds the row names of R or the index of pandas.
    """

    cells: Row
    line: int
    descriptions: list[Row] = field(default_factory=list)
    row_names: bool = False

    def names(self, width: int, where: str) -> list[str]:
        """A name for each of `width` columns. One without a name is called by its position."""
        limits.refuse_above(limits.COLUMNS, width, "columns", where)
        cells = (self.cells + [""] * width)[:width]
        names = [cell.partition(LABEL_MARK)[0] or unnamed(at) for at, cell in enumerate(cells)]
        repeated = [name for name, count in Counter(names).items() if count > 1]
        if repeated:
            raise AskwiseError(
                f"{where} has more than one column named {', '.join(map(repr, repeated[:10]))}. "
                "Give each column its own name.",
                Option("If the names are on another line", "header_row"),
                Option("If there are none", "header_row", 0),
                code="repeated-name",
            )
        return names

    def codebook(self, names: list[str]) -> Codebook:
        """What the header says of the columns. Units leave out the first, and labels do not."""
        units = next((row for row in self.descriptions if not _is_word(row[0])), [])
        labels = next((row for row in self.descriptions if _is_word(row[0])), [])
        variables = {
            name: Variable(label, unit if _is_word(unit) or unit == "%" else "")
            for name, label, unit in zip_longest(names, labels, units, fillvalue="")
            if name and (label or unit)
        }
        if self.row_names:
            variables[names[0]] = Variable(role="identifier")
        return Codebook(variables)


def unnamed(position: int) -> str:
    return f"column_{position + 1}"


def find_header(
    head: dict[int, Row], header_row: int | None, name: str, unit: str = "line"
) -> Header:
    """The header among a file's first rows, which `head` holds by the line on which each ends."""
    rows = dict(_filled(head.items()))
    if not rows:
        message = f"{name} is empty. It needs column names and a row for each record."
        raise AskwiseError(message, code="empty-file")
    if header_row == 0:
        return Header([], 0)
    if header_row is not None and header_row not in rows:
        option = Option(f"To name another {unit}", "header_row")
        raise AskwiseError(f"{name} has no column names on {unit} {header_row}.", option)
    line = header_row or _first_line_of_table(rows)
    below = {later: row for later, row in rows.items() if later > line}
    if header_row is None and _is_data(rows[line], list(below.values())):
        notify(
            "no-header",
            f"{name} has no column names, so its columns are called {unnamed(0)}, {unnamed(1)} "
            "and so on.",
            Option(f"If {unit} {line} does hold the names", "header_row", line),
        )
        first = next((at for at, row in rows.items() if sum(map(bool, row)) > 1), line)
        return Header([], max((earlier for earlier in head if earlier < first), default=0))
    header = Header(unescape_names(rows[line]), line)
    for at in list(below)[: _count_descriptions(list(below.values()))]:
        message = f"{unit.capitalize()} {at} of {name} holds labels or units and was left out."
        notify("not-a-record", message)
        header = replace(header, line=at, descriptions=[*header.descriptions, below.pop(at)])
    return replace(header, row_names=not header.cells[0] and are_row_names(list(below.values())))


def are_row_names(rows: list[Row]) -> bool:
    """Whether each row starts with a cell of its own that is no measurement."""
    first = {row[0] for row in rows if row[0].isdecimal() or _is_word(row[0])}
    return len(first) == len(rows) > 0


def find_notes(upwards: Iterable[tuple[int, Row]], name: str, unit: str = "line") -> int | None:
    """The line on which notes or totals begin, if any do. `upwards` has the last row first."""
    filled = _filled(islice(upwards, EDGE_ROWS))
    last = next(filled, None)
    if last is None or (_has_value(last[1]) and not _may_be_summary(last[1])):
        return None
    tail = dict([last, *filled])
    rows = list(tail.values())
    edge = _Edge(rows)
    notes = list(takewhile(lambda row: edge.is_summary(row) or edge.is_foreign(row), rows))
    totals = [at for at, row in enumerate(notes) if _has_value(row) and _is_statistic(row)]
    notes = notes[: totals[-1] + 1] if totals else notes  # what stands above totals is a record
    records = rows[len(notes) :]
    if not records or not any(edge.is_summary(row) or _misfits(row, records) for row in notes):
        return None
    line, start = list(tail)[len(notes) - 1], next(filter(None, notes[-1]))
    notify(
        "not-a-record",
        f"{name}, {unit} {line} holds totals or notes ({start[:40]!r}). It was left out, with any "
        "rows below it.",
    )
    return line


def _count_descriptions(rows: list[Row]) -> int:
    """How many of the rows under the names describe the columns."""
    if not rows or _has_value(rows[0]):
        return 0
    foreign = list(takewhile(_Edge(rows).is_foreign, rows[:3]))
    records = rows[len(foreign) :]

    def describes(row: Row) -> bool:
        if _ONLY_SIGNS.fullmatch("".join(row)):
            return all(_column(records, 0))
        return (not row[0] or sum(map(bool, row)) > 1) and _misfits(row, records)

    return len(list(takewhile(describes, foreign))) if records else 0


class _Edge:
    """Some rows at one end of a table."""

    def __init__(self, rows: list[Row]) -> None:
        self.rows = rows
        self.counts = Counter(cell for row in set(map(tuple, rows)) for cell in enumerate(row))

    def is_foreign(self, row: Row) -> bool:
        """Whether the row has no number, date or ID, and no word that another row has too."""
        shared = (self.counts[at, cell] > 1 for at, cell in enumerate(row) if _is_word(cell))
        return not _has_value(row) and not any(shared)

    def is_summary(self, row: Row) -> bool:
        """Whether it alone starts with "Notes:", has "Mean" in place of an ID, or holds sums."""
        at, start = next((at, cell) for at, cell in enumerate(row) if cell)
        if self.counts[at, start] > 1:
            return False
        if _LEAD_IN.fullmatch(start) and not all(row):
            return True
        others = [cell for cell in _column(self.rows, at) if not _STATISTIC.fullmatch(cell)]
        if _STATISTIC.fullmatch(start) and others and all(map(_CODE.fullmatch, others)):
            return True
        return self._adds_up(row)

    def _adds_up(self, row: Row) -> bool:
        """Whether it lacks the ID that all others have, and most of its numbers are their sums."""
        others = [other for other in self.rows if other is not row]
        ids = {cell for cell in _column(others, 0) if _CODE.fullmatch(cell)}
        if _CODE.fullmatch(row[0]) or not 2 < len(ids) == len(others):
            return False
        # Only the last rows of a long table are known, so its totals are larger.
        slack = math.inf if len(self.rows) > EDGE_ROWS / 2 else 1.001
        sums = {at: sum(map(_amount, _column(others, at))) for at, cell in enumerate(row) if cell}
        shares = [_amount(row[at]) / total for at, total in sums.items() if at and total]
        return 2 * sum(0.999 <= share <= slack for share in shares) > len(shares)


def _misfits(row: Row, records: list[Row]) -> bool:
    """Whether `row` has words where the records have numbers, and lacks what starts each record.

    A record may have words there too, such as "refused", but then it has its ID.
    """
    first = min(next(at for at, cell in enumerate(record) if cell) for record in records)
    keys = _column(records, first)
    misplaced = {
        at: cell
        for at, cell in enumerate(row)
        if _is_word(cell) and _holds_values(_column(records, at), codes=at == first)
    }
    has_key = first < len(row) and _is_word(row[first]) and first not in misplaced
    if not misplaced or has_key or not all(keys):
        return False
    if list(misplaced) == [first] and " " not in row[first] and sum(map(bool, row)) > 1:
        return False  # a record with an unusual ID
    numbered = len(set(keys)) == len(keys) and all(map(str.isdecimal, keys))
    is_prose = len(set(" ".join(misplaced.values()).split())) > 2
    return numbered or is_prose or not all(map(_NUMBER.fullmatch, keys))


def _holds_values(column: Sequence[str], codes: bool) -> bool:
    """Whether nine in ten of the cells that are no gaps are numbers or dates, or else `codes`."""
    cells = [cell for cell in column if not _GAP.fullmatch(cell)]
    values = [c for c in cells if _NUMBER_OR_DATE.fullmatch(c) or (codes and _CODE.fullmatch(c))]
    return len(values) > 0.9 * len(cells)


def _has_value(row: Row) -> bool:
    """Whether the row starts with an ID, or holds a number or a date."""
    return bool(_CODE.fullmatch(row[0])) or any(map(_NUMBER_OR_DATE.fullmatch, row))


def _is_statistic(row: Row) -> bool:
    return bool(_STATISTIC.fullmatch(next(filter(None, row))))


def _may_be_summary(row: Row) -> bool:
    start = next(filter(None, row))
    return bool(_LEAD_IN.fullmatch(start)) or not _CODE.fullmatch(row[0])


def _amount(cell: str) -> float:
    """A cell's plain positive number, or else 0."""
    return float(cell.replace(",", ".")) if re.fullmatch(r"\d+([.,]\d+)?", cell) else 0.0


def _first_line_of_table(rows: dict[int, Row]) -> int:
    """Titles and notes fill few cells, and group headings leave out columns that the data uses."""
    filled = {line: set(compress(range(len(row)), row)) for line, row in rows.items()}
    worded = [len(filled[line]) for line, row in rows.items() if not _has_number(row)]
    width = max([median_high(map(len, filled.values())), *worded])
    wide = [line for line in rows if 2 * len(filled[line]) > width]
    uses = Counter(chain.from_iterable(filled.values()))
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
        column = _column(below, at)
        if _is_word(cell) and not any(map(_is_word, column)):
            return False
        recurs |= bool(cell) and cell in column
    return recurs or not any(map(_is_word, row))


def _filled(rows: Iterable[tuple[int, Row]]) -> Iterator[tuple[int, Row]]:
    """The lines and rows that are not blank, with their cells trimmed."""
    trimmed = ((line, list(map(str.strip, row))) for line, row in rows)
    return ((line, row) for line, row in trimmed if any(row))


def _column(rows: list[Row], at: int) -> list[str]:
    return [row[at] if at < len(row) else "" for row in rows]


def _has_number(row: Row) -> bool:
    return any(map(_NUMBER.fullmatch, row))


def _is_word(cell: str) -> bool:
    return not (_NUMBER.fullmatch(cell) or _GAP.fullmatch(cell))


def _count_up(numbers: list[str]) -> bool:
    if len(numbers) < 3 or not all(number.isdecimal() and len(number) < 6 for number in numbers):
        return False
    return all(int(after) == int(before) + 1 for before, after in pairwise(numbers))
