"""askwise inspect"""

from pathlib import Path
from typing import TYPE_CHECKING

from askwise.cli.options import DESCRIBING, READING, Describing, Json, Reading, retyped
from askwise.cli.output import say, say_json, say_next, say_table

if TYPE_CHECKING:
    from askwise.data import Profile


def inspect(
    table: Path,
    /,
    *,
    target: str | None = None,
    reading: Reading = READING,
    describing: Describing = DESCRIBING,
    json: Json = False,
) -> None:
    """Show a table's column kinds, its gaps and their patterns, and suspicious values.

    Args:
        table: A CSV, TSV, Excel, Parquet or ARFF file.
        target: The column to be predicted.
    """
    from askwise.data import inspect_table, require_names
    from askwise.files import read_table

    frame = read_table(table, **reading.given())
    require_names([target] if target else [], frame.columns, table)
    profile = inspect_table(frame, target, describing.schema(frame.columns))
    if json:
        say_json(profile.to_dict())
        return
    _show(profile)
    ids = (finding.column for finding in profile.findings if finding.topic == "id")
    first = next((name for name in ids if frame[name].drop_nulls().n_unique() == len(frame)), None)
    roles = ["--target", profile.target or "COLUMN", *(["--id", first] if first else [])]
    say_next("start", table, *roles, *retyped(reading, describing), "-o", "study.askwise")


def _show(profile: "Profile") -> None:
    from askwise.text import listed

    say(
        f"{profile.rows:,} rows, {profile.complete_rows:,} of them complete. "
        f"{profile.share_missing:.1%} of the cells in {len(profile.columns)} columns are gaps."
    )
    if profile.target:
        classes = ", ".join(f"{name} ({n:,})" for name, n in list(profile.classes.items())[:30])
        say(f"Classes of {profile.target}: {classes}; {profile.unlabelled:,} rows have no label.")
    say()
    say_table(
        ["column", "kind", "gaps", "share", "values"],
        (
            [c.name, c.kind, f"{c.gaps:,}", f"{c.gaps / profile.rows:.1%}", c.values]
            for c in profile.columns
        ),
    )
    if profile.patterns:
        say(f"\nThe commonest patterns of gaps, of {profile.n_patterns:,} in all:")
        say_table(["rows", "lack"], ([f"{p.rows:,}", listed(p.lacks, 5)] for p in profile.patterns))
    if profile.findings:
        say("\nWorth a look (nothing was changed):")
        for finding in profile.findings:
            say(f"- {finding.column}: {finding.message}")
