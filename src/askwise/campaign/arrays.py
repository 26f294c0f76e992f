"""From a campaign's state to the arrays that strategies, training and advice work on."""

from collections.abc import Collection

import numpy as np
import polars as pl

from askwise.campaign.events import Planned
from askwise.campaign.round_state import RoundState
from askwise.campaign.state import CampaignState
from askwise.campaign.vocabulary import Cell, Record
from askwise.data import fold
from askwise.data.rules import inapplicable
from askwise.design.evidence import Evidence, Round
from askwise.errors import AskwiseError


def open_cells(state: CampaignState, retry: Collection[Cell | Record] = ()) -> np.ndarray:
    """The cells that a plan may ask now, with those in the states `retry`."""
    states = state.states
    cells, free = states == Cell.OPEN, state.records == Record.ACTIVE
    for again in retry:
        if isinstance(again, Record):
            free |= state.records == again
        else:
            cells |= (states == again) & state.askable
    free &= state.labelled
    free &= ~(states == Cell.PENDING).any(axis=1)  # a record is on one sheet at a time
    return np.asarray(cells & free[:, None])


def complete_rows(state: CampaignState) -> np.ndarray:
    """The rows with nothing left to ask, apart from those that were asked and gave nothing."""
    states = state.states
    left = (states == Cell.OPEN).any(axis=1)
    for tally in state.rounds:
        silent = state.pending(tally).any(axis=1) & ~tally.replied
        left[tally.plan.rows[silent]] = True
    withheld = (states == Cell.REFUSED) | (states == Cell.UNKNOWN) | (states == Cell.PENDING)
    gained = (state.gaps_first & state.written).any(axis=1)
    return np.asarray(~left & (gained | ~(withheld & state.askable).any(axis=1)))


def gather(state: CampaignState, rounds: int | None, open_now: np.ndarray) -> Evidence:
    """The evidence, with whatever was bought after that many rounds hidden again."""
    rounds = len(state.rounds) if rounds is None else rounds
    if not 0 <= rounds <= len(state.rounds):
        raise AskwiseError(f"rounds must be from 0 to {len(state.rounds)}, not {rounds}.")
    state.X.flags.writeable = False
    X, complete = state.X, complete_rows(state)
    if later := state.rounds[rounds:]:
        X, open_now = X.copy(), open_now.copy()
        for tally in later:
            _take_back(tally, state, X, open_now, complete)
    filled = state.gaps_first & ~np.isnan(X)
    X_first = np.where(filled, np.nan, X) if filled.any() else X
    open_first = state.gaps_first & state.askable
    if rules := state.settings.not_applicable:
        open_first &= ~inapplicable(rules, state.columns, X_first)
    (classes, y), encoder = state.labels, state.encoder
    evidence = Evidence(
        rows=np.arange(len(X)),
        X=X,
        X_first=X_first,
        y=y,
        classes=classes,
        encoder=encoder,
        layout=encoder.layout,
        askable=state.askable,
        open=open_now,
        open_first=open_first,
        filled=filled,
        complete=complete,
        cost=state.prices.of(open_now),
        cost_first=state.prices.of(open_first),
        rounds=[_round(tally, len(X), class_keys(classes)) for tally in state.rounds[:rounds]],
        memory={},
        seed=state.settings.seed,
    )
    if (y < 0).any():
        evidence = evidence.take(np.flatnonzero(y >= 0))
    evidence.memory.update({name: kept.copy() for name, kept in state.memory.items()})
    return evidence


def class_keys(classes: np.ndarray) -> tuple[str, ...]:
    """Names by which a class is known again after a refresh has brought others."""
    names = [str(name).removesuffix(".0") for name in classes]
    folded = tuple(map(str.casefold, names))
    return folded if len(set(folded)) == len(names) else tuple(names)  # as genotypes differ


def _take_back(
    tally: RoundState, state: CampaignState, X: np.ndarray, cells: np.ndarray, complete: np.ndarray
) -> None:
    rows = tally.plan.rows[tally.taken]
    bought = tally.answered[tally.taken] & state.gaps_first[rows]
    X[rows] = np.where(bought, np.nan, X[rows])
    cells[rows] |= tally.plan.questions[tally.taken] & np.isnan(X[rows])
    complete[rows] &= ~cells[rows].any(axis=1)


def _round(tally: RoundState, n_rows: int, classes: tuple[str, ...]) -> Round:
    plan, asked = tally.plan, np.zeros(n_rows, dtype=bool)
    asked[plan.rows[tally.tried]] = True
    chances = None if plan.chances is None else _aligned(plan.chances, plan, n_rows, classes)
    return Round(plan.strategy, chances, asked, plan.n_chosen, round(tally.spent, 10))


def _aligned(
    chances: np.ndarray, plan: Planned, n_rows: int, classes: tuple[str, ...]
) -> np.ndarray:
    """A round's chances for today's rows and classes. A row that came later had none."""
    if classes != plan.classes:
        usual = chances.mean(axis=1)
        # A class goes by its commonest spelling, which a refresh may have changed.
        logged = dict(zip(fold(pl.Series(plan.classes), cased=True), chances.T, strict=True))
        names = fold(pl.Series(classes), cased=True)
        chances = np.column_stack([logged.get(name, usual) for name in names])
    if len(chances) == n_rows:
        return chances
    aligned = np.zeros((n_rows, len(classes)), dtype=chances.dtype)
    aligned[np.flatnonzero(plan.labelled)] = chances
    return aligned
