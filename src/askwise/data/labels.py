"""Reading the column to be predicted."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from askwise.data.column import Column, are_genotypes, spellings
from askwise.data.frames import to_series
from askwise.data.parsing import BOOLEAN_WORDS, GAP_WORDS, fold
from askwise.errors import AskwiseError
from askwise.text import listed

MAX_CLASSES = 1000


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


def check_classes(target: str, classes: np.ndarray, positions: np.ndarray) -> None:
    """Refuse a target that gives a classifier nothing to learn."""
    if len(classes) < 2:
        holds = f"only one class, {str(classes[0])!r}" if len(classes) else "no label"
        raise AskwiseError(f"The target {target!r} holds {holds}; it needs two or more classes.")
    seen_once = np.bincount(positions[positions >= 0]) == 1
    if len(classes) > MAX_CLASSES or (len(classes) > 20 and seen_once.mean() > 0.5):
        raise AskwiseError(
            f"The target {target!r} has {len(classes):,} different values, so it looks like a "
            f"measurement or an ID. askwise predicts up to {MAX_CLASSES:,} classes: choose another "
            "target, or group its values into classes."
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


def _coded(series: pl.Series) -> bool:
    """Whether the labels are numbers or yes and no, among which "NA" cannot be a class."""
    keys = fold(series.unique()).drop_nulls()
    keys = keys.filter(~keys.is_in(GAP_WORDS))
    numbers = keys.cast(pl.Float64, strict=False).is_not_null()
    return keys.n_unique() > 1 and bool((numbers | keys.is_in(list(BOOLEAN_WORDS))).all())


def _typed(series: pl.Series, names: pl.Series) -> pl.Series:
    distinct = series.unique().drop_nulls()
    return distinct.filter(distinct.cast(pl.String).is_in(names.to_list()))
