"""The append-only list of everything that happened in a campaign."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from askwise.campaign.events import Event, Recorded, Undone


@dataclass(frozen=True)
class Entry:
    event: Event
    at: str = field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"))
    # Two people's ledgers are the same up to an entry if and only if its stamp is in both.
    stamp: str = field(default_factory=lambda: uuid.uuid4().hex)

    @property
    def is_step(self) -> bool:
        """A merge that changed nothing is kept only so that its file is known again."""
        return not isinstance(self.event, Recorded) or self.event.changes


def in_force(ledger: Sequence[Entry]) -> list[Entry]:
    """The entries that are neither an undo nor undone, the start first."""
    kept: list[Entry] = []
    for entry in ledger:
        if isinstance(entry.event, Undone):
            while not kept.pop().is_step:  # these may name the rows or the round that goes
                pass
        else:
            kept.append(entry)
    return kept
