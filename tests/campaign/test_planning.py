import numpy as np
import polars as pl
import pytest

from askwise import AskwiseError, AskwiseWarning, Campaign, Costs, Schema


class InOrder:
    """Takes the rows from the top, and counts its rounds in place."""

    name = "in order"

    def utilities(self, state):
        state.memory.setdefault("calls", np.zeros(1))[0] += 1
        return -np.arange(len(state.y), dtype=float)


def rows_of(table, ids):
    return table.filter(pl.col("id").is_in(ids))


def test_the_total_budget_counts_the_sheets_that_are_out(truth, gappy):
    campaign = Campaign(gappy, "y", "id", {"size": 3, "colour": 1}, budget=20, charge="answer")
    first = campaign.plan(rows=4, strategy=InOrder())
    second = campaign.plan(rows=4, strategy=InOrder())
    assert (first.cost, second.ids, second.unspent) == (14, ["R04"], 2)
    assert "total budget has 6 left" in second.note
    assert not campaign.plan(budget=100, strategy=InOrder())
    campaign.record(rows_of(truth, ["R00"]), close=True)
    status = campaign.status()
    assert (status.spent, status.committed, status.remaining) == (4, 4, 12)
    campaign.amend(budget=1000)
    assert len(campaign.plan(rows=10, strategy=InOrder())) == 10


def test_reserves_cost_nothing_until_they_are_asked(truth, gappy):
    campaign = Campaign(gappy, "y", "id", budget=4)
    plan = campaign.plan(rows=4, strategy=InOrder())
    assert (plan.reserves, plan.cost, plan.sheets()[0].cells.height) == (["R04"], 4, 4)
    campaign.record(rows_of(truth, plan.ids[1:]))
    campaign.record({"id": plan.ids[:1], "status": ["no answer"]})
    with pytest.warns(AskwiseWarning, match="5 is spent, of a total budget of 4"):
        campaign.record(rows_of(truth, plan.reserves))
    assert np.flatnonzero(campaign.evidence().rounds[0].asked).tolist() == [0, 1, 2, 3, 4]


def test_a_refresh_frees_no_money_that_a_sheet_may_still_cost(truth, gappy):
    campaign = Campaign(gappy, "y", "id", budget=4)
    plan = campaign.plan(rows=4, strategy=InOrder())
    campaign.refresh(rows_of(truth, plan.ids))
    assert not campaign.plan(rows=4, strategy=InOrder())
    assert campaign.record(rows_of(truth, plan.ids[:1])).cost == 1
    assert campaign.close().changed
    assert len(campaign.plan(rows=4, strategy=InOrder())) == 3


@pytest.mark.parametrize("news", [{"age": [19]}, {"status": ["withdrawn"]}])
def test_other_news_of_a_reserve_on_no_sheet_does_not_call_it(gappy, news):
    campaign = Campaign(gappy, "y", "id")
    plan = campaign.plan(rows=4, strategy=InOrder())
    receipt = campaign.record({"id": plan.reserves, **news}, overwrite=True)
    assert (receipt.cost, receipt.unplanned, campaign.status().committed) == (0, 1, 4)


def test_a_reserve_is_charged_beside_a_skipped_id(gappy):
    campaign = Campaign(gappy, "y", "id")
    plan = campaign.plan(rows=4, strategy=InOrder())
    answers = {"id": [*plan.reserves, "CONTROL"], "size": [9, 9]}
    assert campaign.record(answers, skip_unknown=True).cost == 1


def test_a_reserve_is_charged_while_a_later_plan_is_out_too(truth, gappy):
    campaign = Campaign(gappy, "y", "id")
    plan = campaign.plan(rows=4, strategy=InOrder(), reserves=True)
    campaign.plan(rows=4, strategy=InOrder())
    assert campaign.record(rows_of(truth, plan.ids + plan.reserves)).cost == 5


def test_a_reserve_on_no_sheet_is_not_charged_among_records_from_elsewhere(truth, gappy):
    campaign = Campaign(gappy, "y", "id")
    assert campaign.plan(rows=4, strategy=InOrder()).reserves == ["R04"]
    receipt = campaign.record(truth.slice(4), close=True)
    assert (receipt.cost, receipt.unplanned, receipt.pending) == (0, 26, 4)


def test_a_plan_keeps_its_prices(tmp_path, truth, gappy):
    campaign = Campaign(gappy, "y", "id", 2, budget=20)
    first = campaign.plan(rows=4, strategy=InOrder())
    campaign.amend(costs=Costs(record=5, charge="answer"))
    campaign.save(tmp_path / "study.askwise")
    campaign = Campaign.load(tmp_path / "study.askwise")
    assert campaign.status().committed == first.cost == 8
    second = campaign.plan(rows=4, strategy=InOrder())
    assert campaign.record({"id": first.ids, "status": ["no answer"] * 4}).cost == 8
    assert campaign.record(rows_of(truth, second.ids)).cost == second.cost == 10


def test_reserves_on_a_sheet_go_to_no_other_caller_while_others_are_left(gappy):
    campaign = Campaign(gappy, "y", "id")
    sheet = campaign.plan(rows=4, strategy=InOrder(), reserves=True).sheets()[0].cells
    assert sheet["status"].to_list() == [None] * 4 + ["reserve"]
    assert campaign.plan(rows=2, strategy=InOrder()).ids == ["R05", "R06"]
    assert "R04" in campaign.plan(rows=30, strategy=InOrder()).ids


def test_a_sheet_shows_questions_as_blanks_and_never_the_target(gappy):
    table = gappy.with_columns(phone=pl.format("0{}", "age"))
    schema = Schema(ranges={"size": (0, None)})
    campaign = Campaign(table, "y", "id", show="Phone", notes={"size": "In cm?"}, schema=schema)
    campaign.record({"id": ["R02"], "colour": ["refused"]})
    plan = campaign.plan(rows=3, strategy=InOrder())
    (sheet,) = plan.sheets()
    assert sheet.cells.columns == ["id", "check", "phone", "status", "size", "colour", "comments"]
    assert sheet.cells["colour"].to_list() == [None, gappy["colour"][1], "(not asked)"]
    assert sheet.cells["check"].str.contains("^r1-[a-z]{6}$").all()
    size, colour = sheet.questions
    assert (size.note, size.limits, colour.levels) == ("In cm?", (0, np.inf), ("blue", "red"))
    assert "phone" not in campaign.evidence().encoder.names
    assert not campaign.record(sheet.cells).changed
    campaign.record({"id": ["R01"], "size": [1]})
    assert campaign.plans[0].sheets()[0].cells["id"].to_list() == ["R00", "R02"]


def test_sheets_are_numbered_and_replace_no_file(tmp_path, gappy):
    plan = Campaign(gappy, "y", "id").plan(rows=2, strategy="random", split=3)
    assert [path.name for path in plan.write(tmp_path / "r.csv")] == ["r-1.csv", "r-2.csv"]
    with pytest.raises(AskwiseError, match="exists already"):
        plan.write(tmp_path / "r.csv")


def test_only_askable_columns_are_planned(gappy):
    campaign = Campaign(gappy, "y", "id", ask="colour")
    assert (campaign.status().plannable, campaign.status().cells["not asked"]) == (15, 30)
    campaign.amend(ask=["size", "colour"], stop_asking="colour")
    assert campaign.plan(rows=5, strategy="random").columns == ["size"]


def test_undo_gives_the_same_plan_and_the_same_memory(gappy):
    campaign = Campaign(gappy, "y", "id")
    campaign.plan(rows=1, strategy=InOrder())
    campaign.plan(rows=1, strategy=InOrder())
    assert campaign.evidence().memory["calls"] == 2
    drawn = campaign.plan(rows=5, strategy="random")
    assert campaign.undo() == "plan 3 of 5 records by random"
    assert campaign.plan(rows=5, strategy="random") == drawn
    campaign.undo()
    assert campaign.plan(rows=5, strategy="random", seed=1) != drawn
    campaign.undo()
    campaign.undo()
    assert campaign.evidence().memory["calls"] == 1
    assert [step.undone for step in campaign.status().history[:4]] == [False, False, True, True]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Say how much"),
        ({"rows": 0}, "rows must be"),
        ({"rows": 2.5}, "rows must be"),
        ({"budget": np.nan}, "budget must be"),
        ({"rows": 1, "split": 0}, "split must be"),
        ({"rows": 1, "seed": -1}, "seed must be"),
        ({"rows": 1, "retry": "all"}, "retry takes"),
        ({"rows": 1, "strategy": "best"}, "not a strategy"),
    ],
)
def test_a_bad_order_is_refused(gappy, options, message):
    with pytest.raises(AskwiseError, match=message):
        Campaign(gappy, "y", "id").plan(**options)


def test_evidence_of_an_earlier_round_hides_later_purchases(truth, gappy):
    campaign = Campaign(gappy, "y", "id")
    snapshots = [campaign.evidence()]
    for _ in range(2):
        campaign.record(rows_of(truth, campaign.plan(rows=5, strategy="random").ids))
        snapshots.append(campaign.evidence())
    for rounds, then in enumerate(snapshots):
        now = campaign.evidence(rounds)
        assert (len(now.rounds), now.complete.sum()) == (rounds, 10 + 5 * rounds)
        for name in ("X", "X_first", "open", "open_first", "filled", "complete", "cost"):
            np.testing.assert_array_equal(getattr(now, name), getattr(then, name), name)


def test_a_plan_closed_in_silence_counts_as_cancelled(truth, gappy):
    campaign = Campaign(gappy, "y", "id")
    campaign.plan(rows=5, strategy="random")
    campaign.close()
    plan = campaign.plan(rows=5, strategy="random")
    campaign.record(rows_of(truth, plan.ids[:1]), close=True)
    assert [past.asked.sum() for past in campaign.evidence().rounds] == [0, 5]


def test_a_rehearsal_hides_cells_and_leaves_the_campaign_alone(gappy):
    campaign = Campaign(gappy, "y", "id", {"size": 3, "*": 1}, budget=1)
    rows, hide = np.arange(30, 40), np.tile([True, False, True], (10, 1))
    rehearsal = campaign.rehearsal(rows, hide)
    assert rehearsal.plan(rows=10, strategy="random").cost == 40
    rehearsal.record(campaign.rehearsal(rows).table)
    np.testing.assert_array_equal(rehearsal.evidence().X, campaign.evidence().X[rows])
    assert not campaign.plans
