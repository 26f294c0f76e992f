import numpy as np
import polars as pl
import pytest
from lightgbm import LGBMClassifier
from scipy.special import expit, softmax
from sklearn import config_context
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OutputCodeClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier

from askwise import AskwiseError, AskwiseWarning, Campaign, GapClassifier, load_model, save_model
from askwise.campaign.training import fit_member
from askwise.metrics import log_loss
from benchmarks.saving.study import Study

EFFORT = 0.2


def population(rows, seed):
    """A table, and each row's true risk."""
    rng = np.random.default_rng(seed)
    age, lab, noise = rng.normal(size=(3, rows))
    site = rng.choice(["north", "south", "west"], rows)
    risk = expit(-2 + 1.5 * age + 1.5 * lab + 0.5 * (site == "west"))
    outcome = np.where(rng.random(rows) < risk, "yes", "no")
    columns = {"id": np.arange(rows), "age": age, "noise": noise, "lab": lab, "site": site}
    return pl.DataFrame({**columns, "outcome": outcome}), risk


def unbought(table):
    return table.with_columns(lab=pl.lit(None, pl.Float64), site=pl.lit(None, pl.String))


def campaign_after(truth, rows):
    campaign = Campaign(unbought(truth), "outcome", "id")
    if rows:
        campaign.record(truth[campaign.plan(rows).ids].select("id", "lab", "site"))
    return campaign


TRUTH, _ = population(2000, seed=0)
NEW, RISK = population(4000, seed=1)
NEW_Y = (NEW["outcome"] == "yes").to_numpy().astype(int)


@pytest.fixture(scope="module")
def before():
    return campaign_after(TRUTH, 0)


@pytest.fixture(scope="module")
def after():
    return campaign_after(TRUTH, 400)


@pytest.fixture(scope="module")
def model(after):
    return after.fit(effort=EFFORT)


def test_the_correction_removes_the_bias_of_label_aware_picks(after, model):
    completed = after.table.drop_nulls()
    naive = LogisticRegression().fit(completed["age", "lab"], completed["outcome"])
    naive_risk, risk = naive.predict_proba(NEW["age", "lab"])[:, 1], model.predict_proba(NEW)[:, 1]
    assert naive_risk.mean() - RISK.mean() > 0.1
    assert risk.mean() == pytest.approx(RISK.mean(), abs=0.025)
    assert np.abs(risk - RISK).mean() < 0.06 < 0.12 < np.abs(naive_risk - RISK).mean()


def test_the_bias_goes_too_when_one_class_seldom_answers():
    campaign = campaign_after(TRUTH, 0)
    asked = TRUTH[campaign.plan(600).ids]
    answers = asked.filter((pl.col("outcome") == "no") | (pl.col("id") % 4 == 0))
    campaign.record(answers.select("id", "lab", "site"))
    risk = campaign.fit(effort=EFFORT).predict_proba(NEW)[:, 1]
    assert risk.mean() == pytest.approx(RISK.mean(), abs=0.03)


def test_a_record_without_the_bought_columns_gets_the_answer_it_got_before(before, model):
    earlier = before.fit(effort=EFFORT).predict_proba(unbought(NEW))
    assert model.predict_proba(unbought(NEW)) == pytest.approx(earlier, abs=1e-6)


def test_a_record_without_the_column_that_matters_stays_calibrated(before, model):
    probabilities = model.predict_proba(NEW.with_columns(lab=None))
    earlier = before.fit(effort=EFFORT).predict_proba(NEW)
    assert probabilities[:, 1].mean() == pytest.approx(RISK.mean(), abs=0.03)
    assert log_loss(NEW_Y, probabilities) < log_loss(NEW_Y, earlier) + 0.02


def test_columns_no_longer_asked_for_do_not_hold_a_record_back():
    extras = ["a", "b", "c", "d"]
    truth = TRUTH[:400].with_columns(**dict.fromkeys(extras, pl.col("noise")))
    campaign = Campaign(unbought(TRUTH[:400]), "outcome", "id", add_columns=extras)
    campaign.record(truth[campaign.plan(150).ids].drop("outcome"))
    campaign.amend(stop_asking=[*extras, "site"])
    records = [{"lab": 2.0}, {"lab": -2.0}, {"a": 2.0}, {"a": -2.0}]
    high, low, *others = campaign.fit(effort=0.1).predict_proba(records)[:, 1]
    assert high > 2 * low
    assert others[0] == others[1]


@pytest.mark.parametrize(
    "estimator",
    [
        "learnpp",
        LogisticRegression(class_weight={"no": 1, "yes": 1}),
        DecisionTreeClassifier(),
        LinearSVC(),
        OutputCodeClassifier(LogisticRegression(), code_size=4),
        HistGradientBoostingClassifier(max_iter=8),
        make_pipeline(
            make_column_transformer((OneHotEncoder(), ["site"]), remainder="passthrough"),
            KNeighborsClassifier(),
        ),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_any_classifier_gains_from_the_purchases(before, after, estimator):
    earlier, later = (campaign.fit(estimator) for campaign in (before, after))
    assert later.score(NEW, NEW["outcome"]) > earlier.score(NEW, NEW["outcome"]) - 0.01
    assert log_loss(NEW_Y, later.predict_proba(NEW)) < log_loss(NEW_Y, earlier.predict_proba(NEW))
    assert not hasattr(estimator, "classes_")


@pytest.mark.parametrize(
    "estimator",
    [
        make_pipeline(FunctionTransformer(lambda rows: rows[["age", "lab"]]), LinearSVC()),
        HistGradientBoostingClassifier(max_iter=8, categorical_features=["site"]),
    ],
    ids=["a function", "a setting"],
)
def test_columns_may_be_named_outside_a_column_transformer(estimator):
    model = campaign_after(TRUTH[:300], 100).fit(estimator)
    assert np.corrcoef(model.predict_proba(NEW)[:, 1], RISK)[0, 1] > 0.6


def test_scikit_learns_checks_may_be_switched_off():
    campaign = campaign_after(TRUTH[:300], 100)
    expected = campaign.fit(LogisticRegression()).predict_proba(NEW)
    with config_context(assume_finite=True):
        np.testing.assert_array_equal(
            campaign.fit(LogisticRegression()).predict_proba(NEW), expected
        )


def test_a_gap_is_no_new_category_to_an_encoder_of_numbers():
    grade = np.arange(60) % 5 // 3
    table = pl.DataFrame({"grade": grade, "ward": 1, "outcome": grade})
    model = Campaign(table, "outcome").fit(make_pipeline(OneHotEncoder(), LogisticRegression()))
    assert model.predict([{"grade": 1}, {"ward": 1}]).tolist() == [1, 0]


@pytest.mark.parametrize("n_classes", [3, 4])
def test_fractional_labels_and_an_svc_that_scores_pairs(n_classes):
    grade = np.arange(60) % n_classes / 2
    table = pl.DataFrame({"mark": grade, "grade": grade})
    model = Campaign(table, "grade", task="classification").fit(SVC(decision_function_shape="ovo"))
    assert (model.predict(table) == grade).all()


def test_a_pipeline_with_an_imputer_gets_to_see_the_gaps():
    telling = TRUTH[:300].with_columns(noise=pl.when(pl.col("outcome") == "no").then("noise"))
    pipeline = make_pipeline(SimpleImputer(add_indicator=True), LogisticRegression())
    assert campaign_after(telling, 0).fit(pipeline).score(telling, telling["outcome"]) == 1


def test_lightgbm_on_the_export_gains_with_the_weights(before, after):
    def accuracy(campaign):
        export = campaign.export(for_training=True)
        trees = LGBMClassifier(n_jobs=1, verbose=-1)
        trees.fit(
            export["age", "lab"].to_numpy(), export["outcome"], export["askwise_weight"].to_numpy()
        )
        return trees.score(NEW["age", "lab"].to_numpy(), NEW["outcome"])

    assert accuracy(after) > accuracy(before)


def test_an_estimator_that_needs_more_rows_falls_back_with_a_warning(before):
    with pytest.warns(AskwiseWarning, match="12 completed rows"):
        model = campaign_after(TRUTH, 12).fit(KNeighborsClassifier(25))
    assert (model.predict(NEW) == before.fit(KNeighborsClassifier(25)).predict(NEW)).all()


@pytest.mark.parametrize("mistake", ["forest", LogisticRegression, OneHotEncoder(), 3])
def test_what_is_no_classifier_is_refused(after, mistake):
    with pytest.raises(AskwiseError, match="scikit-learn classifier"):
        after.fit(mistake)


def test_columns_are_matched_by_name(model):
    expected = model.predict_proba(NEW[:5])
    shuffled = NEW[:5].select("site", "lab", "noise", "age")
    for records in (shuffled, shuffled.to_dicts(), shuffled.to_dict(as_series=False)):
        assert model.predict_proba(records) == pytest.approx(expected, abs=1e-6)


def test_a_saved_model_predicts_the_same(model, tmp_path):
    save_model(model, tmp_path / "a.model")
    assert (load_model(tmp_path / "a.model").predict_proba(NEW) == model.predict_proba(NEW)).all()


def test_a_refit_is_refused_and_names_the_right_way(model):
    table = TRUTH[:300].drop("id", "outcome"), TRUTH[:300]["outcome"]
    for refit in (model, clone(model), CalibratedClassifierCV(model), make_pipeline(clone(model))):
        with pytest.raises(AskwiseError, match=r"campaign\.fit\(estimator\)"):
            refit.fit(*table)
    frozen = CalibratedClassifierCV(FrozenEstimator(model)).fit(*table)
    assert np.abs(frozen.predict_proba(NEW.drop("id", "outcome"))[:, 1] - RISK).mean() < 0.08


def test_the_phase_one_model_can_be_reused(before, after, model):
    first, state = fit_member(before.evidence(), EFFORT).first, after.evidence()
    reused = fit_member(state, EFFORT, first=first).scores(model.encode(NEW))
    assert softmax(reused, axis=1) == pytest.approx(model.predict_proba(NEW), abs=1e-6)


def test_the_phase_one_model_keeps_its_categories_when_purchases_bring_more():
    known = (pl.col("site") != "south") & (pl.col("id") < 300)
    table = TRUTH.with_columns(lab=pl.lit(None, pl.Float64), site=pl.when(known).then("site"))
    campaign = Campaign(table, "outcome", "id")
    start = campaign.evidence()
    first = fit_member(start, EFFORT).first
    campaign.record(TRUTH[campaign.plan(400).ids].select("id", "lab", "site"))
    state, new = campaign.evidence(), NEW.filter(pl.col("site") != "south")
    X = state.encoder.transform(new)
    reused, fresh = fit_member(state, EFFORT, first=first), fit_member(state, EFFORT)
    np.testing.assert_allclose(reused.first.scores(X), first.scores(start.encoder.transform(new)))
    risks = [softmax(model.scores(X), axis=1) for model in (reused, fresh)]
    assert np.abs(risks[0] - risks[1]).mean() < 0.02


def test_held_out_scores_show_no_skill_where_there_is_none():
    truth = TRUTH[:300].with_columns(pl.col("outcome").shuffle(0))
    evidence = campaign_after(truth, 150).evidence()
    scores = fit_member(evidence, EFFORT).held_out_scores(evidence.X, np.arange(300))
    guessing = np.tile(np.bincount(evidence.y) / 300, (300, 1))
    assert log_loss(evidence.y, softmax(scores, axis=1)) > log_loss(evidence.y, guessing) - 0.02


@pytest.mark.parametrize("estimator", [None, "learnpp", LogisticRegression()], ids=str)
@pytest.mark.parametrize("rows", [0, 3, 20])
def test_a_class_of_one_row_unlabelled_rows_and_partial_answers(estimator, rows):
    labels = ["a"] * 15 + ["b"] * 14 + ["c"] + [None] * 3
    truth = TRUTH[:33].with_columns(outcome=pl.Series(labels))
    campaign = campaign_after(truth, 0)
    if rows:
        campaign.record(truth[campaign.plan(rows).ids].select("id", "lab"))
    model = campaign.fit(estimator, effort=0.1)
    assert model.classes_.tolist() == ["a", "b", "c"]
    assert model.predict_proba(truth).sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize("estimator", [None, KNeighborsClassifier(1)], ids=["default", "own"])
def test_a_persons_other_visits_never_judge_a_row(estimator):
    rng = np.random.default_rng(0)
    persons = pl.DataFrame(rng.normal(size=(80, 6)), list("abcdef"))
    persons = persons.with_columns(person=pl.int_range(80), y=rng.integers(2, size=80))
    visits = pl.concat([persons] * 5).with_columns(pl.col("a") + rng.normal(0, 0.01, 400))
    table = visits.with_columns(pl.lit(None, pl.Float64).alias(name) for name in "def")
    campaign = Campaign(table, "y", group="person", n_jobs=1)
    ids = campaign.plan(200, strategy="random").ids
    campaign.record(visits[ids].select("d", "e", "f"), ids=ids)
    state = campaign.evidence()
    stages = fit_member(state, EFFORT, 1, estimator)
    for model in (stages, *stages.later):
        scores = model.held_out_scores(visits[:, :6].to_numpy(), np.arange(400))
        assert np.mean(scores.argmax(axis=1) == state.y) < 0.65


def test_rounds_that_ask_different_columns_leave_the_risk_unbiased():
    campaign = campaign_after(TRUTH, 0)
    for columns, strategy in ((["lab"], "balanced"), (["lab", "site"], "surprise")):
        asked = TRUTH[campaign.plan(250, columns=columns, strategy=strategy).ids]
        campaign.record(asked.select("id", *columns))
    model = campaign.fit(effort=EFFORT)
    for records in (NEW, NEW.with_columns(site=None)):
        risk = model.predict_proba(records)[:, 1]
        assert risk.mean() == pytest.approx((TRUTH["outcome"] == "yes").mean(), abs=0.025)
        assert np.abs(risk - RISK).mean() < 0.07


def test_monotonic_constraints_hold_exactly(after):
    model = after.fit(GapClassifier(EFFORT, monotonic_cst={"age": 1, "lab": 1}))
    for records in (NEW, NEW.with_columns(site=None), unbought(NEW)):
        risk = model.predict_proba(records)[:, 1]
        for name in ("age", "lab"):
            moved = model.predict_proba(records.with_columns(pl.col(name) + 0.1))[:, 1]
            assert (moved >= risk - 1e-12).all()


def test_two_dozen_purchases_do_not_take_over_the_model(real_data):
    """Here a model of the bought rows alone fits their folds well, and new records very badly."""
    study = Study.of(real_data, "online_shoppers", "columns", seed=2)
    campaign = study.campaign()
    before = study.score_model(campaign.fit())
    study.buy(campaign, rows=26)
    after = study.score_model(campaign.fit())
    assert after["accuracy"] > before["accuracy"] - 0.03
    assert after["log loss"] < 1.1 * before["log loss"]
