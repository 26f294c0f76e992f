"""The column to be predicted: classes or a number."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import polars as pl

from askwise.data.column import Column, are_genotypes
from askwise.data.frames import to_series
from askwise.data.labels import check_classes, read_labels
from askwise.data.schema import Schema
from askwise.errors import AskwiseError
from askwise.metrics.losses import LogLoss, Loss, SquaredError
from askwise.notices import Option

Task = Literal["classification", "regression"]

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
        cells, schema = to_series(labels, getattr(labels, "name", None) or ""), Schema.of(schema)
        if self.numeric:
            return _numbers(cells, schema)
        names = to_series(self.classes).cast(pl.String)
        column = Column("", "text", tuple(names), cased=are_genotypes(names))
        return np.nan_to_num(column.read(cells)[0], nan=-1).astype(np.intp)

    def check(self, name: str, y: np.ndarray) -> None:
        """Refuse labels that give a model nothing to learn. `name` is their column's."""
        if not self.numeric:
            check_classes(name, self.classes, y)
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
    cells, schema = to_series(labels, str(getattr(labels, "name", None) or "")), Schema.of(schema)
    if (task or _infer_task(cells, schema)) == "regression":
        y = _numbers(cells, schema)
        return Target.of_numbers(y), y
    classes, y = read_labels(cells, schema.codes(cells.name))
    return Target.of_classes(classes), y


def _infer_task(cells: pl.Series, schema: Schema) -> Task:
    column = Column.infer(cells, schema)
    if column.kind != "numeric":
        return "classification"
    values = column.read(cells)[0]
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if (distinct % 1 != 0).any():
        return "regression"
    if len(distinct) <= _MOST_CODED_CLASSES:
        return "classification"
    # Class codes each have their share of the rows. A count or an amount thins out.
    rare = counts < max(5, counts.mean() / 10)
    if rare.mean() >= 0.1:
        return "regression"
    raise AskwiseError(
        f"The target {cells.name!r} holds {len(distinct):,} different whole numbers, which could "
        "be amounts or the codes of classes.",
        Option("To predict a number", "task", "regression"),
        Option("To predict a class", "task", "classification"),
        code="ambiguous-task",
    )


def _numbers(cells: pl.Series, schema: Schema) -> np.ndarray:
    column = Column(cells.name, "numeric", missing=schema.codes(cells.name), decimal=schema.decimal)
    values, bad = column.read(cells)
    if bad.any():
        raise column.misfit(cells, int(bad.argmax()))
    return values
