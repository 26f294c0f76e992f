"""Less of a campaign: fewer rows and less effort for speed, fewer cells for the learning curve."""

from dataclasses import replace

import numpy as np

from askwise.data import random_gaps
from askwise.design import State, at_strata
from askwise.models.gap import LEAST_EFFORT, checked_effort

MOST_ROWS = 20_000
CELLS = 300_000  # a table of twice as many gets half the effort, of three times a third
_FEWEST_OF_A_CLASS = 100
_LEAST_HIDDEN = 0.5


def sample_rows(state: State, rng: np.random.Generator) -> np.ndarray:
    """An equal-probability sample of the table that still holds many of the bought rows.

    Bought rows are kept at a high rate, and the others that were likely to be bought at a lower
    one, to make up for it. A plain sample of a million rows would hold almost no purchases.
    """
    n_rows = len(state.y)
    smallest = np.sort(np.bincount(state.strata, minlength=2))[-2]
    rate = np.clip(
        _FEWEST_OF_A_CLASS / max(smallest, 1), MOST_ROWS / n_rows, 5 * MOST_ROWS / n_rows
    )
    if rate >= 1:
        return np.arange(n_rows)
    gained, keep = state.filled.any(axis=1), np.full(n_rows, rate)
    if gained.any():
        inclusion = at_strata(state.design.inclusion, state.strata) * state.open_first.any(axis=1)
        # The bought rows stay under half of the similar rows in the sample.
        if_bought = np.clip(0.5 * rate / max(np.quantile(inclusion[gained], 0.9), 1e-12), rate, 1)
        if_not = (rate - if_bought * inclusion) / np.maximum(1 - inclusion, 1e-12)
        keep = np.where(gained, if_bought, if_not)
    return np.flatnonzero(rng.random(n_rows) < keep)


def affordable_effort(state: State, effort: float) -> float:
    """Advice takes up to five fits, so on a large table each gets a part of the effort."""
    return max(checked_effort(effort) / max(state.X.size // CELLS, 1), LEAST_EFFORT)


def thinned(state: State, kept: float, rng: np.random.Generator) -> State:
    """The state with about `kept` of its cells in the columns to be bought, or as few as can be.

    Some rows lose their purchases, and take on the gaps of another row as well.
    """
    wanting = np.flatnonzero(state.open_first.any(axis=1))
    gaps = state.open_first[rng.choice(wanting, len(state.y))]
    known, demand = ~np.isnan(state.X), state.open_first.mean(axis=0)
    # Where gaps are rare, copying them would take away too little for the effect to be seen.
    copied = gaps.mean(axis=0) @ demand / demand.sum()
    gaps |= random_gaps(gaps.shape, max(_LEAST_HIDDEN - copied, 0), rng) & (demand > 0)
    at_stake = (known & (gaps | state.filled)).sum(axis=0) @ demand
    share = (1 - kept) * (known.sum(axis=0) @ demand) / (at_stake or 1)
    stripped = (rng.random(len(state.y)) < share)[:, None]
    lost = stripped & gaps & ~np.isnan(state.X_first)
    X_first = np.where(lost, np.nan, state.X_first)
    return replace(
        state,
        X=np.where(stripped, X_first, state.X),
        X_first=X_first,
        open_first=state.open_first | lost,
        filled=state.filled & ~stripped,
        tried=state.tried & ~stripped,
    )
