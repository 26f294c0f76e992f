"""The migration of campaign files of format 1, which askwise 0.1.0 wrote.

Format 1 holds the table's text but not its values, which every load parsed again. The migration
parses them once more, with that release's parser, and puts them into the events.
"""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from askwise.campaign.events import (
    Amended,
    Entry,
    Event,
    Outcomes,
    Recoding,
    Recorded,
    Refreshed,
    Started,
    in_force,
)
from askwise.campaign.rendering import as_words
from askwise.campaign.state import CampaignState
from askwise.data import Column, Target, read_target
from askwise.errors import AskwiseError
from askwise.formats import campaign_v1_parser as parser
from askwise.formats import columns
from askwise.formats.campaign import decode
from askwise.formats.codec import Migration

_TYPE = "\0"  # the key that names an object's type
_MIGRATION: Migration = {
    **columns.FORMAT_1,
    "Listing": lambda fields: None,
    "Planned": lambda fields: fields | {"probabilities": fields["chances"]},
    "Started": lambda fields: fields | {"outcomes": None},  # until `migrate` has read them
}


def unpack(text: str, parts: Sequence[bytes]) -> Event:
    """An event as it was stored, without parsed values."""
    return decode(_tree(json.loads(text)), parts, _MIGRATION)


def migrate(ledger: Sequence[Entry], start_text: str) -> list[Entry]:
    """The ledger with the values that replaying it needs. `start_text` is its first event."""
    # Format 1 also logged the merges that changed nothing. An undo passed over them.
    ledger = [e for e in ledger if not isinstance(e.event, Recorded) or e.event.changes]
    first, *later = in_force(ledger)
    start = first.event
    if not isinstance(start, Started):
        raise ValueError("its ledger has no start")
    stored = json.loads(start_text)
    schema, target = stored["settings"]["schema"], start.settings.target
    codes = (*schema["missing"].get("*", ()), *schema["missing"].get(target, ()))

    def outcomes(cells: pl.Series) -> Outcomes:
        classes, y = parser.read_labels(cells, codes)
        return Outcomes(Target.of_classes(classes), y)

    X = parser.read_values(start.source, stored["columns"], schema["ranges"])
    start = replace(
        start,
        values=start.source.parsed([column.name for column in start.columns], X),
        outcomes=outcomes(start.container.typed(start.source[target])),
    )
    state = CampaignState(start, X)
    migrated: dict[str, Event] = {first.stamp: start}
    for entry in later:
        event = entry.event
        if isinstance(event, Refreshed) and (event.added.height or target in event.others.columns):
            event = replace(event, outcomes=outcomes(state.cells_after(event, target)))
        elif isinstance(event, Amended):
            kinds = {column.name: column.kind for column in state.columns}
            changed = (c for c in event.columns if kinds[c.name] in ("numeric", "date"))
            event = replace(event, recoded=tuple(_recoding(state, c) for c in changed))
        state.apply(event)  # type: ignore[arg-type]
        migrated[entry.stamp] = event
    if not _reads_alike(state):
        migrated = {stamp: _with_declared_classes(event) for stamp, event in migrated.items()}
    return [replace(entry, event=migrated.get(entry.stamp, entry.event)) for entry in ledger]


def _reads_alike(state: CampaignState) -> bool:
    """Whether a refresh would find the same labels. Format 1 took "NA" and -99 for classes."""
    cells, schema = state.cells(state.settings.target), state.settings.schema
    try:
        return np.array_equal(read_target(cells, schema, "classification")[1], state.outcomes.y)
    except AskwiseError:
        return False


def _with_declared_classes(event: Event) -> Event:
    if not isinstance(event, Started | Amended):
        return event
    settings, schema = event.settings, event.settings.schema
    schema = replace(schema, categorical=[*schema.categorical, settings.target])
    return replace(event, settings=replace(settings, schema=schema))


def _tree(node: Any, sequence: str = "list") -> Any:
    """Format 1's JSON in the codec's form. The lists among an object's fields are tuples."""
    match node:
        case list():
            items = [_tree(item, sequence) for item in node]
            return {"tuple": items} if sequence == "tuple" else items
        case dict() if _TYPE not in node:
            return {"dict": [[key, _tree(item)] for key, item in node.items()]}
        case dict() if node[_TYPE] == "array":
            return {"array": node["part"]}
        case dict() if node[_TYPE] == "table":
            parts = {"dict": [[name, {"bytes": at}] for name, at in node["columns"]]}
            return {"object": ["Table", {"height": node["height"], "columns": parts}]}
        case dict():
            fields = {key: _tree(item, "tuple") for key, item in node.items() if key != _TYPE}
            return {"object": [node[_TYPE], fields]}
    return node


def _recoding(state: CampaignState, column: Column) -> Recoding:
    """Each value's category, by the way that the table spelled it."""
    j = state.names.index(column.name)
    old, (given, first) = state.columns[j], state.as_given(j)
    rows, values = map(np.concatenate, zip(*state.held(j), strict=True))
    old = replace(old, decimal=None)  # all columns were written with the table's mark
    if given.dtype == pl.Duration:
        given = as_words(old, first)
    words = parser.respelled(given, first, rows, values, as_words(old, values, state.start.decimal))
    return Recoding(j, rows, parser.codes(words, column.levels, column.missing, column.cased))
