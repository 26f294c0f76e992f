"""Which columns are worth their price."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from askwise.campaign import Campaign
from askwise.data.ids import id_text
from askwise.data.offers import Prices
from askwise.design.evidence import Evidence
from askwise.evaluation.advice.panel import Panel
from askwise.evaluation.advice.result import ColumnWorth, Keep
from askwise.metrics import Interval, Metric
from askwise.models.correction.stages import Stages
from askwise.models.cross_fitting import CrossFitted
from askwise.progress import track

MOST_ITEMS = 200  # the time grows with their square
_PREDICTIONS = 10_000  # rows scored in all, which bounds the time
_FEWEST_ROWS, _MOST_ORDERS = 120, 8
_ROWS_TO_DROP = 60  # with fewer, a useless column may only be one that is not yet learned
_POOR_VALUE = 0.5  # of what the same money gains on average
_MOST_LOST = 0.1  # of what completing a record gains
_FEWEST_HAVING = 10  # rows that have an item, for any figure on it
_SETS_TRIED = 6
_PRICED_ROWS = 1_000


@dataclass(frozen=True)
class Item:
    """A column, or a bundle of columns with one price."""

    columns: np.ndarray  # a mask
    price: float  # per record, on top of that of the contact
    share: float  # of the price of a record that lacks everything


def price_list(campaign: Campaign, evidence: Evidence) -> list[Item]:
    """What can still be asked. If only the record has a price, each question is an equal part."""
    names, costs = np.array(evidence.encoder.names), campaign.settings.costs
    wanted = evidence.open.any(axis=0)
    masks = [np.isin(names, bundle) & wanted for bundle in costs.bundles]
    masks = [mask for mask in masks if mask.any()]
    masks += [names == name for name in names[~np.any([~wanted, *masks], axis=0)]]
    rows = evidence.rows[evidence.open.any(axis=1)][:_PRICED_ROWS]
    by_question = replace(costs, record=0.0)
    questions = Prices(by_question, names.tolist(), id_text(campaign.ids) if costs.cells else None)

    def mean_price(prices: Prices, columns: np.ndarray) -> float:
        return float(prices.of(np.tile(columns, (len(rows), 1)), rows).mean())

    own = [mean_price(questions, mask) for mask in masks]
    if not any(own):
        return [Item(mask, 0.0, 1 / len(masks)) for mask in masks]
    total = mean_price(campaign.prices, np.asarray(wanted))
    return [Item(mask, price, price / total) for mask, price in zip(masks, own, strict=True)]


def column_worths(
    items: Sequence[Item],
    names: Sequence[str],
    model: CrossFitted,
    panel: Panel,
    metric: Metric,
    rng: np.random.Generator,
) -> list[ColumnWorth]:
    """Each item's worth and verdict, the best value first. Rarely known ones are left out."""
    model = _fully_trusting(model)
    room = max(_PREDICTIONS // (len(items) + 1), _FEWEST_ROWS)
    repeats = np.arange(min(room, _MOST_ORDERS * len(panel.y))) % len(panel.y)
    worths = _shapley(items, model, panel.take(rng.permutation(len(panel.y))[repeats]), metric, rng)
    pairs = [pair for pair in zip(items, worths, strict=True) if not np.isnan(pair[1].low)]
    pairs.sort(key=lambda pair: _value(*pair))
    n_dropped = _droppable(pairs, model, panel, metric)
    found = []
    for place, (item, worth) in enumerate(pairs):
        columns = np.array(names)[item.columns].tolist()
        verdict: Keep = "drop" if place < n_dropped else "keep" if worth.low > 0 else "unclear"
        found.append(ColumnWorth(" + ".join(columns), columns, item.price, worth, verdict))
    return found[::-1]


def _fully_trusting(model: CrossFitted) -> CrossFitted:
    """A campaign's model sets its purchases aside for a record that lacks most bought columns.

    Here it must not, or a useless column would get credit just for being present.
    """
    if not isinstance(model, Stages):
        return model
    return replace(model, coverage=replace(model.coverage, before=-np.inf))


def _value(item: Item, worth: Interval) -> float:
    """The gain for the money. A free item is the best value of all, and so is never dropped."""
    return worth.value / item.share if item.share else np.inf


def _shapley(
    items: Sequence[Item],
    model: CrossFitted,
    panel: Panel,
    metric: Metric,
    rng: np.random.Generator,
) -> list[Interval]:
    """Reveal the items to each row in an order of its own, and credit each with its step.

    Hiding one column at a time would call each of two twins worthless; here they share the credit.
    """
    n_rows, masks = len(panel.y), np.array([item.columns for item in items], dtype=np.float32)
    turn = rng.random((n_rows, len(items))).argsort(axis=1)
    steps = track(range(len(items) + 1), "Weighing the columns")
    seen = np.array([panel.predict(model, (turn >= step) @ masks > 0) for step in steps])
    worths = []
    for at, item in enumerate(items):
        rows = np.flatnonzero(~np.isnan(panel.X[:, item.columns]).all(axis=1))
        before, after = seen[turn[rows, at], rows], seen[turn[rows, at] + 1, rows]
        having = panel.take(rows)
        enough = len(np.unique(having.rows)) >= _FEWEST_HAVING
        worths.append(having.gain(metric, before, after) if enough else Interval(*[np.nan] * 3))
    return worths


def _droppable(
    pairs: Sequence[tuple[Item, Interval]], model: CrossFitted, panel: Panel, metric: Metric
) -> int:
    """How many of the items, from the worst value up, can clearly go together at a small loss."""
    items = [item for item, _ in pairs]
    if panel.size < _ROWS_TO_DROP or not any(item.share for item in items):
        return 0
    hidden = np.logical_or.accumulate([item.columns for item in items])
    saved = np.cumsum([item.share for item in items])
    full = panel.predict(model)
    everything = panel.gain(metric, panel.predict(model, hidden[-1]), full)
    if not everything.low > 0:
        return 0
    usual = everything.value / saved[-1]
    poor = sum(_value(*pair) < usual for pair in pairs)
    for count in np.unique(np.linspace(0, poor, _SETS_TRIED + 1).round().astype(int))[:0:-1]:
        loss = panel.gain(metric, panel.predict(model, hidden[count - 1]), full)
        if loss.high <= min(_POOR_VALUE * usual * saved[count - 1], _MOST_LOST * everything.value):
            return int(count)
    return 0
