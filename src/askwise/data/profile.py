"""The gap profile of a table: kinds, gaps, their patterns, and what deserves a second look."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import polars as pl

from askwise.data.column import Column
from askwise.data.counters import find_counters
from askwise.data.findings import Finding, check_against_label, check_column
from askwise.data.frames import to_polars
from askwise.data.labels import check_classes, read_labels
from askwise.data.names import WEIGHT_COLUMN, require_names
from askwise.data.notation import Notation
from askwise.data.schema import Schema
from askwise.errors import AskwiseError
from askwise.text import listed

_PATTERNS_SHOWN = 5
_COUNTER = (
    "It numbers the rows, so `start` and `train` leave it out. If it is the ID, use --id; if it "
    "is a measurement, --keep."
)


@dataclass(frozen=True)
class ColumnProfile:
    name: str
    kind: str
    gaps: int
    values: str  # the range, or the commonest categories


@dataclass(frozen=True)
class Pattern:
    lacks: list[str]
    rows: int


@dataclass(frozen=True)
class Profile:
    """What `inspect_table` found. The target and ignored columns are not among `columns`."""

    rows: int
    complete_rows: int
    share_missing: float
    target: str | None
    classes: dict[str, int]
    unlabelled: int
    columns: list[ColumnProfile]
    n_patterns: int
    patterns: list[Pattern]
    findings: list[Finding]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def inspect_table(table: Any, target: str | None = None, schema: Any = None) -> Profile:
    """Describe a table. Suspicious values are reported, and none is converted."""
    frame = to_polars(table)
    if frame.is_empty():
        raise AskwiseError("The table has no rows.")
    schema = Schema.of(schema).matched(frame.columns)
    classes, y = np.empty(0), np.full(frame.height, -1)
    if target is not None:
        target = require_names([target], frame.columns)[target]
        classes, y = read_labels(frame[target], schema.codes(target))
    skipped = {target, WEIGHT_COLUMN, *schema.ignore}
    features = [series for series in frame if series.name not in skipped]
    findings = _check_table(frame, target, classes, y)
    findings += [Finding(name, "id", _COUNTER) for name in find_counters(frame, schema, skipped)]
    columns, gaps = [], np.zeros((frame.height, len(features)), dtype=bool)
    notation = Notation.given(schema).of(frame)
    for j, series in enumerate(features):
        column, values, found = _read(series, schema, notation)
        gaps[:, j] = np.isnan(values)
        columns.append(
            ColumnProfile(column.name, column.kind, int(gaps[:, j].sum()), _span(column, values))
        )
        findings += found + check_against_label(column, values, y, classes)
    patterns = _patterns(gaps)
    return Profile(
        rows=frame.height,
        complete_rows=int((~gaps.any(axis=1)).sum()),
        share_missing=float(gaps.sum() / max(gaps.size, 1)),
        target=target,
        classes=dict(zip(map(str, classes), np.bincount(y[y >= 0]).tolist(), strict=True)),
        unlabelled=int((y < 0).sum()) if target is not None else 0,
        columns=columns,
        n_patterns=patterns.height,
        patterns=[
            Pattern([columns[j].name for j in np.flatnonzero(gaps[row])], rows)
            for row, rows in patterns.head(_PATTERNS_SHOWN).iter_rows()
        ],
        findings=findings,
    )


def _read(
    series: pl.Series, schema: Schema, notation: Notation
) -> tuple[Column, np.ndarray, list[Finding]]:
    """A column's kind, values and findings, among them any cell that `start` would refuse."""
    column = Column.infer(series, schema, notation)
    values, bad = column.read(series, notation=notation)
    findings = check_column(column, series, values, schema)
    if bad.any():
        findings.insert(
            0, Finding(column.name, "misfit", str(column.misfit(series, int(bad.argmax()))))
        )
    return column, values, findings


def _check_table(
    frame: pl.DataFrame, target: str | None, classes: np.ndarray, y: np.ndarray
) -> list[Finding]:
    findings = []
    if target is not None:
        try:
            check_classes(target, classes, y)
        except AskwiseError as error:
            findings.append(Finding(target, "classes", str(error)))
    if WEIGHT_COLUMN in frame.columns:
        message = "It holds a campaign's row weights. `train` uses them, and never as a feature."
        findings.append(Finding(WEIGHT_COLUMN, "weights", message))
    return findings


def _span(column: Column, values: np.ndarray) -> str:
    if column.kind == "text":
        return listed((level[:30] for level in column.levels), most=3)
    if np.isnan(values).all():
        return ""
    low, high = np.nanmin(values), np.nanmax(values)
    if column.kind == "date":
        return f"{np.datetime64(int(low), 'D')} to {np.datetime64(int(high), 'D')}"
    return f"{np.nanmean(values):.0%} yes" if column.kind == "boolean" else f"{low:g} to {high:g}"


def _patterns(gaps: np.ndarray) -> pl.DataFrame:
    """For each pattern of gaps, commonest first: a row that has it, and how many do."""
    rows = np.flatnonzero(gaps.any(axis=1))
    packed = pl.DataFrame({"row": rows, "pattern": np.packbits(gaps[rows], axis=1)})
    counted = packed.group_by("pattern").agg(pl.col("row").min(), pl.len())
    return counted.sort("len", "row", descending=[True, False]).select("row", "len")
