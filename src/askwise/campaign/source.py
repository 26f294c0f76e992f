"""The table as it was given, which a campaign never changes."""

import io
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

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
