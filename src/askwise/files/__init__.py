"""Tables in and out of files, and the sheets that people fill in."""

from askwise.files.atomic import replacing
from askwise.files.base import CsvStyle
from askwise.files.reading import (
    as_table,
    is_file,
    is_index,
    read,
    read_batches,
    read_located,
    read_table,
)
from askwise.files.redcap import write_redcap
from askwise.files.registry import find_format, writers
from askwise.files.sheets import SHEET_FORMATS, Question, Sheet, staged_sheet, write_sheet
from askwise.files.writing import check_output, write_batches, write_table

TABLE_FORMATS = tuple(writers())

__all__ = [
    "SHEET_FORMATS",
    "TABLE_FORMATS",
    "CsvStyle",
    "Question",
    "Sheet",
    "as_table",
    "check_output",
    "find_format",
    "is_file",
    "is_index",
    "read",
    "read_batches",
    "read_located",
    "read_table",
    "replacing",
    "staged_sheet",
    "write_batches",
    "write_redcap",
    "write_sheet",
    "write_table",
]
