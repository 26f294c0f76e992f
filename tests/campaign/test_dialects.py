"""Tables that are written another way than the campaign's, and values that look wrong."""

from contextlib import suppress

import numpy as np
import openpyxl
import polars as pl
import pytest
import xlsxwriter

from askwise import AskwiseError, AskwiseWarning, Campaign, load_model, save_model, write_table
from askwise.campaign import ProblemsError
from askwise.notices import receiving
from tests.files.test_workbook import with_per_cents

pytestmark = pytest.mark.filterwarnings("error::askwise.AskwiseWarning")
BOTH_WAYS = pytest.mark.parametrize("way", ["record", "refresh"])


def start(**columns):
    height = len(next(iter(columns.values())))
    table = {"id": [f"R{n}" for n in range(height)], **columns, "y": np.arange(height) % 2}
    with receiving(lambda _: None):  # a table this small may have a class of one row
        return Campaign(table, "y", "id"), table


@BOTH_WAYS
def test_a_code_stays_with_the_columns_that_had_it(tmp_path, gappy, way):
    campaign = Campaign(gappy, "y", "id")
    getattr(campaign, way)({"id": ["R00", "R01"], "size": [-1.0, 9.0]}, missing=[-1, 999])
    campaign.save(tmp_path / "study.askwise")
    campaign = Campaign.load(tmp_path / "study.askwise")
    assert [c.missing for c in campaign.evidence().encoder.columns] == [("-1",), (), ()]
    campaign.refresh({"id": ["R02", "N"], "size": [-1.0, -1.0]})
    assert campaign.table["size"].count() == 11
    save_model(campaign.fit(effort=0.1), tmp_path / "m.model")
    assert np.isnan(load_model(tmp_path / "m.model").encoder_.transform({"size": -1})[0, 0])


def test_a_code_that_the_table_holds_as_a_value_is_not_kept():
    campaign, _ = start(x=[-1, 0, -2, None, None])
    campaign.record({"id": ["R3", "R4"], "x": [-1, 1]}, missing=[-1])
    campaign.refresh({"id": ["N"], "x": [-1]}, missing=[-1])
    campaign.refresh({"id": ["M"], "x": [-1]})
    assert campaign.table["x"].to_list() == [-1, 0, -2, None, 1, None, -1]


@BOTH_WAYS
@pytest.mark.parametrize(
    ("cells", "told"),
    [
        ({"x": [-1, 5]}, "-1 stands apart"),
        ({"x": [4500, 5]}, "'4500', far from the rest, which run from 0 to 19"),
        ({"x": [4500, 4600]}, "'4500', '4600', far"),
        ({"x": [-450, 5]}, "'-450', far"),
        ({"day": ["2204-03-01", "2024-03-25"]}, "'2204-03-01', far"),
    ],
)
def test_likely_codes_and_slips_are_pointed_out(way, cells, told):
    days = [f"2024-03-{day:02}" for day in range(1, 21)]
    campaign, _ = start(x=[None, None, *np.arange(20) * 7 % 20], day=[None, None, *days])
    with pytest.warns(AskwiseWarning, match=told):
        getattr(campaign, way)({"id": ["R0", "R1"], **cells})


def test_a_long_tail_is_no_slip():
    campaign, table = start(x=[*range(10), *[None] * 20])
    campaign.record({"id": table["id"][10:], "x": (10 * 1.5 ** np.arange(20)).round()})


def test_a_few_values_do_not_show_what_is_far():
    campaign, _ = start(x=[None, *np.arange(20) * 7 % 20])
    campaign.record({"id": ["R0"], "x": [100]})


def test_a_new_class_is_pointed_out_or_declared_a_gap(gappy):
    campaign = Campaign(gappy, "y", "id")
    newer = {"id": [*"abc"], "y": [" BIG", "Huge", "pending"]}
    with pytest.warns(AskwiseWarning, match="New in column 'y': 'Huge'. "):
        campaign.refresh(newer, missing={"y": ["pending", "big"]})
    assert campaign.status().unlabelled == 1


def test_a_refresh_takes_the_options_of_a_merge():
    campaign, _ = start(x=["1.5", "2.5"], day=["31/01/2024", "01/02/2024"])
    newer = {"Ref": ["N"], "x": ["1,250"], "day": ["03/04/2024"]}
    campaign.refresh(newer, mapping={"Ref": "id"}, decimal=",", date_order="mdy")
    assert campaign.table.row(-1) == ("N", "1.25", "2024-03-04", None)


def test_a_workbooks_numbers_refresh_a_table_of_decimal_commas(tmp_path):
    campaign, _ = start(x=["1,5", "2,25", None])
    write_table(pl.DataFrame({"id": ["R2", "R9"], "x": [9.148, 1.125]}), tmp_path / "newer.xlsx")
    campaign.refresh(tmp_path / "newer.xlsx")
    assert campaign.table["x"].to_list()[2:] == ["9,148", "1,125"]


@pytest.mark.parametrize(
    "cells",
    [
        ["02139", "10001", "02139", "NA"],
        ["1.50", "2", "1.50", None],
        ["27/03/2024", "07/05/2023", "27/03/2024", None],
        [1.0, 2.5, 1.0, None],
    ],
    ids=["zeros", "decimals", "dates", "floats"],
)
def test_a_column_keeps_its_spellings_when_it_turns_to_categories(tmp_path, cells):
    campaign, table = start(x=cells)
    campaign.amend(categorical="x")
    campaign.save(tmp_path / "study.askwise")
    campaign = Campaign.load(tmp_path / "study.askwise")
    assert not campaign.refresh(table).changed
    evidence = campaign.evidence()
    np.testing.assert_array_equal(evidence.X[:, 0], [0, 1, 0, np.nan])
    np.testing.assert_array_equal(evidence.encoder.transform(table), evidence.X)


def test_answers_and_corrections_turn_to_categories_too():
    campaign, table = start(x=["12139.0", "11234", None, None])
    campaign.record({"id": ["R1", "R2", "R3"], "x": ["10001", "12139", "09140"]}, overwrite=True)
    campaign.amend(categorical="x")
    assert not campaign.refresh(table).changed
    assert campaign.table["x"].to_list() == ["12139.0", "10001", "12139.0", "09140"]


@BOTH_WAYS
@pytest.mark.parametrize(
    ("known", "given"),
    [(["40", "90"], "70%"), (["40%", "90%"], "70"), (["$40", "$90"], "€70"), ([40, 90], "7 kg")],
)
def test_a_sign_or_unit_unlike_the_columns_stops(way, known, given):
    campaign, _ = start(x=[*known, None])
    with pytest.raises(ProblemsError, match=f"row 1, column 'x': '{given}'"):
        getattr(campaign, way)({"id": ["R2"], "x": [given]})


def test_dates_from_outside_are_not_taken_to_have_the_campaigns_order():
    campaign, _ = start(day=["31/01/2024", "01/02/2024", None, None, None])
    campaign.record({"id": ["R2"], "day": ["3/24/2024"]})
    with pytest.raises(AskwiseError, match=r"the answers.*'3/4/2024'.*date_order"):
        campaign.record({"id": ["R3"], "day": ["3/4/2024"]})
    campaign.record({"id": ["R3"], "day": ["3/4/2024"]}, date_order="mdy")
    campaign.refresh({"id": ["R4"], "day": ["3/4/2024"]})  # from the table's own system
    assert campaign.table["day"][2:].to_list() == ["2024-03-24", "2024-03-04", "2024-04-03"]


def test_first_answers_whose_comma_reads_two_ways_stop():
    campaign, table = start(z=[1, 2, 4], x=[None] * 3)
    answers = {"id": table["id"], "x": ["1,250", "980,5", "1100"]}
    with pytest.raises(AskwiseError, match=r"'1,250'.*decimal="):
        campaign.record(answers)
    campaign.record(answers, decimal=",")
    assert campaign.evidence().X[:, 1].tolist() == [1.25, 980.5, 1100]


@pytest.mark.parametrize("known", [None, "10001"], ids=["first answers", "later answers"])
@pytest.mark.parametrize("codes", [["02139", "0042"], ["12345678901234567", "12345678901234568"]])
def test_no_digit_of_an_answer_is_lost(known, codes):
    campaign, _ = start(z=[1, 2, 4], x=[None, None, known])
    with receiving(lambda _: None):
        campaign.record({"id": ["R0", "R1"], "x": codes})
    assert campaign.table["x"][:2].to_list() == codes


@BOTH_WAYS
@pytest.mark.parametrize("known", [[1.5, 7.0], ["1.5", "7"], [None, None]], ids=str)
def test_a_limit_is_a_known_value_that_is_exported_as_written(tmp_path, way, known):
    campaign, _ = start(z=[1, 2, 4, 3, 9], x=[None, None, None, *known])
    answers = {"id": ["R0", "R1", "R2"], "x": ["<0.5", "> 8", "2"]}
    getattr(campaign, way)(answers)
    campaign.save(tmp_path / "study.askwise")
    campaign = Campaign.load(tmp_path / "study.askwise")
    assert campaign.evidence().X[:3, 1].tolist() == [0.5, 8, 2]
    assert campaign.export()["x"][:2].to_list() == ["<0.5", "> 8"]
    assert not {"R0", "R1"} & set(campaign.plan(5, strategy="random", retry="unknown").ids)
    assert not getattr(campaign, way)(answers).changed
    campaign.amend(categorical="x")
    assert campaign.table["x"][:2].to_list() == ["<0.5", "> 8"]


def test_a_workbooks_numbers_never_pass_through_text(tmp_path):
    campaign, table = start(x=["1,5", "2,25", None, None, None])
    book = openpyxl.Workbook()
    for row in [("id", "x"), *zip(table["id"][2:], [1.125, "QNS", "3,5"], strict=True)]:
        book.active.append(row)
    book.save(tmp_path / "lab.xlsx")
    assert campaign.record(tmp_path / "lab.xlsx").unknown == 1
    np.testing.assert_array_equal(campaign.evidence().X[2:, 0], [1.125, np.nan, 3.5])


def test_a_formula_that_was_never_calculated_is_not_merged_as_zero(tmp_path):
    campaign, _ = start(x=[20.5, 31.0, None])
    with xlsxwriter.Workbook(tmp_path / "lab.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["id", "x"])
        sheet.write_row(1, 0, ["R2", "=80/1.8^2"])
    with pytest.raises(AskwiseError, match="formula"):
        campaign.record(tmp_path / "lab.xlsx")


@BOTH_WAYS
def test_a_note_under_the_table_never_becomes_a_record(tmp_path, way):
    campaign, _ = start(x=[None, None, 3.5], z=[1, 2, 4])
    (tmp_path / "t.csv").write_text("id,x,z,y\nR0,1.5,1,0\nR1,2.5,2,1\nNotes:,at entry,,checked\n")
    with suppress(AskwiseError), receiving(lambda _: None):
        getattr(campaign, way)(tmp_path / "t.csv")
    assert (campaign.ids.len(), len(campaign.status().classes)) == (3, 2)


def test_the_usual_words_and_a_studys_own_stand_for_states():
    table = {"id": [*"abcdefg"], "x": [None] * 6 + [1.5], "y": [0, 1] * 3 + [0]}
    campaign = Campaign(table, "y", "id", words={"Lipemic": "unknown", "died": "withdrawn"})
    answers = {
        "id": [*"abcdef"],
        "x": ["qns", "NASK", "lipemic", None, None, None],
        "status": [None, None, None, "Lost to follow-up", "died", "abroad"],
    }
    with pytest.raises(ProblemsError, match=r"'abroad' is not a status.*amend\(words="):
        campaign.record(answers)
    with pytest.raises(AskwiseError, match="cannot mean 'gone'"):
        campaign.amend(words={"abroad": "gone"})
    campaign.amend(words={"abroad": "excluded"})
    campaign.record(answers)
    assert campaign.states["x"][:3].to_list() == ["unknown"] * 3
    assert campaign.states["status"][3:6].to_list() == ["unreachable", "withdrawn", "excluded"]


@BOTH_WAYS
def test_a_percentage_typed_into_a_workbook_keeps_its_sign(tmp_path, way):
    table = {"id": ["p2", "p3", "p4", "p5"], "x": [None, 40, 90, 55], "y": [0, 1] * 2}
    with pytest.raises(AskwiseError, match="'70%' is written unlike"):
        getattr(Campaign(table, "y", "id"), way)(with_per_cents(tmp_path / "a.xlsx", [0.7]))
