import datetime

import polars as pl
import pytest

from askwise.data import Codebook, Variable
from askwise.errors import AskwiseWarning
from askwise.files import write_redcap

CODEBOOK = Codebook(
    {
        "sex": Variable(kind="text", choices={"0": "Female", "1": "Male"}),
        "smokes": Variable(kind="text", choices={"1": "Yes", "0": "No"}),
        "crp": Variable(kind="numeric"),
        "seen": Variable(kind="date"),
        "job": Variable(),
        "bmi": Variable(kind="numeric", computed=True),
    },
    event="baseline_arm_1",
)


def written(tmp_path, **columns):
    write_redcap(pl.DataFrame({"record_id": [7, 8, 9], **columns}), tmp_path / "i.csv", CODEBOOK)
    return (tmp_path / "i.csv").read_text().splitlines()


def test_answers_are_raw_codes_and_iso_dates_and_other_records_are_absent(tmp_path):
    lines = written(
        tmp_path,
        sex=["Female", None, "1"],
        smokes=[True, None, False],
        crp=[12.0, None, 0.25],
        seen=[datetime.datetime(2024, 3, 31), None, None],
        job=["=1+1", None, None],
        bmi=[None, None, None],
    )
    assert lines == [
        "record_id,redcap_event_name,sex,smokes,crp,seen,job",
        "7,baseline_arm_1,0,1,12,2024-03-31, =1+1",
        "9,baseline_arm_1,1,0,0.25,,",
    ]


@pytest.mark.parametrize(
    ("columns", "notice"),
    [
        ({"bmi": [21.0, None, None]}, "'bmi'"),
        ({"added": [1, None, None]}, "'added'"),
        ({"crp": ["<0.5", None, None]}, "'<0.5'.* for 7"),
        ({"sex": [None, "Other", None]}, "'Other'.* for 8"),
    ],
)
def test_what_redcap_would_refuse_is_left_out_and_named(tmp_path, columns, notice):
    with pytest.warns(AskwiseWarning, match=notice):
        assert written(tmp_path, **columns) == ["record_id,redcap_event_name"]


@pytest.mark.parametrize(
    ("validation", "written"),
    [
        ("date_dmy", "2024-03-01"),
        ("datetime_mdy", "2024-03-01 00:00"),
        ("datetime_seconds_ymd", "2024-03-01 00:00:00"),
    ],
)
def test_a_date_has_the_form_of_its_fields_validation(tmp_path, validation, written):
    codebook = Codebook({"seen": Variable(kind="date", validation=validation)})
    answers = pl.DataFrame({"id": [1], "seen": [datetime.date(2024, 3, 1)]})
    write_redcap(answers, tmp_path / "import.csv", codebook)
    assert (tmp_path / "import.csv").read_text() == f"id,seen\n1,{written}\n"


@pytest.mark.parametrize(
    ("validation", "answers", "imported"),
    [
        ("integer", ["4", "-2", "4.5"], ["4", "-2"]),
        ("number_2dp", ["2", "2.500", "2.125"], ["2.00", "2.50"]),
        ("time", ["8:30", "20:15:00", "noon"], ["08:30", "20:15"]),
    ],
)
def test_answers_take_the_form_that_their_field_demands(tmp_path, validation, answers, imported):
    variable = Variable(kind=None if validation == "time" else "numeric", validation=validation)
    frame = pl.DataFrame({"id": [7, 8, 9], "x": answers})
    with pytest.warns(AskwiseWarning, match=f"'{answers[2]}'. Enter them by hand, for '?9"):
        write_redcap(frame, tmp_path / "i.csv", Codebook({"x": variable}))
    assert pl.read_csv(tmp_path / "i.csv", infer_schema=False)["x"].to_list() == imported
