"""What every member of the ensemble must do, and each one's mathematics."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import expit, log_softmax, softmax
from scipy.stats import multivariate_normal, multivariate_t

from askwise.data import Layout, hide_cells
from askwise.models import perceptron
from askwise.models.gap.kernel import Kernel
from askwise.models.gap.loss import loss_and_errors
from askwise.models.gap.mixture import TAIL, Mixture
from askwise.models.gap.network import Network
from askwise.models.gap.trees import Trees

MEMBERS = {
    "kernel": lambda k: Kernel(n_values=2, max_centres=20, seed=0),
    "mixture": lambda k: Mixture(k, max_clusters=1, rank=1, seed=0),
    "network": lambda k: Network(k, width=16, n_steps=200, seed=0),
    "trees": lambda k: Trees(Layout.numeric(2), k, 12, growth=1, column_share=1, seed=0),
}


def fit(member, X, y, n_classes):
    rows = np.arange(len(y))
    return member.fit(X.astype("f4"), y, np.ones(len(y)), np.zeros((len(y), n_classes)), rows)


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
    member = MEMBERS[kind](n_classes).fit(X[rows], y[rows], weight[rows], offset[rows], rows)
    truth = softmax(np.outer(X[:, 0] - 0.5, np.arange(n_classes) == 1), axis=1)
    assert np.abs(softmax(member.scores(X), axis=1) - truth).mean() < 0.07


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("kind", MEMBERS)
def test_an_averaged_member_gives_the_mean_of_its_fits(kind, n_classes):
    X = np.random.default_rng(0).normal(size=(90, 2))
    y = (X > 0).sum(axis=1) % n_classes
    fits = [fit(MEMBERS[kind](n_classes), X[:n], y[:n], n_classes) for n in (3, 30, 90)]
    mean = np.mean([each.scores(X) for each in fits], axis=0)
    np.testing.assert_allclose(fits[0].averaged(fits).scores(X), mean, atol=1e-9)


def test_the_mixture_leaves_gaps_out_exactly():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 3)) @ rng.normal(size=(3, 7)) + rng.normal(size=(200, 7))
    mixture = fit(Mixture(2, 2, 3, 0), hide_cells(X, 0.2, rng), np.arange(200) % 2, 2)
    new = hide_cells(X[:10], 0.4, rng)
    clusters = zip(mixture.means, mixture.factors, mixture.noise, strict=True)
    for found, (mean, factors, noise) in zip(mixture.log_densities(new), clusters, strict=True):
        for row, density in zip(new, found, strict=True):
            known = ~np.isnan(row)
            scatter = (factors.T @ factors + np.diag(noise))[np.ix_(known, known)]
            student = multivariate_t(mean[known], scatter, df=TAIL).logpdf(row[known])
            constant = multivariate_t(shape=np.eye(known.sum()), df=TAIL).logpdf(0 * row[known])
            assert density == pytest.approx(student - constant, abs=1e-4)


def test_the_mixture_recovers_a_covariance_through_gaps():
    rng = np.random.default_rng(0)
    covariance = 0.7 + 0.3 * np.eye(6)
    X = hide_cells(multivariate_normal(cov=covariance).rvs(4000, rng), 0.3, rng)
    mixture = fit(Mixture(2, 1, 1, 0), X, np.arange(4000) % 2, 2)
    found = mixture.factors[0].T @ mixture.factors[0] + np.diag(mixture.noise[0])
    np.testing.assert_allclose(found, covariance, atol=0.15)


def test_no_centre_or_cluster_is_a_training_row():
    X = np.random.default_rng(0).standard_t(2, size=(120, 8)).clip(-9, 9)
    y = np.r_[2, np.arange(119) % 2]
    kernel, mixture = fit(Kernel(8, 200, 0), X, y, 3), fit(Mixture(3, 8, 3, 0), X, y, 3)
    for kept in (kernel.centres, mixture.means):
        assert np.linalg.norm(kept[:, None] - X, axis=2).min() > 0.3


def test_the_loss_and_its_slope():
    rng = np.random.default_rng(0)
    scores, y, weight = rng.normal(size=(3, 5)), rng.integers(3, size=5), rng.random(5)

    def literal(flat):
        return -weight @ log_softmax(flat.reshape(3, 5), axis=0)[y, np.arange(5)]

    loss, errors = loss_and_errors(scores, y, weight)
    assert loss == pytest.approx(literal(scores))
    np.testing.assert_allclose(errors.ravel(), approx_fprime(scores.ravel(), literal), atol=1e-6)


def test_the_network_gradients_equal_finite_differences():
    rng = np.random.default_rng(0)
    layers = [(rng.normal(size=(a, b)), rng.normal(size=(1, b))) for a, b in [(3, 4), (4, 2)]]
    inputs, y, weight = rng.normal(size=(6, 3)), rng.integers(2, size=6), rng.random(6)
    offset = rng.normal(size=(6, 2))
    slopes = perceptron.gradients(layers, (inputs, y, weight, offset))
    for array, slope in zip(sum(layers, ()), sum(slopes, ()), strict=True):

        def loss(flat, array=array):
            array.flat = flat
            fit = log_softmax(perceptron.forward(layers, inputs) + offset, axis=1)
            return -np.mean(weight * fit[np.arange(6), y])

        np.testing.assert_allclose(slope.ravel(), approx_fprime(array.flatten(), loss), atol=1e-5)
