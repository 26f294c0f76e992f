"""Moved to `vocabulary.sheet_columns`."""

from askwise.campaign.state import CampaignState
from askwise.campaign.vocabulary import sheet_columns


def sheet_headers(state: CampaignState) -> tuple[str, str]:
    return sheet_columns(state.start.source.columns)[:2]
