import datetime as dt
import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from askwise import AskwiseError, AskwiseWarning, Campaign, Schema, inspect_table
from askwise.cli import main
from askwise.data import screen_table
from askwise.data.screening import find_counters
from askwise.notices import receiving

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
    return find_counters(pl.DataFrame(columns), Schema(decimal="."), (), np.empty(0, int))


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


def screened(table, schema=None, **roles):
    """The columns that are left out, and the notices."""
    with receiving((notices := []).append):
        schema = screen_table(table, schema or Schema(), target="y", **roles)
    return list(schema.ignore), notices


RISING = np.cumsum(np.random.default_rng(2).integers(1, 900, 200))
MOMENTS = [dt.datetime(2024, 3, 1) + dt.timedelta(minutes=int(n)) for n in RISING]
ORDERED = {
    "steps of ten": ROWS * 10,
    "record number": RISING + 50_000,
    "falling fractions": -RISING / 7,
    "entry time": MOMENTS,
    "entry time as text": [f"{moment:%d %b %Y %H:%M}" for moment in MOMENTS],
}


@pytest.mark.parametrize("cells", ORDERED.values(), ids=ORDERED)
@pytest.mark.parametrize(
    "y", [ROWS // 100, ROWS // 25 % 3, ROWS * 1.5], ids=["2", "runs", "number"]
)
def test_an_ordered_column_is_left_out_only_if_the_labels_come_in_runs(cells, y):
    table = pl.DataFrame({"age": SHUFFLED % 60, "entry": cells, "y": y})
    ignored, [notice] = screened(table)
    assert ignored == ["entry"]
    assert "'entry'" in notice.message
    assert screened(table.with_columns(y=y[SHUFFLED])) == ([], [])
    assert screened(table, Schema(keep="entry")) == ([], [])


def test_a_sorted_measurement_that_repeats_is_kept():
    assert screened({"loan": ROWS // 20 * 100, "y": ROWS // 100}) == ([], [])


def visits(name, y, n_visits=5, shuffle=True, spell=int):
    rng = np.random.default_rng(3)
    person = np.repeat(np.arange(len(y)), n_visits)
    table = pl.DataFrame(
        {
            "age": rng.integers(20, 80, len(y))[person],
            name: [spell(each) for each in person + 1000],
            "pulse": rng.normal(70, 9, len(person)),
            "y": y[person],
        }
    )
    return table.sample(fraction=1, shuffle=True, seed=0) if shuffle else table


COIN = np.random.default_rng(4).integers(2, size=100)
GROUPED = {
    "numbers": visits("who", COIN),
    "text": visits("who", COIN, spell="P{}".format),
    "one to three visits": visits("who", COIN, np.arange(100) % 3 + 1),
    "a rare label": visits("who", (np.arange(100) % 12 == 0).astype(int)),
    "numbered by label": visits("who", np.sort(COIN), shuffle=False),
    "a numeric target": visits("who", np.random.default_rng(5).normal(size=100)),
    "a few labels change": visits("who", COIN).with_columns(
        y=(pl.col("y") + (pl.int_range(500) % 25 == 0)) % 2
    ),
}


@pytest.mark.parametrize("table", GROUPED.values(), ids=GROUPED)
def test_persons_with_several_rows_stop_the_work(table):
    for schema in (Schema(), Schema(ignore="who")):
        with pytest.raises(AskwiseError, match=r"100 small groups by 'who'.*group='who'"):
            screened(table, schema)
    assert screened(table, group="who") == screened(table, Schema(keep="who")) == ([], [])
    assert ("who", "group") in [(f.column, f.topic) for f in inspect_table(table, "y").findings]


def test_a_strong_measurement_and_copied_rows_are_no_groups():
    rng = np.random.default_rng(6)
    score = rng.integers(150, size=600)
    noise = rng.normal(size=600)
    assert screened({"score": score, "noise": noise, "y": score + 5 * noise > 70}) == ([], [])
    copied = pl.concat([visits("who", COIN, 1)] * 3)
    assert screened(copied.drop("who").with_columns(pl.col("pulse") * 100 // 1)) == ([], [])


def test_a_class_with_one_row_is_named():
    _, [notice] = screened({"x": [1, 5, 2, 4, 3], "y": ["well", "ill", "well", "ill", "wel"]})
    assert "'wel'" in notice.message


def test_no_real_table_stops_or_loses_a_column(real_data):
    for path in sorted(real_data.rglob("*.csv.gz")):
        table = pl.read_csv(path, infer_schema=False).rename({"y": "Y"}, strict=False)
        table = table.rename({"target": "y"})
        assert screened(table) == ([], []), path.name


@pytest.mark.parametrize(
    "cells",
    [[None if n % 5 == 0 else 7 * n for n in range(200)], 10 * ROWS + SHUFFLED % 25],
    ids=["with blanks", "from two desks"],
)
def test_a_rough_counter_in_a_sorted_table_is_found(cells):
    frame = pl.DataFrame({"noise": SHUFFLED % 7, "k": cells})
    assert find_counters(frame, Schema(), [], ROWS // 100) == ["k"]
    assert find_counters(frame, Schema(), [], SHUFFLED % 2) == []


@pytest.mark.parametrize("form", ["{}.0", "${}", "{}%"])
def test_a_telling_measurement_is_no_group_however_it_is_written(form):
    rng = np.random.default_rng(0)
    ill = rng.random(400) < 0.5
    days = np.where(ill, rng.integers(1, 120, 400), rng.integers(300, 420, 400))
    table = {"days": [form.format(day) for day in days], "x": rng.random(400), "ill": ill}
    assert not screen_table(table, Schema(), target="ill").ignore


def test_a_dozen_named_subjects_are_groups():
    subject = np.arange(480) // 40
    table = {"subject": [f"s{n}" for n in subject], "x": np.arange(480) % 97, "ill": subject % 2}
    with pytest.raises(AskwiseError, match="12 small groups"):
        screen_table(table, Schema(), target="ill")


@pytest.mark.filterwarnings("ignore:Left out for looking like an ID")
@pytest.mark.parametrize("convert", [pa.Table.from_pandas, pa.RecordBatch.from_pandas])
def test_a_pandas_index_is_no_feature_in_arrow_either(convert):
    frame = pd.DataFrame({"x": SHUFFLED % 7, "y": ROWS // 100}).sample(frac=0.4, random_state=0)
    assert Campaign(convert(frame), "y").features == ["x"]
