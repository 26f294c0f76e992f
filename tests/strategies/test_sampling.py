import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from askwise import AskwiseError
from askwise.design.sampling import MAX_CHANCE, affordable, at_labels, pick

prices = st.lists(st.sampled_from([0, 0.1, 0.5, 1, 3, 20]), min_size=1, max_size=25)


def test_top_k_takes_the_highest_and_passes_over_nan(state_of):
    picked = pick(np.array([1, np.nan, 5, -2, 3]), state_of([0, 1, 0, 1, 0]), rows=3)
    assert picked.chosen.tolist() == [2, 4, 0]
    assert picked.reserves.tolist() == [3]
    assert picked.chances is None


def test_ties_are_broken_by_the_seed(state_of):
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
def test_a_draw_keeps_to_both_limits(state_of, cost, rows, budget, seed):
    state = state_of(np.arange(len(cost)) % 2, cost=cost, seed=seed)
    utilities = state.rng.choice([0, 1e-3, 1, 50], (len(cost), 2))
    picked = pick(utilities, state, rows=rows, budget=budget)
    called = [*picked.chosen, *picked.reserves]
    assert len(set(called)) == len(called)
    assert len(picked.chosen) <= rows
    assert state.cost[picked.chosen].sum() <= budget + 1e-9
    assert ((picked.chances >= 0) & (picked.chances <= 1)).all()
    assert (at_labels(picked.chances, state.y)[picked.chosen] > 0).all()


@pytest.mark.parametrize("limit", [{"rows": 30}, {"budget": 30.0}])
def test_the_chances_use_up_the_limit_in_proportion_to_the_utilities(state_of, limit):
    rng = np.random.default_rng(0)
    state = state_of(rng.integers(3, size=100), cost=rng.uniform(0.5, 2, 100))
    utilities = rng.lognormal(sigma=1.5, size=(100, 3))
    chances = pick(utilities, state, **limit).chances
    size = state.cost if "budget" in limit else np.ones(100)
    assert at_labels(chances, state.y) @ size == pytest.approx(30)
    assert chances.max() == MAX_CHANCE
    assert np.ptp((chances / utilities)[chances < MAX_CHANCE]) < 1e-12


def test_rows_are_drawn_as_often_as_logged(state_of):
    y = np.arange(80) % 2
    utilities = np.random.default_rng(0).lognormal(size=(80, 2))
    picks = [pick(utilities, state_of(y, seed=seed), rows=20) for seed in range(1500)]
    drawn = np.bincount(np.concatenate([picked.chosen for picked in picks]), minlength=80) / 1500
    assert drawn == pytest.approx(at_labels(picks[0].chances, y), abs=0.05)


def test_a_batch_is_spread_over_the_classes(state_of):
    y = np.arange(1000) % 2
    utilities = np.tile([1.0, 3.0], (1000, 1))
    counts = [y[pick(utilities, state_of(y, seed=s), rows=100).chosen].sum() for s in range(50)]
    assert np.std(counts) < 0.5 * np.sqrt(100 * 0.75 * 0.25)  # half that of independent draws


@pytest.mark.parametrize("utilities", [np.ones(3), -np.ones((2, 2)), np.full((2, 2), np.inf)])
def test_unusable_utilities_are_refused(state_of, utilities):
    with pytest.raises(AskwiseError, match="tilities"):
        pick(utilities, state_of([0, 1]), rows=1)
