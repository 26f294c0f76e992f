import numpy as np
from sklearn.datasets import load_wine
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import scale

from askwise.data import hide_cells
from benchmarks.learnpp import rivals

X, y = load_wine(return_X_y=True)
X = scale(X)


def test_em_recovers_a_covariance_and_fills_in_conditional_means():
    rng, covariance = np.random.default_rng(0), np.array([[1, 0.8], [0.8, 1]])
    values = hide_cells(rng.multivariate_normal([0, 0], covariance, 1500), 0.3, rng)
    em = rivals.GaussianEM().fit(values)
    np.testing.assert_allclose(em.covariance, covariance, atol=0.08)
    np.testing.assert_allclose(em.transform(np.array([[2, np.nan]])), [[2, 1.6]], atol=0.1)


def test_skipping_a_gap_equals_never_having_had_the_feature():
    holed = np.where(np.arange(13) < 3, X, np.nan)
    bayes = GaussianNB(var_smoothing=rivals.SMALLEST_VARIANCE).fit(X[:, :3], y)
    assert (rivals.SkippingNaiveBayes().fit(X, y).predict(holed) == bayes.predict(X[:, :3])).all()
    narrow = rivals.OneClassEnsemble().fit(X[:, :3], y).predict(X[:, :3])
    assert (rivals.OneClassEnsemble().fit(X, y).predict(holed) == narrow).all()
    assert np.mean(narrow == y) > 0.75


def test_decorate_labels_against_itself_and_beats_its_first_tree():
    model = rivals.Decorate(seed=0).fit(X[::2], y[::2])
    assert np.mean(model.contrary(X) == model.predict(X)) < 0.2
    assert np.mean(model.predict(X[1::2]) == y[1::2]) > model.trees[0].score(X[1::2], y[1::2])
