"""What a merge or a refresh did, or in a dry run would do."""

from dataclasses import dataclass, field, replace

from askwise.campaign.history.events import Recorded
from askwise.campaign.state.standing import Standing
from askwise.campaign.states import Cell, Record


@dataclass(frozen=True)
class Receipt:
    """Counts only what was new: the same sheet again gives zeros."""

    changed: bool
    records: int
    answered: int  # cells, as are the next four
    refused: int
    unknown: int
    not_applicable: int
    overwritten: int
    unreachable: int  # records, as are the next four
    excluded: int
    unplanned: int  # on no plan: taken as filled in elsewhere, and not charged
    reopened: int  # closed with questions unanswered, and free to be planned again
    pending: int  # still out, on any sheet
    cost: float
    new_values: dict[str, list[str]] = field(default_factory=dict)
    skipped_ids: list[str] = field(default_factory=list)
    ignored_columns: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, news: Recorded) -> "Receipt":
        """With the counts that can be told from the event alone."""
        return cls(
            changed=bool(len(news.rows) or news.closed),
            records=len(news.rows),
            answered=int((news.replies == Cell.ANSWERED).sum()),
            refused=int((news.replies == Cell.REFUSED).sum()),
            unknown=int((news.replies == Cell.UNKNOWN).sum()),
            not_applicable=int((news.replies == Cell.NOT_APPLICABLE).sum()),
            overwritten=0,
            unreachable=int((news.statuses == Record.UNREACHABLE).sum()),
            excluded=int((news.statuses == Record.EXCLUDED).sum()),
            unplanned=int((news.rounds == 0).sum()),
            reopened=0,
            pending=0,
            cost=round(float(news.charges.sum()), 10),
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


def count_pending(receipt: Receipt, news: Recorded, after: Standing) -> Receipt:
    """The receipt with what `news` left pending, and what it opened again by closing sheets."""
    reopened = 0
    for number, sheet in news.closed:
        tally = after.rounds[number - 1]
        rows = tally.plan.rows[tally.taken & (tally.sheet == sheet)]
        rows = rows[after.records[rows] == Record.ACTIVE]
        reopened += int((after.states[rows] == Cell.OPEN).any(axis=1).sum())
    pending = int((after.states == Cell.PENDING).any(axis=1).sum())
    return replace(receipt, reopened=reopened, pending=pending)
