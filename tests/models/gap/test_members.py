"""What every member of the ensemble must do, and each one's mathematics."""

from functools import partial

import numpy as np
import pytest
from scipy.linalg import subspace_angles
from scipy.optimize import approx_fprime
from scipy.special import expit, log_softmax, softmax
from scipy.stats import multivariate_normal, multivariate_t
from sklearn.decomposition import PCA

from askwise.data import hide_cells
from askwise.metrics.losses import LogLoss, SquaredError
from askwise.models import perceptron
from askwise.models.augmentation import Sample
from askwise.models.boosting import BoostedTrees
from askwise.models.gap.clusters import Cluster, pooled
from askwise.models.gap.kernel import Kernel
from askwise.models.gap.mixture import TAIL, MixtureDiscriminant, MixtureRegression
from askwise.models.gap.network import Network


def trees(sample, loss, seed):
    return BoostedTrees.fit(
        sample.X, sample.y, loss, sample.offset, [], 12, sample.weight, eta=0.4, num_leaves=4
    )


def mixture(sample, loss, seed, max_clusters=1, rank=1):
    kind = MixtureRegression if loss == SquaredError() else MixtureDiscriminant
    return kind.fit(sample, loss, seed, max_clusters, rank)


MEMBERS = {
    "kernel": partial(Kernel.fit, n_values=2, max_centres=20, penalty=0.05),
    "mixture": mixture,
    "network": partial(Network.fit, width=16, n_steps=200),
    "trees": trees,
}


def fit(member, X, y, n_outputs, **settings):
    rows, offset = np.arange(len(y)), np.zeros((len(y), n_outputs))
    sample = Sample(rows, X.astype("f4"), y, np.ones(len(y)), offset)
    return member(sample, LogLoss() if n_outputs > 1 else SquaredError(), 0, **settings)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("kind", MEMBERS)
def test_offsets_and_weights_are_honoured(kind, n_classes):
    """Class 1 is thinned out by one amount and weighted up by another; both must be undone."""
    rng = np.random.default_rng(0)
    y = rng.integers(n_classes, size=6000)
    X = (rng.normal(size=(6000, 2)) + np.outer(y == 1, [1, 0])).astype("f4")
    offset = np.outer(np.log(expit(2 * X[:, 1])), np.arange(n_classes) == 1)
    weight = np.where(y == 0, 2.0, 1.0)
    rows = np.flatnonzero(rng.random(6000) < np.exp(offset[np.arange(6000), y]) / weight)
    member = MEMBERS[kind](Sample(rows, X[rows], y[rows], weight[rows], offset[rows]), LogLoss(), 0)
    truth = softmax(np.outer(X[:, 0] - 0.5, np.arange(n_classes) == 1), axis=1)
    assert np.abs(softmax(member.scores(X), axis=1) - truth).mean() < 0.07


@pytest.mark.parametrize("n_classes", [1, 2, 3])
@pytest.mark.parametrize("kind", MEMBERS)
def test_an_averaged_member_gives_the_mean_of_its_fits(kind, n_classes):
    X = np.random.default_rng(0).normal(size=(90, 2))
    y = (X > 0).sum(axis=1) % max(n_classes, 2)
    fits = [fit(MEMBERS[kind], X[:n], y[:n], n_classes) for n in (3, 30, 90)]
    mean = np.mean([each.scores(X) for each in fits], axis=0)
    np.testing.assert_allclose(fits[0].average(fits).scores(X), mean, atol=1e-9)


@pytest.mark.parametrize("patterns", [1, 10])
def test_the_mixture_leaves_gaps_out_exactly(patterns):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 3)) @ rng.normal(size=(3, 7)) + rng.normal(size=(200, 7))
    y = np.arange(200) % 2
    fitted = fit(mixture, hide_cells(X, 0.2, rng), y, 2, max_clusters=2, rank=3).mixture
    new = np.where(rng.random((patterns, 7)) < 0.4, np.nan, X[:10])
    clusters = zip(fitted.means, fitted.factors, fitted.noise, strict=True)
    for found, (mean, factors, noise) in zip(fitted.condition(new)[0], clusters, strict=True):
        for row, density in zip(new, found, strict=True):
            known = ~np.isnan(row)
            scatter = (factors.T @ factors + np.diag(noise))[np.ix_(known, known)]
            student = multivariate_t(mean[known], scatter, df=TAIL).logpdf(row[known])
            constant = multivariate_t(shape=np.eye(known.sum()), df=TAIL).logpdf(0 * row[known])
            assert density == pytest.approx(student - constant, abs=1e-4)


def test_a_cluster_imputes_the_conditional_mean():
    rng = np.random.default_rng(0)
    cluster = Cluster(rng.normal(size=7), rng.normal(size=(3, 7)), rng.uniform(0.1, 1, 7))
    covariance = cluster.factors.T @ cluster.factors + np.diag(cluster.noise)
    X = hide_cells(rng.normal(size=(30, 7)), 0.5, rng)
    for row, filled in zip(X, cluster.impute(X), strict=True):
        known = ~np.isnan(row)
        solved = np.linalg.solve(covariance[np.ix_(known, known)], (row - cluster.mean)[known])
        np.testing.assert_allclose(filled, cluster.mean + covariance[:, known] @ solved)


@pytest.mark.parametrize("shape", [(400, 40), (100, 200), (400, 300)])
def test_the_factors_span_the_principal_axes(shape):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(shape[0], 3)) @ rng.normal(size=(3, shape[1])) + rng.normal(size=shape)
    factors = pooled(X, np.zeros(len(X), int), np.ones(len(X)), rank=3)[1].factors
    assert subspace_angles(factors.T, PCA(3).fit(X).components_.T).max() < 0.02


def test_the_mixture_recovers_a_covariance_through_gaps():
    rng = np.random.default_rng(0)
    covariance = 0.7 + 0.3 * np.eye(6)
    X = hide_cells(multivariate_normal(cov=covariance).rvs(4000, rng), 0.3, rng)
    fitted = fit(mixture, X, np.arange(4000) % 2, 2).mixture
    found = fitted.factors[0].T @ fitted.factors[0] + np.diag(fitted.noise[0])
    np.testing.assert_allclose(found, covariance, atol=0.15)


def test_no_centre_or_cluster_is_a_training_row():
    X = np.random.default_rng(0).standard_t(2, size=(120, 8)).clip(-9, 9)
    y = np.r_[2, np.arange(119) % 2]
    kernel = fit(Kernel.fit, X, y, 3, n_values=8, max_centres=200, penalty=0.05)
    clusters = fit(mixture, X, y, 3, max_clusters=8, rank=3).mixture
    for kept in (kernel.basis.centres, clusters.means):
        assert np.linalg.norm(kept[:, None] - X, axis=2).min() > 0.3


def test_the_mixture_regression_gives_a_clusters_conditional_mean():
    rng = np.random.default_rng(0)
    joint = rng.normal(size=(300, 3)) @ rng.normal(size=(3, 6)) + rng.normal(size=(300, 6))
    fitted = fit(mixture, joint[:, 1:], joint[:, 0], 1, rank=3)
    mean, factors, noise = fitted.mixture.means[0], fitted.mixture.factors[0], fitted.mixture.noise
    new = hide_cells(joint[:10, 1:], 0.4, rng)
    for row, found in zip(new, fitted.scores(new)[:, 0], strict=True):
        known = ~np.isnan(row)
        scatter = (factors.T @ factors + np.diag(noise[0]))[np.ix_(known, known)]
        shift = (
            fitted.loadings[0] @ factors[:, known] @ np.linalg.solve(scatter, (row - mean)[known])
        )
        assert found == pytest.approx(fitted.intercepts[0] + shift, abs=1e-4)


def test_the_network_gradients_equal_finite_differences():
    rng = np.random.default_rng(0)
    layers = [(rng.normal(size=(a, b)), rng.normal(size=(1, b))) for a, b in [(3, 4), (4, 2)]]
    inputs, y, weight = rng.normal(size=(6, 3)), rng.integers(2, size=6), rng.random(6)
    offset = rng.normal(size=(6, 2))
    slopes = perceptron.gradients(layers, (inputs, y, weight, offset), LogLoss())
    for array, slope in zip(sum(layers, ()), sum(slopes, ()), strict=True):

        def loss(flat, array=array):
            array.flat = flat
            fit = log_softmax(perceptron.forward(layers, inputs) + offset, axis=1)
            return -np.mean(weight * fit[np.arange(6), y])

        np.testing.assert_allclose(slope.ravel(), approx_fprime(array.flatten(), loss), atol=1e-5)
