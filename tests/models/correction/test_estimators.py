import numpy as np
import polars as pl
import pytest

from askwise import AskwiseError, Campaign, GapClassifier, LearnPPMFClassifier, Schema
from askwise.data import Codebook, Variable


@pytest.mark.parametrize("model", [GapClassifier(0.1), LearnPPMFClassifier(n_estimators=10)])
def test_an_estimators_schema_may_only_repeat_the_campaigns(model):
    X = np.random.default_rng(0).normal(size=(80, 4))
    X[::2, 2] = np.nan
    table = pl.DataFrame(X, list("abcd")).with_columns(y=X[:, 0] > 0)
    campaign = Campaign(table, "y", schema=Schema(ignore=["d"], missing=[-999]))
    assert "d" not in campaign.fit(model.set_params(schema=Schema(ignore=["d"]))).encoder_.names
    for schema in (Schema(ignore=["b", "d"]), {"ranges": {"a": (0, 1)}}, Schema(decimal=",")):
        with pytest.raises(AskwiseError, match=r"give it to Campaign\(\.\.\., schema="):
            campaign.fit(model.set_params(schema=schema))


def test_what_a_campaigns_file_declares_need_not_be_repeated():
    table = pl.DataFrame({"x": [1, 5, 2, 6] * 10, "y": [0, 1] * 20})
    schema = Schema(codebook=Codebook({"x": Variable("Dose")}), comma_locale=True)
    campaign = Campaign(table, "y", schema=schema)
    for own in (None, campaign.settings.schema):
        assert campaign.fit(GapClassifier(0.1, schema=own)).score(table, table["y"]) == 1
