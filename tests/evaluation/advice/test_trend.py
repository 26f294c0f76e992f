import numpy as np
import pytest

from askwise.evaluation.advice.trend import Trend
from askwise.metrics import Interval


def test_a_square_root_law_is_extrapolated_exactly():
    def loss(values):
        return 0.2 + 3 / np.sqrt(values)

    gain = loss(10_000) - loss(40_000)
    trend = Trend(Interval(gain, gain, gain), np.array([10_000]), np.array([40_000]), np.ones(1))
    found = trend.expected(np.array([60_000]), np.array([90_000]))
    assert found.value == pytest.approx(loss(60_000) - loss(90_000), rel=1e-3)
    assert (found.low, found.high) == pytest.approx((found.value / 2, found.value * 2))
    assert trend.unseen(np.array([60_000])) == pytest.approx(loss(40_000) - loss(60_000), rel=1e-3)
