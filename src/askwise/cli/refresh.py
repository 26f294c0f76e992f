"""askwise refresh"""

from dataclasses import asdict
from pathlib import Path

from askwise.cli.merge import say_after, say_counts
from askwise.cli.options import DIALECT, READING, Dialect, Json, Reading
from askwise.cli.output import say, say_json


def refresh(
    study: Path,
    table: Path,
    /,
    *,
    dry_run: bool = False,
    overwrite: bool = False,
    keep_known: bool = False,
    dialect: Dialect = DIALECT,
    reading: Reading = READING,
    json: Json = False,
) -> None:
    """Take in a newer export of the table: new records, and cells that were filled elsewhere.

    Args:
        study: The campaign file.
        table: The newer export. It is read as the first was, unless options say otherwise.
        dry_run: Check the file and say what it would change, but change nothing.
        overwrite: Accept values that differ from those already known.
        keep_known: Where they differ, keep the known value, and take the rest.
    """
    from askwise.campaign import CampaignFile

    result = CampaignFile(study).refresh(
        table,
        reading.given(),
        dry_run=dry_run,
        overwrite=overwrite,
        keep_known=keep_known,
        **dialect.given(),
    )
    if json:
        say_json(asdict(result) | {"dry_run": dry_run})
        return
    verb = "Would take in" if dry_run else "Took in"
    say(f"{verb} {table}." if result.changed else "Nothing new: the campaign is unchanged.")
    say_counts(
        {
            "new records": result.new_rows,
            "gaps filled": result.filled,
            "known values overwritten": result.overwritten,
            "labels added or changed": result.labels,
            "records kept although the table lacks them": result.absent_rows,
        }
    )
    say_after(study, unsaved=dry_run and result.changed)
