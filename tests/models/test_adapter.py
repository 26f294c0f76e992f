import numpy as np
import polars as pl
import pytest
from lightgbm import LGBMClassifier
from scipy.special import expit, softmax
from sklearn import config_context
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    StackingClassifier,
    VotingClassifier,
)
from sklearn.feature_selection import RFECV
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge, RidgeCV
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler, TargetEncoder

from askwise.data import Encoder, Layout, Target
from askwise.models.adapter import Adapter
from askwise.models.capabilities import takes_gaps
from askwise.models.offsets import weights_from_offsets

TWO = Target.of_classes(["no", "yes"])
RNG = np.random.default_rng(0)
NOISE, COIN = RNG.normal(size=(600, 2)), np.arange(600) % 2
SCALED = make_pipeline(StandardScaler(), LogisticRegression())
GRID = {"logisticregression__fit_intercept": [False, True]}


def fitted(estimator, X, y, target=TWO, **arrays):
    return Adapter.of(estimator, X, Layout.numeric(X.shape[1]), target).fit(X, y, **arrays)


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize(
    "estimator",
    [
        SCALED,
        GridSearchCV(SCALED, GRID, cv=2),
        GridSearchCV(
            SCALED, GRID, cv=2, scoring=["neg_log_loss", "accuracy"], refit="neg_log_loss"
        ),
        GridSearchCV(Pipeline([("last", GaussianNB())]), {"last": [LogisticRegression()]}, cv=2),
        VotingClassifier([("a", SCALED), ("b", GaussianNB())], voting="soft"),
        StackingClassifier([("a", SCALED), ("b", GaussianNB())], cv=2),
        CalibratedClassifierCV(SCALED, cv=2),
        RFECV(LogisticRegression(), cv=2),
        make_pipeline(TargetEncoder(), DummyClassifier()),
        OneVsRestClassifier(LogisticRegression()),
        make_pipeline(StandardScaler(), LGBMClassifier(n_estimators=1, verbose=-1, n_jobs=1)),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_weights_reach_every_part_exactly(estimator, routing):
    with config_context(enable_metadata_routing=routing):
        scores = fitted(estimator, NOISE, COIN, weight=1.0 + 3 * COIN).scores(NOISE)
    assert softmax(scores, axis=1)[:, 1].mean() == pytest.approx(0.8, abs=0.005)


@pytest.mark.parametrize(
    "estimator",
    [
        KNeighborsClassifier(50),
        make_pipeline(StandardScaler(), AdaBoostClassifier(n_estimators=2)),
        AdaBoostClassifier(n_estimators=2),
        BaggingClassifier(GaussianNB(), n_estimators=3),
        VotingClassifier([("a", KNeighborsClassifier(50)), ("b", GaussianNB())], voting="soft"),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_weights_count_also_where_they_cannot_be_passed_on(estimator):
    assert fitted(estimator, NOISE, COIN, weight=1.0 + 3 * COIN).predict(NOISE).mean() > 0.95


@pytest.mark.parametrize(
    "estimator", [Ridge(), RidgeCV(), TransformedTargetRegressor(Ridge())], ids=str
)
def test_a_regressor_gets_its_weights(estimator):
    model = fitted(estimator, NOISE, 10.0 * COIN, Target("regression"), weight=1.0 + 3 * COIN)
    assert model.scores(NOISE).mean() == pytest.approx(8, abs=0.05)


def test_inner_folds_see_no_row_twice():
    search = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1]}, cv=GroupKFold(3))
    X, y = np.repeat(NOISE[:150], 4, axis=0), np.repeat(COIN[:150], 4)
    weight = np.repeat(RNG.lognormal(size=150), 4)
    model = fitted(search, X, y, weight=weight, groups=np.arange(600) // 4).model
    assert model.best_score_ < 0.62
    search.set_params(cv=3)
    model = fitted(search, NOISE, COIN, weight=RNG.lognormal(size=600)).model
    assert model.best_score_ < 0.58
    assert model.best_estimator_.kneighbors()[0].min() > 0


@pytest.mark.parametrize(
    "estimator",
    [
        HistGradientBoostingClassifier(max_iter=10, monotonic_cst={"dose [mg]": -1}),
        HistGradientBoostingClassifier(max_iter=10, monotonic_cst=[0, -1]),
        RandomForestClassifier(5, monotonic_cst=[0, -1]),
        LGBMClassifier(n_estimators=10, monotone_constraints=[0, -1], verbose=-1, n_jobs=1),
    ],
    ids=["by name", "by position", "forest", "lightgbm"],
)
def test_monotonic_constraints_find_their_column_beside_text(estimator):
    table = pl.DataFrame({"ward": RNG.choice(list("abc"), 600), "dose [mg]": NOISE[:, 0]})
    encoder, y = Encoder.fit(table), (RNG.random(600) < expit(-(NOISE[:, 0] ** 3))).astype(int)
    X = encoder.transform(table)
    model = Adapter.of(estimator, X, encoder.layout, TWO, encoder=encoder).fit(X, y)
    risk = model.scores(np.c_[np.zeros(200), np.linspace(-3, 3, 200)])[:, 1]
    assert np.diff(risk).max() <= 1e-12 < risk[0] - risk[-1]


def test_a_linear_model_gets_named_indicators_in_the_tables_order():
    table = pl.DataFrame({"age": NOISE[:, 0], "ward": ["a", "a", "b"] * 200, "lab": NOISE[:, 1]})
    encoder = Encoder.fit(table)
    X = encoder.transform(table)
    model = Adapter.of(LogisticRegression(), X, encoder.layout, TWO, encoder=encoder).fit(X, COIN)
    assert model.model.feature_names_in_.tolist() == ["age", "ward=a", "ward=b", "lab"]


TREES = HistGradientBoostingClassifier(max_iter=1)


@pytest.mark.parametrize(
    "estimator",
    [
        TREES,
        SCALED,
        make_pipeline(StandardScaler(), TREES),
        make_pipeline(PolynomialFeatures(), TREES),
        make_pipeline(StandardScaler(), SimpleImputer(), LogisticRegression()),
        make_pipeline(make_column_transformer((SimpleImputer(), [0, 1])), GaussianNB()),
        make_pipeline(
            make_column_transformer((SimpleImputer(), [0]), remainder="passthrough"),
            GaussianNB(),
        ),
        GridSearchCV(TREES, {}, cv=2),
        CalibratedClassifierCV(TREES, cv=2),
        VotingClassifier([("a", TREES), ("b", make_pipeline(SimpleImputer(), GaussianNB()))]),
        VotingClassifier([("a", TREES), ("b", GaussianNB())]),
        StackingClassifier([("a", TREES)], cv=2),
        StackingClassifier([("a", TREES)], cv=2, passthrough=True),
        AdaBoostClassifier(RandomForestClassifier(1)),
    ],
)
def test_the_tags_tell_what_a_trial_with_gaps_would(estimator):
    X = np.where(NOISE > 1, np.nan, NOISE)[:60]
    try:
        estimator.fit(X, COIN[:60])
    except ValueError:
        assert not takes_gaps(estimator)
    else:
        assert takes_gaps(estimator)


def test_weights_from_offsets_recover_the_population_model():
    x = RNG.normal(size=40_000)
    y = (RNG.random(len(x)) < expit(x - 1)).astype(int)
    inclusion = np.c_[expit(x), 1 - expit(x) / 2]
    kept = RNG.random(len(x)) < inclusion[np.arange(len(x)), y]
    weight = weights_from_offsets(np.log(inclusion[kept]), y[kept])
    model = LogisticRegression().fit(x[kept, None], y[kept], weight)
    assert [model.coef_.item(), model.intercept_.item()] == pytest.approx([1, -1], abs=0.06)
