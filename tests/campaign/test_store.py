import pickle
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from askwise import AskwiseError, Campaign
from askwise.campaign import StaleCampaignError, store
from askwise.data import Column


@pytest.fixture
def path(tmp_path, gappy):
    campaign = Campaign(gappy, "y", "id")
    campaign.plan(rows=3, strategy="random")
    campaign.attachments["note"] = {"gain": 1.5}
    campaign.save(tmp_path / "a #1?.askwise")
    return tmp_path / "a #1?.askwise"


def execute(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        return database.execute(statement).fetchall()


def test_a_loaded_campaign_goes_on_as_the_original_would(tmp_path, truth, gappy, monkeypatch):
    monkeypatch.setattr(store, "_PIECE_BYTES", 100)
    campaign = Campaign(gappy, "y", "id", {"size": 2, "*": 1})
    campaign.record(truth.filter(truth["id"].is_in(campaign.plan(rows=5).ids)))
    campaign.save(tmp_path / "study.askwise")
    loaded, copied = Campaign.load(tmp_path / "study.askwise"), pickle.loads(pickle.dumps(campaign))
    assert loaded.status() == campaign.status()
    assert loaded.settings == campaign.settings
    assert loaded.plan(budget=9) == copied.plan(budget=9) == campaign.plan(budget=9)
    for ours, theirs in zip(campaign.evidence().rounds, loaded.evidence().rounds, strict=True):
        np.testing.assert_array_equal(ours.probabilities, theirs.probabilities)


def test_saving_only_adds(path):
    before = execute(path, "SELECT * FROM ledger")
    campaign = Campaign.load(path)
    for step in (campaign.undo, lambda: campaign.amend(budget=5), lambda: None):
        step()
        campaign.save(path)
    after = execute(path, "SELECT * FROM ledger")
    assert (after[:2], len(after)) == (before, 4)


def test_the_second_of_two_savers_is_refused(path):
    first, second, reader = (Campaign.load(path) for _ in range(3))
    first.close()
    first.save(path)
    second.undo()
    for late in (second, reader):
        with pytest.raises(StaleCampaignError, match="Someone else"):
            late.save(path)
    reader.attachments["other"] = [1]
    reader.save(path)
    assert Campaign.load(path).status() == first.status()
    assert Campaign.load(path).attachments == {"note": {"gain": 1.5}, "other": [1]}


def test_no_other_file_is_replaced_unless_told(path, truth):
    campaign, text = Campaign(truth, "y", "id"), path.with_name("table.csv")
    text.write_text("a,b\n1,2\n")
    for target, message in ((path, "another campaign"), (text, "not an askwise campaign")):
        before = target.read_bytes()
        with pytest.raises(AskwiseError, match=message):
            campaign.save(target)
        assert target.read_bytes() == before
    campaign.save(path, overwrite=True)
    assert Campaign.load(path).table.equals(truth)


def test_an_interrupted_save_adds_nothing(path, monkeypatch):
    campaign, pack = Campaign.load(path), store.pack
    before = campaign.status()
    campaign.close()
    campaign.amend(budget=5)

    def pack_only_the_first(event):
        if "budget" in str(event):
            raise KeyboardInterrupt
        return pack(event)

    monkeypatch.setattr(store, "pack", pack_only_the_first)
    with pytest.raises(KeyboardInterrupt):
        campaign.save(path)
    assert Campaign.load(path).status() == before


def test_a_locked_file_is_reported(path, monkeypatch):
    monkeypatch.setattr(store, "_WAIT_SECONDS", 0)
    with closing(sqlite3.connect(path, isolation_level=None)) as other:
        other.execute("BEGIN EXCLUSIVE")
        with pytest.raises(AskwiseError, match="Another program"):
            Campaign.load(path)


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("PRAGMA user_version = 3", "newer askwise"),
        ("PRAGMA application_id = 0", "not an askwise campaign"),
        ("DELETE FROM ledger WHERE entry = 1", "damaged"),
        ("DELETE FROM parts WHERE entry = 1", "damaged"),
        ("UPDATE ledger SET event = replace(event, 'random', 'mdis')", "damaged"),
        ("UPDATE attachments SET content = '1'", "damaged"),
        ("CREATE VIEW extra AS SELECT 1", "damaged"),
    ],
)
def test_an_edited_file_is_refused(path, statement, message):
    execute(path, statement)
    with pytest.raises(AskwiseError, match=message):
        Campaign.load(path)


def test_a_ledger_that_makes_no_sense_is_refused_despite_its_checksums(path):
    (start, _), _ = store.read_file(path)
    unreadable = replace(
        start.event.source, columns=dict.fromkeys(start.event.source.columns, b"?")
    )
    store.write_file(path, [replace(start, event=replace(start.event, source=unreadable))], {})
    with pytest.raises(AskwiseError, match="damaged"):
        Campaign.load(path)


@pytest.mark.parametrize("content", [b"", b"id,x\n1,2\n" * 99, b"PK\x03\x04" + bytes(999)])
def test_a_foreign_file_is_refused(tmp_path, content):
    with pytest.raises(AskwiseError, match="no campaign file"):
        Campaign.load(tmp_path / "other")
    (tmp_path / "other").write_bytes(content)
    with pytest.raises(AskwiseError, match="not an askwise campaign"):
        Campaign.load(tmp_path / "other")


def test_a_damaged_file_is_refused_or_unharmed(path):
    def contents():
        ledger, attachments = store.read_file(path)
        return [(entry.at, entry.stamp, store.pack(entry.event)) for entry in ledger], attachments

    original, whole = np.fromfile(path, np.uint8), contents()
    rng, used, refused = np.random.default_rng(0), np.flatnonzero(original), 0
    for attempt in range(200):
        damaged = original[: rng.integers(len(original))] if attempt % 10 == 0 else original.copy()
        if attempt % 10:  # half of these hit a page's header
            header = rng.choice(used) // 4096 * 4096 + rng.integers(16)
            damaged[header if attempt % 2 else rng.choice(used)] ^= 1 << int(rng.integers(8))
        damaged.tofile(path)
        try:
            assert contents() == whole
        except AskwiseError:
            refused += 1
    assert refused > 100


def test_a_file_on_a_network_drive_opens(path, monkeypatch):
    """There a file's URI names a server, which SQLite refuses."""
    monkeypatch.setattr(Path, "as_uri", lambda file: f"file://server{file}")
    campaign = Campaign.load(f"/{path}")
    campaign.amend(budget=5)
    campaign.save(f"/{path}")
    assert Campaign.load(path).settings.budget == 5


def test_a_load_parses_no_cell(tmp_path, monkeypatch):
    path = tmp_path / "study.askwise"
    campaign = Campaign({"id": list("abc"), "x": ["1,5", "2", None], "y": list("pqp")}, "y", "id")
    campaign.refresh({"id": ["d"], "x": ["3,5"], "y": ["q"]})
    campaign.amend(categorical="x")
    campaign.save(path)
    monkeypatch.delattr(Column, "read")
    loaded = Campaign.load(path).evidence()
    np.testing.assert_array_equal(loaded.X, campaign.evidence().X)
    assert loaded.y.tolist() == [0, 1, 0, 1]


def test_a_file_that_a_database_browser_has_analysed_still_opens(path):
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.execute("ANALYZE")
    assert Campaign.load(path).attachments["note"] == {"gain": 1.5}


def test_the_write_ahead_log_of_a_replaced_file_is_not_played_back(path, gappy):
    log = Path(f"{path}-wal")
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("DELETE FROM parts")
        left_by_a_crash = log.read_bytes()
    log.write_bytes(left_by_a_crash)
    Campaign(gappy, "y", "id").save(path, overwrite=True)
    assert not Campaign.load(path).attachments
