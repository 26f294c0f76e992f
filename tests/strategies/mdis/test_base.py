"""What every strategy of the paper does with early, awkward and wrong input."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import SVC, OneClassSVM

from askwise import AskwiseError, AskwiseWarning, GapClassifier, LearnPPMFClassifier, Schema
from askwise.strategies import (
    GODA,
    JIS,
    MDIS,
    ErrorSampling,
    ExpectedUtility,
    FarthestDisagreement,
    SampledDisagreement,
)
from benchmarks.mdis import literal

STRATEGIES = [
    MDIS(),
    JIS(),
    ErrorSampling(),
    ExpectedUtility(max_cells=4),
    GODA(max_candidates=5),
    FarthestDisagreement(),
    SampledDisagreement(),
]
every_strategy = pytest.mark.parametrize("strategy", STRATEGIES, ids=lambda s: s.name)
pytestmark = pytest.mark.filterwarnings("error::askwise.AskwiseWarning")


@pytest.fixture
def mixed(gappy):
    """A table with a text column, the same with that column one-hot, and text labels."""
    X, y = gappy(n_columns=3)
    codes = np.where(np.isnan(X[:, 2]), -1, np.digitize(X[:, 2], [0, 2]))
    one_hot = np.where(codes[:, None] < 0, np.nan, codes[:, None] == np.arange(3))
    colours = np.array(["red", "green", "blue", None])[codes].tolist()
    columns = {"a": X[:, 0], "b": X[:, 1], "colour": colours}
    return columns, np.hstack([X[:, :2], one_hot]), np.array(["ham", "spam"])[y]


@pytest.mark.parametrize(
    "frame", [pl.DataFrame, pd.DataFrame, lambda columns: pd.DataFrame(columns).convert_dtypes()]
)
def test_a_text_column_is_one_hot_and_copied_whole(mixed, frame):
    columns, one_hot, y = mixed
    table, model = frame(columns), SVC(class_weight={"spam": 2})
    scores = MDIS(model).score_rows(table, y)
    assert not hasattr(model, "support_") and table.equals(frame(columns))
    np.testing.assert_allclose(scores, literal.scores(model, one_hot, y, one_hot))


@pytest.mark.parametrize("text", [["colour"], make_column_selector(dtype_exclude="number")])
def test_a_pipeline_that_encodes_text_gets_it_by_name(mixed, text):
    columns, one_hot, y = mixed
    encode = make_column_transformer((OneHotEncoder(), text), remainder="passthrough")
    scores = MDIS(make_pipeline(encode, SVC())).score_rows(pd.DataFrame(columns), y)
    np.testing.assert_allclose(scores, literal.scores(SVC(), one_hot, y, one_hot))


@pytest.mark.parametrize(
    "model",
    [GapClassifier(effort=0.1, n_jobs=1), LearnPPMFClassifier(n_estimators=20, random_state=0)],
)
def test_askwise_classifiers_serve(gappy, mixed, model):
    X, y = gappy(n_rows=45)
    np.testing.assert_allclose(
        MDIS(model).score_rows(X, y), literal.scores(model, X, y, X), atol=0.01
    )
    columns, one_hot, y = mixed
    scores = MDIS(model).score_rows(pl.DataFrame(columns), y)
    np.testing.assert_array_equal(np.isfinite(scores), np.isnan(one_hot).any(axis=1))


def test_the_schema_says_what_a_gap_is(gappy):
    X, y = gappy()
    coded = MDIS(schema=Schema(missing=["-999"])).score_rows(np.nan_to_num(X, nan=-999), y)
    np.testing.assert_array_equal(coded, MDIS().score_rows(X, y))


def test_costs_divide_the_score(gappy):
    X, y = gappy()
    plain, gaps = MDIS().score_rows(X, y), np.isnan(X)
    by_column = np.arange(1.0, 6)
    by_cell = np.where(gaps, np.random.default_rng(0).uniform(1, 9, X.shape), 0)
    by_name = {f"x{column}": price for column, price in enumerate(by_column)}
    for costs, prices in (2, 2), (by_column, by_column), (by_name, by_column), (by_cell, by_cell):
        expected = plain / np.where(gaps.any(axis=1), (gaps * prices).sum(axis=1), 1)
        np.testing.assert_allclose(MDIS().score_rows(X, y, costs=costs), expected)


def test_named_costs_go_by_name_in_any_order(gappy):
    X, y = gappy()
    names, prices = [f"x{column}" for column in range(5)], np.arange(1.0, 6)
    cells = pd.DataFrame(np.tile(prices, (len(X), 1)), columns=names).iloc[:, ::-1]
    expected = MDIS().score_rows(X, y, costs=prices)
    for costs in cells.iloc[0], cells, pl.DataFrame(cells.to_dict("list")), pd.Series(prices):
        np.testing.assert_array_equal(MDIS().score_rows(X, y, costs=costs), expected)


def test_free_rows_in_a_campaign_come_first(gappy, state_of):
    X, y = gappy()
    X[-1, 0] = np.nan
    values = MDIS().utilities(state_of(X, y, cost=np.r_[np.ones(len(y) - 1), 0]))
    assert np.nanargmax(values) == len(y) - 1 and np.isfinite(values[-1])


@every_strategy
def test_same_seed_same_rows_and_no_more_than_the_pool(gappy, strategy):
    X, y = gappy(3)
    chosen = strategy.select(X, y, k=1000)
    np.testing.assert_array_equal(np.sort(chosen), np.flatnonzero(np.isnan(X).any(axis=1)))
    np.testing.assert_array_equal(chosen, strategy.select(X, y, k=1000))


def test_an_estimator_without_a_seed_gives_the_same_scores_each_time(gappy):
    strategy = MDIS(ExtraTreesClassifier(3, min_samples_leaf=3))
    np.testing.assert_array_equal(strategy.score_rows(*gappy()), strategy.score_rows(*gappy()))


@every_strategy
def test_with_no_complete_row_the_batch_is_stratified(gappy, strategy):
    X, _ = gappy(n_rows=100)
    X[:, 0] = np.nan
    y = np.repeat([0, 1, 2], [69, 30, 1])
    with pytest.warns(AskwiseWarning, match="random batch"):
        assert np.bincount(y[strategy.select(X, y, k=11)]).tolist() == [7, 3, 1]


def test_complete_rows_of_one_class_bring_in_the_other(gappy):
    X, y = gappy()
    X[y == 1, 0] = np.nan
    with pytest.warns(AskwiseWarning, match="two classes"):
        assert (y[MDIS().select(X, y, k=3)] == 1).all()


@every_strategy
def test_a_class_with_no_complete_row_gets_one(gappy, strategy):
    X, y = gappy(3)
    X[y == 1, 0] = np.nan
    with pytest.warns(AskwiseWarning, match="no complete row: 1"):
        assert y[strategy.select(X, y, k=1)] == 1


@pytest.mark.parametrize("model", [KNeighborsClassifier(), CalibratedClassifierCV()])
def test_an_estimator_that_needs_more_rows_gets_them(gappy, model):
    X, y = gappy(n_complete=4, rate=0.95)
    with pytest.warns(AskwiseWarning, match="fails on 4 complete rows"):
        assert len(MDIS(model).select(X, y)) == 10


def test_a_bad_parameter_is_not_taken_for_too_few_rows(gappy):
    with pytest.raises(ValueError, match="'C' parameter"):
        MDIS(SVC(C=-1)).select(*gappy(n_complete=4, rate=0.95))


@every_strategy
def test_a_column_that_nobody_can_fill_changes_no_ones_turn(gappy, state_of, strategy):
    X, y = gappy()
    wider = np.hstack([X, np.full((len(y), 1), np.nan)])
    open = np.hstack([np.isnan(X), np.zeros((len(y), 1), dtype=bool)])
    values = strategy.utilities(state_of(wider, y, open))
    np.testing.assert_array_equal(np.isfinite(values), open.any(axis=1))
    if isinstance(strategy, MDIS | JIS):
        np.testing.assert_allclose(values, strategy.score_rows(X, y), atol=1e-3)


def test_a_refused_cell_is_imputed_and_never_donated(gappy, state_of):
    X, y = gappy()
    open = np.isnan(X)
    X[:10, 0] = np.nan
    model = LogisticRegression()
    values = MDIS(model).utilities(state_of(X, y, open))
    complete = ~open.any(axis=1)
    model.fit(np.nan_to_num(X[complete], nan=np.nanmean(X[:, 0])), y[complete])
    row = np.flatnonzero(open[:, 0])[0]
    chance = literal.chance_of_error(literal.margins(model, literal.filled_from(X[row], X), y[row]))
    peak = 0.5 + 10 / (2 * complete.sum())
    assert values[row] == pytest.approx(chance * (1 - chance) / ((1 - 2 * peak) * chance + peak**2))


def test_a_row_with_no_donor_waits_until_no_row_has_one(gappy, state_of):
    X, y = gappy()
    open = np.isnan(X)
    X[:, 0] = np.nan
    waiting = np.isnan(MDIS().utilities(state_of(X, y, open)))
    np.testing.assert_array_equal(waiting, open[:, 0] | ~open.any(axis=1))
    open[:, 1:] = False
    with pytest.warns(AskwiseWarning, match="no row has a donor"):
        np.testing.assert_array_equal(
            np.isfinite(MDIS().utilities(state_of(X, y, open))), open[:, 0]
        )


def test_unlabelled_rows_are_left_out(gappy):
    X, y = gappy()
    labels = [None] * 3 + y.tolist()
    wider = np.vstack([X[-3:], X])
    np.testing.assert_array_equal(MDIS().select(wider, labels), MDIS().select(X, y) + 3)
    assert np.isnan(MDIS().score_rows(wider, labels)[:3]).all()


def test_a_complete_table_has_nothing_to_pick(gappy):
    assert np.isnan(MDIS().score_rows(*gappy(rate=0))).all()
    assert len(MDIS().select(*gappy(rate=0))) == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X, y: MDIS().select(X, 0 * y), "only one class"),
        (lambda X, y: MDIS().select(X, np.linspace(0, 1, len(y))), "looks like a measurement"),
        (lambda X, y: MDIS().select(X, y[1:]), "one label for each"),
        (lambda X, y: MDIS().select(X, y, k=0), "k must be"),
        (lambda X, y: MDIS().select(X, y, k=2.5), "k must be"),
        (lambda X, y: MDIS().select(X, y, costs=0), "cost above 0"),
        (lambda X, y: MDIS().select(X, y, costs=[1, -1, 1, 1, 1]), "'x1' is a gap and costs -1"),
        (lambda X, y: MDIS().select(X, y, costs=[1, 2]), "each of the 5 columns"),
        (lambda X, y: MDIS().select(X, y, costs={"x0": 1}), "finite cost"),
        (lambda X, y: MDIS().select(X, y, costs={"x9": 1}), "no column 'x9'"),
        (lambda X, y: MDIS().select(np.nan_to_num(X, nan=np.inf), y), "not a finite number"),
        (lambda X, y: MDIS(LinearRegression()), "decision_function or predict_proba"),
        (lambda X, y: MDIS(OneClassSVM()), "scikit-learn classifier"),
        (lambda X, y: MDIS(SVC), "an instance"),
        (lambda X, y: MDIS("forest"), "'logistic', 'svm'"),
        (lambda X, y: MDIS.weka("forest"), "'logistic' or 'svm'"),
        (lambda X, y: MDIS(multiplier=0), "multiplier"),
        (lambda X, y: MDIS(margin="probit"), "margin"),
        (lambda X, y: MDIS(max_donors=0), "max_donors"),
        (lambda X, y: GODA(max_candidates=-1), "max_candidates"),
        (lambda X, y: ExpectedUtility(max_cells=0.5), "max_cells"),
    ],
)
def test_mistakes_get_a_clear_error(gappy, call, message):
    with pytest.raises(AskwiseError, match=message):
        call(*gappy())
