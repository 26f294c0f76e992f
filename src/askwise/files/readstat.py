"""SPSS, Stata and SAS files, with their labels and missing codes, through pyreadstat."""

import math
import re
import string
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from askwise.data import Codebook, Table, Variable
from askwise.data.parsing import GAP_WORDS
from askwise.errors import AskwiseError
from askwise.files import limits
from askwise.files.base import Format, ReadOptions, WriteOptions
from askwise.files.cells import (
    as_codes,
    cell_text,
    check_lengths,
    code_text,
    concat,
    flat,
    from_cells,
)
from askwise.notices import Option, notify
from askwise.text import listed

BLOCK_CELLS = 5_000_000

_SPSS_NAME = re.compile(
    r"(?!(all|and|by|eq|ge|gt|le|lt|ne|not|or|to|with)$)[^\W\d_][\w.@#$]*", re.I
)
_STATA_NAME = re.compile(r"(?!(byte|double|float|if|in|int|long|str\d+|using|with)$)[^\W\d]\w*")
_OLD_ENCODING = Option("If it is an old file with accents", "encoding", "cp1252")
_TAG = re.compile(r"\.[a-z_]", re.IGNORECASE)  # the missing codes of Stata and SAS: .a to .z


def _read(program: str, function: str, path: Path, options: ReadOptions) -> Iterator[Table]:
    import pyreadstat  # slow to import

    def read(**part: Any) -> Any:
        """Lists of cells by column, and pyreadstat's metadata."""
        if function != "read_xport":
            part["user_missing"] = True  # or else the declared codes would all become one gap
        try:
            with path.open("rb") as stream:
                reader = getattr(pyreadstat, function)
                return reader(stream, output_format="dict", encoding=options.encoding, **part)
        except (
            pyreadstat.ReadstatError,
            pyreadstat.PyreadstatError,
            ValueError,
            ArithmeticError,
        ) as error:
            message = f"{path} is damaged, or is no {program} file ({error})."
            about_text = isinstance(error, UnicodeError) or "encoding" in str(error)
            remedies = [_OLD_ENCODING] if about_text else []
            raise AskwiseError(message, *remedies, code="damaged-file") from error

    meta = read(metadataonly=True)[1]
    if not meta.column_names or not all(meta.column_names):
        raise AskwiseError(f"{path} is damaged: its columns have no names.", code="damaged-file")
    parts = _read_blocks(read, meta, path, options.whole)
    for part in [concat(list(parts))] if options.whole else parts:
        yield replace(part, codebook=_codebook(meta, part))


def _read_blocks(read: Any, meta: Any, path: Path, whole: bool) -> Iterator[Table]:
    """Each cell is a Python object at first, so a large file is read a block at a time."""
    width = len(meta.column_names)
    row_bytes = sum(max(8, size) for size in meta.variable_storage_width.values())

    def check_size(rows: int) -> None:
        limits.check_shape(rows if whole else 0, width, path)
        limits.refuse_above(limits.TEXT_BYTES, rows * row_bytes if whole else 0, "bytes", path)
        limits.check_packing(rows * row_bytes, path.stat().st_size, path)

    check_size(meta.number_rows or 0)  # some files do not say
    step = max(1, 8 * BLOCK_CELLS // row_bytes)
    for start in count(0, step):
        columns, found = read(row_offset=start, row_limit=step)
        for name in found.missing_user_values:
            columns[name] = [f".{c}" if isinstance(c, str) else c for c in columns[name]]
        frame, numbers = from_cells(columns)
        check_size(start + frame.height)
        # The single-precision number nearest to 1.1 becomes 1.1, and not 1.100000023841858.
        singles = [
            frame[name].cast(pl.Float32).cast(pl.String).cast(pl.Float64)
            for name, kind in meta.readstat_variable_types.items()
            if kind == "float" and frame[name].dtype == pl.Float64
        ]
        lines = start + 1 + np.arange(frame.height)
        yield check_lengths(
            Table(frame.with_columns(singles), lines, str(path), "row", numbers=numbers)
        )
        if frame.height < step or start + step == meta.number_rows:
            return


def _codebook(meta: Any, table: Table) -> Codebook:
    variables = {}
    for column in table.frame:
        name = column.name
        numeric = meta.readstat_variable_types[name] != "string"
        choices = {
            f".{code}" if numeric and isinstance(code, str) else cell_text(code): label
            for code, label in meta.variable_value_labels.get(name, {}).items()
        }
        spans = [(span["lo"], span["hi"]) for span in meta.missing_ranges.get(name, [])]
        missing = [cell_text(low) for low, high in spans if low == high]
        if numeric:
            cells = column.unique().drop_nulls().to_list() if column.dtype == pl.String else []
            missing += sorted(filter(_TAG.fullmatch, {*choices, *cells}))
        variable = Variable(
            label=meta.column_names_to_labels.get(name) or "",
            choices=choices,
            missing=tuple(missing),
            missing_ranges=tuple((low, high) for low, high in spans if low != high),
        )
        if choices and _is_all_labelled(column, variable):
            variable = replace(variable, kind="text")
        elif numeric and column.null_count() == len(column):
            dated = re.match(r"%t?d|%t[cC]|\w*(DATE|YY)", meta.original_variable_types[name] or "")
            variable = replace(variable, kind="date" if dated else "numeric")
        variables[name] = variable
    return Codebook(variables)


def _is_all_labelled(column: pl.Series, variable: Variable) -> bool:
    """Whether the labels name categories, and not just the gaps or the two ends of a scale."""

    def is_missing(code: str) -> bool:
        number = _number(code)
        spans = variable.missing_ranges
        return code in variable.missing or any(low <= number <= high for low, high in spans)

    values = code_text(column.unique().drop_nulls())
    covered = all(code in variable.choices or is_missing(code) for code in values)
    return covered and sum(not is_missing(code) for code in variable.choices) > 1


def _write(frames: Iterable[pl.DataFrame], path: Path, options: WriteOptions) -> None:
    import pyreadstat

    spss = options.extension == ".sav"
    frame = flat(pl.concat(frames))
    names = _valid_names(frame.columns, *((_SPSS_NAME, 64) if spss else (_STATA_NAME, 32)))
    declare = _for_spss if spss else _for_stata
    columns, labels, choices, missing = [], {}, {}, {}
    for column, name in zip(frame, names, strict=True):
        variable = options.codebook[column.name]
        label = variable.label or (column.name if name != column.name else "")
        label += f" ({variable.unit})" if variable.unit and variable.unit not in label else ""
        labels[name] = _cut(label.strip(), 255 if spss else 80) or None
        codes, decimal = as_codes(column, variable), options.style.decimal
        if variable.decimal:  # REDCap has a mark per field, and answers have the campaign's
            decimal = ".,"
        cells, choices[name], missing[name] = declare(codes, variable, decimal)
        columns.append(cells.alias(name))
    choices = {name: given for name, given in choices.items() if given}
    missing = {name: given for name, given in missing.items() if given}
    frame, settings = (
        pl.DataFrame(columns),
        {"column_labels": labels, "variable_value_labels": choices},
    )
    try:
        if spss:
            pyreadstat.write_sav(frame, path, missing_ranges=missing, **settings)
        else:
            pyreadstat.write_dta(frame, path, missing_user_values=missing, **settings)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise OSError(str(error)) from error


_Declared = tuple[pl.Series, dict[Any, str], list[Any]]  # cells, value labels, missing codes


def _for_spss(column: pl.Series, variable: Variable, decimal: str) -> _Declared:
    """SPSS declares three missing codes, or a range and one. Any others become plain gaps."""
    cells = _typed(column, variable, decimal)
    codes: dict[str, Any] = {code: code for code in (*variable.choices, *variable.missing)}
    if cells.dtype != pl.String:
        numeric = cells.dtype.is_numeric()
        codes = {code: _number(code) for code in codes if numeric and math.isfinite(_number(code))}
    spans = variable.missing_ranges[:1] if cells.dtype.is_numeric() else ()
    used = set(code_text(cells.unique())) if variable.missing else set()
    used_first = sorted(variable.missing, key=lambda code: code not in used)
    missing = [codes[code] for code in used_first if code in codes]
    # A code of text may have eight bytes.
    allowed = [code for code in missing if not isinstance(code, str) or len(code.encode()) <= 8]
    declared = allowed[: 1 if spans else 3]
    if others := [code for code in missing if code not in declared]:
        cells = cells.replace(others, [None] * len(others))
    labels = {codes[c]: _cut(label, 120) for c, label in variable.choices.items() if c in codes}
    return cells, labels, [*({"lo": low, "hi": high} for low, high in spans), *declared]


def _for_stata(column: pl.Series, variable: Variable, decimal: str) -> _Declared:
    """Stata labels whole numbers only, and its missing codes are .a to .z: -99 becomes one."""
    cells = _typed(column, variable, decimal)
    if cells.dtype == pl.String:  # Stata has no missing codes for text
        cells = cells.replace(dict.fromkeys(variable.missing))
    if not cells.dtype.is_numeric():
        return cells, {}, []
    text = code_text(column)
    gone = text.is_in(variable.missing)
    for low, high in variable.missing_ranges:
        gone |= cells.is_between(low, high).fill_null(False)
    codes = sorted(text.filter(gone).unique())
    tags = {code: code[1].lower() for code in codes if _TAG.fullmatch(code) and code != "._"}
    free = (letter for letter in string.ascii_lowercase if letter not in tags.values())
    tags |= dict(zip([code for code in codes if code not in tags], free, strict=False))
    labels: dict[Any, str] = {
        int(code): label
        for code, label in variable.choices.items()
        if re.fullmatch(r"-?\d{1,9}", code) and code not in (*codes, *variable.missing)
    }
    named = {code: variable.choices.get(code, code) for code in tags}
    labels |= {tags[code]: label for code, label in named.items() if not _TAG.fullmatch(label)}
    if codes:
        values = [
            tags.get(code) if out else cell
            for cell, code, out in zip(cells, text, gone, strict=True)
        ]
        cells = pl.Series(values, dtype=pl.Object)
    return cells, labels, list(tags.values())


def _typed(column: pl.Series, variable: Variable, decimal: str) -> pl.Series:
    """Text as numbers, times or ISO dates, if all but its gaps are such and no digit is lost."""
    if column.dtype.is_integer() and (column.abs() > 2**53).any():
        return column.cast(pl.String)
    if column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null):
        return column.cast(pl.Float64)
    if column.dtype != pl.String:
        return column
    text = column.str.strip_chars()
    gap = text.is_in(["", *variable.missing])
    if variable.kind != "text":  # among categories, "none" is a word like any other
        gap |= text.str.to_lowercase().is_in(GAP_WORDS)
    needed = text.is_not_null() & ~gap
    number = rf"^[-+]?(0|[1-9]\d{{0,14}})([{decimal}]\d+)?([eE][-+]?\d+)?$"
    if text.filter(needed).str.contains(number).all() and (needed.any() or variable.kind != "date"):
        return text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    if needed.any() and text.filter(needed).str.contains(r"^([01]\d|2[0-3])(:[0-5]\d){2}$").all():
        return text.str.to_time("%H:%M:%S", strict=False)
    dates = text.str.to_date("%Y-%m-%d", strict=False)
    is_iso = text.str.contains(r"^\d{4}-") & dates.is_not_null()
    return dates if is_iso.filter(needed).all() else column


def _valid_names(names: list[str], allowed: re.Pattern[str], longest: int) -> list[str]:
    """Names that match `allowed`, have at most `longest` bytes, and differ by more than case."""
    valid: dict[str, str] = {}
    for name in names:
        plain = name
        if not allowed.fullmatch(name):
            plain = re.sub(r"\W+", "_", unicodedata.normalize("NFKC", name)).strip("_")
            plain = plain if allowed.fullmatch(plain) else f"v_{plain}"
        endings = (f"_{number}" if number > 1 else "" for number in count(1))
        tries = (_cut(plain, longest - len(ending)) + ending for ending in endings)
        found = next(each for each in tries if each.lower() not in valid)
        valid[found.lower()] = found
    changed = [
        f"{old} to {new}" for old, new in zip(names, valid.values(), strict=True) if old != new
    ]
    if changed:
        notify(
            "renamed-columns", f"The format does not allow every name. Renamed: {listed(changed)}."
        )
    return list(valid.values())


def _cut(text: str, most_bytes: int) -> str:
    return text.encode()[:most_bytes].decode(errors="ignore")


def _number(code: str) -> float:
    try:
        return float(code)
    except ValueError:
        return math.nan


_SAS_START = bytes(12) + b"\xc2\xea\x81\x60"
SPSS = Format(
    partial(_read, "SPSS", "read_sav"), (b"$FL2", b"$FL3"), (".sav", ".zsav"), _write, (".sav",)
)
STATA = Format(partial(_read, "Stata", "read_dta"), (b"<stata_dta>",), (".dta",), _write, (".dta",))
SAS = Format(partial(_read, "SAS", "read_sas7bdat"), (_SAS_START,), (".sas7bdat",))
SAS_TRANSPORT = Format(
    partial(_read, "SAS transport", "read_xport"), (b"HEADER RECORD*******LIB",), (".xpt",)
)
