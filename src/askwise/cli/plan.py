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
    from askwise.text import counted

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
    placed = zip(made.paths(output), made.sheets(), strict=True)
    sheets = {path: sheet for path, sheet in placed if sheet.cells.height}
    paths, waiting = list(sheets), sum(sheet.cells.height for sheet in sheets.values())
    if reprint is not None and not waiting:
        raise AskwiseError(f"Round {reprint} is answered or closed, so it has nothing to reprint.")
    # A sheet appears only once its plan is saved, so nobody works on one that is not on record.
    with ExitStack() as staged:
        for path, sheet in sheets.items():
            check_output(path, force=force, inputs=[study])
            staged.enter_context(staged_sheet(sheet, path))
        campaign.save(study)
    if json:
        fields = ("number", "strategy", "ids", "reserves", "columns", "cost", "unspent", "note")
        say_json({field: getattr(made, field) for field in fields} | {"sheets": paths})
        return
    if reprint is None:
        _show(made)
    else:
        say(f"Round {reprint} still waits for {counted(waiting, 'record')}.")
    if paths:
        say(f"Wrote {', '.join(map(str, paths))}.")
        say_next("merge", study, paths[0], why="once it is filled in")
    else:
        say_next("status", study)


def _earlier(campaign: "Campaign", number: int) -> "Plan":
    for earlier in campaign.plans:
        if earlier.number == number:
            return earlier
    raise AskwiseError(f"There is no round {number}: the campaign has {len(campaign.plans)}.")


def _show(made: "Plan") -> None:
    from askwise.text import counted, money

    if not len(made):
        say(made.note)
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
