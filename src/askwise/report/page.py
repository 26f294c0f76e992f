"""The report: one HTML file that needs no network and holds no record's values."""

import datetime
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from askwise.campaign import Campaign
from askwise.data import match_names
from askwise.data.names import require_names
from askwise.design import State
from askwise.errors import AskwiseError
from askwise.estimation import Estimates, estimate, forecast
from askwise.estimation.estimating import last_precision
from askwise.evaluation import advise, last_backtest
from askwise.files import replacing
from askwise.metrics import metric_named
from askwise.report import participants, plots
from askwise.report.methods import methods_paragraph
from askwise.text import about, price

_SITE_COLUMNS = ("site", "redcap_data_access_group")


def write_report(campaign: Campaign, path: str | os.PathLike[str], **options: Any) -> None:
    """Write a campaign's report to an HTML file. The options are those of `render_report`.

    Example:
        >>> campaign = Campaign({"ill": [0, 1] * 20, "lab": [None] * 40}, "ill")
        >>> write_report(campaign, "report.html", title="Ferritin study", advice=False)
    """
    page = render_report(campaign, **options)
    with replacing(Path(path)) as temporary:
        temporary.write_text(page, encoding="utf-8")


def render_report(
    campaign: Campaign,
    *,
    title: str | None = None,
    date: datetime.date | str | None = None,
    currency: str = "",
    site: str | None = None,
    estimates: Estimates | Sequence[Estimates] | None = None,
    advice: bool = True,
    **advice_options: Any,
) -> str:
    """A campaign's report, as the text of an HTML page.

    Args:
        campaign: It is not changed.
        title: By default it is made from the target's name.
        date: By default today's.
        currency: A sign or a code, such as "€" or "CHF".
        site: The column by which to give response rates. By default the one that last split the
            sheets, or else one named site.
        estimates: One or more results of `estimate`. By default the estimand of the last
            `Precision` round, if there was one.
        advice: Whether to judge the prediction model, which takes most of the time.
        advice_options: For `advise`, such as `metric`.
    """
    state, status = campaign.evidence(), campaign.status()
    site = _site(campaign, state, site)
    results, no_estimate = _estimates(campaign, state, estimates)
    named = [name for result in results for name in result.estimand.columns]
    study = bool(results or no_estimate)
    usual = "Two-phase study of" if study else "Completing records to predict"
    date = date or datetime.date.today()
    template = _environment(currency).get_template("page.html")
    return template.render(
        title=title or f"{usual} {status.target}",
        date=f"{date.day} {date:%B %Y}" if isinstance(date, datetime.date) else date,
        currency=currency,
        status=status,
        study=study,
        estimates=results,
        no_estimate=no_estimate,
        forecast=forecast(campaign) if results and estimates is None else None,
        comparison=participants.compare(campaign, state, named),
        by_outcome=participants.response_by_outcome(state),
        site=site,
        by_site=participants.response_by_site(campaign, state, site) if site else [],
        advice=advise(campaign, every_round=True, **advice_options) if advice else None,
        backtest=last_backtest(campaign),
        methods=methods_paragraph(status, state, results),
    )


def _site(campaign: Campaign, state: State, site: str | None) -> str | None:
    if site is not None:
        return require_names([site], campaign.columns)[site]
    splits = [past.terms["by"] for past in reversed(state.rounds) if "by" in past.terms]
    return next(iter([*splits, *match_names(_SITE_COLUMNS, campaign.columns).values()]), None)


def _estimates(
    campaign: Campaign, state: State, given: Estimates | Sequence[Estimates] | None
) -> tuple[list[Estimates], str]:
    """The results without their rare categories, or else why there are none yet."""
    if given is None:
        try:
            given = [estimate(campaign)] if last_precision(state) else []
        except AskwiseError as error:
            # Other messages may quote a category.
            plain = error.notice.code in ("too-few-answers", "no-chance")
            return [], error.notice.message if plain else "The answers do not yet give an estimate."
    return [
        _without_rare(result) for result in ([given] if isinstance(given, Estimates) else given)
    ], ""


def _without_rare(result: Estimates) -> Estimates:
    if not any(row.rare for row in result):
        return result
    note = "Categories of fewer than five persons are not shown."
    rows = tuple(row for row in result if not row.rare)
    return replace(result, rows=rows, assumptions=(*result.assumptions, note))


def _environment(currency: str) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("askwise.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"plots": plots, "metric_named": metric_named}
    environment.filters |= {
        "number": _number,
        "money": lambda amount: _in_currency(_number(amount), currency),
        "price": lambda amount: price(amount) and _in_currency(price(amount), currency),
        "about": lambda amount: _in_currency(about(amount), currency),
        "percent": lambda share: "" if share is None else f"{share:.0%}",
        "plotted": lambda *given, **options: Markup(plots.as_svg(*given, **options)),
    }
    return environment


def _in_currency(amount: str, currency: str) -> str:
    """A sign goes before the figure, and a code after it."""
    return f"{amount}\N{NO-BREAK SPACE}{currency}" if currency.isalpha() else currency + amount


def _number(value: float) -> str:
    return f"{value:,.2f}".removesuffix(".00")
