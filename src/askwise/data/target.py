"""The column to be predicted: classes or a number."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import polars as pl

from askwise.data.codebook import Codebook
from askwise.data.codes import GAP_CODES, likely_codes
from askwise.data.column import Column
from askwise.data.frames import to_cells, to_series
from askwise.data.kinds import are_genotypes, spellings
from askwise.data.notation import Notation
from askwise.data.parsing import BOOLEAN_WORDS, GAP_WORDS, fold, plain, without
from askwise.data.schema import Schema
from askwise.errors import AskwiseError
from askwise.metrics.losses import LogLoss, Loss, SquaredError
from askwise.notices import Option
from askwise.text import listed

Task = Literal["classification", "regression"]

MAX_CLASSES = 1000
_MOST_BINS = 10
_ROWS_PER_BIN = 30
_MOST_CODED_CLASSES = 20


@dataclass(frozen=True, eq=False)
class Target:
    """What a model predicts, and the strata within which records are selected.

    The labels that go with it are an array `y` of shape (n_rows,): class positions with -1 for no
    label, or floats on the target's own scale with NaN for no label.

    Attributes:
        task: "classification" or "regression".
        classes: The sorted class labels, shape (n_classes,). Empty for a number.
        edges: For a number, the upper end of each bin but the last. Frozen when it is first read.

    Example:
        >>> target, y = read_target(["b", "a", None, "b"])
        >>> target.classes.tolist(), y.tolist()
        (['a', 'b'], [1, 0, -1, 1])
        >>> Target("regression", edges=(2.0, 5.0)).strata(np.array([2.0, 3.5, 9.0, np.nan]))
        array([ 0,  1,  2, -1])
    """

    task: Task
    classes: np.ndarray = field(default_factory=lambda: np.empty(0))
    edges: tuple[float, ...] = ()

    @classmethod
    def of_classes(cls, classes: Any) -> "Target":
        """A target with these sorted labels, or with the labels 0, 1, ... if given a count."""
        labels = np.arange(classes) if np.ndim(classes) == 0 else np.asarray(classes)
        return cls("classification", labels)

    @classmethod
    def of_numbers(cls, y: np.ndarray) -> "Target":
        """A numeric target whose bins each hold about as many of the values `y`."""
        known = y[~np.isnan(y)]
        if not len(known):
            return cls("regression")
        n_bins = np.clip(len(known) // _ROWS_PER_BIN, 2, _MOST_BINS)
        edges = np.unique(np.quantile(known, np.arange(1, n_bins) / n_bins, method="lower"))
        return cls("regression", edges=tuple(edges[edges < known.max()].tolist()))

    @property
    def numeric(self) -> bool:
        return self.task == "regression"

    @property
    def n_outputs(self) -> int:
        """The width of a model's scores and offsets: one per class, or one."""
        return 1 if self.numeric else len(self.classes)

    @property
    def n_strata(self) -> int:
        return len(self.edges) + 1 if self.numeric else len(self.classes)

    @property
    def loss(self) -> Loss:
        """What models of this target minimise."""
        return SquaredError() if self.numeric else LogLoss()

    def labelled(self, y: np.ndarray) -> np.ndarray:
        """Mask of the rows that have a label."""
        return ~np.isnan(y) if self.numeric else y >= 0

    def strata(self, y: np.ndarray) -> np.ndarray:
        """Each row's class or bin, counted from 0, and -1 where it has no label."""
        if not self.numeric:
            return y
        return np.where(np.isnan(y), -1, np.searchsorted(self.edges, y))

    def stratum_names(self) -> list[str]:
        """The classes, or the bins as in "up to 2", "over 2 to 5" and "over 5"."""
        if not self.numeric:
            return [str(label) for label in self.classes]
        ends = [f"{edge:,.6g}" for edge in self.edges]
        if not ends:
            return ["all"]
        inner = [f"over {ends[at - 1]} to {ends[at]}" for at in range(1, len(ends))]
        return [f"up to {ends[0]}", *inner, f"over {ends[-1]}"]

    def read(self, labels: Any, schema: Schema | None = None) -> np.ndarray:
        """`y` for more labels of this target. An unknown class counts as no label."""
        cells, schema = _named(labels), Schema.of(schema)
        if self.numeric:
            return _numbers(cells, schema)
        names = to_series(self.classes).cast(pl.String)
        column = Column("", "text", tuple(names), cased=are_genotypes(names))
        cells = _as_codes(plain(cells), schema)
        return np.nan_to_num(column.read(cells)[0], nan=-1).astype(np.intp)

    def check(self, name: str, y: np.ndarray) -> None:
        """Refuse labels that give a model nothing to learn. `name` is their column's."""
        if not self.numeric:
            _check_classes(name, self.classes, y)
        elif len(np.unique(y[self.labelled(y)])) < 2:
            raise AskwiseError(f"The target {name!r} needs two or more different values.")


def read_target(
    labels: Any, schema: Schema | None = None, task: str | None = None
) -> tuple[Target, np.ndarray]:
    """Read a column of labels, and infer the task unless it is given.

    Text, and up to 20 distinct whole numbers, are classes. Fractions, and whole numbers with a
    tail of rare values, are a number. Anything between is an error that asks for `task`.

    Args:
        labels: A series, an array or a list. A series' name finds its entries in `schema`.
        schema: The table's missing codes, categorical columns and decimal mark.
        task: "classification" or "regression".

    Returns:
        The target, and `y` of shape (n_rows,).

    Example:
        >>> target, y = read_target(["1.5", "NA", "2.25"])
        >>> target.task, y.tolist()
        ('regression', [1.5, nan, 2.25])
    """
    if task not in (None, "classification", "regression"):
        raise AskwiseError(f"The task must be 'classification' or 'regression', not {task!r}.")
    cells, schema = _named(labels), Schema.of(schema)
    if task != "regression":
        cells = _as_codes(cells, schema)
    values = _numbers(cells, schema) if task == "regression" else _numbers_if_any(cells, schema)
    if values is not None:
        task = task or _infer_task(cells.name, values)
        _refuse_codes(cells.name, _codes_among_numbers(values, task), schema)
    if task == "regression":
        y = _numbers(cells, schema)
        return Target.of_numbers(y), y
    missing = [*schema.codes(cells.name), *gap_labels(cells, schema)]
    if ranges := schema.codebook[cells.name].missing_ranges:
        distinct = plain(cells).unique().drop_nulls()
        numbers = distinct.cast(pl.String).cast(pl.Float64, strict=False).to_numpy()
        declared = Column("", "numeric", missing_ranges=ranges).is_missing(numbers)
        missing.extend(distinct.filter(declared).cast(pl.String))
    classes, y = read_labels(cells, missing)
    if values is None and not schema.kind(cells.name):
        _refuse_codes(cells.name, _codes_among_words(classes), schema)
    return Target.of_classes(classes), y


def gap_labels(cells: pl.Series, schema: Schema) -> list[str]:
    """The words among classes that mean no label, such as NA, unless they are declared classes."""
    name, distinct = cells.name, plain(cells).unique().drop_nulls()
    if distinct.dtype.is_numeric() or name in (*schema.keep, *schema.categorical):
        return []
    keys = without(fold(distinct), (*schema.codes(name), *schema.codebook[name].choices))
    classes = ["none", *(["-"] if "+" in keys else [])]
    gaps = (keys.is_in(GAP_WORDS + GAP_CODES) & ~keys.is_in(classes)).fill_null(False)
    if keys.filter(~gaps).drop_nulls().n_unique() < 2:
        return []
    return sorted(distinct.filter(gaps).cast(pl.String))


def read_labels(labels: Any, missing: Sequence[str] = ()) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, and each row's position among them, or -1 where it has no label.

    Classes keep the column's type. Text that differs only in case or spaces is one class,
    unless it is genotypes.
    """
    series, missing = to_series(labels), tuple(missing)
    if _coded(series):
        missing += GAP_WORDS
    cased = are_genotypes(series, missing)
    names = pl.Series(spellings(series, missing, cased), dtype=pl.String)
    classes = (
        names if series.dtype in (pl.String, pl.Categorical, pl.Enum) else _typed(series, names)
    )
    classes = classes.sort()
    column = Column("", "text", tuple(classes.cast(pl.String)), missing, cased=cased)
    positions = np.nan_to_num(column.read(series)[0], nan=-1).astype(np.intp)
    return classes.to_numpy(), positions


def _check_classes(target: str, classes: np.ndarray, positions: np.ndarray) -> None:
    """Refuse a target that gives a classifier nothing to learn."""
    if len(classes) < 2:
        holds = f"only one class, {str(classes[0])!r}" if len(classes) else "no label"
        raise AskwiseError(f"The target {target!r} holds {holds}; it needs two or more classes.")
    seen_once = np.bincount(positions[positions >= 0]) == 1
    if len(classes) > MAX_CLASSES or (len(classes) > 20 and seen_once.mean() > 0.5):
        raise AskwiseError(
            f"The target {target!r} has {len(classes):,} different values, so it looks like a "
            f"measurement or an ID. askwise predicts up to {MAX_CLASSES:,} classes: choose another "
            "target, or group its values into classes.",
            Option("To predict a number", "task", "regression"),
            code="too-many-classes",
        )


def class_position(classes: np.ndarray, name: Any) -> int:
    """Where the class that a person calls `name` stands, whatever its case or type."""
    names = to_series(classes)
    cased = are_genotypes(names)
    same = fold(names, cased) == fold(pl.Series([str(name)]), cased)
    if not same.any():
        raise AskwiseError(
            f"There is no class {name!r}. The classes are {listed(classes.tolist())}."
        )
    return int(same.arg_true()[0])


def _named(labels: Any) -> pl.Series:
    return to_cells(labels, str(getattr(labels, "name", None) or ""))


def _as_codes(cells: pl.Series, schema: Schema) -> pl.Series:
    """With the codebook's code in place of each of its labels."""
    choices = schema.codebook[cells.name].choices
    if not choices or cells.dtype != pl.String:
        return cells
    codes = {label: code for code, label in choices.items() if label not in choices}
    return cells.replace(codes)


def _numbers(cells: pl.Series, schema: Schema) -> np.ndarray:
    """The values of a numeric target. Those outside its declared range count as no label."""
    declared = replace(schema.codebook[cells.name], kind="numeric")
    schema = replace(schema, categorical=(), codebook=Codebook({cells.name: declared}))
    notation = Notation.given(schema)
    column = Column.infer(cells, schema, notation)
    values, misfits = column.read(cells, notation=notation)
    if misfits.any():
        raise column.misfit(cells, int(misfits.argmax()))
    if cells.name in schema.ranges or (declared.low, declared.high) != (None, None):
        low, high = schema.limits(cells.name)
        values[(values < low) | (values > high)] = np.nan
    return values


def _numbers_if_any(cells: pl.Series, schema: Schema) -> np.ndarray | None:
    notation = Notation.given(schema)
    column = Column.infer(cells, schema, notation)
    return column.read(cells, notation=notation)[0] if column.kind == "numeric" else None


def _infer_task(name: str, values: np.ndarray) -> Task:
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if (distinct % 1 != 0).any():
        return "regression"
    if len(distinct) <= _MOST_CODED_CLASSES:
        return "classification"
    # Class codes each have their share of the rows. A count or an amount thins out.
    rare = counts < max(5, counts.mean() / 10)
    if rare.mean() >= 0.1 or len(distinct) > MAX_CLASSES:
        return "regression"
    raise AskwiseError(
        f"The target {name!r} holds {len(distinct):,} different whole numbers, which could be "
        "amounts or the codes of classes.",
        Option("To predict a number", "task", "regression"),
        Option("To predict a class", "task", "classification"),
        code="ambiguous-task",
    )


def _codes_among_numbers(values: np.ndarray, task: str) -> list[str]:
    """A lone 99 may be a true count, and 9 is a code only beside the classes 0 to 2."""
    known = values[~np.isnan(values)]

    def is_code(code: float) -> bool:
        if task == "regression":
            return code < -1 or (code > 9 and (known == code).sum() > 1)
        return code < -1 or code > 9 or (code == 9 and known[known < 9].max() <= 2)

    return [f"{code:.0f}" for code in likely_codes(known) if is_code(code)]


def _codes_among_words(classes: np.ndarray) -> list[str]:
    """Codes such as -99 and 999, where no other class has a digit."""
    numbered = [str(label) for label in classes if re.search(r"\d", str(label))]
    coded = all(re.fullmatch(r"-\d+|9+[89]", label) for label in numbered)
    return numbered if coded and len(classes) - len(numbered) > 1 else []


def _refuse_codes(name: str, words: list[str], schema: Schema) -> None:
    """A code for a gap would become a class, or drag a mean."""
    if words and name not in schema.keep:
        raise AskwiseError(
            f"The target {name!r} holds {', '.join(words)}, far from its other values.",
            Option("If that means no label", "missing", {name: words}),
            Option("If it is a true value", "keep", [name]),
            code="target-code",
        )


def _coded(series: pl.Series) -> bool:
    """Whether the labels are numbers or yes and no, among which "NA" cannot be a class."""
    keys = fold(series.unique()).drop_nulls()
    keys = keys.filter(~keys.is_in(GAP_WORDS))
    numbers = keys.cast(pl.Float64, strict=False).is_not_null()
    return keys.n_unique() > 1 and bool((numbers | keys.is_in(list(BOOLEAN_WORDS))).all())


def _typed(series: pl.Series, names: pl.Series) -> pl.Series:
    distinct = series.unique().drop_nulls()
    return distinct.filter(distinct.cast(pl.String).is_in(names.to_list()))
