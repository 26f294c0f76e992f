"""A labelled table, split into what a model learns from and what it must never see."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from askwise.data import (
    WEIGHT_COLUMN,
    Column,
    Schema,
    check_classes,
    fold,
    group_numbers,
    match_names,
    read_labels,
    require_names,
)
from askwise.data.ids import GENERATED_ID
from askwise.errors import AskwiseError, AskwiseWarning
from askwise.files import Located

_EXPORTED = {GENERATED_ID: "id_column", WEIGHT_COLUMN: "weight"}


@dataclass(frozen=True)
class Examples:
    """The rows that have a label and some weight."""

    features: Located
    schema: Schema
    classes: np.ndarray
    y: np.ndarray
    weight: np.ndarray
    groups: np.ndarray
    grouped_by: str | None
    roles: dict[str, str]  # "target", "id_column", "group" and "weight" -> the table's column
    unlabelled: int
    weightless: int

    @classmethod
    def of(
        cls, table: Located, target: str, id_column: str | None, group: str | None, schema: Any
    ) -> "Examples":
        frame = table.frame
        roles = _roles(table, target=target, id_column=id_column, group=group)
        schema = Schema.of(schema).matched(frame.columns)
        classes, y = read_labels(frame[roles["target"]], schema.codes(roles["target"]))
        weight = _weights(table, roles.get("weight"), y >= 0)
        used = (y >= 0) & (weight > 0)
        present, y_used = np.unique(y[used], return_inverse=True)
        check_classes(roles["target"], classes[present], y_used)
        grouped_by, groups = _groups(frame, roles, used)
        _warn_of_repeats(roles, weight[used])
        if schema.decimal == ",":
            frame = table.with_commas(frame.columns).frame
        features = frame.drop(set(roles.values()))
        if not features.width:
            raise AskwiseError("The table has no column left to learn from.")
        return cls(
            features=replace(table, frame=features).keep(used),
            schema=schema.without(roles.values()),
            classes=classes[present],
            y=y_used,
            weight=weight[used],
            groups=groups,
            grouped_by=grouped_by,
            roles=roles,
            unlabelled=int((y < 0).sum()),
            weightless=int(((y >= 0) & ~used).sum()),
        )

    def notes(self) -> list[str]:
        notes = []
        if weight := self.roles.get("weight"):
            notes.append(f"The column {weight} gave the rows' weights, and is not a feature.")
        if self.weightless:
            notes.append(f"Skipped {self.weightless:,} rows whose weight is 0.")
        if name := self.grouped_by:
            notes.append(f"Rows with the same {name} stayed in one fold; it is not a feature.")
        return notes


def _roles(table: Located, **named: str | None) -> dict[str, str]:
    columns = table.frame.columns
    given = {role: name for role, name in named.items() if name is not None}
    roles = {role: require_names([name], columns, table.name)[name] for role, name in given.items()}
    if list(roles.values()).count(roles["target"]) > 1:
        raise AskwiseError(f"{roles['target']!r} is the target, so it cannot be the ID or group.")
    found = match_names(_EXPORTED, columns)
    return {_EXPORTED[name]: column for name, column in found.items()} | roles


def _weights(table: Located, name: str | None, labelled: np.ndarray) -> np.ndarray:
    if name is None:
        return np.ones(table.frame.height)
    cells = table.frame[name]
    if cells.dtype == pl.String:  # weights have no separator of thousands: 1,125 is 1.125
        cells = cells.str.replace(",", ".", literal=True)
    weight, _ = Column(name, "numeric").read(cells, ".")
    if (wrong := labelled & ~(weight >= 0)).any():
        raise AskwiseError(
            f"{table.place(wrong.argmax())}, column {name!r}: a labelled row needs a weight of 0 "
            "or more. Export the campaign again, or give a row that you added the weight 1."
        )
    return weight


def _warn_of_repeats(roles: dict[str, str], weight: np.ndarray) -> None:
    """An export for training starts with weights of 1, and only the ID ties two of its rows."""
    if roles.keys() == {"target", "weight"} and (weight[: len(weight) // 2] == 1).all():
        warnings.warn(
            "The table looks like an export for training, in which records stand twice. The "
            "estimate is then too good, unless you name the ID column with --id (in Python, "
            "id_column=). Better still, train on the campaign itself.",
            AskwiseWarning,
            stacklevel=4,
        )


def _groups(
    frame: pl.DataFrame, roles: dict[str, str], used: np.ndarray
) -> tuple[str | None, np.ndarray]:
    """Without a group, the ID serves: a record on several rows must not be judged by itself."""
    name = roles.get("group") or roles.get("id_column")
    if name is not None:
        groups = group_numbers(fold(frame[name].filter(used)))
        if groups.max() == 0:
            raise AskwiseError(f"Every row has the same {name!r}, so it cannot tell rows apart.")
        if groups.max() + 1 < len(groups):
            return name, groups
    return None, np.arange(used.sum())
