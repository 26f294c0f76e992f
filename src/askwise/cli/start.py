"""askwise start"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from askwise.cli.options import (
    DESCRIBING,
    READING,
    Describing,
    Force,
    Json,
    Output,
    Reading,
    Repeated,
    Seed,
    column_names,
)
from askwise.cli.output import say, say_json, say_next
from askwise.errors import AskwiseError

if TYPE_CHECKING:
    from askwise.campaign import Campaign

_RULE = re.compile(r"(.+?) when (.+?)=(.*)", re.IGNORECASE)


def start(
    table: Path,
    /,
    *,
    target: str,
    output: Output,
    id: str | None = None,
    ask: Repeated = (),
    add_column: Repeated = (),
    show: Repeated = (),
    note: Repeated = (),
    not_applicable: Repeated = (),
    costs: Path | None = None,
    charge: Literal["attempt", "answer"] | None = None,
    budget: float | None = None,
    reading: Reading = READING,
    describing: Describing = DESCRIBING,
    seed: Seed = 0,
    force: Force = False,
    json: Json = False,
) -> None:
    """Begin a campaign: one file that holds the table, and later every plan and answer.

    Args:
        table: A CSV, TSV, Excel, Parquet or ARFF file.
        target: The column to be predicted.
        output: The campaign file to create, such as study.askwise.
        id: The column that identifies a record. Without it, IDs are generated.
        ask: The only columns that can be asked for. Repeat the option, or separate them by commas.
        add_column: Columns that the table lacks and that can be bought.
        show: Columns to show on the sheets, such as a phone number. They are never features.
        note: The question or a note for a column, as COLUMN=TEXT. Repeatable.
        not_applicable: A rule such as "garage_area when has_garage=no". Repeatable.
        costs: A table of prices. Without it, each record costs 1.
        charge: Whether each attempt is paid for (the default), or only each answer.
        budget: The most that the whole campaign may spend.
    """
    from askwise.campaign import Campaign
    from askwise.files import check_output, read

    check_output(output, force=force, inputs=[table, costs])
    source = read(table, **reading.given())
    added = column_names(add_column, [])
    columns = [*source.frame.columns, *added]
    campaign = Campaign(
        source,
        target,
        id,
        costs,
        seed,
        schema=describing.schema(columns),
        ask=column_names(ask, columns) or None,
        add_columns=added,
        show=column_names(show, columns),
        notes=dict(map(_note, note)),
        not_applicable=_rules(not_applicable, columns),
        budget=budget,
        charge=charge,
        reading=reading.given(),
    )
    campaign.save(output, overwrite=force)
    if json:
        say_json(asdict(campaign.status()))
    else:
        _show(campaign, output)


def _show(campaign: "Campaign", output: Path) -> None:
    from askwise.text import listed

    status = campaign.status()
    say(f"Started {output} with {status.rows:,} records, {status.complete:,} of them complete.")
    classes = ", ".join(f"{name} ({n:,})" for name, n in list(status.classes.items())[:30])
    say(f"Classes: {classes}.")
    if status.unlabelled:
        say(f"{status.unlabelled:,} records have no label. They are kept, and never planned.")
    if not status.plannable:
        say("No labelled record has a gap to ask about.")
        say_next("train", output, "-o", output.with_suffix(".model"))
        return
    gaps = listed(column.name for column in status.columns if column.open)
    say(f"{status.plannable:,} records can be asked, about {gaps}.")
    rows = min(status.plannable, max(20, status.rows // 40))
    say_next("plan", output, "--rows", rows, "-o", "round1.xlsx")


def _note(entry: str) -> tuple[str, str]:
    column, _, text = entry.partition("=")
    if not text:
        raise AskwiseError(f"--note {entry!r} is not of the form COLUMN=TEXT.")
    return column.strip(), text.strip()


def _rules(entries: Iterable[str], columns: Sequence[str]) -> dict[str, dict[str, list[str]]]:
    rules: dict[str, dict[str, list[str]]] = {}
    for entry in entries:
        if not (rule := _RULE.fullmatch(entry)):
            raise AskwiseError(
                f"--not-applicable {entry!r} is not of the form 'COLUMN when OTHER=VALUE', "
                "such as 'garage_area when has_garage=no'."
            )
        names, other, value = map(str.strip, rule.groups())
        for name in column_names([names], columns):
            rules.setdefault(name, {}).setdefault(other, []).append(value)
    return rules
