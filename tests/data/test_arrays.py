import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from sklearn.preprocessing import StandardScaler

from askwise.data import Layout, Standardizer, folds, hide_cells


def test_numbers_are_standardised_as_scikit_learn_does():
    rng = np.random.default_rng(0)
    X = hide_cells(rng.normal(5, 3, (50, 4)), 0.3, rng)
    X[:, 0] = 0.1
    ours = Standardizer.fit(X, Layout.numeric(4)).transform(X)
    np.testing.assert_allclose(ours, StandardScaler().fit_transform(X), atol=1e-12)


def test_categories_get_a_bounded_block_that_is_missing_as_a_whole():
    X = np.array([[0.0], [1.0], [8999.0], [np.nan]])
    Z = Standardizer.fit(X, Layout((9000,)), max_levels=2).transform(X)
    np.testing.assert_array_equal(Z, [[1, 0], [0, 1], [0, 0], [np.nan, np.nan]])


def test_cells_are_hidden_at_each_rows_rate():
    X = np.ones((3, 5000))
    hidden = hide_cells(X, np.array([0, 0.3, 1]), np.random.default_rng(0))
    np.testing.assert_allclose(np.isnan(hidden).mean(axis=1), [0, 0.3, 1], atol=0.02)
    assert not np.isnan(X).any()


@given(st.lists(st.integers(0, 3), min_size=1, max_size=60), st.integers(2, 5))
def test_folds_spread_each_class_evenly(labels, n_folds):
    y = np.array(labels)
    fold = folds(y, n_folds, np.random.default_rng(0))
    for label in set(labels):
        assert np.ptp(np.bincount(fold[y == label], minlength=n_folds)) <= 1


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 9)), min_size=1, max_size=60))
def test_a_group_stays_in_one_fold(rows):
    y, groups = np.array(rows).T
    fold = folds(y, 3, np.random.default_rng(0), groups)
    assert len(set(zip(groups, fold, strict=True))) == len(set(groups))
