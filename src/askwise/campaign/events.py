"""The ledger and its events.

An event is a decision already made: which cells took which values, and what was charged. Replaying
a ledger parses no cell and decides nothing, so it gives the same campaign in every later version.
A field is saved only if `formats/campaign.py` lists it.
"""

import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, ClassVar

import numpy as np

from askwise.campaign.container import Container
from askwise.campaign.settings import Settings
from askwise.campaign.source import Source
from askwise.data import Column, Target
from askwise.files import CsvStyle
from askwise.text import counted

# (the table's row, feature, text) of each value that is exported as written, such as "<0.5"
Verbatim = tuple[tuple[int, int, str], ...]


@dataclass(frozen=True)
class Outcomes:
    """The target column as it was read: `y` has a label for each of the table's rows."""

    target: Target
    y: np.ndarray

    def without(self, rows: np.ndarray) -> "Outcomes":
        """With no label in the mask `rows`, and without any class that only they have."""
        if self.target.numeric:
            return Outcomes(self.target, np.where(rows, np.nan, self.y))
        y = np.where(rows, -1, self.y)
        kept = np.unique(y[y >= 0])
        target = Target.of_classes(self.target.classes[kept])
        return Outcomes(target, np.where(y < 0, -1, np.searchsorted(kept, y)))


@dataclass(frozen=True)
class Started:
    action: ClassVar = "start"

    settings: Settings
    source: Source
    container: Container
    columns: tuple[Column, ...]  # the features; a boolean's levels are its words for no and yes
    left_out: Mapping[str, str]
    decimal: str | None
    fingerprint: int  # tells this campaign's sheets from another's
    separator: str = ","  # of the table's file
    values: Source = field(default_factory=lambda: Source(0, {}))  # from `Source.parsed`
    outcomes: Outcomes = field(kw_only=True)

    @property
    def csv_style(self) -> CsvStyle:
        """Spreadsheets that mark decimals with a comma expect semicolons between cells."""
        semicolons = self.separator == ";" or self.decimal == ","
        return CsvStyle(";" if semicolons else ",", self.decimal or ".")

    def __str__(self) -> str:
        rows, columns = counted(self.source.height, "row"), counted(len(self.columns), "feature")
        return f"the start with {rows} and {columns}"


@dataclass(frozen=True)
class Planned:
    action: ClassVar = "plan"

    number: int
    strategy: str
    rows: np.ndarray  # the chosen rows in calling order, then the reserves
    n_chosen: int
    questions: np.ndarray  # for those rows, by feature
    sheets: int
    with_reserves: bool
    cost: float
    budget: float | None
    labelled: np.ndarray  # the rows of `probabilities`, as a mask of the table's
    classes: tuple[str, ...]  # its columns
    probabilities: np.ndarray | None
    memory: Mapping[str, np.ndarray]  # the entries that the strategy changed
    eligible: np.ndarray | None = None  # mask of the table's rows that could be drawn
    shares: np.ndarray | None = None  # by feature, the probability that a drawn record is asked it
    sheet_of: np.ndarray | None = None  # the sheet of each of `rows`; by default they take turns
    sheet_names: tuple[str, ...] = ()  # by default the sheets are numbered
    terms: Mapping[str, Any] = field(default_factory=dict)  # the order's options, as plain values

    def __str__(self) -> str:
        return f"plan {self.number} of {counted(self.n_chosen, 'record')} by {self.strategy}"


@dataclass(frozen=True)
class Recorded:
    """What is new in a set of answers. The arrays have a row for each of `rows`."""

    action: ClassVar = "merge"

    rows: np.ndarray
    rounds: np.ndarray  # the round that each row answers, or 0
    values: np.ndarray  # NaN where there is no new value
    replies: np.ndarray  # a Cell, or 0 where there is none
    statuses: np.ndarray  # a Record, or 0 where there is none
    charges: np.ndarray
    columns: tuple[Column, ...]  # those whose kind or levels changed
    closed: tuple[tuple[int, int], ...]  # (round, sheet)
    name: str
    by: str | None
    withdrawn: np.ndarray | None = None  # the cells whose answer is a gap again
    reinstated: tuple[int, ...] = ()  # the table's rows that are no longer excluded
    verbatim: Verbatim = ()
    comments: tuple[tuple[int, str], ...] = ()  # (the table's row, text)

    @property
    def n_records(self) -> int:
        others = {*self.reinstated, *(row for row, _ in self.comments)}
        return len(self.rows) + (len(others.difference(self.rows.tolist())) if others else 0)

    @property
    def changes(self) -> bool:
        return bool(self.n_records or self.closed or self.columns)

    def __str__(self) -> str:
        closed = counted(len(self.closed), "sheet")
        if not self.n_records:
            return f"the closing of {closed}" if self.closed else f"the gap codes of {self.name}"
        text = f"the merge of {counted(self.n_records, 'record')} from {self.name}"
        if self.by:
            text += f" by {self.by}"
        return f"{text}, closing {closed}" if self.closed else text


@dataclass(frozen=True)
class Refreshed:
    action: ClassVar = "refresh"

    added: Source  # the new rows; features that are not here are written from `values`
    rows: np.ndarray  # the rows that change, the new ones last
    values: np.ndarray  # their features, NaN where there is no new value
    others: Source  # their labels and other cells that are no features, null likewise
    columns: tuple[Column, ...]
    name: str
    outcomes: Outcomes | None = None  # of the whole table, if a label or a row is new
    verbatim: Verbatim = ()

    def __str__(self) -> str:
        changed = len(self.rows) - self.added.height
        new = counted(self.added.height, "new row")
        return f"the refresh from {self.name} with {new} and {changed:,} changed"


@dataclass(frozen=True)
class Recoding:
    """The codes of a column of numbers or dates that holds categories from now on."""

    column: int
    rows: np.ndarray  # all of the table's, then those of each `Replaced` of the column in turn
    values: np.ndarray


@dataclass(frozen=True)
class Amended:
    action: ClassVar = "amend"

    settings: Settings
    columns: tuple[Column, ...]  # those that hold categories from now on
    what: tuple[str, ...]
    recoded: tuple[Recoding, ...] = ()
    added: tuple[Column, ...] = ()  # new features, with no value yet

    def __str__(self) -> str:
        return f"the change of {' and '.join(self.what)}"


@dataclass(frozen=True)
class Undone:
    """Takes back the last event that is still in force."""

    action: ClassVar = "undo"

    what: str

    def __str__(self) -> str:
        return f"the undoing of {self.what}"


@dataclass(frozen=True)
class Forgotten:
    """The earlier events no longer hold the values of these records. It cannot be undone."""

    action: ClassVar = "forget"

    ids: tuple[str, ...]

    def __str__(self) -> str:
        return f"the erasure of {counted(len(self.ids), 'record')}"


@dataclass(frozen=True)
class Erased:
    """What the history keeps of an undone event after an erasure."""

    action: str
    summary: str

    def __str__(self) -> str:
        return self.summary


Change = Planned | Recorded | Refreshed | Amended | Forgotten
Event = Started | Change | Undone | Erased


@dataclass(frozen=True)
class Entry:
    """One row of the ledger."""

    event: Event
    at: str = field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"))
    # Two copies of a ledger agree up to an entry if and only if its stamp is in both.
    stamp: str = field(default_factory=lambda: uuid.uuid4().hex)


def in_force(ledger: Sequence[Entry]) -> list[Entry]:
    """The entries that are neither an undo nor undone, the start first."""
    kept: list[Entry] = []
    for entry in ledger:
        if isinstance(entry.event, Undone):
            kept.pop()
        else:
            kept.append(entry)
    return kept
