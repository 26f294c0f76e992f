"""The two ways of turning utilities into a plan: the top k, or a draw with logged chances."""

from dataclasses import dataclass
from math import ceil

import numpy as np

from askwise.design.state import State
from askwise.errors import AskwiseError

MAX_CHANCE = 0.95  # a row that is sure to be asked would say nothing about those left out
RESERVE_SHARE = 0.25
_GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True)
class Pick:
    """Row positions in calling order, and for a draw each row's chance under each class."""

    chosen: np.ndarray
    reserves: np.ndarray
    chances: np.ndarray | None


def pick(
    utilities: np.ndarray, state: State, *, rows: int | None = None, budget: float | None = None
) -> Pick:
    """Choose at most `rows` rows that together cost at most `budget`."""
    utilities = _checked(utilities, state)
    rows = len(state.y) if rows is None else rows
    budget = np.inf if budget is None else budget
    own = utilities if utilities.ndim == 1 else at_labels(utilities, state.y)
    pool = np.flatnonzero(state.eligible & ~np.isnan(own) & _within(state.cost, budget))
    pool = state.rng.permutation(pool)  # stable sorts then break ties at random
    if utilities.ndim == 1:
        chances, order = None, pool[np.argsort(-own[pool], kind="stable")]
    else:
        chances = _chances(utilities, state, pool, rows, budget)
        order = _pareto_order(chances, state, pool)
    taken = affordable(state.cost[order], rows, budget)
    reserves = order[~taken][: ceil(RESERVE_SHARE * taken.sum())]
    return Pick(order[taken], reserves, chances)


def at_labels(by_class: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Each row's entry for its own class."""
    return np.asarray(by_class[np.arange(len(y)), y])


def _checked(utilities: np.ndarray, state: State) -> np.ndarray:
    utilities = np.asarray(utilities, dtype=float)
    shapes = (len(state.y),), (len(state.y), state.n_classes)
    if utilities.shape not in shapes:
        raise AskwiseError(
            f"The strategy's utilities have shape {utilities.shape}; it must be {shapes[0]} or "
            f"{shapes[1]}."
        )
    if utilities.ndim == 2 and (np.isinf(utilities).any() or (utilities < 0).any()):
        raise AskwiseError("Utilities per row and class must be finite and not negative.")
    return utilities


def _within(cost: np.ndarray, budget: float) -> np.ndarray:
    return cost <= budget * (1 + 1e-12)  # three rows at 0.1 do fit into 0.3


def affordable(cost: np.ndarray, rows: int, budget: float) -> np.ndarray:
    """Go down the order, passing over each row that the money left cannot pay for."""
    taken = np.zeros(len(cost), dtype=bool)
    left, spent = np.arange(len(cost)), 0.0
    while len(left) and rows > 0:
        count = min(rows, int(_within(spent + np.cumsum(cost[left]), budget).sum()))
        taken[left[:count]] = True
        spent, rows, left = spent + cost[left[:count]].sum(), rows - count, left[count:]
        left = left[_within(spent + cost[left], budget)]
    return taken


def _chances(
    utilities: np.ndarray, state: State, pool: np.ndarray, rows: int, budget: float
) -> np.ndarray:
    """Chances in proportion to the utilities, at which the pool just uses up the tighter limit."""
    if not len(pool):
        return np.zeros(utilities.shape)
    # A row of no worth still comes last in the order, rather than never.
    worth = np.nan_to_num(np.maximum(utilities / (np.nanmax(utilities) or 1.0), 1e-9))
    own, cost = at_labels(worth, state.y)[pool], state.cost[pool]
    share = min(1.0, rows / len(pool), budget / cost.sum() if cost.any() else 1.0)
    if share >= MAX_CHANCE:
        return np.where(worth > 0, share, 0.0)
    scale = min(_scale(own, np.ones(len(pool)), rows), _scale(own, cost, budget))
    return np.minimum(scale * worth, MAX_CHANCE)


def _scale(worth: np.ndarray, size: np.ndarray, total: float) -> float:
    """The s at which the sum of size * min(s * worth, MAX_CHANCE) reaches `total`."""
    if total >= MAX_CHANCE * size.sum():
        return MAX_CHANCE / worth.min()
    order = np.argsort(-worth)
    worth, size = worth[order], size[order]
    # Capping any number of the best rows overstates the sum, and the right number does not.
    capped = MAX_CHANCE * (np.cumsum(size) - size)
    rest = np.cumsum((size * worth)[::-1])[::-1]
    return float(np.max((total - capped)[rest > 0] / rest[rest > 0]))


def _pareto_order(chances: np.ndarray, state: State, pool: np.ndarray) -> np.ndarray:
    """Pareto order sampling: any head of this order is a draw at about these odds.

    Each row's random number is uniform, but rows that are alike (in their least wanted class and
    their chance) get numbers far apart, which spreads the batch.
    """
    own = at_labels(chances, state.y)[pool]
    alike = np.lexsort((own, chances[pool].argmin(axis=1)))
    uniform = np.empty(len(pool))
    uniform[alike] = (state.rng.random() + _GOLDEN * np.arange(len(pool))) % 1
    rank = uniform * (1 - own) / ((1 - uniform) * np.maximum(own, 1e-300))
    return pool[np.argsort(rank, kind="stable")]
