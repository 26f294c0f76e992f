import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import skew

from askwise.data import Layout, hide_cells
from askwise.models.gap.features import Features, Views, impute, pairwise_covariance


@given(st.integers(0, 1000), st.integers(1, 5))
def test_imputation_gives_the_conditional_mean(seed, n_columns):
    rng = np.random.default_rng(seed)
    root = rng.normal(size=(n_columns, n_columns))
    covariance = root @ root.T + np.eye(n_columns)
    Z = hide_cells(rng.normal(size=(8, n_columns)), 0.4, rng)
    for row, filled in zip(Z, impute(Z, covariance), strict=True):
        known = ~np.isnan(row)
        solved = np.linalg.solve(covariance[np.ix_(known, known)], row[known])
        np.testing.assert_allclose(filled, covariance[:, known] @ solved, atol=1e-3)


def test_columns_that_go_missing_together_keep_their_covariance():
    rng = np.random.default_rng(0)
    Z = rng.normal(size=(20_000, 1)) + rng.normal(size=(20_000, 4))
    Z[2000:, 2:] = np.nan
    np.testing.assert_allclose(pairwise_covariance(Z), 1 + np.eye(4), atol=0.3)


def test_a_skewed_column_is_straightened_and_an_outlier_does_not_flatten_one():
    rng = np.random.default_rng(0)
    normal = rng.normal(size=(1000, 3))
    X = np.column_stack([normal[:, 0], np.exp(2 * normal[:, 1]), np.r_[1e15, normal[1:, 2]]])
    Z = Features.fit(X, Layout.numeric(3)).standardise(X)[1:]
    assert np.abs(skew(Z)).max() < 1 and Z.std(axis=0).min() > 0.3
    assert np.corrcoef(Z.T, normal[1:].T).diagonal(3).min() > 0.9


def test_units_do_not_matter_and_a_constant_column_stays_silent():
    X = np.column_stack([np.random.default_rng(0).exponential(size=101), np.ones(101)])
    plain, scaled = (
        Views(Features.fit(table, Layout.numeric(2)), table + np.array([0, 5])).imputed
        for table in (X, 1e6 * X - 3e7)
    )
    np.testing.assert_allclose(plain, scaled, atol=1e-6)
    assert not plain[:, 1].any()
