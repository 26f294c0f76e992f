import numpy as np
import polars as pl
import pytest

from askwise import Campaign
from askwise.design.columns import choose_columns

N = 2000
_RNG = np.random.default_rng(0)
_X = _RNG.normal(size=(N, 5))
NAMES = ["age", "cheap", "vital", "useless", "also_useless"]
SIGNAL = _X @ [0.5, 1.5, 2.5, 0, 0] + _RNG.logistic(size=N)
TRUTH = pl.DataFrame(_X, schema=NAMES).with_columns(id=np.arange(N))
PRICES = {"cheap": 1, "vital": 8, "useless": 8, "also_useless": 8}


def start(costs=PRICES, y=SIGNAL > 0, seed=0):
    empty = {name: pl.lit(None, pl.Float64) for name in PRICES}
    return Campaign(TRUTH.with_columns(y=y, **empty), "y", "id", costs, seed)


def buy(campaign, **order):
    plan = campaign.plan(**order)
    asked = (pl.when(plan.questions[name]).then(name) for name in plan.columns)
    assert campaign.record(TRUTH[plan.ids].select("id", *asked)).cost == plan.cost
    return plan


@pytest.mark.parametrize("y", [SIGNAL > 0, SIGNAL], ids=["classes", "number"])
def test_it_buys_whole_records_first_and_then_less_of_what_is_useless(y):
    campaign = start(y=y)
    first, second = (buy(campaign, budget=2500, columns="auto") for _ in range(2))
    assert first.bundles == dict.fromkeys(PRICES, 100)
    assert second.bundles["cheap"] == second.bundles["vital"] == len(second)
    assert 0.1 < second.bundles["useless"] / len(second) < 0.6
    assert len(second) > 130 and 2475 < second.cost <= 2500


@pytest.mark.parametrize("costs", [None, PRICES | {"record": 500}], ids=["no prices", "contact"])
def test_whole_records_stay_where_columns_cost_next_to_nothing(costs):
    campaign = start(costs)
    buy(campaign, rows=100)
    assert not choose_columns(campaign.evidence()).pays
    chosen = campaign.plan(50, columns="auto")
    campaign.undo()
    assert chosen == campaign.plan(50)


def test_enough_money_buys_everything_that_narrow_rounds_left():
    campaign = start()
    for budget in (2500, 5000, 10**6):
        buy(campaign, budget=budget, columns="auto")
    assert not np.isnan(campaign.evidence().X).any()


def test_each_column_is_bought_as_often_as_logged():
    seen, logged = np.zeros((2, 2, 4))
    for seed in range(6):
        campaign = start(seed=seed)
        for budget in (2000, 8000, 8000):
            buy(campaign, budget=budget, columns="auto", strategy="balanced")
        state = campaign.evidence()
        for j in range(4):
            design = state.design.of_columns(np.arange(5) == j + 1)
            seen[:, j] += np.bincount(state.y, design.observed)
            logged[:, j] += np.bincount(state.y, design.probability)
    assert seen[0, 2] < 0.7 * seen[0, 0]
    assert seen == pytest.approx(logged, rel=0.04)
