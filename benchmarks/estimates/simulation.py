"""Simulated campaigns, through the public interface."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from scipy.special import expit

from askwise import AskwiseError, Campaign
from askwise.estimation import estimate
from askwise.notices import receiving
from askwise.strategies import Balanced, Precision
from benchmarks.estimates.studies import Study

SAMPLE = 400
WAVES = (134, 133, 133)
DESIGNS = ("random", "random, raked", "case-control, raked", "balanced, raked", "precision")
STRATEGIES = ("surprise", "balanced", "random", "precision")


def started(study: Study, table: pl.DataFrame, seed: int) -> Campaign:
    hidden = table.with_columns(pl.lit(None, pl.Float64).alias(study.bought))
    task = "classification" if study.family == "logistic" else "regression"
    return Campaign(hidden, "target", random_state=seed, task=task)


def answer(campaign: Campaign, study: Study, table: pl.DataFrame, ids: Sequence[int]) -> None:
    campaign.record(table.select(study.bought)[list(ids)], ids=ids)


def slopes(campaign: Campaign, study: Study, **options: Any) -> np.ndarray:
    """The estimate and the interval's ends for each predictor, or NaN if there is none."""
    try:
        result = estimate(campaign, "target", study.predictors, family=study.family, **options)
    except AskwiseError:
        return np.full((len(study.predictors), 3), np.nan)
    return np.array([[row.estimate, row.low, row.high] for row in result.rows[1:]])


def strategy(name: str, study: Study) -> Any:
    if name == "precision":
        return Precision("target", study.predictors, focus=study.bought, family=study.family)
    return name


def sampled(study: Study, table: pl.DataFrame, design: str, seed: int) -> np.ndarray:
    """The slopes from a sample of this design, in which everyone answers."""
    if design == "random":
        return study.fit(table.sample(SAMPLE, seed=seed))
    rounds = {
        "random, raked": [(SAMPLE, "random")],
        "case-control, raked": [(SAMPLE, "balanced")],
        "balanced, raked": [(SAMPLE, Balanced(["target", study.stand_in]))],
        "precision": [(size, strategy("precision", study)) for size in WAVES],
    }[design]
    with receiving(lambda notice: None):
        campaign = started(study, table, seed)
        for size, picker in rounds:
            answer(campaign, study, table, campaign.plan(size, strategy=picker).ids)
        return slopes(campaign, study)[:, 0]


def response_rates(study: Study, table: pl.DataFrame) -> np.ndarray:
    """About 70%, and lower with a high outcome or a high value of the last predictor."""
    outcome, known = table["target"].to_numpy(), table[study.predictors[-1]].to_numpy()
    high = outcome > np.median(outcome) if study.family != "logistic" else outcome == 1
    return expit(1.4 - 1.0 * high - 0.6 * ((known - known.mean()) / known.std()).clip(-2, 2))


def troubled(study: Study, population: pl.DataFrame, seed: int, n_rows: int) -> np.ndarray:
    """Estimates from a table drawn from the population, after three rounds of any strategies.

    Some records do not answer, and the callers go down the reserves to make up for them.
    """
    rng = np.random.default_rng(seed)
    rows = rng.integers(population.height, size=n_rows)
    table = population[rows]
    willing = rng.random(n_rows) < response_rates(study, population)[rows]
    with receiving(lambda notice: None):
        campaign = started(study, table, seed)
        for size, name in zip(WAVES, rng.choice(STRATEGIES, len(WAVES)), strict=True):
            plan = campaign.plan(size, strategy=strategy(str(name), study), reserves=True)
            called = np.array([*plan.ids, *plan.reserves])
            called = called[: np.searchsorted(willing[called].cumsum(), size) + 1]
            answers = table[called].select(
                pl.when(pl.Series(willing[called])).then(study.bought),
                status=pl.Series(np.where(willing[called], "", "refused")),
            )
            campaign.record(answers, ids=called.tolist(), close=True)
        return slopes(campaign, study)
