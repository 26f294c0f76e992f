import numpy as np
import pytest

from askwise.models.logistic import logistic_regression


@pytest.mark.filterwarnings("error")
def test_the_penalty_has_the_stated_strength():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(40, 3)), rng.integers(2, size=40)
    model = logistic_regression(alpha=7.0, tol=1e-10).fit(X, y)
    # At the optimum, the gradient of the summed log loss balances that of the penalty.
    gradient = X.T @ (y - model.predict_proba(X)[:, 1])
    np.testing.assert_allclose(gradient, 7.0 * model.coef_[0], atol=1e-4)
