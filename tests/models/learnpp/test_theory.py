from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from askwise import AskwiseError, LearnPPMFClassifier
from askwise.data import hide_cells
from askwise.models.learnpp import members_needed, share_processed, usable_chances
from askwise.models.learnpp.training import draw_subsets


@pytest.mark.parametrize("size", [1, 3, 7])
def test_usable_chances_equal_a_count_of_all_subsets(size):
    subsets = list(combinations(range(7), size))
    counted = [np.mean([min(subset) >= absent for subset in subsets]) for absent in range(8)]
    np.testing.assert_allclose(usable_chances(7, size), counted)


def test_share_processed_equals_a_count_of_all_ensembles_and_gap_patterns():
    ensembles = list(product(combinations(range(5), 2), repeat=2))
    share = 0
    for known in product([False, True], repeat=5):
        processed = [any(known[a] and known[b] for a, b in members) for members in ensembles]
        share += 0.7 ** sum(known) * 0.3 ** (5 - sum(known)) * np.mean(processed)
    assert share_processed(5, 2, 2, 0.3) == pytest.approx(share)


@pytest.mark.parametrize(
    ("size", "count", "missing"), [(16, 1000, 0.3), (10, 100, 0.3), (4, 50, 0.6)]
)
def test_share_processed_agrees_with_a_fitted_ensemble(size, count, missing):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 30))
    model = LearnPPMFClassifier("gaussian", count, size).fit(X[:100], X[:100].sum(axis=1) > 0)
    measured = model.vote(hide_cells(X, missing, rng)).share_processed
    assert measured == pytest.approx(share_processed(30, size, count, missing), abs=0.03)


@given(st.integers(1, 40), st.integers(0, 40), st.floats(0, 1), st.floats(0.01, 0.99))
def test_members_needed_is_the_smallest_size_that_will_do(size, others, missing, share):
    def processed(count):
        return share_processed(size + others, size, count, missing)

    needed = members_needed(size + others, size, missing, share)
    if needed is None:
        assert processed(10**15) < share
    else:
        assert processed(needed) >= share
        assert needed == 1 or processed(needed - 1) < share


def test_no_ensemble_is_enough_when_rows_keep_too_few_values():
    assert members_needed(10, 9, 0.5, 0.5) is None


@pytest.mark.parametrize(
    "arguments", [(5, 6, 10, 0.1), (5, 0, 10, 0.1), (5, 2, 0, 0), (5, 2, 9, 30)]
)
def test_impossible_arguments_are_refused(arguments):
    with pytest.raises(AskwiseError, match="must be between"):
        share_processed(*arguments)


def test_draws_follow_the_papers_distribution():
    rng, uses = np.random.default_rng(0), np.array([0, 1, 2, 0])
    weights = (2 / 4) ** uses
    literal = [rng.choice(4, 2, replace=False, p=weights / weights.sum()) for _ in range(2000)]
    ours = [draw_subsets(uses, 2, 1, rng)[0] for _ in range(2000)]
    np.testing.assert_allclose(np.bincount(np.ravel(ours)), np.bincount(np.ravel(literal)), atol=90)


def test_features_are_used_evenly_and_never_twice_by_a_member():
    subsets = draw_subsets(np.zeros(30), 6, 2000, np.random.default_rng(0))
    assert (np.diff(subsets, axis=1) > 0).all()
    assert np.ptp(np.bincount(subsets.ravel())) <= 5  # uniform draws would differ by about 70


@pytest.mark.parametrize("missing", [0.1, 0.3, 0.5])
def test_automatic_sizes_are_the_largest_subset_that_processes_most_rows(missing):
    X = np.random.default_rng(0).normal(size=(200, 30))
    model = LearnPPMFClassifier("gaussian", expected_missing=missing).fit(X, X.sum(axis=1) > 0)
    assert share_processed(30, model.max_features_, model.n_estimators_, missing) > 0.89
    assert share_processed(30, model.max_features_ + 1, 1000, missing) < 0.9


def test_automatic_subsets_leave_members_rows_to_learn_from():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 30))
    gappy = hide_cells(X, 0.5, rng)
    model = LearnPPMFClassifier("gaussian").fit(gappy, X.sum(axis=1) > 0)
    assert model.max_features_ > 1
    assert model.usable_members(gappy).sum(axis=0).mean() >= 5 * (model.max_features_ + 2)
