import numpy as np
import pandas as pd
import polars as pl
import pytest

from askwise import AskwiseError, GapClassifier, GapRegressor
from askwise.serving import Records, score, suggest
from tests.weather import blanked, weather, weather_model

NEW = weather(40, seed=1)


def test_scores_are_the_models_own_whatever_the_order_and_spelling_of_the_columns():
    model = weather_model()
    shuffled = NEW.select("sky", "wind", "day", "feels", "station", pl.col("temp").alias("Temp "))
    scored = score(model, shuffled)
    inputs = NEW.drop("station", "day")
    assert scored.columns == [
        *("station", "prediction", "probability_hot", "probability_mild"),
        *("missing_inputs", "all_blank"),
    ]
    assert scored["station"].equals(NEW["station"])
    assert scored["prediction"].to_list() == model.predict(inputs).tolist()
    np.testing.assert_array_equal(scored[:, 2:4].to_numpy(), model.predict_proba(inputs))


def test_a_pandas_frame_comes_back_with_its_index_and_is_not_changed():
    frame = pd.DataFrame(NEW.to_dict(as_series=False)).sample(frac=1, random_state=0)
    before = frame.copy()
    scored = score(weather_model(), frame)
    assert scored["station"].to_dict() == frame["station"].to_dict()
    pd.testing.assert_frame_equal(frame, before)


@pytest.mark.parametrize("apply", [score, suggest])
@pytest.mark.parametrize("model", [GapClassifier(), "days.model"])
def test_what_is_no_fitted_model_is_refused(apply, model):
    with pytest.raises(AskwiseError, match="fitted askwise model"):
        apply(model, NEW)


def test_a_key_absent_from_a_dict_is_a_gap():
    scored = score(weather_model(), {"temp": 18.0, "sky": "red"})
    assert scored.select("prediction", "missing_inputs").row(0) == ("hot", 2)


def test_an_arrays_columns_go_by_position():
    X, y = NEW.select("wind", "temp").to_numpy(), (NEW["temp"] > 0).to_numpy().astype(int)
    model = GapClassifier(effort=0.1).fit(X, y)
    assert score(model, X)[:, 0].tolist() == model.predict(X).tolist()
    with pytest.raises(AskwiseError, match="takes 2 columns"):
        score(model, X[:, :1])


def test_an_absent_column_is_an_error_unless_it_may_be_blank():
    model, table = weather_model(), NEW.drop("wind", "sky")
    with pytest.raises(AskwiseError, match="'wind', 'sky'"):
        score(model, table)
    scored = score(model, Records(table, blank_absent=True))
    assert scored.equals(score(model, blanked(NEW, "wind", "sky")))
    with pytest.raises(AskwiseError, match="none of the model's columns"):
        score(model, Records(NEW.select("station"), blank_absent=True))


def test_an_id_column_may_have_the_name_of_a_result():
    records = Records(NEW.rename({"station": "prediction"}), id_column="prediction")
    assert score(weather_model(), records).columns[:2] == ["prediction_id", "prediction"]


@pytest.mark.parametrize("positive", [None, " MILD"])
def test_a_threshold_decides_the_positive_class(positive):
    scored = score(weather_model(), blanked(NEW, "temp"), threshold=0.1, positive=positive)
    name = "mild" if positive else "hot"
    flagged = scored[f"probability_{name}"] >= 0.1
    assert (scored["prediction"] == name).equals(flagged)
    assert flagged.sum() > (scored[f"probability_{name}"] > 0.5).sum()


def test_below_the_threshold_the_likeliest_other_class_wins():
    X = NEW.select("temp")
    model = GapClassifier(effort=0.1).fit(X, np.digitize(NEW["temp"], [-7, 7]))
    scored = score(model, X, threshold=1, positive="1.0")
    expected = np.where(scored["probability_0"] >= scored["probability_2"], 0, 2)
    assert scored["prediction"].to_list() == expected.tolist()
    with pytest.raises(AskwiseError, match="give positive="):
        score(model, X, threshold=0.2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"threshold": 30}, "from 0 to 1"),
        ({"threshold": float("nan")}, "from 0 to 1"),
        ({"threshold": 0.2, "positive": "warm"}, "'hot', 'mild'"),
        ({"threshold": 0.2, "positive": ""}, "no class"),
        ({"level": 0.5}, "no interval"),
        ({"positive": "hot"}, "give threshold="),
    ],
)
def test_a_rule_that_cannot_be_followed_is_refused(options, message):
    with pytest.raises(AskwiseError, match=message):
        score(weather_model(), NEW, **options)


def test_a_number_comes_with_the_models_interval():
    table = weather(200)
    inputs = table.select("feels", "wind")
    model = GapRegressor(effort=0.1).fit(inputs, table["temp"])
    scored = score(model, NEW, level=0.5)
    assert scored.columns == ["prediction", "low", "high", "missing_inputs", "all_blank"]
    np.testing.assert_array_equal(scored["prediction"], model.predict(NEW["feels", "wind"]))
    np.testing.assert_array_equal(
        scored["low", "high"], model.predict_interval(NEW["feels", "wind"], 0.5)
    )
    for options in ({"threshold": 0.5}, {"positive": "hot"}, {"level": 90}):
        with pytest.raises(AskwiseError):
            score(model, NEW, **options)
