import numpy as np
import polars as pl
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from askwise import AskwiseError, AskwiseWarning, load_model, save_model
from askwise.data import hide_cells
from askwise.metrics.losses import LogLoss, Loss
from askwise.models import GapRegressor

QUICK = 0.1
SLOPES = np.array([3.0, 2.0, 1.0, 0.0, 0.0])

pytestmark = pytest.mark.filterwarnings("ignore:No value is known")


@parametrize_with_checks(
    [GapRegressor(QUICK)],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": "folds and gaps are drawn at random"
    },
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def linear(n_rows, seed):
    """The columns are independent, so a gap's part of the true mean is zero."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 5))
    return X, 50 + X @ SLOPES + rng.normal(size=n_rows), rng


def rmse(a, b):
    return np.sqrt(np.mean((a - b) ** 2))


@pytest.fixture(scope="module")
def model():
    return GapRegressor(0.3).fit(*linear(1200, 0)[:2])


@pytest.mark.parametrize("share", [0.0, 0.3, 0.6, 0.9])
def test_means_and_intervals_hold_at_every_share_of_gaps(model, share):
    X, y, rng = linear(3000, 1)
    X = hide_cells(X, share, rng)
    assert rmse(model.predict(X), 50 + np.nan_to_num(X) @ SLOPES) < 0.45
    for level in 0.5, 0.9:
        low, high = model.predict_interval(X, level).T
        assert np.mean((low <= y) & (y <= high)) == pytest.approx(level, abs=0.045)


def test_an_interval_widens_with_what_is_missing(model):
    records = np.zeros((4, 5))
    records[1, 4], records[2, 1], records[3, :2] = np.nan, np.nan, np.nan
    true_widths = 2 * 1.645 * np.sqrt([1, 1, 5, 14])
    np.testing.assert_allclose(np.diff(model.predict_interval(records))[:, 0], true_widths, 0.3)


def test_a_blank_row_gets_the_mean(model):
    with pytest.warns(AskwiseWarning, match="about the mean"):
        assert model.predict(np.full((1, 5), np.nan)) == pytest.approx(linear(1200, 0)[1].mean())


def test_a_saved_model_gives_the_same_means_and_intervals(model, tmp_path):
    save_model(model, tmp_path / "a.model")
    loaded, X = load_model(tmp_path / "a.model"), linear(20, 2)[0]
    np.testing.assert_allclose(loaded.predict(X), model.predict(X))
    np.testing.assert_allclose(loaded.predict_interval(X), model.predict_interval(X))


def test_importances_are_the_shares_of_the_variance(model):
    np.testing.assert_allclose(model.feature_importances_, SLOPES**2 / 14, atol=0.07)


@pytest.mark.parametrize("kind", ["skewed prices", "counts with many zeros"])
def test_the_prediction_is_the_mean_and_never_negative(kind):
    X, _, rng = linear(3000, 3)
    mean = np.exp(X[:, 0] - 1.5)
    y = mean * rng.lognormal(-0.5, 1, 3000) if kind == "skewed prices" else rng.poisson(mean)
    model = GapRegressor(QUICK).fit(X[:2000], y[:2000])
    found, (low, high) = model.predict(X[2000:]), model.predict_interval(X[2000:]).T
    assert model.predict(X[:2000]).mean() == pytest.approx(y[:2000].mean(), rel=0.05)
    assert np.corrcoef(found, mean[2000:])[0, 1] > 0.85
    assert found.min() >= 0 and low.min() >= 0
    assert np.mean((low <= y[2000:]) & (y[2000:] <= high)) > 0.86


def test_a_few_typing_errors_in_the_target_do_little_harm():
    (X, y, _), new = linear(600, 4), linear(500, 5)[0]
    y[:4] *= [1000, 100, -100, 10]
    model = GapRegressor(QUICK).fit(X, y)
    assert rmse(model.predict(new), 50 + new @ SLOPES) < 0.6
    assert np.diff(model.predict_interval(new)).mean() < 5


@pytest.mark.parametrize("unit", [1e-9, 1e12])
def test_the_targets_unit_does_not_matter(unit):
    X, y, _ = linear(200, 6)
    plain, scaled = (GapRegressor(QUICK).fit(X, target) for target in (y, unit * y))
    np.testing.assert_allclose(scaled.predict(X) / unit, plain.predict(X), rtol=1e-3)


def test_an_offset_is_not_learned_again():
    X, y, _ = linear(500, 7)
    model = GapRegressor(QUICK).fit(X, y, offset=50 + 3 * X[:, 0])
    assert rmse(model.predict(X), X[:, 1:] @ SLOPES[1:]) < 0.5


def test_a_constant_target_is_predicted():
    model = GapRegressor(QUICK).fit(linear(30, 8)[0], np.full(30, 2.5))
    np.testing.assert_allclose(model.predict_interval(np.zeros((1, 5))), 2.5)


def test_a_new_loss_needs_one_class(tmp_path):
    class Huber(Loss):
        curvature, objective = 1.0, "huber"

        def evaluate(self, scores, y):
            residuals = scores - y[:, None].astype(scores.dtype)
            clipped = np.clip(residuals, -0.9, 0.9)
            return (clipped * (residuals - clipped / 2))[:, 0], clipped

    X, y, _ = linear(500, 9)
    model = GapRegressor(QUICK, loss=Huber()).fit(X, y)
    assert rmse(model.predict(X), 50 + X @ SLOPES) < 0.6
    save_model(model, tmp_path / "a.model")
    np.testing.assert_allclose(load_model(tmp_path / "a.model").predict(X), model.predict(X))
    with pytest.raises(AskwiseError, match="loss must be"):
        GapRegressor(QUICK, loss=LogLoss()).fit(X, y)


@pytest.mark.parametrize(
    ("y", "message"), [([1.0, None, 2.0], "1 rows have no label"), (["1", "two", "3"], "'two'")]
)
def test_a_target_that_is_no_number_is_refused(y, message):
    with pytest.raises(AskwiseError, match=message):
        GapRegressor(QUICK).fit(pl.DataFrame({"a": [1, 2, 3]}), y)


@pytest.mark.parametrize("level", [0, 1, 90, "high"])
def test_a_bad_level_is_refused(model, level):
    with pytest.raises(AskwiseError, match="level must be"):
        model.predict_interval(np.zeros((1, 5)), level)


def test_a_fold_that_cannot_split_does_not_cut_the_final_trees_short():
    X = np.random.default_rng(0).normal(size=(1500, 3))
    y, groups = np.sin(3 * X[:, 0]) + X[:, 1], np.minimum(np.arange(1500) // 2, 2)
    model = GapRegressor(0.5, monotonic_cst=[0, 1, 0]).fit(X, y, groups=groups)
    assert model.score(X, y) > 0.9
