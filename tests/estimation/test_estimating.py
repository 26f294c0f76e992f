import copy
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

from askwise import AskwiseError, Campaign, Schema
from askwise.estimation import estimate

BINOMIAL, POISSON = sm.families.Binomial(), sm.families.Poisson()
# Arguments of `estimate`, and the same model for statsmodels, with its terms in the same order.
MODELS = [
    (("relapse", ["histology", "age"]), {}, "sick ~ histology + age", BINOMIAL),
    (("relapse", "histology"), {"event": "NO"}, "I(1 - sick) ~ histology", BINOMIAL),
    (("relapse", "lab"), {"family": "poisson"}, "sick ~ lab", POISSON),
    (("histology", "relapse"), {}, "I(1 * (histology == 'poor')) ~ relapse", BINOMIAL),
    (("lab", ["histology*age"]), {}, "lab ~ histology + age + histology:age", None),
    (("lab", [("histology", "age")]), {}, "lab ~ histology:age", None),
    (
        ("dip", ["stage", "lab"]),
        {"categorical": "stage", "reference": {"stage": 2}},
        "dip ~ C(stage, Treatment(2)) + lab",
        None,
    ),
    (("visits", "lab"), {"exposure": "years"}, "visits ~ lab", POISSON),
]


def oracle(table, formula, family, **options):
    frame = table.with_columns(sick=(pl.col("relapse") == "yes").cast(int)).to_pandas()
    exposure = frame["years"] if formula.startswith("visits") else None
    model = smf.glm(formula, frame, family=family, exposure=exposure)
    return model.fit(**{"cov_type": "HC0", **options})


@pytest.mark.parametrize(("arguments", "options", "formula", "family"), MODELS)
def test_a_complete_table_gives_what_statsmodels_does(cohort, arguments, options, formula, family):
    frame = estimate(Campaign(cohort, "relapse"), *arguments, **options).to_frame()
    expected = oracle(cohort, formula, family)
    np.testing.assert_allclose(frame["estimate"], expected.params, rtol=1e-6)
    np.testing.assert_allclose(frame["std_error"], expected.bse, rtol=1e-3)
    np.testing.assert_allclose(frame["high"] - frame["low"], 3.92 * expected.bse, rtol=0.01)
    np.testing.assert_allclose(frame["p_value"], expected.pvalues, atol=2e-3)
    assert frame["effective_size"].to_list() == [cohort.height] * frame.height


@pytest.mark.parametrize(("arguments", "options", "formula", "family"), MODELS)
def test_a_case_control_sample_finds_the_whole_tables_answer(
    cohort, sampled, arguments, options, formula, family
):
    frame = estimate(sampled, *arguments, **options).to_frame()
    expected, errors = oracle(cohort, formula, family), frame["std_error"].to_numpy()
    assert (abs(frame["estimate"].to_numpy() - expected.params) < 3 * errors).all()
    # n records picked at random would have the whole table's variance times 2000 / n.
    sizes = cohort.height * (expected.bse / errors) ** 2
    np.testing.assert_allclose(frame["effective_size"], sizes, rtol=0.4)


def test_raking_narrows_the_intervals_of_what_phase_one_predicts(sampled):
    raked, plain = (estimate(sampled, "lab", rake=rake)["mean"] for rake in (True, False))
    assert raked.std_error < 0.6 * plain.std_error
    assert raked.effective_size > 2 * plain.effective_size


def test_without_raking_it_is_the_weighted_fit_of_the_design(sampled, cohort):
    weights = sampled.design()["weight"].fill_null(0).to_numpy()
    expected = np.average(cohort["lab"], weights=weights)
    assert estimate(sampled, "lab", rake=False)["mean"].estimate == pytest.approx(expected)


def test_shares_sum_to_one_and_a_known_columns_are_wilsons(sampled, cohort):
    assert sum(row.estimate for row in estimate(sampled, "histology")) == pytest.approx(1)
    sites, count = estimate(sampled, "site"), (cohort["site"] == "site 9").sum()
    assert [row.term for row in sites] == ["site=site 2", "site=site 9", "site=site 10"]
    expected, row = sm.stats.proportion_confint(count, 2000, method="wilson"), sites["site=site 9"]
    assert (row.low, row.high) == pytest.approx(expected, abs=1e-4)
    assert [row.term for row in estimate(sampled)] == ["relapse=no", "relapse=yes"]


@pytest.mark.parametrize("by", ["site", "relapse", "stage", "histology"])
def test_subgroups_may_be_known_or_bought(sampled, cohort, by):
    result = estimate(sampled, "lab", by=by)
    means = dict(cohort.group_by(by).agg(pl.col("lab").mean()).iter_rows())
    assert len(result) == len(means)
    for value, mean in means.items():
        row = result["mean", value]
        assert abs(row.estimate - mean) < 3 * row.std_error < 0.5


def test_any_column_can_be_the_outcome_and_the_target_a_number(study, cohort):
    schema = Schema(ignore=["visits", "years"])
    campaign = study((300, "balanced"), target="dip", schema=schema, bought=["lab"])
    row = estimate(campaign, "visits", "lab", exposure="years", level=0.99)["lab"]
    assert row.low < oracle(cohort, "visits ~ lab", POISSON).params["lab"] < row.high
    row = estimate(campaign, predictors="lab", level=0.99)["lab"]
    assert row.low < oracle(cohort, "dip ~ lab", None).params["lab"] < row.high


def test_classes_read_from_a_file_can_count_as_amounts(cohort, tmp_path):
    cohort.write_csv(path := tmp_path / "cohort.csv")
    campaign = Campaign(path, "stage")
    assert estimate(campaign, family="linear")["intercept"].estimate == pytest.approx(
        cohort["stage"].mean()
    )
    row = estimate(campaign, "stage", "age", event=3)["age"]
    expected = oracle(cohort, "I(1 * (stage == 3)) ~ age", BINOMIAL).params["age"]
    assert row.estimate == pytest.approx(expected)


def test_a_value_that_a_refresh_brought_counts_although_it_was_not_for_sale(cohort):
    table = cohort.with_row_index("id")
    campaign = Campaign(
        table.with_columns(pl.when(pl.col("age") > 3).then("age")), "relapse", "id", ask="lab"
    )
    assert "Left out" in estimate(campaign, "age").notes[0]
    campaign.refresh(table)
    assert estimate(campaign, "age")["mean"].estimate == pytest.approx(cohort["age"].mean())


def test_groups_get_cluster_robust_errors(cohort):
    table = pl.concat([cohort.head(300).with_row_index("child")] * 3)
    result = estimate(Campaign(table, "relapse", group="child"), "lab", "age")
    groups = {"groups": table["child"].to_numpy()}
    expected = oracle(table, "lab ~ age", None, cov_type="cluster", cov_kwds=groups)
    np.testing.assert_allclose(result.to_frame()["std_error"], expected.bse, rtol=2e-3)
    assert "within 300 groups" in " ".join(result.notes)


def assert_covers(campaign, truth):
    for rake in (True, False):
        row = estimate(campaign, "lab", rake=rake, level=0.99)["mean"]
        assert row.low < truth < row.high


def test_records_complete_from_the_start_stand_for_themselves(cohort):
    table = cohort.with_columns(pl.when(pl.col("lab") > 8).then("lab"))
    campaign = Campaign(table, "relapse")
    ids = campaign.plan(200, strategy="random").ids
    campaign.record(cohort.select("lab")[ids], ids=ids)
    assert_covers(campaign, cohort["lab"].mean())
    assert estimate(campaign, "lab").counts.certain == table["lab"].count()


class Highest:
    name = "highest"

    def utilities(self, state):
        return state.X[:, state.encoder.names.index("dip")]


@pytest.mark.parametrize("order", [1, -1])
def test_top_picks_count_once_before_or_after_a_draw(study, cohort, order):
    assert_covers(study(*[(400, Highest()), (300, "random")][::order]), cohort["lab"].mean())


def test_records_without_a_chance_stop_it_unless_the_others_are_asked_for(study, cohort):
    campaign = study((100, Highest()))
    with pytest.raises(AskwiseError, match=r"1,900 records had no chance.*partial=True"):
        estimate(campaign, "lab")
    result = estimate(campaign, "lab", partial=True)
    assert result["mean"].estimate == pytest.approx(cohort.top_k(100, by="dip")["lab"].mean())
    assert "describe only the other 100" in " ".join(result.notes)


def test_sites_that_never_answer_had_no_chance(study, cohort):
    campaign = study()
    ids = [
        row for row in campaign.plan(450, strategy="random").ids if cohort[row, "site"] == "site 2"
    ]
    campaign.record(cohort.select("lab")[ids], ids=ids, close=True)
    with pytest.raises(AskwiseError, match="hardly any record like them has answered"):
        estimate(campaign, "lab")
    result = estimate(campaign, "lab", partial=True)
    assert result.counts.records == (cohort["site"] == "site 2").sum()
    assert "describe only the other" in str(result)


def test_unlabelled_records_had_no_chance_but_lack_the_target_anyway(study, cohort):
    table = cohort.with_columns(pl.when(pl.col("age") > 2).then("relapse"))
    campaign, unlabelled = study((200, "random"), table=table), table["relapse"].null_count()
    with pytest.raises(AskwiseError, match="no label"):
        estimate(campaign, "lab")
    notes = estimate(campaign, "relapse", "lab").notes
    assert f"Left out: {unlabelled} records with a gap in 'relapse'" in " ".join(notes)


def test_it_says_what_it_assumes_of_those_who_did_not_answer(study, cohort):
    campaign = study()
    ids = campaign.plan(200, strategy="random").ids
    answers = cohort.select(pl.col("lab").cast(str), "histology")[ids]
    answers[list(range(50)), "lab"] = "refused"
    campaign.record(answers, ids=ids)
    assert "150 of the 200 records asked" in estimate(campaign, "lab").notes[0]
    assert "missing at random" in estimate(campaign, "lab").notes[0]
    assert "Every record asked" in estimate(campaign, "histology").notes[0]


def test_a_question_that_does_not_apply_is_no_refusal(study, cohort):
    campaign, applies = study(), pl.col("age") > 7
    ids = campaign.plan(400, strategy="random").ids
    answers = cohort.select(pl.when(applies).then(pl.col("lab").cast(str)).otherwise(pl.lit("n/a")))
    campaign.record(answers[ids], ids=ids, close=True)
    assert_covers(campaign, cohort.filter(applies)["lab"].mean())


def test_a_column_that_is_no_longer_asked_keeps_its_weights(study):
    campaign = study((200, "balanced"))
    before = estimate(campaign, "histology").to_frame()
    campaign.amend(stop_asking="histology")
    assert estimate(campaign, "histology").to_frame().equals(before)


@pytest.mark.parametrize("rounds", [[], [(8, "random")]])
def test_too_few_answers_give_no_number(study, rounds):
    for arguments in (["lab"], ["histology"], ["relapse", "histology"], ["histology", "age"]):
        with pytest.raises(AskwiseError) as caught:
            estimate(study(*rounds), *arguments)
        assert caught.value.notice.code == "too-few-answers"


@pytest.mark.filterwarnings("ignore:Column .copy.")
def test_terms_that_the_answers_cannot_determine_are_blank_and_named(cohort):
    row, sick = pl.int_range(pl.len()), pl.col("relapse") == "yes"
    table = cohort.with_columns(
        rare=pl.when(row < 3).then(pl.lit("z")).otherwise("local"),
        safe=(~sick & (row % 10 == 0)).cast(int),
        months=12 * pl.col("age"),
        copy=sick.cast(float) + row / 1e4,
    )
    campaign = Campaign(table, "relapse", schema=Schema(keep=["copy"]))
    result = estimate(campaign, "relapse", ["rare", "safe", "age", "months", "lab"])
    blank = [row.term for row in result if np.isnan(row.estimate)]
    assert blank == ["rare=z", "safe", "age", "months"]
    assert all(word in " ".join(result.notes) for word in ("too few", "separation", "follows from"))
    # The other terms are those of the rows that are not separated.
    expected = oracle(table.filter(safe=0), "sick ~ rare + age + lab", BINOMIAL)
    assert result["lab"].estimate == pytest.approx(expected.params["lab"], rel=1e-4)
    with pytest.raises(AskwiseError, match="separation"):
        estimate(campaign, "relapse", ["copy", "age"])


def test_a_constant_predictor_is_dropped_and_the_intercept_stays(cohort):
    campaign = Campaign(cohort.with_columns(same=0.1), "relapse")
    result = estimate(campaign, "lab", ["age", "same"])
    assert [row.reason for row in result] == ["", "", "collinear"]
    expected = oracle(cohort, "lab ~ age", None).params["Intercept"]
    assert result["intercept"].estimate == pytest.approx(expected)


def test_a_rate_alone_is_called_that_and_tests_nothing(sampled, cohort):
    header, line = estimate(sampled, "visits", exposure="years").table()
    assert header == ["term", "rate", "95% interval", "effective size"] and line[0] == "rate"
    assert float(line[1]) == pytest.approx(cohort["visits"].sum() / cohort["years"].sum(), abs=0.01)


def test_a_small_subgroup_is_blank_and_the_others_are_given(study, cohort):
    site = pl.when(pl.int_range(pl.len()) < 12).then(pl.lit("tiny")).otherwise("site")
    campaign = study((200, "random"), table=cohort.with_columns(site=site))
    frame = estimate(campaign, "lab", by="site").to_frame()
    assert frame.filter(pl.col("estimate").is_null())["subgroup"].to_list() == ["tiny"]


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (("relapse", "histolgy"), {}, "Did you mean 'histology'"),
        (("relapse", "log(age)"), {}, "has no column"),
        (("relapse", "relapse"), {}, "cannot be a predictor"),
        (("site", "lab"), {}, "event='site 10'"),
        (("lab", "age"), {"family": "logistic"}, "holds numbers, not classes"),
        (("lab", "age"), {"family": "cox"}, "must be one of"),
        (("lab", "stage"), {"reference": {"stage": 2}}, "categorical="),
        (("lab", "site"), {"reference": {"site": "x"}}, "has no value 'x'"),
        (("visits", "lab"), {"exposure": "site"}, "numbers above 0"),
        (("lab",), {"by": "age"}, "up to 50 categories"),
        (("lab",), {"level": 95}, "such as 0.95"),
    ],
)
def test_mistakes_are_named(sampled, arguments, options, message):
    with pytest.raises(AskwiseError, match=message):
        estimate(sampled, *arguments, **options)


def test_results_read_well_and_names_stay_text(study, cohort):
    table = cohort.rename({"age": "<b>age: years</b>"})
    result = estimate(study((200, "random"), table=table), "relapse", ["<b>age: years</b>", "lab"])
    assert result.to_frame().columns[:5] == ["term", "estimate", "std_error", "low", "high"]
    assert result.to_frame()["ratio"][2] == pytest.approx(np.exp(result["lab"].estimate))
    assert len(repr(result).splitlines()) == 4 and "odds ratio" in repr(result)
    assert "&lt;b&gt;age: years" in result._repr_html_()


@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R with the package survey")
def test_the_manuals_r_example_gives_the_unraked_estimates(run, sampled, tmp_path):
    manual = (Path(__file__).parents[2] / "docs" / "estimates.md").read_text(encoding="utf-8")
    (tmp_path / "example.R").write_text(manual.split("```r\n")[1].split("```")[0])
    copy.copy(sampled).save(tmp_path / "study.askwise")
    run("export", tmp_path / "study.askwise", "--design", "-o", tmp_path / "design.csv")
    printed = subprocess.check_output(["Rscript", "example.R"], cwd=tmp_path, text=True)
    from_r = np.array([line.split()[1:3] for line in printed.splitlines()[1:]], dtype=float)
    ours = estimate(sampled, "relapse", ["histology", "age"], rake=False).to_frame()
    np.testing.assert_allclose(ours["estimate", "std_error"], from_r, rtol=2e-3)


@pytest.mark.parametrize("columns", ["auto", ["histology"]])
def test_estimates_hold_when_records_are_asked_different_columns(
    study, cohort, columns, monkeypatch
):
    def a_third_get_the_lab(state, _budget):
        return SimpleNamespace(
            shares=state.askable / np.where(np.isin(state.encoder.names, "lab"), 3, 1)
        )

    monkeypatch.setattr("askwise.design.columns.choose_columns", a_third_get_the_lab)
    campaign = study((150, "balanced"))
    plan = campaign.plan(500, strategy="balanced", columns=columns)
    asked = plan.questions
    answers = cohort[plan.ids].select(
        pl.when(asked[name]).then(name) for name in ("histology", "lab") if name in asked.columns
    )
    campaign.record(answers, ids=plan.ids)
    results = [estimate(campaign, "relapse", name, rake=False) for name in ("histology", "lab")]
    assert results[0].counts.completed > results[1].counts.completed + 100
    for result, name in zip(results, ("histology", "lab"), strict=True):
        errors = result.to_frame()["estimate"] - pl.Series(
            oracle(cohort, f"sick ~ {name}", BINOMIAL).params.tolist()
        )
        assert (errors.abs() < 3 * result.to_frame()["std_error"]).all()
    assert_covers(campaign, cohort["lab"].mean())
