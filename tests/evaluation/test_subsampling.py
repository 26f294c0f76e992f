import numpy as np
import pytest

from askwise.evaluation import subsampling
from askwise.evaluation.completeness import known_counts
from askwise.evaluation.subsampling import sample_rows, thinned
from tests.tables import buy, patients, started


def test_a_sample_favours_bought_rows_and_still_looks_like_the_table(monkeypatch):
    monkeypatch.setattr(subsampling, "MOST_ROWS", 2000)
    truth = patients(30_000, age=2.5, lab=1)
    state = buy(started(truth), truth, 300).evidence()
    rows = sample_rows(state, np.random.default_rng(0))
    surprising = (state.X[:, 0] > 0) != (state.y == 0)
    assert len(rows) == pytest.approx(2000, rel=0.1)
    assert state.complete[rows].sum() > 200  # a plain sample would hold 20
    assert surprising[rows].mean() == pytest.approx(surprising.mean(), abs=0.02)


@pytest.mark.parametrize("known", [0, 500])
def test_thinning_keeps_the_share_asked_and_changes_nothing_else(known):
    truth = patients(2000)
    state = buy(started(truth, known), truth, 600, "random").evidence()
    before = state.X.copy()
    less = thinned(state, 0.3, np.random.default_rng(0))
    assert known_counts(less) / known_counts(state) == pytest.approx([1, 0.3, 0.3], abs=0.05)
    assert np.array_equal(less.filled, np.isnan(less.X_first) & ~np.isnan(less.X))
    assert np.array_equal(state.X, before, equal_nan=True)
