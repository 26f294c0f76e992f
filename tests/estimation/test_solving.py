import numpy as np
import pytest

from askwise.estimation.raking import LOWER, UPPER, rake
from benchmarks.estimates.survey import by_askwise

# The estimates, then their standard errors, from benchmarks/estimates/survey.R.
FROM_R = {
    ("weighted", "logistic"): "-2.024154 0.6918694 0.425485 0.1131551 0.09248488 0.1244038",
    ("weighted", "poisson"): "-0.03088504 0.2763119 0.03107647 0.02105197",
    ("weighted", "mean"): "-0.08282887 0.06084383",
    ("clustered", "logistic"): "-2.024154 0.6918694 0.425485 0.108869 0.09140756 0.1239901",
    ("clustered", "linear"): "1.03872 1.026208 0.05462437 -0.482754 "
    "0.05568285 0.04390798 0.06070836 0.04188075",
    ("clustered", "mean"): "-0.08282887 0.06890834",
    ("raked", "logistic"): "-1.962002 0.694585 0.3068465 0.07511822 0.09209928 0.08211281",
    ("raked", "linear"): "1.037975 1.026725 0.05605355 -0.4772138 "
    "0.05292202 0.04435687 0.05917706 0.04252634",
    ("raked", "poisson"): "-0.02989681 0.2753275 0.0309581 0.0211233",
    ("raked", "mean"): "-0.09754187 0.05630736",
}


@pytest.mark.parametrize(("design", "model"), FROM_R)
def test_estimates_and_standard_errors_agree_with_r_survey(design, model):
    estimates, errors = np.array(FROM_R[design, model].split(), dtype=float).reshape(2, -1)
    ours = by_askwise(design, model).reshape(2, -1)
    np.testing.assert_allclose(ours[0], estimates, rtol=1e-4)
    # After raking, R estimates phase one's variance from the sample, and askwise from the table.
    np.testing.assert_allclose(ours[1], errors, rtol=0.04 if design == "raked" else 0.001)


@pytest.mark.parametrize("seed", range(5))
def test_raked_weights_reach_the_totals_within_their_bounds(seed):
    rng = np.random.default_rng(seed)
    skewed = rng.lognormal(size=(80, 2)) * [1e-6, 1e6]
    auxiliaries = np.column_stack([np.ones(80), skewed, 3 * skewed[:, 0], np.zeros(80)])
    weights = rng.uniform(1, 30, 80)
    totals = (weights * rng.uniform(0.2, 5, 80)) @ auxiliaries
    raked = rake(auxiliaries, weights, totals)
    np.testing.assert_allclose(raked @ auxiliaries, totals, rtol=1e-8)
    assert (raked / weights > LOWER).all() and (raked / weights < UPPER).all()


@pytest.mark.parametrize("totals", [[10, 11, 0], [1000, 500, 0], [10, 5, 1]])
def test_totals_that_no_weights_reach_give_none(totals):
    auxiliaries = np.column_stack([np.ones(10), np.arange(10) % 2, np.zeros(10)])
    assert rake(auxiliaries, np.ones(10), np.array(totals)) is None
