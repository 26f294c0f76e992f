import polars as pl
import pytest
from sklearn.metrics import log_loss

from askwise import Campaign


def test_the_demo_leaves_a_finished_loop(demo_folder):
    status = Campaign.load(demo_folder / "study.askwise").status()
    assert [round.answered for round in status.rounds] == [20, 20, 20]
    assert {"round3.xlsx", "round3_filled.xlsx"} <= {path.name for path in demo_folder.iterdir()}


def test_its_figures_are_those_of_its_predictions(demo, demo_folder):
    truth = pl.read_csv(demo_folder / "new_patients.csv")
    scored = pl.read_csv(demo_folder / "predictions.csv")
    measured = log_loss(truth["diagnosis"], scored["probability_malignant"])
    assert demo["outcomes"]["surprise"][0]["log_loss"] == pytest.approx(measured, abs=1e-3)
    assert measured < demo["outcomes"]["nothing"][0]["log_loss"]


def test_it_leaves_a_used_folder_alone(run, tmp_path):
    (tmp_path / "patients.csv").write_text("mine")
    result = run("demo", tmp_path)
    assert result.code == 2
    assert (tmp_path / "patients.csv").read_text() == "mine"
