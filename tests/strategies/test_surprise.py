from dataclasses import replace

import numpy as np
import pytest

from askwise.data import Layout, Target
from askwise.design import State, at_strata
from askwise.design.sampling import pick
from askwise.strategies import Random, Surprise


@pytest.fixture
def state(state_of):
    """The first column gives the label, but for the first 30 rows. The second is to be bought."""
    X = np.c_[np.random.default_rng(0).normal(size=400), np.full(400, np.nan)]
    return state_of(((X[:, 0] > 0) ^ (np.arange(400) < 30)).astype(int), X)


def test_rows_that_the_known_values_get_wrong_are_worth_most(state):
    worth = at_strata(Surprise().utilities(state), state.y)
    assert worth[:30].mean() > 4 * worth[30:].mean()
    assert worth.min() > 0


def test_a_budget_buys_more_of_the_cheap_rows_but_some_of_the_dear(state):
    price = np.tile([1.0, 9.0], 200)
    priced = replace(state, cost=price, cost_first=price)
    chosen = pick(Surprise().utilities(priced), priced, budget=200).chosen
    assert 0.6 < np.mean(price[chosen] == 1) < 0.9


def test_free_rows_have_a_finite_worth(state):
    for price in (np.zeros(400), np.arange(400.0)):
        assert np.isfinite(Surprise().utilities(replace(state, cost=price, cost_first=price))).all()


@pytest.mark.parametrize("strategy", [Surprise(), Random()])
def test_rows_already_asked_get_a_chance_but_are_not_drawn(state, strategy):
    row = np.arange(400)[:, None]
    later = replace(state, open=state.open & (row >= 200), open_first=state.open & (row >= 100))
    picked = pick(strategy.utilities(later), later, rows=50)
    assert not picked.probabilities[:100].any()
    assert picked.probabilities[100:].all()
    assert picked.chosen.min() >= 200


@pytest.mark.parametrize("y", [[0, 1], [0] * 20 + [1] * 9 + [2]])
def test_tiny_tables_with_no_value_at_all_can_be_planned(state_of, y):
    state = state_of(y)
    assert len(pick(Surprise().utilities(state), state, rows=2).chosen) == 2


def test_for_a_number_rows_far_from_their_prediction_are_worth_most():
    X = np.c_[np.random.default_rng(0).normal(size=600), np.full(600, np.nan)]
    y = 1000 + 50 * X[:, 0] * np.where(np.arange(600) < 40, -1, 1)
    state = State.of(X, y, Target.of_numbers(y), Layout.numeric(2))
    worth = at_strata(Surprise().utilities(state), state.strata)
    assert worth[:40].mean() > 2 * worth[40:].mean()


def test_a_pattern_of_gaps_that_gives_the_label_away_does_not_steer_the_picks(state_of):
    rng, y = np.random.default_rng(0), np.arange(1000) % 2
    gaps = rng.random((1000, 8)) < np.where(y, 0.6, 0.1)[:, None]
    state = state_of(y, np.where(gaps, np.nan, rng.normal(size=(1000, 8))))
    worth, typical = at_strata(Surprise().utilities(state), y), gaps.sum(axis=1) > 4
    assert worth[(y == 1) & typical].mean() > 0.8 * worth[(y == 1) & gaps.any(axis=1)].mean()
