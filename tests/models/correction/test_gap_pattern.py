import numpy as np
import polars as pl
import pytest
from lightgbm import LGBMClassifier
from sklearn.linear_model import LogisticRegression

from askwise import Campaign
from askwise.models.correction.gap_pattern import equalising_gaps

RNG = np.random.default_rng(0)
X = RNG.normal(size=(4000, 10))
Y = (X @ np.linspace(1.5, 0, 10) + RNG.logistic(size=4000) > 0).astype(int)
BY_CLASS = np.where(Y, 0.6, 0.1)[:, None]
SCATTERED = RNG.random(X.shape) < BY_CLASS
PANEL = (RNG.random((4000, 1)) < BY_CLASS) & (np.arange(10) < 6)


def to_hide(gaps, **asked):
    return equalising_gaps(np.where(gaps, np.nan, X), Y, gaps, np.random.default_rng(0), **asked)


@pytest.mark.parametrize(
    "gaps",
    [SCATTERED, PANEL, (Y == 0)[:, None] & (np.arange(10) == 9)],
    ids=["scattered", "a panel", "known in one class only"],
)
def test_the_pattern_no_longer_gives_the_class_away(gaps):
    def accuracy(pattern):
        trees = LGBMClassifier(n_estimators=20, n_jobs=1, verbose=-1).fit(pattern[:2000], Y[:2000])
        return trees.score(pattern[2000:], Y[2000:])

    assert accuracy(gaps) > 0.7 > 0.55 > accuracy(gaps | to_hide(gaps))


def test_nothing_is_hidden_for_gaps_that_fall_at_random_or_follow_a_known_value():
    assert to_hide(RNG.random(X.shape) < 0.5) is None
    assert to_hide((X[:, :1] + RNG.normal(size=X.shape) > 0) & (np.arange(10) > 6)) is None


def test_gaps_that_came_back_empty_keep_their_signal():
    asked, none = SCATTERED & (np.arange(4000) < 100)[:, None], np.zeros_like(SCATTERED)
    assert to_hide(SCATTERED, filled=none, empty=asked) is None
    assert to_hide(SCATTERED, filled=asked, empty=none) is not None


@pytest.mark.parametrize("estimator", [None, LogisticRegression()], ids=["default", "own"])
def test_a_campaign_does_as_well_on_complete_records_as_with_random_gaps(estimator):
    def accuracies(gaps):
        table = pl.DataFrame(np.where(gaps, np.nan, X)[:1000], nan_to_null=True)
        campaign = Campaign(table.with_columns(y=Y[:1000]), "y", n_jobs=1)
        before = campaign.fit(estimator, effort=0.2).score(X[1000:], Y[1000:])
        ids = campaign.plan(200).ids
        campaign.record(pl.DataFrame(X[ids]), ids=ids)
        return np.array([before, campaign.fit(estimator, effort=0.2).score(X[1000:], Y[1000:])])

    random = np.random.default_rng(1).random(X.shape) < 0.35
    assert (accuracies(SCATTERED) > accuracies(random) - 0.03).all()
