"""Turning utilities into a plan: the top k, or a draw with logged inclusion probabilities."""

from dataclasses import dataclass
from math import ceil
from typing import NamedTuple

import numpy as np

from askwise.design.design import at_strata
from askwise.design.pivotal import draw
from askwise.design.state import State
from askwise.errors import AskwiseError

RESERVE_SHARE = 0.25
_LEAST_UTILITY = 1e-9  # of the greatest: a row of no utility is drawn last, rather than never
_ROUNDING = 1 + 1e-12  # three rows at 0.1 fit into 0.3


class Quotas(NamedTuple):
    """The most rows to take from each part of the table."""

    parts: np.ndarray  # each row's part had it been of each stratum, shape (n_rows, n_strata)
    counts: np.ndarray


@dataclass(frozen=True)
class Pick:
    """The rows of a round.

    Attributes:
        chosen: Row positions in calling order.
        reserves: Further positions, to be called in this order.
        probabilities: For a draw, the probability of being chosen, shape (n_rows, n_strata).
    """

    chosen: np.ndarray
    reserves: np.ndarray
    probabilities: np.ndarray | None


def pick(
    utilities: np.ndarray,
    state: State,
    *,
    rows: int | None = None,
    budget: float | None = None,
    forced: np.ndarray | None = None,
    quotas: Quotas | None = None,
    blocks: np.ndarray | None = None,
) -> Pick:
    """Choose at most `rows` rows that together cost at most `budget`.

    Args:
        utilities: Shape (n_rows,) to take the highest, or (n_rows, n_strata) to draw.
        state: The rows, their prices and the random generator.
        rows: The most rows to choose.
        budget: The most that they may cost.
        forced: Mask of the rows to take first, whatever their utility. They count in every limit.
        quotas: Limits by part.
        blocks: An integer per row. A draw takes from each block as many rows as it expects to. By
            default the blocks are the target's strata.
    """
    utilities = _checked(utilities, state)
    forced = np.zeros(len(state.y), dtype=bool) if forced is None else forced
    first = np.flatnonzero(forced & state.eligible)
    rows = max((len(state.y) if rows is None else rows) - len(first), 0)
    budget = max((np.inf if budget is None else budget) - state.cost[first].sum(), 0)
    quotas = quotas or Quotas(np.zeros((len(state.y), 1), dtype=int), np.array([len(state.y)]))
    parts = np.broadcast_to(quotas.parts, (len(state.y), state.target.n_strata))
    part, counts = at_strata(parts, state.strata), quotas.counts
    quotas = Quotas(parts, np.maximum(counts - np.bincount(part[first], minlength=len(counts)), 0))
    own = utilities if utilities.ndim == 1 else at_strata(utilities, state.strata)
    in_reach = np.where(state.eligible, state.cost, state.cost_first) <= budget * _ROUNDING
    pool = np.flatnonzero(state.eligible & ~np.isnan(own) & in_reach & ~forced)
    pool = state.rng.permutation(pool)  # the calling order of a draw, and the tie-break of a top k
    if utilities.ndim == 1:
        chosen, reserves = _top(own, state, pool, rows, budget, quotas)
        return Pick(np.append(first, chosen), reserves, None)
    utilities = np.where(in_reach[:, None], utilities, np.nan)
    probabilities = _probabilities(utilities, state, pool, rows, budget, quotas)
    blocks = state.strata if blocks is None else blocks
    chosen, reserves, kept = _drawn(probabilities, state, pool, rows, budget, [blocks, part])
    return Pick(np.append(first, chosen), reserves, np.where(forced[:, None], 1.0, kept))


def affordable(cost: np.ndarray, rows: int, budget: float) -> np.ndarray:
    """Mask of the rows taken in order, passing over each that the money left cannot pay for."""
    taken, budget = np.zeros(len(cost), dtype=bool), budget * _ROUNDING
    left, spent = np.arange(len(cost)), 0.0
    while len(left) and rows > 0:
        count = min(rows, int(np.sum(spent + np.cumsum(cost[left]) <= budget)))
        taken[left[:count]] = True
        spent, rows, left = spent + cost[left[:count]].sum(), rows - count, left[count:]
        left = left[spent + cost[left] <= budget]
    return taken


def capped(utility: np.ndarray, size: np.ndarray, total: float) -> float:
    """The scale s at which `size @ min(s * utility, 1)` is `total`, or infinity if it is less.

    Example:
        >>> capped(np.array([10.0, 1.0, 1.0]), np.ones(3), 2)
        0.5
    """
    if total * _ROUNDING >= size[utility > 0].sum():
        return np.inf
    if (scale := total / (size @ utility)) * utility.max() <= 1:
        return float(scale)
    order = np.argsort(-utility)
    utility, size = utility[order], size[order]
    # Capping any number of the best rows overstates the sum, and the right number does not.
    before, rest = np.cumsum(size) - size, np.cumsum((size * utility)[::-1])[::-1]
    return float(np.max((total - before)[rest > 0] / rest[rest > 0]))


def scaled(utilities: np.ndarray, scale: np.ndarray | float) -> np.ndarray:
    """The probabilities min(scale * utilities, 1). A utility of 0 stays 0 at any scale."""
    return np.asarray(np.minimum(np.minimum(scale, 1e30) * utilities, 1))


def _checked(utilities: np.ndarray, state: State) -> np.ndarray:
    utilities = np.asarray(utilities, dtype=float)
    shapes = (len(state.y),), (len(state.y), state.target.n_strata)
    if utilities.shape not in shapes:
        raise AskwiseError(
            f"The strategy's utilities have shape {utilities.shape}; it must be {shapes[0]} or "
            f"{shapes[1]}."
        )
    if utilities.ndim == 2 and (np.isinf(utilities).any() or (utilities < 0).any()):
        raise AskwiseError("Utilities per row and class must be finite and not negative.")
    return utilities


def _top(
    own: np.ndarray, state: State, pool: np.ndarray, rows: int, budget: float, quotas: Quotas
) -> tuple[np.ndarray, np.ndarray]:
    """The chosen rows and the reserves of a top-k pick."""
    order, parts = (
        pool[np.argsort(-own[pool], kind="stable")],
        at_strata(quotas.parts, state.strata),
    )
    order = order[quotas.counts[parts[order]] > 0]
    taken = np.zeros(len(order), dtype=bool)
    for part, count in enumerate(quotas.counts):
        taken[np.flatnonzero(parts[order] == part)[:count]] = True
    taken[taken] = affordable(state.cost[order[taken]], rows, budget)
    return order[taken], order[~taken][: ceil(RESERVE_SHARE * taken.sum())]


def _probabilities(
    utilities: np.ndarray, state: State, pool: np.ndarray, rows: int, budget: float, quotas: Quotas
) -> np.ndarray:
    """Probabilities in proportion to the utilities, at which the pool uses up the tighter limit."""
    if not len(pool):
        return np.zeros(utilities.shape)
    relative = utilities / (np.nanmax(utilities) or 1.0)
    relative = np.nan_to_num(np.maximum(relative, _LEAST_UTILITY))
    cost, ones, most = state.cost[pool], np.ones(len(pool)), np.inf
    if len(quotas.counts) > 1:
        own, parts = (at_strata(each, state.strata)[pool] for each in (relative, quotas.parts))
        scales = [
            capped(own[parts == part], ones[parts == part], count) if count else 0.0
            for part, count in enumerate(quotas.counts)
        ]
        relative, most = scaled(relative, np.array(scales)[quotas.parts]), 1.0
    if cost.min() > 0:
        rows = int(min(rows, budget * _ROUNDING / cost.min()))
    own = at_strata(relative, state.strata)[pool]
    return scaled(relative, min(capped(own, ones, rows), capped(own, cost, budget), most))


def _drawn(
    probabilities: np.ndarray,
    state: State,
    pool: np.ndarray,
    rows: int,
    budget: float,
    blocks: list[np.ndarray],
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The chosen rows and the reserves of a draw, and the probabilities to log.

    Both are in the pool's random order, so a sheet that is left unfinished is a uniform thinning.
    """
    own, cost = at_strata(probabilities, state.strata)[pool], state.cost[pool]
    blocks, ones = [block[pool] for block in blocks], np.ones(len(pool))
    money_binds = own @ cost >= budget * (1 - 1e-9) > 0
    drawn = draw(own, cost if money_binds else ones, blocks, state.rng)
    taken = drawn.copy()
    taken[drawn] = affordable(cost[drawn], rows, budget)
    kept = taken.sum() / drawn.sum() if drawn.any() else 1.0  # the other limit may have cut it
    # Reserves widen the draw, as if it had been for that many more rows.
    left = ~taken & (own > 0)
    count = min(ceil(RESERVE_SHARE * taken.sum()), left.sum())
    further = (scaled(own, capped(own, ones, own.sum() + count)) - own) / np.maximum(1 - own, 1e-12)
    further = np.maximum(further, _LEAST_UTILITY) * left
    reserves = draw(scaled(further, capped(further, ones, count)), ones, blocks, state.rng)
    return pool[taken], pool[reserves], probabilities * kept
