"""Work on a campaign file that others use too."""

import os
from pathlib import Path

import pytest

from askwise import AskwiseError, Campaign
from askwise.campaign import CampaignFile, StaleCampaignError
from askwise.notices import notify, receiving


@pytest.fixture
def study(tmp_path, monkeypatch, gappy):
    monkeypatch.chdir(tmp_path)
    Campaign(gappy, "y", "id").save("study.askwise")
    return CampaignFile("study.askwise")


def refuse_to_replace(monkeypatch, name):
    """As Windows does while Excel has the file open."""
    replace = os.replace

    def refusing(source, target):
        if Path(target).name == name:
            raise PermissionError(13, "Access is denied")
        replace(source, target)

    monkeypatch.setattr(os, "replace", refusing)


def test_a_change_is_made_again_after_someone_elses_save(study):
    budgets, notices = [], []

    def change(campaign):
        budgets.append(campaign.settings.budget)
        if len(budgets) == 1:
            study.amend(budget=7)
        notify("test", "Once.")
        return campaign.amend(stop_asking="colour")

    with receiving(notices.append):
        study.update(change)
    settings = study.load().settings
    assert (budgets, len(notices)) == ([None, 7], 1)
    assert (settings.budget, settings.ask) == (7, ("size", "age"))


def test_nothing_is_saved_while_an_old_sheet_is_open(study, monkeypatch):
    study.plan("calls.csv", rows=4, split=2, strategy="random")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    refuse_to_replace(monkeypatch, "calls-2.csv")
    with pytest.raises(AskwiseError, match=r"(?i)close"):
        study.plan("calls.csv", force=True, rows=4, split=2, strategy="random")
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_sheet_that_fails_after_the_save_can_be_reprinted(study, monkeypatch):
    refuse_to_replace(monkeypatch, "calls.csv")
    with pytest.raises(AskwiseError, match=r"Round 1 is saved.*reprint=1"):
        study.plan("calls.csv", rows=4, strategy="random")
    _, sheets = study.reprint(1, "again.csv")
    assert sheets[Path("again.csv")].cells.height == 4


def test_the_same_undo_twice_takes_back_one_step(study):
    study.amend(budget=7)
    study.amend(budget=8)
    seen = study.load().fingerprint
    study.undo(seen)
    with pytest.raises(StaleCampaignError):
        study.undo(seen)
    assert study.load().settings.budget == 7


def test_the_next_step(study, truth):
    def step(stop=False):
        found = study.next_step(study.load().status(), stop)
        return found.command, found.output and found.output.name

    assert (step(), step(stop=True)) == (("plan", "round1.xlsx"), ("train", "study.model"))
    study.plan("calls.csv", rows=4, strategy="random")
    assert step(stop=True) == ("merge", None)
    study.merge([truth])
    assert step() == ("train", "study.model")
