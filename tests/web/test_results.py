import polars as pl
import pytest
from polars.testing import assert_frame_equal

from askwise import Campaign, advise, estimate
from askwise.files import read_table
from askwise.metrics import metric_named
from tests.web.visitor import csv

URL = "/studies/trial.askwise/"
QUICK = {"Effort": "0.1"}


def answer(study, truth, **options):
    campaign = Campaign.load(study)
    ids = campaign.plan(60, **{"strategy": "random"} | options).ids
    campaign.record(truth.filter(pl.col("id").is_in(ids)).select("id", "lab", "scan"))
    campaign.save(study)
    return campaign


@pytest.fixture
def campaign(study, truth):
    return answer(study, truth)


def test_the_advice_is_that_of_python_and_reaches_the_overview(visitor, campaign, monkeypatch):
    expected = advise(campaign, effort=0.1)
    monkeypatch.setattr("askwise.web.results._effort", lambda form: 0.1)
    page = visitor.open(URL + "advice")
    assert expected.quality.format(metric_named("log_loss")) in page.text
    assert len([e for e in page.find("img") if e.attrs["src"].startswith("data:")]) == 2
    assert expected.reason in visitor.open(URL).text


def test_a_study_planned_for_an_estimate_hears_of_its_precision(visitor, study, truth):
    typed = {"Number of records": "60", "For a precise": True, "Outcome of": "lab"}
    visitor.open(URL + "plan").fill(typed).click("Plan the round")
    ids = Campaign.load(study).plans[0].ids
    answers = csv(truth.filter(pl.col("id").is_in(ids)).select("id", "lab", "scan"))
    page = visitor.open(URL + "answers").fill({"Files": answers}).click("Check the files")
    assert "95% interval" in page.click("Save these answers").text
    assert "Mean of lab" in visitor.open(URL + "estimates").click("Estimate").text


def test_an_estimate_is_that_of_python_and_goes_into_the_report(visitor, campaign, tmp_path):
    expected = estimate(campaign, "ill", ["age", "lab"])
    page = visitor.open(URL + "estimates").fill({"age": True, "lab": True}).click("Estimate")
    cells = [cell for line in expected.table()[1:] for cell in line[1:]]
    assert [cell.text for cell in page.find("td")] == cells
    written = read_table(page.download("Download", tmp_path))["estimate"].cast(float)
    assert written.to_list() == pytest.approx([row.estimate for row in expected])
    page = page.follow("Report").fill({"Title": "For the board", "Leave out the prediction": True})
    page = page.click("Write the report")
    report = visitor.client.get(page.link("Read it"))
    assert "For the board" in report.text
    assert expected.title in report.text
    assert "default-src 'none'" in report.headers["Content-Security-Policy"]
    assert page.download("Download it", tmp_path).read_bytes() == report.data


@pytest.mark.parametrize(
    ("choice", "options"),
    [("To keep", {}), ("For estimates", {"design": True}), ("To train", {"for_training": True})],
)
def test_an_export_is_that_of_python(visitor, campaign, tmp_path, choice, options):
    page = visitor.open(URL + "export").fill({choice: True, "Format": "parquet"})
    path = page.click("Write the file").download("Download", tmp_path)
    assert_frame_equal(pl.read_parquet(path), campaign.export("polars", **options))


@pytest.mark.parametrize("target", ["ill", "age"])
def test_predictions_are_those_of_the_command(visitor, run, root, table, truth, tmp_path, target):
    Campaign(table, target, "id").save(root / "trial.askwise")
    answer(root / "trial.askwise", truth)
    page = visitor.open(URL + "predictions").follow("Train a model")
    page = page.fill(QUICK).click("Train the model")
    assert "Trained on 120 records" in page.text
    new = truth[:15].drop(target, "scan")
    page = page.follow("Predict for").fill({"New records": csv(new), "Save the": "csv"})
    page = page.click("Predict")
    assert "'scan'" in page.mistake("New records")
    ours = page.click("leave it blank").download("Download", tmp_path)
    new.write_csv(tmp_path / "new.csv")
    theirs = tmp_path / "theirs.csv"
    run("predict", root / "trial.model", tmp_path / "new.csv", "--blank-absent", "-o", theirs)
    assert ours.read_bytes() == theirs.read_bytes()


def test_a_threshold_is_for_the_class_that_was_chosen(visitor, study, table, tmp_path):
    page = visitor.open(URL + "model").fill(QUICK).click("Train the model")
    assert "The positives are the records of the class yes" in page.text
    page = page.follow("Predict for")
    page = page.fill({"New records": csv(table), "Save the": "csv", "Threshold": "0.05"})
    page = page.click("Predict")
    assert "Choose the class" in page.mistake("Class to flag")
    for name in ("yes", "no"):
        done = page.fill({"Class to flag": name}).click("Predict")
        assert set(pl.read_csv(done.download("Download", tmp_path))["prediction"]) == {name}
