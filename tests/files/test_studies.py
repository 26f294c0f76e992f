"""Whole campaigns on the command line, from a study's own files back to them."""

import csv
import datetime
from pathlib import Path

import openpyxl
import polars as pl
import pyreadstat
import pytest

from askwise import Campaign

DICTIONARY = """\
Variable / Field Name,Form Name,Field Type,Field Label,\
"Choices, Calculations, OR Slider Labels",Field Note,Text Validation Type OR Show Slider Number,\
Text Validation Min,Text Validation Max,Identifier?,Branching Logic (Show field only if...)
study_id,intake,text,Study ID,,,,,,,
name,intake,text,Name,,,,,,y,
sex,intake,radio,Sex,"0, Female | 1, Male",,,,,,
relapse,intake,yesno,Relapse,,,,,,,
wblc,chart,text,White cells,,10^9/l,number,0,200,,
ratio,chart,text,Ratio,,,number_comma_decimal,,,,
smoking,chart,dropdown,Tobacco use,"1, Never | 2, Former, over a year | 3, Current",,,,,,
pregnant,chart,yesno,Pregnant,,,,,,,[sex] = '0'
drugs,chart,checkbox,Drugs,"1, Statin | -99, None",,,,,,
seen,chart,text,Last seen,,,date_dmy,,,,
"""
COLUMNS = (
    "study_id,redcap_event_name,name,sex,relapse,intake_complete,"
    "wblc,ratio,smoking,pregnant,drugs___1,drugs____99,seen,chart_complete"
)


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def askwise(run):
    return lambda command: run(*command.split(), "--json").json


def fill_in(path, answers):
    """Type `answers[name]` into every empty cell of that column, and return the IDs."""
    book = openpyxl.load_workbook(path)
    heading, *rows = book.active.iter_rows()
    for row in rows:
        for top, cell in zip(heading, row, strict=True):
            if cell.value is None:
                cell.value = answers.get(top.value.split("\n")[0])
    book.save(path)
    return [row[0].value for row in rows]


def drop_down(path, name):
    book = openpyxl.load_workbook(path)
    (top,) = (cell for cell in book.active[1] if cell.value.split("\n")[0] == name)
    rules = book.active.data_validations.dataValidation
    (rule,) = (rule for rule in rules if f"{top.column_letter}2" in rule.sqref)
    tab, cells = rule.formula1.split("!")
    return top.value, [cell.value for (cell,) in book[tab][cells]]


def redcap_export(path, charts):
    """Forty patients at two events. `charts` has the second form of those whose form is filled."""
    lines = [COLUMNS]
    for n in range(1, 41):
        chart = charts.get(str(n), ",,,,0,0,,0")
        lines.append(f"{n},baseline_arm_1,Patient {n},{n % 2},{int(n % 3 == 0)},2,{chart}")
        lines.append(f"{n},year_1_arm_1,,,,,,,,,0,0,,0")
    Path(path).write_text("\n".join(lines) + "\n")


def test_from_a_redcap_export_to_an_import_file_and_the_next_export(askwise):
    Path("dictionary.csv").write_text(DICTIONARY)
    charts = {"1": '5.5,"1,5",1,,1,0,2024-01-15,2', "2": '6,"2,25",3,1,0,1,2024-02-20,2'}
    redcap_export("export.csv", charts)
    askwise(
        "start export.csv --codebook dictionary.csv --event baseline_arm_1 --target relapse -o s.db"
    )
    askwise("plan s.db --rows 8 --strategy random -o sheet.xlsx")
    heading, offered = drop_down("sheet.xlsx", "smoking")
    assert offered[:4] == ["Never", "Former, over a year", "Current", "refused"]
    assert heading == "smoking\n» Tobacco use"
    typed = {"wblc": 2.483, "ratio": 1.125, "smoking": "Former, over a year", "pregnant": "No"}
    typed |= {"drugs___1": "Checked", "drugs____99": "Unchecked", "comments": "from the chart"}
    ids = fill_in("sheet.xlsx", typed | {"seen": datetime.date(2024, 3, 4)})
    askwise("merge s.db sheet.xlsx")
    askwise("export s.db --format redcap -o import.csv")

    with Path("import.csv").open() as stream:
        imported = {row.pop("study_id"): row for row in csv.DictReader(stream)}
    assert imported == {
        id: {
            "redcap_event_name": "baseline_arm_1",
            "wblc": "2.483",
            "ratio": "1,125",
            "smoking": "2",
            "pregnant": "" if int(id) % 2 else "0",
            "drugs___1": "1",
            "drugs____99": "0",
            "seen": "2024-03-04",
        }
        for id in ids
    }

    for id, row in imported.items():
        charts[id] = ",".join(f'"{cell}"' for cell in list(row.values())[1:]) + ",0"
    redcap_export("next.csv", charts)
    before = Campaign.load("s.db")
    askwise("refresh s.db next.csv")
    after = Campaign.load("s.db")
    assert after.answers().equals(before.answers())
    assert after.status().spent == before.status().spent == 8


def test_from_an_spss_file_to_an_spss_file(askwise):
    table = pl.DataFrame(
        {
            "id": [float(n) for n in range(101, 141)],
            "site": [1.0, 1.0, 2.0, 2.0] * 10,
            "renews": [1.0, 2.0] * 20,
            "tenure": [1.0, 2.0, 9.0, None, 1.0] * 8,
            "income": [2.483, 41.5, -99.0, None, 17.0] * 8,
        }
    )
    declared = {
        "column_labels": ["Case", "Site", "Renewed", "Own or rent?", "Income, thousands"],
        "variable_value_labels": {
            "site": {1: "North", 2: "South"},
            "renews": {1: "Yes", 2: "No"},
            "tenure": {1: "Own", 2: "Rent", 3: "Other", 9: "Not reached"},
        },
        "missing_ranges": {"tenure": [{"lo": 9, "hi": 9}], "income": [{"lo": -99, "hi": -90}]},
    }
    pyreadstat.write_sav(table, "panel.sav", **declared)
    askwise("start panel.sav --target renews --id id --show site -o s.db")
    askwise("plan s.db --rows 6 --strategy random -o sheet.xlsx")
    assert drop_down("sheet.xlsx", "tenure")[1][:4] == ["Own", "Rent", "Other", "refused"]
    ids = fill_in("sheet.xlsx", {"tenure": "Other", "income": 9.148})
    askwise("merge s.db sheet.xlsx")
    askwise("export s.db -o done.sav")

    done, meta = pyreadstat.read_sav("done.sav", user_missing=True, output_format="polars")
    asked = pl.col("id").is_in(list(map(float, ids)))
    answers = {"tenure": 3.0, "income": 9.148}
    expected = table.with_columns(
        pl.when(asked).then(value).otherwise(name).alias(name) for name, value in answers.items()
    )
    assert len(ids) == 6
    assert done.select(table.columns).equals(expected)
    assert meta.column_labels[:5] == declared["column_labels"]
    assert meta.variable_value_labels == declared["variable_value_labels"]
    assert meta.missing_ranges == declared["missing_ranges"]
