"""What the ledger holds.

An event is a decision already made: which cells took which values, and what was charged. Replaying
a ledger therefore judges nothing anew, and gives the same campaign in every later version. The
names of these classes and of their fields are part of the file format.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from askwise.campaign.container import Container
from askwise.campaign.settings import Settings
from askwise.campaign.source import Source
from askwise.data import Column
from askwise.files import CsvStyle
from askwise.text import counted


@dataclass(frozen=True)
class Started:
    settings: Settings
    source: Source
    container: Container
    columns: tuple[Column, ...]  # the features; a boolean's levels are its words for no and yes
    left_out: Mapping[str, str]
    decimal: str | None
    fingerprint: int  # tells this campaign's sheets from another's
    separator: str = ","  # of the table's file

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
    number: int
    strategy: str
    rows: np.ndarray  # the chosen rows in calling order, then the reserves
    n_chosen: int
    questions: np.ndarray  # for those rows, by feature
    sheets: int
    with_reserves: bool
    cost: float
    budget: float | None
    labelled: np.ndarray  # the rows of `chances`, as a mask of the table's
    classes: tuple[str, ...]  # its columns
    chances: np.ndarray | None
    memory: Mapping[str, np.ndarray]  # the entries that the strategy changed

    def __str__(self) -> str:
        return f"plan {self.number} of {counted(self.n_chosen, 'record')} by {self.strategy}"


@dataclass(frozen=True)
class Listing:
    """Every record in a set of answers, news or not. By this the answers are known again."""

    rows: np.ndarray
    rounds: np.ndarray  # the round that each row answered, or 0
    gists: np.ndarray  # a hash of its status, and of which cells held a value or which word

    def matches(self, other: "Listing") -> bool:
        """Whether the two hold the same, in any order."""
        if len(self.rows) != len(other.rows):
            return False
        mine, theirs = np.argsort(self.rows), np.argsort(other.rows)
        return all((a[mine] == vars(other)[name][theirs]).all() for name, a in vars(self).items())


@dataclass(frozen=True)
class Recorded:
    """The news in a set of answers. The arrays have a row for each of `rows`."""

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
    listing: Listing | None = None
    withdrawn: np.ndarray | None = None  # the cells whose answer is a gap again
    reinstated: tuple[int, ...] = ()  # the table's rows that are no longer excluded

    @property
    def n_records(self) -> int:
        return len(self.rows) + len(set(self.reinstated).difference(self.rows.tolist()))

    @property
    def changes(self) -> bool:
        return bool(self.n_records or self.closed or self.columns)

    def __str__(self) -> str:
        closed = counted(len(self.closed), "sheet")
        if not self.n_records:
            return f"the closing of {closed}" if self.closed else f"the gap codes of {self.name}"
        text = f"the merge of {counted(self.n_records, 'record')} from {self.name}"
        return (
            text
            + (f" by {self.by}" if self.by else "")
            + (f", closing {closed}" * bool(self.closed))
        )


@dataclass(frozen=True)
class Refreshed:
    added: Source  # the new rows; features that are not here are written from `values`
    rows: np.ndarray  # the rows with news, the new ones last
    values: np.ndarray  # their features, NaN where there is no new value
    others: Source  # their labels and other cells that are no features, null likewise
    columns: tuple[Column, ...]
    name: str

    def __str__(self) -> str:
        changed = len(self.rows) - self.added.height
        new = counted(self.added.height, "new row")
        return f"the refresh from {self.name} with {new} and {changed:,} changed"


@dataclass(frozen=True)
class Amended:
    settings: Settings
    columns: tuple[Column, ...]  # those that hold categories from now on
    what: tuple[str, ...]

    def __str__(self) -> str:
        return f"the change of {' and '.join(self.what)}"


@dataclass(frozen=True)
class Undone:
    """Takes back the last event that is still in force."""

    what: str

    def __str__(self) -> str:
        return f"the undoing of {self.what}"


Change = Planned | Recorded | Refreshed | Amended
Event = Started | Change | Undone
