"""The file formats. Each module of this package is searched, so a new one needs no entry."""

import os
from collections.abc import Collection
from functools import cache
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

from askwise.errors import AskwiseError
from askwise.files import delimited
from askwise.files.base import Format, Writer


@cache
def formats() -> list[Format]:
    """Every `Format` that a module of this package defines."""
    names = [each.name for each in iter_modules(import_module(__package__).__path__)]
    names.sort(key=lambda name: name != "delimited")  # messages list CSV first
    modules = [import_module(f"{__package__}.{name}") for name in names]
    return [found for each in modules for found in vars(each).values() if isinstance(found, Format)]


def writers() -> dict[str, Writer]:
    """The writer of each extension."""
    return {extension: each.write for each in formats() if each.write for extension in each.writes}


def format_of(path: Path) -> Format:
    """The format that a file's first bytes show, or else its name. Any other file is CSV."""
    with path.open("rb") as stream:
        start = stream.read(64)
    signed = [each for each in formats() if start.startswith(each.signatures)]
    named = [each for each in formats() if path.name.lower().endswith(each.extensions)]
    return [*signed, *named, delimited.FORMAT][0]


def find_format(path: str | os.PathLike[str], extensions: Collection[str]) -> str:
    """The one of `extensions` that `path` ends in."""
    for extension in extensions:
        if Path(path).name.lower().endswith(extension):
            return extension
    raise AskwiseError(
        f"Cannot write {path}: its name must end in one of {', '.join(extensions)}.", code="format"
    )
