import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as reference

from askwise.errors import AskwiseError
from askwise.metrics import (
    METRICS,
    auc,
    calibration_error,
    metrics_for,
    resolve_metric,
    saving,
    top_tenth,
)
from askwise.metrics.metric import cost_metric


def predictions(seed, n_classes, rows=60):
    """Labels, probabilities with many ties, and whole weights."""
    rng = np.random.default_rng(seed)
    votes = rng.integers(1, 4, (rows, n_classes))
    y = rng.permutation(rows) % n_classes
    return y, votes / votes.sum(axis=1, keepdims=True), rng.integers(1, 4, rows)


@given(st.integers(0, 999), st.integers(2, 4))
def test_weighted_metrics_equal_scikit_learns(seed, n_classes):
    y, p, weight = predictions(seed, n_classes)
    ranked = p[:, 1] if n_classes == 2 else p
    expected = {
        "log_loss": reference.log_loss(y, p, sample_weight=weight),
        "accuracy": reference.accuracy_score(y, p.argmax(axis=1), sample_weight=weight),
        "auc": reference.roc_auc_score(y, ranked, sample_weight=weight, multi_class="ovr"),
    }
    assert {name: METRICS[name](y, p, weight) for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize("name", [*metrics_for("classification"), "balanced_accuracy"])
def test_a_weight_counts_like_copies_also_in_a_stack(name):
    y, p, weight = predictions(0, 3)
    metric = resolve_metric(name, positive=1)
    copies = metric(y.repeat(weight), p.repeat(weight, axis=0))
    assert metric(y, p, np.stack([weight, np.ones(60)])) == pytest.approx([copies, metric(y, p)])


def test_top_tenth_counts_the_rarest_class_and_shares_ties():
    y = np.isin(np.arange(20), [0, 5, 18, 19]).astype(int)
    rising = np.linspace(0.1, 0.9, 20)
    assert top_tenth(y, np.c_[1 - rising, rising]) == pytest.approx(2 / 4)
    assert top_tenth(y, np.c_[1 - rising, rising], positive=0) == pytest.approx(1 / 16)
    assert top_tenth(y, np.full((20, 2), 0.5)) == pytest.approx(0.1)


def test_a_ranking_of_one_class_has_no_figure():
    y, p = np.zeros(5, dtype=int), np.full((5, 2), 0.5)
    assert np.isnan([auc(y, p), top_tenth(y, p, positive=1)]).all()


def test_calibration_error_is_the_gap_between_confidence_and_accuracy():
    p = np.array([[0.95, 0.05]] * 4 + [[0.35, 0.65]] * 4)
    y = np.array([0, 0, 0, 1, 1, 1, 1, 1])
    assert calibration_error(y, p) == pytest.approx((0.2 + 0.35) / 2)


def test_metrics_are_found_however_spelled():
    assert resolve_metric("Log-loss").gain(0.5, 0.4) == pytest.approx(0.1)
    assert resolve_metric("top tenth").format(0.5) == "50.0%"
    with pytest.raises(AskwiseError, match="log_loss, accuracy, auc, top_tenth"):
        resolve_metric("f7")


@pytest.mark.parametrize(
    ("target", "expected"), [(0.05, 1), (0.1, 1), (0.3, 4), (0.35, 32**0.5), (0.5, 16), (0.9, 16)]
)
def test_saving_interpolates_on_a_log_scale_between_its_bounds(target, expected):
    shares, losses = [2.5, 5, 10, 20, 40], [0.5, 0.4, 0.3, 0.2, 0.1]
    assert saving(shares, losses, target) == pytest.approx(expected)


@given(st.integers(0, 999))
def test_weighted_errors_of_numbers_equal_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    y, means, weight = 1e6 + rng.normal(size=40), 1e6 + rng.normal(size=(40, 1)), rng.random(40)
    functions = {
        "rmse": reference.root_mean_squared_error,
        "mae": reference.mean_absolute_error,
        "r2": reference.r2_score,
    }
    for name, function in functions.items():
        expected = function(y, means, sample_weight=weight)
        assert METRICS[name](y, means, np.stack([weight] * 2)) == pytest.approx([expected] * 2)


@pytest.mark.parametrize("metric", ["Average precision", reference.average_precision_score])
def test_a_scikit_learn_metric_ranks_the_positive_class(metric):
    y, p, weight = predictions(0, 3)
    expected = reference.average_precision_score(y == 0, p[:, 0], sample_weight=weight)
    assert resolve_metric(metric, positive=0)(y, p, weight) == pytest.approx(expected)


def test_a_users_scorer_sees_the_labels():
    y, p, weight = predictions(0, 2)
    scorer = reference.make_scorer(reference.recall_score, pos_label="ill")
    metric = resolve_metric(scorer, classes=np.array(["ill", "well"]))
    assert metric(y, p, weight) == pytest.approx(
        np.average(p[y == 0].argmax(axis=1) == 0, weights=weight[y == 0])
    )


def test_the_cost_is_that_of_the_decisions_of_least_expected_loss():
    losses = np.array([[0, 4000], [1000, 0]])  # class 0 is worth deciding from a risk of 20% up
    risk, y = np.array([0.1, 0.3, 0.3, 0.1]), np.array([0, 0, 1, 1])
    assert cost_metric(losses)(y, np.c_[risk, 1 - risk]) == (4000 + 1000) / 4
