"""askwise backtest"""

from pathlib import Path
from typing import TYPE_CHECKING

from askwise.cli.cluster import Scheduler, on_cluster
from askwise.cli.options import Json, Positive, Repeated, Seed, column_names
from askwise.cli.output import note, say, say_json, say_next, say_table
from askwise.errors import AskwiseError

if TYPE_CHECKING:
    from askwise.evaluation.backtesting import Backtest


def backtest(
    study: Path,
    /,
    *,
    strategy: Repeated = (),
    hide: Repeated = (),
    hide_share: float | None = None,
    repeats: int = 5,
    metric: str = "log_loss",
    positive: Positive = None,
    effort: float = 0.1,
    jobs: int = -1,
    scheduler: Scheduler = None,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Replay strategies on the rows whose values are known, to see what they would save.

    Args:
        study: The campaign file. It keeps the result for the report.
        strategy: What to compare with random picks; surprise and mdis unless given. Repeatable.
        hide: Columns to hide, in place of gaps like the table's own. Repeat it, or use commas.
        hide_share: A share of the cells to hide at random instead, such as 0.5.
        repeats: How many times to split the rows and draw the gaps.
        metric: log_loss, accuracy, auc or top_tenth.
        effort: The models' trade of time for accuracy, from 0.1 to 10.
        jobs: How many processes to use; -1 is one per core. The result is the same.
    """
    from askwise.campaign import Campaign
    from askwise.evaluation import backtesting

    if hide and hide_share is not None:
        raise AskwiseError("Give --hide or --hide-share, not both.")
    if not jobs:
        raise AskwiseError("--jobs must be 1 or more, or -1 for one process per core.")
    campaign = Campaign.load(study)
    with on_cluster(scheduler):
        result = backtesting.backtest(
            campaign,
            column_names(strategy, ()) or backtesting.DEFAULT_STRATEGIES,
            hide=column_names(hide, campaign.settings.ask) or hide_share,
            repeats=repeats,
            metric=metric,
            positive=positive,
            effort=effort,
            seed=seed,
            n_jobs=jobs,
        )
    try:
        campaign.save(study)
    except (AskwiseError, OSError) as error:  # the result is still worth seeing
        note(f"Warning: The result was not kept for the report. {error}")
    if json:
        say_json(result.to_dict())
        return
    say(result.summary)
    if not result.declined:
        _show(result)
    say_next("status", study)


def _show(result: "Backtest") -> None:
    from askwise.metrics import METRICS

    metric, curves = METRICS[result.metric], result.curves
    say(f"\nThe {metric.label} by the share of the full price spent:")
    say_table(
        ["spent", *(curve.strategy for curve in curves)],
        (
            [f"{share:.0%}", *(curve.quality[at].format(metric) for curve in curves)]
            for at, share in enumerate(result.shares)
        ),
    )
    say("\nRetention is the share of right answers that the next round's model keeps.")
    say_table(
        ["strategy", "saving", "retention: first third", "second", "last"],
        (
            [
                curve.strategy,
                ""
                if curve.saving is None
                else "{value:.1f} ({low:.1f} to {high:.1f})".format(**vars(curve.saving)),
                *("" if kept is None else f"{kept:.1%}" for kept in curve.retention),
            ]
            for curve in curves
        ),
    )
    say("\n" + "\n".join(result.notes))
