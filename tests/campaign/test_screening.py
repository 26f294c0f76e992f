"""The leaks that `Campaign` looks for in Python, where no command prints findings."""

import numpy as np
import pandas as pd
import pytest

from askwise import AskwiseError, AskwiseWarning, Campaign


def test_persons_in_a_pandas_index_stop_it_until_they_are_the_group():
    rng = np.random.default_rng(0)
    index = pd.MultiIndex.from_product([range(60), range(4)], names=["patient", "visit"])
    table = pd.DataFrame(
        {"x": rng.normal(size=240), "y": rng.integers(2, size=60).repeat(4)}, index
    )
    for indexed in (table, table.droplevel("visit")):
        with pytest.raises(AskwiseError, match="group='patient'"):
            Campaign(indexed, "y")
    campaign = Campaign(table, "y", group="patient")
    assert campaign.evidence().groups.tolist() == index.codes[0].tolist()
    assert campaign.features == ["x"]
    assert campaign.export().index.equals(index)


def test_a_column_that_gives_the_label_away_is_named():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=400)
    table = {"x": rng.normal(0.5 * y), "follow_up": rng.normal(3 * y), "y": y}
    with pytest.warns(AskwiseWarning, match="'follow_up'.*alone takes"):
        Campaign(table, "y")


def test_answers_picked_by_label_from_a_filtered_frame_are_refused():
    table = pd.DataFrame({"lab": np.nan, "y": [0, 1] * 10}, index=np.arange(20) * 2)
    campaign = Campaign(table, "y")
    ids = campaign.plan(rows=15, strategy="random").ids
    with pytest.raises(AskwiseError, match="iloc"):
        campaign.record(table.assign(lab=1.5).reindex(ids)[["lab"]], ids=ids)
