"""One column: what it holds, how it is written, and how its cells become floats."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
import polars as pl

from askwise.data.dates import century_in_doubt, last_year, parse_dates
from askwise.data.kinds import (
    Kind,
    are_codes,
    are_genotypes,
    cast_numbers,
    is_date,
    kind_of_text,
    merged_spellings,
    spellings,
    typed_values,
)
from askwise.data.notation import DATE_OPTIONS, DECIMAL_OPTIONS, Notation, Size
from askwise.data.parsing import (
    BOOLEAN_WORDS,
    GAP_WORDS,
    LIMIT,
    MIXED,
    fold,
    folded,
    has_lakhs,
    parse_numbers,
    plain,
    signs,
    without,
)
from askwise.data.schema import Schema
from askwise.errors import AskwiseError, CellError
from askwise.notices import Notice, Option
from askwise.text import listed

_FOUR_DIGITS = "Save the dates with all four digits of the year."


@dataclass(frozen=True)
class Column:
    """A column's kind, and the decisions about its notation that were made on its first table.

    Attributes:
        name: As the first table spells it.
        kind: "numeric", "boolean", "date" (as days since 1970), "text" or "empty".
        levels: The categories of text, commonest first. A cell's value is its position here.
        missing: The codes that mean a gap.
        decimal: The decimal mark, if the column showed one or the user gave one.
        date_order: "dmy" or "mdy", likewise.
        lakhs: Whether digits are grouped as in 12,34,567.
        size: The scale of its numbers, which can rule out a reading of 1,234.
        cased: Whether AA and aa are two categories.
        sign: The currency or per cent sign of its numbers, or "". None accepts any.
        unit: The codebook's unit, which a cell may repeat after its number.
        labels: The codebook's label of each level, which a cell may hold in its place.
        missing_ranges: Closed intervals of numbers that mean a gap.
        last_year: Where dates that start in the 1900s end, which puts 13/05/28 in doubt.
        pooled: Whether the last level stands for all rare and unseen categories.

    Example:
        >>> column = Column.infer(pl.Series("dose", ["0,5", "12,25", "NA"]), Schema())
        >>> column.read(pl.Series(["<0,1", "1,125", "twice"]))
        (array([0.1  , 1.125,   nan]), array([False, False,  True]))
    """

    name: str
    kind: Kind
    levels: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    decimal: str | None = None
    date_order: str | None = None
    lakhs: bool = False
    size: Size | None = None
    cased: bool = False
    sign: str | None = None
    unit: str = ""
    labels: tuple[str, ...] = ()
    missing_ranges: tuple[tuple[float, float], ...] = ()
    last_year: int | None = None
    pooled: bool = False

    @classmethod
    def infer(
        cls,
        series: pl.Series,
        schema: Schema,
        notation: Notation | None = None,
        usual: "Column | None" = None,
    ) -> "Column":
        """Decide a column's kind and notation from its own cells and what `schema` declares.

        Args:
            series: The cells, under the column's name.
            schema: The declarations.
            notation: That of the cells' file, if it is not the one that `schema` describes.
            usual: The column as it was known while it was empty.
        """
        name, variable = series.name, schema.codebook[series.name]
        notation, usual = notation or Notation.given(schema), usual or cls(name, "empty")
        column = cls(
            name,
            "empty",
            missing=schema.codes(name),
            decimal=notation.decimal or variable.decimal or usual.decimal,
            date_order=notation.date_order or usual.date_order,
            unit=variable.unit,
            missing_ranges=variable.missing_ranges,
        )
        column, cells = column._with_gap_labels(variable.choices), _checked(series)
        categorical = cells.dtype in (pl.Categorical, pl.Enum)
        declared = schema.kind(name) or ("text" if categorical else None)
        values = None if declared == "text" else column._quick_values(series, notation)
        kind = declared or column._kind(cells, values)
        if kind == "numeric":
            column, values = column._with_numbers(series, values, notation)
            if declared or name in schema.ranges or not are_codes(cells, values):
                return column
            # Among codes of digits, as among numbers, NA is a gap.
            words = fold(cells.filter(np.isnan(values)).unique()).drop_nulls().unique().sort()
            gaps = [word for word in words if word in GAP_WORDS]
            column = cls(name, "text", missing=(*column.missing, *gaps))
        elif kind == "date":
            return column._with_dates(cells, notation)
        elif kind != "text":
            return replace(column, kind=kind)
        cased = name in schema.keep or are_genotypes(cells, column.missing)
        return replace(column, cased=cased)._with_levels(cells, variable.choices)

    def read(
        self, series: pl.Series, notation: Notation | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The cells as floats with NaN for a gap, and a mask of the misfits, which are NaN too.

        Misfits are words among numbers, infinities, unknown categories, and cells whose sign or
        notation differs from the column's. A limit such as "<0.5" is read as 0.5.
        """
        if self.kind == "empty":
            return np.full(len(series), np.nan), np.zeros(len(series), dtype=bool)
        notation = notation or Notation()
        if series.name != self.name:
            series = series.alias(self.name)
        # Until the end, infinity marks a misfit.
        if self.kind == "numeric":
            values = self._read_numbers(series, notation)
            values[self.is_missing(values)] = np.nan
        elif self.kind == "date":
            values = self._read_dates(plain(series), notation)
        else:
            values = self._read_categories(plain(series))
        misfits = np.isinf(values)
        values[misfits] = np.nan
        return values, misfits

    def is_missing(self, numbers: np.ndarray) -> np.ndarray:
        """Mask of the numbers that are declared to mean a gap."""
        gaps = np.zeros(len(numbers), dtype=bool)
        for code in _numbers_among(self.missing):
            gaps |= numbers == code
        for low, high in self.missing_ranges:
            gaps |= (low <= numbers) & (numbers <= high)
        return gaps

    def code(self, cell: object) -> float | None:
        """The value of a category or boolean that is spelled just as expected, or else None."""
        key = str(cell) if self.cased else str(cell).lower()
        return (
            None if self.missing and key.lower() in folded(self.missing) else self._codes.get(key)
        )

    def misfit(self, series: pl.Series, row: int) -> CellError:
        """The error for a cell that `read` marked."""
        why = self.why_misfit(str(plain(series)[row]).strip())
        return CellError(row, f"column {self.name!r}: {why.message}", *why.options, code=why.code)

    def why_misfit(self, cell: str) -> Notice:
        """What is wrong with a misfit. The code is "misfit" for a cell that is no value at all."""
        key = self._bare(fold(pl.Series([cell])))
        if self.kind == "date" and (days := parse_dates(key)).count():
            if century_in_doubt(key, days.to_numpy(), self.last_year)[0]:
                return Notice("century", f"{cell!r} could be in either century. {_FOUR_DIGITS}")
            message = f"{cell!r} has its day and month in another order than the column."
            return Notice("date-order", f"{message} Correct it.", DATE_OPTIONS)
        if self.kind == "numeric" and parse_numbers(key).is_finite().any():
            if self._odd_signs(key)[0]:
                own = f"have the sign {self.sign}" if self.sign else "have no sign"
                message = f"{cell!r} is written unlike the column's numbers, which {own}."
                return Notice("sign", f"{message} Write it in their unit and their way.")
            message = f"{cell!r} has another decimal mark than the column. Correct it."
            return Notice("decimal-mark", message, DECIMAL_OPTIONS)
        wanted = {"date": "a date", "numeric": "a finite number", "boolean": "yes or no"}
        message = f"{cell!r} is not {wanted.get(self.kind, 'one of its categories')}. Correct it."
        options = (
            Option("If it means a gap", "missing", {self.name: [cell]}),
            Option("To start or train with the column as categories", "categorical", [self.name]),
        )
        return Notice("misfit", message, options)

    def merged_case(self, series: pl.Series) -> Notice | None:
        """A notice if one category stands for two common spellings, which may be two things."""
        if self.kind != "text" or self.cased:
            return None
        if plain(series).drop_nulls().n_unique() <= len(self.levels):
            return None
        if not (merged := merged_spellings(series, self.missing)):
            return None
        message = f"{listed(merged)} differ only in case, and count as one category."
        option = Option("If they are different things", "keep", [self.name])
        return Notice("case", message, (option,), f"Column {self.name!r}")

    # Inference

    def _with_gap_labels(self, choices: Mapping[str, str]) -> "Column":
        """The label of a missing code, such as "Not reached" for 9, means a gap too."""
        if not choices or not (self.missing or self.missing_ranges):
            return self
        numbers = parse_numbers(pl.Series(list(choices), dtype=pl.String)).to_numpy()
        gaps = self.is_missing(numbers) | np.isin(list(choices), self.missing)
        labels = np.array(list(choices.values()))
        taken = {*choices, *labels[~gaps], ""}
        added = [label for label in labels[gaps].tolist() if label not in taken]
        return replace(self, missing=(*self.missing, *added))

    def _kind(self, cells: pl.Series, values: np.ndarray | None) -> Kind:
        if cells.null_count() == len(cells):
            return "empty"
        if cells.dtype == pl.Boolean:
            return "boolean"
        if is_date(cells):
            return "date"
        if values is not None:
            return "numeric"
        return kind_of_text(self._without_unit(self._distinct(cells)[1]).drop_nulls().unique())

    def _with_numbers(
        self, series: pl.Series, values: np.ndarray | None, notation: Notation
    ) -> tuple["Column", np.ndarray]:
        column = replace(self, kind="numeric", sign="")
        if values is None:
            # A number cell such as 0.7 may be shown as 70%, so it says nothing of the sign.
            keys = self._bare(self._distinct(_text_cells(series, up_to=1))[1])
            column = replace(column, lakhs=has_lakhs(keys), sign=_usual_sign(keys))
            values = column._read_numbers(series, notation)
        decimal = notation.taken.get(self.name, self.decimal)
        size = _size(values, np.isfinite(values) & ~self.is_missing(values))
        if size == "whole" and _has_mark(series, decimal or "."):  # as in 1500.000
            size = None
        return replace(column, decimal=decimal, size=size), values

    def _with_dates(self, cells: pl.Series, notation: Notation) -> "Column":
        if (days := typed_values(cells)) is not None:
            return replace(self, kind="date", last_year=last_year(days))
        keys = self._distinct(cells)[1]
        order, strict = notation.order(keys, self.date_order)
        days = parse_dates(keys, order if strict else None).to_numpy()
        return replace(self, kind="date", date_order=order, last_year=last_year(days))

    def _with_levels(self, cells: pl.Series, choices: Mapping[str, str]) -> "Column":
        """With the categories of the cells, followed by any declared choices that none holds."""
        levels = spellings(cells, self.missing, self.cased)
        if choices or self.missing_ranges:
            return self._with_choices(levels, choices)
        return replace(self, kind="text" if levels else "empty", levels=levels)

    def _with_choices(self, found: tuple[str, ...], choices: Mapping[str, str]) -> "Column":
        every = pl.Series([*choices, *found], dtype=pl.String)
        keys = without(fold(every), self.missing)
        gaps = keys.is_null().to_numpy() | self.is_missing(parse_numbers(keys).to_numpy())
        missing = tuple(dict.fromkeys([*self.missing, *every.filter(gaps)]))
        codes = tuple(code for code in choices if code not in missing)
        declared = replace(self, kind="text", levels=codes, missing=missing)
        declared = replace(declared, labels=_usable_labels(codes, choices))
        cells = pl.Series([cell for cell in found if cell not in missing], dtype=pl.String)
        positions = declared._read_categories(cells)
        seen = [
            cell if np.isinf(at) else codes[int(at)]
            for cell, at in zip(cells, positions, strict=True)
        ]
        levels = tuple(dict.fromkeys([*seen, *codes]))
        labels = _usable_labels(levels, choices)
        return replace(declared, kind="text" if levels else "empty", levels=levels, labels=labels)

    # Reading

    def _quick_values(self, series: pl.Series, notation: Notation) -> np.ndarray | None:
        """The floats of typed cells, or of text that needs only a cast. Otherwise None."""
        if series.dtype != pl.String:
            return typed_values(series)
        for mark in ".,":
            if (values := cast_numbers(series, mark)) is None:
                continue
            if notation.is_decimal(mark, series, self.decimal, self.size):
                if self.name not in notation.taken and _has_fractions(values):
                    notation.taken[self.name] = mark
                return values
            return None if _has_mark(series, mark) else values
        return None

    def _read_numbers(self, series: pl.Series, notation: Notation) -> np.ndarray:
        if series.dtype == MIXED:
            typed = self._read_numbers(series.struct.field("number").alias(self.name), notation)
            text = self._read_numbers(_text_cells(series), notation)
            return np.where(np.isnan(typed), text, typed)
        series, per_cent = plain(series), self.sign == "%"
        if not (is_date(series) or (per_cent and series.dtype == pl.String)):
            values = self._quick_values(series, notation)
            if values is not None:
                if per_cent:  # a workbook holds 70% as 0.7, so 70 has lost its sign
                    values[(np.abs(values) > 1) & (values % 1 == 0)] = np.inf
                return values
        distinct, keys = self._distinct(series)
        keys = self._bare(keys)
        mark, strict = notation.mark(keys, self.decimal, self.size)
        numbers = parse_numbers(keys, mark, self.lakhs, strict)
        gaps = self.is_missing(numbers.to_numpy())
        odd = self._odd_signs(keys) & (numbers != 0).fill_null(False) & pl.Series(~gaps)
        return _spread(series, distinct, keys, numbers.set(odd, None))

    def _read_dates(self, series: pl.Series, notation: Notation) -> np.ndarray:
        if is_date(series) and (values := typed_values(series)) is not None:
            return values
        distinct, keys = self._distinct(series)
        order, strict = notation.order(keys, self.date_order)
        days = parse_dates(keys, order if strict else None)
        doubt = pl.Series(century_in_doubt(keys, days.to_numpy(), self.last_year))
        return _spread(series, distinct, keys, days.set(doubt, None))

    def _read_categories(self, series: pl.Series) -> np.ndarray:
        distinct, keys = self._distinct(series)
        codes = pl.Series([self._codes.get(key) for key in keys], dtype=pl.Float64)
        return _spread(series, distinct, keys, codes)

    @cached_property
    def _codes(self) -> dict[str, float]:
        """The value of each key: the levels, and their labels as other names for them."""
        if self.kind == "boolean":
            return BOOLEAN_WORDS | {"1": 1.0, "0": 0.0}
        labels, levels = (
            {
                key: float(at)
                for at, key in enumerate(fold(pl.Series(names, dtype=pl.String), self.cased))
                if key is not None
            }
            for names in (self.labels, self.levels)
        )
        if labels and levels.keys() >= {"0", "1"}:  # R writes such codes as FALSE and TRUE
            labels = {"false": levels["0"], "true": levels["1"]} | labels
        if "checked" in labels and "unchecked" in labels:  # REDCap's boxes
            labels = {"no": labels["unchecked"], "yes": labels["checked"]} | labels
            labels.setdefault("x", labels["checked"])
        if len(set(map(len, levels))) == 1:  # a spreadsheet drops the zero of the postcode 02139
            labels = {
                key.lstrip("0") or "0": at for key, at in levels.items() if key.isdigit()
            } | labels
        return labels | levels

    def _distinct(self, series: pl.Series) -> tuple[pl.Series, pl.Series]:
        """The distinct cells, so that each is parsed once, and their keys, null for a gap."""
        distinct = series.cast(pl.String).unique().drop_nulls().alias(self.name)
        gaps = self.missing + (() if self.kind == "text" else GAP_WORDS)
        return distinct, without(fold(distinct, self.cased), gaps)

    def _without_unit(self, keys: pl.Series) -> pl.Series:
        unit = folded((self.unit,))[0]
        return keys.str.strip_suffix(unit).str.strip_chars() if unit else keys

    def _bare(self, keys: pl.Series) -> pl.Series:
        return self._without_unit(keys).str.replace(LIMIT, "")

    def _odd_signs(self, keys: pl.Series) -> pl.Series:
        """Mask of the cells whose sign is not the column's. A currency may be left off."""
        if self.sign is None:
            return pl.Series(np.zeros(len(keys), dtype=bool))
        return ~signs(keys).is_in(["%"] if self.sign == "%" else ["", self.sign])


def _checked(series: pl.Series) -> pl.Series:
    cells = plain(series)
    if cells.dtype.is_nested():
        raise AskwiseError(
            f"Column {series.name!r} holds {series.dtype} values; a cell must be a number, a date "
            "or text.",
            Option("To leave it out", "ignore", [series.name]),
            code="nested",
        )
    return cells


def _text_cells(series: pl.Series, up_to: float = np.inf) -> pl.Series:
    """The cells, with null in place of a mixed column's numbers up to that size."""
    if series.dtype != MIXED:
        return plain(series)
    return plain(series).set((series.struct.field("number").abs() <= up_to).fill_null(False), None)


def _spread(
    series: pl.Series, distinct: pl.Series, keys: pl.Series, parsed: pl.Series
) -> np.ndarray:
    """Each cell's value from those of the distinct cells. A key with no value gives infinity."""
    parsed = parsed.set(parsed.is_null() & keys.is_not_null(), np.inf)
    text = series.cast(pl.String)
    values = text.replace_strict(distinct, parsed, default=None, return_dtype=pl.Float64)
    return values.cast(pl.Float64).to_numpy(writable=True)


def _has_mark(series: pl.Series, mark: str) -> bool:
    return series.dtype == pl.String and bool(series.str.contains(mark, literal=True).any())


def _usual_sign(keys: pl.Series) -> str:
    """The commonest currency, or per cent if most of the numbers have it."""
    found = signs(keys.filter(keys.str.contains("[1-9]")))
    currencies = found.filter(~found.is_in(["", "%"]))
    if 2 * (found == "%").sum() > len(found):
        return "%"
    return str(currencies.mode().min()) if len(currencies) else ""


def _has_fractions(values: np.ndarray) -> bool:
    return any((np.floor(part) < part).any() for part in (values[:100], values))


def _size(values: np.ndarray, known: np.ndarray) -> Size | None:
    if not known.any():
        return None
    largest, cents = np.abs(np.where(known, values, 0)).max(), 100 * values[:2000][known[:2000]]
    if largest < 100 and (np.abs(cents - cents.round()) > 0.01).any():
        return "fine"
    if largest < 1000:
        return "small"
    return None if _has_fractions(values) else "whole"


def _usable_labels(levels: tuple[str, ...], choices: Mapping[str, str]) -> tuple[str, ...]:
    """The label of each level, or none at all if a label could stand for two levels."""
    labels = tuple(choices.get(level) or level for level in levels)
    if labels == levels:
        return ()
    names = {(key, at) for each in (levels, labels) for at, key in enumerate(folded(each))}
    return labels if len({key for key, _ in names}) == len(names) else ()


@lru_cache(maxsize=256)
def _numbers_among(words: tuple[str, ...]) -> list[float]:
    return parse_numbers(pl.Series(folded(words), dtype=pl.String), ".").drop_nulls().to_list()
