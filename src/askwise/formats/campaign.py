"""What a campaign file stores of each event: JSON, and a list of binary parts."""

import json
import zlib
from collections.abc import Sequence
from typing import Any

from askwise.campaign import events
from askwise.campaign.container import Container
from askwise.campaign.events import Event
from askwise.campaign.settings import Settings
from askwise.campaign.source import Source
from askwise.data.costs import Costs
from askwise.errors import AskwiseError
from askwise.files.limits import CELLS, check_shape
from askwise.formats import columns
from askwise.formats.codec import Codec, Converted, Fields, Migration, NotStorableError, Stored
from askwise.progress import track

VERSION = 2
ERASURE = '{"object": ["Forgotten"'  # how the JSON of that event starts
_PARQUET = b"PAR1"  # starts a part that is compressed already
_LARGEST_ARRAY = 8 * CELLS + 1024  # in bytes


def _table_fields(table: Source) -> Fields:
    names = track(list(table.columns), "Saving the table")
    return {"height": table.height, "columns": {name: table.packed(name) for name in names}}


def _table(fields: Fields) -> Source:
    check_shape(fields["height"], len(fields["columns"]), "The campaign's table")
    return Source(fields["height"], dict(fields["columns"]))


_CODEC = Codec(
    [
        *columns.STORED,
        Converted("Table", Source, _table_fields, _table),
        Converted("Costs", Costs, Costs.to_dict, Costs.from_dict),
        Stored(
            "Container",
            Container,
            "kind dtypes numbered indexed_by index levels id_types text_ids",
        ),
        Stored(
            "Settings",
            Settings,
            "target id_column generated_ids schema ask show notes not_applicable costs budget seed "
            "reading group task words",
        ),
        Stored("Outcomes", events.Outcomes, "target y"),
        Stored("Recoding", events.Recoding, "column rows values"),
        Stored(
            "Started",
            events.Started,
            "settings source container columns left_out decimal fingerprint separator values "
            "outcomes",
        ),
        Stored(
            "Planned",
            events.Planned,
            "number strategy rows n_chosen questions sheets with_reserves cost budget labelled "
            "classes probabilities memory eligible shares sheet_of sheet_names terms",
        ),
        Stored(
            "Recorded",
            events.Recorded,
            "rows rounds values replies statuses charges columns closed name by withdrawn "
            "reinstated verbatim comments",
        ),
        Stored(
            "Refreshed",
            events.Refreshed,
            "added rows values others columns name outcomes verbatim",
        ),
        Stored("Amended", events.Amended, "settings columns what recoded added"),
        Stored("Undone", events.Undone, "what"),
        Stored("Forgotten", events.Forgotten, "ids"),
        Stored("Erased", events.Erased, "action summary"),
    ]
)


def pack(event: Event) -> tuple[str, list[bytes]]:
    try:
        tree, parts = _CODEC.encode(event)
    except NotStorableError as error:
        (value,) = error.args
        message = f"A campaign file cannot hold the {type(value).__name__} {value!r}."
        raise AskwiseError(message) from None
    return json.dumps(tree), [p if p.startswith(_PARQUET) else zlib.compress(p, 1) for p in parts]


def unpack(text: str, parts: Sequence[bytes]) -> Event:
    return decode(json.loads(text), parts)


def decode(tree: Any, parts: Sequence[bytes], migration: Migration | None = None) -> Event:
    def part(at: int) -> bytes:
        if parts[at].startswith(_PARQUET):
            return parts[at]
        return zlib.decompressobj().decompress(parts[at], _LARGEST_ARRAY)

    event = _CODEC.decode(tree, part, migration)
    if not isinstance(event, Event):
        raise TypeError("an entry holds no event")
    return event
