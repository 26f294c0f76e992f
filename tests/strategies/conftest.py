import numpy as np
import pytest

from askwise.data import Layout, Target
from askwise.strategies import State


@pytest.fixture(scope="session")
def state_of():
    """Builds the state of a first round, in which every gap is open."""

    def build(y, X=None, cost=1.0, seed=0):
        y = np.asarray(y)
        X = np.full((len(y), 1), np.nan) if X is None else X
        cost = np.broadcast_to(cost, len(y)).astype(float)
        layout, rng = Layout.numeric(X.shape[1]), np.random.default_rng(seed)
        return State.of(X, y, Target.of_classes(max(2, y.max() + 1)), layout, cost=cost, rng=rng)

    return build
