from dataclasses import dataclass

import numpy as np
import pandas as pd
import polars as pl
import pytest

from askwise import Campaign
from askwise.design import at_strata

ROWS = 3000
Y = (np.arange(ROWS) % 4 == 0).astype(int)
KNOWN = np.random.default_rng(0).normal(size=ROWS)


@dataclass
class Fixed:
    values: np.ndarray
    name = "fixed"

    def utilities(self, state):
        return self.values


BY_LABEL = Fixed(np.tile([1.0, 4.0], (ROWS, 1)))


def table(filled=False):
    lab = np.where(filled, np.ones(ROWS), np.nan)
    return pl.DataFrame({"id": np.arange(ROWS), "known": KNOWN, "lab": lab, "y": Y})


def answer(campaign, ids):
    campaign.record(pl.DataFrame({"id": ids, "lab": 1.0}))


@pytest.fixture
def campaign():
    return Campaign(table(), "y", "id")


def test_rounds_compound_and_rows_complete_at_first_are_certain():
    campaign = Campaign(table(np.arange(ROWS) < 1000), "y", "id")
    for _ in range(2):
        answer(campaign, campaign.plan(400, strategy="random").ids)
    chances = campaign.evidence().design.inclusion
    assert (chances[:1000] == 1).all()
    assert at_strata(chances, Y)[1000:].mean() == pytest.approx(1 - (1 - 0.2) * (1 - 0.25), 1e-3)


def test_a_plan_that_is_still_out_adds_nothing(campaign):
    answer(campaign, campaign.plan(300, strategy="random").ids)
    before = campaign.evidence().design.inclusion
    campaign.plan(300, strategy=BY_LABEL)
    assert campaign.evidence().design.inclusion == pytest.approx(before)


@pytest.mark.parametrize("tried", [100, 500])
def test_stopping_early_or_calling_reserves_rescales_the_round(campaign, tried):
    plan = campaign.plan(400, strategy=BY_LABEL, reserves=True)
    answer(campaign, (plan.ids + plan.reserves)[:tried])
    chances = campaign.evidence().design.inclusion
    assert at_strata(chances, Y).sum() == pytest.approx(tried, rel=0.01)
    assert chances[0, 1] / chances[0, 0] == pytest.approx(4, rel=0.25)


@pytest.mark.parametrize("reported", [True, False])
def test_a_class_that_seldom_answers_has_lower_chances(campaign, reported):
    ids = np.array(campaign.plan(1500, strategy="random").ids)
    silent = (Y[ids] == 1) & (np.arange(1500) % 5 > 0)
    answer(campaign, ids[~silent])
    if reported:
        campaign.record(pl.DataFrame({"id": ids[silent], "status": "no answer"}))
    assert campaign.evidence().design.inclusion[0] == pytest.approx([0.5, 0.1], abs=0.03)


def test_chances_of_rows_filled_elsewhere_are_estimated(campaign):
    truth = np.where(KNOWN[:, None] > 0, [0.1, 0.6], [0.3, 0.1])
    campaign.refresh(table(np.random.default_rng(1).random(ROWS) < at_strata(truth, Y)))
    assert np.abs(campaign.evidence().design.inclusion - truth).mean() < 0.05


def test_chances_of_top_k_picks_are_estimated(campaign):
    answer(campaign, campaign.plan(300, strategy=Fixed(Y * 10 + KNOWN)).ids)
    chances = campaign.evidence().design.inclusion
    assert chances[KNOWN > 1].mean(axis=0) == pytest.approx([0, 1], abs=0.1)
    assert chances[KNOWN < 0].mean() < 0.02


@pytest.mark.parametrize("seed", range(5))
def test_no_class_vanishes_from_the_export(seed):
    y = (np.arange(ROWS) < 3).astype(int)
    campaign = Campaign(table().with_columns(y=y), "y", "id", random_state=seed)
    answer(campaign, campaign.plan(30, strategy=Fixed(np.tile([1.0, 1e4], (ROWS, 1)))).ids)
    assert campaign.export(for_training=True)["y"][ROWS:].max() == 1


@pytest.mark.parametrize("kind", ["polars", "pandas"])
def test_the_export_for_training_is_the_first_table_and_a_fair_sample(kind):
    first = table() if kind == "polars" else pd.DataFrame(table().to_dict(as_series=False))
    campaign = Campaign(first, "y", "id")
    ids = campaign.plan(1200, strategy=BY_LABEL).ids
    answer(campaign, ids)
    export = campaign.export(for_training=True)
    assert type(export) is type(first)
    id_, known, lab, y, weight = np.array([export[name].to_numpy() for name in export.columns])
    assert np.array_equal(id_[:ROWS], np.arange(ROWS)) and np.isnan(lab[:ROWS]).all()
    assert np.array_equal(known, KNOWN[id_.astype(int)]) and (weight[:ROWS] == 1).all()
    assert set(id_[ROWS:]) < set(ids) and (lab[ROWS:] == 1).all()
    assert Y[ids].mean() > 0.5
    assert np.average(y[ROWS:], weights=weight[ROWS:]) == pytest.approx(0.25, abs=0.04)
    assert np.sum(y[ROWS:] == 0) == np.sum(Y[ids] == 0)  # the class that was picked less loses none


def test_the_export_for_training_leaves_behind_what_may_give_the_label_away():
    first = table().with_columns(outcome_day=pl.col("y") * 30, phone=pl.lit("555"))
    campaign = Campaign(first, "y", "id", schema={"ignore": ["outcome_day"]}, show="phone")
    assert campaign.export(for_training=True).columns == [*table().columns, "askwise_weight"]


def test_the_export_for_training_ties_rows_without_ids_and_empties_coded_gaps():
    first = (
        table().drop("id").with_columns(coded=pl.when(pl.col("known") > 0).then(-99).otherwise(1))
    )
    campaign = Campaign(first, "y", schema={"missing": [-99]}, ask="lab")
    ids = campaign.plan(100, strategy="random").ids
    campaign.record(pl.DataFrame({"lab": np.ones(100)}), ids=ids)
    export = campaign.export(for_training=True)
    assert export.height > ROWS
    assert np.array_equal(export["known"], KNOWN[export["askwise_id"]])
    assert export["coded"].is_null().equals(export["known"] > 0)


def test_a_class_keeps_its_chances_when_another_spelling_becomes_the_commonest():
    first = table().with_columns(y=pl.Series(np.array(["fit", "ill"])[Y]))
    campaign = Campaign(first, "y", "id")
    answer(campaign, campaign.plan(600, strategy=BY_LABEL).ids)
    logged = campaign.evidence().rounds[0].probabilities
    later = first.with_columns(pl.col("id") + ROWS, y=pl.lit("ill."))
    campaign.refresh(pl.concat([first, later]))
    evidence = campaign.evidence()
    assert evidence.classes.tolist() == ["fit", "ill."]
    assert np.array_equal(evidence.rounds[0].probabilities[:ROWS], logged)
