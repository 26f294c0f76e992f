"""askwise plan"""

import csv
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from cyclopts import Parameter

from askwise.cli.options import Force, Json, Output, Repeated
from askwise.cli.output import say, say_json, say_next, say_table
from askwise.errors import AskwiseError

if TYPE_CHECKING:
    from askwise.campaign import Plan

_MOST_CLASSES_SHOWN = 10


@Parameter(name="*", group="Fitting the round to the study")
@dataclass(frozen=True)
class Constraints:
    """What the study imposes on the round.

    Args:
        by: Write a sheet for each value of this column, such as the site.
        where: Only these records are eligible: site=A,B or "age>=65". Repeatable.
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


@Parameter(name="*", group="For the strategies balanced and precision")
@dataclass(frozen=True)
class Aim:
    """The settings of the strategies that take any.

    Args:
        strata: Balance over these columns, in place of the target's classes.
        outcome: Plan for a precise estimate of this column's mean, or of its regression.
        predictors: The regression's predictors, separated by commas.
        focus: The predictors whose coefficients matter most. By default all do.
        family: The kind of regression, if the outcome does not show it.
        categorical: Predictors that hold categories, although they are numbers.
    """

    strata: Repeated = ()
    outcome: str | None = None
    predictors: Repeated = ()
    focus: Repeated = ()
    family: Literal["linear", "logistic", "poisson"] | None = None
    categorical: Repeated = ()

    def strategy(self, name: str | None) -> Any:
        """The strategy that these options imply, or else the one that is named."""
        from askwise.strategies import resolve_strategy

        settings = {
            "by" if option == "strata" else option: (
                _split(value) if isinstance(value, tuple) else value
            )
            for option, value in asdict(self).items()
            if value
        }
        if not settings:
            return name or "surprise"
        implied = "balanced" if self.strata else "precision"
        if (name or implied).lower() != implied or (self.strata and len(settings) > 1):
            raise AskwiseError(
                "--strata goes with the strategy balanced, and --outcome, --predictors and --focus "
                "with precision. Give the options of one of them."
            )
        return resolve_strategy(implied, settings)


_CONSTRAINTS, _AIM = Constraints(), Aim()


def plan(
    study: Path,
    /,
    *,
    output: Output,
    rows: int | None = None,
    budget: float | None = None,
    strategy: str | None = None,
    columns: Repeated = (),
    split: int = 1,
    reserves: bool = False,
    retry: tuple[Literal["refused", "unknown", "unreachable"], ...] = (),
    reprint: int | None = None,
    seed: int | None = None,
    constraints: Constraints = _CONSTRAINTS,
    aim: Aim = _AIM,
    force: Force = False,
    json: Json = False,
) -> None:
    """Pick the records most worth completing, and write a sheet to fill in.

    Args:
        study: The campaign file.
        output: The sheet to write: .xlsx, .csv or .tsv.
        rows: How many records to ask.
        budget: The most that this round may cost.
        strategy: How to pick: surprise (the default), random, balanced, precision, mdis or one of
            its rivals.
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
    if reprint is None:
        made, sheets = CampaignFile(study).plan(
            output,
            force,
            rows=rows,
            budget=budget,
            strategy=aim.strategy(strategy),
            columns="auto" if columns == ("auto",) else _split(columns) or None,
            split=split,
            reserves=reserves,
            retry=retry,
            seed=seed,
            **constraints.given(),
        )
    else:
        made, sheets = CampaignFile(study).reprint(reprint, output, force)
    if json:
        fields = ("number", "strategy", "ids", "reserves", "columns", "panel", "cost", "unspent")
        facts = {field: getattr(made, field) for field in (*fields, "note", "class_shares")}
        say_json(facts | {"sheets": list(sheets)})
        return
    if reprint is None:
        _show(made)
    else:
        waiting = sum(sheet.cells.height for sheet in sheets.values())
        say(f"Round {reprint} still waits for {counted(waiting, 'record')}.")
    if sheets:
        say(f"Wrote {', '.join(map(str, sheets))}.")
        say_next("merge", study, next(iter(sheets)), why="once it is filled in")
    else:
        say_next("status", study)


def _conditions(entries: Sequence[str]) -> dict[str, list[str]]:
    """Entries such as site=A,B and age>=65, by column."""
    conditions: dict[str, list[str]] = {}
    for entry in entries:
        if not (parts := re.fullmatch(r"(.+?)\s*(<=|>=|<|>|=)\s*(.+)", entry)):
            raise AskwiseError(f"--where {entry!r} is not of the form site=A or age>=65.")
        name, sign, value = parts.groups()
        conditions.setdefault(name, []).extend(_split([value]) if sign == "=" else [sign + value])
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


def _show(made: "Plan") -> None:
    from askwise.text import counted, listed, money

    if not len(made):
        say(made.note)
        return
    say(
        f"Round {made.number} asks {counted(len(made), 'record')} about "
        f"{counted(len(made.columns), 'column')}, picked by {made.strategy}. "
        f"It costs at most {money(made.cost)}."
    )
    if others := [name for name in made.columns if name not in made.panel]:
        whole = made.questions.select(others).to_numpy().any(axis=1).sum()
        say(f"Every record is asked {listed(made.panel)}; {whole:,} also get the other columns.")
    if made.unspent:
        say(f"{money(made.unspent)} of the budget is unspent.")
    if made.note:
        say(made.note)
    asked, overall = made.class_shares, made.table_shares
    telling = sorted(asked, key=lambda name: -abs(asked[name] - overall[name]))
    shown = [name for name in asked if name in telling[:_MOST_CLASSES_SHOWN]]
    say("\nThe sheet shows no label, but whoever knows how it was picked can infer these shares:")
    say_table(
        [made.target, "on the sheet", "in the table"],
        ([name, f"{asked[name]:.0%}", f"{overall[name]:.0%}"] for name in shown),
    )
    say()
