"""`Campaign.run` against vendors that answer, lack answers and fail."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from askwise import AskwiseError, Campaign
from askwise.campaign import CampaignFile


def table(informative=True):
    rng = np.random.default_rng(0)
    age, lab = rng.normal(size=(2, 300)).round(2)
    y = (lab if informative else age) > 0
    return pl.DataFrame({"id": [f"R{n}" for n in range(300)], "age": age, "lab": lab, "y": y})


class Vendor:
    def __init__(self, truth, fail_at=None):
        self.truth, self.fail_at, self.calls, self.billed = truth, fail_at, 0, []

    def __call__(self, questions):
        self.calls += 1
        if self.calls == self.fail_at:
            raise ConnectionError
        self.billed += questions["id"].to_list()
        return questions.select("id").join(self.truth.select("id", "lab"), "id")


def start(truth, **terms):
    return Campaign(truth.drop("lab"), "y", "id", {"lab": 2}, add_columns="lab", **terms)


def test_it_resumes_after_a_failure_and_pays_for_no_record_twice(tmp_path):
    path, vendor, campaign = tmp_path / "s.askwise", Vendor(table(), fail_at=2), start(table())
    by_phone = campaign.plan(rows=3, strategy="random").ids
    with pytest.raises(ConnectionError):
        campaign.run(vendor, budget=46, rows=10, path=path, effort=0.1)
    CampaignFile(path).forget(campaign.plans[1].ids[0])
    loaded = Campaign.load(path)
    assert (loaded.status().spent, loaded.status().committed) == (20, 26)
    done = loaded.run(vendor, budget=46, rows=10, effort=0.1)
    assert (done.rounds, done.spent) == (1, 20)
    assert len({*vendor.billed, *by_phone}) == len(vendor.billed) + 3 == 23
    assert Campaign.load(path).status().spent == 40


@pytest.mark.parametrize("charge", ["attempt", "answer"])
def test_a_blank_is_no_hit(charge):
    truth = table().head(40)
    known = truth.head(30).with_columns(lab=pl.when(pl.int_range(30) < 25).then("lab"))
    vendor, campaign = Vendor(known), start(truth, charge=charge)
    done = campaign.run(vendor, rows=40, effort=0.1)
    assert sorted(vendor.billed) == sorted(truth["id"])
    assert done.spent == 2 * (40 if charge == "attempt" else 25)
    assert campaign.status().cells["unknown"] == 15


def test_a_round_without_a_hit_may_come_back_as_an_empty_list():
    campaign = start(table().head(20))
    assert campaign.run(lambda questions: [], rows=20, effort=0.1).spent == 40


def test_questions_that_come_back_are_not_taken_for_answers():
    campaign = start(table())
    with pytest.raises(AskwiseError, match="True and False"):
        campaign.run(lambda questions: questions.join(table(), "id"), budget=20, effort=0.1)
    assert campaign.status().spent == 0


def test_it_stops_by_the_advice():
    truth = table(informative=False)
    done = start(truth).run(Vendor(truth), budget=600, effort=0.1)
    assert done.advice.verdict in ("stop", "buy nothing")
    assert done.spent < 300


def test_answers_that_are_refused_are_kept_and_not_bought_again(tmp_path):
    truth = table().with_columns(pl.col("lab").cast(pl.String))
    vendor, campaign = Vendor(truth), start(truth)
    with pytest.raises(AskwiseError, match=r"s-round1-answers\.csv"):
        campaign.run(
            lambda questions: vendor(questions).rename({"lab": "result"}),
            budget=20,
            path=tmp_path / "s.askwise",
            effort=0.1,
        )
    campaign.record(tmp_path / "s-round1-answers.csv", mapping={"result": "lab"})
    campaign.run(vendor, budget=20, effort=0.1)
    assert (vendor.calls, campaign.status().spent) == (1, 20)


def test_kept_answers_have_the_ids_of_their_index_and_their_mixed_cells(tmp_path):
    def vendor(questions):
        ids = pd.Index(questions["id"], name="id")
        return pd.DataFrame({"lab": [1.5] * (len(ids) - 1) + ["broken tube"]}, ids)

    campaign = Campaign(table().with_columns(lab=pl.when(pl.col("age") > 1).then("lab")), "y", "id")
    with pytest.raises(AskwiseError, match="broken tube"):
        campaign.run(vendor, rows=5, path=tmp_path / "s.askwise", effort=0.1)
    kept = pl.read_csv(tmp_path / "s-round1-answers.csv")
    assert kept["id"].to_list() == list(campaign.plans[0].ids)
