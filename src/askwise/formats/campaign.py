"""An event as JSON and a list of binary parts, and back. Unpacking runs no code from the file."""

import io
import json
import zlib
from collections.abc import Sequence
from dataclasses import fields
from typing import Any, get_args

import numpy as np

from askwise.campaign.container import Container
from askwise.campaign.events import Event, Listing
from askwise.campaign.settings import Settings
from askwise.campaign.source import Source
from askwise.data import Column, Schema
from askwise.data.costs import Costs
from askwise.errors import AskwiseError
from askwise.files.limits import CELLS, check_shape
from askwise.progress import track

_TYPE = "\0"  # the key that names an object's type, which no column's name is taken for
_PLAIN = {
    cls.__name__: cls for cls in (*get_args(Event), Column, Container, Listing, Schema, Settings)
}
_LARGEST_ARRAY = 8 * CELLS + 1024


def pack(event: Event) -> tuple[str, list[bytes]]:
    parts: list[bytes] = []

    def keep(part: bytes) -> int:
        parts.append(part)
        return len(parts) - 1

    def plain(value: Any) -> Any:
        if isinstance(value, np.ndarray) and value.dtype != object:
            np.save(buffer := io.BytesIO(), value, allow_pickle=False)
            return {_TYPE: "array", "part": keep(zlib.compress(buffer.getbuffer(), 1))}
        if isinstance(value, Source):
            names = track(list(value.columns), "Saving the table")
            columns = [(name, keep(value.packed(name))) for name in names]
            return {_TYPE: "table", "height": value.height, "columns": columns}
        if isinstance(value, Costs):
            return {_TYPE: "Costs", **value.to_dict()}
        if _PLAIN.get(type(value).__name__) is type(value):
            content = {f.name: getattr(value, f.name) for f in fields(value) if f.compare}
            return {_TYPE: type(value).__name__, **content}
        raise AskwiseError(f"A campaign file cannot hold the {type(value).__name__} {value!r}.")

    return json.dumps(event, default=plain), parts


def unpack(text: str, parts: Sequence[bytes]) -> Event:
    def revive(node: dict[str, Any]) -> Any:
        match node.pop(_TYPE, None):
            case None:
                return node
            case "array":
                content = zlib.decompressobj().decompress(parts[node["part"]], _LARGEST_ARRAY)
                return np.load(io.BytesIO(content), allow_pickle=False)
            case "table":
                check_shape(node["height"], len(node["columns"]), "The campaign's table")
                return Source(node["height"], {name: parts[at] for name, at in node["columns"]})
            case "Costs":
                return Costs.from_dict(node)
            case name:
                return _PLAIN[name](**{key: _frozen(value) for key, value in node.items()})

    event = json.loads(text, object_hook=revive)
    if not isinstance(event, Event):
        raise TypeError("an entry holds no event")
    return event


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
