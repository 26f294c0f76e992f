"""Matching new records to a model's columns by name."""

from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np
import polars as pl

from askwise.campaign.vocabulary import Vocabulary, word_keys
from askwise.data import Dropped, Encoder, Notation, Schema, match_names, require_names
from askwise.data.parsing import MIXED, plain
from askwise.errors import AskwiseError
from askwise.models.base import TableModel, warn_of_blanks
from askwise.notices import Option
from askwise.text import listed

_TEXT = (pl.String, pl.Categorical, pl.Enum, MIXED)


@dataclass(frozen=True)
class Batch:
    """Some records, matched to a model.

    Attributes:
        frame: All their columns, as they were given.
        cells: The model's columns, with a blank in place of each word for a gap.
        ids: Their IDs, if they have any.
        values: The model's value matrix.
        empty: Mask of its gaps that were asked: a word for a gap, or a category of no use to it.
    """

    frame: pl.DataFrame
    cells: pl.DataFrame
    ids: pl.Series | None
    values: np.ndarray
    empty: np.ndarray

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
        cells, empty = self._without_gap_words(self._inputs(frame))
        # The encoder reads a dict of plain values much faster than a frame of one row.
        single = cells.height == 1 and MIXED not in cells.dtypes
        given = cells.row(0, named=True) if single else cells
        values = self.encoder.encode(given, diagnostics.dropped, notation)
        for j, column in enumerate(self.encoder.columns):
            if column.name in diagnostics.dropped.unseen:
                empty[:, j] |= np.isnan(values[:, j]) & column.read(cells[column.name])[1]
        batch = Batch(frame, cells, self.ids(frame), values, empty)
        diagnostics.blank += int(batch.blank.sum())
        return batch

    def ids(self, frame: pl.DataFrame) -> pl.Series | None:
        if self.id_column is not None:
            return frame[require_names([self.id_column], frame.columns)[self.id_column]]
        found = match_names(self.usual_ids, frame.columns)
        return frame[next(iter(found.values()))] if found else None

    def _without_gap_words(self, cells: pl.DataFrame) -> tuple[pl.DataFrame, np.ndarray]:
        """The cells with a blank for each of a sheet's words for a gap, and a mask of those."""
        empty = np.zeros(cells.shape, dtype=bool)
        texts = {
            j: plain(series).cast(pl.String)
            for j, series in enumerate(cells)
            if series.dtype in _TEXT and series.null_count() < len(series)
        }
        if not texts:
            return cells, empty
        distinct = pl.concat(texts.values())
        distinct = distinct.filter(distinct.str.contains("[a-zA-Z]")).unique()
        words = distinct.filter(word_keys(distinct).is_in(_gap_words()))
        for j, text in texts.items() if len(words) else ():
            column, own = self.encoder.columns[j], words
            if column.kind == "text":  # a category of the training table stays one
                own = words.filter(np.isnan(column.read(words)[0]))
            if (found := text.is_in(own.to_list()).fill_null(False)).any():
                empty[:, j] = found.to_numpy()
                cells = cells.with_columns(pl.when(~found).then(pl.nth(j)).alias(column.name))
        return cells, empty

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


@cache
def _gap_words() -> list[str]:
    return list(Vocabulary().cell_words)


def _amended(encoder: Encoder, schema: Schema) -> Encoder:
    """The encoder for a table that spells its gaps unlike the training table."""
    if not schema.missing:
        return encoder
    schema = schema.matched(encoder.inputs)
    columns = tuple(
        replace(column, missing=column.missing + schema.codes(column.name))
        for column in encoder.columns
    )
    return replace(encoder, columns=columns)
