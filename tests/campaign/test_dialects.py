"""Tables that are written another way than the campaign's, and values that look wrong."""

import numpy as np
import polars as pl
import pytest

from askwise import AskwiseWarning, Campaign, load_model, save_model, write_table

pytestmark = pytest.mark.filterwarnings("error::askwise.AskwiseWarning")
BOTH_WAYS = pytest.mark.parametrize("way", ["record", "refresh"])


def start(**columns):
    height = len(next(iter(columns.values())))
    table = {"id": [f"R{n}" for n in range(height)], **columns, "y": np.arange(height) % 2}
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
    write_table(pl.DataFrame({"id": ["R2", "N"], "x": [9.148, 1.125]}), tmp_path / "newer.xlsx")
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
    campaign, table = start(x=["02139", "01234", None, None])
    campaign.record({"id": ["R1", "R2", "R3"], "x": ["10001", "2139", "02140"]}, overwrite=True)
    campaign.amend(categorical="x")
    assert not campaign.refresh(table).changed
    assert campaign.table["x"].to_list() == ["02139", "10001", "02139", "02140"]
