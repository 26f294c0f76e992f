"""Rounds of asking: the ledger of plans and answers, its file, and the model that it leads to."""

from askwise.campaign.campaign import Campaign
from askwise.campaign.file import CampaignFile
from askwise.campaign.merge import Receipt, Refresh
from askwise.campaign.plan import Plan
from askwise.campaign.settings import Settings, review_costs
from askwise.campaign.status import Status
from askwise.campaign.store import StaleCampaignError
from askwise.campaign.vocabulary import Cell, Record
from askwise.files.problems import ProblemsError

__all__ = [
    "Campaign",
    "CampaignFile",
    "Cell",
    "Plan",
    "ProblemsError",
    "Receipt",
    "Record",
    "Refresh",
    "Settings",
    "StaleCampaignError",
    "Status",
    "review_costs",
]
