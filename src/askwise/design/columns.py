"""Choosing what to ask: how often each bundle is worth its price.

A bundle of gain g is taken to leave an excess loss of g / I, where I is the information in the
records that have it. While I grows with their number, a sum of money does most with numbers in
proportion to sqrt(g / price). Plans round that to three nested panels. No bundle is dropped, so a
mistaken estimate corrects itself in later rounds.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from askwise.data.offers import Bundle
from askwise.design.design import at_strata
from askwise.design.pilot import pilot_means, pilot_probabilities, split_gains
from askwise.design.state import State

SHARES = (0.25, 0.5, 1.0)  # of the drawn records that a bundle can be asked of
FEWEST_VALUES = 30  # of a bundle, before it is asked of fewer than all
_PRIOR_VALUES = 30  # a bundle's gain is shrunk towards the mean as if by so many values
_LEAST_SAVING = 1.1  # a smaller forecast is not worth sheets with different questions
_SAMPLED_ROWS = 1_000


@dataclass(frozen=True)
class ColumnChoice:
    """What `plan(columns="auto")` would ask.

    Attributes:
        shares: Each feature's probability of being asked of a drawn record, shape (n_features,).
        panel: The bundles that every drawn record is asked.
        price: The expected price of a record.
        whole_price: The mean price of a whole record.
        saving: A forecast of how many times as much money whole records would need for the same
            gain. It is 1 where they are the choice.
    """

    shares: np.ndarray
    panel: tuple[Bundle, ...]
    price: float
    whole_price: float
    saving: float

    @property
    def pays(self) -> bool:
        """Whether it differs from asking whole records."""
        return self.saving > 1


def choose_columns(state: State, budget: float | None = None) -> ColumnChoice:
    """Share a round's money among the bundles that can still be asked.

    The choice is whole records without prices for columns, and until some values are known.

    Args:
        state: The campaign.
        budget: The round's money. By default as much as was spent so far, and at least the price
            of `FEWEST_VALUES` records.
    """
    rng, wanted = np.random.default_rng(state.seed), np.asarray(state.open.any(axis=0))
    bundles = state.offers.bundles_with(wanted)
    fresh = np.flatnonzero(state.eligible & ~state.tried.any(axis=1))
    rows = rng.permutation(fresh)[:_SAMPLED_ROWS]
    whole_price = float(state.cost[rows].mean()) if len(rows) else 0.0
    best = ColumnChoice(1.0 * state.askable, tuple(bundles), whole_price, whole_price, 1.0)
    if len(bundles) < 2 or not (whole_price and state.offers.by_column):
        return best

    member = np.array([np.isin(np.arange(len(wanted)), bundle.columns) for bundle in bundles])
    cells = state.open[rows]

    @cache
    def price_of(*places: int) -> float:
        asked = cells & member[list(places)].any(axis=0)
        return float(state.offers.price(asked, state.rows[rows]).mean())

    counts = np.max(member * np.sum(~np.isnan(state.X) | state.empty, axis=0), axis=1)
    everything = range(len(bundles))
    prices = whole_price - np.array([price_of(*np.delete(everything, at)) for at in everything])
    known = (counts >= FEWEST_VALUES) & (prices > 1e-9 * whole_price)
    if not known.any():
        return best

    gains, residuals = _gains(state, member, counts, rng)
    loss_after = _forecast(state, member, gains, residuals)
    budget = budget or max(sum(past.spent for past in state.rounds), FEWEST_VALUES * whole_price)
    sizes = np.geomspace(budget / whole_price, max(len(fresh), budget / whole_price), 50)
    whole_losses = np.array([loss_after(np.full(len(bundles), size)) for size in sizes])

    demand = np.max(member * cells.mean(axis=0), axis=1)
    value = np.full(len(bundles), np.inf)
    value[known] = np.sqrt((gains * demand)[known] / prices[known])
    for least in np.unique(np.quantile(value[known], np.linspace(0, 1, 20))):
        shares = 2.0 ** np.round(np.log2(np.clip(value / least, SHARES[0], 1)))
        by_panel = [price_of(*np.flatnonzero(shares >= share)) for share in SHARES]
        price = float(np.diff(SHARES, prepend=0) @ by_panel)
        if price * len(fresh) < budget:  # the table has too few records to spend it on
            continue
        loss = loss_after(shares * budget / price)
        saving = float(np.interp(-loss, -whole_losses, sizes) / sizes[0])
        if saving > max(best.saving, _LEAST_SAVING):
            by_feature = np.where(wanted, shares @ member, 1.0) * state.askable
            panel = tuple(bundles[place] for place in np.flatnonzero(shares == 1))
            best = ColumnChoice(by_feature, panel, price, whole_price, saving)
    return best


def _gains(
    state: State, member: np.ndarray, counts: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Each bundle's gain per value, shrunk towards an average column's, and each row's residual."""
    if state.target.numeric:
        predictions = pilot_means(state, state.y, rng)[:, None]
        residuals = np.abs(state.y - predictions[:, 0])
    else:
        predictions = pilot_probabilities(state, rng)
        residuals = 1 - at_strata(predictions, state.y)
    own = member @ split_gains(state, predictions, rng) / np.maximum(counts, 1) + 1e-12
    usual = own.sum() / member.sum() * member.sum(axis=1)
    return (counts * own + _PRIOR_VALUES * usual) / (counts + _PRIOR_VALUES), residuals + 1e-12


def _forecast(
    state: State, member: np.ndarray, gains: np.ndarray, residuals: np.ndarray
) -> Callable[[np.ndarray], float]:
    """The excess loss once each bundle has been asked of that many more records.

    A record's information is its residual, and the records with most are drawn first. So a long
    round runs out of good records, and asking them more then beats asking more of them.
    """
    fresh = residuals[state.eligible & ~state.tried.any(axis=1)]
    typical = np.quantile(fresh, np.linspace(0, 1, 201)[1::2]) / fresh.mean()
    drawn = -np.expm1(-np.outer(np.r_[0, np.geomspace(1e-6, 1e3, 200)], typical))
    sizes, information = len(fresh) * drawn.mean(axis=1), fresh.sum() * drawn @ typical
    information /= typical.sum()
    held = np.max(member * (residuals @ (~np.isnan(state.X) | state.empty)), axis=1)
    demand = np.max(member * state.open[state.eligible].mean(axis=0), axis=1)
    return lambda more: float(np.sum(gains / (held + demand * np.interp(more, sizes, information))))
