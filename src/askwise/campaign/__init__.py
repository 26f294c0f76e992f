"""Rounds of asking: the ledger of plans and answers, its file, and the model that it leads to."""

from askwise.campaign.campaign import Campaign
from askwise.campaign.costs import Costs
from askwise.campaign.evidence import Evidence, Round
from askwise.campaign.plan import Plan
from askwise.campaign.prices import Prices
from askwise.campaign.problems import ProblemsError
from askwise.campaign.receipt import Receipt, Refresh
from askwise.campaign.rules import inapplicable
from askwise.campaign.settings import Settings
from askwise.campaign.states import Cell, Record
from askwise.campaign.status import Status
from askwise.campaign.store import StaleCampaignError

__all__ = [
    "Campaign",
    "Cell",
    "Costs",
    "Evidence",
    "Plan",
    "Prices",
    "ProblemsError",
    "Receipt",
    "Record",
    "Refresh",
    "Round",
    "Settings",
    "StaleCampaignError",
    "Status",
    "inapplicable",
]
