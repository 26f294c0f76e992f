import numpy as np
import pytest
from scipy import stats

from askwise.metrics import METRICS, bootstrap, mean_interval, measure


def sample(rows, rng, task="classification"):
    risk = rng.beta(1, 3, rows)
    if task == "regression":
        return risk + rng.normal(0, 0.2, rows), risk[:, None]
    return (rng.random(rows) < risk).astype(int), np.c_[1 - risk, risk]


@pytest.mark.parametrize("metric", METRICS.values(), ids=METRICS)
def test_nine_intervals_in_ten_hold_the_truth(metric):
    rng = np.random.default_rng(0)
    truth = metric(*sample(200_000, rng, metric.task))
    intervals = [measure(metric, *sample(150, rng, metric.task)) for _ in range(100)]
    assert 83 <= sum(one.low <= truth <= one.high for one in intervals) <= 97


def test_thirty_right_answers_leave_the_doubt_of_jeffreys_interval():
    y = np.arange(30) % 2
    interval = measure(METRICS["accuracy"], y, np.eye(2)[y])
    assert interval.value == interval.high == 1
    assert interval.low == pytest.approx(stats.beta(30.5, 0.5).ppf(0.05), abs=0.015)


def test_copies_in_a_group_add_no_certainty():
    y, p = sample(200, np.random.default_rng(0))
    rows = np.arange(200).repeat(9)
    once = measure(METRICS["accuracy"], y, p)
    grouped = measure(METRICS["accuracy"], y[rows], p[rows], groups=rows)
    assert grouped.high - grouped.low == pytest.approx(once.high - once.low, rel=0.15)


def test_models_share_their_draws():
    y, p = sample(50, np.random.default_rng(0))
    first, second = bootstrap(METRICS["auc"], y, [p, p])
    assert first.std() > 0
    assert np.array_equal(first, second)


def test_the_interval_of_a_mean_is_students():
    runs = [1.0, 2.0, 4.0, 8.0]
    interval = mean_interval([*runs, np.nan], level=0.95)
    expected = stats.ttest_1samp(runs, 0).confidence_interval(0.95)
    assert (interval.low, interval.high) == pytest.approx(tuple(expected))
    assert mean_interval([0.5]).format(METRICS["auc"]) == "0.500"
    assert mean_interval([]).format(METRICS["auc"]) == "unknown"
