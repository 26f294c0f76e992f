import csv
from pathlib import Path

import pytest

TABLE = """id,name,weight,height,colour,has_garage,garage_area,income,outcome
007,=1+1,,170,red,yes,20,,pass
7,@SUM(A1),,165.50,blue,no,,,fail
0070,<script>,70,,red,yes,,,pass
R04,[bold]Zoë,12.5,180,,no,,,fail
R05,Ann,81,175,blue,yes,15,,pass
R06,Bo,,160,red,yes,30,,
"""


class Study:
    """The commands, on a campaign in the current folder."""

    def __init__(self, run):
        self.run = run
        Path("table.csv").write_text(TABLE, encoding="utf-8")

    def __call__(self, command, *options):
        return self.run(command, "study.askwise", *options)

    def start(self, *options, table="table.csv"):
        usual = "--target", "outcome", "--id", "id", "--show", "name", "-o", "study.askwise"
        return self.run("start", table, *usual, *options)

    def plan(self, *options, sheet="sheet.csv"):
        return self("plan", "--strategy", "random", "-o", sheet, *(options or ("--rows", 9)))

    def rows(self, name):
        with Path(name).open(encoding="utf-8-sig", newline="") as stream:
            return {row["id"]: row for row in csv.DictReader(stream)}

    def fill(self, answers, sheet="sheet.csv"):
        """Type into a sheet, and send it back in reverse order."""
        rows = [row | answers.get(id, {}) for id, row in reversed(self.rows(sheet).items())]
        with Path("filled.csv").open("w", encoding="utf-8", newline="") as stream:
            writer = csv.DictWriter(stream, rows[0])
            writer.writeheader()
            writer.writerows(rows)
        return "filled.csv"

    def table(self):
        assert self("export", "-o", "now.csv", "--force").code == 0
        return self.rows("now.csv")

    def refuses(self, command, *options):
        """The message of a command that must exit 2 and change no file."""
        before = {path: path.read_bytes() for path in Path().iterdir()}
        result = command(*options)
        assert (result.code, result.out) == (2, "")
        assert {path: path.read_bytes() for path in Path().iterdir()} == before
        return result.err


@pytest.fixture
def study(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Study(run)


@pytest.fixture
def planned(study):
    """With every labelled record on sheet.csv."""
    assert study.start().code == study.plan().code == 0
    return study
