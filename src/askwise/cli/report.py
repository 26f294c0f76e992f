"""askwise report"""

from pathlib import Path

from askwise.cli.options import Force, Json, Output, Positive, Seed
from askwise.cli.output import say, say_json, say_next
from askwise.errors import AskwiseError


def report(
    study: Path,
    /,
    *,
    output: Output,
    metric: str = "log_loss",
    positive: Positive = None,
    worth: float | None = None,
    effort: float = 1.0,
    seed: Seed | None = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Write one HTML page with the advice, the spending and the model's quality.

    Args:
        study: The campaign file.
        output: The page to write: .html.
        metric: log_loss, accuracy, auc or top_tenth.
        worth: The money that a gain of 0.01 in the metric is worth to you.
        effort: The model's trade of time for accuracy, from 0.1 to 10, as in `train`.
    """
    from askwise.campaign import Campaign
    from askwise.files import check_output

    if output.suffix.lower() not in (".html", ".htm"):
        raise AskwiseError(f"The report is an HTML page, so {output} should end in .html.")
    check_output(output, force=force, inputs=[study])
    campaign = Campaign.load(study, n_jobs=-1)
    from askwise.report import write_report

    write_report(
        campaign, output, metric=metric, positive=positive, worth=worth, effort=effort, seed=seed
    )
    if json:
        say_json({"output": output})
        return
    say(f"Wrote {output}. Open it in a browser; it needs no network.")
    say_next("train", study, "-o", study.with_suffix(".model"), why="when you have bought enough")
