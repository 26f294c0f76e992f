"""CSV and its relatives, a block of lines at a time.

Polars parses each block that proves to be regular. It cannot name a line and it pads short
rows, so any other block goes to the `csv` module.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path

import numpy as np
import polars as pl

from askwise.errors import AskwiseError
from askwise.files import limits
from askwise.files.formulas import unescape_cells
from askwise.files.header import HEAD_ROWS, Header, Row, find_header
from askwise.files.located import Located, text_frame
from askwise.files.ragged import refuse_ragged
from askwise.files.text import TextFile, each_line, read_lines

BLOCK_CHARACTERS = 4_000_000
_SAMPLE_CHARACTERS = 10_000
_END_MARK = "\x01"
_Parsed = tuple[pl.DataFrame, np.ndarray]


@dataclass(frozen=True)
class _Dialect:
    separator: str
    padded: bool  # a space follows each separator

    def records(
        self, lines: Iterable[str], after: int, path: Path
    ) -> Iterator[tuple[int, int, Row]]:
        """The first line, last line and cells of each record. `lines` follow line `after`."""
        reader = csv.reader(
            chain(lines, [_END_MARK]), delimiter=self.separator, skipinitialspace=self.padded
        )
        first = after + 1
        try:
            for cells in reader:
                if cells == [_END_MARK]:
                    return
                if cells and cells[-1].endswith("\n" + _END_MARK):
                    raise AskwiseError(
                        f'{path}, line {first}: a quote (") is opened and never closed. '
                        "Close it or remove it."
                    )
                yield first, after + reader.line_num, cells
                first = after + reader.line_num + 1
        except csv.Error as error:
            raise AskwiseError(
                f"{path}, line {first}: a cell has more than {limits.CELL_LENGTH:,} characters, "
                'which is the most that askwise reads. Look for a quote (") that is not closed.'
            ) from error


def read_delimited(file: TextFile, header_row: int | None, whole: bool) -> Iterator[Located]:
    """The file's rows in blocks, at least one. The limits on size hold if it is read `whole`."""
    dialect, header, names = _read_head(file, header_row)
    if whole:
        file.check_size(len(names))
    with file.open() as stream, ThreadPoolExecutor(2) as pool:

        def begin(text: str = "") -> tuple[str, Future[_Parsed | None]]:
            text = text or read_lines(stream, file.path, BLOCK_CHARACTERS)
            if text and not text.endswith("\n"):
                text += "\n"
            return text, pool.submit(_parse_quickly, text, dialect, names)

        later = each_line(stream, file.path)
        line = sum(1 for _ in islice(later, header.line))
        block, parsing = begin()
        while True:
            ahead, parsing_ahead = begin()  # Python prepares it while polars parses this one
            if (parsed := parsing.result()) is None:
                rest = io.StringIO(ahead)
                records = dialect.records(chain(io.StringIO(block), rest, later), line, file.path)
                part, line = _parse_carefully(records, line + block.count("\n"), names, file.path)
                if rest.tell():  # the last record ran on into it
                    ahead, parsing_ahead = begin(rest.read())
            else:
                frame, filled = parsed
                part = Located(frame, line + 1 + np.flatnonzero(filled), str(file.path))
                line += len(filled)
            yield replace(part, separator=dialect.separator)
            if not ahead:
                return
            block, parsing = ahead, parsing_ahead


def _read_head(file: TextFile, header_row: int | None) -> tuple[_Dialect, Header, list[str]]:
    with file.open() as stream:
        sample = read_lines(stream, file.path, _SAMPLE_CHARACTERS)
        declared = re.match(r'"?sep=(.)"?\W*?\n', sample, re.IGNORECASE | re.ASCII)
        separator = declared[1] if declared else _find_separator(sample)
        padded = sample.count(separator + " ") > 0.9 * sample.count(separator)
        dialect = _Dialect(separator, padded)
        lines = chain(io.StringIO(sample), each_line(stream, file.path))
        head = {}
        for _, last, cells in dialect.records(lines, 0, file.path):
            limits.refuse_above(limits.COLUMNS, len(cells), "columns", file.path)
            head[last] = [] if declared and last == 1 else cells
            if last >= HEAD_ROWS + (header_row or 0):
                break
    header = find_header(head, header_row, str(file.path))
    body = [cells for line, cells in head.items() if line > header.line and not _is_blank(cells)]
    return dialect, header, header.names(_width(header.cells, body), str(file.path))


def _find_separator(sample: str) -> str:
    from clevercsv import Detector  # slow to import, and workbooks do not need it

    dialect = Detector().detect(sample[: 2 * _SAMPLE_CHARACTERS], delimiters=list(",;\t|"))
    return (dialect and dialect.delimiter) or ","


def _width(names: Row, body: list[Row]) -> int:
    """The header's width, unless the rows differ from it only by separators that end a line."""
    if not body:
        return len(names)
    usual = Counter(map(len, body)).most_common(1)[0][0]
    beyond = names[usual:] + [cell for row in body for cell in row[len(names) : usual]]
    return usual if not names or _is_blank(beyond) else len(names)


def _parse_quickly(block: str, dialect: _Dialect, names: list[str]) -> _Parsed | None:
    """The block's cells and which lines hold them, if it is regular but for blank lines."""
    if dialect.padded:
        return None
    if (frame := _parse_regular(block, dialect.separator, names)) is not None:
        return frame, np.ones(frame.height, dtype=bool)
    lines = block.split("\n")[:-1]
    if all(lines) or not any(lines):
        return None
    frame = _parse_regular("\n".join(filter(None, lines)) + "\n", dialect.separator, names)
    return None if frame is None else (frame, np.fromiter(map(bool, lines), bool))


def _parse_regular(block: str, separator: str, names: list[str]) -> pl.DataFrame | None:
    """The block's cells if each line is one record of the right width, and otherwise None."""
    if not block or block.startswith("\ufeff") or _END_MARK in block or _has_long_line(block):
        return None
    # A mark after each line's last cell lands in the extra column only if the width is right.
    marked = block.replace("\n", f"{separator}{_END_MARK}\n")
    try:
        frame = pl.read_csv(
            marked.encode(),
            has_header=False,
            separator=separator,
            schema=dict.fromkeys([*names, _END_MARK], pl.String),
            null_values=[""] if '""' in block else None,
        )
    except (pl.exceptions.PolarsError, OSError):  # it tries to unpack text that begins with x^
        return None
    marks = frame.drop_in_place(_END_MARK)
    line_count = (len(marked) - len(block)) // 2
    if (marks == _END_MARK).sum() != line_count:
        return None
    return unescape_cells(frame) if "'" in block else frame


def _has_long_line(block: str) -> bool:
    """Whether some cell may be past the limit, which the `csv` module enforces."""
    step = limits.CELL_LENGTH // 2
    return any(block.find("\n", at, at + step) < 0 for at in range(0, len(block), step))


def _parse_carefully(
    records: Iterable[tuple[int, int, Row]], until: int, names: list[str], path: Path
) -> tuple[Located, int]:
    """The records up to the one that holds line `until`, and the line on which that one ends."""
    rows, lines, ragged = [], [], {}
    last = until
    for first, last, cells in records:
        if len(cells) == len(names):
            rows.append(cells)
            lines.append(first)
        elif not _is_blank(cells):
            ragged[first] = len(cells)
        if last >= until:
            break
    refuse_ragged(ragged, len(names), path)
    return Located(
        unescape_cells(text_frame(rows, names)), np.array(lines, np.int64), str(path)
    ), last


def _is_blank(cells: Row) -> bool:
    return not "".join(cells).strip()
