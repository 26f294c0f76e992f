"""Withdrawn records are not used, and erased ones leave no trace in the file."""

import io
import json
import shutil
import sqlite3
import zlib
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

from askwise import AskwiseError, AskwiseWarning, Campaign, write_table
from askwise.campaign import StaleCampaignError

pytestmark = pytest.mark.filterwarnings("ignore::askwise.AskwiseWarning")
SECRET = 987.654321


def contents(path):
    """All that can be read from a file: its bytes, and the text of every part unpacked."""
    found = [path.read_bytes().decode("latin-1")]
    with closing(sqlite3.connect(path)) as database:
        for (part,) in database.execute("SELECT content FROM parts"):
            if part.startswith(b"PAR1"):
                # pyarrow shows a column's whole dictionary, also the entries that no cell uses.
                cells = pd.read_parquet(io.BytesIO(part))["cells"]
                found += map(str, [*cells, *getattr(cells.dtype, "categories", ())])
            else:
                found.append(str(np.load(io.BytesIO(zlib.decompress(part))).tolist()))
    return "\n".join(found).lower()


def people(kind):
    """R3 has "secret" or 987.654321 in every place that can hold one."""
    own = np.arange(24) == 3
    table = pd.DataFrame(
        {
            "id": [f"R{n}" for n in range(24)],
            "phone": np.where(own, "secret phone", "555"),
            "size": np.where(own, SECRET, np.arange(24) * 7 % 11 + 0.5),
            "zip": np.where(own, SECRET, [10, 20] * 12),
            "age": np.where(own, SECRET, np.arange(24) * 5 % 13 + 20),
            "job": pd.Categorical(np.where(own, "a secret job", ["cook", "nurse", "vet"] * 8)),
            "note": None,
            "lab": np.nan,
            "y": np.where(own, "secret class", ["p", "q"] * 12),
        }
    ).set_axis(np.where(own, "secret name", [f"name {n}" for n in range(24)]))
    if kind == "polars":
        return pl.from_pandas(table).cast({"job": pl.Enum(table["job"].cat.categories.tolist())})
    if kind == "file":
        table.to_csv("people.csv", index=False)
        return "people.csv"
    return table


def run_study(kind):
    schema = {"ranges": {"age": (0, 120)}}
    campaign = Campaign(people(kind), "y", "id", {"*": 2}, show="phone", schema=schema)
    campaign.plan(rows=24, strategy="surprise")
    answers = {"id": ["R3", "R4"], "note": ["secret note", "fine"], "lab": ["<987.654321", "<2"]}
    campaign.record(answers | {"comments": ["secret comment", "call later"]}, by="Ann")
    campaign.record({"id": ["R3"], "note": ["secret slip"]}, overwrite=True)
    campaign.undo()
    campaign.record({"id": ["R3"], "note": ["second secret"], "size": [1.0]}, overwrite=True)
    campaign.amend(categorical=["zip", "age"])
    campaign.record({"id": ["R5"], "note": ["later"], "zip": ["30"]}, overwrite=True)
    newer = {"id": ["R3", "N1", "N2"], "phone": ["secret 2", "secret 3", "556"], "y": [None, *"pq"]}
    campaign.refresh(newer | {"job": [None, "new secret", "pilot"]}, overwrite=True)
    campaign.attachments["kept"] = "secret attachment " * 999
    return campaign


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path / "study.askwise"


@pytest.mark.parametrize("kind", ["pandas", "polars", "file"])
def test_nothing_of_an_erased_record_is_left(path, kind):
    campaign = run_study(kind)
    campaign.save(path)
    with closing(sqlite3.connect(path, isolation_level=None)) as other:  # leaves free pages
        other.executescript(
            "PRAGMA secure_delete = OFF; CREATE TABLE t AS SELECT * FROM attachments; DROP TABLE t"
        )
    before, table = campaign.status(), campaign.export("polars")
    assert "second secret" in contents(path)
    assert str(SECRET) in contents(path)

    assert campaign.forget(["R3", "n1"]) == 2
    campaign.save(path)
    assert "secret" not in contents(path)
    assert str(SECRET) not in contents(path)
    assert [each.name for each in path.parent.glob("study*")] == [path.name]

    loaded = Campaign.load(path)
    others = table.filter(~pl.col("id").is_in(["R3", "N1"]))
    assert loaded.export("polars").rows() == others.rows()
    after = loaded.status()
    assert (after.spent, after.callers[0].spent) == (before.spent, before.callers[0].spent)
    assert [step.action for step in after.history[:-1]] == [s.action for s in before.history]
    assert (after.records["withdrawn"], list(after.classes)) == (2, ["p", "q"])
    assert loaded.column("phone")[3] is None


def test_an_erasure_is_final(path):
    campaign = run_study("pandas")
    campaign.save(path)
    stale = Campaign.load(path)
    campaign.forget("R3")
    campaign.save(path)
    stale.attachments["again"] = "secret"
    for overwrite in (False, True):
        with pytest.raises(StaleCampaignError, match="erased"):
            stale.save(path, overwrite)
    with pytest.raises(AskwiseError, match="Neither it nor"):
        campaign.undo()
    campaign.refresh(people("pandas"), overwrite=True)
    again = {"id": ["r3"], "note": ["secret"], "status": ["active"], "comments": ["secret"]}
    assert not campaign.record(again, overwrite=True).changed
    assert campaign.forget("R3") == 0
    campaign.close()
    assert "R3" not in campaign.plan(rows=99, retry=["unknown", "unreachable"]).ids
    campaign.save(path)
    assert "secret" not in contents(path).replace("secret 3", "").replace("new secret", "")


def test_a_record_that_only_an_undone_refresh_holds_can_be_erased(path, gappy):
    campaign, newer = Campaign(gappy, "y", "id"), {"id": ["N"], "colour": ["secret"], "y": ["big"]}
    campaign.refresh(newer)
    campaign.undo()
    assert campaign.forget("N") == 1
    assert campaign.refresh(newer).new_rows == 0
    campaign.save(path)
    assert "secret" not in contents(path)


def test_a_number_to_predict_goes_from_the_edges_of_its_bins_too(path, gappy, truth):
    prices = np.append(np.arange(39) * 52.5, SECRET)
    campaign = Campaign(gappy.with_columns(y=prices), "y", "id")
    campaign.record(truth.drop("y").filter(pl.col("id").is_in(campaign.plan(rows=10).ids)))
    assert campaign.evidence().target.edges == (SECRET,)
    before = campaign.design()["probability"][:39]
    campaign.forget("R39")
    campaign.save(path)
    assert "987.65" not in contents(path)
    np.testing.assert_allclose(Campaign.load(path).design()["probability"], before)


def test_a_withdrawal_on_an_old_sheet_takes_the_record_off_the_new_one(gappy):
    campaign = Campaign(gappy, "y", "id")
    old = campaign.plan(rows=30, strategy="random").sheets()[0].cells
    campaign.close()
    new = campaign.plan(rows=30, strategy="random")
    campaign.record(old.head(1).with_columns(status=pl.lit("withdrawn")))
    assert set(old["id"]) - set(new.sheets()[0].cells["id"]) == {old["id"][0]}


def test_too_little_may_be_left_to_learn_from(gappy):
    campaign = Campaign(gappy, "y", "id")
    campaign.forget(gappy.filter(y="big")["id"])
    with pytest.raises(AskwiseError, match="only one class"):
        campaign.fit()
    campaign.forget(gappy["id"])
    with pytest.raises(AskwiseError, match="has been withdrawn"):
        campaign.plan(rows=1)
    assert campaign.export().is_empty()


def test_an_unknown_id_erases_nothing(gappy):
    campaign = Campaign(gappy, "y", "id")
    with pytest.raises(AskwiseError, match="no record 'R99'"):
        campaign.forget(["R01", "R99"])
    assert campaign.table.equals(gappy)


def test_an_erased_record_is_no_longer_awaited(gappy):
    campaign = Campaign(gappy, "y", "id")
    plan = campaign.plan(rows=3, strategy="random")
    campaign.forget(plan.ids[0])
    assert (campaign.status().committed, campaign.status().spent) == (2, 0)
    assert plan.sheets()[0].cells["id"].to_list() == plan.ids[1:]


def test_the_rest_of_a_group_is_pointed_out(gappy):
    campaign = Campaign(gappy.with_columns(person=pl.int_range(40) // 2), "y", "id", group="person")
    with pytest.warns(AskwiseWarning, match="keep their values: 'R05'"):
        campaign.forget("R04")


def test_a_released_file_can_be_erased_from(path):
    folder = Path(__file__).with_name("released")
    shutil.copy(folder / "messy.askwise", path)
    campaign = Campaign.load(path)
    campaign.forget(["0003", "0089"])
    campaign.save(path)
    assert not any(word in contents(path) for word in ("555-0103", "teal", "3 or more", "777-0089"))
    expected = pl.DataFrame(
        {
            k: v
            for k, v in json.loads((folder / "messy.json").read_text())["table"].items()
            if k[0] != "("
        }
    )
    found = Campaign.load(path).export().drop("askwise_status").fill_null("None")
    assert found.equals(expected.filter(~pl.col("id").is_in(["0003", "0089"])))


@pytest.mark.parametrize("target", ["y", "age"])
def test_a_withdrawn_record_is_left_out_until_it_is_reinstated(gappy, truth, target):
    campaign = Campaign(gappy, target, "id", task=None if target == "y" else "regression")
    ids = campaign.plan(rows=10).ids
    campaign.record(truth.filter(pl.col("id").is_in(ids)))
    campaign.record({"id": ids[:2], "status": ["withdrawn", "excluded"]})
    for frame in (campaign.export(), campaign.export(for_training=True), campaign.design()):
        assert set(gappy["id"]) - set(frame["id"]) == {ids[0]}
    assert set(campaign.answers()["id"]) == set(ids[1:])
    assert set(gappy["id"]) - set(campaign.ids.gather(campaign.evidence().rows)) == {ids[0]}
    assert len(campaign.plan(rows=5)) == 5
    campaign.record({"id": ids[:1], "status": ["active"]}, overwrite=True)
    assert len(campaign.export()) == len(campaign.evidence().y) == 40
    assert len(campaign.plan(rows=5)) == 5


def test_the_conditions_of_a_plan_and_the_span_of_dates_keep_nothing(tmp_path):
    table = people("pandas").assign(born=pd.to_datetime("2020-01-01"))
    table.loc["secret name", "born"] = pd.Timestamp("1931-07-19")
    campaign, path = Campaign(table, "y", "id"), tmp_path / "s.askwise"
    campaign.plan(rows=3, strategy="random", where={"job": ["cook", "a secret job"]})
    campaign.plan(strategy="random", quotas={"job": {"vet": 2, "a secret job": 0}})
    campaign.forget("R3")
    campaign.save(path)
    assert "secret" not in contents(path)
    assert ": 1931" not in contents(path)
    assert Campaign.load(path).plans[1].ids == campaign.plans[1].ids


@pytest.mark.parametrize("suffix", ["dta", "arff"])
def test_value_labels_that_were_made_from_the_cells_go_too(tmp_path, suffix):
    table = people("pandas").drop(columns=["note", "y"]).assign(y=[0, 1] * 12)
    table["phone"] = pd.Categorical(table.index)
    source, path = tmp_path / f"t.{suffix}", tmp_path / "s.askwise"
    if suffix == "dta":
        table.to_stata(source, write_index=False)
    else:
        write_table(pl.from_pandas(table), source)
    campaign = Campaign(source, "y", "id", show="phone")
    campaign.plan(rows=4, strategy="random", by="job", include="R3")
    campaign.amend(budget=99)
    others = campaign.table.filter(pl.col("id") != "R3")
    campaign.forget("R3")
    campaign.save(path)
    assert "secret" not in contents(path)
    assert Campaign.load(path).table.filter(pl.col("id") != "R3").rows() == others.rows()


@pytest.mark.parametrize("suffix", ["dta", "sav", "arff"])
def test_an_export_has_no_value_label_that_is_a_withdrawn_persons_own(tmp_path, suffix):
    table = people("pandas")[["id", "age", "lab"]].assign(y=[0, 1] * 12)
    table.assign(who=pd.Categorical(table.index)).to_stata(tmp_path / "t.dta", write_index=False)
    campaign, path = Campaign(tmp_path / "t.dta", "y", "id", show="who"), tmp_path / f"e.{suffix}"
    campaign.record({"id": ["R3"], "status": ["withdrawn"]})
    write_table(campaign.export(), path, codebook=campaign.codebook)
    assert b"secret" not in path.read_bytes()
    assert b"name 4" in path.read_bytes() or suffix == "arff"  # which holds the codes alone
