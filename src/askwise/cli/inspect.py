"""askwise inspect"""

from pathlib import Path
from typing import TYPE_CHECKING, Literal

from askwise.cli.options import DESCRIBING, READING, Describing, Json, Reading, retyped
from askwise.cli.output import say, say_json, say_next, say_table
from askwise.cli.spelling import as_flag
from askwise.text import counted, listed

if TYPE_CHECKING:
    from askwise.data import Profile

_MOST_COLUMNS = 100
_MOST_CLASSES = 30


def inspect(
    table: Path,
    /,
    *,
    target: str | None = None,
    group: str | None = None,
    task: Literal["classification", "regression"] | None = None,
    reading: Reading = READING,
    describing: Describing = DESCRIBING,
    json: Json = False,
) -> None:
    """Show a table's column kinds, its gaps and their patterns, and suspicious values.

    Args:
        table: A CSV, Excel, Parquet, ARFF, SPSS, Stata or SAS file.
        target: The column to be predicted.
        group: The column that names persons, where each has several rows.
        task: Whether the target holds classes or a number; inferred unless given.
    """
    from askwise.data import inspect_table, require_names
    from askwise.files import read

    source = read(table, **reading.given())
    require_names([name for name in (target, group) if name], source.frame.columns, table)
    schema = describing.schema(source.frame.columns)
    profile = inspect_table(source, target, schema, group=group, task=task)
    if json:
        say_json(profile.to_dict(as_flag))
        return
    _show(profile)
    suspects = (finding.column for finding in profile.findings if finding.topic == "group")
    roles = {
        "--target": profile.target or "COLUMN",
        "--id": profile.id_column,
        "--group": group or next(suspects, None),
        "--task": task,
    }
    words = [word for flag, name in roles.items() if name for word in (flag, name)]
    say_next("start", table, *words, *retyped(reading, describing), "-o", "study.askwise")


def _show(profile: "Profile") -> None:
    say(
        f"{counted(profile.rows, 'row')}, {profile.complete_rows:,} of them complete. "
        f"{profile.share_missing:.1%} of the cells in {counted(len(profile.columns), 'column')} "
        "are gaps."
    )
    if profile.task:
        _show_target(profile)
    say()
    _show_columns(profile)
    if profile.patterns:
        say(f"\nThe commonest patterns of gaps, of {profile.n_patterns:,} in all:")
        say_table(["rows", "lack"], ([f"{p.rows:,}", listed(p.lacks, 5)] for p in profile.patterns))
    if profile.findings:
        say("\nWorth a look (nothing was changed):")
        say("\n".join(f"- {each.column}: {each.spelled(as_flag)}" for each in profile.findings))


def _show_target(profile: "Profile") -> None:
    counts = ", ".join(f"{name} ({n:,})" for name, n in [*profile.classes.items()][:_MOST_CLASSES])
    what = "is a number" if profile.task == "regression" else "holds classes"
    say(
        f"{profile.target} {what}: {counts}. Without a label: {counted(profile.unlabelled, 'row')}."
    )


def _show_columns(profile: "Profile") -> None:
    columns = profile.columns
    if len(columns) > _MOST_COLUMNS:
        columns = sorted(columns, key=lambda column: -column.gaps)[:_MOST_COLUMNS]
        say(f"The {_MOST_COLUMNS} columns with the most gaps (--json lists all):")
    say_table(
        ["column", "kind", "gaps", "share", "values"],
        (
            [c.name, c.kind, f"{c.gaps:,}", f"{c.gaps / profile.rows:.1%}", c.values]
            for c in columns
        ),
    )
