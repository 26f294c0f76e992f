"""Campaigns that a release saved must open as they were, and go on."""

import json
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from askwise import Campaign
from tests.campaign.released.save import observed

FOLDER = Path(__file__).with_name("released")


@pytest.mark.parametrize("name", ["messy", "pandas", "array"])
def test_it_opens_as_it_was_and_saves_again(tmp_path, name):
    expected = json.loads((FOLDER / f"{name}.json").read_text())
    path = Path(shutil.copy(FOLDER / f"{name}.askwise", tmp_path))
    campaign = Campaign.load(path)
    assert observed(campaign) == expected
    campaign.save(path)
    assert path.read_bytes() == (FOLDER / f"{name}.askwise").read_bytes()

    campaign.amend(budget=1e6)
    campaign.undo()
    campaign.save(path)
    found = observed(Campaign.load(path))
    assert [action for _, action, _ in found["history"][-2:]] == ["amend", "undo"]
    assert found | {"history": found["history"][:-2]} == expected


def test_a_sheet_that_was_out_comes_back(tmp_path):
    path = shutil.copy(FOLDER / "messy.askwise", tmp_path)
    campaign = Campaign.load(path)
    sheet = pl.read_csv(FOLDER / "messy-sheet.csv", separator=";", infer_schema=False)
    receipt = campaign.record(sheet.with_columns(pl.col("visit").fill_null("2024-06-30")).tail(3))
    assert (receipt.answered, receipt.cost, receipt.unplanned) == (3, 12, 0)
    assert len(campaign.plan(rows=4)) == 4
    campaign.save(path)
    assert Campaign.load(path).status() == campaign.status()


def test_every_step_can_still_be_undone():
    campaign = Campaign.load(FOLDER / "messy.askwise")
    for step in campaign.status().history[1:]:
        if not step.undone and step.action != "undo":
            campaign.undo()
    status = campaign.status()
    assert (status.rows, status.spent, status.budget) == (90, 0, 2000)
    assert sorted(status.classes) == ["Case", "NA", "control"]


def test_fractions_that_looked_like_thousands_stay_fractions():
    X = Campaign.load(FOLDER / "fractions.askwise").evidence().X
    assert X[:, [0, 1, 3]].tolist() == [
        [0.4, 2.375, 2.375],
        [2.375, 12.5, 1.25],
        [0.4, 2.375, 2.375],
    ]


def test_a_file_without_the_later_fields_opens_and_goes_on(tmp_path):
    path = shutil.copy(FOLDER / "small.askwise", tmp_path)
    campaign = Campaign.load(path)
    table, states, status = campaign.table, campaign.states, campaign.status()
    assert table["id"].tolist() == ["007", "7", "a", "b", "c", "d", "e"]
    np.testing.assert_array_equal(table["size"], [1.5, 2.5, np.nan, -9, np.nan, 2, 4])
    assert table["colour"].cat.categories.tolist() == ["red", "blue", "teal"]
    assert ("".join(table["phone"]), "".join(table["y"])) == ("1234589", "pqpqpqp")
    assert states.iloc[2, 2:].tolist() == ["refused", "answered", "answered", "not applicable"]
    assert states["status"][3] == "unreachable"
    assert (status.spent, status.committed, status.budget) == (14 + 15 + 5, 14, 200)
    actions = ["start", "plan", "merge", "merge", "undo", "refresh", "amend"]
    assert [step.action for step in status.history] == actions
    assert campaign.evidence().rounds[0].probabilities[:, 0].tolist() == [0, 1, 1, 1, 1, 0, 0]
    assert campaign.attachments == {"note": {"gain": 1.5}}
    # A sheet that was handed out then can still come back.
    assert campaign.record({"id": ["c"], "check": ["r1-vhfccx"], "size": [3]}).cost == 4
    campaign.save(path)
    assert Campaign.load(path).status().spent == 38


def test_a_class_named_na_outlasts_a_refresh():
    campaign = Campaign.load(FOLDER / "messy.askwise")
    settings, before = campaign.settings, campaign.status().classes
    campaign.refresh({settings.id_column: ["new"], settings.target: ["NA"]})
    assert campaign.status().classes == before | {"NA": before["NA"] + 1}
