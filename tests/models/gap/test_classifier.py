import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from sklearn.datasets import load_digits
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from askwise import AskwiseError, AskwiseWarning, GapClassifier, Schema, load_model, save_model
from askwise.data import hide_cells

QUICK = 0.1


@parametrize_with_checks(
    [GapClassifier(QUICK)],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": "folds and gaps are drawn at random"
    },
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.fixture(scope="module")
def days():
    """A day is hot above 10 degrees; the wind and the sky are noise."""
    rng = np.random.default_rng(0)
    table = pl.DataFrame(
        {
            "temp": rng.uniform(-20, 20, 400),
            "wind": rng.uniform(0, 30, 400),
            "sky": rng.choice(["red", "blue", "grey"], 400),
        }
    )
    labels = np.where(table["temp"] > 10, "hot", "mild")
    model = GapClassifier(0.3, schema=Schema(ranges={"temp": (-60, 60)})).fit(table, labels)
    return table, labels, model


def test_a_blank_is_unknown_and_never_zero(days):
    table, labels, model = days
    hot = model.predict_proba(table.with_columns(temp=None))[:, 0]
    assert np.abs(hot - np.mean(labels == "hot")).max() < 0.12
    assert model.predict_proba(table.with_columns(temp=0.0))[:, 0].max() < 0.05


def test_a_blank_row_gets_the_class_shares_and_is_flagged(days):
    _, labels, model = days
    with pytest.warns(AskwiseWarning, match="No value is known"):
        hot = model.predict_proba({"temp": None})[0, 0]
    assert hot == pytest.approx(np.mean(labels == "hot"), abs=0.01)


@pytest.mark.parametrize(("column", "value"), [("sky", "teal"), ("temp", 455.0)])
def test_a_new_category_or_a_value_out_of_range_is_a_gap(days, column, value):
    model, record = days[2], {"temp": 12.0, "wind": 3.0, "sky": "red"}
    with pytest.warns(AskwiseWarning, match="as gaps") as caught:
        odd = model.predict_proba([record | {column: value}] * 2)
    assert len(caught) == 1
    np.testing.assert_allclose(odd[:1], model.predict_proba(record | {column: None}))


def test_a_record_alone_gets_its_answer_in_the_table(days):
    table, _, model = days
    np.testing.assert_allclose(
        model.predict_proba(table.row(7, named=True))[0], model.predict_proba(table)[7]
    )


def test_it_beats_an_imputer_on_digits_with_half_the_pixels_hidden():
    X, y = load_digits(return_X_y=True)
    new = hide_cells(X[1::3], 0.5, np.random.default_rng(0))
    peer = make_pipeline(SimpleImputer(), LogisticRegression(tol=0.01))
    ours, theirs = (
        1 - model.fit(X[::3], y[::3]).score(new, y[1::3]) for model in (GapClassifier(QUICK), peer)
    )
    assert ours < 0.6 * theirs


def test_thirty_rows_of_which_none_is_complete():
    y = np.arange(30) % 2
    X = np.random.default_rng(0).normal(size=(30, 3)) + 4 * y[:, None]
    X[np.arange(30), np.arange(30) % 3] = np.nan
    probabilities = GapClassifier().fit(X, y).predict_proba([[0, 0, 0], [4, 4, 4]])
    assert probabilities.diagonal().min() > 0.85


def test_a_class_of_one_row_has_its_column():
    y = np.repeat(["b", "c", "a"], [15, 14, 1])
    X = np.random.default_rng(0).normal(size=(30, 2)) + 5 * (y == "c")[:, None]
    model = GapClassifier(QUICK).fit(X, y)
    assert model.predict_proba(X).shape == (30, 3)
    assert list(model.predict(X[:29])) == list(y[:29])


def test_a_gap_that_carries_signal_is_used_and_does_not_mislead_among_many():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=1500)
    X = rng.normal(size=(1500, 12))
    X[rng.random(1500) < np.where(y, 0.7, 0.05), 0] = np.nan
    model, new = GapClassifier(0.3).fit(X, y), rng.normal(size=(200, 12))
    known = model.predict_proba(new)[:, 1].mean()
    new[:, 0] = np.nan
    only_gap = model.predict_proba(new)[:, 1].mean()
    new[:, :8] = np.nan
    one_of_many = model.predict_proba(new)[:, 1].mean()
    assert known < 0.35 and only_gap > 0.8 and 0.45 < one_of_many < only_gap - 0.1


def test_a_category_with_thousands_of_levels():
    rng = np.random.default_rng(0)
    shop = rng.integers(2000, size=32_000)
    y = rng.random(len(shop)) < expit(3 * rng.choice([-1, 1], 2000))[shop]
    table = pl.DataFrame({"shop": [f"s{number}" for number in shop]})
    model = GapClassifier(QUICK).fit(table[2000:], y[2000:])
    assert model.score(table[:2000], y[:2000]) > 0.85


def test_more_columns_than_are_filled():
    rng = np.random.default_rng(0)
    y = np.arange(160) % 2
    X = hide_cells(rng.normal(size=(160, 1100)) + y[:, None] * (np.arange(1100) < 80), 0.2, rng)
    assert GapClassifier(QUICK).fit(X[:60], y[:60]).score(X[60:], y[60:]) > 0.9


def test_the_seed_alone_decides(days):
    table, labels, _ = days
    one, two, other = (
        GapClassifier(QUICK, **settings).fit(table, labels).predict_proba(table)
        for settings in ({"n_jobs": 1}, {"n_jobs": 2}, {"random_state": 1})
    )
    np.testing.assert_array_equal(one, two)
    assert not np.array_equal(one, other)


def test_a_saved_model_predicts_the_same(days, tmp_path):
    table, _, model = days
    save_model(model, tmp_path / "days.model")
    loaded = load_model(tmp_path / "days.model")
    np.testing.assert_allclose(loaded.predict_proba(table), model.predict_proba(table), rtol=1e-12)


def test_in_a_grid_search(days):
    table, labels, _ = days
    search = GridSearchCV(GapClassifier(), {"effort": [0.1, 0.2]}, cv=2)
    assert search.fit(table, labels).best_score_ > 0.95


@pytest.mark.parametrize("effort", [0, 11, float("nan"), "high", None])
def test_a_bad_effort_is_refused(effort):
    with pytest.raises(AskwiseError, match="effort must be a number"):
        GapClassifier(effort).fit([[0], [1]], [0, 1])
