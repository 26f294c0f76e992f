import polars as pl
import pytest

from askwise import save_model, write_table
from tests.weather import blanked, weather, weather_model


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_model(weather_model(), "day.model")
    write_table(blanked(weather(20, seed=1), "temp", "feels"), "new.csv")
    return tmp_path


def test_each_record_gets_its_measurement(run):
    result = run("suggest", "day.model", "new.csv", "-o", "next.csv")
    written = pl.read_csv("next.csv", infer_schema=False)
    assert written.select("station", "suggestion").rows() == [
        (f"{number:03}", "temp") for number in range(20)
    ]
    assert "20 of 20 records" in result.out
    assert "askwise predict" in result.out


def test_costs_and_a_budget(run, folder):
    (folder / "costs.csv").write_text("column,cost\ntemp,40\n*,3\n")
    options = "--costs", "costs.csv", "--budget", 10, "--json"
    summary = run("suggest", "day.model", "new.csv", "-o", "next.csv", *options).json
    assert (summary["measurements"], summary["cost"]) == ({"feels": 3}, 9)
    assert pl.read_csv("next.csv")["cost"].sum() == 9


def test_nothing_may_be_worth_measuring(run):
    result = run("suggest", "day.model", "new.csv", "-o", "-", "--ask", "wind,sky")
    assert (result.code, result.out.count("\n")) == (0, 21)
    assert "No measurement is suggested" in result.err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--budget", -1], "budget"),
        (["--min-gain", "nan"], "least gain"),
        (["--ask", "tmp"], "'temp'"),
        (["--costs", "absent.csv"], "absent.csv"),
    ],
)
def test_a_mistake_writes_nothing(run, folder, options, message):
    result = run("suggest", "day.model", "new.csv", "-o", "next.csv", *options)
    assert result.code == 2
    assert message in result.err
    assert not (folder / "next.csv").exists()
