import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit

from askwise.design.glm import FAMILIES, LOGISTIC, fit_glm
from askwise.design.regression import WorkingModel, response_probability

ORACLES = {
    "linear": sm.families.Gaussian,
    "logistic": sm.families.Binomial,
    "poisson": sm.families.Poisson,
}


@pytest.mark.parametrize("name", FAMILIES)
def test_weighted_fits_agree_with_statsmodels(name):
    rng = np.random.default_rng(0)
    X, weights, offset = rng.normal(size=(300, 3)), rng.uniform(1, 9, 300), rng.normal(size=300)
    X[:, 0] = 1
    eta = X @ [0.3, 1, -0.5] + offset
    y = {
        "linear": rng.normal(1e6 + eta),
        "logistic": rng.binomial(1, expit(eta)),
        "poisson": rng.poisson(1e4 * np.exp(eta)),
    }[name]
    expected = sm.GLM(y, X, ORACLES[name](), offset=offset, var_weights=weights).fit().params
    fit = fit_glm(X, y, FAMILIES[name], weights, offset)
    np.testing.assert_allclose(fit.coefficients, expected, rtol=1e-6)


def test_only_the_separated_coefficient_keeps_moving():
    rng = np.random.default_rng(1)
    X = np.column_stack([np.ones(200), rng.normal(size=200), np.arange(200) < 20])
    y = rng.binomial(1, 0.4, 200) * (1 - X[:, 2])
    assert (np.abs(fit_glm(X, y, LOGISTIC).last_step) > 0.1).tolist() == [False, False, True]


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_a_working_model_finds_the_signal_among_many_columns(n_classes):
    rng = np.random.default_rng(2)
    X = rng.normal(size=(900, 200))
    X[:, 7] = rng.integers(3, size=900)
    signal = 2 * X[:, 40] + 3 * (X[:, 7] == 1)
    X[rng.random(X.shape) < 0.02] = np.nan
    levels = [3 if j == 7 else 0 for j in range(200)]
    y = signal + rng.normal(size=900)
    if n_classes:
        y = np.digitize(y, [0, 2][: n_classes - 1])
    predicted = WorkingModel.fit(X[:300], levels, y[:300], n_classes).predict(X[300:])
    if n_classes:
        assert np.mean(predicted.argmax(axis=1) == y[300:]) > 0.7
    else:
        assert np.std(predicted[:, 0] - signal[300:]) < 0.6


def test_response_follows_the_stratum_and_a_known_column():
    rng = np.random.default_rng(3)
    X, strata = rng.normal(size=(6000, 8)), rng.integers(2, size=6000)
    truth = expit(1 + X[:, [3]] - np.array([0, 1.2]))
    answered, tried = rng.random(6000) < truth[np.arange(6000), strata], np.arange(6000) < 3000
    fitted = response_probability(X, [0] * 8, strata, 2, tried, answered & tried)
    assert np.abs(fitted - truth).mean() < 0.02
    assert (response_probability(X, [0] * 8, strata, 2, tried, tried) == 1).all()
