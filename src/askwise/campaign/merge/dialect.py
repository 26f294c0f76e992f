"""How a table that comes in is written: its headers, codes for gaps, numbers and dates."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from askwise.campaign.merge.cells import CellReader
from askwise.campaign.merge.comparing import Comparison
from askwise.campaign.state import CampaignState
from askwise.data import Column, Notation, Schema, fold, match_names, numeric_part
from askwise.files import Located


@dataclass(frozen=True)
class Dialect:
    """The reading options that a merge and a refresh share."""

    mapping: Mapping[str, str | None] = field(default_factory=dict)
    spelling: Schema = field(default_factory=Schema)  # its codes for gaps, decimal mark and dates

    def suited(self, state: CampaignState, table: Located) -> pl.DataFrame:
        """The cells, with a workbook's true numbers written the way that they will be read."""
        usual = state.start.decimal
        columns = [replace(column, decimal=column.decimal or usual) for column in state.columns]
        return table.suited_to(columns, self.spelling.decimal).frame

    def reader(self, state: CampaignState, frame: pl.DataFrame, names: Sequence[str]) -> CellReader:
        """A reader of `frame`, in which the columns `names` may have codes of their own."""
        codes = dict(self.spelling.missing)  # type: ignore[arg-type]  # a Schema makes it a mapping
        for theirs, given in match_names(self.mapping, codes).items():
            codes[self.mapping[theirs] or theirs] = codes.pop(given)
        spelling = replace(self.spelling, missing=codes).matched(names)
        notation = Notation.given(spelling)
        notation = notation.of(numeric_part(frame, state.columns))
        return CellReader(state.settings.schema, state.start.decimal, notation, spelling)


def keep_codes(state: CampaignState, frame: pl.DataFrame, codes: Schema, found: Comparison) -> None:
    """A column remembers the codes that were met in it, for later tables and for the model.

    One that the campaign holds as a value in that column is a gap in this table only.
    """
    for j, column in enumerate(found.columns):
        new = [code for code in codes.codes(column.name) if code not in column.missing]
        if new and found.coded[:, j].any():
            cells = frame[column.name].filter(found.coded[:, j]).unique()
            kept = (c for c in new if _among(c, cells) and not _held(c, column, state.X[:, j]))
            found.columns[j] = replace(column, missing=(*column.missing, *dict.fromkeys(kept)))


def _among(code: str, cells: pl.Series) -> bool:
    keys = fold(pl.concat([pl.Series([code]), cells.cast(pl.String)]))
    numbers = keys.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    return bool(keys[0] in keys[1:] or (numbers[0] is not None and numbers[0] in numbers[1:]))


def _held(code: str, column: Column, values: np.ndarray) -> bool:
    notation = Notation(".", column.date_order or "dmy")
    return bool((values == column.read(pl.Series([code]), notation=notation)[0][0]).any())
