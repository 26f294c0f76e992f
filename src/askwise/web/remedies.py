"""The library's options as the page spells them: a button, or a link to a field."""

import json
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from flask import g, url_for

from askwise.notices import Option
from askwise.text import listed

READING = ["sheet", "header_row", "encoding", "decimal", "date_order", "missing"]
_BUTTONS = {
    "blank_absent": "leave it blank",
    "categorical": "read as categories",
    "date_order": "read them so",
    "decimal": "read it so",
    "encoding": "read it as {}",
    "family": "use a {} model",
    "group": "group by {}",
    "header_row": "read it so",
    "ignore": "leave it out",
    "keep": "keep it",
    "keep_known": "keep the known values",
    "mapping": "leave it out",
    "missing": "count it as a gap",
    "overwrite": "overwrite",
    "partial": "go on without the rest",
    "ranges": "count such values as gaps",
    "round": "take it as round {}",
    "skip_unknown": "skip them",
    "task": "choose {}",
}
_SETTLED = {
    "categorical": "Read as categories",
    "ignore": "Left out",
    "keep": "Kept",
    "mapping": "Left out",
}
_EXAMPLES = ("event", "encoding")  # whose value is only one of several
_PLACEHOLDER = "THEIRS"  # in a mapping that the user has to fill in


@dataclass(frozen=True)
class Remedy:
    """A sentence that ends in a button which sends `setting`, in a link, or in both."""

    purpose: str
    label: str
    setting: str = ""
    link: str = ""


def spelled(options: Iterable[Option], settings: Collection[str]) -> list[Remedy]:
    """The options that a page with these settings can offer."""
    found = []
    for option in options:
        name, value = option.name, option.value
        if option.command == "amend" and "study" in g:
            link = url_for("run.settings", _anchor=name)
            found.append(Remedy(option.purpose, "change the study's settings", link=link))
        elif option.command or name not in settings:
            continue
        elif value is None or (name == "mapping" and _PLACEHOLDER in value):
            found.append(Remedy(option.purpose, "fill in this field", link=f"#{name}"))
        else:
            label = _BUTTONS.get(name, "use {}").format(value)
            link = f"#{name}" if name in _EXAMPLES else ""
            found.append(Remedy(option.purpose, label, json.dumps([name, value]), link))
    return found


def described(name: str, value: Any) -> str:
    """What a click on a cumulative remedy has settled."""
    if name == "missing":
        codes = value if isinstance(value, Mapping) else {"every column": value}
        return "; ".join(f"{listed(some)} is a gap in {column}" for column, some in codes.items())
    if name == "ranges":
        return "; ".join(f"{n} runs from {low:g} to {high:g}" for n, (low, high) in value.items())
    return f"{_SETTLED[name]}: {', '.join(value)}"
