"""How large a file may be. Each limit is checked before the memory for it is taken."""

import csv

from askwise.errors import AskwiseError

ROWS = 10_000_000
COLUMNS = 20_000
CELLS = 250_000_000
CELL_LENGTH = csv.field_size_limit()
LINE_LENGTH = 4_000_000
TEXT_BYTES = 4_000_000_000
WORKBOOK_BYTES = 2_000_000_000
WORKBOOK_CELLS = 40_000_000
SPARSE_WORKBOOK_CELLS = 5_000_000  # above this, a sheet must have `LEAST_FILLED` of its cells
LEAST_FILLED = 0.2
PACKING_RATIO = 250
ALWAYS_UNPACKED_BYTES = 50_000_000


def refuse_above(limit: int, found: int, unit: str, where: object) -> None:
    if found > limit:
        raise AskwiseError(
            f"{where} has more than {limit:,} {unit}, which is the most that askwise reads. "
            "Check that this is the right file, or leave out what you do not need.",
            code="too-large",
        )


def check_shape(rows: int, columns: int, where: object) -> None:
    """Refuse a table that is too large to hold at once."""
    refuse_above(ROWS, rows, "rows", where)
    refuse_above(COLUMNS, columns, "columns", where)
    refuse_above(CELLS, rows * columns, "cells", where)


def check_packing(unpacked: int, packed: int, where: object) -> None:
    """Refuse a small file that unpacks to far more than any real table does."""
    if unpacked > max(ALWAYS_UNPACKED_BYTES, PACKING_RATIO * packed):
        raise AskwiseError(
            f"{where} unpacks to more than {PACKING_RATIO} times its size, which is the most "
            "that askwise unpacks. If you trust it, save it as a plain CSV file first.",
            code="too-large",
        )
