"""The former way into model files, until its last users have moved to `formats`."""

from typing import TypeVar

Class = TypeVar("Class", bound=type)


def storable(cls: Class) -> Class:
    return cls
