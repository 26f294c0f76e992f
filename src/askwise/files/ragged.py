"""Rows with too few or too many cells are named, never padded or shifted."""

from askwise.errors import AskwiseError

MOST_LISTED = 20


def refuse_ragged(widths: dict[int, int], expected: int, name: object) -> None:
    """Raise if any line is in `widths`, which gives the number of cells found on each."""
    if not widths:
        return
    listed = [f"line {line} has {width}" for line, width in widths.items()][:MOST_LISTED]
    more = ", and there are more" if len(widths) > MOST_LISTED else ""
    raise AskwiseError(
        f"Each row of {name} needs {expected} cells, but {', '.join(listed)}{more}. Add or remove "
        "separators there, put quotes around text that holds one, or delete what is not a record."
    )
