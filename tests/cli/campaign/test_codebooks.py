"""Campaigns on a REDCap export with its dictionary, and on an SPSS file."""

from pathlib import Path

import polars as pl
import pyreadstat
import pytest

from askwise import Campaign

DICTIONARY = """\
field_name,form_name,field_type,field_label,select_choices_or_calculations,identifier,branching_logic
id,entry,text,Record,,,
name,entry,text,Name,,y,
sex,entry,radio,Sex at birth,"0, Female | 1, Male",,
outcome,entry,yesno,Relapse,,,
births,visit,text,Births,,,[sex] = '0'
smoking,visit,radio,Do you smoke?,"1, Never | 2, Formerly | 3, Daily",,
diet,visit,checkbox,Diet,"1, Vegan",,
"""
EXPORT = """\
id,redcap_event_name,name,sex,outcome,entry_complete,births,smoking,diet___1,visit_complete
1,base_arm_1,Ann,0,1,2,,,0,0
1,later_arm_1,,,,,7,3,1,2
2,base_arm_1,Bo,1,0,2,,,0,0
3,base_arm_1,Cy,0,0,2,2,1,1,2
4,base_arm_1,Di,0,1,2,1,2,0,2
"""


@pytest.fixture
def redcap(study):
    Path("dictionary.csv").write_text(DICTIONARY)
    Path("export.csv").write_text(EXPORT)
    start = "start", "export.csv", "--codebook", "dictionary.csv", "--target", "outcome"
    assert "--event" in study.refuses(study.run, *start, "-o", "study.askwise")
    assert study.run(*start, "--event", "base_arm_1", "-o", "study.askwise").code == 0
    return study


def values(*names):
    return Campaign.load("study.askwise").table.select(names).rows()


def test_the_dictionary_gives_the_id_the_features_and_the_skip_rules(redcap):
    campaign = Campaign.load("study.askwise")
    assert campaign.features == ["sex", "births", "smoking", "diet___1"]
    assert campaign.states.select("id", "births", "diet___1").rows()[:2] == [
        ("1", "open", "open"),
        ("2", "not applicable", "open"),
    ]


def test_answers_come_with_labels_or_codes_and_nothing_else(redcap):
    redcap.plan()
    Path("back.csv").write_text("id,Do you smoke?,births\n1,daily,UNK\n2,4,\n")
    assert "'4' is none of the choices" in redcap.refuses(redcap, "merge", "back.csv")
    Path("back.csv").write_text("id,Do you smoke?,births\n1,daily,UNK\n2,2,\n")
    receipt = redcap("merge", "back.csv", "--json").json
    assert (receipt["answered"], receipt["unknown"]) == (2, 1)
    assert values("smoking")[:2] == [("3",), ("2",)]


@pytest.mark.parametrize("command", ["refresh", "merge"])
def test_the_next_export_is_read_like_the_first(redcap, command):
    assert "Nothing new" in redcap(command, "export.csv").out
    Path("next.csv").write_text(EXPORT.replace("Ann,0,1,2,,,0,0", "Ann,0,1,2,NASK,2,0,2"))
    result = redcap(command, "next.csv")
    assert (result.code, result.err) == (0, "")
    assert values("births", "smoking", "diet___1")[:2] == [(None, "2", "0"), (None, None, None)]


def test_a_sav_file_brings_its_labels_and_missing_codes(study):
    def write(path, labels, missing, **columns):
        declared = {"variable_value_labels": {"sex": labels}, "missing_ranges": {"age": [missing]}}
        pyreadstat.write_sav(pl.DataFrame(columns), path, **declared)

    table = {"id": [1.0, 2, 3, 4], "sex": [None, 1.0, 2, 2], "age": [-9.0, -9, 50, 61]}
    write("table.sav", {1: "Female", 2: "Male"}, -9, **table, outcome=[0.0, 1, 0, 1])
    study.run("start", "table.sav", "--target", "outcome", "--id", "id", "-o", "study.askwise")
    assert sorted(study.plan("--rows", 9, "--json").json["ids"]) == [1, 2]
    write("back.sav", {1: "Male", 2: "Female"}, 999, id=[1.0, 2], sex=[1.0, 2], age=[44.0, 999])
    receipt = study("merge", "back.sav", "--json").json
    assert (receipt["answered"], receipt["unknown"]) == (2, 1)
    assert values("sex", "age")[0] == (2, 44)
