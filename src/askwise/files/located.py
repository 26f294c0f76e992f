"""The former name of `Table`, for the modules that have yet to move."""

from collections.abc import Collection, Iterable
from dataclasses import replace

import polars as pl

from askwise.data import Column, Table


class Located(Table):
    def suited_to(self, columns: Iterable[Column], decimal: str | None) -> "Located":
        comma = "," in {decimal or column.decimal for column in columns}
        return self.with_commas(self.numbers) if comma else self

    def with_commas(self, names: Collection[str]) -> "Located":
        text = {
            name: self.frame[name] for name in self.numbers if name in names and name in self.frame
        }
        commas = (
            pl.when(self.numbers[name].is_null())
            .then(cells)
            .otherwise(cells.str.replace(".", ",", literal=True))
            for name, cells in text.items()
        )
        return replace(self, frame=self.frame.with_columns(commas))

    def keep(self, rows):  # type: ignore[no-untyped-def]
        return super().keep(rows)
