"""Checks that point at what may be wrong with a column or a target."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from askwise.data.codes import GAP_CODES, is_code_like, likely_codes, usual_span
from askwise.data.column import Column
from askwise.data.leakage import dominant_column, share_restated
from askwise.data.matrix import Layout
from askwise.data.parsing import GAP_WORDS, as_text, fold, plain
from askwise.data.schema import Schema
from askwise.data.table import Table
from askwise.data.target import Target, gap_labels
from askwise.notices import Notice, Option, in_python
from askwise.text import counted, listed

_MOST_ROWS = 50_000  # in which to look for a column that restates the target
_FEWEST_ROWS = 100
_MOST_CLASSES = 100  # with more, columns are not checked against the label


@dataclass(frozen=True)
class Finding:
    """Something about one column that deserves a second look.

    Attributes:
        column: Its name.
        topic: The kind of finding, such as "missing code".
        text: What was found.
        options: The ways to settle it.
    """

    column: str
    topic: str
    text: str
    options: tuple[Option, ...] = ()

    @property
    def notice(self) -> Notice:
        code = self.topic.replace(" ", "-")
        return Notice(code, self.text, self.options, f"Column {self.column!r}")

    @property
    def message(self) -> str:
        """The text, and the options as Python takes them."""
        return self.spelled(in_python)

    def spelled(self, spell: Callable[[Option], str]) -> str:
        """The text, and the options as the front end's `spell` gives them."""
        return Notice(self.topic, self.text, self.options).spelled(spell)


def check_column(
    column: Column,
    series: pl.Series,
    values: np.ndarray,
    misfits: np.ndarray,
    schema: Schema,
    table: Table,
) -> Iterator[Finding]:
    """The findings that need no label. `values` and `misfits` are as `column.read` gives them.

    A cell is named by its place in the file of `table`.
    """
    name, known = column.name, values[~np.isnan(values)]
    unread = _unread(series, values)
    if codes := _codes(column, unread, known, schema):
        text = f"It holds {listed(codes, 20)}, " + {
            "text": "kept as a category." if len(codes) == 1 else "kept as categories."
        }.get(column.kind, "apart from its other values.")
        option = Option("If that means a gap", "missing", {name: codes})
        yield Finding(name, "missing code", text, (option,))
    if misfits.any():
        strays = misfits & ~as_text(series).is_in(codes).fill_null(False).to_numpy()
        if strays.any():
            row = int(strays.argmax())
            why = column.why_misfit(str(plain(series)[row]).strip())
            text = f"In {table.unit} {table.lines[row]}, {why.message}"
            yield Finding(name, "misfit", text, why.options)
    if merged := column.merged_case(series):
        yield Finding(name, "case", merged.message, merged.options)
    if words := [word for word in unread if word.lower() in GAP_WORDS]:
        yield Finding(name, "gap words", f"It holds {listed(words)}, which is read as a gap.")
    if column.kind == "numeric" and len(known):
        yield from _outliers(name, known, *schema.limits(name))
    if len(known) > 1 and known.min() == known.max():
        yield Finding(name, "constant", "It holds a single value.")


def check_target(
    cells: pl.Series, target: Target, y: np.ndarray, schema: Schema
) -> Iterator[Finding]:
    """Words that count as no label, and classes that have a single row."""
    if target.numeric:
        return
    name = cells.name
    if words := gap_labels(cells, schema):
        rows = counted(int(plain(cells).cast(pl.String).is_in(words).sum()), "row")
        option = Option("If that is a class", "keep", [name])
        yield Finding(
            name, "no label", f"{listed(words)} counts as no label, in {rows}.", (option,)
        )
    single = np.bincount(y[y >= 0], minlength=target.n_outputs) == 1
    if single.any():
        classes = [str(label) for label in target.classes[single]]
        text = (
            f"Only one row has {'each of the classes' if len(classes) > 1 else 'the class'} "
            f"{listed(classes, 20)}. If it is a slip, or a note that is no record, correct the "
            "table."
        )
        option = Option("If it means no label", "missing", {name: classes[:20]})
        yield Finding(name, "rare class", text, (option,))


def check_against_label(
    columns: Sequence[Column], X: np.ndarray, y: np.ndarray, target: Target
) -> Iterator[Finding]:
    """Whether a column gives the label away, by its values or by its gaps. All rows have labels."""
    if not 2 <= target.n_strata <= _MOST_CLASSES or not len(y):
        return
    strata, names, restating = target.strata(y), target.stratum_names(), False
    step = 1 + len(y) // _MOST_ROWS
    for column, values in zip(columns, X.T, strict=True):
        gap = np.isnan(values)
        known = np.flatnonzero(~gap[::step]) * step
        categorical = column.kind == "text"
        # A few records of many may have been picked by their labels.
        enough = len(known) >= min(_FEWEST_ROWS, len(y) / 2)
        if enough and (share := share_restated(values[known], strata[known], categorical)):
            restating = True
            what = "bin of the target" if target.numeric else "label"
            text = f"It alone gives the {what} in {share:.1%} of the rows."
            yield Finding(column.name, "restates target", text, (_leave_out(column.name),))
        if differs := _gaps_go_with_label(gap, strata, names):
            yield Finding(column.name, "gaps and label", differs)
    layout = Layout(tuple(len(column.levels) for column in columns))
    if not restating and (found := dominant_column(X, y, layout, target)):
        j, without, with_it = found
        measure = "R squared" if target.numeric else "AUC"
        text = f"It alone takes a simple model's {measure} from {without:.2f} to {with_it:.2f}."
        yield Finding(columns[j].name, "too telling", text, (_leave_out(columns[j].name),))


def _leave_out(name: str) -> Option:
    return Option("If it restates the target or is known only afterwards", "ignore", [name])


def _unread(series: pl.Series, values: np.ndarray) -> list[str]:
    """The distinct cells that hold something and gave no value."""
    gaps = np.isnan(values)
    if gaps.sum() == series.null_count():
        return []
    return as_text(plain(series).filter(gaps).unique()).drop_nulls().unique().sort().to_list()


def _codes(column: Column, unread: list[str], known: np.ndarray, schema: Schema) -> list[str]:
    """The column's undeclared codes for a gap: words, and numbers such as 98 and 99."""
    if column.kind != "text":
        words = [word for word in unread if word.lower() in GAP_CODES]
        apart = likely_codes(known) if column.kind == "numeric" else []
        low, high = schema.limits(column.name)
        found = [*(f"{code:.0f}" for code in apart if low <= code <= high), *words]
        return [code for code in found if code not in column.missing]
    choices = schema.codebook[column.name].choices
    levels = pl.Series([level for level in column.levels if level not in choices], dtype=pl.String)
    keys = fold(levels)
    numbers = keys.cast(pl.Float64, strict=False)
    apart = likely_codes(numbers.drop_nulls().to_numpy())
    if choices:
        apart = [number for number in numbers.drop_nulls() if is_code_like(number)]
    coded = (keys.is_in(GAP_WORDS + GAP_CODES) & (keys != "none")) | keys.str.contains("^-9{2,}$")
    return levels.filter(coded | numbers.is_in(apart).fill_null(False)).sort().to_list()


def _outliers(name: str, known: np.ndarray, low: float, high: float) -> Iterator[Finding]:
    if not np.isinf([low, high]).all():
        if len(outside := known[(known < low) | (known > high)]):
            examples = f"{len(outside):,}, such as {outside[0]:g}"
            yield Finding(
                name, "out of range", f"Values outside its range count as gaps: {examples}."
            )
        return
    low, high = usual_span(known)
    for end in (known.min(), known.max()):
        if not low <= end <= high and not is_code_like(end):
            text = f"{end:g} lies far from the rest, which run from {low:g} to {high:g}."
            option = Option("If it is a mistake, correct it. Or", "ranges", {name: (low, high)})
            yield Finding(name, "out of range", text, (option,))
            return


def _gaps_go_with_label(gap: np.ndarray, strata: np.ndarray, names: list[str]) -> str | None:
    n_gaps, n_known = gap.sum(), (~gap).sum()
    if min(n_gaps, n_known) < 10:
        return None
    having, lacking = np.bincount(2 * strata + gap, minlength=2 * len(names)).reshape(-1, 2).T
    overall = (lacking + having) / len(strata)
    difference = lacking / n_gaps - having / n_known
    z = difference / np.sqrt(overall * (1 - overall) * (1 / n_gaps + 1 / n_known) + 1e-300)
    c = int(z.argmax())
    # Four standard errors, since every column and class is tested.
    if z[c] < 4 or difference[c] < 0.03:
        return None
    return (
        f"Its gaps go with the label: {lacking[c] / n_gaps:.0%} of the rows that lack it are "
        f"{names[c]!r}, against {having[c] / n_known:.0%} of the others."
    )
