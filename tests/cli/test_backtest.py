from askwise import Campaign
from askwise.evaluation.backtesting import last_backtest
from tests.tables import patients, started


def test_it_prints_the_curves_and_keeps_them_for_the_report(run, tmp_path):
    started(patients(200), known=100).save(study := tmp_path / "study.askwise")
    result = run("backtest", study, "--strategy", "random", "--repeats", 2, "--jobs", 1)
    kept = last_backtest(Campaign.load(study))
    assert result.code == 0 and kept.summary in result.out
    assert f"{kept.curves[0].quality[-1].value:.3f}" in result.out


def test_it_declines_without_a_figure(run, tmp_path):
    started(patients(30)).save(study := tmp_path / "study.askwise")
    found = run("backtest", study, "--json").json
    assert found["declined"] and found["curves"] == []
    assert run("backtest", study, "--hide", "lab", "--hide-share", 0.5).code == 2
