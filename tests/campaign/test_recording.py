import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from askwise import AskwiseError, AskwiseWarning, Campaign, Schema, read_table, write_table
from askwise.campaign import ProblemsError

PIECES = st.sampled_from([*"019.,-e /:%$'\n\0İé", "000", "na", "inf", "refused", "r1-", "2024-01"])


def planned(table, rows=4, **options):
    campaign = Campaign(table, "y", "id")
    return campaign, campaign.plan(rows, strategy="random", **options)


def filled(sheet):
    return sheet.cells.with_columns(
        pl.col("size").fill_null("5"), pl.col("^colour$").fill_null("red")
    )


def test_sheets_come_back_in_parts_and_in_any_order(gappy):
    campaign, first = planned(gappy, 6, split=2)
    second = campaign.plan(3, strategy="random")
    ann, bob = map(filled, first.sheets())
    assert [ann["id"].to_list(), bob["id"].to_list()] == [first.ids[::2], first.ids[1::2]]
    assert campaign.record(filled(second.sheets()[0]), by="Ann").pending == 6
    assert campaign.record(ann.head(1), by="Ann").pending == 5
    assert campaign.record(ann, by="Ann").records == 2
    status = pl.Series(["no answer"])
    receipt = campaign.record(bob.head(1).select("id", status=status), by="Bob", close=True)
    assert (receipt.unreachable, receipt.reopened, receipt.pending) == (1, 2, 0)
    status = campaign.status()
    assert [(c.name, c.tried, c.answered, c.spent) for c in status.callers] == [
        ("Ann", 6, 6, 6),
        ("Bob", 3, 0, 1),
    ]
    assert [(r.tried, r.answered, r.response_rate) for r in status.rounds] == [
        (6, 3, 0.5),
        (3, 3, 1),
    ]
    assert (status.columns[0].name, status.columns[0].asked, status.columns[0].answered) == (
        "size",
        9,
        6,
    )


@pytest.mark.parametrize(
    ("names", "rates"), [(["Ann", "Ann"], [0.5]), (["Ann", "Bob"], [1, 1]), (["Ann", None], [1])]
)
def test_a_closed_sheets_blanks_count_against_its_only_caller(gappy, names, rates):
    campaign, plan = planned(gappy)
    for name, answer in zip(names, filled(plan.sheets()[0]).iter_slices(1), strict=False):
        campaign.record(answer, by=name)
    campaign.close()
    assert [caller.response_rate for caller in campaign.status().callers] == rates


def test_a_callers_name_may_differ_in_case(gappy):
    campaign, plan = planned(gappy)
    for name, answer in zip(["Ann", "ann"], filled(plan.sheets()[0]).iter_slices(1), strict=False):
        campaign.record(answer, by=name)
    campaign.close()
    assert [(c.name, c.tried, c.answered) for c in campaign.status().callers] == [("Ann", 4, 2)]


def test_a_question_that_an_answer_ruled_out_does_not_lower_the_response_rate(gappy):
    campaign = Campaign(gappy, "y", "id", not_applicable={"size": {"colour": "red"}})
    campaign.plan(30, strategy="random")
    campaign.record({"id": ["R00", "R02"], "colour": ["red", "blue"], "size": [None, 9]})
    assert [(c.asked, c.response_rate) for c in campaign.status().columns] == [(1, 1), (2, 1)]


@pytest.mark.parametrize("decider", ["age", "y"])
def test_a_rule_on_a_column_that_is_no_feature_says_so(gappy, decider):
    with pytest.raises(AskwiseError, match=f"only features.*'{decider}' is the ID, the target"):
        Campaign(gappy, "y", "id", show="age", not_applicable={"size": {decider: "big"}})


def test_closing_one_callers_sheet_leaves_the_other_out(gappy):
    campaign, plan = planned(gappy, split=2)
    late = filled(plan.sheets()[0])
    assert campaign.record(plan.sheets()[0].cells, close=True).pending == 2
    assert campaign.record(late).cost == 2
    assert campaign.close().reopened == 2


def test_a_sheet_of_another_campaign_is_refused(gappy):
    campaign, _ = planned(gappy)
    other = Campaign(gappy, "y", "id", random_state=1).plan(4, strategy="random")
    with pytest.raises(AskwiseError, match="another campaign"):
        campaign.record(filled(other.sheets()[0]))


def test_ids_sorted_apart_from_their_rows_are_caught(gappy):
    campaign, plan = planned(gappy)
    sheet = filled(plan.sheets()[0]).with_columns(pl.col("id").reverse())
    with pytest.raises(ProblemsError, match=f"ID is '{plan.ids[-1]}', but .* of '{plan.ids[0]}'"):
        campaign.record(sheet)


def test_answers_to_an_undone_plan_are_kept(gappy):
    campaign, plan = planned(gappy)
    sheet = filled(plan.sheets()[0])
    campaign.undo()
    with pytest.raises(AskwiseError, match="was undone"):
        plan.sheets()
    with pytest.warns(AskwiseWarning, match="No plan asks for 4 records"):
        assert campaign.record(sheet).cost == 0
    assert campaign.table["size"].count() == 14


def test_a_refusal_is_asked_again_only_on_request(gappy):
    campaign, plan = planned(gappy, 30)
    sheet = plan.sheets()[0].cells.with_columns(status=pl.lit("Refused"))
    assert campaign.record(sheet).refused == 45
    assert campaign.status().complete == 10  # a row that gave nothing has not become complete
    assert not campaign.plan(5, strategy="random")
    assert len(campaign.plan(5, strategy="random", retry="refused")) == 5
    assert not campaign.record(sheet).changed  # the old sheet says nothing of the new attempt
    campaign.close()
    assert campaign.status().cells["refused"] == 45


def test_every_problem_is_listed_by_its_line(tmp_path, gappy):
    campaign = Campaign(gappy, "y", "id", schema=Schema(ranges={"size": (0, 50)}))
    path = tmp_path / "back.csv"
    path.write_text("id,size,status\nR01,x,\nR02,1,\nR02,2,\n,3,\nZ,4,\nR30,1,\nR03,,hm\nR04,51,\n")
    with pytest.raises(ProblemsError) as caught:
        campaign.record(path)
    lines = [2, 4, 5, 6, 7, 8, 9]
    causes = [
        "not a finite",
        "also in line 3",
        "blank",
        "not in the table",
        "overwrite=True",
        "status",
        "0 to 50",
    ]
    for problem, line, cause in zip(caught.value.problems, lines, causes, strict=True):
        assert f"back.csv, line {line}, " in problem
        assert cause in problem


def test_a_flood_of_problems_is_counted(gappy):
    with pytest.raises(ProblemsError, match="and 1,500 more"):
        Campaign(gappy, "y", "id").record({"id": range(2000), "size": [1] * 2000})


def test_a_repeated_row_and_an_empty_one_are_harmless(gappy):
    campaign = Campaign(gappy, "y", "id")
    assert campaign.record({"id": ["R01", None, "R01"], "size": [2, None, 2]}).answered == 1


def test_a_dry_run_gives_the_same_receipt_and_changes_nothing(gappy):
    campaign, plan = planned(gappy)
    sheet, before = filled(plan.sheets()[0]).head(3), campaign.status()
    receipt = campaign.record(sheet, close=True, dry_run=True)
    assert campaign.status() == before
    assert campaign.table.equals(gappy)
    assert campaign.record(sheet, close=True) == receipt


@pytest.mark.parametrize(
    ("cells", "returned"),
    [
        (["12.50", "1.5"], "12.5"),
        (["12,50", "1,5"], "12.5"),
        (["$1,200.00", "$3.50"], "1200"),
        ([0.123456789012345, 1.0], "0.123456789"),
        ([1.23456789e-12, 1.0], "1.23457E-12"),
        (np.float32([0.1, 1]), "0.1"),
        (["yes", "no"], "TRUE"),
        ([True, False], "Yes"),
        (["yes", "maybe"], "TRUE"),
        (["31/01/2024", "01/02/2024"], "2024-01-31 00:00:00"),
        ([dt.datetime(2024, 1, 31, 9, 30, 15)] * 2, "1/31/2024 9:30"),
        (["01234", "A1"], "1234"),
    ],
)
def test_what_a_spreadsheet_reformats_is_no_conflict(cells, returned):
    campaign = Campaign(pl.DataFrame({"id": ["a", "b"], "x": cells, "y": [0, 1]}), "y", "id")
    assert not campaign.record({"id": ["a"], "x": [returned]}).changed


@pytest.mark.parametrize(
    ("known", "given"),
    [(12345678901, 12345678902), (1234567.89, 1234567.88), (1e-12, 2e-12), (0, 1e-10)],
)
def test_a_small_difference_is_a_conflict(known, given):
    campaign = Campaign({"id": ["a", "b"], "x": [known, 1], "y": [0, 1]}, "y", "id")
    with pytest.raises(ProblemsError, match="overwrite=True"):
        campaign.record({"id": ["a"], "x": [given]})


@pytest.mark.parametrize(
    ("first", "kind", "kept"),
    [
        (["1.5", "refused", "2"], "numeric", [1.5, None, 2]),
        (["Y", "n", "y"], "boolean", ["Y", "n", "Y"]),
        ([True, False, None], "boolean", [True, False, None]),
        (["2024-01-31", None, "unknown"], "date", [dt.datetime(2024, 1, 31), None, None]),
        (["red", "Red", "red"], "text", ["red"] * 3),
        (["None", None, "None"], "text", ["None", None, "None"]),
        (["refused", "n/a", "NA"], "empty", [None] * 3),
    ],
)
def test_the_first_answers_give_an_empty_column_its_kind(first, kind, kept):
    campaign = Campaign(
        {"id": list("abc"), "z": [1, 2, 3], "y": [0, 1, 0]}, "y", "id", add_columns="x"
    )
    campaign.record({"id": list("abc"), "x": first})
    assert campaign.evidence().encoder.columns[-1].kind == kind
    assert campaign.table["x"].to_list() == kept


@pytest.mark.parametrize("first", [["01234", "99999"], ["12 mg", "15 mg"]])
def test_first_answers_that_are_nearly_numbers_are_kept_and_pointed_out(first):
    campaign = Campaign({"id": ["a", "b"], "z": [1, 2], "y": [0, 1]}, "y", "id", add_columns="x")
    with pytest.warns(AskwiseWarning, match=first[0]):
        campaign.record({"id": ["a", "b"], "x": first})
    assert campaign.table["x"].to_list() == first


@pytest.mark.filterwarnings("ignore:New in column")
def test_a_column_can_outgrow_its_kind():
    table = {"id": list("abc"), "pets": [1, 2, None], "smokes": ["yes", "no", None], "y": [0, 1, 0]}
    campaign, answers = (
        Campaign(table, "y", "id"),
        {"id": ["c"], "pets": ["3+"], "smokes": ["rarely"]},
    )
    with pytest.raises(ProblemsError, match="amend"):
        campaign.record(answers)
    campaign.amend(categorical="pets")
    campaign.record(answers)
    assert campaign.table.drop("id", "y").rows() == [("1", "yes"), ("2", "no"), ("3+", "rarely")]
    evidence = campaign.evidence()
    np.testing.assert_array_equal(evidence.encoder.transform(campaign.table), evidence.X)


@pytest.mark.parametrize(("extension", "typed"), [("xlsx", "1.234"), ("csv", "1,234")])
def test_answers_take_the_tables_decimal_mark(tmp_path, extension, typed):
    (tmp_path / "t.csv").write_text("id;x;z;y\na;1.200,5;;0\nb;;0,50;1\n")
    campaign = Campaign(tmp_path / "t.csv", "y", "id")
    (path,) = campaign.plan(2, strategy="random").write(tmp_path / f"round1.{extension}")
    sheet = read_table(path)
    answers = (pl.when(pl.col(name).is_null()).then(pl.lit(typed)).alias(name) for name in "xz")
    write_table(sheet.with_columns(answers), path)  # in a workbook, as true numbers
    campaign.record(path)
    assert campaign.table.select("x", "z").rows() == [("1.200,5", "1,234"), ("1,234", "0,50")]
    np.testing.assert_array_equal(campaign.evidence().X, [[1200.5, 1.234], [1.234, 0.5]])


def test_codes_for_gaps_in_cells_never_asked_leave_them_open(gappy):
    campaign = Campaign(gappy, "y", "id", schema=Schema(missing=[-999]))
    assert not campaign.record({"id": ["R00", "R01"], "size": ["NA", "-999"]}).changed


def test_a_table_may_have_its_own_status_and_check(gappy):
    campaign, plan = planned(gappy.rename({"colour": "Status", "age": "check"}), 30)
    sheet = plan.sheets()[0].cells
    assert sheet.columns == ["id", "askwise_check", "askwise_status", "size", "Status", "comments"]
    assert campaign.record(sheet.with_columns(askwise_status=pl.lit("busy"))).unreachable == 30


def test_ids_may_differ_in_case_or_type():
    numbered = Campaign({"id": [7, 8], "x": [None, 1], "y": [0, 1]}, "y", "id")
    assert numbered.record(pd.DataFrame({"id": [7.0], "x": [1]})).answered == 1
    assert numbered.record({"id": [" 007"], "x": [2]}, overwrite=True).overwritten == 1
    named = Campaign({"id": ["ab", "c", "C"], "x": [None, None, None], "y": [0, 1, 0]}, "y", "id")
    named.record({"id": ["AB", "C"], "x": [1, 2]})
    assert named.table["x"].to_list() == ["1", None, "2"]


@pytest.mark.filterwarnings("ignore::askwise.AskwiseWarning")
@settings(max_examples=15)
@given(st.lists(st.lists(PIECES, max_size=4).map("".join), min_size=6, max_size=6))
def test_any_text_is_taken_or_refused_in_plain_words(cells):
    table = {"id": ["R0", "R1"], "n": [1.5, None], "d": ["2024-01-31", None], "t": ["a", None]}
    campaign = Campaign(table | {"e": [None, None], "y": [0, 1]}, "y", "id")
    for name, text in zip(["n", "d", "t", "e", "status", "check"], cells, strict=True):
        before = campaign.evidence().X
        try:
            campaign.record({"id": ["R1"], "n": [None], name: [text]})
        except AskwiseError:
            np.testing.assert_array_equal(campaign.evidence().X, before)
    evidence = campaign.evidence()
    np.testing.assert_allclose(evidence.encoder.transform(campaign.table), evidence.X)


def test_yes_and_no_are_written_the_tables_way():
    campaign = Campaign({"id": list("abc"), "x": ["Yes", None, None], "y": [0, 1, 0]}, "y", "id")
    campaign.record({"id": ["b", "c"], "x": [False, True]})
    assert campaign.table["x"].to_list() == ["Yes", "No", "Yes"]


@pytest.mark.parametrize(("table", "typed"), [",.", ".,"])
def test_the_numbers_that_a_sheet_shows_do_not_decide_the_mark_of_those_typed(table, typed):
    cells = {"id": [*"abc"], "x": [f"7{table}5", None, None], "z": [None, "1", "2"], "y": [*"pqp"]}
    campaign = Campaign(pl.DataFrame(cells), "y", "id")
    sheet = campaign.plan(3, strategy="random").sheets()[0].cells.sort("id")
    answers = pl.Series([None, f"1{typed}125", f"2{typed}25"])
    campaign.record(sheet.with_columns(pl.col("x").fill_null(answers)))
    assert campaign.evidence().X[:, 0].tolist() == [7.5, 1.125, 2.25]


def test_answers_without_rows_are_pointed_out(truth, gappy):
    campaign, _ = planned(gappy)
    with pytest.warns(AskwiseWarning, match="no rows in the answers.*like 'R00'"):
        assert not campaign.record(truth.clear()).changed


def test_ids_given_twice_must_agree():
    table = pl.DataFrame({"id": [1, 2], "x": [None, None], "y": [0, 1]})
    campaign, answers = Campaign(table, "y", "id"), {"id": [1, 2], "x": [10, 20]}
    with pytest.raises(AskwiseError, match="IDs given differ"):
        campaign.record(answers, ids=[2, 1])
    assert campaign.record(answers, ids=[1, 2]).answered == 2


@pytest.fixture
def shuffled(truth):
    """A pandas frame without IDs, whose index is not its positions."""
    return pd.DataFrame(truth.drop("id").to_dict(as_series=False)).sample(frac=1, random_state=0)


def test_rows_selected_by_label_in_place_of_position_are_refused(shuffled):
    campaign = Campaign(shuffled.assign(size=np.nan), "y")
    ids = campaign.plan(10, strategy="random").ids
    with pytest.raises(AskwiseError, match=r"index contradicts.*iloc"):
        campaign.record(shuffled.loc[ids, ["size"]], ids=ids)
    assert campaign.record(shuffled.iloc[ids], ids=ids).answered == 10
    assert not campaign.record(shuffled.iloc[ids].reset_index(drop=True), ids=ids).changed
    pd.testing.assert_frame_equal(campaign.table.iloc[ids], shuffled.iloc[ids])


@pytest.mark.parametrize("known", [list("abc"), [30, 10, 20]])
def test_an_index_of_ids_in_another_order_is_refused(known):
    campaign = Campaign({"id": known, "x": [None, None, 1], "y": [0, 1, 0]}, "y", "id")
    answers = pd.DataFrame({"x": [5, 6]}, index=known[:2])
    with pytest.raises(AskwiseError, match="index contradicts"):
        campaign.record(answers, ids=known[1::-1])
    assert campaign.record(answers, ids=known[:2]).answered == 2
    assert not campaign.record(answers.set_axis([20, 7]), ids=known[:2]).changed


def test_each_problem_is_a_notice_with_its_place_and_its_options(gappy):
    with pytest.raises(ProblemsError) as caught:
        Campaign(gappy, "y", "id").record({"id": ["R30", "Z"], "size": [1, 2]})
    assert [(n.place, n.code, n.options[0].name) for n in caught.value.notices] == [
        ("the answers, row 1, column 'size'", "conflict", "overwrite"),
        ("the answers, row 2, column 'id'", "unknown-id", "skip_unknown"),
    ]


def test_a_withdrawal_overrides_an_exclusion_and_not_the_other_way(gappy):
    campaign = Campaign(gappy, "y", "id")
    campaign.record({"id": ["R00", "R01"], "status": ["excluded", "Consent withdrawn"]})
    assert campaign.states["status"][:2].to_list() == ["excluded", "withdrawn"]
    receipt = campaign.record({"id": ["R00", "R01"], "status": ["withdrawn", "excluded"]})
    assert (receipt.records, receipt.withdrawn_records) == (1, 1)
    assert campaign.states["status"][:2].to_list() == ["withdrawn", "withdrawn"]


def test_comments_are_kept_once_and_cost_nothing(gappy):
    campaign, plan = planned(gappy, 2)
    sheet = plan.sheets()[0].cells.with_columns(comments=pl.Series(["Call after 5", None]))
    receipt = campaign.record(sheet)
    assert (receipt.comments, receipt.cost, receipt.pending) == (1, 0, 2)
    assert not campaign.record(sheet).changed
    commented = campaign.export().drop_nulls("askwise_comments")
    assert commented.select("id", "askwise_comments").rows() == [(plan.ids[0], "Call after 5")]


def test_a_column_added_midway_is_bought_like_any_other(tmp_path, gappy):
    campaign = Campaign(gappy, "y", "id", {"size": 2, "colour": 1})
    sheet = filled(campaign.plan(4, strategy="random").sheets()[0])
    campaign.amend(add_columns="ldl", ask=[], costs={"ldl": 10})
    plan = campaign.plan(2, strategy="random")
    assert (plan.columns, plan.cost) == (["ldl"], 20)
    campaign.record({"id": plan.ids, "ldl": [3.5, 4.5]})
    assert campaign.record(sheet).cost == campaign.plans[0].cost
    campaign.save(tmp_path / "study.askwise")
    assert Campaign.load(tmp_path / "study.askwise").export()["ldl"].sum() == 8
    for name in ("LDL", "status", "askwise_x"):
        with pytest.raises(AskwiseError, match=f"(?i)'{name}'"):
            campaign.amend(add_columns=name)
