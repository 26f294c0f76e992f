"""Reading the cells that come back: values, words in place of values, and misfits."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from askwise.campaign.vocabulary import NOT_A_QUESTION, Vocabulary
from askwise.data import GAP_WORDS, Column, Notation, Schema, decimal_mark, fold, numeric_part
from askwise.data.column import spellings
from askwise.data.parsing import BOOLEAN_WORDS, parse_numbers
from askwise.errors import AskwiseError

_PAIRS = (("no", "yes"), ("false", "true"), ("n", "y"), ("f", "t"))


class Reading(NamedTuple):
    column: Column  # with the kind or the categories that these cells gave it
    values: np.ndarray
    replies: np.ndarray  # the Cell that a word stands for, or 0
    coded: np.ndarray  # the cells that hold a code or a sign for a gap, such as -1 or NA
    misfits: np.ndarray


@dataclass(frozen=True)
class CellReader:
    """Reads the columns of one table of answers."""

    schema: Schema
    decimal: str | None  # the campaign's, for a column that knows none
    notation: Notation
    missing: Schema = field(default_factory=Schema)  # holds this table's own codes for a gap
    words: Mapping[str, int] = field(default_factory=lambda: Vocabulary().cell_words)

    def read(self, column: Column, cells: pl.Series) -> Reading:
        if cells.dtype.is_nested() or cells.dtype == pl.Object:
            raise AskwiseError(f"Column {column.name!r} must hold a number or text in each cell.")
        if column.kind == "empty":
            column = self._first_kind(column, cells)
        values, misfits = self._values(column, cells)
        replies, coded = np.zeros(len(cells), dtype=np.uint8), np.zeros(len(cells), dtype=bool)
        if np.isnan(values).sum() > cells.null_count():
            rest = np.flatnonzero(np.isnan(values) & cells.is_not_null().to_numpy())
            keys = fold(cells.gather(rest)).replace(NOT_A_QUESTION, None)
            replies[rest] = _look_up(keys, self.words, 0)
            wordless = keys.is_not_null().to_numpy() & (replies[rest] == 0)
            coded[rest] = wordless & ~misfits[rest]
            misfits[rest] &= wordless
        if misfits.any() and column.levels:
            column, values[misfits] = _with_categories(column, cells.filter(misfits))
            misfits[:] = False
        return Reading(column, values, replies, coded, misfits)

    def _values(self, column: Column, cells: pl.Series) -> tuple[np.ndarray, np.ndarray]:
        if column.levels and not self.missing.codes(column.name):
            codes = {level: code for code, level in enumerate(column.levels)}
            exact = cells.cast(pl.String).replace_strict(
                codes, default=None, return_dtype=pl.Float64
            )
            if exact.null_count() == cells.null_count():  # the usual case, and ten times quicker
                return exact.to_numpy(writable=True), np.zeros(len(cells), dtype=bool)
        return replace(column, missing=self._codes(column)).read(cells, self.decimal, self.notation)

    def _codes(self, column: Column) -> tuple[str, ...]:
        return column.missing + self.missing.codes(column.name)

    def _first_kind(self, column: Column, cells: pl.Series) -> Column:
        """The first answers to an empty column say what it holds."""
        name, codes = column.name, self._codes(column)
        if not cells.count():
            return column
        if not (cells.dtype.is_numeric() or cells.dtype.is_temporal()):
            cells = cells.filter(~fold(cells).is_in([*self.words, NOT_A_QUESTION]))
        schema = Schema(missing=codes, categorical=[name] * (name in self.schema.categorical))
        usual = replace(column, decimal=column.decimal or self.decimal)
        found = Column.infer(cells.alias(name), schema, self.notation, usual)
        if cells.dtype == pl.String and not schema.categorical:
            found = self._second_look(found, cells)
        # A few answers do not tell its size, and one vendor's notation is not the campaign's.
        column = replace(found, missing=column.missing, decimal=column.decimal, size=None)
        return with_spellings(column, cells)

    def _second_look(self, found: Column, cells: pl.Series) -> Column:
        """A few typed answers are not a whole column: guess what loses none and hides no slip."""
        keys = fold(cells).drop_nulls()
        keys = keys.filter(~keys.is_in([code.lower() for code in found.missing]))
        postcodes = found.kind == "numeric" and keys.str.contains(r"^0\d+$").any()
        if postcodes or (found.kind == "empty" and "none" in keys):
            return replace(found, kind="text", levels=spellings(cells, found.missing))
        if found.kind == "text":
            keys = keys.filter(~keys.is_in(GAP_WORDS))
            numbers = parse_numbers(keys).count()
            if 2 * numbers >= len(keys) or found.name in self.schema.ranges:
                return replace(found, kind="numeric", levels=())
        return found


def mark_of(frame: pl.DataFrame, columns: Iterable[Column]) -> str | None:
    """The decimal mark of the columns that may hold numbers as text, if they show one."""
    return decimal_mark(numeric_part(frame, columns))


def with_spellings(column: Column, cells: pl.Series) -> Column:
    """A boolean column of text keeps its words for no and yes, so that answers match them."""
    if column.kind != "boolean" or cells.dtype == pl.Boolean:
        return column
    used = [word for word in spellings(cells) if word.lower() in BOOLEAN_WORDS]
    usual = next(pair for pair in _PAIRS if used[0].lower() in pair)
    case = str.upper if used[0].isupper() else str.title if used[0].istitle() else str.lower
    words = {BOOLEAN_WORDS[word.lower()]: word for word in reversed([*used, *map(case, usual)])}
    return replace(column, levels=(words[0], words[1]))


def same(column: Column, known: np.ndarray, given: np.ndarray) -> np.ndarray:
    """Where `given` is `known`, give or take what a spreadsheet or a float32 column rounds off."""
    apart, size = np.abs(known - given), np.abs(known)
    if column.kind == "date":
        return np.asarray(apart < 1 / (24 * 60))  # Excel's CSV drops the seconds
    ten_digits = apart <= np.minimum(1e-5 * size, 5.1e-10 * np.maximum(size, 1))
    with np.errstate(over="ignore"):
        single = (known == given.astype(np.float32)) | (given == known.astype(np.float32))
    whole = (known % 1 == 0) & (given % 1 == 0) & (size < 1e15)
    return np.asarray((apart == 0) | ((ten_digits | single) & ~whole))


def _with_categories(column: Column, cells: pl.Series) -> tuple[Column, np.ndarray]:
    """The codes of cells that match none of the column's categories, which grow to hold them."""
    codes = _look_up(fold(cells), _respellings(column.levels), -1).astype(float)
    if (new := codes < 0).any():
        added = spellings(cells.filter(new), cased=column.cased)
        column = replace(column, kind="text", levels=column.levels + added)
        codes[new] = column.read(cells.filter(new))[0]
    return column, codes


def _respellings(levels: Sequence[str]) -> dict[str, int]:
    """What a spreadsheet makes of categories such as 007, 1.50 and yes, where only one fits."""
    keys = fold(pl.Series(levels, dtype=pl.String))
    numbers = keys.cast(pl.Float64, strict=False).cast(pl.String).str.strip_suffix(".0")
    forms = numbers.fill_null(keys.replace_strict({"yes": "true", "no": "false"}, default=None))
    forms = forms.set(forms.is_duplicated(), None)
    return {form: code for code, form in enumerate(forms) if form is not None}


def _look_up(keys: pl.Series, codes: Mapping[str, int], default: int) -> np.ndarray:
    if not codes:
        return np.full(len(keys), default)
    return keys.replace_strict(codes, default=default, return_dtype=pl.Int64).to_numpy()
