"""What each column or bundle adds to a prediction, and the panel that is worth its price."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from askwise.design import State
from askwise.evaluation.validation import ValidationSet
from askwise.metrics import Interval, Metric
from askwise.models.cross_fitting import CrossFitted
from askwise.progress import track

Keep = Literal["keep", "drop", "unclear"]

MOST_BUNDLES = 200  # the time grows with their square
_PREDICTIONS = 10_000  # rows scored in all, which bounds the time
_FEWEST_ROWS, _MOST_ORDERS = 120, 8
_ROWS_TO_DROP = 60  # with fewer, a useless column may only be one that is not yet learned
_POOR_VALUE = 0.5  # of what the same money gains on average
_MOST_LOST = 0.1  # of what completing a record gains
_FEWEST_HAVING = 10  # rows that have a bundle, for any figure on it
_SETS_TRIED = 6
_PRICED_ROWS = 1_000


@dataclass(frozen=True)
class ColumnWorth:
    """One column, or a bundle of columns with one price.

    Attributes:
        name: The column's or the bundle's.
        columns: Its columns.
        price: Per record that lacks it, without the price of the contact.
        worth: Its Shapley value: its part of what completing a record gains, in the metric.
        verdict: Whether it is worth measuring on a record: "keep", "drop" or "unclear".
    """

    name: str
    columns: list[str]
    price: float
    worth: Interval
    verdict: Keep


@dataclass(frozen=True)
class Panel:
    """The columns worth measuring on a new record, their price, and the price of all columns."""

    columns: list[str]
    cost: float
    full_cost: float


@dataclass(frozen=True)
class PricedBundle:
    name: str
    columns: np.ndarray  # a mask of the features
    price: float
    share: float  # of the price of a record that lacks everything


def wanted_columns(state: State) -> np.ndarray:
    """Mask of the features that records lack, and that can be asked."""
    return np.asarray(state.open_first.any(axis=0) & state.askable)


def priced_bundles(state: State) -> list[PricedBundle]:
    """The bundles that records lack. If only records have a price, each is an equal part."""
    wanted = wanted_columns(state)
    positions, bundles = np.arange(len(wanted)), state.offers.bundles_with(wanted)
    masks = {one.name: np.isin(positions, one.columns) & wanted for one in bundles}
    prices = [_mean_price(state, mask, contact=False) for mask in masks.values()]
    total = _mean_price(state, wanted) if any(prices) else 0.0
    return [
        PricedBundle(name, mask, price, price / total if total else 1 / len(masks))
        for (name, mask), price in zip(masks.items(), prices, strict=True)
    ]


def column_worths(
    bundles: Sequence[PricedBundle],
    names: Sequence[str],
    model: CrossFitted,
    rows: ValidationSet,
    metric: Metric,
    rng: np.random.Generator,
) -> list[ColumnWorth]:
    """Each bundle's Shapley value and verdict, the best value first. Rare ones are left out."""
    room = max(_PREDICTIONS // (len(bundles) + 1), _FEWEST_ROWS)
    repeats = np.arange(min(room, _MOST_ORDERS * len(rows.y))) % len(rows.y)
    values = _shapley(bundles, model, rows.take(rng.permutation(len(rows.y))[repeats]), metric, rng)
    pairs = [pair for pair in zip(bundles, values, strict=True) if not np.isnan(pair[1].low)]
    pairs.sort(key=lambda pair: _per_price(*pair))
    n_dropped = _count_droppable(pairs, model, rows, metric)
    found = []
    for place, (bundle, value) in enumerate(pairs):
        columns = np.array(names)[bundle.columns].tolist()
        verdict: Keep = "drop" if place < n_dropped else "keep" if value.low > 0 else "unclear"
        # A column cannot harm a model that has learned it, so a loss is this fit's noise.
        value = replace(value, high=max(value.high, 0.0))
        found.append(ColumnWorth(bundle.name, columns, bundle.price, value, verdict))
    return found[::-1]


def best_panel(state: State, worths: Sequence[ColumnWorth]) -> Panel:
    """All that records lack, but for the columns to drop."""
    names = np.array(state.encoder.names)
    wanted = wanted_columns(state)
    dropped = [name for one in worths if one.verdict == "drop" for name in one.columns]
    kept = wanted & ~np.isin(names, dropped)
    return Panel(names[kept].tolist(), _mean_price(state, kept), _mean_price(state, wanted))


def _mean_price(state: State, columns: np.ndarray, contact: bool = True) -> float:
    """The mean price of these columns, over the records that lacked something."""
    rows = state.rows[state.open_first.any(axis=1)][:_PRICED_ROWS]
    cells = np.tile(columns, (len(rows), 1))
    prices = state.offers.price(cells, rows)
    return float(np.mean(prices if contact else prices - state.offers.contact(rows)).round(10))


def _per_price(bundle: PricedBundle, value: Interval) -> float:
    """The gain for the money. A free bundle is the best value of all, and so is never dropped."""
    return value.value / bundle.share if bundle.share else np.inf


def _shapley(
    bundles: Sequence[PricedBundle],
    model: CrossFitted,
    rows: ValidationSet,
    metric: Metric,
    rng: np.random.Generator,
) -> list[Interval]:
    """Reveal the bundles to each row in a random order, and credit each with the gain of its step.

    Hiding one column at a time would call each of two twins useless; here they share the credit.
    """
    masks = np.array([bundle.columns for bundle in bundles], dtype=np.float32)
    turn = rng.random((len(rows.y), len(bundles))).argsort(axis=1)
    steps = track(range(len(bundles) + 1), "Weighing the columns")
    seen = np.array([rows.predict(model, (turn >= step) @ masks > 0) for step in steps])
    values = []
    for at, bundle in enumerate(bundles):
        own = np.flatnonzero(~np.isnan(rows.X[:, bundle.columns]).all(axis=1))
        before, after = seen[turn[own, at], own], seen[turn[own, at] + 1, own]
        having = rows.take(own)
        enough = len(np.unique(having.rows)) >= _FEWEST_HAVING
        values.append(having.gain(metric, before, after) if enough else Interval(*[np.nan] * 3))
    return values


def _count_droppable(
    pairs: Sequence[tuple[PricedBundle, Interval]],
    model: CrossFitted,
    rows: ValidationSet,
    metric: Metric,
) -> int:
    """How many of the bundles, from the worst value up, can clearly go together at a small loss."""
    bundles = [bundle for bundle, _ in pairs]
    if rows.size < _ROWS_TO_DROP or not any(bundle.share for bundle in bundles):
        return 0
    hidden = np.logical_or.accumulate([bundle.columns for bundle in bundles])
    saved = np.cumsum([bundle.share for bundle in bundles])
    full = rows.predict(model)
    everything = rows.gain(metric, rows.predict(model, hidden[-1]), full)
    if not everything.low > 0:
        return 0
    usual = everything.value / saved[-1]
    poor = sum(_per_price(*pair) < usual for pair in pairs)
    for count in np.unique(np.linspace(0, poor, _SETS_TRIED + 1).round().astype(int))[:0:-1]:
        loss = rows.gain(metric, rows.predict(model, hidden[count - 1]), full)
        if loss.high <= min(_POOR_VALUE * usual * saved[count - 1], _MOST_LOST * everything.value):
            return int(count)
    return 0
