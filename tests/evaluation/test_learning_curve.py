import numpy as np
import pytest
from scipy.special import expit, rel_entr

from askwise.data import Target
from askwise.evaluation import ValidationSet
from askwise.evaluation.learning_curve import LearningCurve, expected_gain
from askwise.metrics import METRICS
from tests.tables import patients, started


def rows_of(y, target):
    everyone = np.arange(len(y))
    return ValidationSet(everyone, np.zeros((len(y), 1)), y, np.ones(len(y)), everyone, target)


def test_the_expected_gain_in_log_loss_is_the_divergence():
    rng = np.random.default_rng(0)
    before, after = rng.dirichlet(np.ones(3), (2, 50))
    rows = rows_of(rng.integers(3, size=50), Target.of_classes(3))
    found = expected_gain(rows, METRICS["log_loss"], before, after, rng)
    assert found == pytest.approx(rel_entr(after, before).sum(axis=1).mean())


@pytest.mark.parametrize("name", ["auc", "accuracy", "rmse", "mae"])
def test_it_is_the_real_gain_when_the_later_model_is_right(name):
    rng, metric = np.random.default_rng(0), METRICS[name]
    signal, error = rng.normal(size=(2, 40_000, 1))
    before, after, y = signal + error, signal, signal[:, 0] + rng.logistic(size=40_000)
    rows = rows_of(y, Target.of_numbers(y))
    if metric.task == "classification":
        before, after = (np.c_[expit(-one), expit(one)] for one in (before, after))
        rows = rows_of((y > 0).astype(int), Target.of_classes(2))
    real = metric.gain(rows.score(metric, before), rows.score(metric, after))
    assert expected_gain(rows, metric, before, after, rng) == pytest.approx(real, rel=0.15)


def curve(complete, trend):
    state = started(patients(20_000), known=complete).evidence()
    return LearningCurve(state, trend, np.full(3, 30), np.full(3, 100), headroom=0.5)


def test_a_trend_of_one_over_the_root_adds_a_gain_of_that_shape():
    def learning(records):
        return curve(399, 0.02).forecast(records).value - curve(399, 0).forecast(records).value

    assert learning(500) / learning(1200) == pytest.approx((1 / 20 - 1 / 30) / (1 / 20 - 1 / 40))


def test_doubt_remains_while_the_model_has_found_no_signal():
    early, late = (curve(complete, 0).forecast(100) for complete in (100, 10_000))
    assert early.high > 0.05 * 0.5 > 10 * late.high
