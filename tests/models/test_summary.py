import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from askwise.data import Layout, hide_cells
from askwise.models.summary import ValueSummary


def fit(X, y, layout=None, weight=None, n_classes=2):
    weight = np.ones(len(y)) if weight is None else weight
    return ValueSummary.fit(X, y, weight, layout or Layout.numeric(X.shape[1]), n_classes)


def bin_probabilities(summary, X):
    return summary.bin_probabilities(summary.posterior(X, np.isnan(X))[1])


def bins_of(summary, column):
    return slice(*summary.starts[column : column + 2])


@given(st.integers(2, 80), st.integers(1, 5), st.floats(0, 1), st.integers(0, 99))
def test_each_columns_shares_sum_to_one(rows, width, rate, seed):
    rng = np.random.default_rng(seed)
    X = hide_cells(rng.normal(size=(rows, width)).round(seed % 3), rate, rng)
    summary = fit(X, rng.integers(2, size=rows), n_classes=3)
    shares = bin_probabilities(summary, X)
    assert (shares > 0).all()
    np.testing.assert_allclose(np.add.reduceat(shares, summary.starts[:-1], axis=2), 1, atol=1e-4)


def test_with_nothing_known_the_shares_are_the_weighted_frequencies_in_the_class():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=4000)
    X = (rng.random((4000, 1)) < np.where(y, 0.8, 0.3)[:, None]).astype(float)
    weight = np.where(X[:, 0] == 1, 3.0, 1.0)
    shares = bin_probabilities(fit(X, y, Layout((2,)), weight), np.array([[np.nan]]))
    expected = [np.average(X[y == c, 0], weights=weight[y == c]) for c in (0, 1)]
    assert shares[:, 0, 1] == pytest.approx(expected, abs=0.01)


def test_a_known_column_tells_about_its_twin():
    rng = np.random.default_rng(0)
    X = np.repeat(rng.normal(size=(1000, 1)), 3, axis=1)
    summary = fit(X, rng.integers(2, size=1000))
    shares = bin_probabilities(summary, np.array([[2.0, 2.0, np.nan]]))[:, 0, bins_of(summary, 2)]
    assert (shares[:, -2:].sum(axis=1) > 0.6).all()  # 0.15 of all values are that high


def test_invented_records_keep_what_goes_together():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=1000)
    X = np.c_[np.repeat(rng.normal(size=(1000, 1)), 3, axis=1), y]
    invented = fit(X, y).invent(y, rng)
    assert np.corrcoef(invented[:, :2].T)[0, 1] > 0.7
    assert np.mean(invented[:, 3] == y) > 0.98
    assert not np.isin(invented[:, 0], X).any()


def test_a_rare_value_beside_a_common_one_gets_a_bin_of_its_own():
    X = np.r_[np.zeros(10), np.ones(990)][:, None]
    assert fit(X, np.arange(1000) % 2).floors.tolist() == [-np.inf, 0.5]


def test_a_column_that_few_rows_of_a_large_table_hold_is_summarised():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=30_000)
    X = rng.normal(size=(30_000, 100))
    X[:, 0] = np.where(np.arange(30_000) < 100, y, np.nan)
    summary = fit(X, y)
    shares = bin_probabilities(summary, np.full((1, 100), np.nan))[:, 0, bins_of(summary, 0)]
    assert np.diag(shares).min() > 0.9


def test_a_class_of_one_record_gives_nothing_of_it_away():
    X = np.random.default_rng(0).normal(size=(60, 4))
    first, second = (fit(X, (np.arange(60) == row).astype(int)) for row in (0, 1))
    np.testing.assert_array_equal(first.shares[1], second.shares[1])


@pytest.mark.parametrize("rows", [11, 14, 20, 40])
def test_every_bin_holds_five_records(rows):
    X = np.random.default_rng(0).normal(size=(rows, 1))
    floors = fit(X, np.arange(rows) % 2).floors
    assert np.bincount(floors.searchsorted(X[:, 0]) - 1).min() >= 5


def test_the_rate_of_empties_is_each_class_s_own_even_if_the_table_is_subsampled():
    rng = np.random.default_rng(0)
    y, X = rng.integers(2, size=12_000), rng.normal(size=(12_000, 50))
    X[rng.random(12_000) < np.where(y, 0.6, 0.1), 0] = np.nan
    rates = fit(X, y).empty_rates
    assert rates[:, 0] == pytest.approx([0.1, 0.6], abs=0.02)
    assert not rates[:, 1:].any()


def test_a_gap_that_was_never_asked_did_not_come_back_empty():
    rng = np.random.default_rng(0)
    y, X = rng.integers(2, size=2000), hide_cells(rng.normal(size=(2000, 2)), 0.2, rng)
    unasked = np.tile(np.arange(2000)[:, None] >= 800, 2)
    X[unasked] = np.nan
    summary = ValueSummary.fit(X, y, np.ones(2000), Layout.numeric(2), 2, unasked=unasked)
    asked = [np.isnan(X[:800][y[:800] == label]).mean(axis=0) for label in (0, 1)]
    assert summary.empty_rates == pytest.approx(np.array(asked), abs=0.02)


def test_with_nothing_known_the_posterior_is_the_class_shares():
    X, blank = np.random.default_rng(0).normal(size=(400, 2)), np.full((1, 2), np.nan)
    strata, _ = fit(X, (np.arange(400) < 100).astype(int)).posterior(blank, np.isnan(blank))
    assert strata[0] == pytest.approx([0.75, 0.25], abs=1e-4)


def test_no_stored_mean_is_a_record_s_own_value():
    X = np.random.default_rng(0).normal(size=(60, 3))
    summary = fit(X, (np.arange(60) < 8).astype(int))
    assert np.abs(summary.means.reshape(-1, 1) - X.ravel()).min() > 1e-9
    # Nor does one follow from the difference between a bin's mean and a class's.
    lone = fit(X, (np.arange(60) == 0).astype(int))
    own = lone.starts[:-1] + [
        lone.floors[bins_of(lone, j)].searchsorted(X[0, j]) - 1 for j in range(3)
    ]
    np.testing.assert_array_equal(lone.means[:, own], np.tile(lone.typical[own], (2, 1)))
