"""A campaign's bookkeeping: what is known, what was spent, who answered, and what happened when."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from html import escape

import numpy as np
import polars as pl

from askwise.campaign.arrays import complete_rows, open_cells
from askwise.campaign.events import Entry, Recorded, Undone, in_force
from askwise.campaign.exports import dispositions
from askwise.campaign.round_state import RoundState
from askwise.campaign.state import CampaignState
from askwise.campaign.vocabulary import Cell, Record
from askwise.data.rules import inapplicable
from askwise.text import counted, money

_ROUNDS_SHOWN = 10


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
class SheetStatus:
    """A sheet that is out, with counts of its records."""

    round: int
    sheet: str  # its site or the like, or else its number
    caller: str | None  # whoever has returned parts of it
    planned: int
    pending: int


@dataclass(frozen=True)
class Flow:
    """The flow of participants. Each record is counted once.

    `sampled` and `not_sampled` hold the labelled records that had something to buy, by disposition.
    One that was not sampled can still be completed by a refresh, or excluded.
    """

    withdrawn: int
    unlabelled: int
    complete_at_start: int
    sampled: dict[str, int]
    not_sampled: dict[str, int]


@dataclass(frozen=True)
class CallerStatus:
    """Counts of records. `pending` are those on the sheets that the caller has returned in part."""

    name: str
    tried: int
    answered: int
    pending: int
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
    """A campaign's totals. It holds no record's values.

    Attributes:
        target: The column to be predicted.
        task: "classification" or "regression".
        rows: All records, withdrawn ones included. The counts from here to `cells` omit those.
        unlabelled: The records without a label.
        classes: The number of records in each class, or in each bin of a numeric target.
        complete: The records with nothing left to ask.
        plannable: The records that the next plan can take.
        cells: The number of cells in each state.
        records: The number of records in each state.
        spent: What was charged so far.
        committed: What the sheets that are out may still cost.
        budget: The total budget, if there is one.
        remaining: The budget less `spent` and `committed`.
        flow: The flow of participants.
        rounds: Each round's size, response and cost.
        sheets: The sheets that are out.
        columns: The columns that can be asked and have had gaps, or that were asked.
        callers: The response and cost by whoever collected the answers.
        history: Every step, undone ones included.

    Example:
        >>> from askwise import Campaign
        >>> campaign = Campaign({"lab": [None, 4.5, None], "ill": [0, 1, 0]}, "ill", budget=100)
        >>> plan = campaign.plan(rows=1, strategy="random")
        >>> campaign.status()
        <Status: 3 rows, 1 complete, 1 pending, 1 round, 0 of 100 spent>
    """

    target: str
    task: str
    rows: int
    unlabelled: int
    classes: dict[str, int]
    complete: int
    plannable: int
    cells: dict[str, int]
    records: dict[str, int]
    spent: float
    committed: float
    budget: float | None
    remaining: float | None
    flow: Flow
    rounds: list[RoundStatus]
    sheets: list[SheetStatus]
    columns: list[ColumnStatus]
    callers: list[CallerStatus]
    history: list[Step]

    def to_frame(self) -> pl.DataFrame:
        """A row for each round."""
        counts = dict.fromkeys(("planned", "tried", "answered", "pending"), int)
        schema = {"number": int, "strategy": str, **counts, "spent": float, "response_rate": float}
        return pl.DataFrame([asdict(each) for each in self.rounds], schema=schema)

    @property
    def summary(self) -> str:
        """The main totals in one line."""
        budget = "" if self.budget is None else f" of {money(self.budget)}"
        return (
            f"{counted(self.rows, 'row')}, {self.complete:,} complete, "
            f"{sum(each.pending for each in self.rounds):,} pending, "
            f"{counted(len(self.rounds), 'round')}, {money(self.spent)}{budget} spent"
        )

    def __repr__(self) -> str:
        return f"<Status: {self.summary}>"

    def _repr_html_(self) -> str:
        page = f"<p><b>Campaign for {escape(self.target)}</b><br>{self.summary}</p>"
        if not self.rounds:
            return page
        rows = [_html_row("th", "round", "strategy", "planned", "answered", "pending", "spent")]
        rows += [
            _html_row("td", r.number, r.strategy, r.planned, r.answered, r.pending, money(r.spent))
            for r in self.rounds[-_ROUNDS_SHOWN:]
        ]
        return f"{page}<table>{''.join(rows)}</table>"


def summarise(state: CampaignState, ledger: Sequence[Entry]) -> Status:
    target, present = state.target, ~state.withdrawn
    sizes = np.bincount(target.strata(state.y)[state.labelled], minlength=target.n_strata)
    states = state.states if present.all() else state.states[present]
    cells = {each: (states == each).sum(axis=0) for each in Cell}
    kept = in_force(ledger)
    stamps = {entry.stamp for entry in kept}
    merges = _with_one_spelling([e.event for e in kept if isinstance(e.event, Recorded)])
    callers = [_sheet_callers(past, merges) for past in state.rounds]
    sheets = _sheets(state, callers)
    return Status(
        target=state.settings.target,
        task=target.task,
        rows=len(present),
        unlabelled=int((present & ~state.labelled).sum()),
        classes=dict(zip(target.stratum_names(), sizes.tolist(), strict=True)),
        complete=int((complete_rows(state) & present).sum()),
        plannable=int(open_cells(state).any(axis=1).sum()),
        cells={each.word: int(counts.sum()) for each, counts in cells.items()},
        records={each.word: int((state.records == each).sum()) for each in Record},
        spent=state.spent,
        committed=state.committed,
        budget=state.settings.budget,
        remaining=state.remaining,
        flow=_flow(state),
        rounds=[_round(state, past) for past in state.rounds],
        sheets=sheets,
        columns=_columns(state, cells),
        callers=_callers(state, merges, callers, sheets),
        history=[_step(entry, entry.stamp in stamps) for entry in ledger],
    )


def _flow(state: CampaignState) -> Flow:
    sampled = np.zeros(len(state.X), dtype=bool)
    for past in state.rounds:
        sampled[past.plan.rows] |= past.tried | state.pending(past).any(axis=1)
    lacked = state.gaps_first & state.askable & (state.states != Cell.NOT_APPLICABLE)
    eligible = (lacked.any(axis=1) | sampled) & state.labelled
    words = dispositions(state)

    def counts(rows: np.ndarray) -> dict[str, int]:
        found = words.filter(rows).value_counts().sort(words.name)
        return dict(found.iter_rows())

    return Flow(
        withdrawn=int(state.withdrawn.sum()),
        unlabelled=int((~state.labelled & ~state.withdrawn).sum()),
        complete_at_start=int((state.labelled & ~eligible).sum()),
        sampled=counts(eligible & sampled),
        not_sampled=counts(eligible & ~sampled),
    )


def _sheets(state: CampaignState, callers: list[dict[int, str | None]]) -> list[SheetStatus]:
    sheets = []
    for past, caller in zip(state.rounds, callers, strict=True):
        plan, out = past.plan, state.pending(past).any(axis=1)
        planned = np.bincount(past.sheet[past.chosen], minlength=plan.sheets).tolist()
        pending = np.bincount(past.sheet[out], minlength=plan.sheets).tolist()
        names = plan.sheet_names or [str(at + 1) for at in range(plan.sheets)]
        sheets += [
            SheetStatus(plan.number, name, caller.get(at), planned[at], pending[at])
            for at, name in enumerate(names)
            if pending[at]
        ]
    return sheets


def _round(state: CampaignState, past: RoundState) -> RoundStatus:
    plan = past.plan
    tried, answered = int(past.tried.sum()), int(past.answered.any(axis=1).sum())
    pending, spent = int(state.pending(past).any(axis=1).sum()), round(past.spent, 10)
    rate = _rate(answered, tried)
    return RoundStatus(
        plan.number, plan.strategy, plan.n_chosen, tried, answered, pending, spent, rate
    )


def _columns(state: CampaignState, cells: dict[Cell, np.ndarray]) -> list[ColumnStatus]:
    asked, answered = np.zeros((2, len(state.names)), dtype=int)
    rules = state.settings.not_applicable
    for past in state.rounds:
        put = past.plan.questions & past.tried[:, None] & ~state.pending(past)
        put &= np.isnan(state.X[past.plan.rows]) | (past.replies > 0)  # or filled elsewhere
        if rules:  # one answer can make the next question pointless
            put &= ~inapplicable(rules, state.columns, state.X[past.plan.rows])
        asked += put.sum(axis=0)
        answered += (put & past.answered).sum(axis=0)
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


def _sheet_callers(past: RoundState, merges: list[Recorded]) -> dict[int, str | None]:
    """The caller of each sheet whose answers all came from one."""
    names = defaultdict(set)
    for merge in merges:
        slots = past.slots(merge.rows[merge.rounds == past.plan.number])
        for sheet in np.unique(past.sheet[slots]).tolist():
            names[sheet].add(merge.by)
    return {sheet: found.pop() for sheet, found in names.items() if len(found) == 1}


def _callers(
    state: CampaignState,
    merges: list[Recorded],
    sheet_callers: list[dict[int, str | None]],
    sheets: list[SheetStatus],
) -> list[CallerStatus]:
    # The records left blank on a closed sheet were tried in vain by its caller.
    silent: Counter[str | None] = Counter()
    for past, caller_of in zip(state.rounds, sheet_callers, strict=True):
        for sheet, caller in caller_of.items():
            silent[caller] += int((past.tried & ~past.replied & (past.sheet == sheet)).sum())
    callers = []
    for name in dict.fromkeys(merge.by for merge in merges if merge.by):
        own = [merge for merge in merges if merge.by == name]
        # A record that came back in two parts was still tried once.
        visits = np.concatenate([merge.rounds << 32 | merge.rows for merge in own])
        gave = np.concatenate([(merge.replies == Cell.ANSWERED).any(axis=1) for merge in own])
        tried, answered = len(np.unique(visits)) + silent[name], len(np.unique(visits[gave]))
        spent = round(float(sum(merge.charges.sum() for merge in own)), 10)
        pending = sum(sheet.pending for sheet in sheets if sheet.caller == name)
        callers.append(CallerStatus(name, tried, answered, pending, spent, _rate(answered, tried)))
    return callers


def _step(entry: Entry, kept: bool) -> Step:
    event = entry.event
    summary = str(event).removeprefix("the ")
    return Step(entry.at, event.action, summary, not kept and not isinstance(event, Undone))


def _html_row(tag: str, *cells: object) -> str:
    return "<tr>" + "".join(f"<{tag}>{escape(str(cell))}</{tag}>" for cell in cells) + "</tr>"


def _rate(answered: int, tried: int) -> float | None:
    return float(answered / tried) if tried else None
