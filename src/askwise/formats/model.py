"""Model files."""

from askwise.models.storage import load_model as load_model
from askwise.models.storage import save_model as save_model
