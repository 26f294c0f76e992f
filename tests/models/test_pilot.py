import numpy as np
import pytest

from askwise.data import Layout
from askwise.metrics import accuracy
from askwise.models.pilot import pilot_probabilities


@pytest.mark.parametrize("n_classes", [2, 4])
def test_it_learns_a_signal_but_not_its_own_labels(n_classes):
    rng = np.random.default_rng(0)
    X = np.c_[rng.integers(n_classes, size=600), rng.normal(size=(600, 5))]
    layout = Layout((n_classes, 0, 0, 0, 0, 0))
    for y, expected in ((X[:, 0].astype(int), 1), (np.arange(600) % n_classes, 1 / n_classes)):
        probabilities = pilot_probabilities(X, y, layout, n_classes, rng)
        assert accuracy(y, probabilities) == pytest.approx(expected, abs=0.07)
