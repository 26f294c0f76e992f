"""Changing a campaign file that others may be changing too, and saying what changed."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from askwise.cli.output import say, say_next

if TYPE_CHECKING:
    from askwise.campaign import Campaign

Result = TypeVar("Result")
_RETRIES = 10


def update(study: Path, change: Callable[["Campaign"], Result], dry_run: bool = False) -> Result:
    """Load, change and save. If someone else saved in between, begin again from what they saved."""
    from askwise.campaign import Campaign, StaleCampaignError

    def attempt() -> Result:
        campaign = Campaign.load(study)
        result = change(campaign)
        if not dry_run:
            campaign.save(study)
        return result

    for _ in range(_RETRIES):
        try:
            return attempt()
        except StaleCampaignError:
            continue
    return attempt()


def say_counts(counts: Mapping[str, int]) -> None:
    for what, count in counts.items():
        if count:
            say(f"  {what}: {count:,}")


def say_after(study: Path, unsaved: bool) -> None:
    if unsaved:
        say("\nThat was a dry run. Next, run the same command without --dry-run.")
    else:
        say_next("status", study)
