"""Advice on a campaign: its model's quality, whether to go on, and which columns to keep buying."""

from dataclasses import replace
from numbers import Integral, Real
from typing import Any

import numpy as np

from askwise.campaign import Campaign
from askwise.campaign.settings import checked_seed
from askwise.errors import AskwiseError
from askwise.evaluation.advice.assessment import Assessment
from askwise.evaluation.advice.columns import MOST_ITEMS, Item, column_worths, price_list
from askwise.evaluation.advice.result import Advice, ColumnWorth, RoundQuality
from askwise.evaluation.advice.verdict import TOO_FEW_ROWS, USUAL_DEMAND, judge
from askwise.evaluation.backtesting.running import metric_for
from askwise.metrics import Interval

_MOST_ROUNDS = 8  # that are refitted for the curve


def advise(
    campaign: Campaign,
    metric: str = "log_loss",
    *,
    positive: Any = None,
    rows: int | None = None,
    worth: float | None = None,
    every_round: bool = False,
    effort: float = 1.0,
    seed: int | None = None,
) -> Advice:
    """Judge the campaign's model on held-out rows, corrected for how they were picked.

    Args:
        campaign: It is not changed.
        metric: "log_loss", "accuracy", "auc" or "top_tenth".
        positive: The class that AUC and the top tenth rank; by default the rarest.
        rows: The size of the round to consider; by default that of the last.
        worth: The money that a gain of 0.01 in the metric is worth, in the costs' currency.
        every_round: Refit the earlier rounds too, up to eight, for a curve.
        effort: That of the model, as in `Campaign.fit`.
        seed: For the advice's own draws, in place of the campaign's.
    """
    _check(campaign, rows, worth)
    evidence, books = campaign.evidence(), campaign.status()
    seed = checked_seed(evidence.seed if seed is None else seed)
    chosen = metric_for(evidence, metric, positive)
    found = Assessment(evidence, books, chosen, effort, seed, campaign.n_jobs)
    verdict, reason, round_ = judge(found, rows, worth)
    advice = Advice(chosen.name, verdict, reason, round_)
    if not found.possible:
        return replace(advice, notes=[] if reason == TOO_FEW_ROWS else [TOO_FEW_ROWS])
    quality = found.quality(found.model)
    items = price_list(campaign, evidence) if evidence.open.any() else []
    notes = _notes(found, usual_demand=worth is None and bool(round_ and round_.gain))
    if len(items) > MOST_ITEMS:
        items = []
        notes.append(f"Over {MOST_ITEMS} columns are weighed only if the costs bundle them.")
    return replace(
        advice,
        quality=quality,
        judged_on="complete records" if found.panel.complete else "records with gaps",
        gained=found.gained(),
        rounds=_rounds(campaign, found, quality, every_round),
        columns=_columns(items, found),
        notes=notes,
    )


def _check(campaign: Campaign, rows: Any, worth: Any) -> None:
    if not isinstance(campaign, Campaign):
        raise AskwiseError("Advice is given on a Campaign. Read a saved one with Campaign.load.")
    if rows is not None and not (isinstance(rows, Integral) and int(rows) >= 1):
        raise AskwiseError(f"rows must be a whole number of 1 or more, not {rows!r}.")
    if worth is not None and not (isinstance(worth, Real) and 0 < float(worth) < np.inf):
        raise AskwiseError(f"worth must be a sum of money above 0, not {worth!r}.")


def _rounds(
    campaign: Campaign, found: Assessment, quality: Interval, every_round: bool
) -> list[RoundQuality]:
    past = found.table.rounds
    spent = np.cumsum([0.0, *(one.spent for one in past)]).round(10).tolist()
    now = RoundQuality(len(past), int(found.table.filled.any(axis=1).sum()), spent[-1], quality)
    if not (past and found.panel.complete):
        return [now]
    steps = [RoundQuality(0, 0, 0.0, found.quality(found.first_model))]
    numbers = np.unique(np.linspace(0, len(past), _MOST_ROUNDS + 1).round().astype(int))[1:-1]
    for number in numbers.tolist() if every_round else []:
        then = campaign.evidence(number)
        completed, then = int(then.filled.any(axis=1).sum()), then.take(found.rows)
        steps.append(RoundQuality(number, completed, spent[number], found.quality(found.fit(then))))
    return [*steps, now]


def _columns(items: list[Item], found: Assessment) -> list[ColumnWorth]:
    if found.fullest_panel is None or not items:
        return []
    names = found.table.encoder.names
    return column_worths(items, names, found.model, found.fullest_panel, found.metric, found.rng(2))


def _notes(found: Assessment, usual_demand: bool) -> list[str]:
    panel = found.panel
    if not panel.complete:
        notes = [
            f"Intervals are 90%, from {len(panel.y):,} held-out rows with their original gaps. Too "
            "few complete ones can stand for the rest; on those the model may do better or worse."
        ]
    else:
        weighted = f", weighted to match the table and worth {panel.size:,.0f} picked at random"
        uneven = panel.size < 0.95 * len(panel.y)
        notes = [f"Intervals are 90%, from {len(panel.y):,} held-out rows{weighted * uneven}."]
    if found.metric.positive is not None:
        notes.append(f"The positive class is {str(found.table.classes[found.metric.positive])!r}.")
    if len(found.rows) < len(found.table.y):
        notes.append(
            f"To save time the models were fitted on {len(found.rows):,} of the "
            f"{len(found.table.y):,} rows. The full model may do better."
        )
    if found.trend and found.table.open.any():
        notes.append("The next round's gain is a forecast, and its range is only rough.")
    if usual_demand:
        notes.append(
            f"A round is taken to pay if each tenth of the records closes {USUAL_DEMAND / 10:.0%} "
            "of the way from guessing to perfection. Put your own price on quality with --worth "
            "(in Python, worth=)."
        )
    return notes
