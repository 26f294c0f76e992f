import numpy as np
import pytest

from askwise.data import Layout
from askwise.models.augmentation import GROUP_LOSS, Augmenter, Sample


def augmenter(X, y=None, weight=None, groups=(), hiding=1.0):
    y = np.zeros(len(X), int) if y is None else y
    weight = np.ones(len(X)) if weight is None else weight
    table = Sample(np.arange(len(X)), X, y, weight, np.zeros((len(X), 2)))
    return Augmenter(table, y, Layout((0,) * X.shape[1], groups), hiding)


def test_copies_range_from_untouched_to_nearly_blank_and_weigh_as_their_rows():
    X = np.arange(2000.0).reshape(50, 40)
    copies = augmenter(X).draw(np.arange(10, 50), 4010, np.random.default_rng(0))
    gaps = np.isnan(copies.X)
    assert list(np.bincount(copies.records)) == [0] * 10 + [100] * 40
    assert (gaps | (X[copies.records] == copies.X)).all() and not np.isnan(X).any()
    assert np.quantile(gaps.mean(axis=1), 0.2) == 0 and gaps.mean(axis=1).max() > 0.9
    assert copies.weight.sum() == pytest.approx(40)


def test_a_declared_group_is_lost_whole():
    source = augmenter(np.ones((100, 30)), groups=(tuple(range(20)),))
    gaps = np.isnan(source.draw(np.arange(100), 4000, np.random.default_rng(0)).X)
    assert gaps[:, :20].all(axis=1).mean() == pytest.approx(GROUP_LOSS, abs=0.02)


def test_no_hiding_hides_nothing():
    source = augmenter(np.ones((9, 3)), groups=((0, 1),), hiding=0)
    assert not np.isnan(source.draw(np.arange(9), 900, np.random.default_rng(0)).X).any()


def test_a_sample_keeps_what_is_rare_and_stays_unbiased():
    rows = np.arange(50_000)
    y, X = (rows < 100).astype(int), np.ones((len(rows), 2))
    X[:-100, 1] = np.nan
    weight = 1.0 + rows % 2
    copies = augmenter(X, y, weight).draw(rows, 2000, np.random.default_rng(0), hide=False)
    assert len(set(copies.records)) == 2000
    assert copies.y.sum() > 50 and (~np.isnan(copies.X[:, 1])).sum() == 100
    assert np.average(copies.y, weights=copies.weight) == pytest.approx(0.002, rel=0.25)
    assert np.average(copies.records % 2, weights=copies.weight) == pytest.approx(2 / 3, abs=0.03)
