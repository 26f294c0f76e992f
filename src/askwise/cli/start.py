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
from askwise.cli.spelling import as_flag
from askwise.errors import AskwiseError
from askwise.notices import Notice, receiving, report

if TYPE_CHECKING:
    from askwise.campaign import Campaign
    from askwise.data import Table

_RULE = re.compile(r"(.+?) when (.+?)=(.*)", re.IGNORECASE)


def start(
    table: Path,
    /,
    *,
    target: str,
    output: Output,
    id: str | None = None,
    group: str | None = None,
    task: Literal["classification", "regression"] | None = None,
    ask: Repeated = (),
    add_column: Repeated = (),
    show: Repeated = (),
    note: Repeated = (),
    not_applicable: Repeated = (),
    word: Repeated = (),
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
        table: A CSV, TSV, Excel, SPSS, Stata, SAS, Parquet or ARFF file.
        target: The column to be predicted.
        output: The campaign file to create, such as study.askwise.
        id: The column that identifies a record. Without it, IDs are generated.
        group: The column that identifies a person who has several rows. They stay in one fold.
        task: Whether the target holds classes or a number. Inferred where there is no doubt.
        ask: The only columns that can be asked for. Repeat the option, or separate them by commas.
        add_column: Columns that the table lacks and that can be bought.
        show: Columns to show on the sheets, such as a phone number. They are never features.
        note: The question or a note for a column, as COLUMN=TEXT. Repeatable.
        not_applicable: A rule such as "garage_area when has_garage=no". Repeatable.
        word: A word of the study's own, as WORD=MEANING, such as lipemic=unknown. Repeatable.
        costs: A table of prices. Without it, each record costs 1.
        charge: Whether each attempt is paid for (the default), or only each answer.
        budget: The most that the whole campaign may spend.
    """
    from askwise.campaign import Campaign
    from askwise.files import check_output, read

    check_output(output, force=force, inputs=[table, costs, describing.codebook])
    source = read(table, **reading.given())
    added = column_names(add_column, [])
    columns = [*source.frame.columns, *added]
    notices: list[Notice] = []
    with receiving(notices.append):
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
            group=group,
            task=task,
            words=parse_words(word),
            not_applicable=_rules(not_applicable, columns),
            budget=budget,
            charge=charge,
            reading=reading.given(),
        )
    found = _findings(campaign, source, added)
    for notice in notices:
        if (notice.code, notice.place) not in {(each.code, each.place) for each in found}:
            report(notice)
    findings = [finding.spelled(as_flag) for finding in found]
    campaign.save(output, overwrite=force)
    if json:
        say_json(asdict(campaign.status()) | {"findings": findings})
    else:
        _show(campaign, output, findings, inferred=task is None)


def _findings(campaign: "Campaign", source: "Table", added: list[str]) -> list[Notice]:
    """What `inspect` would say of the table."""
    from askwise.data import describe_table, table_findings

    settings = campaign.settings
    table, schema = describe_table(source, settings.schema.without(added), settings.group)
    return table_findings(
        table,
        schema,
        target=settings.target,
        id_column=settings.id_column,
        group=settings.group,
        task=settings.task,
    )


def _show(campaign: "Campaign", output: Path, findings: list[str], inferred: bool) -> None:
    from askwise.campaign import CampaignFile
    from askwise.text import counted, listed

    status = campaign.status()
    say(f"Started {output} with {status.rows:,} records, {status.complete:,} of them complete.")
    how = " (inferred; --task overrides it)" if inferred else ""
    if status.task == "regression":
        say(f"Task: regression{how}. {status.target} is a number.")
    else:
        labels = campaign.codebook[status.target].choices
        names = {name: f"{name} = {labels[name]}" for name in labels}
        counts = list(status.classes.items())[:30]
        classes = ", ".join(f"{names.get(name, name)} ({n:,})" for name, n in counts)
        say(f"Task: classification{how}. Classes: {classes}.")
    if status.unlabelled:
        say(f"Without a label, so kept but never planned: {counted(status.unlabelled, 'record')}.")
    if status.plannable:
        gaps = listed(column.name for column in status.columns if column.open)
        say(f"{counted(status.plannable, 'record')} can be asked, about {gaps}.")
    else:
        say("No labelled record has a gap to ask about.")
    if findings:
        say("\nWorth a look. To act on it, start again with --force:")
        for finding in findings:
            say(f"- {finding}")
    step = CampaignFile(output).next_step(status)
    size = ["--rows", step.rows] if step.rows else []
    say_next(step.command, output, *size, "-o", step.output)


def parse_words(entries: Iterable[str]) -> dict[str, str]:
    """Entries of the form WORD=MEANING."""
    words = {}
    for entry in entries:
        word, _, meaning = entry.rpartition("=")
        if not word:
            raise AskwiseError(f"--word {entry!r} is not of the form WORD=MEANING.")
        words[word] = meaning
    return words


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
