"""Parsing the cells that come in: values, words in place of values, codes for gaps, statuses."""

import re
from collections.abc import Mapping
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
    Table,
    as_text,
    fold,
    match_names,
    spellings,
)
from askwise.data.ids import id_text
from askwise.data.parsing import BOOLEAN_WORDS, LIMIT, parse_numbers, plain, without
from askwise.errors import AskwiseError
from askwise.files.problems import Problems
from askwise.notices import Notice, Option
from askwise.text import listed

_CODE = r"^(0\d+|\d{16,})$"  # digits that a float would lose
_VERBATIM = rf"{LIMIT}|^\s*(0\d{{3,}}|\d{{16,}})\s*$"
_DAY_NUMBER = re.compile(r"[1-6]\d{4}([.,]\d+)?")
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


class Parsed(NamedTuple):
    """One column of an incoming table. The arrays have shape (n_rows,)."""

    column: Column  # with the kind, the categories and the codes that these cells gave it
    values: np.ndarray
    words: np.ndarray  # the `Cell` that a word stands for, or 0
    gap_codes: np.ndarray  # mask of the cells that hold a code or a sign for a gap: -1, NA


class CellParser:
    """Parses the columns of one incoming table.

    An export comes from the system that wrote the campaign's table, so its dates are taken to have
    the same order, and its categories to be valid. Answers may come from anywhere.
    """

    def __init__(
        self, state: CampaignState, table: Table, dialect: Dialect, is_export: bool = False
    ) -> None:
        self.schema, self.is_export = state.settings.schema, is_export
        self.words = Vocabulary(state.settings.words).cell_words
        codes = dict(dialect.spelling.missing)  # type: ignore[arg-type]  # a Schema makes it a dict
        for theirs, given in match_names(dialect.mapping, codes).items():
            codes[dialect.mapping[theirs] or theirs] = codes.pop(given)
        # What the user and the file itself declare about this one table.
        declared = replace(dialect.spelling, missing=codes, codebook=table.codebook)
        self.declared = declared.matched([*state.names, state.settings.target])
        self.notation = Notation.of(table, declared, foreign=not is_export)

    def parse(
        self, column: Column, cells: pl.Series, held: np.ndarray, problems: Problems
    ) -> Parsed:
        """Parse `cells`, and note those that do not fit. `held` is the campaign's column."""
        try:
            parsed, misfits = self._parse(column, self._by_own_labels(column, cells))
        except AskwiseError as error:
            notice, place = error.notice, problems.table.name
            raise AskwiseError(
                notice.message, *notice.options, code=notice.code, place=place
            ) from None
        text = plain(cells)
        problems.add(misfits, lambda row: self._why(parsed.column, text[row]), column=column.name)
        return parsed._replace(column=self._with_codes(parsed, text, held))

    def _parse(self, column: Column, cells: pl.Series) -> tuple[Parsed, np.ndarray]:
        text = plain(cells)
        if text.dtype.is_nested():
            raise AskwiseError(f"Column {column.name!r} must hold a number or text in each cell.")
        if column.kind == "empty":
            column = self._infer(column, cells)
        values, misfits = self._values(column, cells)
        has_choices = bool(self.schema.codebook[column.name].choices)
        words, gap_codes = np.zeros(len(text), dtype=np.uint8), np.zeros(len(text), dtype=bool)
        if np.isnan(values).sum() > text.null_count():
            rest = np.flatnonzero(np.isnan(values) & text.is_not_null().to_numpy())
            keys = word_keys(text.gather(rest)).replace(NOT_A_QUESTION, None)
            # In an export's free categories, as in the table's, "unknown" is one more.
            if not (self.is_export and column.kind == "text" and not has_choices):
                words[rest] = _look_up(keys, self.words, 0)
            no_word = keys.is_not_null().to_numpy() & (words[rest] == 0)
            gap_codes[rest] = no_word & ~misfits[rest]
            misfits[rest] &= no_word
        if misfits.any() and column.levels:
            values[misfits] = _look_up(
                fold(text.filter(misfits)), _spreadsheet_forms(column), np.nan
            )
            misfits &= np.isnan(values)
            may_grow = self.is_export or not has_choices or column.name in self.schema.categorical
            if misfits.any() and may_grow:
                new = text.filter(misfits)
                column = with_categories(column, spellings(new, cased=column.cased))
                values[misfits], misfits[misfits] = column.read(new)
        return Parsed(column, values, words, gap_codes), misfits

    def _by_own_labels(self, column: Column, cells: pl.Series) -> pl.Series:
        """A file with value labels of its own may code them otherwise than the campaign does."""
        choices = self.declared.codebook[column.name].choices
        if not choices or column.kind not in ("text", "boolean"):
            return cells
        known = {code: label for code, label in choices.items() if column.code(label) is not None}
        return id_text(cells).replace(known) if known else cells

    def _values(self, column: Column, cells: pl.Series) -> tuple[np.ndarray, np.ndarray]:
        codes = self.declared.codes(column.name)
        ranges = self.declared.codebook[column.name].missing_ranges
        if column.levels and not codes:
            text, positions = plain(cells), {level: at for at, level in enumerate(column.levels)}
            exact = text.cast(pl.String).replace_strict(
                positions, default=None, return_dtype=pl.Float64
            )
            if exact.null_count() == text.null_count():  # the usual case, and ten times quicker
                return exact.to_numpy(writable=True), np.zeros(len(cells), dtype=bool)
        column = replace(
            column, missing=column.missing + codes, missing_ranges=column.missing_ranges + ranges
        )
        return column.read(cells, notation=self.notation)

    def _why(self, column: Column, cell: object) -> Notice:
        cell = str(cell).strip()
        why = column.why_misfit(cell)
        if why.code != "misfit":
            return why
        if column.kind == "date" and _DAY_NUMBER.fullmatch(cell):
            message = f"{cell!r} is not a date. If it is a spreadsheet's day number, format the"
            return Notice("day-number", f"{message} column as dates and save the file again.")
        options = [Option("If it means unknown", "missing", {column.name: [cell]})]
        if column.kind == "text":
            message = f"{cell!r} is none of the choices {listed(column.labels or column.levels)}."
            purpose = "To allow other categories"
        else:
            message, purpose = why.message, "If the column holds categories"
        options.append(Option(purpose, "categorical", column.name, command="amend"))
        return Notice(why.code, message, tuple(options))

    def _with_codes(self, parsed: Parsed, text: pl.Series, held: np.ndarray) -> Column:
        """A column keeps the codes that were met in it, unless it holds them as values."""
        column = parsed.column
        new = [code for code in self.declared.codes(column.name) if code not in column.missing]
        if not new or not parsed.gap_codes.any():
            return column
        met = text.filter(parsed.gap_codes).unique()
        kept = (code for code in new if _among(code, met) and not _is_held(code, column, held))
        return replace(column, missing=(*column.missing, *dict.fromkeys(kept)))

    def _infer(self, column: Column, cells: pl.Series) -> Column:
        """The first answers to an empty column decide its kind."""
        name = column.name
        if not plain(cells).count():
            return column
        if not (cells.dtype.is_numeric() or cells.dtype.is_temporal()):
            text = plain(cells).cast(pl.String)
            distinct = text.unique()
            words = distinct.filter(word_keys(distinct).is_in([*self.words, NOT_A_QUESTION]))
            cells = cells.filter(~text.is_in(words.implode()))
        schema = Schema(
            missing=column.missing + self.declared.codes(name),
            categorical=[name] if name in self.schema.categorical else [],
            codebook=self.schema.codebook,
        )
        found = Column.infer(cells.alias(name), schema, self.notation, column)
        undecided = found.kind in ("text", "empty") and not schema.kind(name)
        if undecided and plain(cells).dtype == pl.String:
            found = self._for_few_answers(found, plain(cells))
        # A few answers do not tell its size, and one vendor's notation is not the campaign's.
        column = replace(found, missing=column.missing, decimal=column.decimal, size=None)
        return with_boolean_words(column, plain(cells))

    def _for_few_answers(self, found: Column, text: pl.Series) -> Column:
        """Among a few typed answers, prefer the kind that loses no text and hides no typo."""
        keys = without(fold(text), found.missing).drop_nulls()
        if found.kind == "empty" and "none" in keys:
            return replace(found, kind="text", levels=spellings(text, found.missing))
        if found.kind == "text":
            keys = without(keys, GAP_WORDS).drop_nulls()
            mostly_numbers = 2 * parse_numbers(keys.str.replace(LIMIT, "")).count() >= len(keys)
            if (
                mostly_numbers and not keys.str.contains(_CODE).any()
            ) or found.name in self.schema.ranges:
                return replace(found, kind="numeric", levels=(), sign="")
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


def verbatim_rows(cells: pl.Series) -> np.ndarray:
    """Mask of the cells of a numeric column that say more than their value: <0.5, 02139."""
    if cells.dtype != pl.String:
        return np.zeros(len(cells), dtype=bool)
    return cells.str.contains(_VERBATIM).fill_null(False).to_numpy()


def with_categories(column: Column, added: tuple[str, ...]) -> Column:
    labels = column.labels + added if column.labels else ()
    return replace(column, kind="text", levels=column.levels + added, labels=labels)


def with_boolean_words(column: Column, cells: pl.Series) -> Column:
    """A boolean column of text keeps its words for no and yes, so that answers match them."""
    if column.kind != "boolean" or cells.dtype == pl.Boolean:
        return column
    used = [word for word in spellings(cells) if word.lower() in BOOLEAN_WORDS]
    usual = next(pair for pair in _BOOLEAN_PAIRS if used[0].lower() in pair)
    case = str.upper if used[0].isupper() else str.title if used[0].istitle() else str.lower
    words = {BOOLEAN_WORDS[word.lower()]: word for word in reversed([*used, *map(case, usual)])}
    return replace(column, levels=(words[0], words[1]))


def _spreadsheet_forms(column: Column) -> dict[str, int]:
    """What a spreadsheet makes of categories such as 007, 1.50 and yes, where only one fits."""
    keys = fold(pl.Series(column.levels, dtype=pl.String))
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


def _look_up(keys: pl.Series, codes: Mapping[str, int], default: float) -> np.ndarray:
    if not codes:
        return np.full(len(keys), default)
    return keys.replace_strict(codes, default=default, return_dtype=pl.Float64).to_numpy()
