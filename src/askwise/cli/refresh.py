"""askwise refresh"""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from askwise.cli.options import DIALECT, READING, Dialect, Json, Reading
from askwise.cli.output import say, say_json
from askwise.cli.updating import say_after, say_counts, update

if TYPE_CHECKING:
    from askwise.campaign import Campaign, Refresh


def refresh(
    study: Path,
    table: Path,
    /,
    *,
    dry_run: bool = False,
    overwrite: bool = False,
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
    """
    from askwise.files import read

    def change(campaign: "Campaign") -> "Refresh":
        source = read(table, **{**campaign.settings.reading, **reading.given()})
        return campaign.refresh(source, overwrite=overwrite, **dialect.given())

    result = update(study, change, dry_run)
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
    say_after(study, dry_run and result.changed)
