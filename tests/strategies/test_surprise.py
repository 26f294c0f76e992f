from dataclasses import replace

import numpy as np
import pytest

from askwise.design import at_strata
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


def test_worth_falls_with_the_square_root_of_the_price(state):
    price = np.linspace(1, 100, 400)
    priced = Surprise().utilities(replace(state, cost=price, cost_first=price))
    assert priced * np.sqrt(price)[:, None] == pytest.approx(Surprise().utilities(state))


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
