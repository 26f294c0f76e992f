"""askwise plan"""

from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from askwise.cli.options import Force, Json, Output
from askwise.cli.output import say, say_json, say_next
from askwise.errors import AskwiseError

if TYPE_CHECKING:
    from askwise.campaign import Campaign, Plan


def plan(
    study: Path,
    /,
    *,
    output: Output,
    rows: int | None = None,
    budget: float | None = None,
    strategy: str = "surprise",
    split: int = 1,
    reserves: bool = False,
    retry: tuple[Literal["refused", "unknown", "unreachable"], ...] = (),
    reprint: int | None = None,
    seed: int | None = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Pick the records most worth completing, and write a sheet to fill in.

    Args:
        study: The campaign file.
        output: The sheet to write: .xlsx, .csv or .tsv.
        rows: How many records to ask.
        budget: The most that this round may cost.
        strategy: How to pick: surprise, random, mdis or one of its rivals.
        split: Share the round among this many callers, with a numbered sheet for each.
        reserves: Put spare records at the end of each sheet, for those that cannot be reached.
        retry: Ask again what came back as refused, unknown or unreachable. Repeatable.
        reprint: Plan nothing new, but write the sheets of this earlier round again.
        seed: The same seed gives the same plan. The default is the campaign's.
    """
    from askwise.campaign import Campaign
    from askwise.files import SHEET_FORMATS, check_output, find_format, staged_sheet

    find_format(output, SHEET_FORMATS)
    if (reprint is None) == (rows is None and budget is None):
        raise AskwiseError("Say how much to ask with --rows or --budget, or else give --reprint.")
    campaign = Campaign.load(study)
    if reprint is None:
        made = campaign.plan(
            rows, budget, strategy, split=split, reserves=reserves, retry=retry, seed=seed
        )
    else:
        made = _earlier(campaign, reprint)
    paths = made.paths(output) if len(made) else []
    # A sheet appears only once its plan is saved, so nobody works on one that is not on record.
    with ExitStack() as staged:
        for sheet, path in zip(made.sheets(), paths, strict=True):
            check_output(path, force=force, inputs=[study])
            staged.enter_context(staged_sheet(sheet, path))
        campaign.save(study)
    if json:
        fields = ("number", "strategy", "ids", "reserves", "columns", "cost", "unspent", "note")
        say_json({field: getattr(made, field) for field in fields} | {"sheets": paths})
    else:
        _show(made, study, paths)


def _earlier(campaign: "Campaign", number: int) -> "Plan":
    for earlier in campaign.plans:
        if earlier.number == number:
            return earlier
    raise AskwiseError(f"There is no round {number}: the campaign has {len(campaign.plans)}.")


def _show(made: "Plan", study: Path, paths: list[Path]) -> None:
    from askwise.campaign import counted, money

    if not paths:
        say(made.note)
        say_next("status", study)
        return
    say(
        f"Round {made.number} asks {counted(len(made), 'record')} about "
        f"{counted(len(made.columns), 'column')}, picked by {made.strategy}. "
        f"It costs at most {money(made.cost)}."
    )
    if made.unspent:
        say(f"{money(made.unspent)} of the budget is unspent.")
    if made.note:
        say(made.note)
    say(f"Wrote {', '.join(map(str, paths))}.")
    say_next("merge", study, paths[0], why="once it is filled in")
