import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_wine
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression, RidgeClassifier
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from askwise import (
    AskwiseError,
    AskwiseWarning,
    Campaign,
    LearnPPMFClassifier,
    Schema,
    load_model,
    save_model,
)
from askwise.data import hide_cells
from askwise.models.learnpp import batches, ensemble
from askwise.strategies import MDIS

BUILT_IN = ["logistic", "gaussian", "network"]
X, y = load_wine(return_X_y=True)
GAPPY = hide_cells(X, 0.4, np.random.default_rng(0))


@parametrize_with_checks(
    [LearnPPMFClassifier(), LearnPPMFClassifier(GaussianNB(), 5, voting="majority")],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": "the members are drawn at random"
    },
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("voting", ["soft", "majority"])
def test_voting_equals_a_literal_count_with_its_fallback(voting, n_classes):
    labels = y % n_classes
    model = LearnPPMFClassifier(GaussianNB(), 15, 4, voting=voting).fit(X, labels)
    subsets, rows = model.member_.subsets, GAPPY[::3]
    filled = np.where(np.isnan(rows), X.mean(axis=0), rows)
    ballots = np.array(
        [GaussianNB().fit(X[:, s], labels).predict_proba(filled[:, s]) for s in subsets]
    )
    if voting == "majority":
        ballots = np.eye(n_classes)[ballots.argmax(axis=2)]
    prior = np.bincount(labels) / len(labels) * (1 if voting == "majority" else 0.001)
    vote, probabilities = model.vote(rows), model.predict_proba(rows)
    for i, row in enumerate(rows):
        lacking = np.isnan(row[subsets]).sum(axis=1)
        allowed = min(lacking.min() + 1, 3) if lacking.min() else 0
        votes = ballots[lacking <= allowed, i].sum(axis=0) + prior
        np.testing.assert_allclose(probabilities[i], votes / votes.sum(), atol=1e-5)
        assert vote.voters[i] == np.sum(lacking == 0)
        assert vote.labels[i] == (votes.argmax() if lacking.min() == 0 else None)
    assert 0 < vote.abstained.sum() < len(rows)
    assert (np.isnan(vote.shares[:, 0]) == vote.abstained).all()
    assert (model.usable_members(rows).sum(axis=1) == vote.voters).all()


@pytest.mark.parametrize("estimator", BUILT_IN)
def test_a_row_with_no_values_gets_the_class_shares(estimator):
    model, blank = LearnPPMFClassifier(estimator, 10).fit(X, y), np.full((1, 13), np.nan)
    with pytest.warns(AskwiseWarning, match="class shares"):
        np.testing.assert_allclose(model.predict_proba(blank)[0], np.bincount(y) / len(y))
    assert model.vote(blank).labels[0] is None


def test_a_value_out_of_range_is_a_gap():
    model = LearnPPMFClassifier("logistic", 20, schema=Schema(ranges={"x0": (5, 20)})).fit(X, y)
    wild, blank = X[:5].copy(), X[:5].copy()
    wild[:, 0], blank[:, 0] = 999, np.nan
    with pytest.warns(AskwiseWarning, match="x0"):
        assert (model.predict_proba(wild) == model.predict_proba(blank)).all()


@pytest.mark.parametrize("estimator", [*BUILT_IN, DecisionTreeClassifier()])
def test_a_text_column_is_drawn_whole_and_an_empty_one_never(estimator):
    rng = np.random.default_rng(0)
    colour = rng.choice(["red", "green", "blue", "teal"], 200)
    table = pd.DataFrame({"a": rng.random(200), "none": np.nan, "colour": colour, "b": 1.0})
    labels = np.where(np.isin(colour, ["red", "teal"]), "yes", "no")
    model = LearnPPMFClassifier(estimator, 12, 2).fit(table, labels)
    assert set(model.subsets_.ravel()) == {"a", "colour", "b"}
    assert (model.predict(table.assign(a=np.nan)) == labels).all()
    usable = model.usable_members([{"a": 0.5, "b": 1.0}])[0]
    assert (usable == (model.subsets_ != "colour").all(axis=1)).all()


@pytest.mark.parametrize("estimator", [*BUILT_IN, GaussianNB()])
def test_it_learns_when_no_row_has_a_members_columns(estimator):
    holed = GAPPY.copy()
    holed[np.arange(len(X)), np.arange(len(X)) % 13] = np.nan
    assert LearnPPMFClassifier(estimator, 10, 12).fit(holed, y).score(X, y) > 0.85


def test_a_class_that_always_has_gaps_is_modelled():
    rng = np.random.default_rng(0)
    labels = np.arange(300) % 2
    values = rng.normal(size=(300, 4)) + 3 * labels[:, None]
    values[labels == 1, 0] = np.nan
    model = LearnPPMFClassifier("logistic", 20, 3).fit(values, labels)
    assert model.predict_proba(np.full((1, 4), 3.0))[0, 1] > 0.95


@pytest.mark.parametrize(
    "estimator",
    [*BUILT_IN, make_pipeline(StandardScaler(), GaussianNB()), KNeighborsClassifier(50)],
)
@pytest.mark.parametrize("correction", ["offset", "sample_weight"])
def test_offsets_and_weights_undo_a_selection_by_label(estimator, correction):
    rng = np.random.default_rng(0)
    labels = (rng.random(4000) < 0.2).astype(int)
    values, chances = rng.normal(size=(4000, 4)) + 0.2 * labels[:, None], np.array([0.2, 0.9])
    kept = rng.random(4000) < chances[labels]
    corrections = {
        "offset": np.log(np.tile(chances, (kept.sum(), 1))),
        "sample_weight": 1 / chances[labels[kept]],
    }
    model = LearnPPMFClassifier(estimator, 6, 2)
    model.fit(values[kept], labels[kept], **{correction: corrections[correction]})
    assert model.predict_proba(values[:300])[:, 1].mean() == pytest.approx(0.2, abs=0.035)


@pytest.mark.parametrize("estimator", [RidgeClassifier(), MultinomialNB()])
def test_members_may_lack_probabilities_or_need_unscaled_numbers(estimator):
    assert LearnPPMFClassifier(estimator, 10, 6).fit(X, y).score(X, y) > 0.75


@pytest.mark.filterwarnings("ignore::askwise.AskwiseWarning")
@pytest.mark.filterwarnings("error::RuntimeWarning")
@given(st.integers(0, 10**6), st.sampled_from(BUILT_IN), st.integers(4, 40), st.floats(0, 0.8))
def test_probabilities_are_never_zero_on_any_small_table(seed, estimator, n_rows, missing):
    rng = np.random.default_rng(seed)
    values = hide_cells(rng.standard_cauchy((n_rows, 5)) ** 3, missing, rng)
    values[0], labels = 1, np.r_[0, 1, rng.integers(4, size=n_rows - 2)]
    model = LearnPPMFClassifier(estimator, 4, int(rng.integers(1, 6))).fit(values, labels)
    probabilities = model.predict_proba(np.r_[values, 1e100 * values])
    assert (probabilities > 0).all()
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)


def test_members_below_the_floor_are_redrawn():
    values = np.c_[y % 2, np.random.default_rng(0).normal(size=(len(y), 2))]
    model = LearnPPMFClassifier("logistic", 20, 2, min_accuracy=0.9).fit(values, y % 2)
    assert model.n_estimators_ == 20
    assert (model.subsets_[:, 0] == "x0").all()


def test_a_column_that_always_fails_does_not_take_every_redraw():
    values = np.random.default_rng(0).normal(size=(len(y), 6))
    values[:, 1:] += 6 * y[:, None]
    model = LearnPPMFClassifier("gaussian", 60, 1, min_accuracy=0.9).fit(values, y)
    assert model.n_estimators_ == 60
    assert "x0" not in model.subsets_


def test_redrawing_ends_with_the_members_that_passed():
    values = np.c_[y % 2, np.random.default_rng(0).normal(size=(len(y), 19))]
    with pytest.warns(AskwiseWarning, match=r"Only \d+ of 250 members"):
        model = LearnPPMFClassifier("gaussian", 50, 1, min_accuracy=0.9).fit(values, y % 2)
    assert set(model.subsets_.ravel()) == {"x0"}


def test_a_member_that_can_never_pass_is_an_error():
    hopeless = DummyClassifier(strategy="constant", constant=2)
    with pytest.raises(AskwiseError, match=r"0 of 100 members .* min_accuracy"):
        LearnPPMFClassifier(hopeless, 5).fit(X, y)


def test_a_subset_larger_than_the_table_takes_every_column():
    with pytest.warns(AskwiseWarning, match="only 13 columns"):
        assert LearnPPMFClassifier("logistic", 3, 50).fit(X, y).max_features_ == 13


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("estimator", "svm"),
        ("estimator", LinearRegression()),
        ("estimator", GaussianNB),
        ("n_estimators", 0),
        ("n_estimators", 10**9),
        ("max_features", 0.5),
        ("voting", "loud"),
        ("expected_missing", 30),
        ("min_accuracy", None),
    ],
)
def test_a_bad_option_is_named(option, value):
    with pytest.raises(AskwiseError, match=f"{option} must be"):
        LearnPPMFClassifier(**{option: value}).fit(X, y)


@pytest.mark.parametrize("estimator", [*BUILT_IN, DecisionTreeClassifier(max_features=1)])
def test_the_seed_decides_the_result_and_n_jobs_does_not(estimator, monkeypatch):
    monkeypatch.setattr(batches, "_BATCH_CELLS", 8000)

    def fitted(**options):
        return LearnPPMFClassifier(estimator, 12, 3, **options).fit(GAPPY, y).predict_proba(X)

    assert (fitted(n_jobs=2) == fitted()).all()
    assert (fitted(random_state=1) != fitted()).any()


def test_a_table_past_the_cell_limit_is_sampled(monkeypatch):
    monkeypatch.setattr(ensemble, "_TRAINING_CELLS", 13 * 80)
    model = LearnPPMFClassifier(KNeighborsClassifier(), 1).fit(X, y)
    assert model.member_.members.members[0].model.n_samples_fit_ == 80


def test_prediction_never_holds_rows_by_members():
    model, rows = LearnPPMFClassifier("gaussian", 1000, 4).fit(X, y % 2), np.tile(GAPPY, (200, 1))
    tracemalloc.start()
    model.vote(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(rows) * 1000 / 2


@pytest.mark.parametrize("estimator", BUILT_IN)
def test_a_saved_model_votes_the_same(estimator, tmp_path):
    model = LearnPPMFClassifier(estimator, 10, voting="majority").fit(GAPPY, y)
    save_model(model, tmp_path / "wine.model")
    loaded = load_model(tmp_path / "wine.model")
    assert (loaded.predict_proba(GAPPY) == model.predict_proba(GAPPY)).all()
    assert (loaded.vote(GAPPY).labels == model.vote(GAPPY).labels).all()


def test_saving_other_members_is_refused_with_an_alternative(tmp_path):
    with pytest.raises(AskwiseError, match=r"built-in members.*GaussianNB.*joblib"):
        save_model(LearnPPMFClassifier(GaussianNB(), 3).fit(X, y), tmp_path / "wine.model")
    assert not list(tmp_path.iterdir())


def test_it_serves_a_campaign_as_mdis_classifier_and_as_final_model():
    truth = pd.DataFrame(X).add_prefix("x").assign(id=[f"r{i}" for i in range(len(X))])
    table = truth.assign(label=y, **{f"x{j}": np.nan for j in range(3, 13)})
    campaign = Campaign(table, target="label", id_column="id")
    before = campaign.fit(LearnPPMFClassifier(n_estimators=20)).score(truth.drop(columns="id"), y)
    for _ in range(2):
        plan = campaign.plan(rows=35, strategy=MDIS(LearnPPMFClassifier(n_estimators=20)))
        campaign.record(truth[truth["id"].isin(plan.ids)])
    assert campaign.fit("learnpp").score(truth.drop(columns="id"), y) > before + 0.1


def test_on_a_number_it_says_that_it_is_a_classifier():
    X = np.random.default_rng(0).normal(size=(30, 3))
    with pytest.raises(AskwiseError, match="is a classifier, and the target is a number"):
        LearnPPMFClassifier().fit(X, X[:, 0])
