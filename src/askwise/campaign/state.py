"""The campaign state: all that follows from replaying the ledger on the source table."""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from askwise.campaign.events import (
    Amended,
    Change,
    Forgotten,
    Outcomes,
    Planned,
    Recoding,
    Recorded,
    Refreshed,
    Started,
    Verbatim,
)
from askwise.campaign.rendering import appended, as_cells, as_words, spliced
from askwise.campaign.round_state import RoundState, overlaid, widened
from askwise.campaign.source import Source
from askwise.campaign.vocabulary import Cell, Record
from askwise.data import Column, Encoder, Target
from askwise.data.ids import find, find_records, id_text
from askwise.data.offers import Offers
from askwise.data.rules import inapplicable
from askwise.files.cells import code_text
from askwise.progress import track

_BLOCK_CELLS = 10_000_000  # of the source, unpacked at a time
_FEWEST_FREE_TEXTS = 10  # a real list of choices may have a few that only one person made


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

    def __init__(self, start: Started, X: np.ndarray | None = None) -> None:
        """`X` is the value matrix of `start`, from a caller who has it already."""
        X = _first_values(start) if X is None else X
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
        self.comments: dict[int, list[str]] = {}  # by row
        self.forgotten_ids: tuple[str, ...] = ()
        self._refreshes: list[Refreshed] = []
        self._verbatim: dict[int, dict[int, str]] = {}  # by feature and row
        self.outcomes = start.outcomes

    def apply(self, event: Change) -> None:
        withdrawn = np.flatnonzero(self.withdrawn)
        match event:
            case Planned():
                self.rounds.append(RoundState(event, self.prices))
                self.memory |= event.memory
            case Recorded():
                self._record(event)
            case Refreshed():
                self._refresh(event)
            case Amended():
                self._amend(event)
            case Forgotten():
                self._forget(event)
        if not np.array_equal(withdrawn, np.flatnonzero(self.withdrawn)):
            self._relabel()
            for past in self.rounds:
                past.drop(np.flatnonzero(self.withdrawn))
        self._invalidate("states")

    @cached_property
    def states(self) -> np.ndarray:
        """Each cell's `Cell`."""
        states = self.replies.copy()
        for past in self.rounds:
            slots, columns = np.nonzero(past.waiting & past.taken[:, None])
            states[past.plan.rows[slots], columns] = Cell.PENDING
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

    @property
    def withdrawn(self) -> np.ndarray:
        """Mask of the records whose values must not be used."""
        return np.asarray(self.records == Record.WITHDRAWN)

    @cached_property
    def _usable_outcomes(self) -> Outcomes:
        return self.outcomes.without(self.withdrawn) if self.withdrawn.any() else self.outcomes

    @property
    def target(self) -> Target:
        """Without any class that only withdrawn records have."""
        return self._usable_outcomes.target

    @property
    def y(self) -> np.ndarray:
        """Each row's label, as `Target` describes. A withdrawn record has none."""
        return self._usable_outcomes.y

    @property
    def labelled(self) -> np.ndarray:
        """Mask of the rows that have a label."""
        return self.target.labelled(self.y)

    @cached_property
    def groups(self) -> np.ndarray:
        """Each row's group, counted from 0. A row without one is a group of its own."""
        if self.settings.group is None:
            return np.arange(len(self.X))
        keys = id_text(self.cells(self.settings.group))
        first = np.where(keys.is_null().to_numpy(), np.arange(len(keys)), find(keys, keys))
        return np.unique(first, return_inverse=True)[1]

    @property
    def table_columns(self) -> list[str]:
        """The names of all the table's columns, with those that were added last."""
        return list(self.start.source.columns)

    def forgotten(self, ids: pl.Series) -> np.ndarray:
        """Mask of the ID texts that name a record which was erased."""
        if not self.forgotten_ids:
            return np.zeros(len(ids), dtype=bool)
        # An erased record that came with a refresh which was undone is not in the table.
        erased = pl.Series(self.forgotten_ids)
        known = pl.concat([self.id_texts, erased]).unique(maintain_order=True)
        rows = find_records(known, ids, self.ids.dtype.is_numeric())
        return np.asarray((rows >= 0) & known.is_in(self.forgotten_ids).to_numpy()[rows])

    def round_of(self, plan: Planned) -> RoundState | None:
        """The round of a plan, unless the plan was undone."""
        return next((each for each in self.rounds if each.plan.rows is plan.rows), None)

    @cached_property
    def prices(self) -> Offers:
        return Offers(self.settings.costs, self.names, self.id_texts)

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
        return round(sum((past.spent for past in self.rounds), 0.0), 10)

    @property
    def committed(self) -> float:
        """The most that the sheets still out can add to `spent`, leaving their reserves aside."""
        total = 0.0
        for past in self.rounds:
            due = self.outstanding(past)
            if len(slots := np.flatnonzero(due.any(axis=1))):
                total += past.further_cost(slots, due[slots]).sum()
        return round(float(total), 10)

    @property
    def remaining(self) -> float | None:
        budget = self.settings.budget
        return None if budget is None else round(budget - self.spent - self.committed, 10)

    def pending(self, past: RoundState) -> np.ndarray:
        """Mask of one plan's unanswered questions that are still gaps, by slot and feature."""
        return np.asarray(self.outstanding(past) & np.isnan(self.X[past.plan.rows]))

    def outstanding(self, past: RoundState) -> np.ndarray:
        """Mask of one plan's unanswered questions, shape (n_planned, n_features).

        Unlike `pending`, it includes those that a refresh has filled: their reply is still charged.
        """
        waiting = past.waiting & past.taken[:, None]
        return np.asarray(waiting & (self.states[past.plan.rows] != Cell.NOT_APPLICABLE))

    def blanks_as_unknown(self, closing: Recorded) -> Recorded:
        """The event that closes sheets, with the reply "unknown" to all that they still await."""
        parts = []
        for number, sheet in closing.closed:
            past = self.rounds[number - 1]
            blanks = self.pending(past) & (past.sheet == sheet)[:, None]
            slots = np.flatnonzero(blanks.any(axis=1))
            replies = blanks[slots] * np.uint8(Cell.UNKNOWN)
            charges = past.further_cost(slots, past.billable(slots, replies, np.zeros(len(slots))))
            parts.append((past.plan.rows[slots], np.full(len(slots), number), replies, charges))
        if not parts:
            return closing
        rows, rounds, replies, charges = map(np.concatenate, zip(*parts, strict=True))
        return replace(
            closing,
            rows=rows,
            rounds=rounds,
            values=np.full(replies.shape, np.nan),
            replies=replies,
            statuses=np.zeros(len(rows), dtype=np.uint8),
            charges=charges,
            name="the blanks",
        )

    def places(self, rows: np.ndarray) -> np.ndarray:
        """Where each of the table's rows stands among `rows`, or -1."""
        places = np.full(len(self.X), -1)
        places[rows[rows >= 0]] = np.flatnonzero(rows >= 0)
        return places

    def cells(self, name: str, verbatim: bool = True) -> pl.Series:
        """One of the table's columns as it is now. What was not answered is as it was given.

        Without `verbatim`, an answer such as "<0.5" is the number at its limit.
        """
        cells = self._given(name)
        if name not in self.names:
            return self.start.container.typed(cells)
        j = self.names.index(name)
        rows = np.flatnonzero(self.written[:, j])
        column, values = self.columns[j], self.X[rows, j]
        if cells.dtype in (pl.String, pl.Categorical, pl.Enum):
            cells = spliced(cells, rows, as_words(column, values, self.start.decimal))
        else:
            cells = spliced(cells, rows, as_cells(column, values))
        if verbatim and (texts := self._verbatim.get(j)):
            cells = spliced(cells, np.array(list(texts)), pl.Series(list(texts.values())))
        return cells

    def people_by_choice(self, name: str) -> np.ndarray:
        """How many people hold each of a column's declared choices."""
        held = pl.DataFrame({"code": code_text(self.cells(name)), "person": self.groups}).unique()
        counts = dict(held["code"].value_counts().rows())
        choices = self.settings.schema.codebook[name].choices
        return np.array([counts.get(code, 0) for code in choices], dtype=int)

    def declares_free_text(self, name: str) -> bool:
        """Whether a column's choices are people's own words, as Stata's `encode` makes them."""
        if len(self.settings.schema.codebook[name].choices) < _FEWEST_FREE_TEXTS:
            return False
        people = self.people_by_choice(name)
        return bool((people == 1).sum() >= max(_FEWEST_FREE_TEXTS, (people > 0).sum() / 2))

    def cells_after(self, refresh: Refreshed, name: str) -> pl.Series:
        """A column that is no feature, as it will be after `refresh`."""
        return self.start.container.typed(_refreshed(self._given(name), refresh))

    def as_given(self, j: int) -> tuple[pl.Series, np.ndarray]:
        """The cells that the table gave for one feature, and the values that they were read as."""
        first = self.X[:, j].copy()
        for old in reversed(self.replaced):
            if old.column == j:
                first[old.rows] = old.values
        first[self.gaps_first[:, j]] = np.nan
        return self._given(self.names[j]), first

    def _given(self, name: str) -> pl.Series:
        cells = self.start.source[name]
        for refresh in self._refreshes:
            cells = _refreshed(cells, refresh)
        return cells

    def _record(self, event: Recorded) -> None:
        self._redefine(event.columns)
        self._write(event.rows, event.values, by_merge=True, withdrawn=event.withdrawn)
        self._keep_verbatim(event.verbatim)
        for row, comment in event.comments:
            self.comments.setdefault(row, []).append(comment)
        # A word such as "refused" does not change the state of a cell that has a value.
        stands = np.isnan(self.X[event.rows]) | (event.replies == Cell.ANSWERED)
        self.replies[event.rows] = overlaid(self.replies[event.rows], event.replies * stands)
        self.records[list(event.reinstated)] = Record.ACTIVE
        records = self.records[event.rows]
        records[(records == Record.UNREACHABLE) & event.replies.any(axis=1)] = Record.ACTIVE
        self.records[event.rows] = np.maximum(records, event.statuses)  # an exclusion stands
        for number in {*event.rounds.tolist(), *(number for number, _ in event.closed)} - {0}:
            self.rounds[number - 1].take(event)

    def _refresh(self, event: Refreshed) -> None:
        self._redefine(event.columns)
        old = len(self.X)
        if count := event.added.height:
            self.X = np.pad(self.X, ((0, count), (0, 0)), constant_values=np.nan)
            self.gaps_first = np.vstack([self.gaps_first, np.isnan(event.values[-count:])])
            self.written = np.pad(self.written, ((0, count), (0, 0)))
            self.replies = np.pad(self.replies, ((0, count), (0, 0)))
            self.records = np.pad(self.records, (0, count))
        self._write(event.rows, event.values, by_merge=False)
        self._keep_verbatim(event.verbatim)
        self.written[old:] &= ~np.isin(self.names, list(event.added.columns))
        self._refreshes.append(event)
        self._invalidate("groups")
        if count:
            self._invalidate("ids", "id_texts", "prices")
        if event.outcomes is not None:
            self.outcomes = event.outcomes
            self._relabel()

    def _amend(self, amended: Amended) -> None:
        self.settings = amended.settings
        self._redefine(amended.columns)
        for recoding in amended.recoded:
            self._recode(recoding)
        if amended.added:
            self._add_columns(amended.added)
        self._invalidate("prices")

    def _add_columns(self, columns: tuple[Column, ...]) -> None:
        source, count = self.start.source, len(columns)
        dtype = pl.String if self.start.container.kind == "file" else pl.Null
        blank = pl.Series(dtype=dtype).clear(source.height)
        cells = {**source.columns, **{column.name: blank for column in columns}}
        self.start = replace(self.start, source=Source(source.height, cells))
        self.columns += columns
        self.names += [column.name for column in columns]
        self.X, self.gaps_first = widened(self.X, count, np.nan), widened(self.gaps_first, count, 1)
        self.written, self.replies = widened(self.written, count), widened(self.replies, count)
        for each in self.rounds:
            each.widen(count, Offers(each.offers.costs, self.names, self.id_texts))
        self.memory = {}

    def _forget(self, erasure: Forgotten) -> None:
        self.forgotten_ids += erasure.ids
        rows = np.flatnonzero(self.id_texts.is_in(erasure.ids).to_numpy())
        self.records[rows], self.replies[rows] = Record.WITHDRAWN, Cell.NOT_ASKED
        self.gaps_first[rows] = False

    def _relabel(self) -> None:
        self.memory = {}  # strategies keep arrays with a row per labelled record
        self._invalidate("_usable_outcomes")

    def _keep_verbatim(self, verbatim: Verbatim) -> None:
        for row, j, text in verbatim:
            self._verbatim.setdefault(j, {})[row] = text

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
        for j, texts in self._verbatim.items():
            for row in rows[touched[:, j]].tolist():
                texts.pop(row, None)
        self._own_values()
        self.X[rows] = np.where(touched, values, before)
        self.written[rows] = given | (self.written[rows] & ~touched)

    def _redefine(self, columns: tuple[Column, ...]) -> None:
        for column in columns:
            self.columns[self.names.index(column.name)] = column

    def held(self, j: int) -> list[tuple[np.ndarray, np.ndarray]]:
        """The rows and values of one feature: those now, then those that each change replaced."""
        former = [(old.rows, old.values) for old in self.replaced if old.column == j]
        return [(np.arange(len(self.X)), self.X[:, j]), *former]

    def _recode(self, recoding: Recoding) -> None:
        self._own_values()
        start = 0
        for _, values in self.held(recoding.column):
            values[:] = recoding.values[start : start + len(values)]
            start += len(values)

    def _own_values(self) -> None:
        """Copy `X` before a write if it was handed out, which makes it read-only."""
        if not self.X.flags.writeable:
            self.X = self.X.copy()

    def _invalidate(self, *names: str) -> None:
        for name in names:
            vars(self).pop(name, None)


def _first_values(start: Started) -> np.ndarray:
    """The value matrix at the start, from the stored values."""
    X = np.empty((start.source.height, len(start.columns)))
    width = max(1, _BLOCK_CELLS // len(X))
    for left in track(range(0, X.shape[1], width), "Loading the values"):
        names = [column.name for column in start.columns[left : left + width]]
        block = [(start.values if n in start.values.columns else start.source)[n] for n in names]
        X[:, left : left + width] = pl.DataFrame(block).cast(pl.Float64).to_numpy()
    return X


def _refreshed(cells: pl.Series, refresh: Refreshed) -> pl.Series:
    """A column with the rows that `refresh` adds, and with its changes if it is no feature."""
    name, added = cells.name, refresh.added
    cells = appended(cells, added[name] if name in added.columns else cells.clear(added.height))
    if name in refresh.others.columns:
        new = refresh.others[name]
        cells = spliced(cells, refresh.rows[new.is_not_null().to_numpy()], new.drop_nulls())
    return cells


def _as_feature(column: Column) -> Column:
    """The column as a model knows it, for which a boolean is a number however it is spelled."""
    return replace(column, levels=()) if column.kind == "boolean" else column
