import numpy as np
import pytest

from askwise.data import hide_cells
from askwise.metrics.losses import LogLoss, SquaredError
from askwise.models.augmentation import Sample
from askwise.models.boosting import BoostedTrees


def table(n_rows, rng, n_codes):
    numbers = rng.normal(size=(n_rows, 3)).round(1)
    return np.column_stack([rng.integers(n_codes, size=(n_rows, 2)) % [3, 1000], numbers])


@pytest.mark.parametrize("n_outputs", [1, 2, 3])
@pytest.mark.parametrize(("n_leaves", "min_gain"), [(2, 0), (9, 2.5), (32, 0), (64, 0), (90, 0)])
def test_a_large_batch_scores_as_lightgbm_does(n_outputs, n_leaves, min_gain):
    """With gaps in columns that had none, new categories, and trees that never split."""
    rng = np.random.default_rng(n_leaves)
    X = table(800, rng, 70)
    y = (X[:, 1] % 5 + X[:, 2] * X[:, 3] + X[:, 4]).round().astype(int) % 3 % max(n_outputs, 2)
    X[:, 1:4] = hide_cells(X[:, 1:4], 0.2, rng)
    trees = BoostedTrees.fit(
        X,
        y,
        SquaredError() if n_outputs == 1 else LogLoss(),
        np.zeros(n_outputs),
        categorical=np.array([True, True]),
        n_rounds=10,
        num_leaves=n_leaves,
        min_gain_to_split=min_gain,
        min_data_in_leaf=2,
        min_data_per_group=2,
        cat_smooth=1,
    )
    new = hide_cells(table(2000, rng, 200), 0.2, rng)
    walked = np.vstack([trees.scores(few) for few in np.split(new, 10)])
    np.testing.assert_allclose(trees.scores(new), walked, atol=1e-12)


def test_a_column_with_hundreds_of_thresholds_scores_as_lightgbm_does():
    rng = np.random.default_rng(0)
    X, settings = rng.random((3000, 1)), {"max_bin": 1000, "min_data_in_leaf": 2}
    y, start = rng.normal(size=3000), np.zeros(1)
    trees = BoostedTrees.fit(X, y, SquaredError(), start, np.zeros(1, bool), 100, **settings)
    assert trees.booster.trees_to_dataframe()["threshold"].nunique() > 255
    new = hide_cells(X, 0.1, rng)
    np.testing.assert_allclose(trees.scores(new)[:, 0], trees.booster.predict(new), atol=1e-12)


@pytest.mark.parametrize(("patience", "rounds"), [(None, 60), (5, 1)])
def test_a_fold_is_unseen_by_its_fit_and_noise_stops_the_boosting(patience, rounds):
    rng = np.random.default_rng(0)
    X, y, fold = rng.normal(size=(900, 5)), rng.normal(size=900), np.arange(900) % 3
    sample = Sample(np.arange(900), X, y, np.ones(900), np.zeros((900, 1)))
    fits = BoostedTrees.cross_fit(sample, fold, SquaredError(), np.zeros(5, bool), 60, patience)
    for number, fit in enumerate(fits):
        scores, own = fit.scores(X)[:, 0], fold == number
        assert np.corrcoef(scores[own], y[own])[0, 1] < 0.15
        assert np.corrcoef(scores[~own], y[~own])[0, 1] > 0.25
        assert fit.booster.current_iteration() == pytest.approx(rounds, abs=2)
