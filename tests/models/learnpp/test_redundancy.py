import numpy as np
import pytest

from askwise import AskwiseError
from askwise.data import hide_cells
from askwise.models.learnpp import check_redundancy

y = np.arange(200) % 2
NOISE = np.random.default_rng(0).normal(size=(200, 10))


def test_noisy_copies_of_one_signal_suit_the_method():
    check = check_redundancy(hide_cells(NOISE + 2 * y[:, None], 0.1, np.random.default_rng(0)), y)
    assert check.redundancy > 0.85 and check.concentration < 0.1
    assert not check.poor_fit and "suits" in check.message


def test_a_column_that_carries_all_the_signal_is_named():
    X = NOISE.copy()
    X[:, 7] += 4 * y
    check = check_redundancy(np.c_[np.full(200, np.nan), X], y)
    assert check.redundancy == pytest.approx(0.5, abs=0.1) and check.concentration > 0.9
    assert check.poor_fit and check.top_columns == ("x8",)
    assert "poor fit" in check.message and "x8" in check.message


def test_gaps_that_go_with_the_label_break_the_assumption():
    X = NOISE + 2 * y[:, None]
    X[1::4, 0] = np.nan
    check = check_redundancy(X, y)
    assert check.redundancy > 0.85 and check.gap_signal == pytest.approx(1 / 3, abs=0.1)
    assert check.poor_fit and "not random" in check.message


@pytest.mark.parametrize("X", [NOISE, np.full((200, 2), np.nan)])
def test_without_signal_there_is_no_verdict(X):
    check = check_redundancy(X, y)
    assert not check.poor_fit and "too little" in check.message


def test_a_single_column_has_no_redundancy():
    assert check_redundancy(NOISE[:, :1] + 4 * y[:, None], y).poor_fit


def test_rows_without_a_label_are_left_out():
    X = NOISE + 2 * y[:, None]
    labels = np.where(np.arange(200) < 120, y, np.nan)
    assert check_redundancy(X, labels) == check_redundancy(X[:120], y[:120])


def test_one_class_is_refused():
    with pytest.raises(AskwiseError, match="two classes"):
        check_redundancy(NOISE, 0 * y)
