import numpy as np
import pandas as pd
import pytest

from askwise import AskwiseError, GapClassifier, GapRegressor, load_model, save_model
from askwise.data import hide_cells


def applicants(n_rows, rng, share):
    """The outcome wavers in both constrained columns, so that a free fit would not be monotonic."""
    X = rng.normal(size=(n_rows, 3))
    y = X[:, 0] + np.sin(4 * X[:, 0]) - X[:, 1] * (1 + X[:, 2]) + rng.normal(size=n_rows)
    table = pd.DataFrame(hide_cells(X, share, rng), columns=["debt", "income", "age"])
    return table.assign(job=rng.choice(["clerk", "cook"], n_rows)), y


@pytest.mark.parametrize(
    ("kind", "effort", "constraints"),
    [(GapClassifier, 1, {"debt": 1, "income": -1}), (GapRegressor, 0.1, [1, -1, 0, 0])],
)
def test_constraints_hold_exactly_whatever_else_is_missing(kind, effort, constraints, tmp_path):
    rng = np.random.default_rng(0)
    table, y = applicants(600, rng, 0.15)
    model = kind(effort, monotonic_cst=constraints).fit(table, y if kind is GapRegressor else y > 0)
    save_model(model, tmp_path / "a.model")
    model = load_model(tmp_path / "a.model")
    new, grid = applicants(50, rng, 0.3)[0], np.linspace(-4, 4, 60)
    for column, direction in ("debt", 1), ("income", -1):
        swept = new.loc[new.index.repeat(len(grid))].assign(**{column: np.tile(grid, len(new))})
        curves = model.predictions(model.encode(swept))[:, -1].reshape(len(new), -1)
        assert (direction * np.diff(curves)).min() >= 0
        assert np.ptp(curves, axis=1).mean() > 0.3


@pytest.mark.parametrize(
    ("constraints", "n_classes", "message"),
    [
        ({"dept": 1}, 2, "dept"),
        ({"job": 1}, 2, "no order"),
        ({"debt": 2}, 2, "-1, 0 or 1"),
        ([1, 0], 2, "each of the 4 columns"),
        ({"debt": 1}, 3, "two classes or a number"),
    ],
)
def test_a_constraint_that_cannot_hold_is_refused(constraints, n_classes, message):
    table, _ = applicants(30, np.random.default_rng(0), 0)
    with pytest.raises(AskwiseError, match=message):
        GapClassifier(0.1, monotonic_cst=constraints).fit(table, np.arange(30) % n_classes)
