"""Rounds of asking: the ledger of plans and answers, its file, and the model that it leads to."""

from askwise.campaign.campaign import Campaign
from askwise.campaign.evidence import Evidence, Round
from askwise.campaign.history.store import StaleCampaignError
from askwise.campaign.intake.receipt import Receipt, Refresh
from askwise.campaign.problems import ProblemsError, counted, money
from askwise.campaign.rounds.plan import Plan
from askwise.campaign.state.status import Status
from askwise.campaign.states import Cell, Record
from askwise.campaign.terms.costs import Costs, amount
from askwise.campaign.terms.prices import Prices
from askwise.campaign.terms.rules import inapplicable
from askwise.campaign.terms.settings import Settings, review_costs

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
    "amount",
    "counted",
    "inapplicable",
    "money",
    "review_costs",
]
