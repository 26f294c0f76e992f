import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from askwise import AskwiseError
from askwise.data import Layout, Target
from askwise.design import State, at_strata
from askwise.design.sampling import Quotas, affordable, pick

prices = st.lists(st.sampled_from([0, 0.1, 0.5, 1, 3, 20]), min_size=1, max_size=25)


def state_of(y, cost=1.0, seed=0):
    y, cost = np.asarray(y), np.broadcast_to(cost, len(y)).astype(float)
    X, target = np.full((len(y), 1), np.nan), Target.of_classes(max(2, max(y) + 1))
    return State.of(X, y, target, Layout.numeric(1), cost=cost, rng=np.random.default_rng(seed))


def test_top_k_takes_the_highest_and_passes_over_nan():
    picked = pick(np.array([1, np.nan, 5, -2, 3]), state_of([0, 1, 0, 1, 0]), rows=3)
    assert picked.chosen.tolist() == [2, 4, 0]
    assert picked.reserves.tolist() == [3]
    assert picked.probabilities is None


def test_ties_are_broken_by_the_seed():
    def chosen(seed):
        return pick(np.ones(50), state_of([0, 1] * 25, seed=seed), rows=5).chosen.tolist()

    assert chosen(1) == chosen(1) != chosen(2)


@given(prices, st.integers(1, 30), st.floats(0, 40))
def test_affordable_equals_going_down_the_list(cost, rows, budget):
    taken, spent = [], 0.0
    for price in cost:
        taken.append(sum(taken) < rows and spent + price <= budget * (1 + 1e-12))
        spent += price * taken[-1]
    assert affordable(np.array(cost, dtype=float), rows, budget).tolist() == taken


@given(prices, st.integers(1, 30), st.floats(0, 40), st.integers(0, 99))
def test_a_draw_keeps_to_both_limits(cost, rows, budget, seed):
    state = state_of(np.arange(len(cost)) % 2, cost=cost, seed=seed)
    utilities = state.rng.choice([0, 1e-3, 1, 50], (len(cost), 2))
    picked = pick(utilities, state, rows=rows, budget=budget)
    called = [*picked.chosen, *picked.reserves]
    assert len(set(called)) == len(called)
    assert len(picked.chosen) <= rows
    assert state.cost[picked.chosen].sum() <= budget + 1e-9
    assert ((picked.probabilities >= 0) & (picked.probabilities <= 1)).all()
    assert (at_strata(picked.probabilities, state.y)[picked.chosen] > 0).all()


@pytest.mark.parametrize("limit", [{"rows": 30}, {"budget": 30.0}])
def test_the_probabilities_use_up_the_limit_in_proportion_to_the_utilities(limit):
    rng = np.random.default_rng(0)
    state = state_of(rng.integers(3, size=100), cost=rng.uniform(0.5, 2, 100))
    utilities = rng.lognormal(sigma=1.5, size=(100, 3))
    probabilities = pick(utilities, state, **limit).probabilities
    size = state.cost if "budget" in limit else np.ones(100)
    assert at_strata(probabilities, state.y) @ size == pytest.approx(30)
    assert probabilities.max() == 1
    assert np.ptp((probabilities / utilities)[probabilities < 1]) < 1e-12


ROWS = np.arange(200)
DESIGNS = {
    "rows": {"rows": 40},
    "budget": {"budget": 60.0},
    "forced": {"rows": 40, "forced": ROWS < 10},
    "quotas": {"quotas": Quotas(ROWS[:, None] // 50, np.array([30, 5, 5, 0]))},
}


@pytest.mark.parametrize("design", DESIGNS)
def test_rows_are_drawn_as_often_as_logged(design):
    rng, runs = np.random.default_rng(0), 600
    state = state_of(ROWS % 3, cost=rng.lognormal(size=200))
    utilities = rng.lognormal(sigma=1.3, size=(200, 3))
    picks = [pick(utilities, state, **DESIGNS[design]) for _ in range(runs)]
    logged = np.mean([at_strata(each.probabilities, state.y) for each in picks], axis=0)
    drawn = np.bincount(np.concatenate([each.chosen for each in picks]), minlength=200) / runs
    random = (logged > 0) & (logged < 1)
    assert drawn[~random] == pytest.approx(logged[~random])
    z = (drawn - logged)[random] / np.sqrt(logged * (1 - logged) / runs)[random]
    assert np.mean(z**2) < 1.3  # 1 for binomial noise alone
    dear = state.cost > np.quantile(state.cost, 0.9)
    assert drawn[dear].sum() == pytest.approx(logged[dear].sum(), rel=0.06)


def test_the_variance_of_a_total_is_that_of_poisson_sampling_within_strata():
    rng = np.random.default_rng(0)
    state, values = state_of(ROWS % 2), rng.normal(size=200) + 3 * (ROWS % 2)
    utilities = rng.uniform(1, 4, size=(200, 2))
    picks = [pick(utilities, state, rows=50) for _ in range(1500)]
    p = at_strata(picks[0].probabilities, state.y)
    totals = [np.sum((values / p)[each.chosen]) for each in picks]
    hajek = 0.0
    for own in (state.y == 0, state.y == 1):
        expanded, weight = (values / p)[own], (p * (1 - p))[own]
        hajek += weight @ (expanded - np.average(expanded, weights=weight)) ** 2
    assert np.mean(totals) == pytest.approx(values.sum(), abs=3 * np.sqrt(hajek / 1500))
    assert np.var(totals) == pytest.approx(hajek, rel=0.15)


def test_each_block_gets_its_expected_number_to_within_one():
    y = np.arange(1000) % 4
    utilities = np.tile([1.0, 2.0, 3.0, 4.0], (1000, 1))
    for seed in range(10):
        chosen = pick(utilities, state_of(y, seed=seed), rows=105).chosen
        assert len(chosen) == 105
        assert np.abs(np.bincount(y[chosen]) - [10.5, 21, 31.5, 42]).max() < 1


def test_quotas_hold_for_the_top_k_too():
    quotas = Quotas(np.c_[[0, 0, 0, 1, 1, 2]], np.array([1, 2, 0]))
    picked = pick(np.arange(6.0), state_of([0, 1] * 3), quotas=quotas, forced=np.arange(6) == 3)
    assert picked.chosen.tolist() == [3, 4, 2]


@pytest.mark.parametrize("utilities", [np.ones(3), -np.ones((2, 2)), np.full((2, 2), np.inf)])
def test_unusable_utilities_are_refused(utilities):
    with pytest.raises(AskwiseError, match="tilities"):
        pick(utilities, state_of([0, 1]), rows=1)
