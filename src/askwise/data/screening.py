"""The checks that a table passes before a campaign or a model starts on it."""

from collections.abc import Collection
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from askwise.data.findings import check_target
from askwise.data.frames import to_polars
from askwise.data.identifiers import find_group, in_long_runs, numbers_the_rows
from askwise.data.names import OWN_PREFIX
from askwise.data.schema import Schema
from askwise.data.table import Table
from askwise.data.target import Target, read_target
from askwise.errors import AskwiseError
from askwise.notices import Notice, Option, notify, report
from askwise.text import listed


def screen_table(
    table: Any,
    schema: Schema,
    *,
    target: str,
    id_column: str | None = None,
    group: str | None = None,
    task: str | None = None,
    keep: Collection[str] = (),
) -> Schema:
    """Guard against the leaks that make a model look better than it is.

    A column that seems to name persons is an error unless `group` is given. Classes with a single
    row are named in a notice.

    Args:
        table: A `Table` or a frame. The names below are spelled as its columns are.
        schema: Its declarations.
        target: The column to be predicted.
        id_column: The column that names the records.
        group: The column that names persons.
        task: As for `read_target`.
        keep: Columns that must stay features, such as those to be asked.

    Returns:
        `schema`, with the columns that number the rows among the ignored ones.

    Example:
        >>> visits = {"patient": [f"p{n // 5}" for n in range(200)], "visit": [*range(5)] * 40,
        ...           "ill": [n // 5 % 3 == 0 for n in range(200)]}
        >>> try:
        ...     screen_table(visits, Schema(), target="ill")
        ... except AskwiseError as error:
        ...     print(error.notice.options[0].name, error.notice.options[0].value)
        group patient
    """
    frame = to_polars(table)
    with table.placing_errors() if isinstance(table, Table) else nullcontext():
        outcome, y = read_target(frame[target], schema, task)
    outcome.check(target, y)
    for finding in check_target(frame[target], outcome, y, schema):
        report(finding.notice)
    if group is None and (found := group_notice(frame, schema, [target, id_column], outcome, y)):
        raise AskwiseError(found.message, *found.options, code=found.code)
    apart = [target, id_column, group, *keep]
    if counters := find_counters(frame, schema, apart, outcome.strata(y)):
        notify(
            "counter",
            f"Left out for numbering the rows or following their order: {listed(counters)}.",
            Option("If it is a measurement", "keep", counters[:1]),
        )
    return replace(schema, ignore=[*schema.ignore, *counters])


def find_counters(
    frame: pl.DataFrame,
    schema: Schema,
    apart: Collection[str | None],
    strata: np.ndarray,
) -> list[str]:
    """The columns that number the rows, and that no role or declaration covers."""
    settled = {*apart, *schema.keep, *schema.categorical}
    own = [cells for cells in frame if not cells.name.startswith(OWN_PREFIX)]
    runs = in_long_runs(strata)
    return [
        cells.name
        for cells in own
        if cells.name not in settled
        and not schema.excluded(cells.name)
        and numbers_the_rows(cells, schema, cells is own[0], runs)
    ]


def group_notice(
    frame: pl.DataFrame,
    schema: Schema,
    apart: Collection[str | None],
    target: Target,
    y: np.ndarray,
) -> Notice | None:
    """What to say if the rows seem to belong to persons. Leaving the column out is no remedy."""
    names = [n for n in frame.columns if n not in apart and not n.startswith(OWN_PREFIX)]
    labelled = target.labelled(y)
    found = find_group(frame if labelled.all() else frame.filter(labelled), names, y[labelled])
    if found is None or found[0] in schema.keep:
        return None
    name, count = found
    return Notice(
        "group",
        f"The rows fall into {count:,} small groups by {name!r}, with nearly one label in each. "
        "If those are persons or the like, a model would recognise them, and seem far better "
        "than it is on new ones.",
        (
            Option("To keep each group's rows together", "group", name),
            Option("If it is an ordinary feature", "keep", [name]),
        ),
    )
