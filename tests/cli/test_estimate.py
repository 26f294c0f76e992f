import subprocess
import sys

import numpy as np
import polars as pl
import pytest

from askwise import Campaign, estimate


@pytest.fixture
def cohort():
    rng = np.random.default_rng(0)
    lab, stage = rng.normal(size=600), rng.integers(1, 4, 600)
    ill = np.where(rng.random(600) < 1 / (1 + np.exp(2 - lab - stage / 2)), "yes", "no")
    site = rng.choice(["Leeds", "York"], 600)
    return pl.DataFrame({"ill": ill, "lab": lab.round(2), "stage": stage, "site": site})


@pytest.fixture
def study(run, cohort, tmp_path):
    """A campaign after one round that was planned on the command line."""
    path = tmp_path / "study.askwise"
    Campaign(cohort.with_columns(lab=None), "ill", costs=10).save(path)
    aim = "--outcome", "ill", "--predictors", "lab,stage", "--categorical", "stage"
    ids = run("plan", path, "--rows", 150, *aim, "-o", tmp_path / "1.csv", "--json").json["ids"]
    campaign = Campaign.load(path)
    campaign.record(cohort.select("lab")[ids], ids=ids)
    campaign.save(path)
    return path


def test_it_prints_the_planned_estimate_and_writes_what_python_gives(run, study, tmp_path):
    expected = estimate(Campaign.load(study), "ill", ["lab", "stage"], categorical="stage")
    printed = run("estimate", study, "-o", tmp_path / "table.csv").out
    assert all(cell in printed for line in expected.table() for cell in line)
    assert "Reference categories: stage=1." in printed
    written = pl.read_csv(tmp_path / "table.csv")
    assert written["ratio_low"].to_list() == pytest.approx(expected.to_frame()["ratio_low"])
    assert run("estimate", study, "--json").json["rows"] == expected.to_frame().to_dicts()


def test_every_option_reaches_the_estimate(run, study):
    options = "--outcome ill --predictors lab*stage --family poisson --event no --by site "
    options += "--categorical stage --reference stage=3 --level 0.9 --no-rake --json"
    expected = estimate(
        *(Campaign.load(study), "ill", "lab*stage"),
        family="poisson",
        event="no",
        by="site",
        categorical="stage",
        reference={"stage": 3},
        level=0.9,
        rake=False,
    )
    printed = run("estimate", study, *options.split()).json
    assert (printed["ratio"], printed["rows"]) == ("risk ratio", expected.to_frame().to_dicts())


def test_status_forecasts_the_width_and_its_price(run, study):
    printed = run("status", study, "--width", 0.6).out
    assert "after 150 more records, which cost about 1,500" in printed
    assert "A width of 0.6 takes about" in printed


def test_records_without_a_chance_stop_it_and_name_the_flag(run, cohort, tmp_path):
    campaign = Campaign(cohort.with_columns(lab=None), "ill")
    ids = campaign.plan(60, strategy="random", where={"site": "York"}).ids
    campaign.record(cohort.select("lab")[ids], ids=ids)
    campaign.save(path := tmp_path / "study.askwise")
    refused = run("estimate", path, "--outcome", "lab")
    assert refused.code == 2 and "--partial" in refused.err
    counts = run("estimate", path, "--outcome", "lab", "--partial", "--json").json["counts"]
    assert counts["records"] == (cohort["site"] == "York").sum()


def test_it_loads_no_machine_learning_library(study):
    code = f"""import sys; from askwise.cli import main
assert main(["estimate", {str(study)!r}]) == 0
assert not {{"sklearn", "lightgbm", "pandas"}} & set(sys.modules)"""
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)
