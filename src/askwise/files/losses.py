"""Reading losses: a table with a row per class or per pair of classes, or one number."""

import os
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from askwise.data import Column, Notation, Schema, Table, as_text, is_frame, match_names
from askwise.errors import AskwiseError
from askwise.files import as_table, is_file
from askwise.text import listed


def read_losses(losses: Any) -> Any:
    """What a `losses=` argument stands for, in the form that `loss_matrix` takes.

    Args:
        losses: A dict, a number, or a file or frame with the columns `class` and `loss`. With a
            column `decided`, a row is for that decision alone. For a numeric target, the table
            is one `loss`. A path that spells a number is that number.

    Returns:
        The loss by class or by (true, decided) pair, or the price of one unit of error.

    Example:
        >>> import polars as pl
        >>> read_losses(pl.DataFrame({"class": ["bad", "good"], "loss": [4000, 1000]}))
        {'bad': 4000.0, 'good': 1000.0}
    """
    if isinstance(losses, str | os.PathLike):
        with suppress(ValueError):
            return float(os.fspath(losses))
    if is_file(losses) or (is_frame(losses) and not isinstance(losses, Mapping)):
        return _from_table(as_table(losses, "the losses"))
    return dict(losses.items()) if hasattr(losses, "items") else losses


def _from_table(table: Table) -> dict[Any, float] | float:
    frame = table.frame
    true, decided, loss = (
        next(iter(match_names(names, frame.columns).values()), None)
        for names in (
            ("class", "true", "actual"),
            ("decided", "decision", "predicted"),
            ("loss", "cost"),
        )
    )
    if loss and frame.shape == (1, 1):
        return _amounts(table, loss)[0]
    if not (true and loss) or frame.width > 2 + bool(decided):
        raise AskwiseError(
            f"{table.name} needs a first row with the names 'class' and 'loss', and 'decided' for "
            f"the losses of single decisions. It has {listed(frame.columns)}."
        )
    decisions = as_text(frame[decided]) if decided else [None] * frame.height
    rows = zip(as_text(frame[true]), decisions, _amounts(table, loss), strict=True)
    losses: dict[Any, float] = {}
    for row, (name, decision, amount) in enumerate(rows):
        if name is None:
            raise AskwiseError("This loss names no class.", place=table.place(row))
        key = name if decision is None else (name, decision)
        if losses.setdefault(key, amount) != amount:
            raise AskwiseError(f"{key!r} has two losses. Keep one.", place=table.place(row))
    return losses


def _amounts(table: Table, name: str) -> list[float]:
    cells = table.cells[name]
    try:
        amounts, _ = Column(name, "numeric").read(cells, notation=Notation.of(table, Schema()))
    except AskwiseError as doubt:  # its advice is an option that describes the records alone
        raise AskwiseError(
            f"{table.name} has a loss like 4,000, whose mark could be for decimals or thousands. "
            "Write 4000 or 4.00."
        ) from doubt
    for row, amount in enumerate(amounts):
        if not amount >= 0:
            message = f"{as_text(cells)[row] or ''!r} is not a loss. Give a number of 0 or more."
            raise AskwiseError(message, place=table.place(row))
    return list(map(float, amounts))
