import re
from html.parser import HTMLParser

import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure

from askwise import Campaign, advise, backtest, write_report
from askwise.evaluation.advice import Advice, ColumnWorth, RoundQuality
from askwise.metrics import Interval
from askwise.report import plot_columns, plot_gaps, plot_quality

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


def test_the_advice_comes_first(page):
    headings = re.findall(r"<h2>([^<:]*)", page)
    assert headings == [
        *("Advice", "Money spent", "Response rates", "Model quality", "The gaps"),
        *("Columns worth buying", "Back-test"),
    ]


def test_names_stay_text_and_nothing_is_fetched(page):
    parsed = Parsed(page)
    assert not parsed.tags & {"script", "i", "img", "link"}
    assert all(link.startswith("#") for link in parsed.links)
    assert all(name in parsed.text for name in [*NAMES, "<b>left</b>", "<i>Lab</i>"])


def test_it_holds_no_records_values(page):
    assert not re.search(r"secret|Ely|Rye|\b(69|70)\d\.\d", Parsed(page).text)


def test_plots_draw_the_figures_that_they_are_given(campaign):
    advice = advise(campaign, effort=0.1)
    ax = Figure().add_subplot()
    assert plot_quality(advice, ax) is ax
    points = [[step.spent, step.quality.value] for step in advice.rounds]
    np.testing.assert_allclose(ax.lines[0].get_xydata(), points)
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
    prices = re.findall("<td>(?:keep|drop|unclear)</td><td>(.*?)<", page.read_text("utf-8"))
    assert set(prices) == {""}


def test_the_command_reports_on_a_campaign_that_has_bought_nothing(run, table, tmp_path):
    started(table).save(tmp_path / "study.askwise")
    options = "-o", tmp_path / "report.html", "--effort", 0.1
    assert run("report", tmp_path / "study.askwise", *options).code == 0
    assert "Response rates" not in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert run("report", tmp_path / "study.askwise", "-o", tmp_path / "report.html").code == 2
