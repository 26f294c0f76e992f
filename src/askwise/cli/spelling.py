"""Options and commands as they are typed in a terminal."""

import os
import re
import shlex
from collections.abc import Iterable, Mapping
from typing import Any

from askwise.notices import Option

WINDOWS = os.name == "nt"

# The flags whose names differ from their Python arguments'.
_FLAGS = {
    "add_columns": "add-column",
    "groups": "together",
    "id_column": "id",
    "mapping": "map",
    "n_jobs": "jobs",
    "notes": "note",
    "random_state": "seed",
    "ranges": "range",
}
_PLAIN_ON_WINDOWS = re.compile(r"[\w./\\:=+-]+")


def as_flag(option: Option) -> str:
    """The option as an instruction for the command line."""
    words = _words(option) if option.name else []
    if option.command:
        return f"run `{command_line(['askwise', option.command, *words])}`"
    return f"give {command_line(words)}"


def command_line(words: Iterable[object]) -> str:
    """A command that can be pasted into this system's shells."""
    return " ".join(map(_quoted, words))


def _words(option: Option) -> list[str]:
    flag = "--" + _FLAGS.get(option.name, option.name.replace("_", "-"))
    if option.value is None or option.value is True:
        return [flag]
    return [word for value in _values(option.value) for word in (flag, value)]


def _values(value: Any) -> list[str]:
    if isinstance(value, Mapping):
        return [f"{key}={each}" for key, item in value.items() for each in _values(item)]
    if isinstance(value, tuple):  # a range
        return [":".join("" if end is None else str(end) for end in value)]
    return (
        list(map(str, value)) if isinstance(value, list) else ["" if value is None else str(value)]
    )


def _quoted(word: object) -> str:
    text = str(word)
    if text in (".", ","):  # bare, it would read as the sentence's own punctuation
        return f'"{text}"'
    if not WINDOWS:
        return shlex.quote(text)
    # Double quotes, doubled within, are the one form that cmd.exe and PowerShell both read.
    return text if _PLAIN_ON_WINDOWS.fullmatch(text) else '"' + text.replace('"', '""') + '"'
