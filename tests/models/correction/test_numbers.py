import numpy as np
import polars as pl
import pytest
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsRegressor

from askwise import AskwiseError, Campaign, load_model, save_model
from askwise.models import GapRegressor

EFFORT = 0.2


def population(rows, seed):
    """A table, and each row's true mean."""
    age, lab, noise, error = np.random.default_rng(seed).normal(size=(4, rows))
    mean = 50 + 4 * age + 4 * lab
    return pl.DataFrame({"age": age, "lab": lab, "noise": noise, "stay": mean + 4 * error}), mean


TRUTH, _ = population(1500, seed=0)
NEW, MEAN = population(3000, seed=1)
BARE = NEW.with_columns(lab=pl.lit(None, pl.Float64))


def campaign_after(rows):
    campaign = Campaign(TRUTH.with_columns(lab=pl.lit(None, pl.Float64)), "stay", n_jobs=1)
    if rows:
        ids = campaign.plan(rows).ids
        campaign.record(TRUTH[ids].select("lab"), ids=ids)
    return campaign


def error(model):
    return np.sqrt(np.mean((model.predict(NEW) - MEAN) ** 2))


@pytest.fixture(scope="module")
def before():
    return campaign_after(0)


@pytest.fixture(scope="module")
def after():
    return campaign_after(400)


@pytest.fixture(scope="module")
def model(after):
    return after.fit(effort=EFFORT)


def test_the_correction_removes_the_bias_of_picking_by_surprise(after, model):
    completed = after.table.drop_nulls()
    naive = LinearRegression().fit(completed["age", "lab"], completed["stay"])
    slope = np.polyfit(NEW["lab"], model.predict(NEW), 1)[0]
    assert abs(slope - 4) < 0.5 < naive.coef_[1] - 4
    assert error(model) < 1


def test_a_record_without_the_bought_column_gets_the_earlier_answer_and_interval(before, model):
    earlier = before.fit(effort=EFFORT)
    np.testing.assert_allclose(model.predict(BARE), earlier.predict(BARE))
    np.testing.assert_allclose(model.predict_interval(BARE), earlier.predict_interval(BARE))


def test_intervals_cover_and_are_narrower_with_the_bought_column(model):
    widths = []
    for records in (NEW, BARE):
        low, high = model.predict_interval(records).T
        covered = NEW["stay"].is_between(pl.Series(low), pl.Series(high))
        assert covered.mean() == pytest.approx(0.9, abs=0.04)
        widths.append(np.mean(high - low))
    assert widths[0] < 0.85 * widths[1]


@pytest.mark.parametrize(
    "estimator",
    [
        LinearRegression(),
        KNeighborsRegressor(20),
        HistGradientBoostingRegressor(loss="poisson", max_iter=20),
        TransformedTargetRegressor(LinearRegression(), func=np.log, inverse_func=np.exp),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
@pytest.mark.filterwarnings("error::askwise.AskwiseWarning")
def test_any_regressor_gains_from_the_purchases(before, after, estimator):
    assert error(after.fit(estimator)) < 0.6 * error(before.fit(estimator))


@pytest.mark.parametrize("estimator", [LogisticRegression(), "learnpp"], ids=str)
def test_a_classifier_is_refused(before, estimator):
    with pytest.raises(AskwiseError, match="is a classifier, and the target is a number"):
        before.fit(estimator)


@pytest.mark.parametrize(
    "estimator",
    [
        GapRegressor(EFFORT, monotonic_cst={"age": 1, "lab": 1, "noise": -1}),
        HistGradientBoostingRegressor(max_iter=20, monotonic_cst=[1, 1, -1]),
    ],
    ids=["default", "own"],
)
def test_monotonic_constraints_hold_exactly(after, estimator):
    model = after.fit(estimator)
    for records in (NEW, BARE):
        predicted = model.predict(records)
        for name, step in (("age", 0.2), ("lab", 0.2), ("noise", -0.2)):
            moved = records.with_columns(pl.col(name) + step)
            assert (model.predict(moved) >= predicted).all()
    assert error(model) < 2.5


def test_importances_tell_the_columns_that_matter(model):
    age, lab, noise = model.feature_importances_
    assert min(age, lab) > 0.35 > 0.03 > noise


def test_a_saved_model_predicts_the_same(model, tmp_path):
    save_model(model, tmp_path / "stay.model")
    loaded = load_model(tmp_path / "stay.model")
    np.testing.assert_array_equal(loaded.predict_interval(NEW), model.predict_interval(NEW))


@pytest.mark.parametrize("rows", [1, 7])
def test_a_handful_of_purchases_does_no_harm(before, rows):
    earlier = error(before.fit(effort=EFFORT))
    assert error(campaign_after(rows).fit(effort=EFFORT)) < 1.05 * earlier
