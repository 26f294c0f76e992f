import subprocess
import sys
from pathlib import Path

import pytest

from askwise import Campaign


def test_unlabelled_rows_are_counted_kept_and_not_planned(study):
    started = study.start("--json").json
    assert (started["rows"], started["unlabelled"], started["plannable"]) == (6, 1, 5)
    study.plan()
    assert study.table().keys() - study.rows("sheet.csv").keys() == {"R06"}


def test_an_empty_or_added_column_can_be_bought(study):
    study.start("--add-column", "ldl", "--ask", "income,ldl", "--note", "ldl=Fasting, a=b")
    study.plan()
    columns = ["id", "check", "name", "status", "income", "ldl", "comments"]
    assert list(study.rows("sheet.csv")["7"]) == columns
    study("merge", study.fill({"7": {"income": "900", "ldl": "3.1"}}))
    assert study.table()["7"].items() >= {"income": "900", "ldl": "3.1"}.items()
    assert Campaign.load("study.askwise").settings.notes == {"ldl": "Fasting, a=b"}


def test_what_does_not_apply_is_neither_asked_nor_costed(study):
    Path("costs.csv").write_text("column;cost\ngarage_area;2,50\n")
    rule = "garage_area when has_garage=no"
    study.start("--ask", "garage_area", "--not-applicable", rule, "--costs", "costs.csv")
    plan = study.plan("--rows", 9, "--json").json
    assert (plan["ids"], plan["cost"]) == (["0070"], 2.5)


def test_words_are_categories_in_text_and_gaps_among_numbers(study):
    Path("t.csv").write_text("id,name,region,age,outcome\na,,NA,NA,1\nb,,EU,?,0\nc,,NA,40,0\n")
    study.start(table="t.csv")
    plan = study.plan("--rows", 9, "--json").json
    assert (sorted(plan["ids"]), plan["columns"]) == (["a", "b"], ["age"])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (",81,", ",inf,", "table.csv, line 7, column 'weight'"),
        ("fail", "pass", "class"),
        ("R05", "R04", "'R04'"),
        ("R05,Ann", "R05", "line 7 has 8"),
    ],
)
def test_a_fault_in_the_table_is_named(study, old, new, message):
    table = Path("table.csv")
    table.write_bytes(b"A title\n" + table.read_bytes().replace(old.encode(), new.encode()))
    assert message in study.refuses(study.start)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--note", "weight"], "COLUMN=TEXT"),
        (["--not-applicable", "garage_area"], "when"),
        (["--ask", "wieght"], "Did you mean 'weight'"),
        (["--costs", "absent.csv"], "absent.csv"),
        (["--budget", "-5"], "budget"),
    ],
)
def test_a_mistaken_option_is_named(study, options, message):
    assert message in study.refuses(study.start, *options)


def test_a_campaign_is_replaced_only_by_force_and_its_table_never(study):
    study.start()
    assert "--force" in study.refuses(study.start)
    assert study.start("--force").code == 0
    onto_table = "start", "table.csv", "--target", "outcome", "-o", "table.csv", "--force"
    assert "is an input" in study.refuses(study.run, *onto_table)


def test_commands_that_fit_no_model_do_not_import_one(planned):
    script = """
import sys
from askwise.cli import main
for command in sys.argv[1:]:
    assert main(command.split()) == 0
assert not {"sklearn", "lightgbm"} & set(sys.modules)
"""
    commands = [
        "start table.csv --target outcome -o other.askwise",
        "merge study.askwise sheet.csv --close",
        "refresh study.askwise table.csv",
        "export study.askwise -o out.csv",
        "undo study.askwise",
    ]
    done = subprocess.run([sys.executable, "-c", script, *commands], capture_output=True)
    assert done.returncode == 0, done.stderr


def test_asking_for_a_column_that_the_table_lacks_names_the_option(study):
    assert "--add-column" in study.refuses(study.start, "--ask", "weight,score")
