"""Choosing the records of the next round."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from askwise.campaign.arrays import gather, open_cells, stratum_keys
from askwise.campaign.events import Planned
from askwise.campaign.settings import checked_seed
from askwise.campaign.state import CampaignState
from askwise.campaign.vocabulary import Cell, Record
from askwise.data import several
from askwise.data.costs import amount
from askwise.design.evidence import Evidence
from askwise.design.sampling import pick
from askwise.errors import AskwiseError
from askwise.strategies import State, resolve_strategy
from askwise.text import counted, listed, money

_RETRIES = {arrays.word: arrays for arrays in (Cell.REFUSED, Cell.UNKNOWN, Record.UNREACHABLE)}


@dataclass(frozen=True)
class Order:
    """What the next round should be like. `Campaign.plan` describes the fields."""

    rows: int | None
    budget: float | None
    strategy: Any
    split: int
    reserves: bool
    retry: Any
    seed: int | None
    columns: Any = None
    by: str | None = None
    where: Any = None
    include: Any = ()
    quotas: Any = None

    def __post_init__(self) -> None:
        if self.rows is None and self.budget is None:
            raise AskwiseError("Say how much to plan: a number of rows, a budget, or both.")
        for name, count in (("rows", self.rows), ("split", self.split)):
            if count is not None and not (isinstance(count, int | np.integer) and count >= 1):
                raise AskwiseError(f"{name} must be a whole number of 1 or more, not {count!r}.")
        if self.budget is not None:
            amount(self.budget, "The budget")
        if strangers := set(several(self.retry)) - _RETRIES.keys():
            raise AskwiseError(f"retry takes {listed(_RETRIES)}, not {listed(sorted(strangers))}.")


def choose(state: CampaignState, order: Order, n_jobs: int | None) -> tuple[Planned, str]:
    """The next plan, which may have no rows, and if it is short of the order, why."""
    strategy, number = resolve_strategy(order.strategy), len(state.rounds) + 1
    sums = [float(limit) for limit in (order.budget, state.remaining) if limit is not None]
    budget = max(0.0, min(sums)) if sums else None
    cells = _without_held_reserves(state, _open(state, order), order.rows, budget)
    evidence = gather(state, None, cells)
    seed = state.settings.seed if order.seed is None else checked_seed(order.seed)
    arrays = _state(evidence, order.rows, budget, np.random.default_rng([seed, number]), n_jobs)
    # With nothing to choose from, a strategy is spared the work and the edge case.
    utilities = strategy.utilities(arrays) if arrays.k else np.full(len(arrays.y), np.nan)
    picked = pick(utilities, arrays, rows=order.rows, budget=budget)
    taken = np.concatenate([picked.chosen, picked.reserves])
    plan = Planned(
        number=number,
        strategy=str(strategy.name),
        rows=evidence.rows[taken],
        n_chosen=len(picked.chosen),
        questions=evidence.open[taken],
        sheets=int(min(order.split, len(picked.chosen))),
        with_reserves=bool(order.reserves),
        cost=round(float(evidence.cost[picked.chosen].sum()), 10),
        budget=budget,
        labelled=state.labelled,
        classes=stratum_keys(evidence.target),
        chances=None if picked.probabilities is None else picked.probabilities.astype(np.float32),
        memory=_changed(arrays.memory, state.memory),
    )
    return plan, _shortfall(state, order, plan, arrays)


def _changed(now: dict[str, np.ndarray], before: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    arrays = {name: np.array(kept) for name, kept in now.items()}
    return {
        name: array
        for name, array in arrays.items()
        if name not in before or array.tobytes() != before[name].tobytes()
    }


def _open(state: CampaignState, order: Order) -> np.ndarray:
    return open_cells(state, [_RETRIES[word] for word in several(order.retry)])


def _without_held_reserves(
    state: CampaignState, cells: np.ndarray, rows: int | None, budget: float | None
) -> np.ndarray:
    """Reserves on a sheet that is out may be called any day, so others go first if any are left."""
    held = [
        tally.plan.rows[~tally.taken & ~tally.closed]
        for tally in state.rounds
        if tally.plan.with_reserves and state.pending(tally).any()
    ]
    if not held:
        return cells
    others = cells.copy()
    others[np.concatenate(held)] = False
    enough_rows = rows is not None and others.any(axis=1).sum() >= rows
    enough_to_buy = budget is not None and state.prices.of(others).sum() >= budget
    return others if enough_rows or enough_to_buy else cells


def _state(
    evidence: Evidence,
    rows: int | None,
    budget: float | None,
    rng: np.random.Generator,
    n_jobs: int | None,
) -> State:
    cost = evidence.cost[evidence.open.any(axis=1)]
    if budget is not None:
        cost = cost[cost <= budget * (1 + 1e-12)]
    k = min(len(cost), rows or len(cost))
    if budget is not None and cost.any():
        k = min(k, max(1, round(budget / cost.mean())))
    return replace(evidence, k=int(k), rng=rng, n_jobs=n_jobs)


def _shortfall(state: CampaignState, order: Order, plan: Planned, arrays: State) -> str:
    left = int(arrays.eligible.sum())
    if not left:
        pending = int((state.states == Cell.PENDING).any(axis=1).sum())
        out = f", apart from {counted(pending, 'record')} on sheets that are out" if pending else ""
        return f"There is nothing left to ask{out}."
    if plan.n_chosen == order.rows:
        return ""
    if plan.n_chosen == left:
        return f"That is all: only {counted(left, 'record')} had anything left to ask."
    prices = arrays.cost[arrays.eligible]
    # Money cut a plan short if it might not pay for one more; an empty plan, if it pays for none.
    one_more = prices.max() if plan.n_chosen else prices.min()
    if plan.budget is None or plan.cost + one_more <= plan.budget:
        return f"The strategy {plan.strategy} found no more records worth asking."
    if plan.budget != order.budget:
        return f"The total budget has {money(plan.budget)} left, counting the sheets that are out."
    if not plan.n_chosen:
        return f"The budget pays for no record: the cheapest costs {money(prices.min())}."
    return "" if order.rows is None else f"The budget of {money(plan.budget)} pays for no more."
