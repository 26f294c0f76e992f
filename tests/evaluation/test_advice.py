import json

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score

from askwise import AskwiseError, Campaign, Costs, GapClassifier, advise, backtest, metrics
from askwise.data import random_gaps
from askwise.evaluation import subsampling
from askwise.serving.training import train_campaign
from tests.tables import BOUGHT, buy, emptied, patients, started

QUICK = {"effort": 0.1}


@pytest.fixture(scope="module")
def campaign():
    truth = patients(1200, age=2.0)
    costs = Costs(record=1, columns={"lab": 4, "noise": 5})
    return buy(buy(started(truth, costs=costs), truth, 100), truth, 250)


@pytest.fixture(scope="module")
def advice(campaign):
    return advise(campaign, every_round=True, **QUICK)


def test_the_interval_holds_the_figure_of_new_records(campaign, advice):
    truth = true_loss(campaign, patients(5000, seed=1, age=2.0))
    assert advice.judged_on == "complete records"
    assert advice.quality.low < truth < advice.quality.high < truth + 0.15


def test_the_rounds_show_what_the_money_bought(advice):
    assert [(r.round, r.completed, r.spent) for r in advice.rounds] == [
        (0, 0, 0),
        (1, 100, 1000),
        (2, 350, 3500),
    ]
    first, *_, last = (r.quality.value for r in advice.rounds)
    assert advice.gained.value == pytest.approx(first - last) and advice.gained.low > 0.1
    assert advice.next_round.records == 250 and 250 * 5 < advice.next_round.cost <= 2500
    assert json.loads(json.dumps(advice.to_dict(), allow_nan=False))["verdict"] == advice.verdict


def test_a_useless_column_is_dropped_and_a_useful_one_kept(advice):
    found = [(c.name, c.price, c.verdict) for c in advice.columns]
    assert found == [("lab", 4, "keep"), ("noise", 5, "drop")]


def test_many_useless_columns_get_no_credit_for_being_present():
    junk = pl.DataFrame(np.random.default_rng(1).normal(size=(600, 6)))
    truth = patients(600).hstack(junk)
    table = emptied(truth, np.ones(600, bool), [*BOUGHT, *junk.columns])
    lab, *others = advise(buy(Campaign(table, "y", "id"), truth, 250), **QUICK).columns
    assert (lab.name, lab.verdict) == ("lab", "keep")
    assert {column.verdict for column in others} == {"drop"}
    assert sum(column.worth.value for column in others) < 0.1 * lab.worth.value


def test_too_many_columns_are_not_weighed(campaign, monkeypatch):
    monkeypatch.setattr("askwise.evaluation.advice.MOST_BUNDLES", 1)
    advice = advise(campaign, **QUICK)
    assert advice.columns == []
    assert "bundle" in advice.notes[-1]


def test_it_stops_once_the_column_is_learned(advice):
    assert advice.verdict == "stop"
    assert advice.next_round.gain.value < advice.next_round.needed


def test_it_goes_on_while_the_model_improves_unless_quality_is_worth_little():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 30))
    truth = pl.DataFrame(X).with_columns(id=np.arange(2000), y=X.sum(axis=1) > 0)
    campaign = Campaign(emptied(truth, np.ones(2000, bool), truth.columns[1:30]), "y", "id")
    buy(campaign, truth, 120, "random")
    assert advise(campaign, **QUICK).verdict == "go on"
    thrifty = advise(campaign, worth=2.0, **QUICK)
    assert (thrifty.verdict, thrifty.next_round.needed) == ("stop", pytest.approx(0.6))


def test_before_any_value_of_a_column_is_seen_it_invents_no_gain():
    found = advise(started(patients(300)), "accuracy", **QUICK)
    assert (found.verdict, found.judged_on) == ("too early to tell", "records with gaps")
    assert "'lab', 'noise'" in found.reason
    assert found.next_round.gain is found.gained is None and not found.columns


def test_buy_nothing_when_scattered_gaps_leave_enough():
    table = patients(2000).drop("id")
    for name, gaps in zip(
        table.columns, random_gaps((3, 2000), 0.2, np.random.default_rng(0)), strict=False
    ):
        table = emptied(table, gaps, [name])
    assert advise(Campaign(table, "y"), **QUICK).verdict == "buy nothing"


def test_buy_nothing_when_the_known_columns_tell_all():
    truth = patients(400).with_columns(y=pl.col("age") > 0, age=pl.col("age").sign())
    found = advise(started(truth), **QUICK)
    assert found.verdict == "buy nothing" and "perfect model" in found.reason


def test_complete_rows_of_one_class_are_not_judged_on():
    truth = patients(300)
    campaign = Campaign(emptied(truth, (truth["y"] == "ill").to_numpy()), "y", "id")
    found = advise(campaign, "auc", **QUICK)
    assert (found.verdict, found.judged_on) == ("too early to tell", "records with gaps")


def true_loss(campaign, new):
    y = (new["y"] == "well").to_numpy().astype(int)
    return metrics.log_loss(y, campaign.fit(**QUICK).predict_proba(new))


@pytest.mark.parametrize(
    ("ask", "close"), [(["noise"], True), (BOUGHT, True), (BOUGHT, False)], ids=str
)
def test_it_does_not_stop_before_a_column_has_come_back(ask, close):
    truth = patients(600)
    campaign = started(truth, ask=ask)
    campaign.record(truth[campaign.plan(300).ids].select("id", "noise"), close=close)
    campaign.amend(ask=BOUGHT)
    found = advise(campaign, **QUICK)
    assert (found.verdict, found.next_round.gain) == ("too early to tell", None)
    assert "'lab'" in found.reason


def test_a_column_that_never_comes_does_not_hide_the_gain_from_the_others():
    X = np.random.default_rng(0).normal(size=(2000, 30))
    truth = pl.DataFrame(X).with_columns(id=np.arange(2000), y=X.sum(axis=1) > 0)
    table = emptied(truth, np.ones(2000, bool), truth.columns[1:30])
    campaign = buy(Campaign(table, "y", "id", add_columns=["never"]), truth, 120, "random")
    assert advise(campaign, **QUICK).verdict == "go on"


def test_a_column_that_stays_blank_for_two_rounds_is_not_waited_for():
    truth = patients(1200)
    campaign = buy(started(truth, add_columns=["never"]), truth, 400, "random")
    assert advise(campaign, **QUICK).verdict == "too early to tell"
    assert advise(buy(campaign, truth, 200, "random"), **QUICK).verdict == "stop"


def test_a_column_that_nobody_knows_is_not_waited_for():
    truth = patients(600).with_columns(noise=pl.lit("unknown"))
    found = advise(buy(started(patients(600)), truth, 300), **QUICK)
    assert found.judged_on == "complete records" and found.next_round.gain is not None


def test_a_column_no_longer_asked_for_is_left_out_of_the_quality():
    truth = patients(600)
    campaign = buy(started(truth), truth, 300)
    campaign.amend(ask=["noise"])
    loss = true_loss(campaign, emptied(patients(3000, seed=1), np.ones(3000, bool), ["lab"]))
    assert advise(campaign, **QUICK).quality.value == pytest.approx(loss, abs=0.1)


def test_the_top_tenth_stays_under_its_ceiling():
    truth = patients(1000)
    campaign = buy(started(truth), truth, 60)
    # New records may hold a slightly smaller share of positives.
    ceiling = 0.1 / ((truth["y"] == "ill").mean() - 0.03)
    assert advise(campaign, "top_tenth", **QUICK).quality.high < ceiling
    trained = train_campaign(campaign, model=GapClassifier(**QUICK))
    assert trained.estimate.model["top_tenth"].high < ceiling


def test_a_tiny_table_gets_no_figure():
    found = advise(started(patients(12)))
    assert (found.verdict, found.quality, found.next_round.records) == (
        "too early to tell",
        None,
        12,
    )


def test_one_positive_gives_no_figure_for_the_top_tenth():
    truth = patients(30).with_columns(y=pl.Series(["a"] * 15 + ["b"] * 14 + ["c"]))
    assert advise(started(truth), "top_tenth").quality is None
    assert "'b'" in advise(started(truth), "top_tenth", positive="B", **QUICK).notes[1]


def test_the_verdict_when_no_round_can_be_planned():
    truth = patients(12)
    assert advise(started(truth, known=12)).verdict == "buy nothing"
    assert advise(buy(started(truth), truth, 12, "random")).verdict == "stop"
    assert advise(buy(started(truth, budget=7), truth, 5, "random")).next_round.records == 2
    assert "budget" in advise(buy(started(truth, budget=5), truth, 5, "random")).reason
    waiting = started(truth)
    waiting.plan(12, strategy="random")
    assert "due from 12 records" in advise(waiting).reason


@pytest.mark.parametrize("options", [{"rows": 0}, {"worth": -1}, {"metric": "f7"}, {"seed": -1}])
def test_mistakes_are_named(campaign, options):
    with pytest.raises(AskwiseError, match=next(iter(options))):
        advise(campaign, **options)


def test_the_panel_leaves_out_what_is_dropped(advice):
    assert (advice.panel.columns, advice.panel.cost, advice.panel.full_cost) == (["lab"], 5, 10)


def test_a_notebook_shows_the_verdict_and_the_curve_with_its_forecast(advice):
    frame = advice.to_frame()
    assert frame["spent"].to_list() == [0, 1000, 3500, 3500 + advice.next_round.cost]
    assert frame["forecast"].to_list() == [False, False, False, True]
    assert frame["log_loss"][-2] - frame["log_loss"][-1] == pytest.approx(
        advice.next_round.gain.value
    )
    assert advice.reason in repr(advice) and "<table" in advice._repr_html_()


def test_losses_turn_the_gain_into_money(campaign):
    losses = {"ill": 4000, "well": 1000}
    few, many = (advise(campaign, losses=losses, volume=n, **QUICK) for n in (10, 10**6))
    assert (few.metric, few.verdict, many.verdict) == ("cost", "stop", "go on")
    assert many.next_round.value.value == pytest.approx(10**6 * many.next_round.gain.value)
    new = patients(5000, seed=1, age=2.0)
    ill, treated = (
        (new["y"] == "ill").to_numpy(),
        campaign.fit(**QUICK).predict_proba(new)[:, 0] > 0.2,
    )
    assert (
        few.quality.low
        < (4000 * (ill & ~treated) + 1000 * (~ill & treated)).mean()
        < few.quality.high
    )


def test_it_judges_the_users_estimator_by_a_scikit_learn_metric(campaign):
    found = advise(campaign, "average_precision", estimator=LogisticRegression())
    new = patients(5000, seed=1, age=2.0)
    risk = campaign.fit(LogisticRegression()).predict_proba(new)[:, 0]
    assert found.quality.low < average_precision_score(new["y"] == "ill", risk) < found.quality.high


def test_train_gives_the_same_figure(campaign, advice):
    trained = train_campaign(campaign, model=GapClassifier(**QUICK))
    assert trained.estimate.model["log_loss"] == advice.quality


def visits(people=100):
    """Five visits of each person, whose label is random and whose values hardly change."""
    rng = np.random.default_rng(0)
    values = rng.normal(size=(people, 3)).repeat(5, axis=0) + rng.normal(0, 0.01, (5 * people, 3))
    return pl.DataFrame(values, ["age", *BOUGHT]).with_columns(
        id=np.arange(5 * people),
        person=np.arange(people).repeat(5),
        y=rng.integers(2, size=people).repeat(5),
    )


def test_a_persons_visits_do_not_judge_each_other():
    truth = visits()
    campaign = buy(started(truth, group="person"), truth, 300, "random")
    found = advise(campaign, "accuracy", **QUICK).quality
    assert found.low < 0.55 and found.value < 0.62
    replayed = backtest(campaign, "random", metric="accuracy", shares=[1], repeats=3)
    assert replayed.curves[0].quality[-1].value < 0.65


def test_a_number_is_judged_by_its_error_and_replayed():
    def priced(rows, seed):
        table = patients(rows, seed)
        return table.with_columns(
            y=100 * (table["age"] + 2 * table["lab"] + patients(rows, 9)["age"])
        )

    truth, new = priced(600, 0), priced(3000, 1)
    campaign = buy(started(truth), truth, 200)
    found = advise(campaign, **QUICK)
    error = np.sqrt(np.mean((campaign.fit(**QUICK).predict(new) - new["y"].to_numpy()) ** 2))
    assert found.metric == "rmse" and found.quality.low < error < found.quality.high
    assert found.gained.low > 50 and found.columns[0].name == "lab"
    nothing, everything = backtest(campaign, "surprise", shares=[1], repeats=2).curves[0].quality
    assert everything.value < 0.7 * nothing.value


def test_a_round_is_judged_at_the_price_that_choosing_columns_gives():
    truth = patients(3000)
    campaign = buy(started(truth, costs={"lab": 1, "noise": 30}), truth, 100, "random")
    coming = advise(campaign, **QUICK).next_round
    assert coming.saving > 1 and coming.cost < 0.5 * 31 * coming.records
    assert campaign.plan(coming.records, columns="auto").cost == pytest.approx(coming.cost, rel=0.3)


def test_chosen_columns_are_judged_while_whole_records_are_few(demo_folder):
    campaign = Campaign.load(demo_folder / "study.askwise")
    found = advise(campaign, **QUICK)
    assert found.judged_on == "records with the chosen columns"
    assert found.gained.value > 0 and found.next_round.gain is not None


@pytest.mark.parametrize(
    ("limit", "size", "cut"),
    [("CELLS", 720, "a model at effort 0.2."), ("MOST_ROWS", 600, " of the 1,200 rows.")],
)
def test_a_large_table_gets_a_quicker_model_but_training_judges_its_own(
    campaign, monkeypatch, limit, size, cut
):
    full = advise(campaign)
    monkeypatch.setattr(subsampling, limit, size)
    quick, trained = advise(campaign), train_campaign(campaign)
    assert cut in " ".join(quick.notes) and "save time" not in " ".join(full.notes + trained.notes)
    assert quick.quality.value != full.quality.value
    assert full.quality.low < quick.quality.value < full.quality.high
    assert trained.estimate.model["log_loss"] == full.quality


def test_an_effort_out_of_range_is_refused_before_it_is_cut(campaign, monkeypatch):
    monkeypatch.setattr(subsampling, "CELLS", 100)
    with pytest.raises(AskwiseError, match=r"to 10, not 11\."):
        advise(campaign, effort=11)
