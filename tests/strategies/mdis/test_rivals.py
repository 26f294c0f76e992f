"""Each rival on a small case, worked out by hand or by a plain loop."""

from itertools import combinations

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.svm import SVC

from askwise.data import Layout, folds
from askwise.errors import AskwiseError
from askwise.strategies import (
    GODA,
    JIS,
    BestCase,
    ErrorSampling,
    ExpectedUtility,
    FarthestDisagreement,
    SampledDisagreement,
)
from benchmarks.mdis import literal

MODEL = SVC(kernel="linear", C=100)
nan = np.nan


def imputed(X):
    return np.where(np.isnan(X), np.nanmean(X, axis=0), X)


def fitted(X, y, rows, model=MODEL):
    return clone(model).fit(X[rows], y[rows])


def complete(X):
    return ~np.isnan(X).any(axis=1)


def test_jis_scores_misclassified_rows_by_their_chance_of_coming_right(gappy):
    X, y = gappy()
    model = fitted(X, y, complete(X), SVC())
    expected = np.where(complete(X), nan, 0.0)
    for row in np.flatnonzero(~complete(X) & (model.predict(imputed(X)) != y)):
        margins = literal.margins(model, literal.filled_from(X[row], X), y[row])
        expected[row] = 1 - literal.chance_of_error(margins)
    assert np.sum(expected > 0) > 3
    np.testing.assert_allclose(JIS(SVC()).score_rows(X, y), expected)


def test_error_sampling_takes_errors_first_and_the_rest_by_uncertainty(state_of):
    # The margin is x0. Rows 2 and 3 are errors; 4 and 5 are right, by 1 and by 3.
    X = np.array([[-1, 0], [1, 0], [-5, nan], [2, nan], [1, nan], [-3, nan]])
    state = state_of(X, np.array([0, 1, 1, 0, 1, 0]))
    orders = np.array([np.argsort(-ErrorSampling(MODEL).utilities(state)) for _ in range(120)])
    assert (np.sort(orders[:, :2]) == [2, 3]).all()
    assert np.mean(orders[:, 0] == 2) == pytest.approx(1 / 2, abs=0.1)
    assert np.mean(orders[:, 2] == 4) == pytest.approx(3 / 4, abs=0.1)


def test_goda_scores_the_gain_from_each_imputed_row(gappy):
    X, y = gappy(n_rows=30, n_complete=8)
    filled, rows = imputed(X), list(np.flatnonzero(complete(X)))
    expected = np.full(len(y), nan)
    for row in np.flatnonzero(~complete(X)):
        before, after = (fitted(filled, y, r).score(filled, y) for r in (rows, [*rows, row]))
        expected[row] = after - before
    assert np.nanmax(expected) > 0
    np.testing.assert_allclose(GODA(MODEL).score_rows(X, y), expected)
    capped = GODA(MODEL, max_candidates=3).score_rows(X, y)
    assert np.count_nonzero(np.nan_to_num(capped)) <= 3


def test_expected_utility_weighs_each_value_by_naive_bayes():
    X = np.array([[0, 0], [1, 0], [9, 1], [8, 1], [7, 0], [3, nan], [2, nan], [3.5, nan]])
    y = np.array([0, 0, 1, 1, 1, 1, 0, 1])
    chances = {0: [3 / 4, 1 / 4], 1: [2 / 5, 3 / 5]}  # of x1 = 0 and 1 by class, counts plus one
    filled, expected = imputed(X), np.zeros(3)
    before = fitted(X, y, range(5)).score(filled, y)
    for row in (5, 6, 7):
        for value, chance in enumerate(chances[y[row]]):
            model = clone(MODEL).fit([*X[:5], [X[row, 0], value]], [*y[:5], y[row]])
            expected[row - 5] += chance * (model.score(filled, y) - before)
    assert expected.max() > 0
    scores = ExpectedUtility(MODEL).score_rows(X, y, costs=[1, 4])
    np.testing.assert_allclose(scores[5:], expected / 4)


@pytest.mark.parametrize(
    ("cells", "levels", "tried"),
    [
        ([1, 2, 3, 4, 5, 6], 0, {1.5, 3.5, 5.5}),
        ([0] * 9 + [1, 2, 6], 0, {0, 3}),
        ([2, 0, 0, 1, 1, 3, 3], 4, {0, 1, 3}),
    ],
)
def test_expected_utility_tries_bin_means_or_likely_categories(state_of, cells, levels, tried):
    seen = set()

    class Watched(SVC):
        def fit(self, X, y):
            if len(X) > len(cells):
                seen.add(X[-1].argmax() if levels else X[-1, 0])
            return super().fit(X, y)

    X, y = np.array([*cells, nan])[:, None], np.array([1] + [0] * len(cells))
    ExpectedUtility(Watched()).utilities(state_of(X, y, layout=Layout((levels,))))
    assert seen == tried


def disagreement(first, second, X, y):
    shares = np.full(len(y), nan)
    for row in np.flatnonzero(~complete(X)):
        filled = literal.filled_from(X[row], X)
        shares[row] = np.mean(
            (first.predict(filled) == y[row]) != (second.predict(filled) == y[row])
        )
    return shares


def test_farthest_disagrees_with_the_farthest_past_classifier(gappy, state_of):
    truth, y = gappy(rate=0)
    strategy, memory = FarthestDisagreement(SVC()), {}
    for size in (4, 10, 20, 30):
        X = truth.copy()
        X[size:, :2] = nan
        scores = strategy.utilities(state_of(X, y, memory=memory))
    *past, now = (fitted(truth, y, range(size), SVC()) for size in (4, 10, 20, 30))
    right = [model.predict(X[:30]) == y[:30] for model in (*past, now)]
    farthest = past[np.argmax([np.sum(old != right[-1]) for old in right[:-1]])]
    np.testing.assert_allclose(scores, disagreement(now, farthest, X, y))
    assert np.nanmax(scores) > 0


@pytest.mark.parametrize("strategy", [SampledDisagreement, FarthestDisagreement])
def test_a_bootstrap_stands_in_for_the_next_classifier(gappy, strategy):
    models = []

    class Watched(LinearDiscriminantAnalysis):
        def fit(self, X, y):
            models.append((super().fit(X, y), X))
            return self

    X, y = gappy()
    scores = strategy(Watched()).score_rows(X, y)
    (current, rows), (stand_in, drawn) = models
    assert len(drawn) == len(rows) > len(np.unique(drawn, axis=0))
    assert np.isin(drawn[:, 0], rows[:, 0]).all()
    np.testing.assert_allclose(scores, disagreement(current, stand_in, X, y))


@pytest.mark.parametrize("search", ["exhaustive", "greedy"])
def test_best_case_finds_the_rows_that_raise_validation_accuracy_most(gappy, search, monkeypatch):
    truth, y = gappy(n_rows=100, rate=0, seed=3)
    validation = np.flatnonzero(folds(y, 10, np.random.default_rng(0)) == 0)
    pool, start = np.split(np.setdiff1d(np.arange(100), validation), [10])
    truth[start] = truth[y[start]]  # just two distinct rows, so there is much to learn
    X = truth.copy()
    X[[*pool, *validation], 0] = nan

    def accuracy(batch):
        return fitted(truth, y, [*start, *batch]).score(truth[validation], y[validation])

    if search == "greedy":
        monkeypatch.setattr("askwise.strategies.mdis.rivals._EXHAUSTIVE", 0)
    first, second = BestCase(MODEL, truth=truth).select(X, y, k=2)
    alone = [accuracy([row]) for row in pool]
    assert min(alone) < max(alone)
    if search == "greedy":
        assert accuracy([first]) == max(alone)
    rivals = combinations(pool, 2) if search == "exhaustive" else ([first, row] for row in pool)
    assert {first, second} <= set(pool)
    assert accuracy([first, second]) == max(map(accuracy, rivals))


def test_best_case_needs_the_whole_truth(gappy, state_of):
    X, y = gappy()
    with pytest.raises(AskwiseError, match="truth must hold the labelled rows"):
        BestCase(truth=X[:5]).utilities(state_of(X, y))
