import datetime

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from askwise.data import Column, Encoder, Schema, at_limit, fold, read_labels
from askwise.errors import AskwiseError

AMOUNTS = st.lists(st.integers(-(10**9), 10**9).map(lambda cents: cents / 100), max_size=8)
SPELLINGS = {
    "plain": str,
    "padded": " {} ".format,
    "exponent": "{:.12E}".format,
    "thousands": "{:,}".format,
    "decimal comma": lambda x: str(x).replace(".", ","),
    "thousands points": lambda x: f"{x:,}".translate(str.maketrans(",.", ".,")),
    "thousands spaces": lambda x: f"{x:,}".translate(str.maketrans(",.", "\xa0,")),
    "minus sign": lambda x: str(x).replace("-", "\N{MINUS SIGN}"),
    "trailing minus": lambda x: f"{-x}-" if x < 0 else str(x),
    "brackets": lambda x: f"({-x:,})" if x < 0 else f"{x:,}",
}


def read(cells, **schema):
    series = pl.Series("x", cells, pl.String)
    return Column.infer(series, Schema(**schema)).read(series)[0]


@pytest.mark.parametrize("spell", SPELLINGS.values(), ids=SPELLINGS)
@settings(max_examples=12)
@given(amounts=AMOUNTS)
def test_a_number_reads_the_same_however_it_is_spelled(spell, amounts):
    amounts = [0.5, *amounts]
    np.testing.assert_allclose(read([*map(spell, amounts), "n/a"]), [*amounts, np.nan])


@pytest.mark.parametrize(
    ("cells", "decimal"),
    [(["48,000", "9000.5"], None), (["48.000", "9000,5"], None), (["48.000", "9000,5"], ",")],
)
def test_round_thousands_are_not_taken_for_decimals(cells, decimal):
    assert read(cells, decimal=decimal).tolist() == [48000, 9000.5]


def test_a_comma_that_could_be_either_is_refused():
    with pytest.raises(AskwiseError, match="decimal=','"):
        read(["48,000", "7"])


def test_the_order_of_day_and_month_carries_over_to_later_rows():
    column = Column.infer(pl.Series("day", ["03/25/1970", "01/02/1970"]), Schema())
    assert column.read(pl.Series(["01/02/1970"]))[0].tolist() == [1]


def test_curly_and_straight_apostrophes_are_one_spelling():
    assert fold(pl.Series(["Don\u2019t know", "don't know"])).n_unique() == 1


@pytest.mark.parametrize(
    "typed", ["Well.", "well\u200b", "\u200e well", "\uff57\uff45\uff4c\uff4c"]
)
def test_slips_of_the_keyboard_make_no_new_class(typed):
    classes, positions = read_labels(["well", "well", "ill", typed])
    assert (classes.tolist(), positions.tolist()) == (["ill", "well"], [1, 1, 0, 1])


def test_signs_that_mean_something_keep_values_apart():
    assert fold(pl.Series(["10²", "102", "a.b.", "a.b", "A+", "A-", "A.", "A"])).n_unique() == 8


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "versions", [["MongoDB 4.2.10", "SunOS 5.10.11"], ["1.2.30", "2.0.1", "3.0.0"]]
)
def test_version_numbers_are_not_taken_for_dates(versions):
    assert Column.infer(pl.Series("version", versions), Schema()).kind == "text"


def test_full_stops_put_the_day_first_after_a_weekday_too():
    assert read(["Sun 1.2.1970", "Tues. 3.2.1970", "Wednesday, 4.2.1970"]).tolist() == [31, 33, 34]


def test_full_width_digits_lakhs_and_failed_formulas():
    cells = ["\uff11\uff0e\uff15", "12,34,567.5", "#REF!", "#NAME?", "n.a."]
    np.testing.assert_array_equal(read(cells), [1.5, 1234567.5, np.nan, np.nan, np.nan])


@pytest.mark.parametrize(
    "moment",
    [
        "1970-01-22 14:00:00+02",
        "1970-01-22 12:00:00 UTC",
        "1970-01-22 08:30:00 -0330",
        "1970-01-22T17:30+05:30",
        "1/22/1970, 12:00:00\u202fPM",
        "Thursday, January 22nd, 1970 12:00",
        "Thu, 22 Jan 1970 12:00:00 GMT",
    ],
)
def test_moments_as_databases_and_people_write_them(moment):
    assert read([moment]).tolist() == [21.5]


@pytest.mark.parametrize("earlier", [[], ["25/03/95", "25/03/10"]])
def test_a_two_digit_year_in_the_far_future_stops(earlier):
    with pytest.raises(AskwiseError, match=r"'25/03/62'.*four digits"):
        later([*earlier, "25/03/24"], ["25/03/62"])


def test_nor_is_next_year_read_among_dates_that_start_in_the_1900s():
    years = [*range(1975, 2020, 9), datetime.date.today().year + 1]
    cells = [f"25/03/{year % 100:02}" for year in years]
    with pytest.raises(AskwiseError, match=f"'{cells[-1]}' could be in either century"):
        later(cells, cells)


@pytest.mark.parametrize(
    "cells",
    [["10,20,100", "10,30,200"], ["10,20,100", "10,20", "30"], ["1,20,100", "1,20", "20,100"]],
)
def test_lists_of_codes_are_not_lakhs(cells):
    assert Column.infer(pl.Series("codes", cells), Schema()).kind == "text"


def test_a_column_of_lakhs_is_remembered_for_later_cells():
    column = Column.infer(pl.Series("pay", ["1,23,456", "45,678"]), Schema())
    assert column.read(pl.Series(["10,20,100", "12,345"]))[0].tolist() == [1_020_100, 12_345]


def test_a_list_among_ordinary_numbers_is_a_misfit():
    cells = pl.Series("age", [*map(str, range(30)), "10,20,100"])
    assert Column.infer(cells, Schema()).read(cells)[1].tolist() == [False] * 30 + [True]


@pytest.mark.parametrize(
    "moment",
    [
        "1970/01/22 1:00:00 PM GMT+1",
        "1970/01/22 7:00:00 AM EST",
        "1970/01/22 5:30:00 PM GMT+5:30",
        "22 Jan 1970 04:00 UTC-8",
        "1970/01/22 7:00:00 a.m. EST",
        "1970/01/22 12:00:00 PM SGT",
        "Thu Jan 22 13:00:00 CET 1970",
        "January 22, 1970 at 12:00 PM",
        "22JAN1970:12:00:00",
        "22jan1970 12:00:00",
        "Thu Jan 22 1970 13:00:00 GMT+0100 (Central European Standard Time)",
        "1970-01-22T13:00:00+01:00[Europe/Paris]",
    ],
)
def test_time_zones_as_forms_write_them(moment):
    assert read([moment]).tolist() == [21.5]


def later(known, cells, schema=None):
    return Encoder.fit({"x": known}, schema).transform({"x": cells})[:, 0].tolist()


BIRTHS = [f"13/05/{year}" for year in range(70, 100, 3)]


@pytest.mark.parametrize("cell", ["13/05/28", "13/05/45", "13-May-22"])
@pytest.mark.parametrize("known", [BIRTHS, ["1931-02-03", "1999-02-03"]])
def test_a_two_digit_year_long_after_the_columns_end_stops(known, cell):
    for table in (known, [*known, cell]):
        with pytest.raises(AskwiseError, match=f"'{cell}' could be in either century"):
            later(table, [cell])


def test_two_digit_years_that_run_on_past_2000_are_read():
    cells = [*BIRTHS, "13/05/09", "13/05/24"]
    assert later(cells, ["13/05/24", "13/05/2045"]) == [19_856, 27_526]


@pytest.mark.parametrize(
    ("known", "cell"),
    [
        (["40", "90"], "70%"),
        ([40, 90], "$70"),
        (["40%", "90%"], "70"),
        (["40%", "90%"], 70),
        (["$40", "90"], "€70"),
    ],
)
def test_a_sign_unlike_the_columns_stops(known, cell):
    encoder = Encoder.fit({"x": known})
    for table in ({"x": [cell]}, {"x": cell}):
        with pytest.raises(AskwiseError, match="unlike the column's numbers"):
            encoder.transform(table)


def test_signs_and_units_that_fit_are_read():
    assert later(["40%", "90%"], ["70 %", "0"]) == [0.7, 0]
    assert later(["40%", "90%"], [0.7]) == [0.7]
    assert later(["$40", "$90"], ["70", "$5"]) == [70, 5]
    for unit in ("%", "kg"):
        schema = Schema.from_codebook({"column": ["x"], "unit": [unit]})
        assert later(["40", "90"], [f"70{unit}", f"5 {unit}"], schema) == [70, 5]
        with pytest.raises(AskwiseError, match="'70 lb'"):
            later(["40", "90"], ["70 lb"], schema)


@pytest.mark.parametrize(
    "codes",
    [
        ["042", "0042", "42"],
        ["02139", "10001"],
        ["12345678901234567", "12345678901234568"],
        [2**60, 2**60 + 1],
    ],
)
def test_digits_are_never_lost(codes):
    encoder = Encoder.fit({"x": [*codes, None]})
    assert sorted(encoder.columns[0].levels) == sorted(map(str, codes))
    assert len(set(encoder.transform({"x": codes})[:, 0])) == len(codes)


def test_postcodes_keep_their_gaps_and_survive_a_spreadsheet():
    np.testing.assert_array_equal(later(["02139", "NA", "10001"], ["2139", "NA"]), [0, np.nan])


@pytest.mark.parametrize(
    "cells", [["0", *map("{:02}".format, range(1, 15))], [f"{n * 37:05}" for n in range(20)]]
)
def test_padded_counts_and_amounts_stay_numbers(cells):
    assert read(cells).tolist() == [*map(int, cells)]


def test_a_range_declares_padded_digits_to_be_numbers():
    assert later(["08", "11"], ["09"], Schema(ranges={"x": (0, 24)})) == [9]


def test_a_limit_is_a_known_value():
    assert read(["<0.5", "0.7", "1.2", "> 200", "≤0.5"]).tolist() == [0.5, 0.7, 1.2, 200, 0.5]
    assert read(["<0,5", "0,7", "12"]).tolist() == [0.5, 0.7, 12]
    assert at_limit(pl.Series(["<0.5", "0.5", "<NA>", None])).to_list() == [True, *[False] * 3]


@pytest.mark.parametrize("bands", [["<50", ">50"], ["<=50K", ">50K"], ["1", "2", "3", ">3"]])
def test_bands_stay_categories(bands):
    assert len(set(read(bands))) == len(bands)
