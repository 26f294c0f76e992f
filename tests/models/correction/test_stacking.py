import numpy as np
import pytest
from scipy.special import softmax

from askwise.metrics.losses import LogLoss, SquaredError
from askwise.models.correction.stacking import Likelihood, calibrated_offsets

RNG = np.random.default_rng(0)
ONES = np.ones(8000)


def draw(scores):
    return (scores + RNG.gumbel(size=scores.shape)).argmax(axis=1)


def test_it_finds_the_weights_that_made_the_labels():
    start, features = RNG.normal(size=(8000, 3)), RNG.normal(size=(8000, 3, 3))
    likelihood = Likelihood.of(LogLoss(), draw(start + features @ [0.4, 1.2, -0.3]), ONES, start)
    found = likelihood.fit(start, features, np.full(3, 0.5), penalty=10, least=0).x
    assert found == pytest.approx([0.4, 1.2, 0], abs=0.06)


def test_the_weights_for_a_number_do_not_depend_on_its_unit():
    features, noise = RNG.normal(size=(40, 1, 2)), RNG.normal(size=40)

    def found(unit):
        y, start = unit * (features[:, 0] @ [1, 0] + noise), np.zeros((40, 1))
        likelihood = Likelihood.of(SquaredError(), y, ONES[:40], start)
        return likelihood.fit(start, unit * features, np.full(2, 0.5), penalty=10).x

    assert found(1e6) == pytest.approx(found(1e-3), abs=1e-4)


def test_calibration_recovers_a_selection_that_was_not_logged():
    lead, none = RNG.normal(size=(8000, 3)), np.zeros((8000, 3))
    selection = -0.7 * lead + [0, 1, -1]
    found = calibrated_offsets(LogLoss(), draw(lead + selection), ONES, none, np.zeros(3), lead)
    assert np.abs(softmax(found, axis=1) - softmax(selection, axis=1)).mean() < 0.015
