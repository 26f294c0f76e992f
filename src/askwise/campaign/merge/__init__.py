"""Taking in answers and newer exports: match the rows, parse the cells, diff, and bill."""

from askwise.campaign.merge.dialect import Dialect
from askwise.campaign.merge.news import closing
from askwise.campaign.merge.receipt import Receipt, Refresh, count_pending
from askwise.campaign.merge.recording import Merge, read_answers
from askwise.campaign.merge.refreshing import read_export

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
