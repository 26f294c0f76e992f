import shutil
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from askwise import Campaign, LearnPPMFClassifier, load_model, read_table, write_table
from tests.weather import blanked, weather

TABLE = weather(120)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def train(run):
    def train(table, *options):
        write_table(table, "days.csv")
        usual = "--target", "day", "--id", "station", "--effort", 0.1, "--force"
        return run("train", "days.csv", "-o", "day.model", *usual, *options)

    return train


@pytest.fixture
def campaign():
    campaign = Campaign(blanked(weather(200), "temp"), "day", "station", random_state=3)
    asked = campaign.plan(rows=80).ids
    campaign.record(weather(200).filter(pl.col("station").is_in(asked)).select("station", "temp"))
    campaign.save("study.askwise")
    return campaign


def test_the_estimate_stands_beside_guessing_and_falls_with_more_gaps(train):
    out = train(TABLE).out
    share = f"{(TABLE['day'] == 'mild').mean():.1%}"
    assert next(line for line in out.splitlines() if line.startswith("accuracy")).endswith(share)
    for words in ("90% intervals", "commonest class", "50%", "Predicting hot", "askwise predict"):
        assert words in out


def test_a_split_in_time_is_said_and_its_calibration_drawn(train, folder):
    dated = TABLE.with_columns(seen=(pl.int_range(120) * 7 % 120 + 19000).cast(pl.Date))
    out = train(dated, "--split-by", "seen", "--calibration-plot", "plot.svg").out
    assert "latest 24 rows by seen" in out
    assert "Calibration: the probabilities of hot" in out
    assert "<svg" in (folder / "plot.svg").read_text()
    assert train(dated, "--calibration-plot", "plot.doc").code == 2


def test_rare_classes_line_up_and_unlabelled_rows_are_counted(run, train):
    labels = ["low"] * 15 + ["high"] * 14 + ["odd"] + [None] * 4
    table = weather(34).sort("temp").with_columns(day=pl.Series(labels))
    result = train(table, "--json").json
    assert (result["rows"], result["unlabelled"]) == (30, 4)
    assert run("predict", "day.model", "days.csv", "-o", "out.csv").code == 0
    chances = pl.read_csv("out.csv").select(
        "probability_high", "probability_low", "probability_odd"
    )
    assert chances.to_numpy().argmax(axis=1)[[0, 28]].tolist() == [1, 0]
    np.testing.assert_allclose(chances.sum_horizontal(), 1)


def test_the_model_remembers_how_to_read_a_table(run, folder):
    table = TABLE.with_columns(pl.col("sky").replace("red", "дым"))
    (folder / "days.csv").write_text(table.write_csv(), "cp1251")
    options = "--encoding", "cp1251", "--missing", -999, "--range", "wind=0:30", "--ignore", "feels"
    usual = "--target", "day", "--id", "station", "--effort", 0.1, "--positive", "mild"
    assert run("train", "days.csv", "-o", "day.model", *usual, *options).code == 0
    (folder / "new.csv").write_text("sky,wind,temp,station\n" + "дым,99,-999,007\n", "cp1251")
    result = run("predict", "day.model", "new.csv", "-o", "out.csv", "--threshold", 0)
    scored = read_table("out.csv").select("station", "prediction", "missing_inputs")
    assert scored.rows() == [("007", "mild", "2")]
    assert "out of range" in result.err
    (folder / "new.csv").write_text("sky,wind\nred,3\n")
    assert "read with encoding 'cp1251'" in run("predict", "day.model", "new.csv", "-o", "-").err


def test_the_model_file_holds_no_ids(train):
    train(TABLE.with_columns(station="secret" + pl.col("station")))
    with zipfile.ZipFile("day.model") as archive:
        assert not any(b"secret" in archive.read(name) for name in archive.namelist())


def test_the_same_seed_gives_the_same_file(train, folder):
    files = []
    for seed in (1, 1, 2):
        assert train(TABLE, "--seed", seed).code == 0
        files.append((folder / "day.model").read_bytes())
    assert files[0] == files[1] != files[2]


def test_empty_and_id_like_columns_do_no_harm(run, train):
    table = TABLE.with_columns(note=pl.lit(None, pl.String), sku="sku" + pl.col("station"))
    result = train(table, "--json")
    assert result.json["left_out"] == {"sku": "looks like an ID"}
    assert "'sku'" in result.err
    write_table(TABLE, "new.csv")
    assert run("predict", "day.model", "new.csv", "-o", "out.csv", "--json").json["with_gaps"] == 0


def test_a_bad_cell_is_named_by_its_line_though_unlabelled_rows_were_skipped(train, folder):
    table = TABLE.with_columns(TABLE["day"].scatter([0, 1], None), TABLE["wind"].scatter(9, np.inf))
    result = train(table)
    assert result.code == 2
    assert "days.csv, line 11, column 'wind'" in result.err
    assert not (folder / "day.model").exists()


def test_learnpp_is_saved_and_a_poor_fit_is_said(run):
    write_table(TABLE.drop("feels", "station"), "days.csv")
    result = run("train", "days.csv", "--target", "day", "--model", "learnpp", "-o", "day.model")
    assert "Warning" in result.err
    assert "temp" in result.err
    assert isinstance(load_model("day.model"), LearnPPMFClassifier)


def test_a_campaign_gives_its_corrected_model_and_the_figure_of_status(run, campaign):
    result = run("train", "study.askwise", "-o", "day.model", "--json").json
    np.testing.assert_allclose(
        load_model("day.model").predict_proba(TABLE), campaign.fit().predict_proba(TABLE)
    )
    assert not any("temp" in finding for finding in result["findings"])  # it was bought by label
    advice = run("status", "study.askwise", "--json").json["advice"]
    assert result["estimate"]["model"][advice["metric"]] == pytest.approx(advice["quality"])
    write_table(TABLE, "new.csv")
    scored = run("predict", "day.model", "new.csv", "-o", "-", "--threshold", 0.3)
    assert scored.out.startswith("station,prediction")


def test_only_the_export_for_training_trains(train, campaign):
    result = train(campaign.export(for_training=True), "--json").json
    assert result["columns"] == ["temp", "feels", "wind", "sky"]
    assert "askwise_weight" in result["notes"][0]
    refused = train(campaign.export())
    assert refused.code == 2
    assert "Train on the campaign" in refused.err


@pytest.mark.parametrize("source", ["days.csv", "study.askwise"])
def test_the_model_file_holds_no_text_that_few_persons_share(run, source):
    row = pl.int_range(120)
    notes = pl.when(row % 3 > 0).then(pl.lit("ok")).otherwise(pl.format("secret {}", row))
    table = TABLE.with_columns(
        note=pl.when(row < 6).then(pl.lit("secret of one person")).otherwise(notes),
        person=pl.when(row < 6).then(0).otherwise(row),
    )
    write_table(table, "days.csv")
    roles = "--target", "day", "--id", "station", "--group", "person"
    assert run("start", "days.csv", *roles, "-o", "study.askwise").code == 0
    options = roles if source == "days.csv" else ()
    assert run("train", source, *options, "--effort", 0.1, "-o", "day.model").code == 0
    with zipfile.ZipFile("day.model") as archive:
        assert not any(b"secret" in archive.read(name) for name in archive.namelist())


def test_persons_with_random_labels_are_not_learnt(run, train):
    rng = np.random.default_rng(0)
    persons = pl.DataFrame(rng.normal(size=(100, 6))).with_columns(
        person=pl.format("p{}", pl.int_range(100)), day=rng.choice(["hot", "mild"], 100)
    )
    visits = pl.concat([persons] * 5).with_columns(wind=rng.normal(size=500))
    visits = visits.with_row_index("station")
    assert "--group person" in train(visits).err
    assert (
        train(visits, "--group", "person", "--json").json["estimate"]["model"]["accuracy"]["value"]
        < 0.62
    )


def test_what_inspect_finds_and_unused_columns_are_said(train):
    leak = pl.when(pl.col("day") == "hot").then(1).otherwise(30) + pl.col("wind")
    table = TABLE.drop("temp", "feels").with_columns(follow_up=leak, lab=pl.lit(None, pl.Float64))
    result = train(table)
    assert "follow_up" in result.err
    assert "Unused, since no training row has a value: 'lab'" in result.out


def test_a_number_is_trained_and_predicted_with_intervals_and_reasons(run):
    write_table(TABLE.drop("day"), "days.csv")
    options = "--target", "temp", "--id", "station", "--effort", 0.1
    out = run("train", "days.csv", *options, "-o", "temp.model").out
    assert "The task is regression" in out
    assert "RMSE" in out
    assert run("predict", "temp.model", "days.csv", "-o", "out.csv", "--reasons").code == 0
    scored = pl.read_csv("out.csv")
    assert TABLE["temp"].is_between(scored["low"], scored["high"]).mean() > 0.85
    assert (scored["reason_1"] == "feels").mean() > 0.8


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["days.csv"], "--target"),
        (["absent.csv", "--target", "day"], "absent.csv"),
        (["days.csv", "--target", "dya"], "days.csv has no column 'dya'. Did you mean 'day'?"),
        (["days.csv", "--target", "day", "--effort", 0], "effort"),
        (["days.csv", "--target", "day", "--seed", -1], "seed"),
        (["days.csv", "--target", "day", "--model", "learnpp", "--effort", 2], "--effort"),
        (["study.askwise", "--ignore", "wind"], "is a campaign"),
    ],
)
def test_a_mistake_exits_with_one_message(run, folder, arguments, message):
    write_table(TABLE, "days.csv")
    Campaign(TABLE, "day", "station").save("study.askwise")
    result = run("train", *arguments, "-o", "day.model")
    assert (result.code, result.out) == (2, "")
    assert message in result.err
    assert not (folder / "day.model").exists()


@pytest.mark.parametrize("name", ["fractions", "messy"])
@pytest.mark.parametrize("options", [("--effort", 0.1), ("--model", "learnpp")], ids=str)
def test_a_released_campaign_trains_on_its_stored_values(run, name, options):
    study = Path(__file__).parents[1] / "campaign" / "released" / f"{name}.askwise"
    result = run("train", shutil.copy(study, "."), *options, "-o", "old.model", "--json").json
    assert result["rows"] == len(Campaign.load(study.name).labelled)
    assert load_model("old.model").encoder_.names == Campaign.load(study.name).features
