import json

import numpy as np
import polars as pl
import pytest

from askwise import AskwiseWarning, Campaign, Schema, inspect_table
from askwise.cli import main
from askwise.data.screening import find_counters

ROWS = np.arange(200)
SHUFFLED = np.random.default_rng(0).permutation(200)
COUNTERS = {
    "from one": ROWS + 1,
    "falling": 5000 - ROWS,
    "as floats": ROWS + 1001.0,
    "as text": [f"{n + 900:,}" for n in ROWS],
    "with a blank": [None, *range(199)],
    "rows dropped": np.sort(SHUFFLED[:150]),
    "a block per class": ROWS + 9000 * (ROWS >= 100),
    "two files joined": np.r_[ROWS[:120], ROWS[:80]],
}
MEASUREMENTS = {
    "income": SHUFFLED * 317 + 20_000,
    "sorted income": ROWS * 317 + 20_000,
    "sorted age": np.sort(SHUFFLED % 60 + 18),
    "rank": SHUFFLED + 1,
    "halves": ROWS + 0.5,
    "a tiny table's dose": ROWS[:12] + 1,
}


def counters(**columns):
    return find_counters(pl.DataFrame(columns), Schema(decimal="."), ())


@pytest.mark.parametrize("cells", COUNTERS.values(), ids=COUNTERS)
def test_a_counter_is_found(cells):
    assert counters(first=np.zeros(len(cells)), n=cells) == ["n"]


@pytest.mark.parametrize("cells", MEASUREMENTS.values(), ids=MEASUREMENTS)
def test_a_measurement_is_no_counter(cells):
    assert counters(first=np.zeros(len(cells)), n=cells) == []


def test_hours_are_kept_in_the_first_column_too():
    assert counters(hour=ROWS % 24) == []


def test_a_shuffled_counter_is_found_in_the_first_column():
    assert counters(askwise_id=ROWS, n=SHUFFLED, rank=SHUFFLED[::-1]) == ["n"]


@pytest.fixture
def sorted_by_label():
    noise = np.random.default_rng(1).normal(size=200)
    return pl.DataFrame({"patient": ROWS + 1001, "noise": noise, "y": ROWS // 100})


def test_a_campaign_leaves_a_counter_out_unless_it_is_wanted(sorted_by_label):
    def features(table=sorted_by_label, **options):
        return Campaign(table, -1, **options).evidence().encoder.names

    with pytest.warns(AskwiseWarning, match="numbering the rows.*'patient'.*keep="):
        assert features() == ["noise"]
    assert features(schema={"keep": "Patient"}) == features(ask="patient") == ["patient", "noise"]
    assert features(sorted_by_label.to_numpy()) == ["x0", "x1"]
    named = sorted_by_label.rename({"patient": "patient_id"})
    assert features(named, schema={"keep": "patient_id"}) == ["patient_id", "noise"]
    assert not inspect_table(named, schema={"keep": "patient_id"}).findings


def test_train_is_not_fooled_by_a_counter(sorted_by_label, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    sorted_by_label.write_csv("table.csv")
    command = ["train", "table.csv", "--target=y", "--effort=0.1", "--json", "--force", "-o", "m"]
    main(command)
    said = capsys.readouterr()
    assert json.loads(said.out)["columns"] == ["noise"]
    assert "numbering the rows" in said.err
    sorted_by_label.drop("patient").write_csv("new.csv")
    assert main(["predict", "m", "new.csv", "-o", "scored.csv"]) == 0
    capsys.readouterr()
    main([*command, "--keep=patient"])
    assert json.loads(capsys.readouterr().out)["columns"] == ["patient", "noise"]
