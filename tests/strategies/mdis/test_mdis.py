from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import norm
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression, RidgeClassifier, SGDClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler
from sklearn.svm import SVC, LinearSVC, NuSVC
from sklearn.tree import DecisionTreeClassifier

from askwise.strategies import MDIS
from askwise.strategies.mdis import donors, margins
from benchmarks.mdis import literal

assert_close = partial(np.testing.assert_allclose, atol=1e-9)


class Contrary(LogisticRegression):
    def decision_function(self, X):
        return -np.sin(super().decision_function(X))


FAST = [
    LogisticRegression(),
    LinearSVC(),
    RidgeClassifier(fit_intercept=False),
    SGDClassifier(random_state=0, alpha=0.1),
    LinearDiscriminantAnalysis(),
    SVC(),
    SVC(gamma="auto", C=30, break_ties=True),
    SVC(gamma=3.0, C=1e4),
    SVC(kernel="linear"),
    SVC(kernel="poly"),
    SVC(kernel="poly", degree=2, coef0=1.0, gamma=0.1),
    NuSVC(),
    make_pipeline(StandardScaler(), SVC()),
    make_pipeline(RobustScaler(), MinMaxScaler(clip=True), LogisticRegression()),
]
OTHERS = [
    SVC(kernel="sigmoid"),
    GaussianNB(),
    DecisionTreeClassifier(random_state=0, max_depth=3),
    Contrary(),
    make_pipeline(PCA(3), SVC()),
]


def by_definition(estimator, X, y, **settings):
    model = clone(estimator)
    wanted = {"decision_function_shape": "ovo", "break_ties": False}
    names = {name: name.split("__")[-1] for name in model.get_params()}
    model.set_params(**{name: wanted[last] for name, last in names.items() if last in wanted})
    return literal.scores(model, X, y, X, **settings)


def assert_literal(estimator, X, y):
    scores = MDIS(estimator, max_donors=None).score_rows(X, y)
    assert_close(scores, by_definition(estimator, X, y))


def test_one_row_by_hand():
    # The widest margin between these four rows is the line x0 = 0, so the margin is x0 itself.
    X = np.array([[-1, 0], [-3, 0], [1, 0], [2, 0], [np.nan, 0]])
    scores = MDIS(SVC(kernel="linear", C=100)).score_rows(X, [0, 0, 1, 1, 1], k=2)
    chance = norm.cdf(np.array([1, 3, -1, -2]) / (5 / np.sqrt(4))).mean()
    assert np.isnan(scores[:4]).all()
    assert scores[4] == pytest.approx(chance * (1 - chance) / (-0.5 * chance + 0.75**2))


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("estimator", FAST + OTHERS, ids=str)
def test_scores_equal_literal_substitution(gappy, estimator, n_classes):
    assert_literal(estimator, *gappy(n_classes))


@pytest.mark.parametrize("estimator", FAST, ids=str)
def test_fast_paths_fill_in_hardly_any_row(gappy, estimator, monkeypatch):
    filled, substitute = [], margins.substitute

    def counting(*arguments):
        filled.extend(result := substitute(*arguments))
        return result

    monkeypatch.setattr(margins, "substitute", counting)
    MDIS(estimator).score_rows(*gappy())
    assert len(filled) < 30  # of over 1,000 pairs


@settings(max_examples=25)
@given(
    estimator=st.sampled_from(
        [SVC(), SVC(C=100), SVC(kernel="poly"), LinearDiscriminantAnalysis()]
    ),
    n_classes=st.integers(2, 3),
    n_columns=st.integers(2, 18),
    rate=st.floats(0.05, 1),
    scale=st.sampled_from([1e-4, 1, 1e5]),
    seed=st.integers(0, 100),
)
def test_any_table_gives_the_literal_scores(
    gappy, estimator, n_classes, n_columns, rate, scale, seed
):
    X, y = gappy(n_classes, 45, n_columns, 20, rate, seed)
    assert_literal(estimator, X * scale, y)


def test_huge_values_with_a_narrow_kernel_keep_their_precision(gappy):
    X, y = gappy(rate=0.2)
    assert_literal(SVC(gamma=1.0), np.round(X / 3) * [1e4, 1, 1, 1, 1] + 1e9, y)


@pytest.mark.parametrize("estimator", [SVC(), SVC(kernel="poly"), GaussianNB()], ids=str)
def test_small_blocks_and_tiles_change_nothing(gappy, estimator, monkeypatch):
    monkeypatch.setattr(donors, "_BLOCK_PAIRS", 1)
    monkeypatch.setattr(margins, "_TILE", 1)
    monkeypatch.setattr(margins, "_SUBSTITUTED_CELLS", 500)
    assert_literal(estimator, *gappy(3, n_rows=120, n_columns=3))


def test_a_search_over_svms_gives_one_against_one_margins(gappy):
    X, y = gappy(3)
    scores = MDIS(GridSearchCV(SVC(), {"C": [2.0]}, cv=2)).score_rows(X, y)
    assert_close(scores, by_definition(SVC(C=2.0), X, y))


@pytest.mark.parametrize(("k", "multiplier"), [(1, 2), (20, 1.5), (20, 3), (500, 2)])
def test_batch_size_and_multiplier_move_the_peak(gappy, k, multiplier):
    X, y = gappy()
    scores = MDIS(SVC(), multiplier=multiplier).score_rows(X, y, k=k)
    assert_close(scores, by_definition(SVC(), X, y, k=k, multiplier=multiplier))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_odds(gappy, n_classes):
    X, y = gappy(n_classes)
    scores = MDIS(LogisticRegression(), margin="odds").score_rows(X, y)
    expected = by_definition(LogisticRegression(), X, y, odds=True)
    assert_close(scores, expected)


def test_weka_presets(gappy):
    X, y = gappy()
    svm = make_pipeline(MinMaxScaler(), SVC(gamma=0.01))
    assert_close(MDIS.weka("svm").score_rows(X, y), by_definition(svm, X, y))
    logistic = MDIS.weka("logistic", multiplier=3)
    expected = by_definition(logistic.estimator, X, y, multiplier=3, odds=True)
    assert_close(logistic.score_rows(X, y), expected)


@pytest.mark.parametrize(
    ("name", "estimator"), [("logistic", LogisticRegression()), ("svm", SVC())]
)
def test_built_in_estimators_see_standardised_columns(gappy, name, estimator):
    X, y = gappy()
    expected = by_definition(estimator, StandardScaler().fit_transform(X), y)
    assert_close(MDIS(name).score_rows(1000 * X + 5, y), expected, atol=1e-6)


def test_select_takes_the_highest_scores_in_order(gappy):
    X, y = gappy()
    order = np.argsort(-by_definition(SVC(), X, y, k=7))
    np.testing.assert_array_equal(MDIS(SVC()).select(X, y, k=7), order[:7])
