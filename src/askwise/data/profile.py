"""The profile of a table: kinds, gaps, their patterns, and what deserves a second look."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import polars as pl

from askwise.data.column import Column
from askwise.data.describing import describe_table
from askwise.data.findings import Finding, check_against_label, check_column, check_target
from askwise.data.frames import to_polars
from askwise.data.identifiers import is_id_like
from askwise.data.names import OWN_PREFIX, require_names
from askwise.data.notation import Notation
from askwise.data.parsing import plain
from askwise.data.schema import Schema
from askwise.data.screening import find_counters, group_notice
from askwise.data.table import Table
from askwise.data.target import Target, read_target
from askwise.errors import AskwiseError
from askwise.notices import Notice, Option, in_python, receiving
from askwise.text import counted, listed

_PATTERNS_SHOWN = 5
_NOTICES_PER_TOPIC = 3
# Starting or training reports these itself.
_REPORTED = ("id", "case", "no label", "rare class", "classes", "group", "misfit", "own")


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
    """What `inspect_table` found.

    Attributes:
        rows: How many records there are.
        complete_rows: How many have no gap.
        share_missing: The share of the cells that are gaps.
        target: The column to be predicted, if one was named.
        id_column: The codebook's ID, or else the first ID-like column that differs in every row.
        task: "classification" or "regression". None without a target, or where it is in doubt.
        classes: The rows of each class, or of each bin of a numeric target.
        unlabelled: How many rows have no label.
        columns: The features. The target and ignored columns are not among them.
        n_patterns: How many patterns of gaps there are.
        patterns: The commonest ones.
        findings: Each has a `column`, a `topic` and a `message`.
    """

    rows: int
    complete_rows: int
    share_missing: float
    target: str | None
    id_column: str | None
    task: str | None
    classes: dict[str, int]
    unlabelled: int
    columns: list[ColumnProfile]
    n_patterns: int
    patterns: list[Pattern]
    findings: list[Finding]

    def to_dict(self, spell: Callable[[Option], str] = in_python) -> dict[str, Any]:
        """As plain values, with the findings' options as `spell` gives them."""
        findings = [
            {"column": each.column, "topic": each.topic, "message": each.spelled(spell)}
            for each in self.findings
        ]
        return asdict(self) | {"findings": findings}


def inspect_table(
    table: Any,
    target: str | None = None,
    schema: Any = None,
    *,
    group: str | None = None,
    task: str | None = None,
) -> Profile:
    """Describe a table. Suspicious values are reported, and none is converted.

    Args:
        table: A frame, an array or a list of dicts.
        target: The column to be predicted.
        schema: A `Schema`, or a dict of its fields.
        group: The column that names persons, where each has several rows.
        task: "classification" or "regression", if it should not be inferred.

    Example:
        >>> profile = inspect_table({"mood": [1, 2, 3, 4, 5, 98, 99, None]})
        >>> profile.complete_rows, profile.findings[0].text
        (7, "It holds '98', '99', apart from its other values.")
    """
    table = _as_table(table)
    if table.frame.is_empty():
        raise AskwiseError("The table has no rows.")
    table, schema = describe_table(table, Schema.of(schema), group)
    frame = to_polars(table)
    roles = require_names([name for name in (target, group) if name is not None], frame.columns)
    target, group = (None if name is None else roles[name] for name in (target, group))
    return _profile(table, frame, schema.matched(frame.columns), target, group, task, screen=True)


def table_findings(
    table: Any,
    schema: Schema,
    *,
    target: str,
    id_column: str | None = None,
    group: str | None = None,
    task: str | None = None,
) -> list[Notice]:
    """The findings of `inspect_table` that `screen_table` and the encoder do not report.

    One notice lists the missing codes of all columns, and other topics are cut to a few columns.
    The arguments are those of `screen_table`.
    """
    table = _as_table(table)
    frame = to_polars(table)
    if id_column is not None:
        frame = frame.drop(id_column, strict=False)
    by_topic = defaultdict(list)
    with receiving(lambda _: None):
        for finding in _profile(table, frame, schema, target, group, task, screen=False).findings:
            if finding.topic not in _REPORTED:
                by_topic[finding.topic].append(finding)
    return [notice for findings in by_topic.values() for notice in _condensed(findings)]


def _as_table(table: Any) -> Table:
    if isinstance(table, Table):
        return table
    frame = to_polars(table)
    return Table(frame, np.arange(frame.height) + 1, "The table", "row")


def _profile(
    table: Table,
    frame: pl.DataFrame,
    schema: Schema,
    name: str | None,
    group: str | None,
    task: str | None,
    screen: bool,
) -> Profile:
    target, y, findings = _read_target(frame, name, schema, task)
    strata = target.strata(y)
    counters = find_counters(frame, schema, [name, group], strata) if screen else []
    if screen and group is None and (found := group_notice(frame, schema, [name], target, y)):
        findings.append(Finding(found.options[0].value, "group", found.message, found.options))
    own = (column for column in frame.columns if column.startswith(OWN_PREFIX))
    findings += [Finding(each, "own", "askwise wrote it, so it is no feature.") for each in own]
    features = [c for c in frame if c.name not in (name, group) and not schema.excluded(c.name)]
    columns, X = [], np.empty((frame.height, len(features)), order="F")
    notation, used = Notation.given(schema), []
    for j, series in enumerate(features):
        column = Column.infer(series, schema, notation)
        X[:, j], misfits = column.read(series, notation=notation)
        columns.append(column)
        if why := _why_left_out(column, series, schema, counters):
            findings.append(why)
        else:
            findings += check_column(column, series, X[:, j], misfits, schema, table)
            used.append(j)
    labelled, gaps = target.labelled(y), np.isnan(X)
    everything = labelled.all() and len(used) == len(columns)
    examples = X if everything else X.T[used][:, labelled].T
    findings += check_against_label([columns[j] for j in used], examples, y[labelled], target)
    patterns = _patterns(gaps)
    counts = np.bincount(strata[labelled], minlength=target.n_strata).tolist()
    return Profile(
        rows=frame.height,
        complete_rows=int((~gaps.any(axis=1)).sum()),
        share_missing=float(gaps.sum() / max(gaps.size, 1)),
        target=name,
        id_column=schema.codebook.id_column or _id_column(frame, findings),
        task=target.task if labelled.any() else None,
        classes=dict(zip(target.stratum_names(), counts, strict=True)),
        unlabelled=0 if name is None else int((~labelled).sum()),
        columns=[
            ColumnProfile(column.name, column.kind, int(gaps[:, j].sum()), _span(column, X[:, j]))
            for j, column in enumerate(columns)
        ],
        n_patterns=patterns.height,
        patterns=[
            Pattern([columns[j].name for j in np.flatnonzero(gaps[row])], rows)
            for row, rows in patterns.head(_PATTERNS_SHOWN).iter_rows()
        ],
        findings=findings,
    )


def _read_target(
    frame: pl.DataFrame, name: str | None, schema: Schema, task: str | None
) -> tuple[Target, np.ndarray, list[Finding]]:
    """The target, its labels and its findings. What would stop a campaign is a finding here."""
    target, y = Target.of_classes(0), np.full(frame.height, -1)
    if name is None:
        return target, y, []
    try:
        target, y = read_target(frame[name], schema, task)
        target.check(name, y)
    except AskwiseError as error:
        return target, y, [Finding(name, "classes", error.notice.message, error.notice.options)]
    return target, y, list(check_target(frame[name], target, y, schema))


def _id_column(frame: pl.DataFrame, findings: list[Finding]) -> str | None:
    names = {finding.column for finding in findings if finding.topic == "id"}
    candidates = (plain(cells) for cells in frame if cells.name in names)
    return next((c.name for c in candidates if c.drop_nulls().n_unique() == len(c)), None)


def _why_left_out(
    column: Column, series: pl.Series, schema: Schema, counters: list[str]
) -> Finding | None:
    name = column.name
    if name in counters:
        text = "It numbers the rows or follows their order, so it is left out."
    elif name not in (*schema.keep, *schema.categorical) and is_id_like(column, series, schema):
        text = "It looks like an ID, so it is left out."
    else:
        return None
    return Finding(name, "id", text, (Option("To use it as a feature", "keep", [name]),))


def _condensed(findings: list[Finding]) -> Iterator[Notice]:
    first = findings[0].notice
    if first.code == "missing-code" and len(findings) > 1:
        codes = {each.column: each.options[0].value[each.column] for each in findings}
        every = list(dict.fromkeys(code for found in codes.values() for code in found))
        if len(codes) > 2 * _NOTICES_PER_TOPIC:
            option = Option("If they mean a gap in every column", "missing", every)
        else:
            option = Option("If they mean a gap", "missing", codes)
        message = f"These look like codes for a gap: {listed(every, 20)}, in {listed(codes)}."
        yield Notice(first.code, message, (option,))
        return
    yield from (finding.notice for finding in findings[:_NOTICES_PER_TOPIC])
    if rest := [finding.column for finding in findings[_NOTICES_PER_TOPIC:]]:
        message = f"Likewise in {counted(len(rest), 'more column')}: {listed(rest)}."
        yield Notice(first.code, message, (Option("To see them all", command="inspect"),))


def _span(column: Column, values: np.ndarray) -> str:
    if column.kind == "text":
        return listed((level[:30] for level in column.labels or column.levels), most=3)
    if np.isnan(values).all():
        return ""
    low, high = np.nanmin(values), np.nanmax(values)
    if column.kind == "date":
        return f"{np.datetime64(int(low), 'D')} to {np.datetime64(int(high), 'D')}"
    return f"{np.nanmean(values):.0%} yes" if column.kind == "boolean" else f"{low:g} to {high:g}"


def _patterns(gaps: np.ndarray) -> pl.DataFrame:
    """For each pattern of gaps, commonest first: a row that has it, and how many do."""
    rows = np.flatnonzero(gaps.any(axis=1))
    gaps = np.ascontiguousarray(gaps)
    packed = pl.DataFrame({"row": rows, "pattern": np.packbits(gaps[rows], axis=1)})
    counted = packed.group_by("pattern").agg(pl.col("row").min(), pl.len())
    return counted.sort("len", "row", descending=[True, False]).select("row", "len")
