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


@pytest.fixture
def money(folder):
    (folder / "costs.csv").write_text("column,cost\nthermometer = temp,4\nfeels,30\n")
    (folder / "losses.csv").write_text("class,loss\nhot,200\nmild,50\n")
    return "--costs", "costs.csv", "--losses", "losses.csv"


def test_with_losses_each_record_gets_a_test_or_a_decision(run, folder, money):
    records = "station,temp,feels,wind,sky\nA,,,3,red\nB,-5,,3,red\nC,not measured,18,3,red\n"
    (folder / "new.csv").write_text(records)
    result = run("suggest", "day.model", "new.csv", "-o", "next.csv", *money)
    assert pl.read_csv("next.csv").select("suggestion", "prediction", "cost").rows() == [
        ("thermometer", "hot", 4),
        (None, "mild", 0),
        (None, "hot", 0),
    ]
    assert "expected to save" in result.out
    summary = run("suggest", "day.model", "new.csv", *money, "--cap", 3, "--json").json
    assert summary["decisions"] == {"hot": 2, "mild": 1}


def test_the_replay_is_printed_and_plotted(run, folder, money):
    write_table(weather(40, seed=2), "past.csv")
    replay = "suggest", "day.model", "past.csv", *money, "--evaluate"
    result = run(*replay, "-o", "policy.png")
    assert "best fixed panel" in result.out
    assert (folder / "policy.png").read_bytes().startswith(b"\x89PNG")
    figures = run(*replay, "--json").json
    assert (figures["bills"]["all tests"]["tests"], figures["ordered"]["thermometer"]) == (34, 1)
    assert "no column 'dy'" in run(*replay, "--target", "dy").err
    assert ".png" in run(*replay, "-o", "policy.csv").err
    assert "--losses" in run("suggest", "day.model", "past.csv", "--evaluate").err
