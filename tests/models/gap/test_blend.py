import numpy as np
from scipy.special import expit

from askwise.metrics.losses import LogLoss
from askwise.models.augmentation import Sample
from askwise.models.gap.blend import Blend, Gate


def blend_of(n_rows, rng):
    """One member knows complete rows but is too sure, one knows gapped rows, and one nothing."""
    X = np.where(rng.random((n_rows, 1)) < 0.5, [1, 1], [1, np.nan])
    gapped = np.isnan(X[:, 1])
    truth, noise = 2 * rng.normal(size=(2, n_rows))
    y = (rng.random(n_rows) < expit(truth)).astype(int)
    leads = [np.where(gapped, noise, 2 * truth), np.where(gapped, truth, noise), noise[::-1]]
    scores = np.multiply.outer(leads, [0, 1])
    copies = Sample(np.arange(n_rows), X, y, np.ones(n_rows), np.zeros((n_rows, 2)))
    gate = Gate(np.array([0.25, 0.75]), np.zeros(2))
    return Blend.fit(scores, copies, LogLoss(), gate, np.ones(3, bool)), scores, X, truth


def test_weights_follow_what_a_row_lacks():
    blend, scores, X, truth = blend_of(20_000, np.random.default_rng(0))
    weights, _ = blend(X)
    assert np.abs(np.vecdot(weights, scores[:, :, 1].T) - truth).mean() < 0.2
    assert not any(part.any() for part in blend(np.nan * X))


def test_a_few_rows_barely_move_the_default():
    blend, _, X, _ = blend_of(4, np.random.default_rng(0))
    np.testing.assert_allclose(blend(X)[0], 1 / 3, atol=0.3)


def test_a_gap_is_familiar_if_training_had_it_or_its_column_is_noise():
    gate = Gate(np.r_[0.5, 0.5, np.zeros(8)], gap_rates=np.r_[0.3, np.zeros(9)])
    lacking = [[], [0], [5], [1], [0, 4, 5, 6, 7]]
    X = np.array([[np.nan if column in gaps else 1 for column in range(10)] for gaps in lacking])
    np.testing.assert_allclose(gate(X)[:, 0], [1, 1, 1, 0, 0], atol=0.1)


def test_a_member_that_adds_little_is_left_out_unless_rows_are_too_few_to_tell():
    many, few = (blend_of(n_rows, np.random.default_rng(0))[0] for n_rows in (20_000, 4))
    assert many.weights.any(axis=0).tolist() == [True, True, False]
    assert few.weights.any(axis=0).all()
