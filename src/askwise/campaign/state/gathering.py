"""From a campaign's standing to the arrays that strategies, training and advice work on."""

from collections.abc import Collection

import numpy as np
import polars as pl

from askwise.campaign.evidence import Evidence, Round
from askwise.campaign.history.events import Planned
from askwise.campaign.state.standing import Standing
from askwise.campaign.state.tally import Tally
from askwise.campaign.states import Cell, Record
from askwise.campaign.terms.rules import inapplicable
from askwise.errors import AskwiseError
from askwise.table import fold


def open_cells(standing: Standing, retry: Collection[Cell | Record] = ()) -> np.ndarray:
    """The cells that a plan may ask now, with those in the states `retry`."""
    states = standing.states
    cells, free = states == Cell.OPEN, standing.records == Record.ACTIVE
    for state in retry:
        if isinstance(state, Record):
            free |= standing.records == state
        else:
            cells |= (states == state) & standing.askable
    free &= standing.labelled
    free &= ~(states == Cell.PENDING).any(axis=1)  # a record is on one sheet at a time
    return np.asarray(cells & free[:, None])


def complete_rows(standing: Standing) -> np.ndarray:
    """The rows with nothing left to ask, apart from those that were asked and gave nothing."""
    states = standing.states
    left = (states == Cell.OPEN).any(axis=1)
    for tally in standing.rounds:
        silent = standing.pending(tally).any(axis=1) & ~tally.replied
        left[tally.plan.rows[silent]] = True
    withheld = (states == Cell.REFUSED) | (states == Cell.UNKNOWN) | (states == Cell.PENDING)
    gained = (standing.gaps_first & standing.written).any(axis=1)
    return np.asarray(~left & (gained | ~(withheld & standing.askable).any(axis=1)))


def gather(standing: Standing, rounds: int | None, open_now: np.ndarray) -> Evidence:
    """The evidence, with whatever was bought after that many rounds hidden again."""
    rounds = len(standing.rounds) if rounds is None else rounds
    if not 0 <= rounds <= len(standing.rounds):
        raise AskwiseError(f"rounds must be from 0 to {len(standing.rounds)}, not {rounds}.")
    standing.X.flags.writeable = False
    X, complete = standing.X, complete_rows(standing)
    if later := standing.rounds[rounds:]:
        X, open_now = X.copy(), open_now.copy()
        for tally in later:
            _take_back(tally, standing, X, open_now, complete)
    filled = standing.gaps_first & ~np.isnan(X)
    X_first = np.where(filled, np.nan, X) if filled.any() else X
    open_first = standing.gaps_first & standing.askable
    if rules := standing.settings.not_applicable:
        open_first &= ~inapplicable(rules, standing.columns, X_first)
    (classes, y), encoder = standing.labels, standing.encoder
    evidence = Evidence(
        rows=np.arange(len(X)),
        X=X,
        X_first=X_first,
        y=y,
        classes=classes,
        encoder=encoder,
        layout=encoder.layout,
        askable=standing.askable,
        open=open_now,
        open_first=open_first,
        filled=filled,
        complete=complete,
        cost=standing.prices.of(open_now),
        cost_first=standing.prices.of(open_first),
        rounds=[_round(tally, len(X), class_keys(classes)) for tally in standing.rounds[:rounds]],
        memory={},
        seed=standing.settings.seed,
    )
    if (y < 0).any():
        evidence = evidence.take(np.flatnonzero(y >= 0))
    evidence.memory.update({name: kept.copy() for name, kept in standing.memory.items()})
    return evidence


def class_keys(classes: np.ndarray) -> tuple[str, ...]:
    """Names by which a class is known again after a refresh has brought others."""
    names = [str(name).removesuffix(".0") for name in classes]
    folded = tuple(map(str.casefold, names))
    return folded if len(set(folded)) == len(names) else tuple(names)  # as genotypes differ


def _take_back(
    tally: Tally, standing: Standing, X: np.ndarray, cells: np.ndarray, complete: np.ndarray
) -> None:
    rows = tally.plan.rows[tally.taken]
    bought = tally.answered[tally.taken] & standing.gaps_first[rows]
    X[rows] = np.where(bought, np.nan, X[rows])
    cells[rows] |= tally.plan.questions[tally.taken] & np.isnan(X[rows])
    complete[rows] &= ~cells[rows].any(axis=1)


def _round(tally: Tally, n_rows: int, classes: tuple[str, ...]) -> Round:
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
