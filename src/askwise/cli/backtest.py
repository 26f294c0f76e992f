"""askwise backtest"""

from pathlib import Path
from typing import TYPE_CHECKING

from askwise.cli.cluster import Scheduler, on_cluster
from askwise.cli.options import Json, Positive, Repeated, Seed, column_names
from askwise.cli.output import note, say, say_json, say_next, say_table
from askwise.errors import AskwiseError

if TYPE_CHECKING:
    from askwise.evaluation import Backtest
    from askwise.metrics import Interval


def backtest(
    study: Path,
    /,
    *,
    strategy: Repeated = (),
    hide: Repeated = (),
    hide_share: float | None = None,
    repeats: int = 5,
    metric: str | None = None,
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
        strategy: What to compare with random picks; by default surprise, balanced and mdis.
        hide: Columns to hide, in place of gaps like the table's own. Repeat it, or use commas.
        hide_share: A share of the cells to hide at random instead, such as 0.5.
        repeats: How many times to split the rows and draw the gaps.
        metric: As for `status`.
        effort: The models' trade of time for accuracy, from 0.1 to 10.
        jobs: How many processes to use; -1 is one per core. The result is the same.
    """
    from askwise import evaluation
    from askwise.campaign import Campaign

    if hide and hide_share is not None:
        raise AskwiseError("Give --hide or --hide-share, not both.")
    if not jobs:
        raise AskwiseError("--jobs must be 1 or more, or -1 for one process per core.")
    campaign = Campaign.load(study)
    with on_cluster(scheduler):
        result = evaluation.backtest(
            campaign,
            column_names(strategy, ()),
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
    from askwise.metrics import metric_named

    metric, curves = metric_named(result.metric), result.curves
    say(f"\nThe {metric.label} by the share of the full price spent:")
    say_table(
        ["spent", *(curve.strategy for curve in curves)],
        (
            [f"{share:.0%}", *(curve.quality[at].format(metric) for curve in curves)]
            for at, share in enumerate(result.shares)
        ),
    )
    if rivals := curves[:-1]:
        say("\nHow much better than random picks, on the same splits:")
        leads = [
            [f"{share:.0%}", *(curve.lead[at].format_gain(metric) for curve in rivals)]
            for at, share in list(enumerate(result.shares))
            if 0 < share < 1
        ]
        if any(curve.saving for curve in rivals):
            leads.append(["saving", *(_saving(curve.saving) for curve in rivals)])
        say_table(["spent", *(curve.strategy for curve in rivals)], leads)
    if any(any(curve.retention) for curve in curves):
        say("\nRetention is the share of right answers that the next round's model keeps.")
        say_table(
            ["strategy", "first third", "second", "last"],
            (
                [
                    curve.strategy,
                    *("" if kept is None else f"{kept:.1%}" for kept in curve.retention),
                ]
                for curve in curves
            ),
        )
    say("\n" + "\n".join(result.notes))


def _saving(times: "Interval | None") -> str:
    return "" if times is None else f"{times.value:.1f} ({times.low:.1f} to {times.high:.1f})"
