import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import softmax
from sklearn.metrics import log_loss, mean_squared_error

from askwise.metrics.losses import LogLoss, SquaredError


@pytest.mark.parametrize(
    ("loss", "n_outputs", "oracle"),
    [(LogLoss(), 3, log_loss), (SquaredError(), 1, mean_squared_error)],
)
def test_a_loss_and_its_gradient_agree_with_scikit_learn(loss, n_outputs, oracle):
    rng = np.random.default_rng(0)
    scores, y, weight = rng.normal(size=(6, n_outputs)), np.arange(6) % 3, rng.random(6)

    def literal(flat):
        predictions = loss.predictions(flat.reshape(scores.shape))
        return weight.sum() * oracle(y, predictions, sample_weight=weight)

    value, gradient = loss.total(scores, y, weight)
    assert value == pytest.approx(literal(scores))
    np.testing.assert_allclose(gradient.ravel(), approx_fprime(scores.ravel(), literal), atol=1e-5)


def test_the_baseline_is_the_class_shares_less_the_offset():
    y, weight = np.repeat([0, 1], [300, 100]), np.ones(400)
    plain = softmax(LogLoss().baseline(y, weight, np.zeros((400, 3))))
    np.testing.assert_allclose(plain, np.array([300.5, 100.5, 0.5]) / 401.5, rtol=1e-3)
    shifted = softmax(LogLoss().baseline(y, weight, np.tile(np.log([3, 1]), (400, 1))))
    np.testing.assert_allclose(shifted, 0.5, atol=0.01)
