"""A batched member equals the same member fitted alone, by scikit-learn where it has one."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from sklearn.datasets import load_wine
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import scale

from askwise import LearnPPMFClassifier
from askwise.data import hide_cells
from askwise.models.learnpp import batches
from askwise.models.learnpp.batches import TrainingSet
from askwise.models.learnpp.members import Network


@pytest.fixture(params=[2, 3], ids=["two classes", "three classes"])
def wine(request):
    X, y = load_wine(return_X_y=True)
    return X, y % request.param


def member_probabilities(model, X):
    """Members, rows, classes."""
    ensemble = model.member_
    scores = ensemble.members.scores(ensemble.inputs.transform(X), None).mT
    return softmax(np.dstack([0 * scores, scores]) if scores.shape[2] == 1 else scores, axis=2)


@pytest.mark.parametrize("missing", [0, 0.1])
@pytest.mark.parametrize(
    ("estimator", "twin", "tolerance"),
    [
        ("logistic", LogisticRegression(tol=1e-8), 0.005),
        ("gaussian", LinearDiscriminantAnalysis(solver="lsqr"), 0.005),
        (GaussianNB(), GaussianNB(), 1e-5),
    ],
)
def test_a_member_equals_its_twin_on_the_rows_that_have_its_columns(
    wine, estimator, twin, tolerance, missing, monkeypatch
):
    monkeypatch.setattr(batches, "_BATCH_CELLS", 9000)  # so that later batches get a head start
    X, y = wine
    gappy = hide_cells(X, missing, np.random.default_rng(0))
    Z = (X - np.nanmean(gappy, axis=0)) / np.nanstd(gappy, axis=0)
    Z = Z if isinstance(estimator, str) else X
    model = LearnPPMFClassifier(estimator, 12, 4).fit(gappy, y)
    for subset, probabilities in zip(
        model.member_.subsets, member_probabilities(model, X), strict=True
    ):
        rows = ~np.isnan(gappy[:, subset]).any(axis=1)
        expected = twin.fit(Z[rows][:, subset], y[rows]).predict_proba(Z[:, subset])
        np.testing.assert_allclose(probabilities, expected, atol=tolerance)


def test_logistic_members_converge_on_heavy_tails_and_duplicated_columns():
    rng = np.random.default_rng(0)
    X = np.tile(rng.lognormal(0, 3, (1500, 3)) * (rng.random((1500, 3)) < 0.2), 2)
    y = X[:, 0] - X[:, 1] + 0.1 * rng.normal(size=1500) > 0
    model = LearnPPMFClassifier("logistic", 6, 4).fit(X, y)
    for subset, probabilities in zip(
        model.member_.subsets, member_probabilities(model, X), strict=True
    ):
        Z = model.member_.inputs.transform(X)[2 + subset].T.astype(float)
        twin = LogisticRegression(solver="newton-cholesky", tol=1e-8).fit(Z, y)
        assert np.abs(probabilities - twin.predict_proba(Z)).mean() < 1e-3


def test_logistic_weights_and_offsets_give_the_literal_optimum():
    X, y = load_wine(return_X_y=True)
    rng, Z = np.random.default_rng(0), scale(X[:, :2])
    weight, offset = rng.uniform(0.1, 3, len(y)), rng.normal(size=(len(y), 3))

    def loss(flat):
        slopes, intercepts = flat[:6].reshape(2, 3), flat[6:]
        own = log_softmax(Z @ slopes + intercepts + offset, axis=1)[np.arange(len(y)), y]
        return np.sum(slopes**2) / 2 - weight @ own / weight.mean()

    best = minimize(loss, np.zeros(9)).x
    model = LearnPPMFClassifier("logistic", 1, 2).fit(Z, y, weight, offset)
    expected = softmax(Z @ best[:6].reshape(2, 3) + best[6:], axis=1)
    np.testing.assert_allclose(model.predict_proba(Z), expected, atol=0.005)


def test_a_stacked_network_equals_the_same_network_alone():
    rng = np.random.default_rng(0)
    inputs = np.r_[[np.ones(150), np.zeros(150)], rng.normal(size=(5, 150))].astype(np.float32)
    y, gaps = (inputs[2] * inputs[3] > 0).astype(int), rng.random((5, 150)) < 0.1
    table = TrainingSet(inputs, gaps, y, np.ones(150), np.zeros((2, 150), np.float32))
    subsets, positions = np.array([[0, 1], [2, 3]]), [np.r_[0, 2, 3], np.r_[0, 4, 5, 6]]
    stacked = Network().train(table.batch(subsets, positions, [7, 8]))
    alone = Network().train(table.batch(subsets[:1], positions[:1], [7]))
    np.testing.assert_allclose(stacked[0][0, :, :3], alone[0][0], atol=0.01)
    np.testing.assert_allclose(stacked[1][0], alone[1][0], atol=0.01)


def test_networks_learn_what_no_line_separates():
    X = np.random.default_rng(0).normal(size=(600, 2))
    y = X[:, 0] * X[:, 1] > 0
    assert LearnPPMFClassifier("network", 3, 2).fit(X[:400], y[:400]).score(X[400:], y[400:]) > 0.9


def test_members_of_a_long_table_each_take_their_own_sample(wine, monkeypatch):
    monkeypatch.setattr(batches, "MAX_ROWS", 60)
    X, y = wine
    model = LearnPPMFClassifier("logistic", 5, 13).fit(X, y)
    first, second, *_ = member_probabilities(model, X)
    assert np.abs(first - second).max() > 0.05
    assert model.score(X, y) > 0.95


@pytest.mark.parametrize("estimator", ["logistic", "gaussian", "network", LogisticRegression()])
def test_only_the_proportions_of_the_weights_matter(estimator):
    X, y = load_wine(return_X_y=True)
    X, model = scale(X), LearnPPMFClassifier(estimator, 5, 4)
    expected = model.fit(X, y).predict_proba(X)
    found = model.fit(X, y, np.full(len(y), 1 / len(y))).predict_proba(X)
    np.testing.assert_allclose(found, expected, atol=1e-3)


@pytest.mark.parametrize("estimator", ["logistic", "gaussian", "network"])
def test_one_absurd_row_does_not_spoil_the_members(estimator):
    X, y = load_wine(return_X_y=True)
    spoilt = X[::2].copy()
    spoilt[0] = 999_999
    model = LearnPPMFClassifier(estimator, 30, 5).fit(spoilt, y[::2])
    assert model.score(X[1::2], y[1::2]) > 0.85


def test_columns_that_are_mostly_zero_or_have_two_humps_are_not_clipped():
    rng = np.random.default_rng(0)
    high = rng.random((400, 2)) < [0.02, 0.3]
    X = np.where(high, rng.uniform(100, 200, (400, 2)), rng.random((400, 2)) * [0, 1])
    inputs = LearnPPMFClassifier("logistic", 1, 2).fit(X, high[:, 1]).member_.inputs
    np.testing.assert_allclose(inputs.transform(X)[2:].T, scale(X), atol=1e-5)
