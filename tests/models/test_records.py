import numpy as np
import pytest

from askwise import GapClassifier, LearnPPMFClassifier, save_model
from askwise.models.gap import blend
from askwise.models.gap.clusters import describe_class, pooled
from askwise.models.records import Records


def people(rows=100):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, 6))
    return X, (X[:, 0] + rng.logistic(size=rows) > 0).astype(int)


def test_a_table_without_copies_keeps_its_rows_and_groups():
    groups = np.arange(100) // 3
    records = Records.of(*people(), groups)
    assert records.first.all()
    assert records.groups is groups


def test_copies_are_found_whatever_their_gaps_and_zeros_look_like():
    X, y = people()
    X[:, 1], X[::2, 2] = 0.0, np.nan
    copies = X.copy()
    copies[::2, 2] = -np.nan
    copies[:, 1] = -0.0
    records = Records.of(np.r_[X, copies], np.r_[y, y])
    assert records.original.tolist() == [*range(100)] * 2


@pytest.mark.parametrize("kind", ["yes or no", "nearly blank", "shared attributes"])
def test_equal_rows_of_different_people_stay_apart(kind):
    X, y = people(400)
    if kind == "yes or no":
        X = 1.0 * (X[:, :4] > 0)
        y = X.sum(axis=1).astype(int) % 2
    elif kind == "nearly blank":
        X[:, 0] = y
        X[:40, 1:] = np.nan
    else:
        X = X[np.arange(400) % 20]
    assert Records.of(X, y).first.all()


def test_equal_rows_of_one_group_are_one_record_even_if_their_labels_differ():
    (X, y), groups = people(400), np.arange(400) % 20
    assert Records.of(X[groups], y, groups).first.sum() == 20


def test_a_copy_joins_two_groups_but_never_most_of_the_table():
    X, y = people()
    X[99], y[99] = X[0], y[0]
    joined = Records.of(X, y, np.arange(100) // 2).groups
    assert np.flatnonzero(joined == joined[0]).tolist() == [0, 1, 98, 99]
    assert len(set(Records.of(X, y, np.arange(100) // 25).groups)) == 4


def test_a_repeated_table_gives_the_same_model():
    X, y = people()
    once = GapClassifier(0.1).fit(X, y)
    often = GapClassifier(0.1).fit(np.tile(X, (5, 1)), np.tile(y, 5))
    np.testing.assert_allclose(often.predict_proba(X), once.predict_proba(X), atol=1e-6)
    np.testing.assert_allclose(often.summary_.typical, once.summary_.typical)


def test_copies_still_count_as_weight():
    X, y = people()
    rows = np.r_[np.arange(100), np.repeat(np.flatnonzero(y), 3)]
    model = GapClassifier(0.1).fit(X[rows], y[rows])
    assert model.predictions(np.full((1, 6), np.nan))[0, 1] == pytest.approx(y[rows].mean(), 0.05)


@pytest.mark.parametrize("grouped", [False, True])
def test_no_stored_average_is_a_repeated_record(grouped, monkeypatch):
    monkeypatch.setattr(blend, "LEAST_SHARE", -1)
    X, y = people(60)
    rows = np.repeat(np.arange(60), 4 * (1 + np.arange(60) % 5))
    model = GapClassifier(0.3).fit(X[rows], y[rows], groups=rows if grouped else None)
    kernel, mixture, *_ = model.member_.members
    Z = model.member_.features.standardise(X)
    for kept in (kernel.basis.centres, mixture.mixture.means):
        assert np.linalg.norm(kept[:, None] - Z, axis=2).min() > 0.1
    assert np.abs(model.summary_.typical[:, None] - X.ravel()).min() > 1e-9


def test_a_heavy_row_does_not_become_its_clusters_mean():
    X = np.random.default_rng(0).normal(size=(2005, 6))
    X[:5] += 20
    weight = np.r_[10, np.full(4, 0.01), np.ones(2000)]
    _, within = pooled(X, np.zeros(2005, int), weight, 2)
    clusters = describe_class(X, weight, within, 7, np.random.default_rng(0))
    assert 0.3 < min(np.linalg.norm(cluster.mean - X[0]) for _, cluster in clusters) < 10


@pytest.mark.parametrize("model", [GapClassifier(0.1), LearnPPMFClassifier(n_estimators=10)])
def test_a_value_that_one_record_has_leaves_no_trace_in_the_file(model, tmp_path):
    (X, y), rows = people(), np.r_[np.arange(100), np.zeros(9, int)]
    X[:, 5] = np.nan
    for name, secret in (("a", 12.5), ("b", 77.5)):
        X[0, 5] = secret
        save_model(model.fit(X[rows], y[rows]), tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
