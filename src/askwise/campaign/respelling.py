"""Numbers and dates that turn out to be categories, in the spellings that the table gave them."""

from dataclasses import replace

import numpy as np
import polars as pl

from askwise.campaign.rendering import as_words
from askwise.data import GAP_WORDS, Column
from askwise.data.ids import id_text


class Speller:
    """Spells the values of a column whose cells were `given`, and were read as `values`."""

    def __init__(
        self, column: Column, given: pl.Series, values: np.ndarray, decimal: str | None
    ) -> None:
        self._column, self._values, self._decimal = column, values, decimal
        text = as_words(column, values) if given.dtype == pl.Duration else id_text(given)
        self._given = text.set(pl.Series(np.isnan(values)), None)
        self._gaps = text.filter(np.isnan(values)).drop_nulls().unique().sort()

    def words(self, rows: np.ndarray, values: np.ndarray) -> pl.Series:
        """Each value as its own row spelled it, or else as another did, or else plainly."""
        own = self._given.gather(rows).set(pl.Series(self._values[rows] != values), None)
        usual = pl.DataFrame({"value": self._values, "word": self._given}).drop_nulls()
        usual = usual.unique("value", keep="first")
        others = pl.Series(values).replace_strict(*usual, default=None, return_dtype=pl.String)
        return own.fill_null(others).fill_null(self._plain(values))

    def as_categories(self, levels: tuple[str, ...]) -> Column:
        """What was a gap among numbers, such as NA, stays one."""
        # Files of answers had their signs too. Only "none" is likely to be a category now.
        signs = [word for word in GAP_WORDS if word != "none"]
        gaps = [word for word in (*self._gaps, *signs) if word not in levels]
        missing = tuple(dict.fromkeys([*self._column.missing, *gaps]))
        return replace(self._column, kind="text", levels=levels, missing=missing)

    def _plain(self, values: np.ndarray) -> pl.Series:
        """An answer such as 02140 was kept as a number. Codes of one length show its zeros."""
        words, given = as_words(self._column, values, self._decimal), self._given.drop_nulls()
        padded = given.str.contains(r"^0\d+$").any() and given.str.len_chars().n_unique() == 1
        return words.str.zfill(len(given[0])) if padded else words
