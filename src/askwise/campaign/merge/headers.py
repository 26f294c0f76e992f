"""Which column of a returned sheet or a vendor's file is which."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import polars as pl

from askwise.campaign.state import CampaignState
from askwise.data import is_frame, kind_of, match_names, require_names, to_series
from askwise.data.ids import id_text
from askwise.errors import AskwiseError
from askwise.files import Located
from askwise.files.inputs import is_file, located
from askwise.text import listed


def sheet_headers(state: CampaignState) -> tuple[str, str]:
    """What the sheets call their check key and their status: names that the table does not use."""
    names = state.start.source.columns
    check, status = (
        f"askwise_{name}" if match_names([name], names) else name for name in ("check", "status")
    )
    return check, status


def take_table(
    state: CampaignState,
    given: Any,
    name: str,
    ids: Any = None,
    mapping: Mapping[str, str | None] | None = None,
    reading: Mapping[str, Any] | None = None,
) -> tuple[Located, list[str]]:
    """The table with only the columns that the campaign knows, by its names, and the others."""
    id_column = state.settings.id_column
    table = located(given, name, id_column, reading)
    frame = table.frame
    if not is_file(given) and not is_frame(given) and kind_of(given) == "numpy":
        frame = _named_by_position(state, frame)
    ours = [*state.start.source.columns, *sheet_headers(state)]
    mapped = _mapped(mapping or {}, frame.columns, ours, table.name)
    unmapped = [name for name in frame.columns if name not in mapped]
    found = match_names(ours, unmapped) | {to: name for name, to in mapped.items() if to}
    ignored = [n for n in unmapped if n not in set(found.values()) and frame[n].count()]
    columns = frame.to_dict()
    frame = pl.DataFrame([columns[name].alias(to) for to, name in found.items()])
    if ids is not None:
        frame = _with_ids(frame, to_series(ids, id_column), table.frame.height)
    if id_column not in frame.columns and state.settings.generated_ids:
        raise AskwiseError(
            f"Nothing says whose the rows of {table.name} are. Keep the sheet's column "
            f"{id_column!r}, or in Python call record(answers, ids=plan.ids)."
        )
    if id_column not in frame.columns:
        raise AskwiseError(
            f"There is no ID column {id_column!r} in {table.name}, which has "
            f"{listed(table.frame.columns) or 'no columns'}. Name it with --map "
            f"THEIRS={id_column} (in Python, mapping=), or give the IDs apart: "
            "record(answers, ids=plan.ids)."
        )
    return replace(table, frame=frame), ignored


def _with_ids(frame: pl.DataFrame, ids: pl.Series, height: int) -> pl.DataFrame:
    if len(ids) != height:
        raise AskwiseError(f"There are {len(ids):,} IDs for {height:,} rows.")
    if ids.name in frame.columns and (id_text(frame[ids.name]) != id_text(ids)).any():
        raise AskwiseError(
            f"ids= differs from the answers' own column {ids.name!r}. Leave out one of the two."
        )
    return frame.with_columns(ids) if frame.width else ids.to_frame()


def _mapped(
    mapping: Mapping[str, str | None], theirs: list[str], ours: list[str], name: str
) -> dict[str, str]:
    """Their column's name -> ours, or "" for one to leave out."""
    sources = require_names(list(map(str, mapping)), theirs, name)
    targets = [str(to or "") for to in mapping.values()]
    real = require_names(list(filter(None, targets)), ours, "The campaign")
    mapped = {sources[str(n)]: real.get(to, "") for n, to in zip(mapping, targets, strict=True)}
    kept = list(filter(None, mapped.values()))
    if twice := sorted({to for to in kept if kept.count(to) > 1}):
        raise AskwiseError(f"Two columns of {name} are mapped to {listed(twice)}. Keep one.")
    return mapped


def _named_by_position(state: CampaignState, frame: pl.DataFrame) -> pl.DataFrame:
    """An array has the columns of the table, with or without the target."""
    settings = state.settings
    hidden = settings.id_column if settings.generated_ids else None
    names = [name for name in state.start.source.columns if name != hidden]
    if frame.width != len(names):
        names.remove(settings.target)
    if frame.width != len(names):
        raise AskwiseError(
            f"An array needs the table's {len(names) + 1} columns, or all but the target; this "
            f"one has {frame.width}. To give fewer, name them in a dict or a frame."
        )
    return frame.rename(dict(zip(frame.columns, names, strict=True)))
