import json

import numpy as np
import polars as pl
import pytest
from joblib import parallel_config
from sklearn.naive_bayes import GaussianNB

from askwise import AskwiseError, Campaign, backtest
from askwise.evaluation.backtesting import Backtest, compare, last_backtest
from askwise.evaluation.replay import Pool, Protocol, Replay
from askwise.metrics import METRICS
from askwise.strategies import Random
from tests.tables import buy, emptied, patients, started

QUICK = {"repeats": 2, "shares": (0.3, 1.0), "estimator": GaussianNB()}


@pytest.fixture(scope="module")
def campaign():
    return started(patients(900), known=300, costs={"lab": 5, "noise": 1})


@pytest.fixture(scope="module")
def result(campaign):
    return backtest(campaign, "surprise", **QUICK)


def test_every_strategy_gets_a_curve_from_nothing_to_everything(result):
    surprise, random = result.curves
    assert (surprise.strategy, random.strategy) == ("surprise", "random")
    assert result.shares == [0, 0.3, 1]
    assert surprise.quality[0] == random.quality[0]
    # Two thirds of the real rows have gaps, so about as many of the replayed ones do.
    assert random.records[-1] == pytest.approx(2 / 3 * result.replayed_rows, rel=0.15)
    assert random.records[1] == pytest.approx(0.3 * random.records[-1], abs=1)
    assert random.retention[1] is None and min(random.retention[::2]) > 0.8


def test_the_result_is_kept_with_the_campaign_outside_its_history(campaign, result, tmp_path):
    campaign.save(tmp_path / "study.askwise")
    loaded = Campaign.load(tmp_path / "study.askwise")
    assert last_backtest(loaded) == result
    assert Backtest.from_dict(json.loads(json.dumps(result.to_dict(), allow_nan=False))) == result
    assert len(loaded.status().history) == 1


def test_the_result_does_not_depend_on_n_jobs(campaign, result):
    with parallel_config(backend="threading"):
        assert backtest(campaign, "surprise", n_jobs=2, **QUICK) == result


def test_a_complete_table_is_replayed_with_chosen_columns_hidden():
    table = patients(400).drop("id")
    assert "no gaps" in backtest(table, target="y").summary
    found = backtest(table, [Random(), Random()], target="y", hide="LAB", metric="auc", **QUICK)
    assert [curve.strategy for curve in found.curves] == ["random 2", "random"]
    nothing, _, everything = (point.value for point in found.curves[0].quality)
    assert nothing < 0.7 and everything > 0.85


def test_without_complete_rows_it_says_what_it_lacks_and_gives_no_score():
    table = patients(30).drop("id")
    for at, name in enumerate(["age", "lab", "noise"]):
        table = emptied(table, np.arange(30) % 3 == at, [name])
    found = backtest(table, target="y")
    assert found.declined and not found.curves
    assert "needs 60 rows" in found.summary and "has 0" in found.summary


def unlike(rate_if_ill):
    truth = patients(3000)
    rate = np.where(truth["y"] == "ill", rate_if_ill, 0.3)
    return Campaign(emptied(truth, np.random.default_rng(0).random(3000) > rate), "y", "id")


def test_complete_rows_that_lack_a_class_are_weighted_to_match():
    pool = Pool.of(unlike(0.08), None)
    assert pool.known.unlike and pool.objection() is None
    split, ill = pool.split(0, 0), np.mean(pool.state.y == 0)
    assert np.mean(split.campaign.evidence().y == 0) == pytest.approx(ill, abs=0.01)
    assert np.average(split.test_y == 0, weights=split.test_weight) == pytest.approx(ill)
    ids = pl.concat([split.truth["id"], split.test_table["id"]])
    assert ids.is_unique().all()


@pytest.mark.parametrize("rate_if_ill", [0, 0.012])
def test_it_declines_when_weights_cannot_make_up_for_it(rate_if_ill):
    found = backtest(unlike(rate_if_ill))
    assert found.declined and "Class 'ill' is" in found.summary


def test_complete_rows_of_real_patients_are_too_healthy(real_data):
    found = backtest(real_data / "support2.csv.gz", target="target")
    assert found.declined and "5% of the complete rows and 26% of all" in found.summary


@pytest.mark.parametrize(("name", "sign"), [("log_loss", 1), ("accuracy", -1)])
def test_the_saving_is_against_random_picks_and_only_if_they_gain(campaign, name, sign):
    def saved(random):
        curves = {"mine": [0.9, 0.6, 0.5, 0.4, 0.1], "random": random}
        replays = {
            key: [Replay(sign * np.array(curve), [0] * 5, np.ones(3))] * 2
            for key, curve in curves.items()
        }
        rules = Protocol((0.1, 0.2, 0.4, 1), METRICS[name], None, 1)
        return compare(replays, rules, Pool.of(campaign, None), 100).curves[0].saving

    assert saved([0.9, 0.8, 0.7, 0.5, 0.1]).value == pytest.approx(2)
    assert saved([0.9] * 5) is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"strategies": "best"}, "not a strategy"),
        ({"shares": (0.5, 0.2)}, "must rise"),
        ({"repeats": 1}, "2 repeats"),
        ({"hide": 1.5}, "between 0 and 1"),
        ({"hide": "labs"}, "Did you mean 'lab'"),
        ({"target": "y"}, "either a Campaign"),
        ({"positive": "dead"}, "no class 'dead'"),
    ],
)
def test_mistakes_are_named(campaign, options, message):
    with pytest.raises(AskwiseError, match=message):
        backtest(campaign, **options)


@pytest.mark.parametrize("close", [True, False])
def test_it_declines_while_a_column_has_not_come_back(close):
    truth = patients(400)
    campaign = started(truth)
    campaign.record(truth[campaign.plan(200).ids].select("id", "noise"), close=close)
    result = backtest(campaign, **QUICK)
    assert result.declined and "'lab'" in result.summary


def test_a_column_no_longer_asked_for_is_not_replayed():
    truth = patients(400)
    campaign = buy(started(truth), truth, 200, "random")
    campaign.amend(ask=["noise"])
    split = Pool.of(campaign, None).split(0, 0)
    for table in (split.campaign.table, split.truth, split.test_table):
        assert table["lab"].null_count() == len(table)


def test_the_top_tenth_stays_under_its_ceiling():
    campaign = started(patients(400), known=200)
    result = backtest(campaign, "random", metric="top_tenth", **QUICK)
    ceiling = 0.1 * 400 / campaign.status().classes["ill"]
    assert max(point.high for point in result.curves[0].quality) <= ceiling + 1e-9


def test_a_result_is_stale_once_the_campaign_moves_on():
    campaign = started(patients(400), known=200)
    result = backtest(campaign, "random", **QUICK)
    campaign.plan(10, strategy="random")
    assert last_backtest(campaign) is None
    campaign.undo()
    assert last_backtest(campaign) == result


def test_each_repeat_is_paired_with_random_picks_on_its_split(result):
    rows = result.to_frame().filter(share=0.3)
    own, random = (rows.filter(strategy=name) for name in ("surprise", "random"))
    assert own["difference"].to_list() == (own["log_loss"] - random["log_loss"]).to_list()
    assert result.curves[0].lead[1].value == pytest.approx(-own["difference"].mean())
    assert own["log_loss"].mean() == pytest.approx(result.curves[0].quality[1].value)
