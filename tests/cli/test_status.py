import polars as pl
import pytest

from askwise import Campaign
from askwise.strategies import Precision
from tests.tables import buy, patients, started


@pytest.fixture
def study(tmp_path):
    truth = patients(300)
    campaign = buy(started(truth, costs={"*": 1.5}, budget=900), truth, 100, "random")
    ids = campaign.plan(4, strategy="random").ids
    replies = truth[ids[:3]].select("id", "lab", noise=pl.lit("refused"))
    campaign.record(replies, by="[bold]Desk 1")
    campaign.record(pl.DataFrame({"id": ids[3:], "status": ["no answer"]}), by="[bold]Desk 1")
    campaign.plan(5, strategy="random")
    campaign.undo()
    campaign.save(tmp_path / "study.askwise")
    return tmp_path / "study.askwise"


def test_it_shows_spending_response_rates_and_history(run, study):
    out = " ".join(run("status", study, "--no-advice").out.split())
    assert "Spent 312 of 900 in 2 rounds" in out
    assert "2 random 4 4 3 0 12 75%" in out
    assert "[bold]Desk 1 4 3 0 12 75%" in out
    assert "noise 104 100 3 0 96%" in out
    assert "(undone)" in out and "Advice" not in out


def test_the_advice_is_the_same_in_words_and_as_json_and_changes_no_file(run, study):
    before = study.read_bytes()
    options = "--metric", "accuracy", "--effort", 0.1, "--rows", 20
    out, advice = (
        run("status", study, *options).out,
        run("status", study, *options, "--json").json["advice"],
    )
    assert f"Advice: {advice['verdict']}. {advice['reason']}" in out
    assert f"accuracy on complete records: {advice['quality']['value']:.1%}" in out
    assert (advice["next_round"]["records"], advice["next_round"]["cost"]) == (20, 60)
    assert study.read_bytes() == before


def test_a_wrong_metric_is_a_mistake(run, study):
    result = run("status", study, "--metric", "f7")
    assert (result.code, result.out) == (2, "") and "top_tenth" in result.err


def test_the_next_step_waits_for_a_sheet_that_is_out(run, study):
    campaign = Campaign.load(study)
    campaign.plan(2, strategy="random")
    campaign.save(study)
    assert "askwise merge" in run("status", study, "--no-advice").out


def test_it_recommends_choosing_columns_only_while_it_says_go_on(run, tmp_path):
    truth = patients(3000)
    campaign = buy(started(truth, costs={"lab": 1, "noise": 30}), truth, 100, "random")
    campaign.save(study := tmp_path / "study.askwise")
    eager, thrifty = (run("status", study, "--effort", 0.1, "--worth", w).out for w in (1e6, 1))
    assert eager.startswith("Advice: go on.") and "--rows 100 --columns auto" in eager
    assert thrifty.startswith("Advice: stop.") and "--columns" not in thrifty
    assert "keep" not in thrifty and "forecast" in thrifty


def test_a_study_planned_for_precision_hears_of_its_interval(run, tmp_path):
    truth = patients(600)
    campaign = buy(started(truth), truth, 150, Precision("y", ["age", "lab"], focus="lab"))
    campaign.save(study := tmp_path / "study.askwise")
    out = run("status", study, "--width", 1.2).out
    assert out.startswith("lab: odds ratio") and "A width of 1.2" in out and "Advice" not in out


def test_a_file_of_losses_puts_the_gain_in_money(run, study):
    (losses := study.with_name("losses.csv")).write_text("class,loss\nill,4000\nwell,1000\n")
    out = run("status", study, "--losses", losses, "--volume", 5000, "--effort", 0.1).out
    assert "That is worth about" in out and "over 5,000 decisions" in out
