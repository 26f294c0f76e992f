"""The paper's strategies driven by a real campaign."""

import numpy as np
import polars as pl
import pytest
from sklearn.svm import SVC

from askwise import AskwiseError, AskwiseWarning, Campaign, GapClassifier, LearnPPMFClassifier
from askwise.data import Layout, Target
from askwise.strategies import GODA, MDIS, ExpectedUtility, State, resolve_strategy


@pytest.fixture
def truth(gappy):
    X, y = gappy(rate=0, n_rows=50, n_columns=3)
    colour = np.where(X[:, 2] > 1, "red", "blue")
    return pl.DataFrame({"id": range(50), "a": X[:, 0], "b": X[:, 1], "colour": colour, "y": y})


@pytest.mark.parametrize(
    "strategy",
    [
        "mdis",
        "jis",
        "error-sampling",
        "farthest",
        "sampled",
        ExpectedUtility(max_cells=3),
        GODA(max_candidates=5),
        MDIS(GapClassifier(effort=0.1, n_jobs=1)),
        MDIS(LearnPPMFClassifier(n_estimators=10)),
    ],
    ids=lambda strategy: str(strategy)[:30],
)
def test_rounds_on_empty_columns_with_refusals(truth, strategy, tmp_path):
    table = truth.with_columns(b=None, colour=None)
    refusing = pl.when(pl.col("id") % 4 == 0).then(pl.lit("refused")).otherwise(pl.col("b"))
    replies = truth.select("id", "colour", b=refusing)
    campaign = Campaign(table, target="y", id_column="id")
    with pytest.warns(AskwiseWarning, match="random batch"):
        asked = list(campaign.plan(rows=10, strategy=strategy).ids)
    for _ in range(2):
        campaign.record(replies[asked[-10:]])
        campaign.save(tmp_path / "study.askwise")
        campaign = Campaign.load(tmp_path / "study.askwise")
        asked += campaign.plan(rows=10, strategy=strategy).ids
    assert len(set(asked)) == 30


def test_a_campaign_plans_what_select_picks(gappy):
    X, y = gappy()
    table = pl.DataFrame(X).with_columns(id=np.arange(len(y)), y=y)
    plan = Campaign(table, target="y", id_column="id").plan(rows=5, strategy=MDIS(SVC()))
    assert list(plan.ids) == MDIS(SVC()).select(X, y, k=5).tolist()


@pytest.mark.parametrize("name", ["mdis", "jis", "goda", "sampled"])
def test_a_numeric_target_is_refused(name):
    X = np.array([[1.0], [2.0], [np.nan], [np.nan]])
    y = np.array([0.5, 1.5, 2.5, 3.5])
    state = State.of(X, y, Target.of_numbers(y), Layout.numeric(1))
    with pytest.raises(AskwiseError, match=f"'{name}' needs classes"):
        resolve_strategy(name).utilities(state)
