"""Tables in and out of CSV, Excel, ARFF and Parquet files, and the sheets that people fill in."""

from askwise.files.atomic import replacing
from askwise.files.located import Located
from askwise.files.reading import read_batches, read_located, read_table
from askwise.files.sheet import Question, Sheet
from askwise.files.style import CsvStyle
from askwise.files.writing import (
    SHEET_FORMATS,
    check_output,
    find_format,
    staged_sheet,
    write_batches,
    write_sheet,
    write_table,
)

__all__ = [
    "SHEET_FORMATS",
    "CsvStyle",
    "Located",
    "Question",
    "Sheet",
    "check_output",
    "find_format",
    "read_batches",
    "read_located",
    "read_table",
    "replacing",
    "staged_sheet",
    "write_batches",
    "write_sheet",
    "write_table",
]
