import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from askwise.errors import AskwiseError
from askwise.metrics.distance import (
    classifier_distance,
    progress_bound,
    retention,
    retention_by_thirds,
    weight_angle,
)

quick = settings(max_examples=60, derandomize=True, deadline=None)


def test_two_different_mistakes_are_no_distance():
    assert classifier_distance(list("abca"), list("acbb"), list("aaaa")) == 1


@quick
@given(arrays(int, (4, 12), elements=st.integers(0, 3)))
def test_distance_is_symmetric_and_obeys_the_triangle_inequality(labels):
    a, b, c, y = labels
    assert classifier_distance(a, a, y) == 0
    assert classifier_distance(a, b, y) == classifier_distance(b, a, y)
    detour = classifier_distance(a, b, y) + classifier_distance(b, c, y)
    assert classifier_distance(a, c, y) <= detour


@pytest.mark.parametrize(
    ("other", "angle"),
    [([5, 0], 0), ([2, 2], np.pi / 4), ([0, 3], np.pi / 2), ([-1, 0], np.pi), ([1, 1e-9], 1e-9)],
)
def test_angle(other, angle):
    assert weight_angle([1, 0], other) == pytest.approx(angle, rel=1e-9, abs=1e-15)


@quick
@given(arrays(float, (3, 4), elements=st.integers(1, 9) | st.integers(-9, -1)))
def test_angle_obeys_the_triangle_inequality(weights):
    a, b, c = weights
    assert weight_angle(a, c) <= weight_angle(a, b) + weight_angle(b, c) + 1e-12


@pytest.mark.parametrize("share", [0.12, 0.15, 0.2])
def test_bound_holds_in_simulation(share):
    # The hardest case: the final classifier is perfect, so every change is progress.
    rng = np.random.default_rng(0)
    y = np.ones(100, dtype=bool)
    chances = np.linspace(0, 0.2, len(y))
    following = rng.random((4000, len(y))) < chances
    progress = [classifier_distance(~y, y, y) - classifier_distance(p, y, y) for p in following]
    seen = np.mean(np.array(progress) >= share * len(y))
    assert 0 < seen <= progress_bound(len(y), chances.mean(), share) < 1


def test_bound_by_hand():
    assert progress_bound(50, 0.1, 0.3) == pytest.approx(np.exp(-4))
    assert progress_bound(50, 0.3, 0.1) == 1


def test_retention_counts_only_rows_that_were_right():
    assert retention([1, 1, 1, 1, 0], [1, 1, 1, 0, 1], [1] * 5) == 0.75
    assert np.isnan(retention([0], [1], [1]))


def test_retention_by_thirds():
    predictions = [[1, 1, 1, 1], [1, 1, 0, 0], [1, 1, 1, 1], [1, 0, 0, 0]]
    thirds = retention_by_thirds(predictions, [0.1, 0.2, 1 / 3, 1.0], [1] * 4)
    np.testing.assert_allclose(thirds, [0.75, np.nan, 0.25])


@pytest.mark.parametrize(
    "call",
    [
        lambda: classifier_distance([1], [1, 0], [1, 0]),
        lambda: weight_angle([0, 0], [1, 0]),
        lambda: weight_angle([1], [1, 0]),
        lambda: progress_bound(10, 0.1, 1.5),
        lambda: retention_by_thirds([[1], [1]], [0.5], [1]),
    ],
)
def test_bad_input_is_refused(call):
    with pytest.raises(AskwiseError):
        call()
