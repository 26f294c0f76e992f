import numpy as np
import pandas as pd
import polars as pl
import pytest

from askwise import AskwiseError, AskwiseWarning, GapClassifier
from askwise.serving import Records, score, suggest
from askwise.serving.reasons import effects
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
    with pytest.raises(AskwiseError, match="--positive"):
        score(model, X, threshold=0.2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"threshold": 30}, "from 0 to 1"),
        ({"threshold": float("nan")}, "from 0 to 1"),
        ({"threshold": 0.2, "positive": "warm"}, "'hot', 'mild'"),
        ({"threshold": 0.2, "positive": ""}, "no class"),
        ({"positive": "hot"}, "Give a threshold"),
    ],
)
def test_a_rule_that_cannot_be_followed_is_refused(options, message):
    with pytest.raises(AskwiseError, match=message):
        score(weather_model(), NEW, **options)


def test_reasons_name_the_deciding_column_and_its_twin():
    clear = NEW.filter(pl.col("temp") < 0)
    scored = score(weather_model(), clear, reasons=True)
    assert {*scored["reason_1"], *scored["reason_2"]} == {"temp", "feels"}
    assert (scored["effect_1"] >= scored["effect_2"]).all()
    assert (scored["effect_2"] > 0).all()


def test_a_gap_is_no_reason():
    records = [{"temp": 18.0}, {"temp": None}]
    with pytest.warns(AskwiseWarning, match="No value is known in 1"):
        scored = score(weather_model(), records, reasons=True)
    assert scored.select("reason_1", "reason_2").rows() == [("temp", None), (None, None)]


def test_the_effects_of_two_known_values_add_up_to_the_whole_move():
    model = weather_model()
    values = model.encode(blanked(NEW, "feels", "sky").drop("station", "day"))
    hot = model.probabilities(np.r_[values, np.full((1, 4), np.nan)])[:, 0]
    log_odds = np.log(hot / (1 - hot))
    total = effects(model, values, np.zeros(len(values), int)).sum(axis=1)
    np.testing.assert_allclose(total, log_odds[:-1] - log_odds[-1], atol=1e-3)
