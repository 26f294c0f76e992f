import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from askwise import AskwiseError, suggest
from askwise.serving.decisions import Policy

LOSSES = {"ill": 400, "well": 100}


def pipeline():
    text = OneHotEncoder(handle_unknown="ignore"), ["ward", "scan"]
    numbers = SimpleImputer(add_indicator=True), ["swab", "probe"]
    return make_pipeline(make_column_transformer(text, numbers), LogisticRegression())


def trees():
    return HistGradientBoostingClassifier(max_iter=40, max_depth=3)


def in_pandas(frame, dtype):
    return pd.DataFrame(frame.to_dict(as_series=False)).astype({"ward": dtype, "scan": dtype})


@pytest.mark.parametrize(
    ("estimator", "form"),
    [
        (pipeline(), lambda frame: in_pandas(frame, object)),
        (pipeline(), lambda frame: frame),
        (trees(), lambda frame: in_pandas(frame, "category")),
        (LGBMClassifier(n_estimators=40, verbose=-1), lambda frame: in_pandas(frame, "category")),
    ],
)
def test_any_classifier_that_takes_gaps_is_used_as_it_is(estimator, form, clinic):
    X, y = form(clinic[:2000].drop("id", "state")), clinic["state"][:2000].to_numpy()
    prices = {"scan": 10, "swab": 1e6, "probe": 1e6}
    policy = Policy(estimator.fit(X, y), prices, LOSSES, examples=X)
    answer = policy.suggest({"ward": "east"}).row(0, named=True)
    assert answer["suggestion"] == "scan"
    assert answer["probability_ill"] == pytest.approx(0.3, abs=0.1)
    full = form(clinic.drop("id", "state").drop_nulls()[:20])
    own = estimator.predict_proba(full)[:, 0]
    assert np.asarray(policy.suggest(full)["probability_ill"]) == pytest.approx(own)


def test_a_regressor_on_arrays():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 3))
    y = 3 * X[:, 1] + rng.normal(size=500)
    model, record = make_pipeline(SimpleImputer(), LinearRegression()).fit(X, y), {"x0": 1.0}
    for losses, expected in (10, "x1"), (0.5, None), (None, "x1"):
        result = suggest(model, record, costs={"*": 2}, losses=losses, examples=(X, y))
        assert result["suggestion"][0] == expected
    with pytest.raises(AskwiseError, match="labels"):
        suggest(model, record, examples=X)


def test_a_model_needs_examples_and_must_take_gaps():
    X, y = np.arange(60.0)[:, None], np.arange(60) > 30
    model = LogisticRegression().fit(X, y)
    with pytest.raises(AskwiseError, match="examples="):
        suggest(model, X)
    with pytest.raises(AskwiseError, match="does not take gaps"):
        suggest(model, X, examples=X)
