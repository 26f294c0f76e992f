"""What a fill-in sheet holds, whichever format it is written in."""

from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from askwise.files.style import COMMAS, CsvStyle


@dataclass(frozen=True)
class Question:
    """A column being asked. `kind` is numeric, boolean, date, text or empty (not yet known)."""

    name: str
    kind: str
    levels: tuple[str, ...] = ()
    note: str = ""
    limits: tuple[float, float] | None = None


@dataclass(frozen=True)
class Sheet:
    """`cells` is text, in the order shown. A null in a column being asked is a question.

    `status_words` and `cell_words` give the meaning of each word that people may type for a
    record and in place of an answer.
    """

    cells: pl.DataFrame
    id_column: str
    status_column: str
    questions: tuple[Question, ...]
    status_words: Mapping[str, str]
    cell_words: Mapping[str, str]
    title: str
    reserve_status: str = "reserve"
    csv_style: CsvStyle = COMMAS
