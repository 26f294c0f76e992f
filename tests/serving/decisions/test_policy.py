import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from askwise import (
    AskwiseError,
    Campaign,
    Costs,
    GapClassifier,
    GapRegressor,
    load_model,
    save_model,
    suggest,
)
from askwise.serving import score
from askwise.serving.decisions import Policy
from tests.weather import blanked

LOSSES = {"ill": 400, "well": 100}
TESTS = ("scan", "swab", "probe")
EAST = {"ward": "east"}


def step(model, record, costs, losses=LOSSES, **options):
    return suggest(model, record, costs=costs, losses=losses, **options).row(0, named=True)


def only(test, price):
    """The other tests cannot be afforded, and so stay unasked."""
    return dict.fromkeys(TESTS, 1e6) | {test: price}


def test_the_saving_is_that_of_bayes_rule(model):
    # Treating everyone loses 0.7 x 100. After a scan, 0.3 x 0.1 x 400 + 0.7 x 0.1 x 100 is left.
    answer = step(model, EAST, only("scan", 10))
    assert (answer["suggestion"], answer["prediction"], answer["cost"]) == ("scan", "ill", 10)
    assert answer["probability_ill"] == pytest.approx(0.3, abs=0.04)
    assert answer["expected_loss"] == pytest.approx(70, abs=3)
    assert answer["expected_saving"] == pytest.approx(70 - 19 - 10, abs=7)


def test_a_test_is_not_ordered_above_its_value_or_if_no_result_changes_the_decision(model):
    dear = step(model, EAST, only("scan", 65))
    assert (dear["suggestion"], dear["cost"], dear["expected_saving"]) == (None, 0, 0)
    assert (
        step(model, EAST | {"scan": "dark", "probe": "unknown"}, {"swab": 0})["suggestion"] is None
    )


def test_a_pair_of_classes_can_have_its_own_loss(model):
    answer = step(model, EAST, only("scan", 1e6), LOSSES | {("ill", "ill"): 300})
    assert answer["prediction"] == "well"
    assert answer["expected_loss"] == pytest.approx(400 * answer["probability_ill"])


@pytest.mark.parametrize("losses", [LOSSES, None])
@pytest.mark.parametrize("word", ["unknown", "Not measured", " QNS", "n/a", "not-done"])
def test_a_word_for_a_gap_came_back_empty_and_a_blank_is_not_asked_yet(model, losses, word):
    known = EAST | {"scan": "clear", "swab": 1.0}  # odds of 3/7 x 1/9 x 7/3 = 1/9
    records = [known | {"probe": cell} for cell in (word, None, "NA", "")]
    result = suggest(model, records, costs={"probe": 1, "*": 1}, losses=losses)
    assert result["suggestion"].to_list() == [None, "probe", "probe", "probe"]
    risks = np.where(
        result["prediction"] == "ill", result["probability"], 1 - result["probability"]
    )
    assert risks[0] == pytest.approx(model.predict_proba(known)[0, 0])
    assert risks[0] == pytest.approx(score(model, records[0])["probability_ill"][0])
    assert risks[1:] == pytest.approx([0.1] * 3, abs=0.04)
    assert risks[0] > 0.2


def test_an_empty_result_keeps_its_weight_while_other_tests_are_open(model):
    answer = step(model, EAST | {"probe": "unknown"}, only("probe", 1))
    diluted, exact = model.predict_proba(EAST)[0, 0], 0.3 * 0.6 / (0.3 * 0.6 + 0.7 * 0.1)
    assert diluted + 0.05 < answer["probability_ill"] < exact + 0.05


def test_a_word_among_categories_is_a_gap_unless_the_training_table_had_it(model, clinic):
    assert step(model, EAST | {"scan": "Unknown"}, only("scan", 1))["suggestion"] is None
    table = clinic[:600].select(pl.col("scan").replace("dark", "unknown"))
    other = GapClassifier(effort=0.1).fit(table, clinic["state"][:600])
    assert step(other, {"scan": "unknown"}, {"scan": 1})["probability_ill"] > 0.6


def test_a_test_that_often_comes_back_empty_is_worth_less():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=1500)
    X = np.c_[y, np.where(rng.random(1500) < 0.7, np.nan, y), rng.random(1500)]
    model, record = GapClassifier(effort=0.3).fit(X, y), {"x2": 0.5}
    prices = [{"x0": 1, "x1": 1e6}, {"x0": 1e6, "x1": 1}]
    sure, flaky = (step(model, record, own, {0: 100, 1: 100})["expected_saving"] for own in prices)
    assert (sure, flaky) == pytest.approx((49, 14), abs=6)


def test_a_campaigns_open_cells_do_not_count_as_empty(clinic):
    table = clinic[:1500].drop("probe")
    campaign = Campaign(blanked(table, "scan"), "state", "id", {"scan": 10}, ask=["scan"])
    campaign.record(
        table.select("id", "scan").filter(pl.col("id").is_in(campaign.plan(rows=300).ids))
    )
    answer = step(campaign.fit(effort=0.1), EAST | {"swab": 1.0}, None)
    assert answer["suggestion"] == "scan"
    assert answer["expected_saving"] > 8  # 15 by Bayes' rule


def test_tests_that_tell_nothing_alone_are_ordered_if_they_pay_together():
    X = np.random.default_rng(0).integers(2, size=(1500, 4)).astype(float)
    model = GapClassifier(effort=0.5).fit(X, X[:, 1] != X[:, 2])
    policy = Policy(model, {"*": 5}, {True: 100, False: 100})
    evaluation = policy.evaluate(X[:40], X[:40, 1] != X[:40, 2])
    assert evaluation.ordered == {"x1": 1, "x2": 1, "x0": 0, "x3": 0}
    assert evaluation.bills["policy"].total == 10


def test_a_shared_cost_is_paid_once_and_a_contact_with_each_order(model):
    draw = {"draw = scan + swab": 20, "scan": 2, "swab": 1}
    record = EAST | {"probe": 1}
    assert step(model, record, draw)["cost"] == 22
    assert step(model, record | {"swab": 1.0}, draw)["cost"] == 2
    assert step(model, record | {"swab": 1.0}, draw | {"record": 3})["cost"] == 5


def test_with_a_price_per_contact_the_tests_of_a_plan_are_ordered_at_once(model):
    answer = step(model, EAST, {"record": 10, "*": 0.01})
    assert {"scan", "probe"} <= set(answer["suggestion"].split(" + "))


def test_a_bundle_goes_by_its_name_and_an_unpriced_column_is_not_ordered(model):
    answer = step(model, EAST, Costs(bundles={TESTS[:2]: 5}, names={"visit": TESTS[:2]}))
    assert (answer["suggestion"], answer["cost"]) == ("visit", 5)
    assert step(model, EAST, {"ward": 1})["suggestion"] is None


def test_a_cap_and_a_budget_are_never_exceeded(model, new):
    prices, table = {"scan": 10, "swab": 1, "probe": 1e6}, blanked(new, "scan", "probe")
    assert step(model, EAST, prices, cap=9.99)["suggestion"] == "swab"
    assert step(model, EAST, prices, cap=0.5)["suggestion"] is None
    free, tight = (
        suggest(model, table, costs=prices, losses=LOSSES, budget=b) for b in (None, 205)
    )
    assert tight["cost"].sum() == 200
    assert tight["expected_saving"].sum() == pytest.approx(free["expected_saving"].top_k(20).sum())


def test_an_answer_depends_neither_on_the_batch_nor_on_saving_the_model(model, new, tmp_path):
    table, prices = blanked(new[:6], "scan", "probe"), dict.fromkeys(TESTS, 3)
    save_model(model, tmp_path / "clinic.model")
    policy = Policy(load_model(tmp_path / "clinic.model"), prices, LOSSES)
    together = Policy(model, prices, LOSSES).suggest(table)
    assert_frame_equal(pl.concat(map(policy.suggest, table.to_dicts())), together, rel_tol=1e-4)
    assert policy.suggest(table[:0]).columns == together.columns


def test_among_many_classes_the_test_is_the_one_that_tells_the_dear_errors_apart():
    rng = np.random.default_rng(0)
    y = rng.integers(4, size=800)
    table = pl.DataFrame({"high": y // 2, "odd": y % 2, "noise": rng.random(800)})
    model, pairs = GapClassifier(effort=0.3).fit(table, y), list(np.ndindex(4, 4))
    for name, side in ("high", lambda c: c // 2), ("odd", lambda c: c % 2):
        losses = {(a, b): 100 if side(a) != side(b) else float(a != b) for a, b in pairs}
        assert step(model, {"noise": 0.5}, {"high": 5, "odd": 5}, losses)["suggestion"] == name


def test_for_a_number_the_value_is_the_fall_in_absolute_error():
    rng = np.random.default_rng(0)
    table = pl.DataFrame(rng.normal(size=(1200, 3)), ["free", "strong", "noise"])
    y = table["free"] + 3 * table["strong"] + rng.normal(size=1200)
    model, record = GapRegressor(effort=0.3).fit(table, y), {"free": 1.0}
    before, after = 10 * np.sqrt(2 / np.pi) * np.sqrt([10, 1])
    answer = step(model, record, {"strong": 2, "noise": 2}, 10)
    assert answer["suggestion"] == "strong"
    assert answer["prediction"] == pytest.approx(1, abs=0.7)
    assert answer["expected_loss"] == pytest.approx(before, rel=0.2)
    assert answer["expected_saving"] == pytest.approx(before - after - 2, rel=0.3)
    assert step(model, record, {"strong": 24, "noise": 2}, 10)["suggestion"] is None
    assert suggest(model, record)["suggestion"][0] == "strong"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"costs": None}, "prices of the tests"),
        ({"losses": {"ill": 1}}, "'well'"),
        ({"losses": LOSSES | {"il": 1}}, "no class 'il'"),
        ({"losses": 5}, "for each class"),
        ({"min_gain": 0.1}, "least gain"),
        ({"cap": -1}, "cap"),
        ({"examples": [EAST]}, "no examples"),
    ],
)
def test_a_mistake_is_named(model, options, message):
    with pytest.raises(AskwiseError, match=message):
        suggest(model, EAST, **{"costs": {"scan": 1}, "losses": LOSSES} | options)


def test_the_mean_risk_of_applicants_whose_check_is_not_ordered_is_their_rate(real_data):
    table = pl.read_csv(real_data / "hmeq.csv.gz", infer_schema_length=None)
    table = table.sample(fraction=1, shuffle=True, seed=0)
    model = GapClassifier(effort=0.3).fit(table[1500:].drop("target"), table["target"][1500:])
    applicants, rate = blanked(table[:1500], "DEBTINC"), table["target"][:1500].mean()
    result = suggest(model, applicants, costs={"DEBTINC": 1.5e6}, losses={1: 4000, 0: 1000})
    assert result["probability_1"].mean() == pytest.approx(rate, abs=0.02)
    assert not result["suggestion"].count()


def test_many_columns_that_repeat_each_other_do_not_hide_what_a_number_still_lacks():
    rng = np.random.default_rng(0)
    known, lacking = rng.normal(size=(2, 600, 1))
    X = np.c_[lacking, known + 0.05 * rng.normal(size=(600, 40))]
    model = GapRegressor(effort=0.2).fit(X, (known + lacking)[:, 0])
    records = pl.DataFrame(X[:40], model.encoder_.names).with_columns(x0=None)
    for losses in 10, None:
        assert suggest(model, records, costs={"*": 1}, losses=losses)["suggestion"].count() >= 38


def test_a_campaigns_model_keeps_the_two_kinds_of_blank_apart(clinic):
    table = clinic[:1200].drop("scan", "swab")
    campaign = Campaign(blanked(table, "probe"), "state", "id", {"probe": 1e6})
    bought = table.filter(pl.col("id").is_in(campaign.plan(rows=600, strategy="random").ids))
    campaign.record(bought.select("id", pl.col("probe").cast(pl.String).fill_null("unknown")))
    model = campaign.fit(effort=0.1)
    unasked, empty = (step(model, EAST | {"probe": cell}, None) for cell in (None, "unknown"))
    assert unasked["probability_ill"] == pytest.approx(0.3, abs=0.06)
    assert 0.45 < empty["probability_ill"] < 0.8  # 0.72 by Bayes' rule


def test_among_decisions_of_equal_loss_the_likeliest_class_is_taken(model):
    assert step(model, EAST, only("scan", 1), {"ill": 0, "well": 0})["prediction"] == "well"
