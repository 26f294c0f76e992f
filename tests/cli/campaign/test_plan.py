from pathlib import Path

import pytest


def test_the_sheet_shows_no_target_and_runs_no_formula(planned):
    rows = planned.rows("sheet.csv")
    assert "outcome" not in rows["7"]
    assert [rows[id]["name"] for id in ("007", "7", "0070")] == ["'=1+1", "'@SUM(A1)", "<script>"]


def test_a_budget_larger_than_the_work_then_nothing_left_then_a_negative_one(study):
    study.start()
    plan = study.plan("--budget", 12, "--json").json
    assert (len(plan["ids"]), plan["unspent"]) == (5, 7)
    again = study.plan("--budget", 12, sheet="again.csv")
    assert (again.code, Path("again.csv").exists()) == (0, False)
    assert "nothing left" in again.out
    assert "-1" in study.refuses(study.plan, "--budget", -1)


def test_nobody_is_on_two_sheets(study):
    study.start()
    first = study.plan("--rows", 4, "--split", 2, "--json").json
    study.plan(sheet="rest.csv")
    assert first["sheets"] == ["sheet-1.csv", "sheet-2.csv"]
    ids = [id for sheet in (*first["sheets"], "rest.csv") for id in study.rows(sheet)]
    assert sorted(ids) == ["007", "0070", "7", "R04", "R05"]


def test_a_lost_sheet_can_be_written_again(planned):
    before = Path("study.askwise").read_bytes()
    planned.plan("--reprint", 1, sheet="again.csv")
    assert Path("again.csv").read_bytes() == Path("sheet.csv").read_bytes()
    assert Path("study.askwise").read_bytes() == before


def test_a_reprint_tells_what_is_still_waited_for(planned):
    assert planned("merge", planned.fill({"R05": {"income": "10"}})).code == 0
    assert "waits for 4 records" in planned.plan("--reprint", 1, sheet="rest.csv").out
    assert planned("merge", "--close").code == 0
    assert "nothing to reprint" in planned.refuses(planned, "plan", "--reprint", 1, "-o", "no.csv")


def test_a_sheet_that_is_back_is_not_reprinted(study):
    study.start()
    study.plan("--rows", 4, "--split", 2)
    assert study("merge", "sheet-1.csv", "--close").code == 0
    assert study.plan("--reprint", 1, "--json", sheet="new.csv").json["sheets"] == ["new-2.csv"]


def test_an_undone_plan_comes_out_the_same_again(planned):
    assert "plan 1" in planned("undo").out
    planned.plan(sheet="again.csv")
    assert list(planned.rows("again.csv")) == list(planned.rows("sheet.csv"))


def test_reserves_close_the_sheet(study):
    study.start()
    plan = study.plan("--rows", 2, "--reserves", "--json").json
    statuses = {id: row["status"] for id, row in study.rows("sheet.csv").items()}
    assert plan["reserves"]
    assert statuses == dict.fromkeys(plan["ids"], "") | dict.fromkeys(plan["reserves"], "reserve")


def test_an_amendment_holds_for_the_next_plan(study):
    study.start()
    assert study("amend", "--budget", 2, "--stop-asking", "income").code == 0
    plan = study.plan("--rows", 9, "--json").json
    assert len(plan["ids"]) == 2
    assert "income" not in plan["columns"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-o new.csv", "--rows or --budget"),
        ("-o new.csv --rows 2 --reprint 1", "--rows or --budget"),
        ("-o new.csv --reprint 1", "no round 1"),
        ("-o new.pdf --rows 2", ".xlsx"),
        ("-o absent/new.csv --rows 2", "no folder"),
        ("-o table.csv --rows 2", "--force"),
        ("-o taken.csv --rows 2 --split 2", "taken-2.csv exists"),
    ],
)
def test_a_plan_that_cannot_be_written_is_not_recorded(study, options, message):
    study.start()
    Path("taken-2.csv").touch()
    assert message in study.refuses(study, "plan", "--strategy", "random", *options.split())


def test_the_planner_is_shown_the_class_shares(study):
    study.start()
    lines = [
        line.split() for line in study.plan("--rows", 2, "--where", "outcome=fail").out.split("\n")
    ]
    assert ["fail", "100%", "40%"] in lines


@pytest.mark.parametrize(
    ("options", "ids"),
    [
        (["--rows", 9, "--where", "colour=red,blue", "--where", "height>=170"], "007 R05"),
        (["--rows", 9, "--where", "colour!=red,blue"], "R04"),
        (["--include", "7,R05"], "7 R05"),
        (["--include", "ids.csv"], "0070"),
        (["--quota", "has_garage=no:2,yes:0"], "7 R04"),
        (["--rows", 9, "--columns", "weight,colour"], "007 7 R04"),
    ],
)
def test_constraints_choose_the_records(study, options, ids):
    study.start()
    Path("ids.csv").write_text("id\n0070\n")
    assert sorted(study.plan(*options, "--json").json["ids"]) == ids.split()


def test_each_value_of_a_column_gets_its_sheet_and_its_reprint(study):
    study.start()
    study.plan("--rows", 9, "--by", "has_garage")
    assert sorted(study.rows("sheet-no.csv")) == ["7", "R04"]
    assert study("merge", study.fill({"7": {"income": "5"}}, "sheet-no.csv"), "--close").code == 0
    assert study.plan("--reprint", 1, "--json", sheet="new.csv").json["sheets"] == ["new-yes.csv"]


def test_strata_imply_the_balanced_strategy(study):
    study.start()
    options = "-o", "s.csv", "--rows", 4, "--strata", "has_garage"
    assert "--strata" in study.refuses(study, "plan", *options, "--strategy", "random")
    plan = study("plan", *options, "--json").json
    assert plan["strategy"] == "balanced" and {"7", "R04"} < set(plan["ids"])


def test_nothing_is_saved_while_the_old_sheet_is_open_in_excel(study, monkeypatch):
    study.start()
    study.plan("--rows", 2)
    rename = Path.replace

    def held_open(source, target):
        if Path(target).name == "sheet.csv":
            raise PermissionError(13, "The file is being used by another process")
        return rename(source, target)

    monkeypatch.setattr(Path, "replace", held_open)
    assert "close" in study.refuses(study.plan, "--rows", 2, "--force").lower()


def test_a_round_for_an_estimate_sets_the_strategy_of_the_next(study):
    study.start()
    first = study("plan", "-o", "1.csv", "--rows", 2, "--outcome", "income", "--json").json
    second = study("plan", "-o", "2.csv", "--rows", 2, "--json").json
    assert first["strategy"] == second["strategy"] == "precision"
