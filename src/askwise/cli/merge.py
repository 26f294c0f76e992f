"""askwise merge"""

from dataclasses import asdict, replace
from functools import reduce
from pathlib import Path
from typing import TYPE_CHECKING

from askwise.cli.options import DIALECT, READING, Dialect, Json, Reading
from askwise.cli.output import say, say_json
from askwise.cli.updating import say_after, say_counts, update
from askwise.errors import AskwiseError

if TYPE_CHECKING:
    from askwise.campaign import Campaign, Receipt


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
    from askwise.campaign import Receipt
    from askwise.files import read

    if not answers and not close:
        raise AskwiseError("Name the file of answers, or give --close to stop waiting for it.")
    sources = [read(path, **reading.given()) for path in answers]

    def change(campaign: "Campaign") -> Receipt:
        if not sources:
            return campaign.close(round)
        receipts = (record(campaign, source) for source in sources)
        if not close or len(sources) == 1:
            return reduce(Receipt.then, receipts)
        # One file closes a sheet, and the next may answer the records that this set free.
        held = ~campaign.evidence().open.any(axis=1)
        receipt = reduce(Receipt.then, receipts)
        return replace(receipt, reopened=int(campaign.evidence().open[held].any(axis=1).sum()))

    def record(campaign: "Campaign", source: object) -> Receipt:
        return campaign.record(
            source,
            by=by,
            round=round,
            close=close,
            overwrite=overwrite,
            keep_known=keep_known,
            skip_unknown=skip_unknown,
            **dialect.given(),
        )

    receipt = update(study, change, dry_run)
    if json:
        say_json(asdict(receipt) | {"dry_run": dry_run})
        return
    _show(receipt, dry_run, close)
    say_after(study, dry_run and receipt.changed)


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
    counts = {
        "cells answered": receipt.answered,
        "known values overwritten": receipt.overwritten,
        "answers withdrawn": receipt.withdrawn,
        "cells refused": receipt.refused,
        "cells unknown to the respondent": receipt.unknown,
        "cells not applicable": receipt.not_applicable,
        "records unreachable": receipt.unreachable,
        "records excluded": receipt.excluded,
        "records withdrawn": receipt.withdrawn_records,
        "records no longer excluded": receipt.reinstated,
        "records that no plan asked for": receipt.unplanned,
        "records free to be planned again": receipt.reopened,
        "records still out on a sheet": receipt.pending,
        "comments kept": receipt.comments,
        "unknown IDs skipped": len(receipt.skipped_ids),
    }
    say_counts(counts)
