"""Matching new records to a model's columns by name."""

from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from askwise.data import Dropped, Encoder, Notation, Schema, match_names, require_names
from askwise.errors import AskwiseError
from askwise.models.base import TableModel, warn_of_blanks
from askwise.notices import Option
from askwise.text import listed


@dataclass(frozen=True)
class Batch:
    """Some records: the model's columns as they were given, and as its value matrix."""

    cells: pl.DataFrame
    ids: pl.Series | None
    values: np.ndarray

    @property
    def blank(self) -> np.ndarray:
        return np.asarray(np.isnan(self.values).all(axis=1))


@dataclass
class Diagnostics:
    """What to warn of once, after the last batch."""

    dropped: Dropped = field(default_factory=Dropped)
    blank: int = 0

    def add(self, other: "Diagnostics") -> None:
        self.blank += other.blank
        self.dropped.unseen = other.dropped.unseen | self.dropped.unseen
        outside = self.dropped.out_of_range
        for name, count in other.dropped.out_of_range.items():
            outside[name] = outside.get(name, 0) + count

    def warn(self, numeric: bool) -> None:
        self.dropped.warn()
        warn_of_blanks(self.blank, numeric)


@dataclass(frozen=True)
class Matcher:
    """Finds a model's columns and the IDs in each batch of a table."""

    encoder: Encoder
    id_column: str | None  # one that the table must have
    usual_ids: tuple[str, ...]  # otherwise the first of these that it has
    blank_absent: bool
    options: Schema  # those given for this table

    @classmethod
    def of(
        cls, model: TableModel, id_column: str | None, blank_absent: bool, schema: Schema
    ) -> "Matcher":
        usual = model.encoder_.id_like
        if trained_with := model.origin_.id_column:
            usual = [trained_with]
        return cls(_amended(model.encoder_, schema), id_column, tuple(usual), blank_absent, schema)

    def batch(self, frame: pl.DataFrame, diagnostics: Diagnostics, notation: Notation) -> Batch:
        cells = self._inputs(frame)
        batch = Batch(
            cells, self.ids(frame), self.encoder.encode(cells, diagnostics.dropped, notation)
        )
        diagnostics.blank += int(batch.blank.sum())
        return batch

    def ids(self, frame: pl.DataFrame) -> pl.Series | None:
        if self.id_column is not None:
            return frame[require_names([self.id_column], frame.columns)[self.id_column]]
        found = match_names(self.usual_ids, frame.columns)
        return frame[next(iter(found.values()))] if found else None

    def _inputs(self, frame: pl.DataFrame) -> pl.DataFrame:
        found = match_names(self.encoder.names, frame.columns)
        # A column that was empty in training tells the model nothing, so nobody has to supply it.
        unused = set(self.encoder.unused)
        needed = [name for name in self.encoder.names if name not in unused]
        absent = [name for name in needed if name not in found]
        if absent and not found:
            raise AskwiseError(
                f"The table has none of the model's columns ({listed(needed, 5)}); it has "
                f"{listed(frame.columns, 5)}. Check that it is the right table."
            )
        if absent and not self.blank_absent:
            raise AskwiseError(
                f"The table has no column {listed(absent)}, which the model uses. Add or rename "
                "what is absent.",
                Option("To treat it as blank", "blank_absent", True),
                code="absent-column",
            )
        blank = pl.Series(dtype=pl.String).extend_constant(None, frame.height)
        return pl.DataFrame(
            {name: frame[found[name]] if name in found else blank for name in self.encoder.names}
        )


def check_model(model: object) -> None:
    if not (isinstance(model, TableModel) and hasattr(model, "member_")):
        raise AskwiseError(
            "This takes a fitted askwise model, such as one from `load_model` or `Campaign.fit`; "
            f"got a {type(model).__name__} that is not one."
        )


def _amended(encoder: Encoder, schema: Schema) -> Encoder:
    """The encoder for a table that spells its gaps unlike the training table."""
    schema = schema.matched(encoder.inputs)
    columns = tuple(
        replace(column, missing=column.missing + schema.codes(column.name))
        for column in encoder.columns
    )
    return replace(encoder, columns=columns)
