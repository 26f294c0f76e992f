"""Where a campaign stands: all that follows from its source table and its ledger."""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from askwise.campaign.events import (
    Amended,
    Change,
    Listing,
    Planned,
    Recorded,
    Refreshed,
    Started,
)
from askwise.campaign.rendering import appended, as_cells, as_words, spliced
from askwise.campaign.respelling import Speller
from askwise.campaign.round_state import RoundState, overlaid
from askwise.campaign.vocabulary import Cell, Record
from askwise.data import Column, Dropped, Encoder, read_labels
from askwise.data.ids import id_text
from askwise.data.offers import Prices
from askwise.data.rules import inapplicable
from askwise.progress import track

_BLOCK_CELLS = 10_000_000  # of the source, unpacked at a time


class Replaced(NamedTuple):
    """Values of one column that were overwritten or withdrawn at one time."""

    column: int
    rows: np.ndarray
    values: np.ndarray
    plans: int  # how many had been made by then, whose sheets may show these values
    by_merge: bool


class CampaignState:
    """Matrices have a row per record and a column per feature.

    A category keeps its code for good, so an answer is one number in `X`, and the table's cells are
    worked out only when someone asks for them.
    """

    def __init__(self, start: Started, X: np.ndarray) -> None:
        self.start = start
        self.settings = start.settings
        self.columns = list(start.columns)
        self.names = [column.name for column in start.columns]
        self.X = X
        self.gaps_first = np.isnan(X)
        self.written = np.zeros(X.shape, dtype=bool)  # the cells that are no longer as given
        self.replies = np.zeros(X.shape, dtype=np.uint8)
        self.records = np.zeros(len(X), dtype=np.uint8)
        self.rounds: list[RoundState] = []
        self.memory: dict[str, np.ndarray] = {}
        self.replaced: list[Replaced] = []
        self.listings: list[Listing] = []
        self._refreshes: list[Refreshed] = []

    def apply(self, event: Change) -> None:
        match event:
            case Planned():
                self.rounds.append(RoundState(event, self.prices, self.settings.costs.charge))
                self.memory |= event.memory
            case Recorded():
                self._record(event)
            case Refreshed():
                self._refresh(event)
            case Amended():
                self._redefine(event.columns)
                self.settings = event.settings
                self._forget("prices")
        self._forget("states")

    @cached_property
    def states(self) -> np.ndarray:
        """Each cell's `Cell`."""
        states = self.replies.copy()
        for tally in self.rounds:
            slots, columns = np.nonzero(tally.waiting & tally.taken[:, None])
            states[tally.plan.rows[slots], columns] = Cell.PENDING
        if not self.askable.all():
            states[(states == Cell.OPEN) & ~self.askable] = Cell.NOT_ASKED
        if rules := self.settings.not_applicable:
            states[inapplicable(rules, self.columns, self.X)] = Cell.NOT_APPLICABLE
        filled = np.where(self.replies == Cell.ANSWERED, self.replies, np.uint8(Cell.KNOWN))
        return np.where(np.isnan(self.X), states, filled)

    @cached_property
    def ids(self) -> pl.Series:
        return self.cells(self.settings.id_column)

    @cached_property
    def id_texts(self) -> pl.Series:
        return id_text(self.ids)

    @cached_property
    def labels(self) -> tuple[np.ndarray, np.ndarray]:
        """The classes, and each row's position among them or -1."""
        target = self.settings.target
        return read_labels(self.cells(target), self.settings.schema.codes(target))

    @property
    def labelled(self) -> np.ndarray:
        """Which rows have a label."""
        return self.labels[1] >= 0

    @cached_property
    def prices(self) -> Prices:
        return Prices(self.settings.costs, self.names, self.id_texts)

    @property
    def askable(self) -> np.ndarray:
        return np.isin(self.names, self.settings.ask)

    @property
    def encoder(self) -> Encoder:
        apart = (self.settings.id_column, self.settings.target)
        inputs = tuple(name for name in self.start.source.columns if name not in apart)
        columns = tuple(map(_as_feature, self.columns))
        return Encoder(inputs, columns, self.start.left_out, self.settings.schema.without(apart))

    @property
    def spent(self) -> float:
        return round(sum((tally.spent for tally in self.rounds), 0.0), 10)

    @property
    def committed(self) -> float:
        """The most that the sheets still out can add to `spent`, leaving their reserves aside."""
        total = 0.0
        for tally in self.rounds:
            due = self.outstanding(tally)
            if len(slots := np.flatnonzero(due.any(axis=1))):
                total += tally.further_cost(slots, due[slots]).sum()
        return round(float(total), 10)

    @property
    def remaining(self) -> float | None:
        budget = self.settings.budget
        return None if budget is None else round(budget - self.spent - self.committed, 10)

    def pending(self, tally: RoundState) -> np.ndarray:
        """The pending cells of one plan, by slot."""
        return np.asarray(self.outstanding(tally) & np.isnan(self.X[tally.plan.rows]))

    def outstanding(self, tally: RoundState) -> np.ndarray:
        """Those, and the questions whose value came another way: a reply is charged even so."""
        waiting = tally.waiting & tally.taken[:, None]
        return np.asarray(waiting & (self.states[tally.plan.rows] != Cell.NOT_APPLICABLE))

    def has_seen(self, listing: Listing | None) -> bool:
        return listing is None or not len(listing.rows) or any(map(listing.matches, self.listings))

    def places(self, rows: np.ndarray) -> np.ndarray:
        """Where each of the table's rows stands among `rows`, or -1."""
        places = np.full(len(self.X), -1)
        places[rows[rows >= 0]] = np.flatnonzero(rows >= 0)
        return places

    def cells(self, name: str) -> pl.Series:
        """One of the table's columns as it is now. What was not answered is as it was given."""
        cells = self._given(name)
        if name not in self.names:
            return self.start.container.typed(cells)
        j = self.names.index(name)
        rows = np.flatnonzero(self.written[:, j])
        column, values = self.columns[j], self.X[rows, j]
        if cells.dtype in (pl.String, pl.Categorical, pl.Enum):
            return spliced(cells, rows, as_words(column, values, self.start.decimal))
        return spliced(cells, rows, as_cells(column, values))

    def speller(self, j: int) -> Speller:
        """The spellings that the table gave to the values of one feature."""
        first = self.X[:, j].copy()
        for old in reversed(self.replaced):
            if old.column == j:
                first[old.rows] = old.values
        first[self.gaps_first[:, j]] = np.nan
        return Speller(self.columns[j], self._given(self.names[j]), first, self.start.decimal)

    def _given(self, name: str) -> pl.Series:
        cells = self.start.source[name]
        for refresh in self._refreshes:
            given = name in refresh.added.columns
            blank = cells.clear(refresh.added.height)
            cells = appended(cells, refresh.added[name] if given else blank)
            if name in refresh.others.columns:
                new = refresh.others[name]
                cells = spliced(cells, refresh.rows[new.is_not_null().to_numpy()], new.drop_nulls())
        return cells

    def _record(self, news: Recorded) -> None:
        self._redefine(news.columns)
        self._write(news.rows, news.values, by_merge=True, withdrawn=news.withdrawn)
        # A word beside a value that stays concerns only the round that asked.
        stands = np.isnan(self.X[news.rows]) | (news.replies == Cell.ANSWERED)
        self.replies[news.rows] = overlaid(self.replies[news.rows], news.replies * stands)
        if news.listing is not None:
            self.listings.append(news.listing)
        self.records[list(news.reinstated)] = Record.ACTIVE
        records = self.records[news.rows]
        records[(records == Record.UNREACHABLE) & news.replies.any(axis=1)] = Record.ACTIVE
        self.records[news.rows] = np.maximum(records, news.statuses)  # an exclusion stands
        for number in {*news.rounds.tolist(), *(number for number, _ in news.closed)} - {0}:
            self.rounds[number - 1].take(news)

    def _refresh(self, news: Refreshed) -> None:
        self._redefine(news.columns)
        old = len(self.X)
        if count := news.added.height:
            self.X = np.pad(self.X, ((0, count), (0, 0)), constant_values=np.nan)
            self.gaps_first = np.vstack([self.gaps_first, np.isnan(news.values[-count:])])
            self.written = np.pad(self.written, ((0, count), (0, 0)))
            self.replies = np.pad(self.replies, ((0, count), (0, 0)))
            self.records = np.pad(self.records, (0, count))
        self._write(news.rows, news.values, by_merge=False)
        self.written[old:] &= ~np.isin(self.names, list(news.added.columns))
        self._refreshes.append(news)
        if count or self.settings.target in news.others.columns:
            self.memory = {}  # strategies keep arrays with a row per labelled record
            self._forget("ids", "id_texts", "labels", "prices")

    def _write(
        self,
        rows: np.ndarray,
        values: np.ndarray,
        by_merge: bool,
        withdrawn: np.ndarray | None = None,
    ) -> None:
        before, given = self.X[rows], ~np.isnan(values)
        touched = given if withdrawn is None else given | withdrawn
        lost = touched & ~np.isnan(before)
        for j in np.flatnonzero(lost.any(axis=0)).tolist():
            at = lost[:, j]
            self.replaced.append(Replaced(j, rows[at], before[at, j], len(self.rounds), by_merge))
        self._own_values()
        self.X[rows] = np.where(touched, values, before)
        self.written[rows] = given | (self.written[rows] & ~touched)

    def _redefine(self, columns: tuple[Column, ...]) -> None:
        for column in columns:
            j = self.names.index(column.name)
            if self.columns[j].kind in ("numeric", "date") and column.kind == "text":
                self._recode(j, column)
            self.columns[j] = column

    def _recode(self, j: int, column: Column) -> None:
        speller = self.speller(j)
        self._own_values()
        self.X[:, j] = column.read(speller.words(np.arange(len(self.X)), self.X[:, j]))[0]
        for old in self.replaced:
            if old.column == j:
                old.values[:] = column.read(speller.words(old.rows, old.values))[0]

    def _own_values(self) -> None:
        """`X` is handed out without a copy, and locked. Whoever holds it keeps it as it was."""
        if not self.X.flags.writeable:
            self.X = self.X.copy()

    def _forget(self, *names: str) -> None:
        for name in names:
            vars(self).pop(name, None)


def read_values(start: Started, dropped: Dropped) -> np.ndarray:
    """The value matrix of the source table."""
    X = np.empty((start.source.height, len(start.columns)))
    width = max(1, _BLOCK_CELLS // len(X))
    for left in track(range(0, X.shape[1], width), "Reading the values"):
        columns = start.columns[left : left + width]
        names = tuple(column.name for column in columns)
        encoder = Encoder(names, columns, {}, start.settings.schema)
        X[:, left : left + width] = encoder.encode(start.source.select(names), dropped)
    return X


def _as_feature(column: Column) -> Column:
    """The column as a model knows it, for which a boolean is a number however it is spelled."""
    return replace(column, levels=()) if column.kind == "boolean" else column
