"""Checking a table and the terms of its campaign, and reading the table's values."""

import warnings
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from askwise.campaign.cells import with_spellings
from askwise.campaign.costs import Costs, amount
from askwise.campaign.events import Started
from askwise.campaign.ids import GENERATED_ID, check_distinct, id_text
from askwise.campaign.inputs import located, several
from askwise.campaign.outfit import Outfit
from askwise.campaign.problems import Problems
from askwise.campaign.rules import checked_rules
from askwise.campaign.settings import Settings, review_costs
from askwise.campaign.source import Source
from askwise.campaign.standing import Standing
from askwise.errors import AskwiseError, AskwiseWarning, CellError
from askwise.files import Located
from askwise.files.limits import check_shape
from askwise.progress import track
from askwise.table import (
    WEIGHT_COLUMN,
    Dropped,
    Encoder,
    Schema,
    decimal_mark,
    listed,
    match_names,
    require_names,
)

MOST_CLASSES = 1000
_BLOCK_CELLS = 10_000_000  # unpacked at a time


def begin(
    given: Any,
    target: Any,
    id_column: Any,
    *,
    costs: Any,
    seed: Any,
    schema: Any,
    ask: Any,
    add_columns: Any,
    show: Any,
    notes: Mapping[str, str],
    not_applicable: Mapping[str, Any],
    budget: float | None,
    charge: Any,
    reading: Mapping[str, Any],
) -> Standing:
    """A new campaign, from `Campaign`'s arguments."""
    outfit, table = Outfit.of(given, id_column), located(given, "the table", id_column, reading)
    frame = table.frame
    if frame.is_empty():
        raise AskwiseError(f"There are no records in {table.name}.")
    check_shape(*frame.shape, table.name)
    target = _column(frame, target)
    id_column = GENERATED_ID if id_column is None else _column(frame, id_column)
    generated = id_column not in frame.columns
    if generated:  # people count a file's records from 1, and Python counts from 0
        numbers = np.arange(frame.height) + (outfit.kind == "file")
        frame = frame.select(pl.Series(id_column, numbers), pl.all())
    added, shown = several(add_columns), _columns(several(show), frame.columns)
    frame = _with_empty_columns(frame, added, outfit)
    _check_roles(target, id_column, shown)
    schema = _full_schema(schema, frame, shown)
    asked = None if ask is None else _columns([*several(ask), *added], frame.columns)
    inputs = frame.drop(target, id_column)
    encoder = Encoder.fit(inputs, schema.without([target, id_column]), keep=asked or ())
    left_out = {**encoder.left_out, **dict.fromkeys(shown, "shown on the sheets")}
    _review_left_out(left_out, encoder)
    columns = tuple(with_spellings(column, frame[column.name]) for column in encoder.columns)
    costs = Costs.of(costs, inputs.columns, id_column)
    noted = _columns(several(notes), frame.columns)
    settings = Settings(
        target,
        id_column,
        generated,
        schema,
        checked_ask(encoder.names if asked is None else asked, encoder.names),
        tuple(name for name in shown if name != id_column),
        dict(zip(noted, map(str, notes.values()), strict=True)),
        checked_rules(not_applicable, columns),
        replace(costs, charge=charge or costs.charge),
        None if budget is None else amount(budget, "The budget"),
        checked_seed(seed),
        dict(reading),
    )
    decimal = schema.decimal or decimal_mark(inputs.select(encoder.names))
    return _opened(
        Started(settings, Source.of(frame), outfit, columns, left_out, decimal, 0), table
    )


def read_values(start: Started, dropped: Dropped) -> np.ndarray:
    """The value matrix of the source table."""
    X = np.empty((start.source.height, len(start.columns)))
    width = max(1, _BLOCK_CELLS // len(X))
    for left in track(range(0, X.shape[1], width), "Reading the values"):
        block = start.columns[left : left + width]
        columns = tuple(replace(column, decimal=start.decimal) for column in block)
        names = tuple(column.name for column in block)
        encoder = Encoder(names, columns, {}, start.settings.schema)
        X[:, left : left + width] = encoder.encode(start.source.select(names), dropped)
    return X


def checked_ask(ask: Sequence[str], features: Sequence[str]) -> tuple[str, ...]:
    """The columns that can be asked, in the table's order."""
    if strangers := sorted(set(ask).difference(features)):
        raise AskwiseError(
            f"Only features can be asked, and {listed(strangers)} is the ID, the target, shown or "
            "ignored. Take it off the columns to ask."
        )
    return tuple(filter(set(ask).__contains__, features))


def checked_seed(seed: Any) -> int:
    try:
        generator = np.random.default_rng(seed)
    except (TypeError, ValueError):
        raise AskwiseError(f"The seed must be a whole number of 0 or more, not {seed!r}.") from None
    return int(seed if isinstance(seed, int | np.integer) else generator.integers(2**31 - 1))


def check_labels(standing: Standing) -> None:
    (classes, y), target = standing.labels, standing.settings.target
    if len(classes) < 2:
        holds = f"only one class, {listed(classes.tolist())}" if len(classes) else "no label"
        raise AskwiseError(f"The target {target!r} holds {holds}. It needs two classes or more.")
    if len(classes) > min(MOST_CLASSES, max(30, (y >= 0).sum() // 2)):
        raise AskwiseError(
            f"The target {target!r} has {len(classes):,} different values, and askwise predicts "
            "classes. Choose another column, or group the values first."
        )


def _opened(start: Started, table: Located) -> Standing:
    """The standing of a new campaign, once every cell, ID and label has passed."""
    problems, dropped = Problems(table), Dropped()
    check_distinct(id_text(start.source[start.settings.id_column]), problems)
    problems.raise_any()
    try:
        standing = Standing(start, read_values(start, dropped))
    except CellError as error:
        raise AskwiseError(f"In {table.place(error.row)}, {error.problem}") from None
    check_labels(standing)
    dropped.warn()
    wanted = standing.askable & standing.gaps_first.any(axis=0)
    review_costs(start.settings.costs, np.array(standing.names)[wanted].tolist(), standing.id_texts)
    standing.start = replace(start, fingerprint=_fingerprint(standing))
    return standing


def _fingerprint(standing: Standing) -> int:
    """The same for the same table and seed, however the table was saved."""
    words = [standing.settings.seed, *standing.names, standing.id_texts.str.join("\n").item()]
    arrays = np.packbits(standing.gaps_first), standing.labels[1].astype("<i2")
    return zlib.crc32(repr(words).encode() + b"".join(array.tobytes() for array in arrays))


def _column(frame: pl.DataFrame, wanted: Any) -> str:
    """A column given by its name or by its position."""
    by_position = isinstance(wanted, int | np.integer) and str(wanted) not in frame.columns
    if by_position and -frame.width <= wanted < frame.width:
        return str(frame.columns[wanted])
    if np.ndim(wanted):
        raise AskwiseError("Give the target and the IDs as columns of the table, by their names.")
    return _columns([str(wanted)], frame.columns)[0]


def _columns(wanted: Sequence[str], available: Sequence[str]) -> list[str]:
    return list(require_names(wanted, available).values())


def _with_empty_columns(frame: pl.DataFrame, names: list[str], outfit: Outfit) -> pl.DataFrame:
    """With the columns yet to be bought. In a typed table, the answers will give their type."""
    if there := match_names(names, frame.columns):
        raise AskwiseError(
            f"The table has {listed(there.values())} already; there is no need to add it."
        )
    if not all(name.strip() for name in names):
        raise AskwiseError("A column to be added needs a name.")
    text = frame.select(pl.col(pl.String))
    if outfit.kind in ("pandas", "numpy"):  # whose empty columns of objects arrive as text
        names = names + [cells.name for cells in text if not cells.count()]
    dtype = pl.String if outfit.kind == "file" and text.width >= frame.width - 1 else pl.Null
    return frame.with_columns(pl.lit(None, dtype).alias(name) for name in dict.fromkeys(names))


def _check_roles(target: str, id_column: str, shown: list[str]) -> None:
    if target == id_column:
        raise AskwiseError(f"{target!r} cannot be both the target and the ID column.")
    if target in shown:
        raise AskwiseError(
            f"The target {target!r} cannot be shown on the sheets: it would steer whoever asks."
        )


def _full_schema(schema: Any, frame: pl.DataFrame, shown: list[str]) -> Schema:
    schema = Schema.of(schema).matched(frame.columns)
    typed = (c.name for c in frame if c.dtype in (pl.Categorical, pl.Enum) and not c.count())
    return replace(
        schema, ignore=[*schema.ignore, *shown], categorical=[*schema.categorical, *typed]
    )


def _review_left_out(left_out: Mapping[str, str], encoder: Encoder) -> None:
    if not encoder.columns:
        raise AskwiseError("The table has no column to learn from besides the ID and the target.")
    if ids := [name for name, why in left_out.items() if why == "looks like an ID"]:
        warnings.warn(
            f"Left out for looking like an ID: {listed(ids)}. To use such a column, declare it "
            "categorical.",
            AskwiseWarning,
            stacklevel=2,
        )
    if WEIGHT_COLUMN in left_out:
        warnings.warn(
            f"The table has {WEIGHT_COLUMN}, so it comes from an earlier campaign. That column is "
            "no feature, and an export replaces it. The earlier campaign knows how its records "
            "were picked, and this one does not: if you can, refresh that one instead.",
            AskwiseWarning,
            stacklevel=2,
        )
