import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from askwise.strategies.mdis import donors


def donors_by_row(state, max_donors):
    """Each row's donors, known by the row number in their first column."""
    blocks = donors.donor_blocks(state, state.eligible, max_donors)
    return {
        row: block.donors[serves, 0].astype(int).tolist()
        for block in blocks
        for row, serves in zip(block.rows, block.pairs, strict=True)
    }


def numbered(n_rows, n_columns, rate, seed=0):
    rng = np.random.default_rng(seed)
    X = np.where(rng.random((n_rows, n_columns)) < rate, np.nan, 1.0)
    X[:, 0] = np.arange(n_rows)
    return X, rng.integers(2, size=n_rows)


@given(
    n_rows=st.integers(1, 200),
    n_columns=st.integers(2, 20),
    rate=st.floats(0.05, 0.9),
    cap=st.none() | st.integers(1, 140),
)
def test_a_donor_has_all_that_the_row_lacks(state_of, n_rows, n_columns, rate, cap):
    X, y = numbered(n_rows, n_columns, rate)
    found = donors_by_row(state_of(X, y), cap)
    for row in np.flatnonzero(np.isnan(X).any(axis=1)):
        every = np.flatnonzero(~np.isnan(X[:, np.isnan(X[row])]).any(axis=1))
        taken = found.get(row, [])
        assert set(taken) <= set(every)
        assert len(set(taken)) == len(taken) == min(len(every), cap or n_rows)


def test_a_large_table_keeps_its_few_complete_rows_as_donors(state_of, monkeypatch):
    monkeypatch.setattr(donors, "_SEARCHED", 10)
    X, y = numbered(500, 3, rate=1)
    X[[7, 300, 499], 1:] = 1
    found = donors_by_row(state_of(X, y), 5)
    assert len(found) == 497
    assert all(sorted(taken) == [7, 300, 499] for taken in found.values())


def test_the_sample_of_donors_does_not_favour_the_top_of_the_table(state_of):
    X, y = numbered(2000, 2, rate=0.01)
    taken = next(iter(donors_by_row(state_of(X, y), 200).values()))
    assert 850 < np.mean(taken) < 1150
