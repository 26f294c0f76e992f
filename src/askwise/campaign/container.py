"""Handing a table back as the caller had it: the same library, column types and index."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any, Literal
from uuid import UUID

import numpy as np
import polars as pl

from askwise.campaign.source import Source
from askwise.data import from_polars, kind_of, to_series
from askwise.files import is_file, is_index

_ID_TYPES = {"UUID": UUID, "int": int, "float": float}


@dataclass(frozen=True)
class Container:
    """All but `kind` describe a pandas frame, in plain values that a campaign file can hold."""

    kind: Literal["file", "numpy", "pandas", "polars"]
    dtypes: Mapping[str, Any] = field(default_factory=dict)
    numbered: tuple[str, ...] = ()  # the columns whose labels are integers
    indexed_by: str | None = None  # the ID column, if it was in the index
    index: Source | None = None  # any other index but the default, a column per level
    levels: tuple[tuple[str | None, Any], ...] = ()  # the name and type of each level
    # A column of UUIDs or of mixed IDs is kept as text, from which these bring them back.
    id_types: tuple[str, ...] = ()
    text_ids: Mapping[str, str] = field(default_factory=dict)  # such as "7" among whole numbers
    # A file holds no objects of other types, so a loaded campaign has their text.
    own_ids: Mapping[str, Any] = field(default_factory=dict, compare=False)

    @classmethod
    def of(cls, table: Any, id_column: object) -> "Container":
        kind: Any = "file" if is_file(table) else kind_of(table)
        if kind != "pandas":
            return cls(kind)
        indexed_by = str(id_column) if is_index(table, id_column) else None
        flat = table if indexed_by is None else table.reset_index(id_column)
        dtypes = {str(name): _describe(dtype) for name, dtype in flat.dtypes.items()}
        numbered = tuple(str(name) for name in flat if isinstance(name, int | np.integer))
        of_objects = id_column in flat and dtypes[str(id_column)] == "object"
        objects = flat[id_column].dropna().tolist() if of_objects else []
        types = tuple(n for n, cls in _ID_TYPES.items() if any(isinstance(o, cls) for o in objects))
        unlike = [own for own in objects if _revived(str(own), types) != own]
        text_ids = {own: own for own in unlike if isinstance(own, str)}
        own_ids = {str(own): own for own in unlike if not isinstance(own, str)}
        index, levels = _take_apart(table.index, indexed_by)
        return cls(kind, dtypes, numbered, indexed_by, index, levels, types, text_ids, own_ids)

    def own_id(self, kept: Any) -> Any:
        """An ID as the caller has it."""
        if not isinstance(kept, str) or kept in self.text_ids:
            return kept
        return self.own_ids.get(kept, _revived(kept, self.id_types))

    def typed(self, cells: pl.Series) -> pl.Series:
        """pandas categories such as 0 and 1 are kept as text. IDs and classes need them back."""
        described = self.dtypes.get(cells.name)
        if not isinstance(described, Mapping):
            return cells
        own = to_series(described["categories"])
        if own.dtype == pl.String:
            return cells
        typed = cells.cast(pl.String).replace_strict(own.cast(pl.String), own, default=None)
        return typed if typed.null_count() == cells.null_count() else cells

    def restore(self, frame: pl.DataFrame, id_column: str, rows: np.ndarray | None = None) -> Any:
        """`frame` as the caller's kind of table. `rows` masks the table's rows that it holds."""
        if self.kind != "pandas":
            return from_polars(frame, "polars" if self.kind == "file" else self.kind)
        columns = {cells.name: _to_pandas(cells, self.dtypes.get(cells.name)) for cells in frame}
        if self.id_types or self.own_ids:
            columns[id_column] = columns[id_column].map(self.own_id)
        labelled = {int(n) if n in self.numbered else n: column for n, column in columns.items()}
        table = _pandas().DataFrame(labelled, copy=False)
        rows = np.ones(len(table), dtype=bool) if rows is None else rows
        if self.indexed_by is not None:
            table = table.set_index(self.indexed_by)
        elif not rows.all():
            table = table.set_axis(np.flatnonzero(rows))
        if self.index is None or self.index.height != len(rows):  # new rows have no label in it
            return table
        levels = [
            _to_pandas(self.index[str(at)].filter(rows), described).array
            for at, (_, described) in enumerate(self.levels)
        ]
        names = [name for name, _ in self.levels]
        index = _pandas().MultiIndex.from_arrays(levels, names=names)
        return table.set_axis(index if len(levels) > 1 else index.get_level_values(0))


def _revived(text: str, types: tuple[str, ...]) -> Any:
    for name in types:
        with suppress(ValueError):
            if str(own := _ID_TYPES[name](text)) == text:
                return own
    return text


def _take_apart(index: Any, indexed_by: str | None) -> tuple[Source | None, tuple[Any, ...]]:
    default = index.name is None and index.equals(_pandas().RangeIndex(len(index)))
    if default or (indexed_by is not None and index.nlevels == 1):
        return None, ()
    levels = [index.get_level_values(at) for at in range(index.nlevels)]
    frame = pl.DataFrame([to_series(level.to_series(), str(at)) for at, level in enumerate(levels)])
    names = (None if level.name is None else str(level.name) for level in levels)
    return Source.of(frame), tuple(zip(names, (_describe(v.dtype) for v in levels), strict=True))


def _describe(dtype: Any) -> Any:
    if str(dtype) != "category":
        return str(dtype)
    labels = dtype.categories.tolist()
    plain = [label if isinstance(label, str | int | float) else str(label) for label in labels]
    return {"categories": plain, "ordered": bool(dtype.ordered)}


def _to_pandas(cells: pl.Series, described: Any) -> Any:
    """The cells in the type described, unless they have outgrown it."""
    if isinstance(described, Mapping):
        return _to_categories(cells.cast(pl.String), described["categories"], described["ordered"])
    pandas = _pandas()
    column = pandas.Series(cells.to_numpy(writable=True))
    if described is None:
        return column
    with suppress(TypeError, ValueError):
        dtype = pandas.api.types.pandas_dtype(described)
        whole = cells.dtype.is_integer() or cells.dtype == pl.Boolean
        if described == "object" or (whole and not isinstance(dtype, np.dtype)):
            return pandas.Series(cells.to_list(), dtype=dtype)
        if cells.dtype == pl.String and dtype.kind != "O":  # it holds categories now
            return column
        if getattr(dtype, "tz", None):
            return column.dt.tz_localize("UTC").astype(dtype)
        # NumPy would round to an integer type without a word.
        if not (isinstance(dtype, np.dtype) and dtype.kind in "iub"):
            return column.astype(dtype)
        if (narrowed := column.astype(dtype)).eq(column).all():
            return narrowed
    return column


def _to_categories(text: pl.Series, declared: list[Any], ordered: bool) -> Any:
    """The declared categories keep their order and their type. New ones follow them."""
    labels = dict(zip(to_series(declared).cast(pl.String), declared, strict=True))
    labels |= {new: new for new in text.drop_nulls().unique().sort() if new not in labels}
    codes = text.cast(pl.Enum(list(labels))).to_physical().cast(pl.Int64).fill_null(-1)
    categories = _pandas().Categorical.from_codes(codes.to_numpy(), [*labels.values()], ordered)
    return _pandas().Series(categories)


def _pandas() -> Any:
    """Only those who hand in a pandas frame need to have pandas."""
    return import_module("pandas")
