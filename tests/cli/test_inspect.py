import subprocess
import sys

import pytest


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
