"""The report: one HTML file that needs no network and holds no record's values."""

import io
import os
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jinja2
import matplotlib
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from askwise.campaign import Campaign
from askwise.evaluation.advice import advise
from askwise.evaluation.backtesting import last_backtest
from askwise.files import replacing
from askwise.metrics import METRICS
from askwise.report import plots
from askwise.text import price


def write_report(campaign: Campaign, path: str | os.PathLike[str], **advice_options: Any) -> None:
    """Write a campaign's report. `advice_options`, such as `metric`, go to `advise`."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("askwise.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"number": _number, "price": price, "percent": _percent, "plotted": _svg}
    page = environment.get_template("page.html").render(
        target=campaign.settings.target,
        status=campaign.status(),
        advice=advise(campaign, every_round=True, **advice_options),
        backtest=last_backtest(campaign),
        metrics=METRICS,
        plots=plots,
    )
    with replacing(Path(path)) as temporary:
        temporary.write_text(page, encoding="utf-8")


def _svg(result: Any, plot: Callable[[Any], Axes]) -> Markup:
    # The browser sets the text, in whatever font has its letters. matplotlib escapes it.
    style: Any = {"svg.fonttype": "none", "svg.hashsalt": plot.__name__}
    with matplotlib.rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        figure = plot(result).figure
        assert isinstance(figure, Figure)
        no_metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
        figure.savefig(text := io.StringIO(), format="svg", metadata=no_metadata)
    return Markup(text.getvalue()[text.getvalue().index("<svg") :])


def _number(value: float) -> str:
    return f"{value:,.2f}".removesuffix(".00")


def _percent(share: float | None) -> str:
    return "" if share is None else f"{share:.0%}"
