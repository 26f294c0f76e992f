"""Checking a table and the terms of its campaign."""

import warnings
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from askwise.campaign.container import Container
from askwise.campaign.events import Started
from askwise.campaign.merge.match import check_distinct
from askwise.campaign.merge.parse import mark_of, with_boolean_words
from askwise.campaign.settings import Settings, checked_seed, review_costs
from askwise.campaign.source import Source
from askwise.campaign.state import CampaignState, read_values
from askwise.data import (
    WEIGHT_COLUMN,
    Dropped,
    Encoder,
    Schema,
    check_classes,
    check_names,
    ignoring_counters,
    match_names,
    require_names,
    several,
)
from askwise.data.costs import Costs, amount
from askwise.data.ids import GENERATED_ID, id_text
from askwise.data.rules import checked_rules
from askwise.errors import AskwiseError, AskwiseWarning
from askwise.files import Located
from askwise.files.inputs import located
from askwise.files.limits import check_shape
from askwise.files.problems import Problems
from askwise.text import listed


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
) -> CampaignState:
    """A new campaign, from `Campaign`'s arguments."""
    table = located(given, "the table", id_column, reading)
    container = Container.of(given, id_column)
    if table.frame.is_empty():
        raise AskwiseError(f"There are no records in {table.name}.")
    check_shape(*table.frame.shape, table.name)
    target = _column(table, target)
    id_column = GENERATED_ID if id_column is None else _column(table, id_column)
    if Schema.of(schema).decimal == ",":
        table = table.with_commas(set(table.frame.columns) - {target, id_column})
    frame = _with_empty_columns(table.frame, several(add_columns), container.kind)
    if generated := id_column not in frame.columns:
        frame = _with_row_numbers(frame, container.kind)
    shown = _columns(several(show), frame.columns)
    _check_roles(target, id_column, shown)
    schema = _full_schema(schema, frame, shown)
    asked = None if ask is None else _to_ask(several(ask) + several(add_columns), frame.columns)
    if container.kind != "numpy":  # an array is features that someone has chosen already
        schema = ignoring_counters(frame, schema, [target, id_column, *(asked or ())])
    with table.placing_errors():
        encoder = _features(frame, schema, [target, id_column], keep=asked or ())
    costs = Costs.of(costs, encoder.inputs, id_column)
    settings = Settings(
        target=target,
        id_column=id_column,
        generated_ids=generated,
        schema=schema,
        ask=_checked_ask(encoder.names if asked is None else asked, encoder.names),
        show=tuple(name for name in shown if name != id_column),
        notes={_columns([name], frame.columns)[0]: str(note) for name, note in notes.items()},
        not_applicable=checked_rules(not_applicable, encoder.columns, frame.columns),
        costs=replace(costs, charge=charge or costs.charge),
        budget=None if budget is None else amount(budget, "The budget"),
        seed=checked_seed(seed),
        reading=dict(reading),
    )
    columns = tuple(with_boolean_words(column, frame[column.name]) for column in encoder.columns)
    decimal = schema.decimal or mark_of(frame, columns)
    start = Started(
        settings,
        Source.of(frame),
        container,
        columns,
        encoder.left_out,
        decimal,
        0,
        table.separator,
    )
    return _opened(start, table)


def _checked_ask(ask: Sequence[str], features: Sequence[str]) -> tuple[str, ...]:
    """The columns that can be asked, in the table's order."""
    if strangers := sorted(set(ask).difference(features)):
        raise AskwiseError(
            f"Only features can be asked, and {listed(strangers)} is the ID, the target, shown or "
            "ignored. Take it off the columns to ask."
        )
    return tuple(filter(set(ask).__contains__, features))


def _opened(start: Started, table: Located) -> CampaignState:
    """The state of a new campaign, once every cell, ID and label has passed."""
    problems, dropped = Problems(table), Dropped()
    check_distinct(id_text(start.source[start.settings.id_column]), problems)
    problems.raise_any()
    with table.placing_errors():
        state = CampaignState(start, read_values(start, dropped))
    check_classes(start.settings.target, *state.labels)
    dropped.warn()
    wanted = state.askable & state.gaps_first.any(axis=0)
    review_costs(start.settings.costs, np.array(state.names)[wanted].tolist(), state.id_texts)
    state.start = replace(start, fingerprint=_fingerprint(state))
    return state


def _fingerprint(state: CampaignState) -> int:
    """The same for the same table and seed, however the table was saved."""
    words = [state.settings.seed, *state.names, state.id_texts.str.join("\n").item()]
    arrays = np.packbits(state.gaps_first), state.labels[1].astype("<i2")
    return zlib.crc32(repr(words).encode() + b"".join(array.tobytes() for array in arrays))


def _column(table: Located, wanted: Any) -> str:
    """A column given by its name or by its position."""
    frame = table.frame
    by_position = isinstance(wanted, int | np.integer) and str(wanted) not in frame.columns
    if by_position and -frame.width <= wanted < frame.width:
        return str(frame.columns[wanted])
    if np.ndim(wanted):
        raise AskwiseError("Give the target and the IDs as columns of the table, by their names.")
    return require_names([str(wanted)], frame.columns, table.name)[str(wanted)]


def _columns(wanted: Sequence[str], available: Sequence[str]) -> list[str]:
    return list(require_names(wanted, available).values())


def _to_ask(wanted: Sequence[str], available: Sequence[str]) -> list[str]:
    try:
        return _columns(wanted, available)
    except AskwiseError as error:
        raise AskwiseError(
            f"{error} To buy a new column, declare it with --add-column (in Python, add_columns=)."
        ) from None


def _with_empty_columns(frame: pl.DataFrame, names: list[str], kind: str) -> pl.DataFrame:
    """With the columns yet to be bought. In a typed table, the answers will give their type."""
    if there := match_names(names, frame.columns):
        raise AskwiseError(f"The table has {listed(there.values())} already, so do not add it.")
    check_names(names)
    if not all(name.strip() for name in names):
        raise AskwiseError("A column to be added needs a name.")
    if kind in ("pandas", "numpy"):  # whose empty columns of objects arrive as text
        names = names + [c.name for c in frame if c.dtype == pl.String and not c.count()]
    dtype = pl.String if set(frame.dtypes) == {pl.String} else pl.Null
    return frame.with_columns(pl.lit(None, dtype).alias(name) for name in dict.fromkeys(names))


def _with_row_numbers(frame: pl.DataFrame, kind: str) -> pl.DataFrame:
    """People count a file's records from 1, and Python counts from 0."""
    numbers = pl.Series(GENERATED_ID, np.arange(frame.height) + (kind == "file"))
    return pl.DataFrame([numbers, *frame])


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


def _features(
    frame: pl.DataFrame, schema: Schema, apart: list[str], keep: Sequence[str]
) -> Encoder:
    inputs = pl.DataFrame([cells for cells in frame if cells.name not in apart])
    encoder = Encoder.fit(inputs, schema.without(apart), keep)
    if not encoder.columns:
        raise AskwiseError("The table has no column to learn from besides the ID and the target.")
    encoder.warn_of_ids()
    if WEIGHT_COLUMN in encoder.left_out:
        warnings.warn(
            f"The table has {WEIGHT_COLUMN}, so it comes from an earlier campaign. That column is "
            "no feature, and an export replaces it. The earlier campaign knows how its records "
            "were picked, and this one does not: if you can, refresh that one instead. An export "
            "for training also holds records twice, which flatters every estimate.",
            AskwiseWarning,
            stacklevel=2,
        )
    return encoder
