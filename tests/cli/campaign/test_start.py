import subprocess
import sys
from pathlib import Path

import numpy as np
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


def test_rows_of_one_person_need_a_group(study):
    rng = np.random.default_rng(0)
    labels = rng.integers(0, 2, 100)
    rows = [f"{n},,P{n // 5},{rng.normal():.2f},{labels[n // 5]}" for n in rng.permutation(500)]
    Path("t.csv").write_text("\n".join(["id,name,patient,x,outcome", *rows]))
    assert "--group patient" in study.refuses(lambda: study.start(table="t.csv"))
    assert study.start("--group", "patient", table="t.csv").code == 0
    campaign = Campaign.load("study.askwise")
    assert (campaign.features, len(set(campaign.evidence().groups))) == (["x"], 100)


def test_start_says_the_task_and_what_inspect_finds(study):
    rng = np.random.default_rng(0)
    ages = [-999] * 5 + rng.integers(20, 80, 95).tolist()
    rows = [f"r{n},,{age},{rng.normal():.2f}" for n, age in enumerate(ages)]
    Path("t.csv").write_text("\n".join(["id,name,age,outcome", *rows]))
    told = study.start(table="t.csv").out
    assert all(part in told for part in ("Task: regression", "--task", "--missing", "-999"))
    assert "Task: classification. " in study.start("--force", "--task", "classification").out


def test_an_export_starts_a_campaign_without_its_own_columns(planned):
    planned("export", "-o", "out.csv", "--design")
    assert "earlier campaign" in planned.start("--force", table="out.csv").err
    assert not [name for name in Campaign.load("study.askwise").columns if "askwise" in name]


def test_words_and_a_new_column_are_amended(study):
    study.start("--word", "lipemic=unknown", "--ask", "income")
    assert "WORD=MEANING" in study.refuses(study, "amend", "--word", "abroad")
    assert study("amend", "--add-column", "ldl", "--word", "abroad=excluded").code == 0
    study.plan()
    filled = study.fill({"7": {"ldl": "lipemic"}, "R04": {"status": "Abroad"}})
    receipt = study("merge", filled, "--json").json
    assert (receipt["unknown"], receipt["excluded"]) == (1, 1)
