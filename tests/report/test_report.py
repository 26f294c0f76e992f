import copy
import re
from html.parser import HTMLParser

import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure

from askwise import Campaign, advise, backtest, estimate, write_report
from askwise.evaluation.advice import Advice, ColumnWorth, RoundQuality
from askwise.metrics import Interval, metric_named
from askwise.report import (
    plot_calibration,
    plot_columns,
    plot_estimates,
    plot_gaps,
    plot_quality,
    render_report,
)
from askwise.strategies import Precision

NAMES = [
    "<script>alert(1)</script>",
    "血圧（収縮期）",  # noqa: RUF001
    "ضغط الدم",
    "cost in $ (2020 $)",
    "a_very_long_name_" * 8,
]


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    X = rng.normal(700, 1, size=(400, len(NAMES)))
    label = np.where(X[:, :3].sum(axis=1) + rng.normal(size=400) > 2100, "yes", "no")
    ids = [f"secret{row}" for row in range(400)]
    return pl.DataFrame(X, schema=NAMES).with_columns(
        pl.Series("id", ids),
        pl.Series("<b>left</b>", label),
        pl.Series("town", ["Ely", "Rye"] * 200),
    )


def started(table):
    unknown = pl.int_range(pl.len()) >= 200
    gapped = table.with_columns(
        pl.when(~unknown).then(pl.col(name)) for name in NAMES[1:] + NAMES[:1]
    )
    return Campaign(gapped, "<b>left</b>", "id", costs={"*": 2.5}, budget=2000)


@pytest.fixture(scope="module")
def campaign(table):
    campaign = started(table)
    for _ in range(2):
        asked = campaign.plan(rows=30).ids[:25]
        campaign.record(table.filter(pl.col("id").is_in(asked)), by="<i>Lab</i>")
    backtest(campaign, "surprise", shares=(0.2, 1), repeats=2)
    return campaign


@pytest.fixture(scope="module")
def page(campaign, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    write_report(campaign, path, effort=0.1)
    return path.read_text(encoding="utf-8")


class Parsed(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name.endswith(("href", "src"))]

    def handle_data(self, text):
        self.text += text


def headings(page):
    return re.findall(r"<h2>([^<:]*)", page)


def rows(page):
    """The cells of each row of every table."""
    return [
        [Parsed(cell).text for cell in re.findall("<t[hd].*?</t[hd]>", row)]
        for row in re.findall("<tr.*?</tr>", page)
    ]


def test_the_advice_comes_first(page):
    assert headings(page) == [
        *("Advice", "Money spent", "Flow of participants", "Sampled beside unsampled"),
        *("Response rates", "The gaps", "Model quality", "Calibration"),
        *("Columns worth measuring", "Back-test", "Methods"),
    ]


def test_the_quality_is_the_one_that_status_gives(campaign, page):
    assert advise(campaign, effort=0.1).quality.format(metric_named("log_loss")) in page


def test_names_stay_text_and_nothing_is_fetched(page):
    parsed = Parsed(page)
    assert not parsed.tags & {"script", "i", "img", "link"}
    assert all(link.startswith("#") for link in parsed.links)
    assert all(name in parsed.text for name in [*NAMES, "<b>left</b>", "<i>Lab</i>"])


def test_it_holds_no_records_values(page):
    assert not re.search(r"secret|\b(69|70)\d\.\d", Parsed(page).text)


@pytest.fixture(scope="module")
def cohort():
    rng = np.random.default_rng(1)
    lab, row = rng.normal(size=600), np.arange(600)
    return pl.DataFrame(
        {
            "stay": np.exp(lab / 2 + rng.normal(size=600) / 2).round(5),
            "lab": lab,
            "site": np.where(row < 3, "Ann's house", rng.choice(["<u>Ely</u>", "Rye"], 600)),
            "age": rng.integers(20, 80, 600),
        }
    )


@pytest.fixture(scope="module")
def study(cohort):
    """A round planned for an estimate: of 150 records, 120 answer, 20 refuse and 10 are out."""
    campaign = Campaign(cohort.with_columns(lab=None), "stay", costs=12.5)
    ids = campaign.plan(150, strategy=Precision("stay", ["lab", "site"]), include=[0, 1]).ids
    ids = sorted(ids, key=lambda row: row % 7)
    campaign.record(cohort.select("lab")[ids[:120]], ids=ids[:120])
    campaign.record({"status": ["refused"] * 20}, ids=ids[120:140])
    return campaign


def test_a_study_leads_with_its_estimates_and_accounts_for_every_record(study, cohort):
    page = render_report(study, title="<i>Stays</i>", date="May 2030", currency="€", effort=0.1)
    text, table = " ".join(Parsed(page).text.split()), rows(page)
    assert headings(page)[0] == "Estimates" and {"Calibration", "Methods"} <= set(headings(page))
    assert estimate(study).table()[2] in table
    for expected in (
        *("<i>Stays</i> May 2030", "€1,750", "450 not sampled", "150 sampled", "10 pending"),
        *("20 refused", "120 completed", "Of the 140 records approached, 120 (86%)"),
        *("linear regression of stay on lab and site", "missing at random", "raking", "RMSE"),
    ):
        assert expected in text
    assert not Parsed(page).tags & {"i", "u"}

    design = cohort.with_columns(study.design()["disposition"])
    ages = design.filter(disposition="not sampled")["age"]
    assert any(row[:2] == ["age", f"{ages.mean():.0f} ({ages.std():.0f})"] for row in table)
    rye = design.filter(site="Rye")["disposition"].to_list()
    answered, tried = rye.count("completed"), rye.count("completed") + rye.count("refused")
    assert ["Rye", str(tried), str(answered), f"{answered / tried:.0%}"] in table


def test_it_names_no_rare_category_and_no_edge_of_a_bin(study, cohort):
    results = [
        *(estimate(study), estimate(study, "site"), estimate(study, "lab", by="site")),
        estimate(study, "stay", "site", reference={"site": "Rye"}),
    ]
    text = Parsed(render_report(study, estimates=results, advice=False)).text
    assert "Ann" not in text and "fewer than five persons" in text
    assert not any(f"{edge:.6g}" in text for edge in study.evidence().target.edges)


def test_too_few_answers_leave_a_sentence_in_place_of_the_estimates(cohort):
    campaign = Campaign(cohort.with_columns(lab=None), "stay")
    campaign.plan(20, strategy=Precision("lab"))
    assert "No record has all of" in render_report(campaign, advice=False)


def test_the_forest_plot_draws_ratios_on_a_log_scale(campaign):
    result = estimate(campaign, predictors=NAMES[:2])
    ax = plot_estimates(result)
    ends = [segment[:, 0] for segment in ax.collections[0].get_segments()]
    np.testing.assert_allclose(ends, result.to_frame()["ratio_low", "ratio_high"][1:])
    assert ax.get_xscale() == "log"


def test_a_ratio_beyond_the_scale_is_an_arrow_and_no_point(table):
    tiny = table.with_columns(pl.col(NAMES[0]) / 100)
    ax = plot_estimates(estimate(Campaign(tiny, "<b>left</b>", "id"), predictors=NAMES[:2]))
    marks = {line.get_marker(): line.get_xydata() for line in ax.lines}
    assert np.isnan(marks["s"][:, 0]).tolist() == [True, False]
    assert marks[">"].tolist() == [[1000, 0]] and "beyond the scale" in ax.get_xlabel()


def test_a_stale_back_test_is_left_out(campaign):
    campaign.amend(stop_asking=NAMES[0])
    stale = render_report(campaign, advice=False)
    campaign.undo()
    assert "Back-test" not in stale and "Back-test" in render_report(campaign, advice=False)


def test_the_command_takes_the_question_and_the_heading(run, study, tmp_path):
    copy.copy(study).save(path := tmp_path / "study.askwise")
    options = "--outcome lab --by site --title Stays --currency CHF --no-advice"
    page = tmp_path / "report.html"
    assert run("report", path, *options.split(), "-o", page).code == 0
    text = page.read_text(encoding="utf-8")
    assert all(part in text for part in ("Mean of lab, by site", "<title>Stays", "1,750\xa0CHF"))


def test_plots_draw_the_figures_that_they_are_given(campaign):
    advice = advise(campaign, effort=0.1)
    ax = Figure().add_subplot()
    assert plot_quality(advice, ax) is ax
    points = [[step.spent, step.quality.value] for step in advice.rounds]
    np.testing.assert_allclose(ax.lines[0].get_xydata(), points)
    np.testing.assert_allclose(ax.lines[1].get_xydata()[1, 0], advice.forecast.spent)
    curve = advice.calibration
    points = np.column_stack([curve.predicted, [point.value for point in curve.observed]])
    np.testing.assert_allclose(plot_calibration(curve).lines[1].get_xydata(), points)
    bars = {
        group.get_label(): group[0].get_width() for group in plot_gaps(campaign.status()).containers
    }
    assert bars["answered"] == pytest.approx(50 / 400)
    assert bars["known or not needed"] == pytest.approx(200 / 400)


def test_long_names_stay_apart_and_gains_are_in_the_tables_unit():
    names = [f"{start}_score_over_twelve_months_{end}" for start in "ab" for end in ("min", "max")]
    columns = [ColumnWorth(name, [name], 1, Interval(0.02, 0.01, 0.03), "keep") for name in names]
    ax = plot_columns(Advice("accuracy", "go on", "", columns=columns))
    assert len({label.get_text() for label in ax.get_yticklabels()}) == len(names)
    assert ax.collections[-1].get_offsets()[0, 0] == pytest.approx(2)


def test_large_sums_are_written_out():
    rounds = [RoundQuality(n, n, n * 2e6, Interval(0.2, 0.1, 0.3)) for n in (0, 1)]
    ax = plot_quality(Advice("log_loss", "go on", "", rounds=rounds))
    assert "1,000,000" in [label.get_text() for label in ax.get_xticklabels()]


def test_tiny_and_large_prices_are_written_out(run, table, tmp_path):
    campaign = started(table)
    campaign.amend(costs={NAMES[0]: 12_000, "*": 0.004}, budget=np.inf)
    campaign.save(study := tmp_path / "study.askwise")
    write_report(campaign, page := tmp_path / "report.html", effort=0.1)
    assert {"0.004", "12,000"} <= set(re.findall("<td>(.*?)<", page.read_text(encoding="utf-8")))
    assert {"0.004", "12,000"} <= set(run("status", study, "--effort", 0.1).out.split())


def test_columns_are_not_called_free_when_only_records_have_a_price(table, tmp_path):
    campaign = started(table)
    campaign.amend(costs=3)
    write_report(campaign, page := tmp_path / "report.html", effort=0.1)
    prices = re.findall("<td>(?:measure|skip|unclear)</td><td>(.*?)<", page.read_text("utf-8"))
    assert set(prices) == {""}


def test_the_command_reports_on_a_campaign_that_has_bought_nothing(run, table, tmp_path):
    started(table).save(tmp_path / "study.askwise")
    options = "-o", tmp_path / "report.html", "--effort", 0.1
    assert run("report", tmp_path / "study.askwise", *options).code == 0
    assert "Response rates" not in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert run("report", tmp_path / "study.askwise", "-o", tmp_path / "report.html").code == 2
