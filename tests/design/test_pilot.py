import numpy as np
import pytest

from askwise.data import Layout, Target
from askwise.design import State
from askwise.design.pilot import pilot_means, pilot_probabilities, propensity_by_stratum
from askwise.metrics import accuracy


@pytest.mark.parametrize("n_classes", [2, 4])
def test_it_learns_a_signal_but_not_its_own_labels(n_classes):
    rng = np.random.default_rng(0)
    X = np.c_[rng.integers(n_classes, size=600), rng.normal(size=(600, 5))]
    layout = Layout((n_classes, 0, 0, 0, 0, 0))
    for y, expected in ((X[:, 0].astype(int), 1), (np.arange(600) % n_classes, 1 / n_classes)):
        probabilities = pilot_probabilities(
            State.of(X, y, Target.of_classes(n_classes), layout), rng
        )
        assert accuracy(y, probabilities) == pytest.approx(expected, abs=0.07)


def test_it_predicts_numbers_of_any_scale():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 2))
    y = 1e6 + 1e4 * X[:, 0]
    means = pilot_means(State.of(X, y, Target.of_numbers(y), Layout.numeric(2)), y, rng)
    assert np.std(y - means) < 0.25 * np.std(y)


def test_neither_model_learns_from_the_other_rows_of_a_group():
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(60), 20)
    X, (y, picked) = rng.normal(size=(60, 5))[groups], rng.integers(2, size=(2, 60))[:, groups]

    def accuracies(**fields):
        state = State.of(X, y, Target.of_classes(2), Layout.numeric(5), **fields)
        propensity = propensity_by_stratum(state, picked == 1, np.ones(len(y), dtype=bool))
        foreseen = np.mean((propensity[np.arange(len(y)), y] > 0.5) == picked)
        return accuracy(y, pilot_probabilities(state, rng)), foreseen

    assert min(accuracies()) > 0.9
    assert max(accuracies(groups=groups)) < 0.7
