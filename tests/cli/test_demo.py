import polars as pl
from sklearn.metrics import log_loss

from askwise import Campaign


def test_the_demo_leaves_a_finished_loop(demo_folder):
    status = Campaign.load(demo_folder / "study.askwise").status()
    assert len(status.rounds) == 3 and 2400 < status.spent <= 2500
    assert all(round.answered == round.planned for round in status.rounds)
    assert status.rounds[2].planned > 10  # whole records cost 50
    assert {"round3.xlsx", "round3_filled.xlsx"} <= {path.name for path in demo_folder.iterdir()}


def test_its_model_beats_buying_nothing(demo, demo_folder):
    truth = pl.read_csv(demo_folder / "new_patients.csv")
    scored = pl.read_csv(demo_folder / "predictions.csv")
    measured = log_loss(truth["diagnosis"], scored["probability_malignant"])
    assert measured < demo["outcomes"]["nothing"][0]["log_loss"]


def test_it_leaves_a_used_folder_alone(run, tmp_path):
    (tmp_path / "patients.csv").write_text("mine")
    result = run("demo", tmp_path)
    assert result.code == 2
    assert (tmp_path / "patients.csv").read_text() == "mine"
