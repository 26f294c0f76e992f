import numpy as np
import pytest

from askwise.data import Layout, Target
from askwise.strategies import State


@pytest.fixture(scope="session")
def gappy():
    """Makes values and labels: the first rows are complete, and columns differ in scale."""

    def gappy(n_classes=2, n_rows=70, n_columns=5, n_complete=30, rate=0.4, seed=0):
        rng = np.random.default_rng(seed)
        y = np.arange(n_rows) % n_classes
        X = rng.normal(size=(n_classes, n_columns))[y] + 1.5 * rng.normal(size=(n_rows, n_columns))
        X = X * np.linspace(0.5, 2, n_columns) + 1
        X[n_complete:][rng.random((n_rows - n_complete, n_columns)) < rate] = np.nan
        return X, y

    return gappy


@pytest.fixture(scope="session")
def state_of():
    """Makes a campaign's state. Unless told otherwise, every gap is open."""

    def state_of(X, y, open=None, k=10, **settings):
        open = np.isnan(X) if open is None else open
        cost = settings.pop("cost", np.ones(len(y)))
        layout = settings.pop("layout", Layout.numeric(X.shape[1]))
        target = Target.of_classes(int(y.max()) + 1)
        return State.of(X, y, target, layout, open=open, cost=cost, k=k, **settings)

    return state_of
