"""What a merge or a refresh did, or in a dry run would do."""

from dataclasses import dataclass, field, replace

from askwise.campaign.events import Recorded
from askwise.campaign.state import CampaignState
from askwise.campaign.vocabulary import Cell, Record


@dataclass(frozen=True)
class Receipt:
    """Counts only what was new: the same sheet again gives zeros."""

    changed: bool
    records: int
    answered: int  # cells, as are the next five
    refused: int
    unknown: int
    not_applicable: int
    overwritten: int
    withdrawn: int
    unreachable: int  # records, as are the next six
    excluded: int
    withdrawn_records: int
    reinstated: int
    unplanned: int  # on no plan: taken as filled in elsewhere, and not charged
    reopened: int  # closed with questions unanswered, and free to be planned again
    pending: int  # still out, on any sheet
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
    changed: bool
    new_rows: int
    filled: int  # gaps that the newer table fills
    overwritten: int  # known values and labels that it replaces
    labels: int  # rows whose label is new or changed
    absent_rows: int  # rows that it lacks, which the campaign keeps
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
