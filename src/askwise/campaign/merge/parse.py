"""Parsing the cells that come in: values, words in place of values, codes for gaps, statuses."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from askwise.campaign.state import CampaignState
from askwise.campaign.vocabulary import NOT_A_QUESTION, Vocabulary, word_keys
from askwise.data import (
    GAP_WORDS,
    Column,
    Notation,
    Schema,
    as_text,
    decimal_mark,
    fold,
    match_names,
    numeric_part,
)
from askwise.data.column import spellings
from askwise.data.parsing import BOOLEAN_WORDS, parse_numbers
from askwise.errors import AskwiseError
from askwise.files.problems import Problems
from askwise.notices import Notice, Option
from askwise.text import listed

_BOOLEAN_PAIRS = (("no", "yes"), ("false", "true"), ("n", "y"), ("f", "t"))


@dataclass(frozen=True)
class Dialect:
    """How an incoming table is written, where that differs from the campaign's own.

    Attributes:
        mapping: The campaign's column for each of the table's, or None to leave one out.
        spelling: The table's codes for gaps, its decimal mark and its date order.
    """

    mapping: Mapping[str, str | None] = field(default_factory=dict)
    spelling: Schema = field(default_factory=Schema)

    def parser(
        self,
        state: CampaignState,
        frame: pl.DataFrame,
        names: Sequence[str],
        words: Mapping[str, int],
    ) -> "CellParser":
        """A parser of `frame`, in which the columns `names` may have codes of their own."""
        codes = dict(self.spelling.missing)  # type: ignore[arg-type]  # a Schema makes it a mapping
        for theirs, given in match_names(self.mapping, codes).items():
            codes[self.mapping[theirs] or theirs] = codes.pop(given)
        spelling = replace(self.spelling, missing=codes).matched(names)
        notation = Notation.given(spelling).of(numeric_part(frame, state.columns))
        return CellParser(state.settings.schema, state.start.decimal, notation, spelling, words)


class Parsed(NamedTuple):
    """One column of an incoming table. The arrays have shape (n_rows,)."""

    column: Column  # with the kind, the categories and the codes that these cells gave it
    values: np.ndarray
    words: np.ndarray  # the `Cell` that a word stands for, or 0
    gap_codes: np.ndarray  # mask of the cells that hold a code or a sign for a gap: -1, NA


@dataclass(frozen=True)
class CellParser:
    """Parses the columns of one incoming table."""

    schema: Schema  # the campaign's
    decimal: str | None  # the campaign's, for a column that knows none
    notation: Notation
    spelling: Schema  # holds this table's own codes for a gap
    words: Mapping[str, int]

    def parse(
        self, column: Column, cells: pl.Series, held: np.ndarray, problems: Problems
    ) -> Parsed:
        """Parse `cells`, and note those that do not fit. `held` is the campaign's column."""
        try:
            parsed, misfits = self._parse(column, cells)
        except AskwiseError as error:
            notice, place = error.notice, problems.table.name
            raise AskwiseError(
                notice.message, *notice.options, code=notice.code, place=place
            ) from None
        problems.add(misfits, lambda row: _misfit(parsed.column, cells, row), column=column.name)
        return parsed._replace(column=self._with_codes(parsed, cells, held))

    def _parse(self, column: Column, cells: pl.Series) -> tuple[Parsed, np.ndarray]:
        if cells.dtype.is_nested() or cells.dtype == pl.Object:
            raise AskwiseError(f"Column {column.name!r} must hold a number or text in each cell.")
        if column.kind == "empty":
            column = self._infer(column, cells)
        values, misfits = self._values(column, cells)
        words, gap_codes = np.zeros(len(cells), dtype=np.uint8), np.zeros(len(cells), dtype=bool)
        if np.isnan(values).sum() > cells.null_count():
            rest = np.flatnonzero(np.isnan(values) & cells.is_not_null().to_numpy())
            keys = word_keys(cells.gather(rest)).replace(NOT_A_QUESTION, None)
            words[rest] = _look_up(keys, self.words, 0)
            no_word = keys.is_not_null().to_numpy() & (words[rest] == 0)
            gap_codes[rest] = no_word & ~misfits[rest]
            misfits[rest] &= no_word
        if misfits.any() and column.levels:
            column, values[misfits] = _with_categories(column, cells.filter(misfits))
            misfits[:] = False
        return Parsed(column, values, words, gap_codes), misfits

    def _values(self, column: Column, cells: pl.Series) -> tuple[np.ndarray, np.ndarray]:
        if column.levels and not self.spelling.codes(column.name):
            codes = {level: code for code, level in enumerate(column.levels)}
            exact = cells.cast(pl.String).replace_strict(
                codes, default=None, return_dtype=pl.Float64
            )
            if exact.null_count() == cells.null_count():  # the usual case, and ten times quicker
                return exact.to_numpy(writable=True), np.zeros(len(cells), dtype=bool)
        return replace(column, missing=self._codes(column)).read(cells, self.decimal, self.notation)

    def _codes(self, column: Column) -> tuple[str, ...]:
        return column.missing + self.spelling.codes(column.name)

    def _with_codes(self, parsed: Parsed, cells: pl.Series, held: np.ndarray) -> Column:
        """A column keeps the codes that were met in it, unless it holds them as values."""
        column = parsed.column
        new = [code for code in self.spelling.codes(column.name) if code not in column.missing]
        if not new or not parsed.gap_codes.any():
            return column
        met = cells.filter(parsed.gap_codes).unique()
        kept = (code for code in new if _among(code, met) and not _is_held(code, column, held))
        return replace(column, missing=(*column.missing, *dict.fromkeys(kept)))

    def _infer(self, column: Column, cells: pl.Series) -> Column:
        """The first answers to an empty column decide its kind."""
        name, codes = column.name, self._codes(column)
        if not cells.count():
            return column
        if not (cells.dtype.is_numeric() or cells.dtype.is_temporal()):
            cells = cells.filter(~word_keys(cells).is_in([*self.words, NOT_A_QUESTION]))
        declared = name in self.schema.categorical
        schema = Schema(missing=codes, categorical=[name] if declared else [])
        usual = replace(column, decimal=column.decimal or self.decimal)
        found = Column.infer(cells.alias(name), schema, self.notation, usual)
        if cells.dtype == pl.String and not declared:
            found = self._for_few_answers(found, cells)
        # A few answers do not tell its size, and one vendor's notation is not the campaign's.
        column = replace(found, missing=column.missing, decimal=column.decimal, size=None)
        return with_boolean_words(column, cells)

    def _for_few_answers(self, found: Column, cells: pl.Series) -> Column:
        """Among a few typed answers, prefer the kind that loses no text and hides no typo."""
        keys = fold(cells).drop_nulls()
        keys = keys.filter(~keys.is_in([code.lower() for code in found.missing]))
        postcodes = found.kind == "numeric" and keys.str.contains(r"^0\d+$").any()
        if postcodes or (found.kind == "empty" and "none" in keys):
            return replace(found, kind="text", levels=spellings(cells, found.missing))
        if found.kind == "text":
            keys = keys.filter(~keys.is_in(GAP_WORDS))
            if 2 * parse_numbers(keys).count() >= len(keys) or found.name in self.schema.ranges:
                return replace(found, kind="numeric", levels=())
        return found


def parse_statuses(cells: pl.Series, vocabulary: Vocabulary, problems: Problems) -> np.ndarray:
    """The code of each status, or 0 for one that changes nothing."""
    keys = word_keys(cells)
    codes = keys.replace_strict(vocabulary.status_words, default=None, return_dtype=pl.UInt8)

    def describe(row: int) -> Notice:
        word = as_text(cells)[row]
        return Notice(
            "unknown-status",
            f"{word!r} is not a status. Leave it empty, or write one of "
            f"{listed(vocabulary.status_help)}.",
            (
                Option("If it is this study's word", "words", {word: "MEANING"}, command="amend"),
                Option("To leave the column out", "mapping", {cells.name: None}),
            ),
        )

    problems.add((codes.is_null() & keys.is_not_null()).to_numpy(), describe, column=cells.name)
    return codes.fill_null(0).to_numpy()


def mark_of(frame: pl.DataFrame, columns: Iterable[Column]) -> str | None:
    """The decimal mark of the columns that may hold numbers as text, if they show one."""
    return decimal_mark(numeric_part(frame, columns))


def with_boolean_words(column: Column, cells: pl.Series) -> Column:
    """A boolean column of text keeps its words for no and yes, so that answers match them."""
    if column.kind != "boolean" or cells.dtype == pl.Boolean:
        return column
    used = [word for word in spellings(cells) if word.lower() in BOOLEAN_WORDS]
    usual = next(pair for pair in _BOOLEAN_PAIRS if used[0].lower() in pair)
    case = str.upper if used[0].isupper() else str.title if used[0].istitle() else str.lower
    words = {BOOLEAN_WORDS[word.lower()]: word for word in reversed([*used, *map(case, usual)])}
    return replace(column, levels=(words[0], words[1]))


def _misfit(column: Column, cells: pl.Series, row: int) -> Notice:
    cell = str(cells[row]).strip()
    if odd := column.odd_notation(cell):
        return Notice("other-notation", odd)
    wanted = {"date": "a date", "boolean": "yes or no"}.get(column.kind, "a finite number")
    return Notice(
        "misfit",
        f"{cell!r} is not {wanted}. Correct it, or write 'unknown'.",
        (Option("If the column holds categories", "categorical", column.name, command="amend"),),
    )


def _with_categories(column: Column, cells: pl.Series) -> tuple[Column, np.ndarray]:
    """The codes of cells that match none of the column's categories, which grow to hold them."""
    codes = _look_up(fold(cells), _spreadsheet_forms(column.levels), -1).astype(float)
    if (new := codes < 0).any():
        added = spellings(cells.filter(new), cased=column.cased)
        column = replace(column, kind="text", levels=column.levels + added)
        codes[new] = column.read(cells.filter(new))[0]
    return column, codes


def _spreadsheet_forms(levels: Sequence[str]) -> dict[str, int]:
    """What a spreadsheet makes of categories such as 007, 1.50 and yes, where only one fits."""
    keys = fold(pl.Series(levels, dtype=pl.String))
    numbers = keys.cast(pl.Float64, strict=False).cast(pl.String).str.strip_suffix(".0")
    forms = numbers.fill_null(keys.replace_strict({"yes": "true", "no": "false"}, default=None))
    forms = forms.set(forms.is_duplicated(), None)
    return {form: code for code, form in enumerate(forms) if form is not None}


def _among(code: str, cells: pl.Series) -> bool:
    keys = fold(pl.concat([pl.Series([code]), cells.cast(pl.String)]))
    numbers = keys.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    return bool(keys[0] in keys[1:] or (numbers[0] is not None and numbers[0] in numbers[1:]))


def _is_held(code: str, column: Column, values: np.ndarray) -> bool:
    notation = Notation(".", column.date_order or "dmy")
    return bool((values == column.read(pl.Series([code]), notation=notation)[0][0]).any())


def _look_up(keys: pl.Series, codes: Mapping[str, int], default: int) -> np.ndarray:
    if not codes:
        return np.full(len(keys), default)
    return keys.replace_strict(codes, default=default, return_dtype=pl.Int64).to_numpy()
