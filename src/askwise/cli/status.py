"""askwise status"""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from askwise.cli.advice import show_advice
from askwise.cli.options import Json, Positive
from askwise.cli.output import say, say_json, say_next, say_table
from askwise.errors import AskwiseError

if TYPE_CHECKING:
    from askwise.campaign import Status
    from askwise.campaign.status import Step
    from askwise.estimation import Forecast
    from askwise.evaluation import Advice

_MOST_LINES = 20  # of a table; --json has them all


def status(
    study: Path,
    /,
    *,
    metric: str | None = None,
    positive: Positive = None,
    rows: int | None = None,
    worth: float | None = None,
    losses: Path | None = None,
    volume: int | None = None,
    width: float | None = None,
    effort: float = 1.0,
    no_advice: Annotated[bool, Parameter(show_default=False)] = False,
    seed: int | None = None,
    json: Json = False,
) -> None:
    """Show what was spent and answered, the model's quality, and whether to go on or stop.

    Args:
        study: The campaign file.
        metric: log_loss, accuracy, auc or top_tenth for classes; rmse, mae or r2 for a number;
            or the name of a scikit-learn scorer. The first of each is the default.
        rows: The size of the round to consider. The default is that of the last one.
        worth: The money that a gain of 0.01 in the metric is worth to you.
        losses: A file of what wrong decisions cost, as for `suggest`, in place of a metric.
        volume: With --losses, how many records the model will decide; by default the table's.
        width: For a study planned by `precision`, the width wanted of the 95% interval; on the
            log scale for an odds or rate ratio.
        effort: The model's trade of time for accuracy, from 0.1 to 10. A large table gets less.
        no_advice: Show only the bookkeeping, which fits no model.
        seed: The same seed gives the same result. The default is the campaign's.
    """
    from askwise.campaign import Campaign
    from askwise.estimation import forecast

    campaign = Campaign.load(study, n_jobs=-1)
    totals, advice = campaign.status(), None
    precision = forecast(campaign, rows, width)
    if width is not None and precision is None:
        raise AskwiseError("--width needs a round planned with --strategy precision.")
    # A study that is planned for an estimate hears of a model only if it asks.
    if not no_advice and (precision is None or metric or worth or losses):
        from askwise.evaluation import advise

        advice = advise(
            campaign,
            metric,
            positive=positive,
            rows=rows,
            worth=worth,
            losses=losses,
            volume=volume,
            effort=effort,
            seed=seed,
        )
    if json:
        say_json(
            asdict(totals)
            | {"advice": advice and advice.to_dict(), "precision": precision and asdict(precision)}
        )
        return
    if precision:
        say("\n".join([*precision.lines(), ""]))
    if advice:
        show_advice(advice)
    _show_totals(totals)
    _show_responses(totals)
    _show_history(totals)
    _show_next(study, totals, advice, precision)


def _show_totals(totals: "Status") -> None:
    from askwise.text import counted, money

    unlabelled = f", {totals.unlabelled:,} without a label" if totals.unlabelled else ""
    say(
        f"{counted(totals.rows, 'record')}: {totals.complete:,} complete, "
        f"{totals.plannable:,} that can be asked{unlabelled}."
    )
    budget = "" if totals.budget is None else f" of {money(totals.budget)}"
    out = (
        f" The sheets that are out may cost {money(totals.committed)}." if totals.committed else ""
    )
    say(f"Spent {money(totals.spent)}{budget} in {counted(len(totals.rounds), 'round')}.{out}")
    for what, states in (("Cells", totals.cells), ("Records", totals.records)):
        if sum(map(bool, states.values())) > 1:
            say(f"{what}: {', '.join(f'{n:,} {state}' for state, n in states.items() if n)}.")


def _show_responses(totals: "Status") -> None:
    _table(
        ["round", "strategy", "planned", "tried", "answered", "pending", "spent", "response"],
        [list(asdict(past).values()) for past in totals.rounds[-_MOST_LINES:]],
    )
    _table(
        ["caller", "tried", "answered", "pending", "spent", "response"],
        [
            [c.name, c.tried, c.answered, c.pending, c.spent, c.response_rate]
            for c in totals.callers
        ],
    )
    if totals.sheets:
        say("\nSheets that are out:")
        say_table(
            ["round", "sheet", "caller", "planned", "pending"],
            ([s.round, s.sheet, s.caller or "", s.planned, s.pending] for s in totals.sheets),
        )
    lacking = [column for column in totals.columns if column.answered < column.asked]
    _table(
        ["not always answered", "asked", "answered", "refused", "unknown", "response"],
        [
            [c.name, c.asked, c.answered, c.refused, c.unknown, c.response_rate]
            for c in sorted(lacking, key=lambda c: c.answered / c.asked)[:_MOST_LINES]
        ],
    )


def _table(header: list[str], lines: list[list]) -> None:
    """Each line holds names and amounts, and last a response rate."""
    from askwise.text import money

    def cells(line: list) -> list[str]:
        *plain, rate = line
        amounts = [cell if isinstance(cell, str) else money(cell) for cell in plain]
        return [*amounts, "" if rate is None else f"{rate:.0%}"]

    if lines:
        say()
        say_table(header, map(cells, lines))


def _show_history(totals: "Status") -> None:
    steps = totals.history[-_MOST_LINES:]
    say(
        f"\nThe last {len(steps)} of {len(totals.history):,} steps:"
        if steps != totals.history
        else ""
    )
    say_table(
        ["when (UTC)", "step", "what"],
        ([step.at[:16].replace("T", " "), step.action, _summary(step)] for step in steps),
    )


def _summary(step: "Step") -> str:
    return f"{step.summary} (undone)" if step.undone else step.summary


def _show_next(
    study: Path, totals: "Status", advice: "Advice | None", precision: "Forecast | None"
) -> None:
    from askwise.campaign.file import CampaignFile, advised

    stop, size = advised(advice, precision)
    if precision:
        options = ["--strategy", "precision"]
    else:
        options = ["--columns", "auto"] if advice and advice.saving_by_columns else []
    step = CampaignFile(study).next_step(totals, stop)
    if step.command == "merge":
        say_next("merge", study, "SHEET", why="when a sheet comes back")
    elif step.command == "plan":
        say_next("plan", study, "--rows", size or "N", *options, "-o", step.output)
    elif precision:
        say_next("estimate", study)
    else:
        say_next("train", study, "-o", step.output)
