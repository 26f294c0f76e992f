"""Choosing the records and the questions of the next round."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from askwise.campaign import constraints
from askwise.campaign.arrays import gather, open_cells, stratum_keys
from askwise.campaign.events import Planned
from askwise.campaign.settings import checked_seed
from askwise.campaign.state import CampaignState
from askwise.campaign.vocabulary import Cell, Record
from askwise.data import match_names, require_names, several
from askwise.data.costs import amount
from askwise.design import State, Strategy, at_strata
from askwise.design.sampling import pick
from askwise.errors import AskwiseError
from askwise.notices import Option
from askwise.strategies import resolve_strategy
from askwise.text import counted, listed, money

_BY_HAND = "hand"  # the strategy of a round that holds only the records that were named
_RETRIES = {each.word: each for each in (Cell.REFUSED, Cell.UNKNOWN, Record.UNREACHABLE)}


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
        if not (self.sized or several(self.include)):
            raise AskwiseError("Say how much to plan: a number of rows, a budget, or both.")
        for name, count in (("rows", self.rows), ("split", self.split)):
            if count is not None and not (isinstance(count, int | np.integer) and count >= 1):
                raise AskwiseError(f"{name} must be a whole number of 1 or more, not {count!r}.")
        if self.budget is not None:
            amount(self.budget, "The budget")
        if strangers := set(several(self.retry)) - _RETRIES.keys():
            raise AskwiseError(f"retry takes {listed(_RETRIES)}, not {listed(sorted(strangers))}.")

    @property
    def sized(self) -> bool:
        """Whether it asks for any records besides those that it names."""
        return self.rows is not None or self.budget is not None or self.quotas is not None


def choose(campaign: CampaignState, order: Order, n_jobs: int | None) -> tuple[Planned, str]:
    """The next plan, which may have no rows, and if it is short of the order, why."""
    strategy, terms = _strategy(campaign, order.strategy), _terms(campaign, order)
    limits = [float(limit) for limit in (order.budget, campaign.remaining) if limit is not None]
    budget = max(0.0, min(limits)) if limits else None
    state = _state(campaign, order, budget, n_jobs)

    forced = constraints.forced_rows(campaign, state, order.include)
    allowed = constraints.allowed(campaign, state, terms.get("where", {})) & order.sized
    state = _asking(state, (at_strata(allowed, state.strata) | forced)[:, None])
    quotas = (
        constraints.quotas_of(campaign, state, terms["quotas"], order.rows)
        if order.quotas
        else None
    )
    rows = order.rows if quotas is None else int(quotas.counts.sum())
    shares = _column_shares(state, order.columns, rows, budget)
    assigned = _with_panels(state, shares, forced)
    _check_room(assigned, forced, rows, budget)

    # The strategy does not see which panel fell to which row, so the two are independent.
    state = replace(_asking(state, shares > 0), k=_size(assigned, rows, budget))
    utilities = _utilities(strategy, state, allowed)
    blocks = strategy.blocks(state) if hasattr(strategy, "blocks") else None
    picked = pick(
        utilities, assigned, rows=rows, budget=budget, forced=forced, quotas=quotas, blocks=blocks
    )

    chosen, reserves = picked.chosen, picked.reserves
    sheet_of, sheet_names = None, tuple[str, ...]()
    if "by" in terms:
        labels = campaign.settings.schema.codebook[terms["by"]].choices
        sheets = constraints.sheets_by(state, terms["by"], labels, chosen, reserves, order.split)
        reserves, sheet_of, sheet_names = sheets
    if forced.any():
        terms["include"] = state.rows[forced].tolist()
    if order.sized and (parameters := getattr(strategy, "parameters", None)):
        terms["parameters"] = dict(parameters)
    taken = np.append(chosen, reserves)
    plan = Planned(
        number=len(campaign.rounds) + 1,
        strategy=str(strategy.name) if order.sized else _BY_HAND,
        rows=state.rows[taken],
        n_chosen=len(chosen),
        questions=assigned.open[taken],
        sheets=len(sheet_names) or int(min(order.split, len(chosen))),
        with_reserves=bool(order.reserves),
        cost=round(float(assigned.cost[chosen].sum()), 10),
        budget=budget,
        labelled=campaign.labelled,
        classes=stratum_keys(state.target),
        probabilities=None
        if picked.probabilities is None
        else picked.probabilities.astype(np.float32),
        memory=_changed(state.memory, campaign.memory),
        eligible=np.isin(np.arange(len(campaign.X)), state.rows[state.eligible]),
        shares=shares,
        sheet_of=sheet_of,
        sheet_names=sheet_names,
        terms=terms,
    )
    return plan, _shortfall(campaign, replace(order, rows=rows), plan, assigned)


def _strategy(campaign: CampaignState, strategy: Any) -> Strategy:
    """A strategy that is given by name keeps the parameters of its last round.

    None is the default strategy, unless the last round was planned for an estimate.
    """
    if strategy is None:
        used = [past.plan.strategy for past in campaign.rounds if past.plan.strategy != _BY_HAND]
        strategy = "precision" if used[-1:] == ["precision"] else "surprise"
    earlier = [past.plan for past in campaign.rounds if past.plan.strategy == str(strategy).lower()]
    return resolve_strategy(strategy, earlier[-1].terms.get("parameters") if earlier else None)


def _terms(campaign: CampaignState, order: Order) -> dict[str, Any]:
    """The order's options as plain values for the log, with the table's own column names."""
    terms: dict[str, Any] = {}
    if order.where:
        terms["where"] = constraints.checked_where(campaign, order.where)
    if order.quotas is not None:
        terms["quotas"] = constraints.checked_quotas(campaign, order.quotas)
    if order.by is not None:
        terms["by"] = constraints.column_named(campaign, order.by)
        if terms["by"] == campaign.settings.target:
            raise AskwiseError("Sheets by the target would show callers each record's label.")
    if order.columns is not None:
        terms["columns"] = "auto" if _is_auto(order.columns) else several(order.columns)
    return terms


def _state(
    campaign: CampaignState, order: Order, budget: float | None, n_jobs: int | None
) -> State:
    """The arrays to plan on, with this round's random generator."""
    cells = open_cells(campaign, [_RETRIES[word] for word in several(order.retry)])
    seed = campaign.settings.seed if order.seed is None else checked_seed(order.seed)
    return replace(
        gather(campaign, None, _without_held_reserves(campaign, cells, order.rows, budget)),
        rng=np.random.default_rng([seed, len(campaign.rounds) + 1]),
        n_jobs=n_jobs,
        cells=_cells_by_name(campaign),
    )


def _cells_by_name(campaign: CampaignState) -> Callable[[str], pl.Series]:
    return lambda name: campaign.cells(constraints.column_named(campaign, name))


def _without_held_reserves(
    campaign: CampaignState, cells: np.ndarray, rows: int | None, budget: float | None
) -> np.ndarray:
    """Reserves on a sheet that is out may be called any day, so others go first if any are left."""
    held = [
        past.plan.rows[~past.taken & ~past.closed]
        for past in campaign.rounds
        if past.plan.with_reserves and campaign.pending(past).any()
    ]
    if not held:
        return cells
    others = cells.copy()
    others[np.concatenate(held)] = False
    enough_rows = rows is not None and others.any(axis=1).sum() >= rows
    enough_to_buy = budget is not None and campaign.prices.price(others).sum() >= budget
    return others if enough_rows or enough_to_buy else cells


def _asking(state: State, kept: np.ndarray) -> State:
    """The state in which only the cells of a mask stay open. The mask is broadcast."""
    if kept.all():
        return state
    cells = state.open & kept
    return replace(state, open=cells, cost=state.price(cells))


def _is_auto(columns: Any) -> bool:
    return isinstance(columns, str) and columns == "auto"


def _column_shares(
    state: State, columns: Any, rows: int | None, budget: float | None
) -> np.ndarray:
    """Each feature's probability of being asked of a drawn record."""
    if columns is None:
        return state.askable.astype(float)
    if _is_auto(columns):
        from askwise.design.columns import choose_columns  # LightGBM is slow to import

        whole = state.cost.sum() * min((rows or np.inf) / max(state.eligible.sum(), 1), 1)
        return choose_columns(state, whole if budget is None else min(budget, whole)).shares
    names, bundles = state.encoder.names, state.offers.costs.names
    wanted: list[str] = []
    for name in several(columns):
        named = match_names([name], [] if name in names else bundles)
        wanted += bundles[named[name]] if named else require_names([name], names).values()
    asked = np.isin(names, wanted)
    if not wanted:
        raise AskwiseError("The list of columns to ask is empty.")
    if closed := np.array(names)[asked & ~state.askable].tolist():
        raise AskwiseError(
            f"The campaign does not ask for {listed(closed)}.",
            Option("To change that", "ask", command="amend"),
        )
    return asked.astype(float)


def _with_panels(state: State, shares: np.ndarray, forced: np.ndarray) -> State:
    """The state in which each row is open for the panel that falls to it at random.

    A row that was asked before is eligible only if the widest panel falls to it, as
    `panel_probabilities` assumes.
    """
    widest = shares[shares > 0].min(initial=1.0)
    if widest == 1:
        return _asking(state, shares > 0)
    lot = np.where(forced, 0.0, state.rng.random(len(state.y)))
    passed_over = state.tried.any(axis=1) & (lot >= widest)
    return _asking(state, (lot[:, None] < shares) & ~passed_over[:, None])


def _check_room(state: State, forced: np.ndarray, rows: int | None, budget: float | None) -> None:
    count, cost = int(np.sum(forced & state.eligible)), state.cost[forced].sum()
    if rows is not None and count > rows:
        raise AskwiseError(f"{count:,} records are to be included in a round of {rows:,}.")
    if budget is not None and cost > budget * (1 + 1e-12):
        raise AskwiseError(
            f"The records to be included cost {money(cost)}, and the budget has {money(budget)}."
        )


def _size(state: State, rows: int | None, budget: float | None) -> int:
    """About how many rows the round takes."""
    cost = state.cost[state.eligible]
    if budget is not None:
        cost = cost[cost <= budget * (1 + 1e-12)]
    k = min(len(cost), rows or len(cost))
    if budget is not None and cost.any():
        k = min(k, max(1, round(budget / cost.mean())))
    return int(k)


def _utilities(strategy: Strategy, state: State, allowed: np.ndarray) -> np.ndarray:
    """The strategy's utilities, with NaN for whatever is not `allowed`."""
    if not state.k or not allowed.any():  # the strategy is spared the work and the edge case
        return np.full(allowed.shape, np.nan)
    utilities = np.asarray(strategy.utilities(state), dtype=float)
    return np.where(allowed, utilities, np.nan) if utilities.shape == allowed.shape else utilities


def _changed(now: dict[str, np.ndarray], before: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    arrays = {name: np.array(kept) for name, kept in now.items()}
    return {
        name: array
        for name, array in arrays.items()
        if name not in before or array.tobytes() != before[name].tobytes()
    }


def _shortfall(campaign: CampaignState, order: Order, plan: Planned, state: State) -> str:
    """Why the plan has fewer records than the order wanted, or "" if it has not."""
    left = int(state.eligible.sum())
    among = " among the eligible records" if order.where else ""
    if not left:
        pending = int((campaign.states == Cell.PENDING).any(axis=1).sum())
        out = f", apart from {counted(pending, 'record')} on sheets that are out" if pending else ""
        return f"There is nothing left to ask{among}{out}."
    if plan.n_chosen == order.rows or not order.sized:
        return ""
    if plan.n_chosen == left:
        return f"That is all{among}: only {counted(left, 'record')} had anything left to ask."
    prices = state.cost[state.eligible]
    # Money cut a plan short if it might not pay for one more; an empty plan, if it pays for none.
    one_more = prices.max() if plan.n_chosen else prices.min()
    if plan.budget is None or plan.cost + one_more <= plan.budget:
        if order.quotas:
            return "Some quotas are larger than the number of records left to ask."
        return f"The strategy {plan.strategy} found no more records worth asking."
    if plan.budget != order.budget:
        return f"The total budget has {money(plan.budget)} left, counting the sheets that are out."
    if not plan.n_chosen:
        return f"The budget pays for no record: the cheapest costs {money(prices.min())}."
    return "" if order.rows is None else f"The budget of {money(plan.budget)} pays for no more."
