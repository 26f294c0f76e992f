"""askwise merge"""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from askwise.cli.options import DIALECT, READING, Dialect, Json, Reading
from askwise.cli.output import say, say_json, say_next

if TYPE_CHECKING:
    from askwise.campaign import Receipt


def merge(
    study: Path,
    /,
    *answers: Path,
    by: str | None = None,
    close: bool = False,
    round: int | None = None,
    dry_run: bool = False,
    overwrite: bool = False,
    keep_known: bool = False,
    skip_unknown: bool = False,
    dialect: Dialect = DIALECT,
    reading: Reading = READING,
    json: Json = False,
) -> None:
    """Take in filled sheets or a vendor's files: all of them, or nothing if one has a problem.

    Args:
        study: The campaign file.
        answers: The sheets or files that came back. Leave them out to only --close.
        by: Who answered.
        close: Stop waiting for what the sheet leaves empty; with no sheet, for all that are out.
        round: The round that a file without check keys answers; with no file, the one to close.
        dry_run: Check the file and say what it would change, but change nothing.
        overwrite: Accept answers that differ from values already known; 'unknown' withdraws one.
        keep_known: Where they differ, keep the known value, and take the other answers.
        skip_unknown: Leave out rows whose ID the campaign does not know.
    """
    from askwise.campaign import CampaignFile
    from askwise.files import read

    receipt = CampaignFile(study).merge(
        [read(path, **reading.given()) for path in answers],
        by=by,
        round=round,
        close=close,
        dry_run=dry_run,
        overwrite=overwrite,
        keep_known=keep_known,
        skip_unknown=skip_unknown,
        **dialect.given(),
    )
    if json:
        say_json(asdict(receipt) | {"dry_run": dry_run})
        return
    _show(receipt, dry_run, close)
    say_after(study, unsaved=dry_run and receipt.changed)


def say_counts(counts: Mapping[str, int]) -> None:
    for what, count in counts.items():
        if count:
            say(f"  {what}: {count:,}")


def say_after(study: Path, unsaved: bool) -> None:
    if unsaved:
        say("\nThat was a dry run. Next, run the same command without --dry-run.")
    else:
        say_next("status", study)


def _show(receipt: "Receipt", dry_run: bool, close: bool) -> None:
    from askwise.text import counted, money

    if not receipt.changed:
        say("Nothing new: the campaign is unchanged.")
        return
    if receipt.records:
        verb = "Would merge" if dry_run else "Merged"
        say(f"{verb} {counted(receipt.records, 'record')}, at a cost of {money(receipt.cost)}.")
    elif close:
        say(f"{'Would stop' if dry_run else 'Stopped'} waiting. There are no new answers.")
    else:
        say(f"{'Would keep' if dry_run else 'Kept'} the codes for gaps. There are no new answers.")
    say_counts(receipt.counts())
