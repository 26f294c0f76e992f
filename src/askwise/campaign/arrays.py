"""From a campaign's state to the arrays that strategies, training, advice and estimation use."""

from collections.abc import Collection

import numpy as np
import polars as pl

from askwise.campaign.events import Planned
from askwise.campaign.round_state import RoundState
from askwise.campaign.state import CampaignState
from askwise.campaign.vocabulary import Cell, Record
from askwise.data import Target, fold
from askwise.data.rules import inapplicable
from askwise.design import Round, State, at_strata
from askwise.design.sampling import capped, scaled
from askwise.design.strata import levels_of
from askwise.errors import AskwiseError


def open_cells(campaign: CampaignState, retry: Collection[Cell | Record] = ()) -> np.ndarray:
    """Mask of the cells that a plan may ask now, with those in the states `retry`."""
    states = campaign.states
    cells, free = states == Cell.OPEN, campaign.records == Record.ACTIVE
    for again in retry:
        if isinstance(again, Record):
            free |= campaign.records == again
        else:
            cells |= (states == again) & campaign.askable
    free &= campaign.labelled
    free &= ~(states == Cell.PENDING).any(axis=1)  # a record is on one sheet at a time
    return np.asarray(cells & free[:, None])


def complete_rows(campaign: CampaignState) -> np.ndarray:
    """Mask of the rows with nothing left to ask, apart from those that were asked in vain."""
    states = campaign.states
    left = (states == Cell.OPEN).any(axis=1)
    for past in campaign.rounds:
        silent = campaign.pending(past).any(axis=1) & ~past.replied
        left[past.plan.rows[silent]] = True
    withheld = (states == Cell.REFUSED) | (states == Cell.UNKNOWN) | (states == Cell.PENDING)
    gained = (campaign.gaps_first & campaign.written).any(axis=1)
    return np.asarray(~left & (gained | ~(withheld & campaign.askable).any(axis=1)))


def gather(campaign: CampaignState, rounds: int | None, open_now: np.ndarray) -> State:
    """The labelled rows as arrays, with whatever was bought after that many rounds hidden again."""
    rounds = len(campaign.rounds) if rounds is None else rounds
    if not 0 <= rounds <= len(campaign.rounds):
        raise AskwiseError(f"rounds must be from 0 to {len(campaign.rounds)}, not {rounds}.")
    campaign.X.flags.writeable = False
    X, complete = campaign.X, complete_rows(campaign)
    if later := campaign.rounds[rounds:]:
        X, open_now = X.copy(), open_now.copy()
        for past in later:
            _take_back(past, campaign, X, open_now, complete)
    filled = campaign.gaps_first & ~np.isnan(X)
    X_first = np.where(filled, np.nan, X) if filled.any() else X
    open_first = campaign.gaps_first & campaign.askable
    if rules := campaign.settings.not_applicable:
        open_first &= ~inapplicable(rules, campaign.columns, X_first)
    tried, empty, logs = np.zeros(X.shape, dtype=bool), np.zeros(X.shape, dtype=bool), []
    unasked = open_first.copy()
    for past in campaign.rounds:
        unasked[past.plan.rows] &= ~(past.plan.questions & past.taken[:, None])
    for past in campaign.rounds[:rounds]:
        rows, replied = past.plan.rows, past.plan.rows[past.tried]
        # A column that came for most of a round's records without being asked counts as asked.
        volunteered = np.sum(unasked[replied] * np.where(filled[replied], 1, -1), axis=0) > 0
        logs.append(_round(campaign, past, open_first, tried, volunteered))
        tried[rows] |= (past.plan.questions | (unasked[rows] & volunteered)) & past.tried[:, None]
        blank = (past.replies == Cell.UNKNOWN) | (past.replies == Cell.NOT_APPLICABLE)
        empty[rows] |= blank & np.isnan(X[rows])
    encoder = campaign.encoder
    state = State(
        rows=np.arange(len(X)),
        X=X,
        X_first=X_first,
        y=campaign.y,
        target=campaign.target,
        target_name=campaign.settings.target,
        groups=campaign.groups,
        encoder=encoder,
        layout=encoder.layout,
        offers=campaign.prices,
        askable=campaign.askable,
        open=open_now,
        open_first=open_first,
        filled=filled,
        tried=tried,
        empty=empty,
        inapplicable=campaign.states == Cell.NOT_APPLICABLE,
        complete=complete,
        cost=campaign.prices.price(open_now),
        cost_first=campaign.prices.price(open_first),
        rounds=logs,
        seed=campaign.settings.seed,
    )
    if not campaign.labelled.all():
        state = state.take(np.flatnonzero(campaign.labelled))
    state.memory.update({name: kept.copy() for name, kept in campaign.memory.items()})
    return state


def stratum_keys(target: Target) -> tuple[str, ...]:
    """Names by which a stratum is known again after a refresh has brought other classes."""
    names = [name.removesuffix(".0") for name in target.stratum_names()]
    folded = tuple(map(str.casefold, names))
    return folded if len(set(folded)) == len(names) else tuple(names)  # as genotypes differ


def _take_back(
    past: RoundState,
    campaign: CampaignState,
    X: np.ndarray,
    cells: np.ndarray,
    complete: np.ndarray,
) -> None:
    """Hide one round's answers in `X`, and open their `cells` again."""
    rows = past.plan.rows[past.taken]
    bought = past.answered[past.taken] & campaign.gaps_first[rows]
    X[rows] = np.where(bought, np.nan, X[rows])
    cells[rows] |= past.plan.questions[past.taken] & np.isnan(X[rows])
    complete[rows] &= ~cells[rows].any(axis=1)


def _round(
    campaign: CampaignState,
    past: RoundState,
    open_first: np.ndarray,
    tried: np.ndarray,
    volunteered: np.ndarray,
) -> Round:
    """A round's log over today's rows, features and strata. `tried` is from the earlier rounds."""
    plan, (n_rows, n_features) = past.plan, open_first.shape
    if plan.eligible is None or plan.shares is None:  # format 1 logged neither
        eligible = (open_first & ~tried).any(axis=1)
        shares = 1.0 * (plan.questions.any(axis=0) | ~open_first[plan.rows].any(axis=0))
    else:
        eligible = np.pad(plan.eligible, (0, n_rows - len(plan.eligible)))
        shares = np.pad(plan.shares, (0, n_features - len(plan.shares)))
    asked = np.zeros(n_rows, dtype=bool)
    asked[plan.rows[past.tried]] = True
    # Each site calls its own reserves and returns its sheet in its own time.
    by = plan.terms.get("by")
    site = levels_of(campaign.cells(by))[1] if by else np.zeros(n_rows, dtype=int)
    n_chosen, n_out, n_tried = (
        np.bincount(site[plan.rows[slots]], minlength=site.max() + 1)
        for slots in (past.chosen, past.tried | campaign.pending(past).any(axis=1), past.tried)
    )
    probabilities = None
    if plan.probabilities is not None:
        probabilities = _aligned(plan.probabilities, plan, n_rows, stratum_keys(campaign.target))
        strata = campaign.target.strata(campaign.y)
        for one in np.flatnonzero(n_out != n_chosen):
            rows, factor = site == one, n_out[one] / max(n_chosen[one], 1)
            own = at_strata(probabilities, strata)[rows & eligible]
            if factor > 1 and own.any():  # rows that were sure to be drawn cannot be more so
                factor = capped(own, np.ones(len(own)), factor * own.sum())
            probabilities[rows] = scaled(probabilities[rows], factor)
    overall = n_tried.sum() / max(n_out.sum(), 1)
    return Round(
        strategy=plan.strategy,
        terms=plan.terms,
        probabilities=probabilities,
        shares=np.where(volunteered, 1.0, shares),
        eligible=eligible,
        forced=np.isin(np.arange(n_rows), plan.terms.get("include", ())),
        asked=asked,
        returned=np.where(n_out > 0, n_tried / np.maximum(n_out, 1), overall)[site],
        planned=plan.n_chosen,
        spent=round(past.spent, 10),
    )


def _aligned(logged: np.ndarray, plan: Planned, n_rows: int, keys: tuple[str, ...]) -> np.ndarray:
    """A round's probabilities for today's rows and strata. A row that came later had none."""
    if keys != plan.classes:
        usual = logged.mean(axis=1)
        # A class goes by its commonest spelling, which a refresh may have changed.
        by_name = dict(zip(fold(pl.Series(plan.classes), cased=True), logged.T, strict=True))
        names = fold(pl.Series(keys), cased=True)
        logged = np.column_stack([by_name.get(name, usual) for name in names])
    aligned = np.zeros((n_rows, len(keys)))
    aligned[np.flatnonzero(plan.labelled)] = logged
    return aligned
