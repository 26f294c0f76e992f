"""What an export and the status say of each record."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from askwise import AskwiseError, AskwiseWarning, Campaign
from askwise.notices import receiving

REPLIES = {
    "completed": {"size": "1.5", "colour": "red"},
    "pending": {"size": "1.5"},
    "refused": {"status": "refused"},
    "unreachable": {"status": "no answer"},
    "excluded": {"status": "deceased"},
    "withdrawn": {"status": "withdrawn"},
}


@pytest.fixture
def answered(truth):
    """Eight records on two sheets, of which six have each given one of `REPLIES`."""
    row = pl.int_range(40)
    table = truth.with_columns(pl.when(row >= 30).then(pl.col("size", "colour")).name.keep())
    campaign = Campaign(table.with_columns(y=pl.when(row < 39).then("y")), "y", "id")
    ids = campaign.plan(rows=8, strategy="random", split=2).ids
    for at, (id, reply) in enumerate(zip(ids, REPLIES.values(), strict=False)):
        campaign.record([{"id": id, **reply}], by=["Ann", "Bo"][at % 2])
    return campaign, ids


def test_each_record_has_its_disposition(answered):
    campaign, ids = answered
    expected = {f"R{n:02}": "completed" if n >= 30 else "not sampled" for n in range(40)}
    expected |= dict(zip(ids, [*REPLIES, "pending", "pending"], strict=True))
    del expected[ids[5]]
    assert dict(campaign.export().select("id", "askwise_status").rows()) == expected
    campaign.close()
    expected |= {ids[1]: "completed", ids[6]: "unreachable", ids[7]: "unreachable"}
    assert dict(campaign.design().select("id", "disposition").rows()) == expected


def test_the_status_has_the_flow_and_the_sheets_that_are_out(answered):
    status = answered[0].status()
    flow = status.flow
    assert (flow.withdrawn, flow.unlabelled, flow.complete_at_start) == (1, 1, 9)
    assert flow.sampled == dict.fromkeys(list(REPLIES)[:-1], 1) | {"pending": 3}
    assert flow.not_sampled == {"not sampled": 22}
    assert [(s.sheet, s.caller, s.planned, s.pending) for s in status.sheets] == [
        ("1", "Ann", 4, 1),
        ("2", "Bo", 4, 2),
    ]
    assert [caller.pending for caller in status.callers] == [1, 2]
    assert status.to_frame().select("planned", "tried", "answered").rows() == [(8, 6, 2)]


def test_the_design_of_a_simple_random_sample(gappy, truth):
    campaign = Campaign(gappy, "y", "id")
    rounds = [campaign.plan(rows=rows, strategy="random").ids for rows in (4, 6)]
    campaign.record(truth.filter(pl.col("id").is_in(rounds[0] + rounds[1])))
    export = campaign.export(design=True)
    for id, *found in export.select("id", "^askwise_(prob|des|round).*$").rows():
        number = 1 if id in rounds[0] else 2 if id in rounds[1] else 0
        expected = (1, 1, 0) if id >= "R30" else (1 / 3, 3 if number else 0, number)
        assert found == pytest.approx(expected, rel=0.01)
    with pytest.raises(AskwiseError, match="Choose one"):
        campaign.export(design=True, for_training=True)


def test_the_design_says_whom_its_weights_do_not_stand_for():
    table = {"site": ["A", "B"] * 20, "lab": [None] * 40, "y": [0, 0, 1, 1] * 10}
    campaign, heard = Campaign(table, "y"), []
    plan = campaign.plan(rows=10, strategy="random", where={"site": "A"})
    campaign.record({"lab": np.arange(10.0)}, ids=plan.ids)
    with receiving(heard.append):
        assert campaign.design()["weight"].sum() == pytest.approx(20)
        campaign.amend(add_columns="scan")
        assert campaign.export(design=True)["askwise_design_weight"].sum() == 0
    assert [notice.code for notice in heard] == ["no-chance", "no-weights"]
    assert "only 20 of 40 records" in heard[0].message
    assert [option.name for option in heard[1].options] == ["columns"]


def test_the_design_says_that_a_whole_site_never_answered():
    table = pl.DataFrame({"site": ["A", "B"] * 200, "lab": [None] * 400, "y": [0, 0, 1, 1] * 100})
    campaign = Campaign(table, "y")
    at_site_a = [id for id in campaign.plan(rows=200, strategy="random").ids if id % 2 == 0]
    campaign.record({"lab": np.linspace(0, 1, len(at_site_a))}, ids=at_site_a)
    campaign.close()
    with pytest.warns(AskwiseWarning, match="only 200 of 400 records"):
        campaign.design()


def test_the_design_for_some_columns_keeps_partial_answers(answered):
    campaign, ids = answered
    campaign.close()
    weighted = [
        set(d.filter(pl.col("weight") > 0)["id"]) for d in map(campaign.design, ((), "size"))
    ]
    assert weighted[1] - weighted[0] == {ids[1]}


@pytest.mark.parametrize("index", [pd.RangeIndex(4), pd.Index(list("wxyz"), name="who")])
def test_the_other_rows_keep_their_index_and_types(index):
    table = pd.DataFrame({"n": [5, 7, 6, 9], "x": np.nan, "y": [0, 1, 0, 1]}, index)
    campaign = Campaign(table, "y")
    campaign.record({"status": ["withdrawn"]}, ids=[1])
    expected = table.drop(index[1])
    pd.testing.assert_frame_equal(campaign.export().drop(columns="askwise_status"), expected)
    assert campaign.design().index.equals(expected.index)


def test_limits_and_comments_are_exported_as_written(tmp_path, gappy):
    campaign = Campaign(gappy, "y", "id")
    campaign.plan(rows=30, strategy="random")
    campaign.record({"id": ["R01", "R03"], "size": ["<0.5", ">99"], "comments": ["lipemic", None]})
    campaign.record(
        {"id": ["R01", "R03"], "size": [None, "7"], "comments": ["redrawn", None]}, overwrite=True
    )
    campaign.save(tmp_path / "study.askwise")
    campaign = Campaign.load(tmp_path / "study.askwise")
    export = campaign.export()
    assert export.select("size", "askwise_comments").row(1) == ("<0.5", "lipemic; redrawn")
    assert float(export["size"][3]) == 7
    assert campaign.export(for_training=True)["size"].dtype == pl.Float64
    assert campaign.evidence().X[1, 0] == 0.5


def test_answers_are_exported_in_their_columns_own_notation():
    table = {"share": ["40%", "7,5%", None], "dose": ["1.5", "2.25", None], "y": [0, 1, 0]}
    campaign = Campaign(table, "y")
    campaign.record({"share": ["57,3%"], "dose": [3.5]}, ids=[2])
    assert campaign.table.row(2) == ("57,3%", "3.5", 0)


def test_a_column_added_later_is_bought_beside_a_sheet_that_is_out(tmp_path, gappy, truth):
    campaign = Campaign(gappy, "y", "id", {"*": 1})
    early = campaign.plan(rows=3, strategy="random")
    campaign.amend(add_columns="ecg")
    campaign.save(tmp_path / "study.askwise")
    assert "ecg" not in early.sheets()[0].cells
    campaign = Campaign.load(tmp_path / "study.askwise")
    assert campaign.record(truth.filter(pl.col("id").is_in(early.ids))).cost == early.cost
    campaign.plan(rows=40, strategy="random")
    assert campaign.record({"id": ["R39"], "ecg": [0.25]}).cost == 1
    assert campaign.export()["ecg"].to_list() == [None] * 39 + [0.25]


def test_blanks_that_are_no_hits_are_charged_by_the_rule_and_not_planned_again(gappy):
    for charge, cost in (("attempt", 30), ("answer", 0)):
        campaign = Campaign(gappy, "y", "id", charge=charge)
        campaign.plan(rows=30, strategy="random", split=2)
        assert campaign.close(no_hit=True).cost == cost
        assert not campaign.plan(rows=1)


def test_a_saved_campaign_keeps_its_task_groups_and_bins(tmp_path, gappy):
    table = gappy.with_columns(person=pl.when(pl.int_range(40) > 1).then(pl.int_range(40) // 2))
    Campaign(table, "age", "id", task="regression", group="person").save(tmp_path / "s.askwise")
    campaign = Campaign.load(tmp_path / "s.askwise")
    edges = campaign.evidence().target.edges
    campaign.refresh({"id": ["N1"], "age": [500], "person": [1]})
    evidence, status = campaign.evidence(), campaign.status()
    assert (evidence.target.edges, evidence.y[-1]) == (edges, 500)
    assert evidence.groups[[0, 1, 2, 3, 4, 40]].tolist() == [0, 1, 2, 2, 3, 2]
    assert (status.task, sum(status.classes.values())) == ("regression", 41)
    assert "person" in campaign.export(for_training=True)


def test_the_fingerprint_follows_the_steps(tmp_path, gappy):
    campaign = Campaign(gappy, "y", "id")
    first = campaign.fingerprint
    campaign.plan(rows=2, strategy="random")
    campaign.save(tmp_path / "study.askwise")
    assert first != campaign.fingerprint == Campaign.load(tmp_path / "study.askwise").fingerprint
    campaign.undo()
    assert campaign.fingerprint == first
