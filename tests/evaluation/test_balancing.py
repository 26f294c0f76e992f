import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from askwise import Campaign
from askwise.data import Layout
from askwise.evaluation.balancing import balance, balance_complete_rows
from tests.tables import BOUGHT, buy, emptied, patients, started


def balanced(chosen, seed=0):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(3000, 2)), rng.choice(3, 3000, p=[0.5, 0.3, 0.2])
    rows = np.flatnonzero(rng.random(3000) < chosen(X, y))
    return X, y, balance(X, y, Layout.numeric(2), rows, np.ones(len(rows)))


@given(st.integers(0, 999), st.lists(st.floats(0.05, 1), min_size=3, max_size=3))
def test_the_weights_restore_the_class_shares(seed, rates):
    _, y, found = balanced(lambda X, y: np.array(rates)[y], seed)
    shares = np.bincount(y[found.rows], found.weight) / len(found.rows)
    assert shares == pytest.approx(np.bincount(y) / len(y))


def test_a_random_sample_needs_no_correction():
    *_, found = balanced(lambda X, y: 0.2)
    assert not found.unlike
    assert found.effective_size > 0.8 * len(found.rows)


def test_a_shift_in_a_known_column_is_undone():
    X, _, found = balanced(lambda X, y: expit(X[:, 1] - 1))
    assert found.unlike and found.unbalanced is None
    assert X[found.rows, 1].mean() > 0.5
    assert abs(np.average(X[found.rows, 1], weights=found.weight)) < 0.15


def test_rows_from_one_end_cannot_stand_for_the_other():
    *_, found = balanced(lambda X, y: X[:, 1] > 0.5)
    assert found.unbalanced == 1 or found.effective_size < 0.05 * len(found.rows)


def test_a_missing_class_leaves_the_rows_worth_nothing():
    assert balanced(lambda X, y: y > 0)[2].effective_size == 0
    assert balanced(lambda X, y: 0)[2].effective_size == 0


def test_a_row_that_left_an_answer_blank_still_counts():
    truth = patients(200)
    campaign = started(truth, known=5)
    ids = campaign.plan(50, strategy="random").ids
    campaign.record(emptied(truth, np.arange(200) % 3 > 0, ["noise"])[ids[:40]], close=True)
    assert set(balance_complete_rows(campaign.evidence()).rows) == {*range(5), *ids[:40]}


def test_gaps_that_nobody_can_fill_do_not_keep_a_row_out():
    truth = emptied(patients(400), np.arange(400) % 5 > 1, ["age"])
    campaign = started(truth)
    ids = campaign.plan(100, strategy="random").ids
    campaign.record(truth[ids], close=True)
    assert set(balance_complete_rows(campaign.evidence()).rows) == set(ids)


@pytest.mark.parametrize("asked_at_first", [["noise"], BOUGHT])
def test_a_round_that_went_without_a_column_neither_counts_nor_sets_weights(asked_at_first):
    truth = patients(1000, age=2.5)
    campaign = started(truth, ask=asked_at_first)
    campaign.record(truth[campaign.plan(500).ids].select("id", "noise"), close=True)
    campaign.amend(ask=BOUGHT)
    assert not len(balance_complete_rows(campaign.evidence()).rows)
    found = balance_complete_rows(buy(campaign, truth, 200, "random").evidence())
    assert set(found.rows) == set(campaign.plans[-1].ids)
    assert found.effective_size > 160


def test_one_absent_class_of_many_leaves_the_rows_worth_nothing():
    X, y = np.random.default_rng(0).normal(size=(500, 2)), np.arange(500) % 5
    assert balance(X, y, Layout.numeric(2), np.flatnonzero(y > 0), np.ones(400)).effective_size == 0


def test_the_weights_undo_picks_that_looked_at_the_label():
    truth = patients(3000, age=2.5, lab=1)
    evidence = buy(started(truth), truth, 400).evidence()
    found = balance_complete_rows(evidence)
    agrees = (evidence.X[:, 0] > 0) == (evidence.y == 0)
    assert agrees[found.rows].mean() < agrees.mean() - 0.15
    weighted = np.average(agrees[found.rows], weights=found.weight)
    assert weighted == pytest.approx(agrees.mean(), abs=0.04)


@pytest.mark.parametrize("complete_at_random", [True, False])
def test_a_small_round_drowns_out_only_complete_rows_that_are_unlike_the_table(complete_at_random):
    rng = np.random.default_rng(0)
    age, lab, y = rng.normal(size=2000), rng.normal(size=2000), rng.integers(2, size=2000)
    complete = rng.random(2000) < (0.3 if complete_at_random else 0.6 * expit(3 * age))
    truth = pl.DataFrame({"id": np.arange(2000), "age": age, "lab": lab, "y": y})
    campaign = Campaign(truth.with_columns(lab=np.where(complete, lab, np.nan)), "y", "id")
    campaign.record(truth[campaign.plan(30, strategy="random").ids].select("id", "lab"))
    found = balance_complete_rows(campaign.evidence())
    bought_share = found.weight[~complete[found.rows]].sum() / found.weight.sum()
    if complete_at_random:
        assert found.effective_size > 300 and bought_share < 0.25
    else:
        assert bought_share > 0.55
