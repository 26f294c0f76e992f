"""Replaying strategies on a table's known rows, to see what they would save before paying."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from askwise.campaign import Campaign
from askwise.campaign.settings import checked_seed
from askwise.data import class_position
from askwise.design.evidence import Evidence
from askwise.errors import AskwiseError
from askwise.evaluation.backtesting.comparing import YARDSTICK, compare
from askwise.evaluation.backtesting.replay import Rules, replay
from askwise.evaluation.backtesting.result import Backtest
from askwise.evaluation.backtesting.staging import Hide, Pool
from askwise.metrics import Metric, rarest_class, resolve_metric
from askwise.progress import track
from askwise.strategies import Strategy, resolve_strategy

DEFAULT_STRATEGIES = ("surprise", "mdis")
SHARES = (0.05, 0.1, 0.2, 0.4, 1.0)
EFFORT = 0.1
_KEY = "backtest"


def backtest(
    campaign: Any,
    strategies: str | Strategy | Sequence[str | Strategy] = DEFAULT_STRATEGIES,
    *,
    target: str | None = None,
    hide: Hide = None,
    shares: Sequence[float] = SHARES,
    repeats: int = 5,
    metric: str = "log_loss",
    positive: Any = None,
    estimator: Any = None,
    effort: float = EFFORT,
    seed: int = 0,
    n_jobs: int | None = None,
) -> Backtest:
    """Hide known values, let each strategy buy them back, and test the model after every round.

    If the known rows cannot stand for the table, the result is `declined` and says why. It is
    kept in `campaign.attachments` for the report; the campaign is otherwise unchanged.

    Args:
        campaign: A `Campaign`, or a table together with `target`.
        strategies: Names or objects. Random picks are always added, as the yardstick.
        target: The column to be predicted, if a table is given.
        hide: Columns to hide, or a share of the cells, in place of gaps like the table's own.
        shares: Where the rounds end, as rising shares of the price of buying everything.
        repeats: How many times to split the rows and draw the gaps.
        metric: "log_loss", "accuracy", "auc" or "top_tenth".
        positive: The class that AUC and the top tenth rank; by default the rarest.
        estimator: What `Campaign.fit` is given.
        effort: That of the default model. It is low, since there are many fits.
        seed: The same seed gives the same result.
        n_jobs: Processes for the replays. Results do not depend on it.
    """
    campaign, chosen = _campaign(campaign, target, hide), _strategies(strategies)
    _check(shares, repeats)
    seed = checked_seed(seed)
    pool = Pool.of(campaign, hide)
    rules = Rules(tuple(shares), metric_for(pool.evidence, metric, positive), estimator, effort)
    if objection := pool.objection(rules.metric.positive):
        result = Backtest(rules.metric.name, objection, pool.size, len(pool.evidence.y))
    else:
        stages = [pool.stage(seed, repeat) for repeat in range(repeats)]
        tasks = [delayed(replay)(stage, one, rules) for stage in stages for one in chosen.values()]
        done = list(track(Parallel(n_jobs, return_as="generator")(tasks), "Replaying", len(tasks)))
        replays = {name: done[at :: len(chosen)] for at, name in enumerate(chosen)}
        result = compare(replays, rules, pool, len(stages[0].truth))
    campaign.attachments[_KEY] = result.to_dict()
    return result


def last_backtest(campaign: Campaign) -> Backtest | None:
    """The result that `backtest` left with the campaign, if any."""
    kept = campaign.attachments.get(_KEY)
    return None if kept is None else Backtest.from_dict(kept)


def metric_for(evidence: Evidence, metric: str, positive: Any) -> Metric:
    """The metric for the named class. The rarest is that of the table, not of a sample of it."""
    if positive is not None:
        return resolve_metric(metric, class_position(evidence.classes, positive))
    found = resolve_metric(metric)
    return resolve_metric(metric, rarest_class(evidence.y)) if found.name == "top_tenth" else found


def _campaign(given: Any, target: str | None, hide: Hide) -> Campaign:
    if isinstance(given, Campaign) == (target is not None):
        raise AskwiseError("Give either a Campaign, or a table and its target=.")
    columns = hide if isinstance(hide, str | Sequence) else None
    return given if target is None else Campaign(given, target, ask=columns or None)


def _strategies(given: Any) -> dict[str, Strategy]:
    """By name, the yardstick last. Two settings of one strategy are numbered."""
    named: dict[str, Strategy] = {}
    for strategy in map(resolve_strategy, given if isinstance(given, list | tuple) else [given]):
        twins = sum(other.name == strategy.name for other in named.values())
        named[f"{strategy.name} {twins + 1}" if twins else strategy.name] = strategy
    named[YARDSTICK] = named.pop(YARDSTICK, resolve_strategy(YARDSTICK))
    return named


def _check(shares: Sequence[float], repeats: int) -> None:
    if not len(shares) or not all(0 <= a < b <= 1 for a, b in pairwise([0, *shares])):
        raise AskwiseError(f"The shares must rise from above 0 to at most 1, such as {SHARES}.")
    if not isinstance(repeats, int | np.integer) or repeats < 2:
        raise AskwiseError(f"An interval takes 2 repeats or more, not {repeats!r}.")
