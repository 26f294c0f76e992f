import numpy as np
import pytest
from scipy.special import softmax

from askwise.models.correction.shares import calibrated, fit_shares


def draw(scores, rng):
    return (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)


def test_it_finds_the_shares_that_made_the_labels():
    rng = np.random.default_rng(0)
    start, moves = rng.normal(size=(8000, 3)), rng.normal(size=(8000, 3, 3))
    y = draw(start + moves @ [-0.2, 1.2, 0.0], rng)
    shares = fit_shares(start, moves, y, usual=np.array([0, 0.5, 0.5]), proof=3)
    assert shares == pytest.approx([-0.2, 1.2, 0.0], abs=0.06)


def test_moves_that_are_noise_get_hardly_any_share():
    rng = np.random.default_rng(0)
    start, moves = rng.normal(size=(40, 2)), rng.normal(size=(40, 2, 2))
    shares = fit_shares(start, moves, draw(start, rng), usual=np.array([0, 0.3]), proof=3)
    assert np.abs(shares).max() < 0.05


def test_calibration_recovers_a_selection_that_was_not_logged():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(8000, 3))
    selection = -0.7 * scores + [0, 1, -1]
    found = calibrated(np.zeros((8000, 3)), scores, scores, draw(scores + selection, rng))
    assert softmax(found, axis=1) == pytest.approx(softmax(selection, axis=1), abs=0.04)


def test_little_leeway_resists_a_few_rows_and_yields_to_many():
    def share(n_rows, leeway):
        rng = np.random.default_rng(0)
        start, moves = rng.normal(size=(n_rows, 2)), rng.normal(size=(n_rows, 2, 2))
        y = draw(start + moves @ [0, 1.0], rng)
        return fit_shares(start, moves, y, np.array([0, 0.5]), proof=1, leeway=leeway)[1]

    assert share(60, 0.2) < share(60, 1.0) / 2
    assert share(30_000, 0.2) == pytest.approx(1, abs=0.1)
