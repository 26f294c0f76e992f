"""Moved to columns.py."""

from askwise.formats.columns import FORMAT_1 as FORMAT_1
from askwise.formats.columns import STORED as STORED
