import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, softmax

from askwise.data import Layout, Target, hide_cells
from askwise.metrics import log_loss
from askwise.models import GapEnsemble


def fit(X, y, weight=None, offset=None, groups=None, n_classes=2, layout=None, effort=0.1):
    n_rows = len(y)
    return GapEnsemble(
        layout or Layout.numeric(X.shape[1]), Target.of_classes(n_classes), effort
    ).fit(
        X,
        y,
        np.ones(n_rows) if weight is None else weight,
        np.zeros((n_rows, n_classes)) if offset is None else offset,
        np.arange(n_rows) if groups is None else groups,
    )


def chance(scores):
    return softmax(scores, axis=1)[:, 1]


def shifted(n_rows, rng, n_columns=6):
    """Each known cell adds itself to the true log odds, whichever others are known."""
    y = rng.integers(2, size=n_rows)
    return rng.normal(size=(n_rows, n_columns)) + y[:, None] - 0.5, y


@pytest.mark.parametrize("in_training", [0.0, 0.5])
def test_probabilities_are_near_the_true_ones_at_every_share_of_gaps(in_training):
    rng = np.random.default_rng(0)
    X, y = shifted(1500, rng)
    ensemble = fit(hide_cells(X, in_training, rng), y, effort=0.3)
    for share in (0.0, 0.3, 0.6, 0.9):
        new = hide_cells(shifted(1000, rng)[0], share, rng)
        assert np.abs(chance(ensemble.scores(new)) - expit(np.nansum(new, axis=1))).mean() < 0.05


def test_offsets_undo_picking_rows_by_their_label():
    rng = np.random.default_rng(1)
    X, y = shifted(6000, rng, 3)
    picked_if = np.column_stack([0.05 + 0.3 * expit(3 * X[:, 0]), 0.02 + 0.9 * expit(-3 * X[:, 0])])
    rows = rng.random(len(y)) < picked_if[np.arange(len(y)), y]
    corrected = fit(X[rows], y[rows], offset=np.log(picked_if[rows]), effort=0.3)
    naive = fit(X[rows], y[rows])
    truth = expit(X.sum(axis=1))
    assert np.abs(chance(corrected.scores(X)) - truth).mean() < 0.06
    assert np.abs(chance(naive.scores(X)) - truth).mean() > 0.15


@pytest.mark.parametrize("seed", range(3))
def test_what_the_offset_explains_is_not_learned_again(seed):
    X, y = shifted(3300, np.random.default_rng(seed))
    offset = X.sum(axis=1, keepdims=True) * [0, 1]
    learned = fit(X[:300], y[:300], offset=offset[:300]).scores(X[300:])
    best, found, twice = (
        log_loss(y[300:], softmax(offset[300:] + added, axis=1))
        for added in (0, learned, offset[300:])
    )
    assert found - best < (twice - best) / 2


def test_weights_count_as_rows():
    rng = np.random.default_rng(3)
    X, y = shifted(1500, rng, 2)
    ensemble = fit(X, y, weight=np.where(y, 4.0, 1.0))
    assert np.abs(chance(ensemble.scores(X)) - expit(X.sum(axis=1) + np.log(4))).mean() < 0.05


def test_copies_of_a_record_do_not_vouch_for_each_other():
    rng = np.random.default_rng(4)
    groups = np.repeat(np.arange(80), 6)
    X, y = rng.normal(size=(80, 8))[groups], rng.integers(2, size=80)[groups]
    X = X + 0.01 * rng.normal(size=X.shape)  # exact copies would be found without the groups
    grouped, loose = fit(X, y, groups=groups), fit(X, y)
    assert log_loss(y, softmax(grouped.held_out_scores(X), axis=1)) > 0.6
    assert log_loss(y, softmax(loose.held_out_scores(X), axis=1)) < 0.4


def test_held_out_scores_of_some_rows_are_those_of_the_whole():
    X, y = shifted(90, np.random.default_rng(5))
    ensemble, rows = fit(X, y), np.array([70, 3, 3, 41])
    whole = ensemble.held_out_scores(X)
    np.testing.assert_allclose(ensemble.held_out_scores(X[rows], rows), whole[rows])


def test_values_in_a_column_that_was_empty_are_ignored():
    X, y = shifted(90, np.random.default_rng(6))
    without = np.where(np.arange(6) == 2, np.nan, X)
    ensemble = fit(without, y, layout=Layout((0,) * 6, groups=((2,), (2, 5))))
    np.testing.assert_array_equal(ensemble.scores(X), ensemble.scores(without))


def test_a_long_table_gets_the_network_and_learns_an_interaction():
    rng = np.random.default_rng(7)
    X = rng.normal(size=(30_000, 6))
    y = (X[:, :3].prod(axis=1) > 0).astype(int)
    ensemble = fit(X[2000:], y[2000:], effort=0.2)
    assert np.mean(ensemble.scores(X[:2000]).argmax(axis=1) == y[:2000]) > 0.9


@settings(max_examples=20)
@given(
    n_rows=st.integers(1, 40),
    levels=st.lists(st.sampled_from([0, 0, 1, 3, 50]), min_size=1, max_size=4),
    n_classes=st.integers(2, 4),
    share=st.sampled_from([0.0, 0.6, 1.0]),
    size=st.sampled_from([0.0, 1e-30, 1.0, 1e30]),
    n_groups=st.sampled_from([1, 2, 40]),
    offset_size=st.sampled_from([0, 30]),
)
def test_any_small_table_gives_finite_scores(
    n_rows, levels, n_classes, share, size, n_groups, offset_size
):
    rng = np.random.default_rng(n_rows)
    shape = (n_rows, len(levels))
    codes = np.floor(rng.random(shape) * levels)
    complete = np.where(levels, codes, size * rng.standard_cauchy(shape))
    X = hide_cells(complete, share, rng)
    before = X.copy()
    ensemble = fit(
        X,
        rng.integers(n_classes, size=n_rows),
        rng.lognormal(sigma=3, size=n_rows),
        offset_size * rng.normal(size=(n_rows, n_classes)),
        np.arange(n_rows) % n_groups,
        n_classes,
        Layout(tuple(levels)),
    )
    for scores in (ensemble.scores(complete), ensemble.held_out_scores(X)):
        assert scores.shape == (n_rows, n_classes)
        assert np.isfinite(scores).all()
    np.testing.assert_array_equal(X, before)


def test_trees_that_add_nothing_are_not_kept():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 12)) + 5 * rng.normal(size=(3000, 1))
    y = (X[:, :6].sum(axis=1) > X[:, 6:].sum(axis=1)).astype(int)  # no one column shows it
    ensemble = fit(X[:2000], y[:2000])
    assert "values" not in ensemble.views and len(ensemble.members) == len(ensemble.views)
    assert np.mean(ensemble.scores(X[2000:]).argmax(axis=1) == y[2000:]) > 0.9
    assert np.mean(ensemble.held_out_scores(X[:2000]).argmax(axis=1) == y[:2000]) > 0.9


@pytest.mark.parametrize("seed", range(3))
def test_a_fold_of_one_row_may_be_missed_by_a_subsample(seed):
    X = np.random.default_rng(seed).normal(size=(9000, 2))
    y = (X[:, 0] > 0).astype(int)
    ensemble = fit(X, y, groups=np.minimum(np.arange(9000), 2))
    assert np.isfinite(ensemble.held_out_scores(X)).all()
    assert np.isfinite(ensemble.scores(X)).all()
