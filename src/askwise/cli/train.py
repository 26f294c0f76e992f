"""askwise train"""

from pathlib import Path
from typing import TYPE_CHECKING, Literal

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

if TYPE_CHECKING:
    from askwise.models import TableClassifier
    from askwise.serving import Estimate, Trained

_SQLITE = b"SQLite format 3"


def train(
    source: Path,
    /,
    *,
    output: Output,
    target: str | None = None,
    id: str | None = None,
    group: str | None = None,
    positive: Positive = None,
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
        positive: The class of interest. Of two classes, the rarer one unless given.
        model: GapClassifier, or Learn++.MF.
        effort: GapClassifier's trade of time for accuracy, from 0.1 to 10; 1 unless given.
        seed: The same seed gives the same model. It is 0 for a table, or the campaign's own.
    """
    from askwise.files import check_output

    check_output(output, force=force, inputs=[source])
    if effort is not None and model != "gap":
        raise AskwiseError("--effort is a setting of --model gap. Leave one of them out.")
    of_campaign = _is_campaign(source)
    if of_campaign and (target or id or group or reading != READING or describing != DESCRIBING):
        raise AskwiseError(
            f"{source} is a campaign, which knows its target, ID and table options; leave those "
            "out. To use others, or --group, export it and train on that table, with --ignore "
            "for the columns that the export tells you to keep out."
        )
    from askwise import serving
    from askwise.campaign import Campaign
    from askwise.files import read_located
    from askwise.formats.model import save_model

    with on_cluster(scheduler):
        if of_campaign:
            campaign = Campaign.load(source)
            unfitted = _unfitted(model, effort, campaign.settings.seed if seed is None else seed)
            trained = serving.train_campaign(campaign, positive=positive, model=unfitted)
        elif target is None:
            raise AskwiseError(f"Name the column of {source} to be predicted with --target.")
        else:
            table = read_located(source, **reading.given())
            unfitted = _unfitted(model, effort, seed or 0)
            unfitted.set_params(schema=describing.schema(table.frame.columns))
            trained = serving.train(
                table,
                target,
                id_column=id,
                group=group,
                positive=positive,
                model=unfitted,
                seed=seed or 0,
            )
            trained.model.origin_["reading"] = reading.given()
    save_model(trained.model, output)
    if json:
        say_json({"output": output, **trained.to_dict()})
        return
    _show(trained, output)
    say_next("predict", output, "TABLE", "-o", "scored.csv")


def _is_campaign(source: Path) -> bool:
    with source.open("rb") as stream:
        return source.suffix == ".askwise" or stream.read(len(_SQLITE)) == _SQLITE


def _unfitted(name: str, effort: float | None, seed: int) -> "TableClassifier":
    from askwise.models import GapClassifier, LearnPPMFClassifier

    if name == "learnpp":
        return LearnPPMFClassifier(random_state=seed, n_jobs=-1)
    return GapClassifier(1.0 if effort is None else effort, random_state=seed, n_jobs=-1)


def _show(trained: "Trained", output: Path) -> None:
    from askwise.text import counted

    facts = trained.to_dict()
    say(
        f"Trained on {trained.rows:,} rows and {len(facts['columns']):,} columns to predict "
        f"{facts['target']}, and saved {output}."
    )
    if trained.unlabelled:
        say(f"Skipped {counted(trained.unlabelled, 'row')} without a label.")
    for note in trained.notes:
        say(note)
    if trained.estimate is not None:
        _show_estimate(trained.estimate)
        _show_cutoffs(trained.estimate, facts["positive"])


def _show_estimate(estimate: "Estimate") -> None:
    from askwise.metrics import METRICS

    metrics = [METRICS[name] for name in estimate.model]
    say(f"\nCross-validated on {estimate.held_out:,} rows, with 90% intervals:")
    say_table(
        ["", "the model", "always guessing the commonest class"],
        (
            [m.label, estimate.model[m.name].format(m), m.format(estimate.guessing[m.name])]
            for m in metrics
        ),
    )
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
        say_table(
            ["threshold", "records flagged", "positives caught", "flags right"],
            (
                [f"{c.threshold:.2f}", f"{c.flagged:.1%}", f"{c.caught:.1%}", f"{c.right:.1%}"]
                for c in estimate.cutoffs
            ),
        )
