"""Objects as JSON and binary parts, under explicit stored names. Decoding runs no stored code.

A file holds only the classes and fields that a `Stored` lists. So a class can be renamed or moved
freely, and a renamed attribute needs one entry in `attributes`.
"""

import dataclasses
import io
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

Fields = dict[str, Any]  # by stored name
# For each stored name of an older format, a function from its decoded fields to today's. Where
# today's format lacks the name, the function returns the value that takes the object's place.
Migration = Mapping[str, Callable[[Fields], Any]]

_SCALARS = {type(None), bool, int, float, str}


class NotStorableError(TypeError):
    """The format has no stored name for a value's type. The one argument is the value."""


@dataclass(frozen=True)
class Stored:
    """How one class is stored.

    A dataclass is rebuilt through its constructor, so a field that an older file lacks gets its
    default. Any other class is rebuilt by setting attributes.

    Attributes:
        name: The stored name of the class. It never changes once released.
        cls: The class.
        fields: The stored names of its fields, separated by spaces.
        attributes: The attribute behind each stored field that is named otherwise in the code.
    """

    name: str
    cls: type
    fields: str
    attributes: Mapping[str, str] = field(default_factory=dict)

    def to_fields(self, value: Any) -> Fields:
        """An attribute that is not set, as in an unfitted estimator, is left out."""
        pairs = self._pairs()
        return {name: getattr(value, own) for name, own in pairs if hasattr(value, own)}

    def from_fields(self, fields: Fields) -> Any:
        values = {own: fields[name] for name, own in self._pairs() if name in fields}
        if dataclasses.is_dataclass(self.cls):
            names = [each.name for each in dataclasses.fields(self.cls) if each.init]
            instance = self.cls(**{name: values.pop(name) for name in names if name in values})
        else:
            instance = object.__new__(self.cls)
        for name, value in values.items():
            object.__setattr__(instance, name, value)
        return instance

    def _pairs(self) -> list[tuple[str, str]]:
        return [(name, self.attributes.get(name, name)) for name in self.fields.split()]


@dataclass(frozen=True)
class Converted:
    """A class whose stored fields are not its attributes, with a function each way."""

    name: str
    cls: type
    to_fields: Callable[[Any], Fields]
    from_fields: Callable[[Fields], Any]


class Codec:
    """Encodes scalars, lists, tuples, dicts, bytes, arrays and the classes that it is given.

    Example:
        >>> codec = Codec([Stored("Range", range, "start stop")])
        >>> codec.encode([range(2, 5), b"abc"])
        ([{'object': ['Range', {'start': 2, 'stop': 5}]}, {'bytes': 0}], [b'abc'])
    """

    def __init__(self, classes: Iterable[Stored | Converted]) -> None:
        self._by_name = {each.name: each for each in classes}
        self._by_type = {each.cls: each for each in self._by_name.values()}

    def encode(self, value: Any) -> tuple[Any, list[bytes]]:
        """A tree for `json.dumps`, and the binary parts that it refers to by position."""
        parts: list[bytes] = []
        return self._encode(value, parts), parts

    def decode(
        self, tree: Any, part: Callable[[Any], bytes], migration: Migration | None = None
    ) -> Any:
        """The value behind a tree. `part` reads a binary part, such as `parts.__getitem__`."""

        def decoded(node: Any) -> Any:
            match node:
                case list():
                    return node if _all_scalars(node) else [decoded(item) for item in node]
                case {"tuple": items}:
                    return tuple(decoded(items))
                case {"dict": pairs}:
                    return dict(decoded(pairs))
                case {"objects": items}:
                    return np.array(decoded(items), dtype=object)
                case {"array": key}:
                    return np.load(io.BytesIO(part(key)), allow_pickle=False)
                case {"bytes": key}:
                    return part(key)
                case {"object": [name, fields]}:
                    fields = {key: decoded(item) for key, item in fields.items()}
                    return self._build(name, fields, migration or {})
            return node

        return decoded(tree)

    def _build(self, name: str, fields: Fields, migration: Migration) -> Any:
        if name in migration:
            fields = migration[name](fields)
            if name not in self._by_name:
                return fields
        return self._by_name[name].from_fields(fields)

    def _encode(self, value: Any, parts: list[bytes]) -> Any:
        if stored := self._by_type.get(type(value)):
            items = stored.to_fields(value).items()
            return {"object": [stored.name, {k: self._encode(v, parts) for k, v in items}]}
        match value:
            case np.generic():
                return self._encode(value.item(), parts)
            case None | str() | int() | float():
                return value
            case list():
                return value if _all_scalars(value) else [self._encode(v, parts) for v in value]
            case tuple():
                return {"tuple": self._encode(list(value), parts)}
            case Mapping():
                return {"dict": [self._encode([key, item], parts) for key, item in value.items()]}
            case np.ndarray() if value.dtype == object:
                return {"objects": self._encode(value.tolist(), parts)}
            case np.ndarray():
                np.save(buffer := io.BytesIO(), value, allow_pickle=False)
                parts.append(buffer.getvalue())
                return {"array": len(parts) - 1}
            case bytes():
                parts.append(value)
                return {"bytes": len(parts) - 1}
        raise NotStorableError(value)


def _all_scalars(items: list[Any]) -> bool:
    return set(map(type, items)) <= _SCALARS
