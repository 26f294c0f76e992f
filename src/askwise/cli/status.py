"""askwise status"""

from dataclasses import asdict
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from askwise.cli.options import Json, Positive
from askwise.cli.output import say, say_json, say_next, say_table

if TYPE_CHECKING:
    from askwise.campaign import Status
    from askwise.evaluation.advice import Advice

_MOST_LINES = 20  # of a table; --json has them all


def status(
    study: Path,
    /,
    *,
    metric: str = "log_loss",
    positive: Positive = None,
    rows: int | None = None,
    worth: float | None = None,
    effort: float = 1.0,
    no_advice: Annotated[bool, Parameter(show_default=False)] = False,
    seed: int | None = None,
    json: Json = False,
) -> None:
    """Show what was spent and answered, the model's quality, and whether to go on or stop.

    Args:
        study: The campaign file.
        metric: log_loss, accuracy, auc or top_tenth.
        rows: The size of the round to consider. The default is that of the last one.
        worth: The money that a gain of 0.01 in the metric is worth to you.
        effort: The model's trade of time for accuracy, from 0.1 to 10, as in `train`.
        no_advice: Show only the bookkeeping, which fits no model.
        seed: The same seed gives the same result. The default is the campaign's.
    """
    from askwise.campaign import Campaign

    campaign = Campaign.load(study, n_jobs=-1)
    books, advice = campaign.status(), None
    if not no_advice:
        from askwise.evaluation.advice import advise

        advice = advise(
            campaign, metric, positive=positive, rows=rows, worth=worth, effort=effort, seed=seed
        )
    if json:
        say_json(asdict(books) | {"advice": advice and advice.to_dict()})
        return
    _show_totals(books)
    _show_responses(books)
    _show_history(books)
    if advice:
        _show_columns(advice, study)
        _show_advice(advice)
    _show_next(study, books, advice)


def _show_totals(books: "Status") -> None:
    from askwise.text import counted, money

    unlabelled = f", {books.unlabelled:,} without a label" if books.unlabelled else ""
    say(
        f"{counted(books.rows, 'record')}: {books.complete:,} complete, "
        f"{books.plannable:,} that can be asked{unlabelled}."
    )
    budget = "" if books.budget is None else f" of {money(books.budget)}"
    out = f" The sheets that are out may cost {money(books.committed)}." if books.committed else ""
    say(f"Spent {money(books.spent)}{budget} in {counted(len(books.rounds), 'round')}.{out}")
    for what, states in (("Cells", books.cells), ("Records", books.records)):
        if sum(map(bool, states.values())) > 1:
            say(f"{what}: {', '.join(f'{n:,} {state}' for state, n in states.items() if n)}.")


def _show_responses(books: "Status") -> None:
    _table(
        ["round", "strategy", "planned", "tried", "answered", "pending", "spent", "response"],
        [list(asdict(past).values()) for past in books.rounds[-_MOST_LINES:]],
    )
    _table(
        ["caller", "tried", "answered", "spent", "response"],
        [list(asdict(caller).values()) for caller in books.callers],
    )
    lacking = [column for column in books.columns if column.answered < column.asked]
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


def _show_history(books: "Status") -> None:
    steps = books.history[-_MOST_LINES:]
    say(
        f"\nThe last {len(steps)} of {len(books.history):,} steps:"
        if steps != books.history
        else ""
    )
    say_table(
        ["when (UTC)", "step", "what"],
        (
            [step.at[:16].replace("T", " "), step.action, step.summary + " (undone)" * step.undone]
            for step in steps
        ),
    )


def _show_columns(advice: "Advice", study: Path) -> None:
    from askwise.campaign.display import price
    from askwise.metrics import METRICS

    if not advice.columns:
        return
    metric, columns = METRICS[advice.metric], advice.columns
    half = _MOST_LINES // 2
    shown = columns[:half] + columns[half:][-half:]
    which = f", the best and the worst of {len(columns)}" if shown != columns else ""
    say(f"\nWhat each column adds to a record's {metric.label}{which}:")
    say_table(
        ["column", "price", "gain", "advice"],
        ([c.name, price(c.price), c.worth.format_gain(metric), c.verdict] for c in shown),
    )
    if dropped := [name for c in columns if c.verdict == "drop" for name in c.columns]:
        options = (word for name in dropped for word in ("--stop-asking", name))
        say_next("amend", study, *options, why="to stop asking for those to drop")


def _show_advice(advice: "Advice") -> None:
    from askwise.metrics import METRICS

    metric = METRICS[advice.metric]
    say()
    if advice.quality:
        say(f"The model's {metric.label} on {advice.judged_on}: {advice.quality.format(metric)}.")
    if advice.gained:
        say(f"The purchases so far gained {advice.gained.format_gain(metric)}.")
    for line in advice.notes:
        say(line)
    say(f"\nAdvice: {advice.verdict}. {advice.reason}")


def _show_next(study: Path, books: "Status", advice: "Advice | None") -> None:
    if any(past.pending for past in books.rounds):
        say_next("merge", study, "SHEET", why="when a sheet comes back")
    elif not books.plannable or (advice and advice.verdict in ("stop", "buy nothing")):
        say_next("train", study, "-o", study.with_suffix(".model"))
    else:
        sheets = (study.with_name(f"round{n}.xlsx") for n in count(len(books.rounds) + 1))
        size = advice.next_round.records if advice and advice.next_round else "N"
        say_next("plan", study, "--rows", size, "-o", next(s for s in sheets if not s.exists()))
