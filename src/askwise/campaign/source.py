"""The table as it was given, which a campaign never changes."""

import io
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from askwise.errors import AskwiseError


@dataclass(frozen=True)
class Source:
    """Columns that came from a campaign file stay packed until needed, at a fifth of the size."""

    height: int
    columns: Mapping[str, pl.Series | bytes]

    @classmethod
    def of(cls, frame: pl.DataFrame) -> "Source":
        return cls(frame.height, frame.to_dict())

    def parsed(self, names: Iterable[str], X: np.ndarray) -> "Source":
        """The value matrix `X` of these columns, without those that are typed numbers already."""
        values = (pl.Series(name, X[:, j], nan_to_null=True) for j, name in enumerate(names))
        return Source(self.height, {v.name: v for v in values if not _holds(self[v.name], v)})

    def __getitem__(self, name: str) -> pl.Series:
        column = self.columns[name]
        if isinstance(column, bytes):
            column = pl.read_parquet(io.BytesIO(column), n_rows=self.height).to_series()
        return column.alias(name)

    def select(self, names: Iterable[str]) -> pl.DataFrame:
        return pl.DataFrame([self[name] for name in names])

    def packed(self, name: str) -> bytes:
        column = self.columns[name]
        if isinstance(column, bytes):
            return column
        if column.dtype == pl.Object:
            raise AskwiseError(f"Column {name!r} holds Python objects, which cannot be saved.")
        buffer = io.BytesIO()
        column.alias("cells").to_frame().write_parquet(
            buffer, compression_level=1, statistics=False
        )
        return buffer.getvalue()


def _holds(cells: pl.Series, values: pl.Series) -> bool:
    return cells.dtype.is_numeric() and cells.cast(pl.Float64).equals(values)
