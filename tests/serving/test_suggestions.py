from copy import deepcopy

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import mutual_info_score

from askwise import AskwiseError, AskwiseWarning, Campaign, Costs, GapClassifier, suggest
from askwise.serving.information import gains, reliance
from tests.weather import blanked, weather, weather_model

NEW = weather(50, seed=1)
UNKNOWN = blanked(NEW, "temp", "feels", "wind")


def suggested(table=UNKNOWN, model=None, **options):
    return set(suggest(model or weather_model(), table, **options)["suggestion"])


def test_the_gain_with_nothing_known_is_the_mutual_information():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=3000)
    X = (rng.random((3000, 3)) < np.where(y[:, None], [0.9, 0.7, 0.5], [0.1, 0.4, 0.5])) * 1.0
    model, blank = GapClassifier(effort=0.1).fit(X, y), np.full((1, 3), np.nan)
    each = gains(model.summary_, blank, np.isnan(blank), model.predictions(blank))
    assert each[0] == pytest.approx([mutual_info_score(y, column) for column in X.T], abs=0.01)


def test_a_column_that_the_model_pays_no_heed_to_is_marked_down(monkeypatch):
    model = deepcopy(weather_model())
    heeding, model.summary_.reliance = model.predictions, None
    monkeypatch.setattr(model, "predictions", lambda X: heeding(X * [np.nan, 1, 1, 1]))
    ignored, used = reliance(model)[:2]
    assert ignored < 0.05
    assert used == pytest.approx(1, abs=0.3)


def test_the_column_that_matters_depends_on_what_is_known():
    rng = np.random.default_rng(0)
    switch, left, right = rng.integers(2, size=(3, 1500))
    table = pl.DataFrame({"switch": switch, "left": left, "right": right})
    model = GapClassifier(effort=0.3).fit(table, np.where(switch, right, left))
    result = suggest(model, [{"switch": 0}, {"switch": 1}])
    assert result["suggestion"].to_list() == ["left", "right"]


def test_the_most_telling_measurement_is_suggested_unless_it_is_dear_or_cannot_be_asked():
    assert suggested() == {"temp"}
    assert suggested(UNKNOWN.drop("station"), costs={"temp": 10, "*": 1}) == {"feels"}
    assert suggested(ask=["Feels", "wind"]) == {"feels"}


def test_nothing_is_suggested_for_a_complete_or_a_settled_record():
    assert suggested(NEW, min_gain=0) == {None}
    assert suggested(blanked(NEW, "wind").filter(pl.col("temp") < 0)) == {None}


def test_a_bundle_is_bought_whole_and_paid_for_once():
    costs = Costs(record=2, bundles={("temp", "feels"): 5}, columns={"*": 1})
    result = suggest(weather_model(), UNKNOWN, costs=costs)
    assert set(result.select("suggestion", "cost").rows()) == {("temp + feels", 7.0)}
    assert (result["expected_gain"] > suggest(weather_model(), UNKNOWN)["expected_gain"]).all()


def test_a_records_own_price_applies_to_it_alone():
    costs = Costs(columns={"*": 1}, cells={("007", "temp"): 50, ("elsewhere", "temp"): 50})
    result = suggest(weather_model(), UNKNOWN, costs=costs)
    assert result.filter(pl.col("suggestion") != "temp")["station"].to_list() == ["007"]
    with pytest.raises(AskwiseError, match="id_column"):
        suggest(weather_model(), UNKNOWN.drop("station"), costs=costs)


def test_a_forgotten_price_is_pointed_out():
    with pytest.warns(AskwiseWarning, match="no price for 'feels'"):
        suggest(weather_model(), UNKNOWN, costs={"temp": 1, "wind": 1, "sky": 1})


@settings(max_examples=15)
@given(st.floats(0, 60), st.sampled_from([0.1, 1, 2.35]))
def test_a_budget_goes_to_the_records_with_most_to_gain(budget, price):
    table = blanked(NEW, "temp")
    wanted = suggest(weather_model(), table)["expected_gain"].sort(descending=True)
    result = suggest(weather_model(), table, costs={"*": price}, budget=budget)
    bought = result.filter(pl.col("suggestion").is_not_null())
    assert result["cost"].sum() <= budget + 1e-9
    assert bought.height == min(int(budget / price + 1e-9), (wanted > 0).sum())
    assert result["expected_gain"].sum() == pytest.approx(wanted[: bought.height].sum())


def test_a_measurement_beyond_the_budget_gives_way_to_one_within_it():
    assert suggested(costs={"temp": 1.01, "*": 1}, budget=1) == {"feels", None}
    with pytest.raises(AskwiseError, match="budget"):
        suggested(budget=-1)


def test_a_category_that_the_model_never_saw_is_not_asked_for_again():
    with pytest.warns(AskwiseWarning, match="teal"):
        assert suggested({"wind": 3.0, "sky": "teal"}, ask=["sky"], min_gain=0) == {None}
    assert suggested({"wind": 3.0}, ask=["sky"], min_gain=0) == {"sky"}


def test_a_campaigns_model_keeps_its_prices_its_askable_columns_and_its_rules():
    table = weather().with_columns(pl.when(pl.col("sky") != "red").then("feels"))
    rules = {"feels": {"sky": "red"}}
    campaign = Campaign(table, "day", "station", {"feels": 4}, ask=["feels"], not_applicable=rules)
    model = campaign.fit(effort=0.1)
    result = suggest(model, UNKNOWN).with_columns(UNKNOWN["sky"] == "red")
    assert set(result.select("sky", "suggestion", "cost").rows()) == {
        (True, None, 0.0),
        (False, "feels", 4.0),
    }


def test_nothing_is_suggested_if_nothing_can_be_asked():
    assert suggested(ask=[]) == {None}
