"""askwise undo"""

from pathlib import Path

from askwise.cli.options import Json
from askwise.cli.output import say, say_json, say_next


def undo(study: Path, /, *, json: Json = False) -> None:
    """Take back the last merge, plan, refresh or amendment.

    Args:
        study: The campaign file.
    """
    from askwise.campaign import CampaignFile

    undone = CampaignFile(study).undo()
    if json:
        say_json({"undone": undone})
        return
    say(f"Took back {undone}.")
    say_next("status", study)
