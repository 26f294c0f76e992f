from pathlib import Path

import pyreadstat
import pytest

from askwise import Campaign, read_table


@pytest.mark.parametrize("extension", ["csv", "tsv.gz", "xlsx", "parquet", "arff"])
def test_untouched_cells_come_back_as_they_were_read(planned, extension):
    planned("merge", planned.fill({"7": {"weight": "62"}}))
    assert "--design" in planned("export", "-o", f"out.{extension}").out
    expected, exported = read_table("table.csv"), read_table(f"out.{extension}")
    expected[1, "weight"] = "62"
    assert exported.columns[-1] == "askwise_status"
    assert exported.drop("askwise_status").equals(expected)


def test_a_dash_prints_the_table_and_nothing_else(planned):
    planned.table()
    assert planned("export", "-o", "-").out == Path("now.csv").read_text(encoding="utf-8-sig")


def test_nothing_is_replaced_without_force(planned):
    assert "--force" in planned.refuses(planned, "export", "-o", "table.csv")


def test_it_names_the_columns_that_are_no_features(planned):
    training = planned("export", "--for-training", "-o", "training.csv")
    assert "features: id, askwise_weight." in training.out


def test_the_design_comes_as_columns_of_its_own(planned):
    planned("merge", planned.fill({"007": {"weight": "62", "income": "9"}}), "--close")
    assert "askwise_design_weight" in planned("export", "--design", "-o", "out.csv").out
    rows = planned.rows("out.csv")
    assert (rows["007"]["askwise_status"], rows["007"]["askwise_round"]) == ("completed", "1")
    assert float(rows["007"]["askwise_design_weight"]) > 1
    assert float(rows["7"]["askwise_design_weight"]) == 0
    assert "--design" in planned.refuses(planned, "export", "--columns", "income", "-o", "x.csv")


def test_an_erased_record_is_in_no_export(planned):
    assert "no record 'R99'" in planned.refuses(planned, "forget", "R05", "R99")
    assert planned("forget", "R05", "--json").json == {"erased": 1}
    assert "Neither it nor" in planned.refuses(planned, "undo")
    planned("refresh", "table.csv", "--overwrite")
    assert list(planned.table()) == ["007", "7", "0070", "R04", "R06"]
    assert Campaign.load("study.askwise").column("name")[4] is None


def test_an_import_file_needs_a_data_dictionary(planned):
    options = "--format", "redcap", "-o", "import.csv"
    assert "data dictionary" in planned.refuses(planned, "export", *options)


DICTIONARY = """field_name,form_name,field_type,field_label,select_choices_or_calculations
record_id,intake,text,Record,
age,intake,text,Age,
smoker,intake,radio,Smoking,"0, Never | 1, Former | 2, Current"
ldl,intake,text,LDL cholesterol,
ill,intake,yesno,Ill,
"""
EXPORT = "record_id,age,smoker,ldl,ill\n1,50,,,1\n2,61,0,,0\n3,44,1,2.5,1\n4,70,,3.5,0\n"


@pytest.fixture
def from_redcap(study):
    Path("dictionary.csv").write_text(DICTIONARY)
    Path("data.csv").write_text(EXPORT)
    options = "--codebook", "dictionary.csv", "--target", "ill", "-o", "study.askwise"
    assert study.run("start", "data.csv", *options).code == study.plan().code == 0
    Path("answers.csv").write_text("record_id,smoker,ldl\n1,Current,\n2,,4.25\n4,refused,\n")
    assert study("merge", "answers.csv").code == 0
    return study


def test_an_import_file_has_the_bought_answers_alone_in_raw_codes(from_redcap):
    printed = from_redcap("export", "--format", "redcap", "-o", "-").out
    assert printed == "record_id,smoker,ldl\n1,2,\n2,,4.25\n"


@pytest.mark.parametrize("extension", ["sav", "dta"])
def test_a_statistics_package_gets_the_codebook(from_redcap, extension):
    assert from_redcap("export", "--design", "-o", f"out.{extension}").code == 0
    data, meta = getattr(pyreadstat, f"read_{extension}")(f"out.{extension}")
    assert meta.column_names_to_labels["ldl"] == "LDL cholesterol"
    assert meta.variable_value_labels["smoker"][data["smoker"][0]] == "Current"
    assert data["ldl"][1] == 4.25
