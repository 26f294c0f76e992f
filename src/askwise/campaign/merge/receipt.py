"""What a merge or a refresh did, or in a dry run would do."""

from dataclasses import dataclass, field, replace

from askwise.campaign.events import Recorded
from askwise.campaign.state import CampaignState
from askwise.campaign.vocabulary import Cell, Record


@dataclass(frozen=True)
class Receipt:
    """What a merge did. It counts only what was new, so the same sheet again gives zeros.

    Attributes:
        changed: Whether the campaign changed at all.
        records: The records with anything new.
        answered: The cells that got a value.
        refused: The cells marked as refused.
        unknown: The cells marked as unknown.
        not_applicable: The cells marked as not applicable.
        overwritten: The known values that were replaced.
        withdrawn: The answers that are gaps again.
        unreachable: The records that could not be reached.
        excluded: The records that are never to be asked again.
        withdrawn_records: The records whose consent was withdrawn.
        reinstated: The records that are no longer excluded or withdrawn.
        unplanned: The records that no plan asked for. They are not charged.
        reopened: The records of closed sheets that can be planned again.
        pending: The records that are still out, on any sheet.
        cost: What was charged.
        comments: The comments that were kept.
        new_values: The categories never seen before, by column.
        skipped_ids: The unknown IDs whose rows were left out.
        ignored_columns: The columns that the campaign lacks.

    Example:
        >>> from askwise import Campaign
        >>> campaign = Campaign({"lab": [None, None, 4.5, 3.0], "ill": [0, 1, 0, 1]}, "ill")
        >>> plan = campaign.plan(rows=2, strategy="random")
        >>> receipt = campaign.record({"lab": ["5.1", "refused"]}, ids=plan.ids)
        >>> receipt.answered, receipt.refused, receipt.cost
        (1, 1, 2.0)
    """

    changed: bool
    records: int
    answered: int
    refused: int
    unknown: int
    not_applicable: int
    overwritten: int
    withdrawn: int
    unreachable: int
    excluded: int
    withdrawn_records: int
    reinstated: int
    unplanned: int
    reopened: int
    pending: int
    cost: float
    comments: int = 0
    new_values: dict[str, list[str]] = field(default_factory=dict)
    skipped_ids: list[str] = field(default_factory=list)
    ignored_columns: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, event: Recorded) -> "Receipt":
        """With the counts that can be told from the event alone."""
        return cls(
            changed=event.changes,
            records=event.n_records,
            answered=int((event.replies == Cell.ANSWERED).sum()),
            refused=int((event.replies == Cell.REFUSED).sum()),
            unknown=int((event.replies == Cell.UNKNOWN).sum()),
            not_applicable=int((event.replies == Cell.NOT_APPLICABLE).sum()),
            overwritten=0,
            withdrawn=0 if event.withdrawn is None else int(event.withdrawn.sum()),
            unreachable=int((event.statuses == Record.UNREACHABLE).sum()),
            excluded=int((event.statuses == Record.EXCLUDED).sum()),
            withdrawn_records=int((event.statuses == Record.WITHDRAWN).sum()),
            reinstated=len(event.reinstated),
            unplanned=int((event.rounds == 0).sum()),
            reopened=0,
            pending=0,
            cost=round(float(event.charges.sum()), 10),
            comments=len(event.comments),
        )

    def counts(self) -> dict[str, int]:
        """The counts that are not zero, by what they count in words."""
        counts = {
            "cells answered": self.answered,
            "known values overwritten": self.overwritten,
            "answers withdrawn": self.withdrawn,
            "cells refused": self.refused,
            "cells unknown to the respondent": self.unknown,
            "cells not applicable": self.not_applicable,
            "records unreachable": self.unreachable,
            "records excluded": self.excluded,
            "records withdrawn": self.withdrawn_records,
            "records no longer excluded": self.reinstated,
            "records that no plan asked for": self.unplanned,
            "records free to be planned again": self.reopened,
            "records still out on a sheet": self.pending,
            "comments kept": self.comments,
            "unknown IDs skipped": len(self.skipped_ids),
        }
        return {what: count for what, count in counts.items() if count}

    def then(self, later: "Receipt") -> "Receipt":
        """One receipt for this merge and the next."""
        sums = {k: v + getattr(later, k) for k, v in vars(self).items() if k != "new_values"}
        new_values = {
            name: self.new_values.get(name, []) + later.new_values.get(name, [])
            for name in self.new_values | later.new_values
        }
        return replace(
            Receipt(**sums, new_values=new_values),
            changed=self.changed or later.changed,
            pending=later.pending,
            cost=round(sums["cost"], 10),
            ignored_columns=list(dict.fromkeys(sums["ignored_columns"])),
        )


@dataclass(frozen=True)
class Refresh:
    """What a refresh did.

    Attributes:
        changed: Whether the campaign changed at all.
        new_rows: The records that were added.
        filled: The gaps of earlier records that were filled.
        overwritten: The known values, labels and shown cells that were replaced.
        labels: The earlier records whose label is new or changed.
        absent_rows: The records that the export lacks. The campaign keeps them.
        new_values: The categories and classes never seen before, by column.
        ignored_columns: The columns that the campaign lacks.

    Example:
        >>> from askwise import Campaign
        >>> table = {"id": [1, 2, 3, 4], "lab": [None, 5.0, 4.5, 3.0], "ill": [0, 1, 0, 1]}
        >>> done = Campaign(table, "ill", "id").refresh({"id": [1, 5], "lab": [4.0, None]})
        >>> done.filled, done.new_rows
        (1, 1)
    """

    changed: bool
    new_rows: int
    filled: int
    overwritten: int
    labels: int
    absent_rows: int
    new_values: dict[str, list[str]]
    ignored_columns: list[str]


def count_pending(receipt: Receipt, event: Recorded, after: CampaignState) -> Receipt:
    """The receipt with what `event` left pending, and what it opened again by closing sheets."""
    reopened = 0
    for number, sheet in event.closed:
        round = after.rounds[number - 1]
        rows = round.plan.rows[round.taken & (round.sheet == sheet)]
        rows = rows[after.records[rows] == Record.ACTIVE]
        reopened += int((after.states[rows] == Cell.OPEN).any(axis=1).sum())
    pending = int((after.states == Cell.PENDING).any(axis=1).sum())
    return replace(receipt, reopened=reopened, pending=pending)
