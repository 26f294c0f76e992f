"""askwise amend"""

from pathlib import Path
from typing import TYPE_CHECKING

from askwise.cli.options import Json, Repeated, column_names
from askwise.cli.output import say, say_json, say_next
from askwise.cli.start import parse_words

if TYPE_CHECKING:
    from askwise.campaign import Campaign


def amend(
    study: Path,
    /,
    *,
    budget: float | None = None,
    costs: Path | None = None,
    ask: Repeated = (),
    stop_asking: Repeated = (),
    add_column: Repeated = (),
    categorical: Repeated = (),
    word: Repeated = (),
    json: Json = False,
) -> None:
    """Change a campaign's budget, its prices, its words or the columns that it asks for.

    Args:
        study: The campaign file.
        budget: The most that the whole campaign may spend, all rounds together; inf lifts it.
        costs: A new table of prices, for the plans still to be made.
        ask: The only columns to ask for from now on. Repeat it, or separate them by commas.
        stop_asking: Columns to ask for no longer.
        add_column: Columns that the table lacks and that can be bought from now on.
        categorical: Columns to read as categories from now on.
        word: A word of the study's own, as WORD=MEANING, such as lipemic=unknown. Repeatable.
    """
    from askwise.campaign import CampaignFile

    added = column_names(add_column, [])

    def change(campaign: "Campaign") -> str:
        columns = [*campaign.features, *added]
        return campaign.amend(
            budget=budget,
            costs=costs,
            ask=column_names(ask, columns) or None,
            stop_asking=column_names(stop_asking, columns),
            categorical=column_names(categorical, columns),
            add_columns=added,
            words=parse_words(word),
        )

    amended = CampaignFile(study).update(change)
    if json:
        say_json({"amended": amended})
        return
    say(f"Recorded {amended}.")
    say_next("status", study)
