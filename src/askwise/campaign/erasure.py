"""Erasing records from a ledger: the one change to a campaign that rewrites its past.

Every event loses the records' cells, and every list of categories loses those that only they had.
Their IDs, their places on plans and their charges stay, so the totals do not change.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np
import polars as pl

from askwise.campaign.arrays import stratum_keys
from askwise.campaign.container import Container
from askwise.campaign.events import (
    Amended,
    Entry,
    Erased,
    Event,
    Forgotten,
    Outcomes,
    Planned,
    Recorded,
    Refreshed,
    Started,
    Undone,
    Verbatim,
    in_force,
)
from askwise.campaign.settings import Settings
from askwise.campaign.source import Source
from askwise.campaign.state import CampaignState
from askwise.data import Column, Target, as_text, to_series
from askwise.data.dates import last_year
from askwise.data.ids import find_records, id_text
from askwise.errors import AskwiseError
from askwise.notices import notify
from askwise.text import listed


def named_ids(state: CampaignState, ledger: Sequence[Entry], ids: Any) -> tuple[str, ...]:
    """The IDs as the campaign spells them, without those that are erased already."""
    several = np.iterable(ids) and not isinstance(ids, str)
    wanted = id_text(to_series(list(ids) if several else [ids]))
    # A refresh that was undone holds records that the table does not.
    added = (entry.event.added for entry in ledger if isinstance(entry.event, Refreshed))
    undone = [id_text(rows[state.settings.id_column]) for rows in added]
    erased_before = pl.Series(state.forgotten_ids, dtype=pl.String)
    known = pl.concat([state.id_texts, *undone, erased_before]).unique(maintain_order=True)
    rows = find_records(known, wanted, state.ids.dtype.is_numeric())
    if (rows < 0).any():
        raise AskwiseError(
            f"The campaign has no record {listed(wanted.filter(rows < 0))}, so nothing was erased.",
            code="unknown-id",
        )
    return tuple(id for id in known.gather(np.unique(rows)) if id not in state.forgotten_ids)


def erased(state: CampaignState, ledger: Sequence[Entry], ids: tuple[str, ...]) -> list[Entry]:
    """The ledger without the values of these records, and with the erasure as its last entry."""
    gone = state.id_texts.is_in(ids).to_numpy()
    _point_out_group(state, gone)
    kept = in_force(ledger)
    eraser = _Eraser(state, [entry.event for entry in kept], gone)
    stamps = {entry.stamp for entry in kept}
    entries = []
    for entry in ledger:
        event = entry.event
        if entry.stamp in stamps:
            event = eraser.erase(event)
        elif not isinstance(event, Undone):
            event = Erased(event.action, str(event))
        entries.append(replace(entry, event=event))
    return [*entries, Entry(Forgotten(ids))]


def _point_out_group(state: CampaignState, gone: np.ndarray) -> None:
    others = np.isin(state.groups, state.groups[gone]) & ~gone
    if others.any():
        notify(
            "group-not-erased",
            f"Records with the same {state.settings.group!r} were not named, and keep their "
            f"values: {listed(state.id_texts.filter(others))}.",
        )


class _Eraser:
    """Takes the rows of the mask `gone` out of the events in force, which it is given in order."""

    def __init__(self, state: CampaignState, events: list[Event], gone: np.ndarray) -> None:
        self._gone, self._id_column = gone, state.settings.id_column
        self._schema = state.settings.schema
        self._words = _own_words(events, gone)
        del self._words[self._id_column]
        self._target = _with_neutral_edges(state.outcomes.without(gone))
        self._classes = _keys(self._words[state.settings.target]) - _keys(self._target.classes)
        self._choices = {name: _own_choices(state, name, own) for name, own in self._words.items()}
        self._last_years = {
            column.name: last_year(state.X[~gone, j])
            for j, column in enumerate(state.columns)
            if column.kind == "date"
        }
        self._levels: dict[str, set[str]] = {}  # by column, the categories that go
        self._codes: dict[int, np.ndarray] = {}  # by feature, their codes
        for j, column in enumerate(state.columns):
            if column.kind == "text":
                self._drop_categories(state, j)
        # Until it is recoded, a column holds numbers and no codes.
        self._uncoded = {r.column for e in events if isinstance(e, Amended) for r in e.recoded}

    def erase(self, event: Event) -> Event:
        match event:
            case Started():
                return self._start(event)
            case Planned():
                return self._plan(event)
            case Recorded():
                return replace(
                    event,
                    values=self._matrix(event.values, event.rows),
                    columns=self._columns(event.columns),
                    verbatim=self._verbatim(event.verbatim),
                    comments=tuple(each for each in event.comments if not self._gone[each[0]]),
                )
            case Refreshed():
                new_rows = event.rows[len(event.rows) - event.added.height :]
                return replace(
                    event,
                    added=self._table(event.added, new_rows),
                    values=self._matrix(event.values, event.rows),
                    others=self._table(event.others, event.rows),
                    columns=self._columns(event.columns),
                    outcomes=event.outcomes and self._outcomes(event.outcomes),
                    verbatim=self._verbatim(event.verbatim),
                )
            case Amended():
                self._uncoded -= {recoding.column for recoding in event.recoded}
                recoded = [
                    replace(each, values=self._values(each.values, each.rows, each.column))
                    for each in event.recoded
                ]
                return replace(
                    event,
                    settings=self._settings(event.settings),
                    columns=self._columns(event.columns),
                    recoded=tuple(recoded),
                )
        return event

    def _drop_categories(self, state: CampaignState, j: int) -> None:
        column = state.columns[j]
        rows, values = map(np.concatenate, zip(*state.held(j), strict=True))
        theirs, others = values[self._gone[rows]], values[~self._gone[rows]]
        own = np.setdiff1d(theirs[~np.isnan(theirs)], others).astype(int)
        choices = self._schema.codebook[column.name].choices
        declared = choices.keys() - self._choices.get(column.name, set())
        self._codes[j] = np.array([code for code in own if column.levels[code] not in declared])
        self._levels[column.name] = {column.levels[code] for code in self._codes[j]}

    def _start(self, start: Started) -> Started:
        rows = np.arange(start.source.height)
        names = [column.name for column in start.columns]
        source = self._table(start.source, rows)
        first = CampaignState(start)
        return replace(
            start,
            settings=self._settings(start.settings),
            source=source,
            container=self._container(start.container, rows),
            columns=self._columns(start.columns),
            values=source.parsed(names, self._matrix(first.X, rows)),
            outcomes=self._outcomes(first.outcomes),
        )

    def _settings(self, settings: Settings) -> Settings:
        codebook = settings.schema.codebook
        variables = dict(codebook.variables)
        for name in variables.keys() & self._choices.keys():
            choices = variables[name].choices
            kept = {code: choices[code] for code in choices if code not in self._choices[name]}
            variables[name] = replace(variables[name], choices=kept)
        schema = replace(settings.schema, codebook=replace(codebook, variables=variables))
        return replace(settings, schema=schema)

    def _plan(self, plan: Planned) -> Planned:
        """Probabilities, eligibility and a site's sheet all follow from a record's values."""
        gone = self._gone[: len(plan.labelled)]
        if plan.probabilities is not None:
            plan = replace(plan, probabilities=plan.probabilities * ~gone[plan.labelled, None])
        if plan.eligible is not None:
            plan = replace(plan, eligible=plan.eligible & ~gone)
        if plan.sheet_of is not None:
            plan = replace(plan, sheet_of=np.where(gone[plan.rows], 0, plan.sheet_of))
        words = set().union(*self._words.values())
        for name, codes in self._choices.items():
            words |= {self._schema.codebook[name].choices[code] for code in codes}
        classes = [
            f"({at})" if key.casefold() in self._classes else key
            for at, key in enumerate(plan.classes)
        ]
        if self._target.numeric:
            classes = list(stratum_keys(self._target))
        sheets = (str(n) if name in words else name for n, name in enumerate(plan.sheet_names, 1))
        # Conditions and quotas quote values. The probabilities have all that follows from them.
        terms = {**plan.terms, **dict.fromkeys(plan.terms.keys() & {"where", "quotas"}, ())}
        return replace(
            plan, memory={}, classes=tuple(classes), sheet_names=tuple(sheets), terms=terms
        )

    def _matrix(self, values: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return np.column_stack([self._values(cells, rows, j) for j, cells in enumerate(values.T)])

    def _values(self, values: np.ndarray, rows: np.ndarray, j: int) -> np.ndarray:
        """One feature's values, with the codes moved down over the categories that go."""
        values = np.where(self._gone[rows], np.nan, values)
        if j in self._codes and j not in self._uncoded:
            values -= np.searchsorted(self._codes[j], values)
        return values

    def _columns(self, columns: tuple[Column, ...]) -> tuple[Column, ...]:
        return tuple(map(self._column, columns))

    def _column(self, column: Column) -> Column:
        if column.last_year:
            column = replace(column, last_year=self._last_years.get(column.name))
        if column.kind != "text":
            return column
        kept = [word not in self._levels[column.name] for word in column.levels]
        levels, labels = (tuple(compress(words, kept)) for words in (column.levels, column.labels))
        # A column that was recoded lists as gaps the numbers that were out of range.
        own = self._words.get(column.name, set()).difference(self._schema.codes(column.name))
        numbers = {word for word in own if any(map(str.isdigit, word))}
        missing = tuple(word for word in column.missing if word not in numbers)
        kind: Any = "text" if levels else "empty"
        return replace(column, kind=kind, levels=levels, labels=labels, missing=missing)

    def _outcomes(self, outcomes: Outcomes) -> Outcomes:
        outcomes = outcomes.without(self._gone[: len(outcomes.y)])
        return replace(outcomes, target=self._target) if self._target.numeric else outcomes

    def _verbatim(self, verbatim: Verbatim) -> Verbatim:
        return tuple(each for each in verbatim if not self._gone[each[0]])

    def _table(self, table: Source, rows: np.ndarray) -> Source:
        gone, columns = self._gone[rows], dict(table.columns)
        for name in columns.keys() - {self._id_column}:
            columns[name] = _blanked(table[name], gone, self._words[name])
        return Source(table.height, columns)

    def _container(self, container: Container, rows: np.ndarray) -> Container:
        """A pandas frame's categories and index. Integer labels in an index stay, as IDs do."""
        dtypes = {
            name: _without_categories(dtype, self._words.get(name, set()))
            for name, dtype in container.dtypes.items()
        }
        if container.index is None:
            return replace(container, dtypes=dtypes)
        gone, index, levels = self._gone[rows], {}, []
        for key, (name, dtype) in zip(container.index.columns, container.levels, strict=True):
            cells = container.index[key]
            if name != self._id_column and not cells.dtype.is_integer():
                words = _words(cells.filter(gone)) - _words(cells.filter(~gone))
                cells, dtype = _blanked(cells, gone, words), _without_categories(dtype, words)
            index[key] = cells
            levels.append((name, dtype))
        return replace(
            container, dtypes=dtypes, index=Source(len(rows), index), levels=tuple(levels)
        )


def _own_choices(state: CampaignState, name: str, words: set[str]) -> set[str]:
    """The declared codes among `words`, if their list was made from the table's own cells.

    A list that was drawn up beforehand stays whole: a gap in it would show what was erased.
    """
    codebook, keys = state.settings.schema.codebook, _keys(words)
    own = {code for code in codebook[name].choices if code.casefold() in keys}
    if not own or codebook.redcap:
        return set()
    return own if state.people_by_choice(name).all() or state.declares_free_text(name) else set()


def _with_neutral_edges(outcomes: Outcomes) -> Target:
    """A bin's edge is some record's value. If that is erased, it moves between its neighbours."""
    target = outcomes.target
    known = np.unique(outcomes.y[target.labelled(outcomes.y)])
    if not target.numeric or len(known) < 2:
        return target
    above = np.searchsorted(known, target.edges).clip(1, len(known) - 1)
    between = (known[above - 1] + known[above]) / 2
    edges = np.where(np.isin(target.edges, known), target.edges, between)
    return replace(target, edges=tuple(edges.tolist()))


def _own_words(events: list[Event], gone: np.ndarray) -> dict[str, set[str]]:
    """By column, the texts that the rows `gone` have in any table that came in, and no others."""
    tables = []
    for event in events:
        if isinstance(event, Started):
            tables.append((event.source, gone[: event.source.height]))
        elif isinstance(event, Refreshed):
            new_rows = event.rows[len(event.rows) - event.added.height :]
            tables += [(event.added, gone[new_rows]), (event.others, gone[event.rows])]
    own = {}
    for name in {name for table, _ in tables for name in table.columns}:
        parts = [(table[name], mask) for table, mask in tables if name in table.columns]
        own[name] = set().union(*(_words(cells.filter(mask)) for cells, mask in parts))
        for cells, mask in parts:
            own[name] -= _words(cells.filter(~mask), among=own[name])
    return own


def _words(cells: pl.Series, among: set[str] | None = None) -> set[str]:
    if cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Duration, pl.Object):
        return set()
    text = as_text(cells.unique()).drop_nulls()
    return set(text if among is None else text.filter(text.is_in(list(among))))


def _keys(labels: Iterable[object]) -> set[str]:
    return {str(label).casefold().removesuffix(".0") for label in labels}


def _blanked(cells: pl.Series, gone: np.ndarray, words: set[str]) -> pl.Series:
    """The cells with null in the mask `gone`, and with none of `words` among their categories."""
    cells = cells.gather(pl.Series(np.arange(len(cells))).set(pl.Series(gone), None))
    if isinstance(cells.dtype, pl.Enum):
        kept = [word for word in cells.dtype.categories if word.strip() not in words]
        return cells.cast(pl.String).cast(pl.Enum(kept))
    return cells


def _without_categories(dtype: Any, words: set[str]) -> Any:
    """A pandas type as `Container` describes it, without the categories `words`."""
    if not isinstance(dtype, Mapping):
        return dtype
    labels = dtype["categories"]
    texts = as_text(to_series(labels))
    kept = [label for label, text in zip(labels, texts, strict=True) if text not in words]
    return {**dtype, "categories": kept}
