import json
import threading

import polars as pl
import pytest

from askwise import Campaign
from askwise.evaluation import Advice
from askwise.evaluation.stopping import NextRound
from askwise.files import read_table
from askwise.progress import track
from askwise.web import results
from tests.web.visitor import csv

URL = "/studies/trial.askwise/"
RANDOM = {"Number of records": "10", "At random": True}
TYPED = {"plan": RANDOM, "settings": {"Price of lab": "7"}}


@pytest.fixture(autouse=True)
def quick_advice(monkeypatch):
    """The overview asks for advice after each round, which these tests are not about."""
    advice = Advice("log_loss", "go on", "It would pay.")
    monkeypatch.setattr(results, "advise", lambda *_, **__: advice)


def steps(study):
    return [step.action for step in Campaign.load(study).status().history]


def preview(visitor, frame):
    page = visitor.open(URL + "answers").fill({"Files": csv(frame, "lab.csv")})
    return page.click("Check the files")


def test_a_round_is_the_one_that_python_plans(visitor, study, tmp_path):
    expected = Campaign.load(study).plan(budget=40, columns="auto")
    page = visitor.open(URL).follow("Plan round 1")
    page = page.fill({"Number of records": "", "Sum to spend": "40", "Let askwise": True})
    page = page.click("Plan the round")
    assert f"Round 1 asks {len(expected)} records" in page.text
    for link in ("Download for Excel", "CSV"):
        assert read_table(page.download(link, tmp_path))["id"].to_list() == expected.ids


def test_a_round_takes_sites_columns_and_conditions(visitor, study, truth):
    typed = {"Only some": True, "lab": True, "A sheet for each": "site"}
    where = {"Only records whose": "age", "is one of": ">=50"}
    page = visitor.open(URL + "plan").fill(RANDOM | typed | where).click("Plan the round")
    assert "trial-round1-York" in page.text
    assert "trial-round1-Leeds" in page.text
    (plan,) = Campaign.load(study).plans
    assert plan.columns == ["lab"]
    assert truth.filter(pl.col("id").is_in(plan.ids))["age"].min() >= 50


def test_a_plan_with_a_mistake_or_no_records_saves_nothing(visitor, study):
    page = visitor.open(URL + "plan").fill({"Number of records": "ten", "Balanced": True})
    page = page.click("Plan the round")
    assert "whole number" in page.mistake("Number of records")
    assert page.value("Balanced") == ["balanced"]
    page = page.fill({"Number of records": "", "Sum to spend": "1"}).click("Plan the round")
    assert page.find("div", "role")[0].attrs["role"] == "alert"
    assert steps(study) == ["start"]


def test_a_double_click_a_reload_and_the_back_button_plan_once(visitor, study):
    form = visitor.open(URL + "plan").fill(RANDOM)
    first, second = form.send("Plan the round"), form.send("Plan the round")
    assert first.location == second.location
    assert "Round 1 asks 10 records" in visitor.open(second.location).reload().text
    page = form.fill({"Number of records": "11"}).click("Plan the round")
    assert "The study has changed meanwhile" in page.text
    assert page.value("Number of records") == ["11"]
    assert steps(study) == ["start", "plan"]


@pytest.mark.parametrize(
    ("page", "button"),
    [
        ("plan", "Plan the round"),
        ("undo", "Take it back"),
        ("settings", "Save the settings"),
        ("", "Stop waiting for round 1"),
    ],
)
def test_a_page_that_a_command_has_overtaken_does_nothing(
    visitor, run, study, planned, page, button
):
    tab = visitor.open(URL + page).fill(TYPED.get(page, {}))
    assert run("amend", study, "--budget", 900).code == 0
    assert "The study has changed meanwhile" in tab.click(button).text
    assert steps(study) == ["start", "plan", "amend"]


def test_answers_are_saved_only_when_confirmed_and_only_once(visitor, study, planned):
    files = csv(planned[:4], "ann.csv") | csv(planned[4:], "bo.csv")
    page = visitor.open(URL).follow("Take in answers").fill({"Files": files})
    page = page.click("Check the files").reload()
    assert "10 records with something new, at a cost of 50" in page.text
    assert "20 cells answered" in page.text
    assert steps(study) == ["start", "plan"]
    page.send("Save these answers")
    after = page.click("Save these answers")
    assert "The answers of 10 records are saved" in after.text
    assert "Advice: go on. It would pay." in after.text
    back = page.reload()
    assert "Nothing is saved yet" not in back.text
    assert "Nothing new" in back.click("Check again").text
    assert Campaign.load(study).status().spent == 50


@pytest.mark.parametrize(("saving", "columns"), [(1, []), (3, ["auto"])])
def test_the_plan_offers_the_round_that_the_advice_has_priced(
    visitor, study, monkeypatch, saving, columns
):
    advice = Advice("log_loss", "go on", "It would pay.", next_round=NextRound(12, 20, saving))
    monkeypatch.setattr(results, "advise", lambda *_, **__: advice)
    visitor.open(URL + "advice")
    page = visitor.open(URL + "plan")
    assert page.value("Number of records") == ["12"]
    assert [each for each in page.value("Let askwise choose") if each] == columns


def test_a_preview_that_a_second_tab_has_overtaken_is_made_again(visitor, study, planned):
    first, second = preview(visitor, planned[:4]), preview(visitor, planned)
    first.click("Save these answers")
    again = second.click("Save these answers")
    assert "nothing was saved" in again.text
    assert "6 records with something new" in again.text
    assert Campaign.load(study).status().spent == 20
    again.click("Save these answers")
    assert Campaign.load(study).status().spent == 50


def test_every_problem_is_shown_by_row_with_its_remedy(visitor, study, planned):
    faulty = planned.cast(pl.String)
    faulty[1, "lab"], faulty[4, "id"] = "zzz", "nobody"
    page = preview(visitor, faulty)
    mistake = page.mistake("Files")
    assert "lab.csv, line 3" in mistake
    assert "lab.csv, line 6" in mistake
    assert "--" not in mistake
    assert "give " not in mistake
    page.click("skip them").click("count it as a gap").click("Save these answers")
    status = Campaign.load(study).status()
    assert (status.cells["answered"], status.cells["unknown"]) == (17, 1)


def test_a_conflict_and_a_renamed_column_are_settled_on_the_page(visitor, study, planned):
    preview(visitor, planned).click("Save these answers")
    page = preview(visitor, planned[:1].select(patient="id", lab=pl.lit(9.9)))
    assert page.link("fill in this field") == "#mapping"
    page = page.fill({"The file's column": "patient", "is the study's": "id"}).click("Check again")
    page.click("overwrite").click("Save these answers")
    assert Campaign.load(study).table.filter(id=planned["id"][0])["lab"].item() == 9.9


def test_undo_names_its_step_and_takes_back_one(visitor, study, planned):
    done = preview(visitor, planned).click("Save these answers")
    page = done.follow("Undo the last step")
    assert "the merge of 10 records from lab.csv" in page.text
    page.send("Take it back")
    assert "Took back the merge" in page.click("Take it back").text
    assert steps(study) == ["start", "plan", "merge", "undo"]
    assert "are saved" not in done.reload().text
    assert "Undo the last" not in page.reload().click("Take it back").text
    assert "nothing to undo" in page.reload().text


def test_a_closed_round_frees_its_records_and_has_no_sheet(visitor, study, planned):
    page = visitor.open(URL)
    assert "10 records can be planned again" in page.click("Stop waiting for round 1").text
    assert "Round 1 has no sheet out" in page.follow("Download for Excel").text


def test_the_settings_change_only_what_was_edited(visitor, study):
    page = visitor.open(URL + "settings")
    assert "Say what to change" in page.click("Save the settings").text
    page = page.fill({"Price of lab": "0.25", "Buy scan": False}).click("Save the settings")
    assert "Saved the change of the columns to ask and the costs." in page.text
    typed = {"Total budget": "", "A word": "lipemic", "means": "unknown"}
    page.follow("Settings").fill(typed).click("Save the settings")
    now = Campaign.load(study).settings
    assert (now.budget, now.words) == (None, {"lipemic": "unknown"})
    assert "scan" not in now.ask
    assert now.costs.columns == {"lab": 0.25, "scan": 3}


def test_settings_sent_again_keep_what_a_command_changed_meanwhile(visitor, run, study):
    page = visitor.open(URL + "settings").fill({"Price of lab": "7"})
    run("amend", study, "--budget", 900, "--stop-asking", "scan")
    page.click("Save the settings").click("Save the settings")
    now = Campaign.load(study).settings
    assert (now.budget, now.costs.columns["lab"], "scan" in now.ask) == (900, 7, False)


def test_long_work_shows_progress_and_holds_up_no_other_page(visitor, study, monkeypatch):
    halfway, release, calls = threading.Event(), threading.Event(), []

    def slow(*_, **__):
        calls.append(1)
        for step in track(range(4), "Fitting"):
            if step == 2:
                halfway.set()
                release.wait()
        return Advice("log_loss", "stop", "Enough.")

    monkeypatch.setattr(results, "advise", slow)
    visitor.open(URL + "advice", wait=False)
    assert halfway.wait(60)
    waiting = visitor.open(URL + "advice", wait=False)
    assert "Fitting: 2 of 4" in waiting.text
    visitor.open(URL + "plan").fill(RANDOM).click("Plan the round")
    release.set()
    assert "The study has changed since this was made" in waiting.reload().text
    assert (calls, steps(study)) == ([1], ["start", "plan"])


def test_a_failure_is_told_and_the_app_goes_on(visitor, study, monkeypatch):
    monkeypatch.setattr(results, "advise", lambda *_, **__: json.loads("secret"))
    assert "Something went wrong" in visitor.open(URL + "advice").text
    study.write_text("no database")
    assert "trial.askwise" in visitor.open(URL).text
    assert visitor.open("/").link("trial") == URL
