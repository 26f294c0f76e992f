import numpy as np

from askwise.data import Layout
from askwise.models.correction.first import first_ensemble


def test_it_is_fitted_again_only_when_its_inputs_change():
    X = np.c_[np.random.default_rng(0).normal(size=40), np.full(40, np.nan)]
    y = np.arange(40) % 2

    def fitted(X=X, y=y, levels=(0, 0), seed=0):
        return first_ensemble(X, y, Layout(levels), 2, 0.1, seed, 1)

    kept = fitted()
    assert fitted(X=X.copy()) is kept
    assert fitted(levels=(0, 3)) is kept  # the empty column turned out to hold text
    for other in (fitted(X=-X), fitted(y=1 - y), fitted(seed=1)):
        assert other is not kept
