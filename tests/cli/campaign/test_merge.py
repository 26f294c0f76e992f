from pathlib import Path

import openpyxl

from askwise import Campaign
from askwise.campaign import CampaignFile


def test_answers_land_on_their_own_ids(planned):
    answers = {"007": {"weight": "61"}, "7": {"weight": "62"}, "0070": {"height": "163"}}
    assert planned("merge", planned.fill(answers), "--by", "Ann", "--json").json["answered"] == 3
    table = planned.table()
    assert [table[id]["weight"] for id in answers] == ["61", "62", "70"]
    assert [caller.name for caller in Campaign.load("study.askwise").status().callers] == ["Ann"]


def test_an_excel_sheet_goes_out_and_comes_back(study):
    study.start("--ask", "income")
    study.plan(sheet="sheet.xlsx")
    book = openpyxl.load_workbook("sheet.xlsx")
    for row in book.active.iter_rows(min_row=2):
        row[-2].value = {"007": 1.234, "7": "refused"}.get(row[0].value)
    book.save("sheet.xlsx")
    receipt = study("merge", "sheet.xlsx", "--json").json
    assert (receipt["answered"], receipt["refused"], receipt["pending"]) == (1, 1, 3)
    assert study.table()["007"]["income"] == "1.234"


def test_a_conflict_needs_overwrite_a_blank_erases_nothing_and_twice_is_once(planned):
    filled = planned.fill({"R04": {"weight": "15", "height": "", "income": "5"}})
    message = planned.refuses(planned, "merge", filled)
    assert all(part in message for part in ("12.5", "15", "--overwrite"))
    assert planned("merge", filled, "--overwrite", "--json").json["cost"] == 1
    assert planned.table()["R04"].items() >= {"weight": "15", "height": "180"}.items()
    before = Path("study.askwise").read_bytes()
    assert "Nothing new" in planned("merge", filled, "--overwrite").out
    assert Path("study.askwise").read_bytes() == before


def test_every_bad_cell_is_listed_and_nothing_is_merged_by_halves(planned):
    answers = {"007": {"weight": "1e999"}, "7": {"weight": "abc"}, "0070": {"height": "170"}}
    message = planned.refuses(planned, "merge", planned.fill(answers))
    lines = {id: line for line, id in enumerate(planned.rows("filled.csv"), start=2)}
    for id in ("007", "7"):
        assert f"filled.csv, line {lines[id]}, column 'weight'" in message


def test_an_id_that_a_spreadsheet_shortened_is_refused(planned):
    filled = planned.fill({"007": {"id": "7", "weight": "61"}})
    assert "'007'" in planned.refuses(planned, "merge", filled)


def test_case_and_spaces_are_matched_and_a_new_category_is_pointed_out(planned):
    planned("merge", planned.fill({"R04": {"colour": " Red"}}))
    assert planned.table()["R04"]["colour"] == "red"
    planned("undo")
    assert "teal" in planned("merge", planned.fill({"R04": {"colour": "teal"}})).err


def test_words_land_as_states_and_are_not_asked_again(study):
    study.start("--ask", "income", "--charge", "answer")
    study.plan()
    words = {"007": "Refused", "7": "not measured", "0070": "n/a", "R04": "800"}
    answers = {id: {"income": word} for id, word in words.items()} | {
        "R05": {"status": "no answer"}
    }
    receipt = study("merge", study.fill(answers), "--json").json
    counts = ("refused", "unknown", "not_applicable", "answered", "unreachable", "cost")
    assert [receipt[count] for count in counts] == [1] * 6
    assert study.plan("--rows", 9, "--json").json["ids"] == []
    retry = "--rows", 9, "--retry", "unreachable", "--force", "--json"
    assert study.plan(*retry).json["ids"] == ["R05"]


def test_a_vendor_file_merges_once_it_is_described(planned):
    Path("vendor.csv").write_text("Ref;Salary;Batch\n007;1200,50;a\n7;-1;a\nX99;900;a\n")
    assert "--map" in planned.refuses(planned, "merge", "vendor.csv")
    merge = "merge", "vendor.csv", "--map", "Ref=id", "--map", "Salary=income", "--missing", "-1"
    assert "X99" in planned.refuses(planned, *merge)
    receipt = planned(*merge, "--skip-unknown", "--json").json
    assert (receipt["skipped_ids"], receipt["ignored_columns"]) == (["X99"], ["Batch"])
    assert (receipt["answered"], receipt["unknown"]) == (1, 1)
    assert planned.table()["007"]["income"] == "1200.5"


def test_a_dry_run_changes_nothing(planned):
    filled, before = planned.fill({"7": {"weight": "62"}}), Path("study.askwise").read_bytes()
    assert "Would merge 1 record" in planned("merge", filled, "--dry-run").out
    assert "Would stop" in planned("merge", "--close", "--dry-run").out
    assert Path("study.askwise").read_bytes() == before


def test_closing_a_lost_sheet_frees_its_records(planned):
    assert "--close" in planned.refuses(planned, "merge")
    assert planned("merge", "--close", "--json").json["reopened"] == 5
    assert len(planned.plan("--rows", 9, "--force", "--json").json["ids"]) == 5


def test_a_merge_that_is_overtaken_begins_again(planned):
    rivals = [planned.fill({"7": {"weight": "62"}})]

    def change(campaign):
        if rivals:
            planned("merge", rivals.pop())
        return campaign.record([{"id": "007", "weight": 61}])

    CampaignFile("study.askwise").update(change)
    assert [planned.table()[id]["weight"] for id in ("007", "7")] == ["61", "62"]


def test_arguments_in_the_wrong_order_harm_nothing(planned):
    assert "study.askwise" in planned.refuses(planned.run, "merge", "sheet.csv", "study.askwise")
    assert "table.csv" in planned.refuses(planned.run, "undo", "table.csv")


def test_keep_known_takes_the_rest_of_a_file_that_rounds_known_values(planned):
    filled = planned.fill({"R04": {"weight": "13", "income": "5"}})
    assert "--keep-known" in planned.refuses(planned, "merge", filled)
    assert "opposites" in planned.refuses(planned, "merge", filled, "--keep-known", "--overwrite")
    receipt = planned("merge", filled, "--keep-known", "--json").json
    assert (receipt["answered"], receipt["overwritten"]) == (1, 0)
    assert planned.table()["R04"].items() >= {"weight": "12.5", "income": "5"}.items()


def test_an_undeclared_code_is_pointed_out(planned):
    filled = planned.fill({"007": {"weight": "-1"}, "7": {"weight": "62"}})
    assert "--missing weight=-1" in planned("merge", filled, "--dry-run").err
    assert not planned("merge", filled, "--missing=-1").err


def test_a_range_for_every_column_holds_for_answers(study):
    study.start("--range", "*=0:200")
    study.plan()
    filled = study.fill({"007": {"weight": "610"}})
    assert "outside the range 0 to 200" in study.refuses(study, "merge", filled)


def test_pence_are_written_with_two_digits(study):
    Path("prices.csv").write_text("record,25.5\n")
    study.start("--costs", "prices.csv")
    study.plan()
    assert "a cost of 25.50." in study("merge", study.fill({"007": {"weight": "61"}})).out


def test_several_files_are_merged_all_or_none(planned):
    for name, row in {"a.csv": "007,60", "b.csv": "7,61", "c.csv": "R06,heavy"}.items():
        Path(name).write_text(f"id,weight\n{row}\n")
    assert "c.csv" in planned.refuses(planned, "merge", "a.csv", "c.csv")
    receipt = planned("merge", "a.csv", "b.csv", "--round", 1, "--json").json
    assert (receipt["changed"], receipt["answered"], receipt["cost"]) == (True, 2, 2)


def test_a_sheet_in_two_files_frees_only_what_neither_answers(study):
    study.start("--ask", "income")
    study.plan()
    for name, row in {"a.csv": "007,60", "b.csv": "7,61"}.items():
        Path(name).write_text(f"id,income\n{row}\n")
    assert study("merge", "a.csv", "b.csv", "--close", "--json").json["reopened"] == 3


def test_a_file_that_brings_only_a_code_says_so(study):
    study.start()
    Path("a.csv").write_text("id,weight\n007,-1\n")
    assert "Kept the codes for gaps" in study("merge", "a.csv", "--missing=-1").out
    assert "Took back the gap codes of a.csv" in study("undo").out
