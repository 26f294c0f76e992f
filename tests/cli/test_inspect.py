import shlex
import subprocess
import sys

import pytest

from askwise import Campaign


@pytest.fixture
def table(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("[red]age,region,y\n30,NA,a\n-999,EU,b\n41,\x1b[2J,a\n,EU,b\n")
    return path


def test_users_text_is_printed_as_text(run, table):
    result = run("inspect", table, "--target", "Y")
    assert "[red]age" in result.out
    assert "\x1b" not in result.out
    assert "'NA', kept as a category" in result.out
    assert "Next: askwise start" in result.out


def test_table_options(run, table):
    result = run(
        "inspect", "--missing", "-999", "--missing", "region=NA", table, "--ignore", "y", "--json"
    )
    assert [column["gaps"] for column in result.json["columns"]] == [2, 1]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--target", "label"], "no column 'label'"),
        (["--range", "age"], "COLUMN=LOW:HIGH"),
        (["--nonsense"], "--nonsense"),
    ],
)
def test_a_mistake_exits_2_with_one_message(run, table, options, cause):
    result = run("inspect", table, *options)
    assert (result.code, result.out) == (2, "")
    assert cause in result.err
    assert result.err.count("\n") == 1


def test_help_loads_no_heavy_library():
    script = (
        "import sys; from askwise.cli import main; main(['--help']);"
        "sys.exit(bool({'numpy', 'polars', 'sklearn'} & set(sys.modules)))"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.returncode == 0
    assert "predict" in result.stdout


def test_the_next_command_keeps_the_options_and_names_the_id(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = "".join(f"{n:03},{n % 7},{n % 5 - 1},{'ab'[n % 2]}\n" for n in range(30))
    (tmp_path / "table.csv").write_text("Case key,u,v,y\n" + rows)
    result = run("inspect", "table.csv", "--target", "y", "--range", "u,v=0:5")
    assert run(*shlex.split(result.out.partition("Next: askwise")[2])).code == 0
    settings = Campaign.load("study.askwise").settings
    assert (settings.id_column, settings.schema.ranges) == ("Case key", {"u": (0, 5), "v": (0, 5)})
