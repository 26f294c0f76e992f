from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pytest

from askwise import AskwiseError, AskwiseWarning, Campaign, Schema
from askwise.data import Codebook, Variable
from askwise.design import Basis
from askwise.strategies import Balanced

N = 600
_RNG = np.random.default_rng(0)
AGE = _RNG.integers(20, 90, N)
ILL = _RNG.random(N) < AGE / 300
TRUTH = pl.DataFrame(
    {
        "id": np.arange(N),
        "site": _RNG.choice(["Leeds", "York", "St Ives/2"], N, p=[0.6, 0.3, 0.1]),
        "age": AGE,
        "lab": (2 * ILL + AGE / 20 + _RNG.normal(size=N)).round(2),
        "scan": _RNG.normal(size=N).round(2),
        "ill": np.where(ILL, "yes", "no"),
    }
)
TABLE = TRUTH.with_columns(lab=pl.lit(None, pl.Float64), scan=pl.lit(None, pl.Float64))


@pytest.fixture
def campaign():
    return Campaign(TABLE, "ill", "id", show="site")


def answer(campaign, plan, ids=None):
    ids = plan.ids if ids is None else ids
    campaign.record(TRUTH[ids].select("id", *plan.columns))


def counts(plan, *columns):
    return Counter(TRUTH[plan.ids].select(columns).rows())


@pytest.mark.parametrize("by", [["ill"], ["site"], ["site", "ILL"]])
def test_a_balanced_round_takes_equal_numbers(campaign, by):
    plan = campaign.plan(36, strategy=Balanced(by))
    assert len(set(counts(plan, *map(str.lower, by)).values())) == 1


def test_a_stratum_that_runs_out_is_taken_whole(campaign):
    assert counts(campaign.plan(300, strategy="balanced"), "ill")["yes",] == ILL.sum()


def test_a_plan_tells_its_class_shares(campaign):
    plan = campaign.plan(50)
    assert plan.class_shares["yes"] == ILL[plan.ids].mean() > 1.5 * ILL.mean()
    assert plan.table_shares["yes"] == ILL.mean()


def test_records_outside_the_conditions_have_no_chance(campaign):
    plan = campaign.plan(40, where={"Site": ["york", "Leeds"], "age": [">=65", "<80"]})
    inside = (TRUTH["site"] != "St Ives/2").to_numpy() & (AGE >= 65) & (AGE < 80)
    answer(campaign, plan)
    design = campaign.evidence().design.of_columns()
    assert inside[plan.ids].all()
    assert np.array_equal(design.basis == Basis.NONE, ~inside)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"rows": 20, "where": {"ill": "yes"}}, [0, 20 / ILL.sum()]),
        ({"quotas": {"ill": {"yes": 20, "no": 10}}}, [10 / (~ILL).sum(), 20 / ILL.sum()]),
    ],
)
def test_selection_by_the_target_is_logged_for_the_other_classes_too(campaign, options, expected):
    answer(campaign, campaign.plan(strategy="random", **options))
    assert campaign.evidence().design.selection == pytest.approx(np.tile(expected, (N, 1)))


@pytest.mark.parametrize("strategy", ["surprise", "random"])
def test_quotas_are_met_and_the_other_values_share_the_rest(campaign, strategy):
    plan = campaign.plan(40, strategy=strategy, quotas={"site": {"York": 25, "leeds": 5}})
    assert counts(plan, "site") == {("York",): 25, ("Leeds",): 5, ("St Ives/2",): 10}


def test_included_records_are_certain_even_if_they_were_drawn_before(campaign):
    answer(campaign, first := campaign.plan(100, strategy="random"))
    others = [own for own in range(N) if own not in first.ids][:3]
    with pytest.warns(AskwiseWarning, match="cannot be included"):
        plan = campaign.plan(10, strategy="random", include=[*others, first.ids[0]])
    answer(campaign, plan)
    design = campaign.evidence().design.of_columns()
    assert (plan.ids[:3], len(plan)) == (others, 10)
    assert set(np.flatnonzero(design.certain)) == {*others, first.ids[0]}
    assert design.weights[design.certain] == pytest.approx(1)


def test_a_plan_may_hold_only_the_included_records(campaign):
    plan = campaign.plan(include=["7", 9.0])
    assert (plan.ids, plan.reserves, plan.strategy, plan.note) == ([7, 9], [], "hand", "")


def test_each_site_has_a_sheet_and_its_own_pending_share(campaign, tmp_path):
    plan = campaign.plan(120, strategy="random", by="site")
    paths = plan.write(tmp_path / "r.csv")
    assert [path.name for path in paths] == ["r-Leeds.csv", "r-St_Ives_2.csv", "r-York.csv"]
    assert [pl.read_csv(path)["site"].n_unique() for path in paths] == [1, 1, 1]
    answer(campaign, plan, pl.read_csv(paths[0])["id"].to_list())
    probability = campaign.evidence().design.of_columns().probability
    assert probability == pytest.approx(0.2 * (TRUTH["site"] == "Leeds").to_numpy())


def test_weights_are_unbiased_after_rounds_with_every_constraint():
    totals = []
    for seed in range(40):
        campaign = Campaign(TABLE, "ill", "id", random_state=seed, show="site")
        answer(campaign, campaign.plan(strategy="random", quotas={"ill": {"yes": 40, "no": 40}}))
        answer(campaign, campaign.plan(60, strategy="balanced", where={"age": ">60"}, by="site"))
        plan = campaign.plan(80, strategy=Balanced("site"), reserves=True)
        answer(campaign, plan, plan.ids + plan.reserves)
        totals.append(campaign.evidence().design.of_columns().weights @ TRUTH["lab"].to_numpy())
    assert np.mean(totals) == pytest.approx(TRUTH["lab"].sum(), abs=3 * np.std(totals) / 40**0.5)


def test_a_top_k_round_after_a_draw_is_not_counted_twice(campaign):
    class Oldest:
        name = "oldest"

        def utilities(self, state):
            return AGE + 0.0

    answer(campaign, campaign.plan(200, strategy="random"))
    answer(campaign, top := campaign.plan(120, strategy=Oldest()))
    design, old = campaign.evidence().design.of_columns(), AGE > 72
    assert (design.basis[top.ids] == Basis.CERTAIN).all()
    assert design.weights[old].sum() == pytest.approx(old.sum(), rel=0.1)


def test_columns_bought_in_different_rounds_have_their_own_probabilities(campaign):
    answer(campaign, first := campaign.plan(300, strategy="random", columns="LAB"))
    answer(campaign, campaign.plan(150, strategy="random", columns=["scan"]))
    design = campaign.evidence().design
    assert (first.columns, first.questions.columns) == (["lab"], ["id", "lab"])
    for mask, expected in (([0, 1, 0], 0.5), ([0, 0, 1], 0.25), ([0, 1, 1], 0.125)):
        assert design.of_columns(np.array(mask) == 1).probability == pytest.approx(expected)


def test_a_bundle_can_be_asked_by_its_name():
    campaign = Campaign(TABLE, "ill", "id", {"work-up = lab + scan": 7})
    plan = campaign.plan(3, strategy="random", columns="Work-up")
    assert (plan.columns, plan.cost) == (["lab", "scan"], 21)


def test_a_plan_shows_itself_briefly_and_as_a_frame():
    table = pd.DataFrame(TABLE.with_columns(id=pl.format("<b>{}", "id")).to_dict(as_series=False))
    plan = Campaign(table, "ill", "id").plan(300, strategy="random", split=2)
    frame = plan.to_frame()
    assert len(repr(plan)) < 100
    assert "&lt;b&gt;" in plan._repr_html_() and len(plan._repr_html_()) < 3000
    assert frame["id"].to_list() == plan.ids + plan.reserves
    assert frame.drop("id").row(1) == ("2", False, 2, 0.5)
    assert isinstance(plan.questions, pd.DataFrame) and plan.questions["id"].tolist() == plan.ids


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"where": {"site": "Hull"}}, "No record has 'Hull'"),
        ({"where": {"sight": "York"}}, "Did you mean 'site'"),
        ({"where": {"site": ">3"}}, "no numbers or dates"),
        ({"where": {"age": ">old"}}, "compared with 'old'"),
        ({"where": "site"}, "Give conditions"),
        ({"include": [9999]}, "no record '9999'"),
        ({"include": range(11)}, "11 records are to be included"),
        ({"include": range(5), "budget": 2}, "cost 5"),
        ({"quotas": {"site": {"York": 11}}}, "add up to 11"),
        ({"quotas": {"site": {"York": 1.5}}}, "whole number"),
        ({"quotas": {"York": 3}}, "values of one column"),
        ({"by": "ill"}, "label"),
        ({"columns": ["labs"]}, "Did you mean 'lab'"),
        ({"columns": []}, "empty"),
    ],
)
def test_a_bad_constraint_is_refused(campaign, options, message):
    with pytest.raises(AskwiseError, match=message):
        campaign.plan(10, strategy="random", **options)
    assert not campaign.plans


@pytest.mark.parametrize("way", ["answers", "refresh"])
def test_a_column_that_came_unasked_does_not_make_the_drawn_records_certain(campaign, way):
    if way == "refresh":
        campaign.refresh(TABLE.with_columns(TRUTH["scan"]))
    plan = campaign.plan(150, strategy="random", columns="lab")
    campaign.record(TRUTH[plan.ids].select("id", "lab", "scan"))
    assert campaign.evidence().design.of_columns().weights[plan.ids] == pytest.approx(4)


def test_withdrawn_records_are_neither_planned_nor_weighted(campaign):
    answer(campaign, first := campaign.plan(150, strategy="random"))
    gone = [first.ids[0], next(own for own in range(N) if own not in first.ids)]
    campaign.record({"id": gone, "status": ["withdrawn"] * 2})
    state = campaign.evidence()
    assert not np.isin(gone, state.rows).any()
    assert state.design.of_columns().weights.sum() == pytest.approx(4 * 149)
    assert gone[1] not in campaign.plan(N, strategy="random").ids


def test_a_condition_on_a_numeric_target_is_logged_by_its_bins():
    campaign = Campaign(TABLE, "age", "id", task="regression")
    answer(campaign, plan := campaign.plan(30, strategy="random", where={"age": ">=80"}))
    selection = campaign.evidence().design.selection
    assert AGE[plan.ids].min() >= 80
    assert not selection[:, 0].any() and selection[:, -1] == pytest.approx(30 / np.sum(AGE >= 80))


def test_a_coded_column_goes_by_its_labels_too():
    table = TABLE.with_columns(site=(pl.col("site") == "York").cast(int))
    codebook = Codebook({"site": Variable(kind="text", choices={"0": "Elsewhere", "1": "York"})})
    campaign = Campaign(table, "ill", "id", schema=Schema(codebook=codebook))
    order = {"where": {"site": "york"}, "quotas": {"site": {"York": 5}}, "by": "site"}
    plan = campaign.plan(strategy="random", **order)
    assert counts(plan, "site") == {("York",): 5}
    assert [path.name for path in plan.paths("r.csv")] == ["r-York.csv"]


def test_conditions_do_not_see_bought_values(campaign):
    answer(campaign, campaign.plan(100, strategy="random", columns="lab"))
    with pytest.raises(AskwiseError, match="whose values were bought"):
        campaign.plan(10, where={"lab": ">3"})
    half = Campaign(
        TABLE.with_columns(lab=TRUTH["lab"].clone().scatter(range(300), None)), "ill", "id"
    )
    answer(half, half.plan(100, strategy="random", columns="lab"))
    with pytest.warns(AskwiseWarning, match="count as blank"):
        assert min(half.plan(200, strategy="random", where={"lab": ">0"}).ids) >= 300
