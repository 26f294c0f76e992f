"""What differs on Windows, simulated: legacy code pages, and the quoting of its shells."""

import os
import subprocess
import sys

import pytest

from askwise import Campaign
from askwise.cli import spelling
from askwise.notices import Option
from tests.tables import patients, started


def test_a_legacy_console_prints_any_name(tmp_path):
    patients(30).rename({"lab": "HbA1c≥7"}).write_csv(tmp_path / "table.csv")
    command = sys.executable, "-m", "askwise", "inspect", tmp_path / "table.csv"
    legacy = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = subprocess.run(command, env=legacy, capture_output=True)
    assert done.returncode == 0 and rb"HbA1c\u22657" in done.stdout


@pytest.mark.parametrize(
    ("word", "typed"),
    [
        (r"C:\Studies\one.askwise", r"C:\Studies\one.askwise"),
        (r"\\server\my studies\one.askwise", r'"\\server\my studies\one.askwise"'),
        ("Ann's.xlsx", '"Ann\'s.xlsx"'),
        ("age,sex", '"age,sex"'),  # PowerShell reads a bare comma as a list
        ("a&b>c", '"a&b>c"'),
        ("", '""'),
    ],
)
def test_words_are_quoted_for_cmd_and_powershell(monkeypatch, word, typed):
    monkeypatch.setattr(spelling, "WINDOWS", True)
    assert spelling.command_line([word]) == typed


def test_the_next_command_has_no_single_quotes(monkeypatch, run, tmp_path):
    monkeypatch.setattr(spelling, "WINDOWS", True)
    started(patients(30)).save(study := tmp_path / "my study.askwise")
    assert f'askwise plan "{study}"' in run("status", study, "--no-advice").out
    assert not Campaign.load(study).plans


@pytest.mark.parametrize(
    ("option", "typed"),
    [
        (Option("So", "date_order", "dmy"), "give --date-order dmy"),
        (Option("So", "overwrite", True), "give --overwrite"),
        (Option("So", "missing", {"a": [98, 99]}), "give --missing a=98 --missing a=99"),
        (Option("So", "ranges", {"age": (0, None)}), "give --range age=0:"),
        (Option("So", "categorical", "zip", "amend"), "run `askwise amend --categorical zip`"),
    ],
)
def test_options_are_spelled_as_flags(option, typed):
    assert spelling.as_flag(option) == typed
