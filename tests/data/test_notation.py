import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from askwise import Campaign, GapClassifier, Schema, inspect_table
from askwise.data import Dropped, Encoder, Notation, describe_table
from askwise.errors import AskwiseError
from askwise.files import parquet, read
from askwise.serving import Records, score, train

FINE, SMALL, LARGE = ["2,483", "0,5", "1,25"], ["2,5", "70,25"], ["1.200,5", "3,25"]
POINTS, WHOLE, DAY_FIRST = ["1200.5", "3.25"], ["980", "1500"], ["25/03/1970", "26/03/1970"]
SLIPPED = ["03/04/1970", "05/06/1970", "04/13/1970"]


def later(known, cells, **notation):
    encoder = Encoder.fit({"x": known})
    return encoder.encode({"x": cells}, Dropped(), Notation(**notation))[:, 0].tolist()


def first(table, schema=None):
    return Encoder.fit(table, schema).transform(table)


def workbook(path, **columns):
    book = openpyxl.Workbook()
    for row in [list(columns), *zip(*columns.values(), strict=True)]:
        book.active.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize(
    ("known", "cells", "notation", "message"),
    [
        (DAY_FIRST, SLIPPED, {"date_order": "dmy"}, "'04/13/1970'.*date_order="),
        (DAY_FIRST, SLIPPED, {}, "'03/04/1970'.*date_order="),
        (DAY_FIRST, [*SLIPPED, "04/14/1970", "15/04/1970"], {}, "'15/04/1970'.*date_order="),
        (DAY_FIRST, ["3/4/2024"], {"foreign": True}, "'3/4/2024'.*date_order="),
        (POINTS, ["1,5", "2.125"], {"decimal": "."}, "'1,5'.*decimal="),
        (POINTS, ["1.5", "2,125"], {"decimal": ","}, "'1.5'.*decimal="),
        (POINTS, ["1,5", "2.125"], {}, "'2.125'.*decimal="),
        (POINTS, ["2.125"], {"comma_locale": True}, "'2.125'.*decimal="),
        (LARGE, ["1500.5", "2.125"], {}, "'2.125'.*decimal="),
        (SMALL, ["2.125"], {}, "'2.125'.*decimal="),
        (WHOLE, ["1.250"], {}, "'1.250'.*decimal="),
        (WHOLE, ["1,250"], {}, "'1,250'.*decimal="),
    ],
)
def test_doubt_stops_the_work(known, cells, notation, message):
    with pytest.raises(AskwiseError, match=message):
        later(known, cells, **notation)


@pytest.mark.parametrize(
    ("known", "cells", "values"),
    [
        (LARGE, ["2.125"], [2125]),
        (LARGE, ["2,125"], [2.125]),
        (LARGE, ["2.125", "0.5", "1.25"], [2.125, 0.5, 1.25]),
        (POINTS, ["2.125", "900,5", "1100,25"], [2125, 900.5, 1100.25]),
        (POINTS, ["2.5", "0,5", "0.125", "0,125"], [2.5, 0.5, 0.125, 0.125]),
        (FINE, ["2.125", "2,125", "9,2"], [2.125, 2.125, 9.2]),
        (DAY_FIRST, ["01/02/1970"], [31]),
        (DAY_FIRST, ["01/02/1970", "01/13/1970", "01/14/1970"], [1, 12, 13]),
    ],
)
def test_the_stored_way_yields_to_a_column_plainly_written_otherwise(known, cells, values):
    assert later(known, cells) == values


@pytest.mark.parametrize("comma_locale", [False, True])
@pytest.mark.parametrize(
    "cells",
    [
        ["2.483", "9.148", "9,2"],
        ["2,483", "9,148", "9.2"],
        ["1,250", "980,5", "1100"],
        ["2,300", "870,25", "1900", "910,5"],
        SLIPPED,
    ],
)
def test_a_few_cells_that_would_put_the_rest_out_of_scale_settle_nothing(cells, comma_locale):
    with pytest.raises(AskwiseError, match="do not settle it"):
        first({"x": cells}, Schema(comma_locale=comma_locale))


@given(
    st.lists(st.sampled_from(["1,2", "3", "9,25", "1.234,5", "0.5", "a"]), min_size=3, max_size=3)
)
def test_no_column_has_a_say_in_another(other):
    table = {"ratio": ["1.125", "2.375", "1.250"], "other": other}
    assert first(table, Schema(categorical="other"))[:, 0].tolist() == [1.125, 2.375, 1.25]
    with pytest.raises(AskwiseError, match="'1,125'"):
        first(table | {"ratio": ["1,125", "2,375", "1,250"]}, Schema(categorical="other"))


def test_a_file_of_semicolons_has_decimal_commas(tmp_path):
    (tmp_path / "t.csv").write_text("x;z\n1,125;1.125\n2,375;2.375\n")
    table, schema = describe_table(read(tmp_path / "t.csv"), Schema(ignore="z"))
    assert first(table, schema)[:, 0].tolist() == [1.125, 2.375]
    with pytest.raises(AskwiseError, match=r"'1\.125'.*decimal="):
        first(*describe_table(table))


def test_unless_it_shows_decimal_points(tmp_path):
    (tmp_path / "t.csv").write_text("x;z\n1.125;0.5\n2.375;17.25\n")
    assert first(*describe_table(read(tmp_path / "t.csv")))[:, 0].tolist() == [1.125, 2.375]


def test_dollars_have_thousands():
    assert first({"x": ["$45,000", "$980"]})[:, 0].tolist() == [45_000, 980]


def test_an_option_binds_the_first_table():
    table, schema = {"x": SLIPPED}, Schema(date_order="dmy")
    with pytest.raises(AskwiseError, match=r"Row 3.*'04/13/1970'"):
        Encoder.fit(table, schema)
    assert "misfit" in [finding.topic for finding in inspect_table(table, None, schema).findings]


def test_a_merge_lists_the_cells_that_break_its_options():
    table = {"id": [*"abcde"], "x": [*POINTS, *[None] * 3], "day": [*DAY_FIRST, *[None] * 3]}
    campaign = Campaign(table | {"y": [0, 1, 0, 1, 0]}, "y", "id")
    answers = {"id": [*"cde"], "x": ["1,5", "2.125", None], "day": SLIPPED}
    with pytest.raises(AskwiseError, match=r"(?s)2 problems.*'1,5'.*'04/13/1970'"):
        campaign.record(answers, decimal=".", date_order="dmy")


@pytest.mark.parametrize("decimal", [None, ","])
def test_number_cells_among_text_are_not_parsed(tmp_path, decimal):
    cells = [2.483, 9.148, "9,2"]
    for table in (read(workbook(tmp_path / "t.xlsx", x=cells)), pd.DataFrame({"x": cells})):
        assert first(table, Schema(decimal=decimal))[:, 0].tolist() == [2.483, 9.148, 9.2]


@pytest.fixture(scope="module")
def german():
    """Records with decimal commas, in which 2.483 would be thousands."""
    x = [f"{value:,}".translate(str.maketrans(",.", ".,")) for value in np.arange(80) * 50.25]
    table = pl.DataFrame({"id": [f"r{i}" for i in range(80)], "x": x, "y": np.arange(80) > 20})
    return table.sample(fraction=1, shuffle=True, seed=0)


@pytest.fixture(scope="module")
def model(german):
    learner = GapClassifier(effort=0.1, schema=Schema(decimal=","))
    return train(german, "y", id_column="id", model=learner).model


def risks(model, table):
    return score(model, table)["probability_True"].to_list()


@pytest.mark.parametrize("decimal", [None, ","])
@pytest.mark.parametrize(("cell", "value"), [(9.148, 9.148), ("9,2", 9.2), ("3.125", 3125)])
def test_a_workbooks_numbers_are_never_thousands(tmp_path, model, decimal, cell, value):
    path = workbook(tmp_path / "new.xlsx", id=[*"ab"], x=[2.483, cell])
    assert risks(model, Records(path, decimal=decimal)) == risks(model, {"x": [2.483, value]})


def test_nor_are_those_of_an_arff_file_or_of_a_frame(tmp_path, model):
    (tmp_path / "new.arff").write_text("@attribute x real\n@data\n2.483\n9.200\n")
    for table in (tmp_path / "new.arff", pd.DataFrame({"x": [2.483, "9,2"]})):
        assert risks(model, table) == risks(model, {"x": [2.483, 9.2]})


@pytest.mark.filterwarnings("ignore:No value is known")
def test_nor_is_a_float_beside_a_word(model):
    assert risks(model, [{"x": 2.483}, {"x": "n/a"}]) == risks(model, {"x": [2.483, None]})


def test_nor_in_a_campaign(tmp_path, german):
    campaign = Campaign(german, "y", "id")
    campaign.refresh(workbook(tmp_path / "a.xlsx", id=[*"ab"], x=[2.483, None], y=[True, False]))
    campaign.record(workbook(tmp_path / "b.xlsx", id=["b"], x=[9.148]), decimal=",")
    assert campaign.evidence().X[-2:, 0].tolist() == [2.483, 9.148]
    assert campaign.table["x"][-2:].to_list() == ["2,483", "9,148"]


@pytest.mark.parametrize("decimal", [None, ","])
def test_nor_in_a_first_table(tmp_path, decimal):
    path = workbook(
        tmp_path / "t.xlsx", x=[2.483, 9.148, "9,2"], z=["0,5", "1,5", 2.5], y=[0, 1, 0]
    )
    campaign = Campaign(path, "y", schema=Schema(decimal=decimal))
    assert campaign.evidence().X.tolist() == [[2.483, 0.5], [9.148, 1.5], [9.2, 2.5]]


def test_all_batches_of_a_file_are_read_one_way(tmp_path, monkeypatch, model):
    monkeypatch.setattr(parquet, "BLOCK_CELLS", 2)
    path = tmp_path / "new.parquet"
    pl.DataFrame({"x": ["0.5", "1.25", "2.483", "9.148"]}).write_parquet(path)
    assert risks(model, path) == pytest.approx(risks(model, {"x": [0.5, 1.25, 2.483, 9.148]}))
    pl.DataFrame({"x": ["2.483", "9.148", "0.5", "1.25", "2.483"]}).write_parquet(path)
    with pytest.raises(AskwiseError, match=r"row 3.*'0\.5'.*decimal="):
        score(model, path)


@pytest.mark.parametrize("comma_locale", [False, True])
@pytest.mark.parametrize("values", [[45_000, 52_500, 61_250], [1250, 3, 980, 12_400]])
def test_a_column_shows_its_thousands_by_round_numbers_or_by_hundreds(values, comma_locale):
    cells = [f"{value:,}".replace(",", "." if comma_locale else ",") for value in values]
    assert first({"x": cells}, Schema(comma_locale=comma_locale))[:, 0].tolist() == values


@pytest.mark.parametrize(("cell", "comma_locale"), [("1.250", False), ("1,250", True)])
def test_the_usual_mark_is_in_doubt_beside_hundreds(cell, comma_locale):
    with pytest.raises(AskwiseError, match="do not settle it"):
        first({"x": [cell, "980", "415"]}, Schema(comma_locale=comma_locale))
    assert first({"x": [cell, "2", "3"]}, Schema(comma_locale=comma_locale))[0, 0] == 1.25
