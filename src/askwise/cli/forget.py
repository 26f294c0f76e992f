"""askwise forget"""

from pathlib import Path

from askwise.cli.options import Json
from askwise.cli.output import say, say_json, say_next
from askwise.errors import AskwiseError
from askwise.text import counted


def forget(study: Path, /, *ids: str, json: Json = False) -> None:
    """Erase the values of records from the campaign file for good.

    Each ID stays, so that no later table can bring its values back, and so do the totals spent.
    Neither this nor any earlier step can be undone afterwards.

    Args:
        study: The campaign file.
        ids: The IDs of the records to erase.
    """
    from askwise.campaign import CampaignFile

    if not ids:
        raise AskwiseError("Name the IDs of the records to erase.")
    erased = CampaignFile(study).forget(ids)
    if json:
        say_json({"erased": erased})
        return
    if not erased:
        say("Nothing new: those records were erased before.")
    else:
        say(f"Erased the values of {counted(erased, 'record')} from {study}.")
        say(
            "They are still in your own tables, and in any sheet, export or copy of the campaign "
            "made before now. A model trained before now has learned from them."
        )
    say_next("status", study)
