import numpy as np
import pytest
from sklearn import calibration
from statsmodels.stats.proportion import proportion_confint

from askwise.metrics import calibration_curve


def test_the_curve_is_scikit_learns_with_wilsons_intervals():
    rng = np.random.default_rng(0)
    predicted = rng.random(500)
    outcomes = rng.random(500) < predicted**2
    curve = calibration_curve(outcomes, predicted, label="yes")
    shares, means = calibration.calibration_curve(
        outcomes, predicted, n_bins=10, strategy="quantile"
    )
    assert curve.predicted == pytest.approx(means)
    expected = np.column_stack([shares, *proportion_confint(50 * shares, 50, 0.1, "wilson")])
    ends = [[point.value, point.low, point.high] for point in curve.observed]
    np.testing.assert_allclose(ends, expected, atol=1e-4)
    assert curve.error == pytest.approx(np.abs(shares - means).mean())
