import numpy as np
import polars as pl
import polars.selectors as cs
import pytest
from scipy.special import logit
from sklearn.linear_model import LinearRegression

from askwise import Campaign, GapClassifier, GapRegressor
from askwise.serving import score
from tests.weather import blanked, weather, weather_model

RNG = np.random.default_rng(0)
X = RNG.normal(size=(600, 4))
TABLE = pl.DataFrame(X, list("abcd"))
GAPPY = pl.DataFrame(np.where(RNG.random((50, 4)) < 0.2, np.nan, X[:50]), list("abcd"))


def total(scored):
    return scored.select(pl.sum_horizontal("baseline", cs.starts_with("attribution_"))).to_series()


@pytest.mark.parametrize(("n_classes", "positive"), [(2, None), (2, 1), (3, None), (3, 0)])
def test_attributions_and_baseline_sum_to_the_log_odds(n_classes, positive):
    y = np.digitize(X[:, 0] * X[:, 1] + X[:, 2] + RNG.normal(size=600), [0, 1][: n_classes - 1])
    model = GapClassifier(effort=0.1).fit(TABLE, y)
    scored = score(model, GAPPY, attributions=True, positive=positive)
    explained = scored["prediction"] if positive is None else [positive] * 50
    assert scored["explained_class"].to_list() == list(explained)
    expected = logit(model.predict_proba(GAPPY)[np.arange(50), explained])
    np.testing.assert_allclose(total(scored), expected, atol=1e-3)


def test_for_a_linear_model_they_are_its_terms():
    coefficients = np.array([3, -2, 0, 0.5])
    model = Campaign(TABLE.with_columns(y=X @ coefficients), "y").fit(LinearRegression())
    scored = score(model, TABLE[:50], attributions=True)
    found = scored.select(cs.starts_with("attribution_")).to_numpy()
    np.testing.assert_allclose(found - found[0], (X[:50] - X[0]) * coefficients, atol=1e-6)
    np.testing.assert_allclose(total(scored), scored["prediction"], atol=1e-6)


def test_reasons_name_the_deciding_column_and_its_twin():
    scored = score(weather_model(), weather(40, 1).filter(pl.col("temp") < -5), reasons=True)
    assert {*scored["reason_1"], *scored["reason_2"]} == {"temp", "feels"}
    assert (scored["effect_1"] >= scored["effect_2"]).all()


@pytest.mark.parametrize("threshold", [None, 0.02])
def test_reasons_speak_for_the_decision(threshold):
    scored = score(weather_model(), weather(60, 1), reasons=True, threshold=threshold)
    assert np.nanmin(scored.select(cs.starts_with("effect_")).to_numpy()) > 0


def test_reasons_for_a_number_point_the_way_that_it_lies_from_the_baseline():
    model = GapRegressor(effort=0.1).fit(TABLE, X @ [3, -2, 0, 1])
    scored = score(model, TABLE[:50], reasons=True, attributions=True)
    side = np.sign(scored["prediction"] - scored["baseline"]).to_numpy()
    assert np.nanmin(scored.select(cs.starts_with("effect_")).to_numpy() * side[:, None]) > 0


def test_a_gap_is_a_reason_only_where_it_says_something():
    y = X[:, 0] + RNG.logistic(size=600) > 1
    hidden = RNG.random(600) < np.where(y, 0.7, 0.05)
    table = TABLE.with_columns(TABLE["b"].set(pl.Series(hidden), None))
    scored = score(GapClassifier(effort=0.3).fit(table, y), {"a": 0, "c": 0}, reasons=True)
    assert scored.select("prediction", "reason_1").row(0) == (True, "b (missing)")
    clear = blanked(weather(60, 1).filter(pl.col("temp").abs() > 12), "feels", "wind")
    reasons = score(weather_model(), clear, reasons=True).select(cs.starts_with("reason_"))
    assert (reasons["reason_1"] == "temp").all()
    assert not any("missing" in (reason or "") for row in reasons.rows() for reason in row)
