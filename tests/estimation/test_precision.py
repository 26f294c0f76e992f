import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

from askwise import AskwiseError, Campaign, Costs, estimate, forecast
from askwise.estimation import variables
from askwise.estimation.estimand import Estimand
from askwise.estimation.influence import influence_variances
from askwise.strategies import Precision
from benchmarks.estimates import simulation
from benchmarks.estimates.studies import Study

AIM = Precision("relapse", ["histology", "stage"], focus="histology")
STUDY = Study("", "logistic", ("poor", "stage", "age"), "local", ("local",))


@pytest.fixture(scope="module")
def numbers(cohort):
    """The cohort as the benchmark takes it."""
    return cohort.select(
        *("stage", "age", "local"),
        target=(pl.col("relapse") == "yes").cast(int),
        poor=(pl.col("histology") == "poor").cast(int),
    )


def probabilities(campaign):
    return campaign.design()["probability"].to_numpy()


def test_it_favours_the_records_whose_influence_is_in_doubt(study, cohort):
    chance = probabilities(study((150, AIM), (250, AIM)))
    assert chance.sum() == pytest.approx(400, rel=0.03) and chance.min() > 0.01
    sick, poor = cohort["relapse"] == "yes", cohort["local"] == "poor"
    usual = chance[~sick & ~poor].mean()
    assert chance[sick].mean() > 2 * usual and chance[~sick & poor].mean() > 2 * usual


def sampling_variances(campaign, table, formula, family=None):
    """What the campaign's probabilities leave of each slope's variance, by the true influences."""
    fit = smf.glm(formula, table.to_pandas(), family=family).fit()
    influences = fit.model.score_obs(fit.params) @ fit.cov_params().to_numpy()
    return ((1 / probabilities(campaign) - 1) @ influences**2)[1:]


def test_several_coefficients_gain_at_once_and_the_focus_shifts_the_sample(study, cohort):
    table = cohort.with_columns(relapse=(pl.col("relapse") == "yes").cast(int))
    aims = [
        Precision("relapse", ["histology", "lab"], focus) for focus in ("histology", "lab", None)
    ]
    one, other, both, random = (
        study((200, aim), (400, aim), table=table) for aim in (*aims, "random")
    )
    model = table, "relapse ~ histology + lab", sm.families.Binomial()
    assert (sampling_variances(both, *model) < 0.7 * sampling_variances(random, *model)).all()
    poor = cohort["local"] == "poor"
    assert probabilities(one)[poor].mean() > 1.1 * probabilities(other)[poor].mean()


def test_a_number_can_be_the_target_and_the_outcome(study, cohort):
    table = cohort.with_columns(stay=pl.col("visits") ** 2 + pl.col("age")).drop("visits")

    def variance(strategy):
        campaign = study((100, strategy), (200, strategy), table=table, target="stay")
        return sampling_variances(campaign, table, "stay ~ lab")[0]

    assert variance(Precision(predictors="lab")) < 0.5 * variance("random")


def test_a_records_own_answer_has_no_say_in_its_influence(sampled):
    estimand = Estimand.of(sampled.columns, "relapse", ["histology", "lab"])
    sample = variables.Study.of(sampled.evidence(), sampled.column, estimand, None).sample
    equations, row = variables.equations_of(estimand, sample)[0], sample.observed.argmax()
    values = sample.values.copy()
    values[row, 1:] = 1 - values[row, 1], 7.5
    before, after = (
        influence_variances(each, equations, 0) for each in (sample, replace(sample, values=values))
    )
    np.testing.assert_allclose(before[row], after[row], rtol=1e-5)
    assert np.isclose(before, after, rtol=1e-5).all(axis=1).mean() < 0.25


def test_a_record_at_four_times_the_price_gets_half_the_probability(study):
    contacts = {str(row): 4.0 if row % 2 else 1.0 for row in range(2000)}
    chance = probabilities(study((100, Precision("lab")), costs=Costs(record=contacts)))
    assert chance[0] / chance[1] == pytest.approx(2, rel=1e-3)


def test_the_campaign_remembers_the_estimand_as_plain_data(study, tmp_path):
    aim = Precision("relapse", [("histology", "stage"), "stage"], reference={"histology": "poor"})
    study((150, aim)).save(tmp_path / "study.askwise")
    campaign = Campaign.load(tmp_path / "study.askwise")
    assert json.loads(json.dumps(aim.parameters)) == campaign.plans[0].parameters
    assert [row.term for row in estimate(campaign)] == [
        "intercept",
        "stage",
        "histology=good:stage",
    ]
    assert campaign.plan(50, strategy="precision").parameters == aim.parameters


@pytest.mark.parametrize(
    ("strategy", "message"),
    [
        ("precision", "No gap in 'relapse' can be bought"),
        (Precision("relapse", "age"), "No gap in"),
        (Precision("relapse", "histolgy"), "Did you mean"),
        (Precision("relapse", "histology", focus="lab"), "The focus 'lab'"),
        (Precision("site", "histology"), "3 classes"),
    ],
)
def test_a_mistake_shows_before_any_money_is_spent(study, strategy, message):
    with pytest.raises(AskwiseError, match=message):
        study().plan(50, strategy=strategy)


def test_the_forecast_holds_and_names_what_a_width_takes(study, cohort):
    campaign = study((250, AIM), costs=20)
    now = estimate(campaign)["histology=poor"]
    (term,) = forecast(campaign, rows=300).terms
    assert (term.low, term.high) == pytest.approx((now.low, now.high))
    goal = forecast(campaign, width=term.next_width)
    assert (goal.rows_needed, goal.cost_needed) == pytest.approx((300, 6000), rel=0.01)
    assert "out of reach" in str(forecast(campaign, width=0.9 * term.least_width))
    assert forecast(campaign, width=term.width).rows_needed == 0

    for rows, expected in ((300, term.next_width), (2000, term.least_width)):
        ids = campaign.plan(rows, strategy="precision").ids
        campaign.record(cohort.select("histology", "lab")[ids], ids=ids)
        later = estimate(campaign)["histology=poor"]
        assert later.high - later.low == pytest.approx(expected, rel=0.2)


def test_there_is_no_forecast_without_an_estimand_or_answers(study):
    assert forecast(study((50, "random"))) is None
    assert "too few answers" in str(forecast(study((8, AIM))))


def test_intervals_cover_after_adaptive_rounds_with_reserves_and_non_response(numbers):
    truth = STUDY.fit(numbers)
    runs = np.array([simulation.troubled(STUDY, numbers, seed, 1500) for seed in range(40)])
    errors = runs[..., 0] - truth
    assert (np.abs(errors.mean(axis=0)) < 0.5 * errors.std(axis=0)).all()
    assert np.mean((runs[..., 1] < truth) & (truth < runs[..., 2])) >= 0.89
    margins = (runs[..., 2] - runs[..., 1]).mean(axis=0) / 2
    np.testing.assert_allclose(margins, 1.96 * errors.std(axis=0), rtol=0.3)
