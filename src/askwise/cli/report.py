"""askwise report"""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from askwise.cli.estimate import QUESTION, Question
from askwise.cli.options import Force, Json, Output, Positive, Seed
from askwise.cli.output import say, say_json, say_next
from askwise.errors import AskwiseError


def report(
    study: Path,
    /,
    *,
    output: Output,
    title: str | None = None,
    date: str | None = None,
    currency: str = "",
    site: str | None = None,
    question: Question = QUESTION,
    by: str | None = None,
    partial: bool = False,
    metric: str | None = None,
    positive: Positive = None,
    worth: float | None = None,
    effort: float = 1.0,
    no_advice: Annotated[bool, Parameter(show_default=False)] = False,
    seed: Seed | None = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Write one HTML page for a committee: estimates, participants, spending and model quality.

    Args:
        study: The campaign file.
        output: The page to write: .html.
        title: The page's title.
        date: The date to print. The default is today's.
        currency: A sign or a code, such as EUR.
        site: The column by which to give response rates.
        by: A column of categories, each of which gets its own estimates.
        partial: If some records had no chance of being picked, estimate for the others.
        metric: The measure of the model's quality, as in `status`.
        worth: The money that a gain of 0.01 in the metric is worth to you.
        effort: The model's trade of time for accuracy, from 0.1 to 10. A large table gets less.
        no_advice: Leave out the prediction model, which takes most of the time.
    """
    from askwise.campaign import Campaign
    from askwise.estimation import estimate
    from askwise.files import check_output

    if output.suffix.lower() not in (".html", ".htm"):
        raise AskwiseError(f"The report is an HTML page, so {output} should end in .html.")
    check_output(output, force=force, inputs=[study])
    campaign = Campaign.load(study, n_jobs=-1)
    asked = question.given(campaign.columns)
    estimates = (
        estimate(campaign, **asked, by=by, partial=partial) if asked or by or partial else None
    )
    from askwise.report import write_report

    write_report(
        campaign,
        output,
        title=title,
        date=date,
        currency=currency,
        site=site,
        estimates=estimates,
        advice=not no_advice,
        metric=metric,
        positive=positive,
        worth=worth,
        effort=effort,
        seed=seed,
    )
    if json:
        say_json({"output": output})
        return
    say(f"Wrote {output}. Open it in a browser; it needs no network.")
    if estimates is None and not any(plan.strategy == "precision" for plan in campaign.plans):
        model = study.with_suffix(".model")
        say_next("train", study, "-o", model, why="when you have bought enough")
