import json
import pickle
import zipfile

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression

from askwise import (
    AskwiseError,
    GapClassifier,
    GapRegressor,
    LearnPPMFClassifier,
    Schema,
    load_model,
    save_model,
)
from askwise.data import Codebook, Variable


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    return pl.DataFrame(
        {
            "level": rng.normal(size=120),
            "dose": rng.lognormal(size=120),
            "colour": rng.choice(["red", "blue", "grün"], 120),
            "empty": [None] * 120,
        }
    )


@pytest.fixture(scope="module")
def model(table):
    labels = np.where(table["level"] > 0, "high", "low")
    return GapClassifier(schema=Schema(missing=[-999])).fit(table, labels)


@pytest.fixture
def saved(model, tmp_path):
    save_model(model, tmp_path / "a.model")
    return tmp_path / "a.model"


def rewrite(path, change):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    change(parts)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)


def test_a_loaded_model_is_the_same_model(model, saved, table):
    loaded = load_model(saved)
    np.testing.assert_array_equal(loaded.predict_proba(table), model.predict_proba(table))
    assert loaded.get_params() == model.get_params()
    assert loaded.count_gaps({"level": -999, "dose": 1}).tolist() == [2]


def test_no_training_row_is_in_the_file(saved, table):
    with zipfile.ZipFile(saved) as archive:
        content = b"".join(map(archive.read, archive.namelist()))

    def held(value):
        spellings = (
            np.float64(value).tobytes(),
            np.float32(value).tobytes(),
            f"{value}"[:12].encode(),
        )
        return any(spelling in content for spelling in spellings)

    # A column's extremes and some cut points are there, but never both values of many rows.
    assert sum(held(level) and held(dose) for level, dose in table[:, :2].rows()) <= 2


def test_a_cut_or_altered_file_is_refused_or_unharmed(model, saved, table):
    whole, rng = saved.read_bytes(), np.random.default_rng(0)
    expected = model.predict_proba(table)
    for position in rng.integers(len(whole), size=20):
        altered = whole[:position] + bytes([whole[position] ^ 1]) + whole[position + 1 :]
        for content in (whole[:position], altered):
            saved.write_bytes(content)
            try:
                np.testing.assert_array_equal(load_model(saved).predict_proba(table), expected)
            except AskwiseError as error:
                assert "damaged" in str(error)


def test_a_pickle_is_not_opened(model, saved):
    saved.write_bytes(pickle.dumps(model))
    with pytest.raises(AskwiseError, match="not an askwise model"):
        load_model(saved)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"version": 99}, "newer askwise"),
        ({"model": {"object": ["Popen", {}]}}, "damaged"),
        ({"model": {"object": ["GapClassifier", {}]}}, "damaged"),
    ],
)
def test_a_strange_header_is_refused(saved, fields, message):
    def change(parts):
        parts["model.json"] = json.dumps(json.loads(parts["model.json"]) | fields)

    rewrite(saved, change)
    with pytest.raises(AskwiseError, match=message):
        load_model(saved)


@pytest.mark.parametrize(
    ("model", "message"), [(LogisticRegression(), "skops"), (GapClassifier(), "not been fitted")]
)
def test_what_cannot_be_saved_leaves_no_file(model, message, tmp_path):
    with pytest.raises(AskwiseError, match=message):
        save_model(model, tmp_path / "a.model")
    assert not list(tmp_path.iterdir())


@pytest.mark.filterwarnings("ignore:Categories that were not seen")
@pytest.mark.parametrize("model", [GapClassifier(0.1), GapRegressor(0.1), LearnPPMFClassifier()])
def test_no_text_of_fewer_than_five_people_is_in_the_file(model, tmp_path):
    notes = ["fine"] * 70 + [f"lives with cousin {n}" for n in range(20)] + ["one patient's"] * 30
    table = pl.DataFrame({"note": notes, "level": np.arange(120.0) % 17})
    labels = {"7": "The cousin's doctor"}
    codebook = Codebook({"doctor": Variable(choices=labels, role="identifier")})
    model.set_params(schema=Schema(codebook=codebook))
    model.fit(
        table.with_columns(doctor=7), np.arange(120) % 2, groups=np.minimum(np.arange(120), 90)
    )
    save_model(model, tmp_path / "a.model")
    with zipfile.ZipFile(tmp_path / "a.model") as archive:
        content = b"".join(map(archive.read, archive.namelist()))
    assert b"fine" in content and b"cousin" not in content and b"patient" not in content
    loaded, records = load_model(tmp_path / "a.model"), table.to_dicts()
    np.testing.assert_allclose(loaded.predict(records), model.predict(records))
