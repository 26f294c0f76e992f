"""askwise plan"""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from cyclopts import Parameter

from askwise.cli.estimate import QUESTION, Question
from askwise.cli.options import Force, Json, Output, Repeated
from askwise.cli.output import say, say_json, say_next, say_table
from askwise.errors import AskwiseError

if TYPE_CHECKING:
    from askwise.campaign import Plan

_MOST_LINES = 12


@Parameter(name="*", group="Fitting the round to the study")
@dataclass(frozen=True)
class Constraints:
    """What the study imposes on the round.

    Args:
        by: Write a sheet for each value of this column, such as the site.
        where: Only these records are eligible: site=A,B, "site!=C" or "age>=65". Repeatable.
        include: IDs to ask whatever the strategy says, or a table whose first column lists them.
        quota: How many records to take by one column's values: site=A:30,B:20. Repeatable.
    """

    by: str | None = None
    where: Repeated = ()
    include: Repeated = ()
    quota: Repeated = ()

    def given(self) -> dict[str, Any]:
        """As arguments for `Campaign.plan`."""
        return {
            "by": self.by,
            "where": _conditions(self.where) or None,
            "include": _ids(self.include),
            "quotas": _quotas(self.quota) or None,
        }


_CONSTRAINTS = Constraints()


def plan(
    study: Path,
    /,
    *,
    output: Output,
    rows: int | None = None,
    budget: float | None = None,
    strategy: str | None = None,
    strata: Repeated = (),
    focus: Repeated = (),
    columns: Repeated = (),
    split: int = 1,
    reserves: bool = False,
    retry: tuple[Literal["refused", "unknown", "unreachable"], ...] = (),
    reprint: int | None = None,
    seed: int | None = None,
    constraints: Constraints = _CONSTRAINTS,
    question: Question = QUESTION,
    force: Force = False,
    json: Json = False,
) -> None:
    """Pick the records most worth completing, and write a sheet to fill in.

    Args:
        study: The campaign file.
        output: The sheet to write: .xlsx, .csv or .tsv.
        rows: How many records to ask.
        budget: The most that this round may cost.
        strategy: How to pick: surprise, random, balanced, precision, mdis or one of its rivals.
            By default surprise, or precision after a round of that.
        strata: For balanced: the columns to balance over, in place of the target's classes.
        focus: For precision: the predictors whose coefficients matter. By default the bought ones.
        columns: What to ask: columns or bundles separated by commas, or auto to choose them by
            their prices. By default all that a record lacks.
        split: Share the round among this many callers, with a numbered sheet for each.
        reserves: Put spare records at the end of each sheet, for those that cannot be reached.
        retry: Ask again what came back as refused, unknown or unreachable. Repeatable.
        reprint: Plan nothing new, but write the sheets of this earlier round again.
        seed: The same seed gives the same plan. The default is the campaign's.
    """
    from askwise.campaign import CampaignFile
    from askwise.text import counted

    sized = rows is not None or budget is not None or constraints.quota or constraints.include
    if (reprint is None) != bool(sized):
        raise AskwiseError("Say how much to ask with --rows or --budget, or else give --reprint.")
    automatic = columns == ("auto",)
    if reprint is None:
        made, sheets = CampaignFile(study).plan(
            output,
            force,
            rows=rows,
            budget=budget,
            strategy=_strategy(strategy, strata, question, focus),
            columns="auto" if automatic else _split(columns) or None,
            split=split,
            reserves=reserves,
            retry=retry,
            seed=seed,
            **constraints.given(),
        )
    else:
        made, sheets = CampaignFile(study).reprint(reprint, output, force)
    if json:
        fields = ("number", "strategy", "ids", "reserves", "columns", "bundles", "cost", "unspent")
        facts = {field: getattr(made, field) for field in (*fields, "note", "class_shares")}
        say_json(facts | {"sheets": list(sheets)})
        return
    if reprint is None:
        _show(made, automatic)
    else:
        waiting = sum(sheet.cells.height for sheet in sheets.values())
        say(f"Round {reprint} still waits for {counted(waiting, 'record')}.")
    if sheets:
        say(f"Wrote {', '.join(map(str, sheets))}.")
        say_next("merge", study, next(iter(sheets)), why="once it is filled in")
    else:
        say_next("status", study)


def _strategy(
    name: str | None, strata: Sequence[str], question: Question, focus: Sequence[str]
) -> Any:
    """The strategy that these options imply, or else the one that is named."""
    from askwise.strategies import resolve_strategy

    settings = {
        "balanced": {"by": _split(strata)} if strata else {},
        "precision": question.given(()) | ({"focus": _split(focus)} if focus else {}),
    }
    implied = [own for own, given in settings.items() if given]
    if not implied:
        return name
    if implied != [(name or implied[0]).lower()]:
        raise AskwiseError(
            "--strata goes with the strategy balanced, and --outcome, --predictors and --focus "
            "with precision. Give the options of one of them."
        )
    return resolve_strategy(implied[0], settings[implied[0]])


def _conditions(entries: Sequence[str]) -> dict[str, list[str]]:
    """Entries such as site=A,B and age>=65, by column."""
    conditions: dict[str, list[str]] = {}
    for entry in entries:
        if not (parts := re.fullmatch(r"(.+?)\s*(!=|<=|>=|<|>|=)\s*(.+)", entry)):
            raise AskwiseError(f"--where {entry!r} is not of the form site=A or age>=65.")
        name, sign, value = parts.groups()
        values = _split([value]) if sign in ("=", "!=") else [value]
        conditions.setdefault(name, []).extend(v if sign == "=" else sign + v for v in values)
    return conditions


def _quotas(entries: Sequence[str]) -> dict[str, dict[str, int]]:
    """Entries such as site=A:30,B:20, by column."""
    quotas: dict[str, dict[str, int]] = {}
    for entry in entries:
        if not (parts := re.fullmatch(r"(.+?)=((?:.+?:\s*\d+\s*(?:,|$))+?)", entry)):
            raise AskwiseError(f"--quota {entry!r} is not of the form site=A:30,B:20.")
        for value, count in re.findall(r"(.+?):\s*(\d+)\s*(?:,|$)", parts[2]):
            quotas.setdefault(parts[1].strip(), {})[value.strip()] = int(count)
    return quotas


def _ids(entries: Sequence[str]) -> list[Any]:
    """IDs separated by commas, or a file of them."""
    from askwise.files import TABLE_FORMATS, read_table

    ids: list[Any] = []
    for entry in entries:
        is_table = entry.lower().endswith(TABLE_FORMATS)
        ids.extend(read_table(entry)[:, 0].drop_nulls() if is_table else _split([entry]))
    return ids


def _split(entries: Sequence[str]) -> list[str]:
    """Lists separated by commas. A name or a value that holds a comma is put in double quotes."""
    lines = csv.reader(entries, skipinitialspace=True)
    return [item.strip() for line in lines for item in line]


def _show(made: "Plan", automatic: bool) -> None:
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
    if automatic and not made.mixed:
        say("It asks whole records: the prices and answers so far favour no narrower panel.")
    if made.mixed:
        say()
        say_table(["question", "records"], list(made.bundles.items())[:_MOST_LINES])
        if (more := len(made.bundles) - _MOST_LINES) > 0:
            say(f"and {more:,} more")
    asked, overall = made.class_shares, made.table_shares
    telling = sorted(asked, key=lambda name: -abs(asked[name] - overall[name]))
    shown = [name for name in asked if name in telling[:_MOST_LINES]]
    say("\nThe sheet shows no label, but whoever knows how it was picked can infer these shares:")
    say_table(
        [made.target, "on the sheet", "in the table"],
        ([name, f"{asked[name]:.0%}", f"{overall[name]:.0%}"] for name in shown),
    )
    say()
