"""Weka's ARFF format."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from askwise.errors import AskwiseError
from askwise.files import limits
from askwise.files.header import Header, Row
from askwise.files.located import Located, text_frame
from askwise.files.ragged import refuse_ragged
from askwise.files.text import TextFile, each_line

BLOCK_CELLS = 1_000_000

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s++({_QUOTED}|[^\s{{]++)\s*+(.+)", re.IGNORECASE)
_VALUE = re.compile(rf"""\s*+((?:\d++\s++)?(?:{_QUOTED})|(?!['"])[^,]*+)\s*+,""")
_SPARSE_ENTRY = re.compile(r"([0-9]{1,9})\s+(.+)")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


def read_arff(file: TextFile, whole: bool) -> Iterator[Located]:
    """The file's rows in blocks, at least one. The limits on size hold if it is read `whole`."""
    name = str(file.path)
    with file.open() as stream:
        stripped = enumerate(map(str.strip, each_line(stream, file.path)), start=1)
        lines = ((number, line) for number, line in stripped if line and line[0] != "%")
        names, zeros = _read_attributes(lines, name)
        if whole:
            file.check_size(len(names))
        rows: dict[int, Row] = {}
        ragged = {}
        for number, line in lines:
            cells = _read_row(line, zeros, f"{name}, line {number}")
            if len(cells) == len(names):
                rows[number] = cells
            else:
                ragged[number] = len(cells)
            if (len(rows) + len(ragged)) * len(names) >= BLOCK_CELLS:
                yield _block(rows, ragged, names, name)
                rows = {}
        yield _block(rows, ragged, names, name)


def write_arff(frame: pl.DataFrame, path: Path) -> None:
    """A column of nothing but numbers is declared numeric, and any other by its values."""
    lines = ["@relation askwise"]
    columns = []
    for column in frame.cast(pl.String):
        if column.cast(pl.Float64, strict=False).null_count() == column.null_count():
            kind = "numeric"
        else:
            column = _quote(column)
            kind = "{" + ",".join(column.drop_nulls().unique().sort()) + "}"
        lines.append(f"@attribute {_quote(pl.Series([column.name])).item()} {kind}")
        columns.append(column)
    with path.open("wb") as stream:
        stream.write("\n".join([*lines, "@data", ""]).encode())
        pl.DataFrame(columns).write_csv(
            stream, include_header=False, null_value="?", quote_style="never"
        )


def _read_attributes(lines: Iterator[tuple[int, str]], name: str) -> tuple[Row, Row]:
    """The column names, and the value that a sparse row means when it leaves each one out."""
    names: Row = []
    zeros: Row = []
    for number, line in lines:
        where = f"{name}, line {number}"
        if line.lower().startswith("@data") and names:
            return Header(names, number).names(len(names), name), zeros
        if attribute := _ATTRIBUTE.fullmatch(line):
            kind = attribute[2]
            if kind.lower().startswith("relational"):
                raise AskwiseError(f"{where}: askwise reads flat tables, not relational ones.")
            names.append(_unquote(attribute[1]))
            levels = kind.startswith("{") and _split(kind[1:].rpartition("}")[0], where)
            zeros.append(_unquote(levels[0]) if levels else "0")
            limits.refuse_above(limits.COLUMNS, len(names), "columns", name)
        elif not line.lower().startswith("@relation"):
            raise AskwiseError(f"{where}: expected @attribute NAME TYPE, or @data after those.")
    raise AskwiseError(f"{name} has no @data line, so it is not a whole ARFF file.")


def _read_row(line: str, zeros: Row, where: str) -> Row:
    if not (line.startswith("{") and line.endswith("}")):
        return list(map(_unquote, _split(line, where)))
    cells = zeros.copy()
    for text in filter(None, _split(line[1:-1], where)):
        entry = _SPARSE_ENTRY.fullmatch(text)
        if not entry or int(entry[1]) >= len(cells):
            raise AskwiseError(f"{where}: {text[:50]!r} is not a column's number and a value.")
        cells[int(entry[1])] = _unquote(entry[2])
    return cells


def _split(text: str, where: str) -> Row:
    if "'" not in text and '"' not in text:
        return list(map(str.strip, text.split(",")))
    text += ","
    values, position = [], 0
    while position < len(text):
        value = _VALUE.match(text, position)
        if not value:
            raise AskwiseError(f"{where}: a quote is not closed, or a comma is missing after it.")
        values.append(value[1].strip())
        position = value.end()
    return values


def _unquote(value: str) -> str:
    if value.startswith(("'", '"')):
        return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), value[1:-1])
    return "" if value == "?" else value


def _quote(text: pl.Series) -> pl.Series:
    escapes = {"\\": "\\\\", "'": "\\'"} | {char: f"\\{name}" for name, char in _ESCAPES.items()}
    return ("'" + text.str.replace_many(escapes) + "'").alias(text.name)


def _block(rows: dict[int, Row], ragged: dict[int, int], names: Row, name: str) -> Located:
    refuse_ragged(ragged, len(names), name)
    frame = text_frame(list(rows.values()), names)
    return Located(frame, np.fromiter(rows, np.int64), name, text_numbers=frozenset())
