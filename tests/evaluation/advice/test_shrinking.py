import numpy as np
import pytest

from askwise.evaluation.advice import shrinking
from askwise.evaluation.advice.shrinking import sample_rows, thinned
from askwise.evaluation.backtesting.completeness import known_counts
from tests.tables import buy, patients, started


def test_a_sample_favours_bought_rows_and_still_looks_like_the_table(monkeypatch):
    monkeypatch.setattr(shrinking, "MOST_ROWS", 2000)
    truth = patients(30_000, age=2.5, lab=1)
    evidence = buy(started(truth), truth, 300).evidence()
    rows = sample_rows(evidence, np.random.default_rng(0))
    surprising = (evidence.X[:, 0] > 0) != (evidence.y == 0)
    assert len(rows) == pytest.approx(2000, rel=0.1)
    assert evidence.complete[rows].sum() > 200  # a plain sample would hold 20
    assert surprising[rows].mean() == pytest.approx(surprising.mean(), abs=0.02)


@pytest.mark.parametrize("known", [0, 500])
def test_thinning_keeps_the_share_asked_and_changes_nothing_else(known):
    truth = patients(2000)
    evidence = buy(started(truth, known), truth, 600, "random").evidence()
    before = evidence.X.copy()
    less = thinned(evidence, 0.3, np.random.default_rng(0))
    assert known_counts(less) / known_counts(evidence) == pytest.approx([1, 0.3, 0.3], abs=0.05)
    assert np.array_equal(less.filled, np.isnan(less.X_first) & ~np.isnan(less.X))
    assert np.array_equal(evidence.X, before, equal_nan=True)
