"""The file formats that askwise knows."""

import os
from pathlib import Path

from askwise.errors import AskwiseError
from askwise.files import arff, delimited, parquet, readstat, workbook
from askwise.files.base import Format, Writer

FORMATS: tuple[Format, ...] = (
    delimited.FORMAT,
    workbook.FORMAT,
    parquet.FORMAT,
    arff.FORMAT,
    *readstat.FORMATS,
)
WRITERS: dict[str, Writer] = {
    extension: each.write for each in FORMATS if each.write for extension in each.writes
}
TABLE_FORMATS = tuple(WRITERS)


def format_of(path: Path) -> Format:
    """The format that a file's first bytes show, or else its name. Any other file is CSV."""
    with path.open("rb") as stream:
        start = stream.read(64)
    signed = [each for each in FORMATS if start.startswith(each.signatures)]
    named = [each for each in FORMATS if path.name.lower().endswith(each.extensions)]
    return [*signed, *named, delimited.FORMAT][0]


def find_format(path: str | os.PathLike[str], formats: tuple[str, ...]) -> str:
    """The one of the extensions `formats` that `path` ends in."""
    for extension in formats:
        if Path(path).name.lower().endswith(extension):
            return extension
    raise AskwiseError(
        f"Cannot write {path}: its name must end in one of {', '.join(formats)}.", code="format"
    )
