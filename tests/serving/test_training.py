import numpy as np
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.metrics import precision_score, recall_score
from sklearn.model_selection import TimeSeriesSplit

from askwise import (
    AskwiseError,
    AskwiseWarning,
    Campaign,
    GapClassifier,
    LearnPPMFClassifier,
    Schema,
)
from askwise.data import Target
from askwise.evaluation import ValidationSet
from askwise.models.origin import Origin
from askwise.serving import Estimate, train, train_campaign
from tests.weather import weather

QUICK = GapClassifier(effort=0.1)


def noisy(rows, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 4))
    y = X[:, :3].sum(axis=1) + rng.logistic(size=rows) > 1
    return pl.DataFrame(X, list("abcd")).with_columns(y=y)


@pytest.mark.parametrize(
    "model", [QUICK, LearnPPMFClassifier(n_estimators=20)], ids=["gap", "learnpp"]
)
@pytest.mark.filterwarnings("ignore::askwise.AskwiseWarning")
def test_the_estimate_agrees_with_fresh_records(model):
    table, fresh = noisy(800, 0), noisy(5000, 1)
    trained = train(table, "y", model=model)
    figures = trained.estimate
    truth = trained.model.score(fresh.drop("y"), fresh["y"])
    assert figures.model["accuracy"].value == pytest.approx(truth, abs=0.04)
    assert figures.guessing["accuracy"] == pytest.approx(1 - table["y"].mean())
    losses = [figures.with_more_gaps[share]["log_loss"] for share in (0.1, 0.3, 0.5)]
    assert figures.model["log_loss"].value < losses[0] < losses[1] < losses[2]
    assert (figures.calibration.error < 0.08) == (model is QUICK)  # votes are no probabilities
    assert not hasattr(model, "member_")


@pytest.mark.parametrize("role", ["group", "id_column"])
def test_copies_of_a_record_cannot_vouch_for_each_other(role):
    rng = np.random.default_rng(0)
    patients = pl.DataFrame(rng.normal(size=(60, 8))).with_columns(y=rng.integers(2, size=60))
    visits = pl.concat([patients.with_row_index("patient")] * 8)
    visits = visits.with_columns(day=rng.normal(size=visits.height))  # so that no rows are equal
    leaky = train(visits.drop("patient"), "y", model=QUICK).estimate.model["accuracy"]
    sound = train(visits, "y", model=QUICK, **{role: "patient"})
    assert leaky.low > 0.75 > sound.estimate.model["accuracy"].value
    assert "patient" not in sound.model.encoder_.names


@pytest.mark.parametrize("name", ["askwise_id", "patient"])
def test_an_export_for_training_is_grouped_by_its_ids_without_being_told(name):
    first = noisy(60, 0).with_columns(pl.int_range(60).alias(name))
    export = pl.concat([first, first[::3]]).with_columns(askwise_weight=1.0)
    trained = train(export, "y", model=QUICK)
    assert f"{name} stayed in one fold" in trained.notes[-1]
    assert trained.model.encoder_.names == list("abcd")


def test_weights_count_and_are_no_feature():
    table = noisy(600, 0).with_columns(askwise_weight=pl.when("y").then(9.0).otherwise(1.0))
    trained = train(table, "y", model=QUICK)
    share = np.average(table["y"], weights=table["askwise_weight"])
    assert trained.model.encoder_.inputs == tuple("abcd")
    assert trained.model.predictions(np.full((1, 4), np.nan))[0, 1] == pytest.approx(
        share, abs=0.04
    )
    assert trained.estimate.guessing["accuracy"] == pytest.approx(share)


def test_an_id_that_gives_the_label_away_is_not_learned():
    table = noisy(200, 0).sort("y").with_row_index("number")
    trained = train(table, "y", id_column="Number", model=QUICK)
    plain = train(table.drop("number"), "y", model=QUICK)
    assert trained.estimate == plain.estimate
    assert trained.model.origin_ == Origin("y", "number", positive=True)


def test_a_missing_code_in_the_target_means_no_label():
    table = weather(60).with_columns(weather(60)["day"].scatter([3, 4], "?"))
    model = GapClassifier(effort=0.1, schema=Schema(missing={"day": "?"}))
    trained = train(table, "day", id_column="station", model=model)
    assert (trained.rows, trained.unlabelled) == (58, 2)
    assert trained.model.classes_.tolist() == ["hot", "mild"]


def test_a_handful_of_rows_gives_a_model_and_no_estimate():
    trained = train({"a": [1, 2, 3, 4], "y": [0, 0, 1, 1]}, "y", model=QUICK)
    assert trained.estimate is None
    assert "too few" in trained.notes[0]


def test_learnpp_warns_when_one_column_carries_the_signal():
    table = weather().drop("feels", "station")
    with pytest.warns(AskwiseWarning, match="temp"):
        train(table, "day", model=LearnPPMFClassifier(n_estimators=10))


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"y": pl.lit("pass")}, {}, "only one class"),
        ({"y": pl.col("a")}, {"positive": "1"}, "no positive class"),
        ({}, {"model": QUICK, "task": "regression"}, "is for classification"),
        ({"askwise_status": pl.lit("completed")}, {}, "Train on the campaign"),
        ({"site": pl.lit("north")}, {"split_by": "site"}, "no numbers or dates"),
        ({"year": 2020}, {"split_by": "year"}, "none is later"),
        ({}, {"split_by": "a", "cv": 3}, "not both"),
        ({}, {"cv": 1}, "from 2"),
        ({}, {"cv": "latest"}, "a splitter"),
        ({"askwise_weight": -1}, {}, "row 1, column 'askwise_weight'"),
        ({"askwise_weight": pl.col("y")}, {}, "only one class"),
        ({"site": 1}, {"group": "site"}, "same 'site'"),
        ({}, {"group": "y"}, "is the target"),
        ({}, {"positive": "maybe"}, "no class 'maybe'"),
    ],
)
def test_a_table_that_cannot_be_learned_is_refused(change, options, message):
    with pytest.raises(AskwiseError, match=message):
        train(noisy(50, 0).with_columns(**change), "y", **options)


class FirstColumn:
    def held_out_scores(self, X, rows):
        return np.c_[np.zeros(len(X)), np.nan_to_num(X[:, 0])]


def test_cutoffs_are_recall_and_precision():
    rng = np.random.default_rng(0)
    X, weight = rng.normal(-2, 2, (300, 1)), rng.random(300)
    chance = 1 / (1 + np.exp(-X[:, 0]))
    y = (rng.random(300) < chance).astype(int)
    cutoffs = Estimate.of(
        FirstColumn(),
        ValidationSet(np.arange(300), X, y, weight, np.arange(300), Target.of_classes(2)),
        1,
        0,
    ).cutoffs
    assert len(cutoffs) == 5
    for cutoff in cutoffs:
        flags = chance >= cutoff.threshold
        assert cutoff.recall == pytest.approx(recall_score(y, flags, sample_weight=weight))
        assert cutoff.precision == pytest.approx(precision_score(y, flags, sample_weight=weight))


def drifting():
    """In the last fifth of the days, the signal is reversed."""
    table = noisy(1000, 0).with_columns(day=pl.int_range(1000) // 10)
    table = table.with_columns(y=pl.col("y") ^ (pl.col("day") >= 80))
    return table.with_columns(day=pl.col("day").cast(pl.Date)).sample(
        fraction=1, shuffle=True, seed=0
    )


def test_splitting_by_time_judges_the_future_as_a_fit_on_the_past_would():
    table = drifting()
    trained = train(table, "y", model=QUICK, split_by="day")
    later = table["day"].cast(int) >= 80
    past, future = table.drop("day").filter(~later), table.drop("day").filter(later)
    expected = clone(QUICK).fit(past.drop("y"), past["y"]).score(future.drop("y"), future["y"])
    assert trained.estimate.held_out == 200
    assert trained.estimate.model["accuracy"].value == pytest.approx(expected, abs=0.02)
    assert expected < 0.4
    guess = future["y"] == past["y"].mode().item()
    assert trained.estimate.guessing["accuracy"] == pytest.approx(guess.mean())
    assert trained.estimate.calibration.error > 0.3
    assert trained.model.encoder_.names == list("abcd")


@pytest.mark.parametrize(
    ("cv", "judged"),
    [(2, 990), (TimeSeriesSplit(2), 660), ([(np.arange(800), np.arange(800, 1000))], 200)],
    ids=["folds", "a splitter", "pairs"],
)
def test_given_splits_decide_which_rows_are_judged(cv, judged):
    table = drifting().sort("day").drop("day")
    table = table.with_columns(table["y"].scatter(range(10), None))
    estimate = train(table, "y", model=QUICK, cv=cv).estimate
    assert estimate.held_out == judged
    assert (estimate.model["accuracy"].value < 0.4) == (judged == 200)


def test_a_campaign_can_be_split_by_time_too():
    campaign = Campaign(drifting(), "y", n_jobs=1)
    estimate = train_campaign(campaign, model=QUICK, split_by="day").estimate
    assert estimate.held_out == 200
    assert estimate.model["accuracy"].value < 0.4


def test_a_number_is_inferred_and_its_estimate_agrees_with_fresh_records():
    def priced(rows, seed):
        return noisy(rows, seed).with_columns(y=10 * pl.col("a") + pl.col("d")).drop("d")

    trained, fresh = train(priced(600, 0), "y", effort=0.1), priced(2000, 1)
    error = np.sqrt(np.mean((trained.model.predict(fresh.drop("y")) - fresh["y"].to_numpy()) ** 2))
    assert trained.to_dict()["task"] == "regression"
    assert trained.estimate.model["rmse"].value == pytest.approx(error, rel=0.2)
    assert trained.estimate.guessing["rmse"] == pytest.approx(10, rel=0.1)


@pytest.mark.parametrize(
    "model", [QUICK, LearnPPMFClassifier("network", 10)], ids=["gap", "learnpp"]
)
@pytest.mark.filterwarnings("ignore::askwise.AskwiseWarning")
def test_repeating_a_table_neither_raises_nor_narrows_its_estimate(model):
    table = noisy(150, 0)
    once, often = (
        train(pl.concat([table] * k), "y", model=model).estimate.model["log_loss"] for k in (1, 5)
    )
    assert often.value > once.value - 0.05
    assert often.high - often.low > 0.7 * (once.high - once.low)
