"""Weka's ARFF format, which declares the type of each column."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from askwise.data import Codebook, Table, Variable
from askwise.errors import AskwiseError
from askwise.files import limits
from askwise.files.base import Format, ReadOptions, WriteOptions
from askwise.files.cells import check_lengths, code_text, concat, flat, text_frame
from askwise.files.layout import Header, Row
from askwise.files.text import each_line, refuse_ragged, survey

BLOCK_CELLS = 1_000_000

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s++({_QUOTED}|[^\s{{]++)\s*+(.+)", re.IGNORECASE)
_VALUE = re.compile(rf"""\s*+((?:\d++\s++)?(?:{_QUOTED})|(?!['"])[^,]*+)\s*+,""")
_WORD = re.compile(rf"{_QUOTED}|\S++")
# As in Weka, a comment starts at any % outside quotes. One that ends a word, as in 5%, is spared.
_BEFORE_COMMENT = re.compile(rf"""((?:{_QUOTED}|[^%'"]++|(?<=\w)%(?=,|$))*+)%""")
_SPARSE_ENTRY = re.compile(r"([0-9]{1,9})\s+(.+)")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_ISO_MOMENT = "yyyy-MM-dd'T'HH:mm:ss"
# The fields of Java's date patterns, as strftime has them.
_DATE_FIELDS = {
    "yyyy": "%Y",
    "yy": "%y",
    "MMMM": "%B",
    "MMM": "%b",
    "MM": "%m",
    "M": "%m",
    "EEE": "%a",
    "dd": "%d",
    "d": "%d",
    "HH": "%H",
    "H": "%H",
    "hh": "%I",
    "h": "%I",
    "a": "%p",
    "mm": "%M",
    "ss": "%S",
    "SSS": "%3f",
    "Z": "%z",
    "XXX": "%:z",
}


@dataclass(frozen=True)
class _Attribute:
    name: str
    kind: str  # numeric, real, integer, date, string or nominal
    levels: Row
    date_pattern: str

    def variable(self) -> Variable:
        if self.kind != "nominal":
            return Variable()
        return Variable(kind="text", choices={level: level for level in self.levels})


def read_arff(path: Path, options: ReadOptions) -> Iterator[Table]:
    file = survey(path, options.encoding)
    with file.open() as stream:
        numbered = enumerate(map(_uncommented, each_line(stream, path)), start=1)
        lines = ((number, line) for number, line in numbered if line)
        attributes = _read_attributes(lines, str(path))
        if options.whole:
            file.check_size(len(attributes))
        blocks = _read_blocks(lines, attributes, str(path))
        for block in [concat(list(blocks))] if options.whole else blocks:
            yield _typed(block, attributes) if options.typed else block


def write_arff(frames: Iterable[pl.DataFrame], path: Path, options: WriteOptions) -> None:
    frame = pl.concat(frames)
    lines, columns = ["@relation askwise"], []
    for column, dtype in zip(flat(frame), frame.dtypes, strict=True):
        variable = options.codebook[column.name]
        nominal = variable.kind == "text" or dtype in (pl.Categorical, pl.Enum)
        kind, cells = _declared(column, nominal, variable)
        lines.append(f"@attribute {_quote(pl.Series([column.name])).item()} {kind}")
        columns.append(cells)
    with path.open("wb") as stream:
        stream.write("\n".join([*lines, "@data", ""]).encode())
        pl.DataFrame(columns).write_csv(
            stream, include_header=False, null_value="?", quote_style="never"
        )


def _declared(column: pl.Series, nominal: bool, variable: Variable) -> tuple[str, pl.Series]:
    """A column's type in the header, and its cells as they are written."""
    if column.dtype == pl.Date and not nominal:
        return "date yyyy-MM-dd", column.cast(pl.String)
    if column.dtype == pl.Datetime and not nominal:
        return f'date "{_ISO_MOMENT}"', column.dt.to_string("%Y-%m-%dT%H:%M:%S")
    text = code_text(column)
    numbers = text.cast(pl.Float64, strict=False).null_count() == text.null_count()
    if numbers and not nominal and not text.str.contains(r"^0\d").any():
        return "numeric", text
    declared = pl.Series(list(variable.choices), dtype=pl.String)
    levels = declared.append(text.drop_nulls().unique().sort()).unique(maintain_order=True)
    return "{" + ",".join(_quote(levels)) + "}", _quote(text)


def _uncommented(line: str) -> str:
    before = _BEFORE_COMMENT.match(line) if "%" in line else None
    return (before[1] if before else line).strip()


def _read_attributes(lines: Iterator[tuple[int, str]], name: str) -> list[_Attribute]:
    attributes: list[_Attribute] = []
    for number, line in lines:
        where = f"{name}, line {number}"
        if line.lower().startswith("@data") and attributes:
            names = Header([each.name for each in attributes], number).names(len(attributes), name)
            return [replace(each, name=n) for each, n in zip(attributes, names, strict=True)]
        if declared := _ATTRIBUTE.fullmatch(line):
            attributes.append(_attribute(_unquote(declared[1]), declared[2], where))
            limits.refuse_above(limits.COLUMNS, len(attributes), "columns", name)
        elif not line.lower().startswith("@relation"):
            raise AskwiseError(f"{where}: expected @attribute NAME TYPE, or @data after those.")
    raise AskwiseError(f"{name} has no @data line, so it is not a whole ARFF file.")


def _attribute(name: str, declaration: str, where: str) -> _Attribute:
    if declaration.startswith("{"):
        levels = map(_unquote, _split(declaration[1:].rpartition("}")[0], where))
        return _Attribute(name, "nominal", list(filter(None, levels)), "")
    kind, *pattern = declaration.split(maxsplit=1)
    if kind.lower() == "relational":
        raise AskwiseError(f"{where}: askwise reads flat tables, not relational ones.")
    return _Attribute(name, kind.lower(), [], _unquote(pattern[0]) if pattern else _ISO_MOMENT)


def _read_blocks(
    lines: Iterator[tuple[int, str]], attributes: list[_Attribute], name: str
) -> Iterator[Table]:
    names = [each.name for each in attributes]
    codebook = Codebook({each.name: each.variable() for each in attributes if each.levels})
    # What a sparse row means when it leaves a column out.
    zeros = [each.levels[0] if each.levels else "0" for each in attributes]
    rows: dict[int, Row] = {}
    ragged: dict[int, int] = {}

    def block() -> Table:
        refuse_ragged(ragged, len(names), name)
        frame = text_frame(list(rows.values()), names)
        return check_lengths(Table(frame, np.fromiter(rows, np.int64), name, codebook=codebook))

    for number, line in lines:
        if (len(rows) + len(ragged)) * len(names) >= BLOCK_CELLS:
            yield block()
            rows.clear()
        cells = _read_row(line, zeros, f"{name}, line {number}")
        if len(cells) == len(names):
            rows[number] = cells
        else:
            ragged[number] = len(cells)
    yield block()


def _read_row(line: str, zeros: Row, where: str) -> Row:
    if not (line.startswith("{") and line.endswith("}")):
        if "," in line and "'" not in line and '"' not in line:  # the usual case, twice as quick
            return ["" if cell == "?" else cell for cell in map(str.strip, line.split(","))]
        # Weka takes tabs and spaces between values too.
        spaced = len(zeros) > 1 and len(words := _words(line)) == len(zeros)
        return list(map(_unquote, words if spaced else _split(line, where)))
    cells = zeros.copy()
    for text in filter(None, _split(line[1:-1], where)):
        entry = _SPARSE_ENTRY.fullmatch(text)
        if not entry or int(entry[1]) >= len(cells):
            raise AskwiseError(f"{where}: {text[:50]!r} is not a column's number and a value.")
        cells[int(entry[1])] = _unquote(entry[2])
    return cells


def _words(line: str) -> Row:
    """The values of a line that has no comma outside quotes, or else none."""
    unquoted = re.sub(_QUOTED, "", line) if "'" in line or '"' in line else line
    return [] if "," in unquoted else _WORD.findall(line)


def _split(text: str, where: str) -> Row:
    text += ","
    values, position = [], 0
    while position < len(text):
        value = _VALUE.match(text, position)
        if not value:
            raise AskwiseError(f"{where}: a quote is not closed, or a comma is missing after it.")
        values.append(value[1].strip())
        position = value.end()
    return values


def _typed(table: Table, attributes: list[_Attribute]) -> Table:
    """Numbers and dates as declared. A column with other cells too stays text."""
    columns, numbers = [], {}
    for each, text in zip(attributes, table.frame, strict=True):
        column = text
        if each.kind == "date":
            column = _dates(text, each.date_pattern, table)
        elif each.kind in ("numeric", "real", "integer"):
            column = text.cast(pl.Int64, strict=False)
            if column.null_count() > text.null_count():
                column = text.cast(pl.Float64, strict=False)
            if column.null_count() > text.null_count():
                column, numbers[each.name] = text, column
        columns.append(column)
    return replace(table, frame=pl.DataFrame(columns), numbers=numbers)


def _dates(text: pl.Series, pattern: str, table: Table) -> pl.Series:
    def field(match: re.Match[str]) -> str:
        return _DATE_FIELDS.get(match[0], match[0].strip("'").replace("%", "%%"))

    form = re.sub(r"'[^']*'|%|([a-zA-Z])\1*", field, pattern)
    try:
        dates = text.str.to_datetime(form, strict=False)
    except pl.exceptions.PolarsError:  # a pattern that polars cannot follow
        return text
    if (unread := dates.is_null() & text.is_not_null()).any():
        row = int(unread.arg_true()[0])
        raise AskwiseError(
            f"In {table.place(row)}, column {text.name!r}: {text[row]!r} is not a date of the "
            f"declared form {pattern}."
        )
    return dates if "%H" in form or "%I" in form else dates.cast(pl.Date)


def _unquote(value: str) -> str:
    if value.startswith(("'", '"')):
        return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), value[1:-1])
    return "" if value == "?" else value


def _quote(text: pl.Series) -> pl.Series:
    escapes = {"\\": "\\\\", "'": "\\'"} | {char: f"\\{name}" for name, char in _ESCAPES.items()}
    return ("'" + text.str.replace_many(escapes) + "'").alias(text.name)


FORMAT = Format(read_arff, (), (".arff", ".arff.gz"), write_arff, (".arff",))
