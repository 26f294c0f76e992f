"""askwise train"""

from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from askwise.cli.cluster import Scheduler, on_cluster
from askwise.cli.options import (
    DESCRIBING,
    READING,
    Describing,
    Force,
    Json,
    Output,
    Positive,
    Reading,
)
from askwise.cli.output import say, say_json, say_next, say_table
from askwise.errors import AskwiseError
from askwise.notices import report

if TYPE_CHECKING:
    from askwise.models.base import TableModel
    from askwise.serving import Estimate, Trained

_SQLITE = b"SQLite format 3"
_IMAGES = (".png", ".svg", ".pdf")


def train(
    source: Path,
    /,
    *,
    output: Output,
    target: str | None = None,
    id: str | None = None,
    group: str | None = None,
    task: Literal["classification", "regression"] | None = None,
    positive: Positive = None,
    split_by: str | None = None,
    calibration_plot: Path | None = None,
    model: Literal["gap", "learnpp"] = "gap",
    effort: float | None = None,
    reading: Reading = READING,
    describing: Describing = DESCRIBING,
    scheduler: Scheduler = None,
    seed: int | None = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Train a model on a campaign or on a table, and estimate how well it will do.

    Args:
        source: A campaign, or a table with labels.
        output: The model file to write.
        target: A table's column to be predicted.
        id: A table's column that names the records. It is never a feature.
        group: Keep the rows that share this column's value, such as a site, in one fold.
        task: Whether a table's target holds classes or a number. Inferred where there is no doubt.
        split_by: Judge on the latest fifth of the rows by this column of dates or numbers.
        calibration_plot: An image to write, of the held-out predictions against the outcomes.
        positive: The class of interest. Of two classes, the rarer one unless given.
        model: The default model, or Learn++.MF for classes.
        effort: The default model's trade of time for accuracy, from 0.1 to 10; 1 unless given.
        seed: The same seed gives the same model. It is 0 for a table, or the campaign's own.
    """
    from askwise.files import check_output

    check_output(output, force=force, inputs=[source])
    if calibration_plot is not None:
        check_output(calibration_plot, force=force, inputs=[source, output])
        if calibration_plot.suffix.lower() not in _IMAGES:
            raise AskwiseError(f"The name of the plot must end in one of {', '.join(_IMAGES)}.")
    if effort is not None and model != "gap":
        raise AskwiseError("--effort is a setting of --model gap. Leave one of them out.")
    of_campaign, effort = _is_campaign(source), 1.0 if effort is None else effort
    described = reading != READING or describing != DESCRIBING
    if of_campaign and (target or id or group or task or described):
        raise AskwiseError(
            f"{source} is a campaign, which knows its target, ID, group and table options; leave "
            "those out. To use others, train on the table from `askwise export --for-training`."
        )
    from askwise import serving
    from askwise.campaign import Campaign
    from askwise.files import read
    from askwise.formats.model import save_model

    with on_cluster(scheduler):
        if of_campaign:
            campaign = Campaign.load(source)
            seed = campaign.settings.seed if seed is None else seed
            unfitted = _unfitted(model, campaign.settings.task, effort, seed)
            trained = serving.train_campaign(
                campaign, positive=positive, model=unfitted, split_by=split_by
            )
        elif target is None:
            raise AskwiseError(f"Name the column of {source} to be predicted with --target.")
        else:
            table = read(source, **reading.given())
            trained = serving.train(
                table,
                target,
                id_column=id,
                group=group,
                task=task,
                positive=positive,
                model=None if model == "gap" else _unfitted(model, task, effort, seed or 0),
                schema=describing.schema(table.frame.columns),
                effort=effort,
                split_by=split_by,
                seed=seed or 0,
                n_jobs=-1,
            )
            trained.model.origin_.reading = reading.given()
    save_model(trained.model, output)
    if calibration_plot is not None and trained.estimate is not None:
        _save_plot(trained.estimate, calibration_plot)
    for finding in trained.findings:
        report(finding)
    if json:
        say_json({"output": output, **trained.to_dict()})
        return
    _show(trained, output, inferred=not of_campaign and task is None and model == "gap")
    say_next("predict", output, "TABLE", "-o", "scored.csv")


def _is_campaign(source: Path) -> bool:
    with source.open("rb") as stream:
        return source.suffix == ".askwise" or stream.read(len(_SQLITE)) == _SQLITE


def _unfitted(name: str, task: str | None, effort: float, seed: int) -> "TableModel":
    from askwise.models import GapClassifier, GapRegressor, LearnPPMFClassifier

    if name == "learnpp":
        return LearnPPMFClassifier(random_state=seed, n_jobs=-1)
    kind = GapRegressor if task == "regression" else GapClassifier
    return kind(effort, random_state=seed, n_jobs=-1)


def _save_plot(estimate: "Estimate", path: Path) -> None:
    from askwise.files import replacing
    from askwise.report.plots import plot_calibration

    figure: Any = plot_calibration(estimate.calibration).figure
    with replacing(path) as temporary:
        figure.savefig(temporary, format=path.suffix[1:].lower(), dpi=150)


def _show(trained: "Trained", output: Path, inferred: bool) -> None:
    from askwise.text import counted

    facts, numeric = trained.to_dict(), trained.model.target_.numeric
    say(
        f"Trained on {trained.rows:,} rows and {len(facts['columns']):,} columns to predict "
        f"{facts['target']}, and saved {output}."
    )
    holds = "a number" if numeric else f"one of {len(facts['classes']):,} classes"
    how = " (inferred; --task overrides it)" if inferred else ""
    say(f"The task is {facts['task']}: {facts['target']} is {holds}{how}.")
    if trained.unlabelled:
        say(f"Skipped {counted(trained.unlabelled, 'row')} without a label.")
    for note in trained.notes:
        say(note)
    if trained.estimate is not None:
        _show_estimate(trained.estimate, numeric)
        _show_cutoffs(trained.estimate, facts["positive"])


def _show_estimate(estimate: "Estimate", numeric: bool) -> None:
    from askwise.metrics import metric_named

    metrics = [metric_named(name) for name in estimate.model]
    say(f"\nOn {estimate.held_out:,} held-out rows, with 90% intervals:")
    say_table(
        ["", "the model", f"always guessing the {'mean' if numeric else 'commonest class'}"],
        (
            [m.label, estimate.model[m.name].format(m), m.format(estimate.guessing[m.name])]
            for m in metrics
        ),
    )
    curve = estimate.calibration
    if numeric:
        miss = f"the predictions miss the mean outcome by {metrics[0].format(curve.error)}"
    else:
        miss = (
            f"the probabilities of {curve.label} miss its share by {100 * curve.error:.1f} points"
        )
    say(f"\nCalibration: {miss} on average.")
    say("\nWith more of the cells missing:")
    say_table(
        ["known cells hidden", *(f"{share:.0%}" for share in estimate.with_more_gaps)],
        (
            [m.label, *(m.format(figures[m.name]) for figures in estimate.with_more_gaps.values())]
            for m in metrics
        ),
    )


def _show_cutoffs(estimate: "Estimate", positive: object) -> None:
    if estimate.cutoffs:
        say(f"\nPredicting {positive} with `predict --threshold`:")
        rows = []
        for each in estimate.cutoffs:
            shares = each.positive_rate, each.recall, each.precision
            rows.append([f"{each.threshold:.2f}", *(f"{share:.1%}" for share in shares)])
        say_table(["threshold", "records flagged", "positives caught", "flags right"], rows)
