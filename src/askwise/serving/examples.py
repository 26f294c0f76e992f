"""A labelled table, split into what a model learns from and what it must never see."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl

from askwise.campaign.exports import STATUS_COLUMN
from askwise.data import (
    WEIGHT_COLUMN,
    Column,
    Notation,
    Schema,
    Table,
    Target,
    as_text,
    describe_table,
    fold,
    group_numbers,
    match_names,
    read_target,
    require_names,
    screen_table,
    table_findings,
)
from askwise.data.ids import GENERATED_ID
from askwise.errors import AskwiseError
from askwise.notices import Notice


@dataclass(frozen=True)
class Roles:
    """The columns of a table that are no features."""

    target: str
    id_column: str | None = None
    group: str | None = None
    split_by: str | None = None
    weight: str | None = None

    def found_in(self, table: Table) -> "Roles":
        """These roles under the table's own spelling, with those that an export implies."""
        columns = table.frame.columns
        given = {role: name for role, name in vars(self).items() if name is not None}
        found = require_names(list(given.values()), columns, table.name)
        roles = Roles(**{role: found[name] for role, name in given.items()})
        if roles.target in (roles.id_column, roles.group, roles.split_by):
            raise AskwiseError(f"{roles.target!r} is the target, so it can have no other role.")
        own = match_names([GENERATED_ID, WEIGHT_COLUMN, STATUS_COLUMN], columns)
        if STATUS_COLUMN in own:
            raise AskwiseError(
                f"{table.name} is the plain export of a campaign. Its records were completed "
                "because of their labels, which would bias the model. Train on the campaign "
                "itself, or on its export for training.",
                code="plain-export",
            )
        id_column = roles.id_column or own.get(GENERATED_ID) or table.codebook.id_column
        if id_column is None and WEIGHT_COLUMN in own:
            id_column = _repeated_ids(table.frame.drop(*roles.names, own[WEIGHT_COLUMN]))
        return replace(roles, id_column=id_column, weight=own.get(WEIGHT_COLUMN))

    @property
    def names(self) -> set[str]:
        return {name for name in vars(self).values() if name is not None}


@dataclass(frozen=True)
class Examples:
    """The rows that have a label and some weight.

    Attributes:
        table: Those rows, with all columns.
        rows: Their positions in the whole table.
        roles: The columns that are no features.
        schema: The table's declarations.
        target: What is predicted.
        y: Class positions or numbers.
        weight: How much each row counts.
        groups: An integer per row, equal for the rows of one person.
        unlabelled: How many rows were skipped for having no label.
        findings: What `inspect` says of the table.
        notes: How the table is used.
    """

    table: Table
    rows: np.ndarray
    roles: Roles
    schema: Schema
    target: Target
    y: np.ndarray
    weight: np.ndarray
    groups: np.ndarray
    unlabelled: int
    findings: list[Notice]
    notes: list[str]

    @classmethod
    def of(cls, table: Table, roles: Roles, schema: Schema, task: str | None, named: bool) -> Self:
        """`named` is false for an array, whose columns all stay features."""
        table, schema = describe_table(table, schema, roles.group)
        roles, schema = roles.found_in(table), schema.matched(table.frame.columns)
        with table.placing_errors():
            target, y = read_target(table.cells[roles.target], schema, task)
        labelled = target.labelled(y)
        weight = _weights(table, roles.weight, labelled)
        used = labelled & (weight > 0)
        table, y = table.keep(used), y[used]
        if not target.numeric:
            present, y = np.unique(y, return_inverse=True)
            target = Target.of_classes(target.classes[present])
        target.check(roles.target, y)
        if table.frame.width == len(roles.names):
            raise AskwiseError("The table has no column left to learn from.")
        grouped_by, groups = _groups(table.frame, roles)
        if roles.split_by:
            schema = replace(schema, ignore=[*schema.ignore, roles.split_by])
        about: dict[str, Any] = {
            "target": roles.target,
            "id_column": roles.id_column,
            "group": roles.group or grouped_by,
            "task": target.task,
        }
        schema = screen_table(table, schema, **about) if named else schema
        findings = table_findings(table, schema, **about)
        notes = _notes(roles.weight, int((labelled & ~used).sum()), grouped_by)
        return cls(
            table=table,
            rows=np.flatnonzero(used),
            roles=roles,
            schema=schema,
            target=target,
            y=y,
            weight=weight[used],
            groups=groups,
            unlabelled=int((~labelled).sum()),
            findings=findings,
            notes=notes,
        )

    @property
    def features(self) -> pl.DataFrame:
        return self.table.cells.drop(self.roles.names)


def _repeated_ids(frame: pl.DataFrame) -> str | None:
    """The ID of an export for training, which lists every record once and then some again."""
    for cells in frame:
        n_records = cells.n_unique()
        repeats = len(cells) / 2 <= n_records < len(cells) and not cells.has_nulls()
        if repeats and cells.head(n_records).n_unique() == n_records:
            is_measurement = as_text(cells).str.contains(r"^-?\d*[.,]\d+$").any()
            if not is_measurement:
                return cells.name
    return None


def _weights(table: Table, name: str | None, labelled: np.ndarray) -> np.ndarray:
    if name is None:
        return np.ones(table.frame.height)
    cells = table.frame[name]
    if cells.dtype == pl.String:  # weights have no separator of thousands: 1,125 is 1.125
        cells = cells.str.replace(",", ".", literal=True)
    weight, _ = Column(name, "numeric").read(cells, notation=Notation("."))
    if (wrong := labelled & ~(weight >= 0)).any():
        raise AskwiseError(
            f"{table.place(wrong.argmax())}, column {name!r}: a labelled row needs a weight of 0 "
            "or more. Export the campaign again, or give a row that you added the weight 1."
        )
    return weight


def _groups(frame: pl.DataFrame, roles: Roles) -> tuple[str | None, np.ndarray]:
    """Without a group, the ID serves: a record on several rows must not be judged by itself."""
    name = roles.group or roles.id_column
    if name is not None:
        groups = group_numbers(fold(frame[name]))
        if groups.max() == 0:
            raise AskwiseError(f"Every row has the same {name!r}, so it cannot tell rows apart.")
        if groups.max() + 1 < len(groups):
            return name, groups
    return None, np.arange(frame.height)


def _notes(weight: str | None, weightless: int, grouped_by: str | None) -> list[str]:
    notes = []
    if weight:
        notes.append(f"The column {weight} gave the rows' weights, and is not a feature.")
    if weightless:
        notes.append(f"Skipped {weightless:,} rows whose weight is 0.")
    if grouped_by:
        notes.append(f"Rows with the same {grouped_by} stayed in one fold; it is not a feature.")
    return notes
