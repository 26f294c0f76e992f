import numpy as np
from scipy.special import expit

from askwise.metrics.losses import LogLoss
from askwise.models.augmentation import Sample
from askwise.models.gap.blend import Blend


def blend_of(n_rows, rng):
    """One member knows complete rows but is too sure, one knows gapped rows, and one nothing."""
    X = np.where(rng.random((n_rows, 1)) < 0.5, [1, 1], [1, np.nan])
    gapped = np.isnan(X[:, 1])
    truth, noise = 2 * rng.normal(size=(2, n_rows))
    y = (rng.random(n_rows) < expit(truth)).astype(int)
    leads = [np.where(gapped, noise, 2 * truth), np.where(gapped, truth, noise), noise[::-1]]
    scores = np.multiply.outer(leads, [0, 1])
    copies = Sample(np.arange(n_rows), X, y, np.ones(n_rows), np.zeros((n_rows, 2)))
    return Blend.fit(scores, copies, LogLoss(), np.array([1, 3]), np.ones(3)), scores, X, truth


def test_weights_follow_what_a_row_lacks():
    blend, scores, X, truth = blend_of(20_000, np.random.default_rng(0))
    assert np.abs(np.diff(blend(scores, X))[:, 0] - truth).mean() < 0.4
    np.testing.assert_allclose(blend.weights[0], [0.5, 0, 0], atol=0.1)
    assert not blend(scores, np.nan * X).any()


def test_a_few_rows_barely_move_the_default():
    blend, *_ = blend_of(4, np.random.default_rng(0))
    np.testing.assert_allclose(blend.weights[:2], 1 / 3, atol=0.25)
