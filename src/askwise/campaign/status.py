"""A campaign's bookkeeping: what is known, what was spent, who answered, and what happened when."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from askwise.campaign.arrays import complete_rows, open_cells
from askwise.campaign.events import Entry, Recorded, Undone, in_force
from askwise.campaign.round_state import RoundState
from askwise.campaign.state import CampaignState
from askwise.campaign.vocabulary import Cell, Record
from askwise.data.rules import inapplicable


@dataclass(frozen=True)
class RoundStatus:
    """Counts of records. The response rate is the share of those tried that gave any value."""

    number: int
    strategy: str
    planned: int
    tried: int
    answered: int
    pending: int
    spent: float
    response_rate: float | None


@dataclass(frozen=True)
class ColumnStatus:
    """Counts of cells. `asked` are the questions put to the records that were tried."""

    name: str
    open: int
    pending: int
    asked: int
    answered: int
    refused: int
    unknown: int
    response_rate: float | None


@dataclass(frozen=True)
class CallerStatus:
    name: str
    tried: int
    answered: int
    spent: float
    response_rate: float | None


@dataclass(frozen=True)
class Step:
    at: str  # ISO 8601, in UTC
    action: str
    summary: str
    undone: bool


@dataclass(frozen=True)
class Status:
    rows: int
    unlabelled: int
    classes: dict[str, int]
    complete: int
    plannable: int
    cells: dict[str, int]
    records: dict[str, int]
    spent: float
    committed: float  # what the sheets that are out may still cost
    budget: float | None
    remaining: float | None
    rounds: list[RoundStatus]
    columns: list[ColumnStatus]  # those that can be asked and have had gaps, or were asked
    callers: list[CallerStatus]
    history: list[Step]


def summarise(state: CampaignState, ledger: Sequence[Entry]) -> Status:
    classes, y = state.labels
    sizes = np.bincount(y[y >= 0], minlength=len(classes)).tolist()
    cells = {each: (state.states == each).sum(axis=0) for each in Cell}
    kept = [entry for entry in in_force(ledger) if entry.is_step]
    stamps = {entry.stamp for entry in kept}
    merges = _with_one_spelling([e.event for e in kept if isinstance(e.event, Recorded)])
    return Status(
        rows=len(y),
        unlabelled=int((y < 0).sum()),
        classes=dict(zip(map(str, classes), sizes, strict=True)),
        complete=int(complete_rows(state).sum()),
        plannable=int(open_cells(state).any(axis=1).sum()),
        cells={each.word: int(counts.sum()) for each, counts in cells.items()},
        records={each.word: int((state.records == each).sum()) for each in Record},
        spent=state.spent,
        committed=state.committed,
        budget=state.settings.budget,
        remaining=state.remaining,
        rounds=[_round(state, tally) for tally in state.rounds],
        columns=_columns(state, cells),
        callers=_callers(state, merges),
        history=[_step(entry, entry.stamp in stamps) for entry in ledger if entry.is_step],
    )


def _round(state: CampaignState, tally: RoundState) -> RoundStatus:
    plan = tally.plan
    tried, answered = int(tally.tried.sum()), int(tally.answered.any(axis=1).sum())
    pending, spent = int(state.pending(tally).any(axis=1).sum()), round(tally.spent, 10)
    rate = _rate(answered, tried)
    return RoundStatus(
        plan.number, plan.strategy, plan.n_chosen, tried, answered, pending, spent, rate
    )


def _columns(state: CampaignState, cells: dict[Cell, np.ndarray]) -> list[ColumnStatus]:
    asked, answered = np.zeros((2, len(state.names)), dtype=int)
    rules = state.settings.not_applicable
    for tally in state.rounds:
        put = tally.plan.questions & tally.tried[:, None] & ~state.pending(tally)
        put &= np.isnan(state.X[tally.plan.rows]) | (tally.replies > 0)  # or filled elsewhere
        if rules:  # one answer can make the next question pointless
            put &= ~inapplicable(rules, state.columns, state.X[tally.plan.rows])
        asked += put.sum(axis=0)
        answered += (put & tally.answered).sum(axis=0)
    states = [cells[state] for state in (Cell.OPEN, Cell.PENDING, Cell.REFUSED, Cell.UNKNOWN)]
    counts = np.column_stack([*states[:2], asked, answered, *states[2:]]).tolist()
    listed = (state.askable & state.gaps_first.any(axis=0)) | (asked > 0)
    return [
        ColumnStatus(state.names[j], *counts[j], _rate(answered[j], asked[j]))  # type: ignore[call-arg]
        for j in np.flatnonzero(listed)
    ]


def _with_one_spelling(merges: list[Recorded]) -> list[Recorded]:
    """Ann and ann are one caller, who goes by the first spelling."""
    first: dict[str, str | None] = {}
    return [
        replace(merge, by=first.setdefault(" ".join((merge.by or "").casefold().split()), merge.by))
        for merge in merges
    ]


def _callers(state: CampaignState, merges: list[Recorded]) -> list[CallerStatus]:
    callers, silent = [], _silent_by_caller(state, merges)
    for name in dict.fromkeys(merge.by for merge in merges if merge.by):
        own = [merge for merge in merges if merge.by == name]
        # A record that came back in two parts was still tried once.
        visits = np.concatenate([merge.rounds << 32 | merge.rows for merge in own])
        gave = np.concatenate([(merge.replies == Cell.ANSWERED).any(axis=1) for merge in own])
        tried, answered = len(np.unique(visits)) + silent[name], len(np.unique(visits[gave]))
        spent = round(float(sum(merge.charges.sum() for merge in own)), 10)
        callers.append(CallerStatus(name, tried, answered, spent, _rate(answered, tried)))
    return callers


def _silent_by_caller(state: CampaignState, merges: list[Recorded]) -> Counter[str | None]:
    """Records left blank on a closed sheet were tried in vain, by its caller if it had only one."""
    silent: Counter[str | None] = Counter()
    for tally in state.rounds:
        blank = tally.tried & ~tally.replied
        if not blank.any():
            continue
        callers = defaultdict(set)
        for merge in merges:
            slots = tally.slots(merge.rows[merge.rounds == tally.plan.number])
            for sheet in np.unique(tally.sheet[slots]):
                callers[sheet].add(merge.by)
        for sheet, names in callers.items():
            if len(names) == 1:
                silent[names.pop()] += int(blank[tally.sheet == sheet].sum())
    return silent


def _step(entry: Entry, kept: bool) -> Step:
    event = entry.event
    summary = str(event).removeprefix("the ")
    return Step(entry.at, event.action, summary, not kept and not isinstance(event, Undone))


def _rate(answered: int, tried: int) -> float | None:
    return float(answered / tried) if tried else None
