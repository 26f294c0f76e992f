"""askwise merge"""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from askwise.cli.options import READING, Json, Reading, Repeated, missing_codes
from askwise.cli.output import say, say_json
from askwise.cli.updating import say_after, say_counts, update
from askwise.errors import AskwiseError

if TYPE_CHECKING:
    from askwise.campaign import Campaign, Receipt


def merge(
    study: Path,
    answers: Path | None = None,
    /,
    *,
    by: str | None = None,
    close: bool = False,
    round: int | None = None,
    dry_run: bool = False,
    overwrite: bool = False,
    keep_known: bool = False,
    map: Repeated = (),
    missing: Repeated = (),
    skip_unknown: bool = False,
    decimal: Literal[".", ","] | None = None,
    date_order: Literal["dmy", "mdy"] | None = None,
    reading: Reading = READING,
    json: Json = False,
) -> None:
    """Take in a filled sheet or a vendor's file: all of it, or nothing if it has a problem.

    Args:
        study: The campaign file.
        answers: The sheet or file that came back. Leave it out to only --close.
        by: Who answered.
        close: Stop waiting for what the sheet leaves empty; with no sheet, for all that are out.
        round: With --close and no sheet, the one round to close.
        dry_run: Check the file and say what it would change, but change nothing.
        overwrite: Accept answers that differ from values already known.
        keep_known: Where they differ, keep the known value, and take the other answers.
        map: THEIRS=OURS reads their column as ours, and THEIRS= leaves it out. Repeatable.
        missing: A value that means unknown: CODE for every column, or COLUMN=CODE. Repeatable.
        skip_unknown: Leave out rows whose ID the campaign does not know.
        decimal: The decimal mark, where a number such as 1,234 could be read two ways.
        date_order: Whether dates such as 01/02/2024 start with the day or the month.
    """
    from askwise.files import read_located

    if answers is None and not close:
        raise AskwiseError("Name the file of answers, or give --close to stop waiting for it.")
    if answers is not None and round is not None:
        raise AskwiseError("--round goes with --close when there is no file of answers.")
    source = read_located(answers, **reading.given()) if answers else None

    def change(campaign: "Campaign") -> "Receipt":
        if source is None:
            return campaign.close(round)
        return campaign.record(
            source,
            by=by,
            close=close,
            overwrite=overwrite,
            keep_known=keep_known,
            mapping=dict(_pair(entry) for entry in map),
            missing=missing_codes(missing),
            skip_unknown=skip_unknown,
            decimal=decimal,
            date_order=date_order,
        )

    receipt = update(study, change, dry_run)
    if json:
        say_json(asdict(receipt) | {"dry_run": dry_run})
        return
    _show(receipt, dry_run)
    say_after(study, dry_run and receipt.changed)


def _pair(entry: str) -> tuple[str, str]:
    theirs, _, ours = entry.rpartition("=")
    if not theirs:
        raise AskwiseError(f"--map {entry!r} is not of the form THEIRS=OURS.")
    return theirs.strip(), ours.strip()


def _show(receipt: "Receipt", dry_run: bool) -> None:
    from askwise.campaign import counted, money

    if not receipt.changed:
        say("Nothing new: the campaign is unchanged.")
        return
    if receipt.records:
        verb = "Would merge" if dry_run else "Merged"
        say(f"{verb} {counted(receipt.records, 'record')}, at a cost of {money(receipt.cost)}.")
    else:
        say(f"{'Would stop' if dry_run else 'Stopped'} waiting. There are no new answers.")
    counts = {
        "cells answered": receipt.answered,
        "known values overwritten": receipt.overwritten,
        "cells refused": receipt.refused,
        "cells unknown to the respondent": receipt.unknown,
        "cells not applicable": receipt.not_applicable,
        "records unreachable": receipt.unreachable,
        "records excluded": receipt.excluded,
        "records that no plan asked for": receipt.unplanned,
        "records free to be planned again": receipt.reopened,
        "records still out on a sheet": receipt.pending,
        "unknown IDs skipped": len(receipt.skipped_ids),
    }
    say_counts(counts)
