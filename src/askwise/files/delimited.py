"""CSV and its relatives, a block of lines at a time.

Polars parses each block that proves to be regular. It cannot name a line and it pads short
rows, so any other block goes to the `csv` module.
"""

import codecs
import csv
import gzip
import io
import re
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path

import numpy as np
import polars as pl

from askwise.data import Table
from askwise.errors import AskwiseError
from askwise.files import limits
from askwise.files.base import CsvStyle, Format, ReadOptions, WriteOptions
from askwise.files.cells import drop_blank_rows, flat, text_frame
from askwise.files.formulas import escape, unescape_cells
from askwise.files.layout import EDGE_ROWS, Header, Row, are_row_names, find_header, find_notes
from askwise.files.text import TextFile, each_line, read_lines, refuse_ragged, survey

BLOCK_CHARACTERS = 4_000_000
_BLOCK_ROWS = 50_000  # written at a time
_SAMPLE_CHARACTERS = 10_000
_END_MARK = "\x01"
_QUOTED_NAMES = re.compile(r'"[^"\n]*"( "[^"\n]*")+\n')  # as R's write.table writes them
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
                        "Close it or remove it.",
                        code="open-quote",
                    )
                yield first, after + reader.line_num, cells
                first = after + reader.line_num + 1
        except csv.Error as error:
            raise AskwiseError(
                f"{path}, line {first}: a cell has more than {limits.CELL_LENGTH:,} characters, "
                'which is the most that askwise reads. Look for a quote (") that is not closed.',
                code="too-large",
            ) from error


def read_delimited(path: Path, options: ReadOptions) -> Iterator[Table]:
    parts = _read_blocks(survey(path, options.encoding), options)
    if not options.keep_empty:
        parts = map(drop_blank_rows, parts)
    # A batch is held back until the next one shows that it does not end in notes.
    held = [next(parts)]
    for part in parts:
        if part.frame.height:
            yield held[0]
            held = [part, held[0]]
    upwards = (
        (int(part.lines[at]), [cell or "" for cell in part.frame.row(at)])
        for part in held
        for at in reversed(range(part.frame.height))
    )
    last, end = held[0], find_notes(upwards, str(path))
    yield last if end is None else last.keep(last.lines < end)


def write_delimited(frames: Iterable[pl.DataFrame], path: Path, options: WriteOptions) -> None:
    style = options.style
    if options.extension.startswith(".tsv"):
        style = replace(style, separator="\t")
    blocks = _csv_blocks(frames, style)
    with path.open("w+b") as stream:
        if options.extension.endswith(".gz"):
            # With no name and no time inside, the same table gives the same bytes.
            with gzip.GzipFile("", "wb", 5, stream, mtime=0) as packed:
                packed.writelines(blocks)
            return
        # Excel shows accents right only after a byte-order mark. Many programs trip over one, so
        # it is put in front only when the first accent turns up.
        for block in blocks:
            if not block.isascii():
                _prepend(codecs.BOM_UTF8, stream, path.parent)
                stream.writelines(chain([block], blocks))
            else:
                stream.write(block)


def print_csv(frames: Iterable[pl.DataFrame], style: CsvStyle) -> None:
    """Write CSV to standard output in UTF-8, whatever the console's own encoding."""
    blocks = _csv_blocks(frames, style)
    if hasattr(sys.stdout, "buffer"):
        sys.stdout.flush()
        sys.stdout.buffer.writelines(blocks)
    else:  # a notebook takes text only
        sys.stdout.writelines(block.decode() for block in blocks)
    sys.stdout.flush()


def _csv_blocks(frames: Iterable[pl.DataFrame], style: CsvStyle) -> Iterator[bytes]:
    first = True
    for frame in map(flat, frames):
        for start in range(0, max(frame.height, 1), _BLOCK_ROWS):
            block = io.BytesIO()
            rows = escape(frame.slice(start, _BLOCK_ROWS))
            moments = pl.selectors.datetime(time_zone=None).dt.to_string("%Y-%m-%d %H:%M:%S%.f")
            rows.with_columns(moments).write_csv(
                block,
                separator=style.separator,
                include_header=first,
                decimal_comma=style.decimal == ",",
            )
            text = block.getvalue()
            if first and text.startswith(b"ID"):  # Excel takes such a file for the SYLK format
                name = rows.columns[0].encode()
                text = b'"' + name + b'"' + text[len(name) :]
            first = False
            yield text


def _prepend(mark: bytes, stream: io.BufferedRandom, folder: Path) -> None:
    with tempfile.TemporaryFile(dir=folder) as aside:
        stream.seek(0)
        shutil.copyfileobj(stream, aside)
        stream.seek(0)
        stream.write(mark)
        aside.seek(0)
        shutil.copyfileobj(aside, stream)


def _read_blocks(file: TextFile, options: ReadOptions) -> Iterator[Table]:
    dialect, header, names = _read_head(file, options.header_row)
    codebook = header.codebook(names)
    if options.whole:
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
                part = Table(frame, line + 1 + np.flatnonzero(filled), str(file.path))
                line += len(filled)
            yield replace(part, separator=dialect.separator, codebook=codebook)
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
            if last >= EDGE_ROWS + (header_row or 0):
                break
    header = find_header(head, header_row, str(file.path))
    body = [cells for line, cells in head.items() if line > header.line and not _is_blank(cells)]
    # R's write.table has no name for its row names. With plain commas that is more likely a slip.
    short = {len(cells) for cells in body} == {len(header.cells) + 1} and any(
        row[-1] for row in body
    )
    if short and header.cells and (separator in "\t " or sample[0] == '"') and are_row_names(body):
        header = replace(header, cells=["", *header.cells], row_names=True)
    return dialect, header, header.names(_width(header.cells, body), str(file.path))


def _find_separator(sample: str) -> str:
    names, *rows = (line.split(" ") for line in sample.split("\n")[:-1] or [""])
    one_short = len(names) > 1 and len(rows) > 2 and {len(row) for row in rows} == {len(names) + 1}
    if _QUOTED_NAMES.match(sample) or (one_short and not re.search("[,;\t|]", sample)):
        return " "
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
) -> tuple[Table, int]:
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
    return Table(
        unescape_cells(text_frame(rows, names)), np.array(lines, np.int64), str(path)
    ), last


def _is_blank(cells: Row) -> bool:
    return not "".join(cells).strip()


FORMAT = Format(
    read_delimited, write=write_delimited, writes=(".csv", ".tsv", ".csv.gz", ".tsv.gz")
)
