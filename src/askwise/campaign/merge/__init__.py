"""Taking in answers and newer exports: match the rows, parse the cells, diff, and bill."""

from askwise.campaign.merge.answers import Merge, read_answers
from askwise.campaign.merge.bill import closing
from askwise.campaign.merge.parse import Dialect
from askwise.campaign.merge.receipt import Receipt, Refresh, count_pending
from askwise.campaign.merge.refresh import read_export

__all__ = [
    "Dialect",
    "Merge",
    "Receipt",
    "Refresh",
    "closing",
    "count_pending",
    "read_answers",
    "read_export",
]
