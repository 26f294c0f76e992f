"""What was typed into a form, read as the library's arguments, with each mistake by its field."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import numpy as np
from flask import Request
from werkzeug.datastructures import MultiDict

from askwise.campaign import ProblemsError
from askwise.errors import AskwiseError
from askwise.notices import Notice
from askwise.web.folder import Folder

# Settings that add up over several clicks. Any other is one field, which a click sets.
_CUMULATIVE = ("missing", "keep", "ignore", "categorical", "ranges", "mapping")
_NUMBER = re.compile(r"[0-9]{1,15}(\.[0-9]*)?|\.[0-9]+")
_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}\.[0-9]{2}0")  # a fraction would not need its last 0


class Refused(Exception):
    """The form has mistakes, which it has recorded."""


def column_field(kind: str, column: str) -> str:
    """The name of a field about one column, whose own name may hold any character."""
    return f"{kind}-{hashlib.sha256(column.encode()).hexdigest()[:12]}"


def as_typed(amount: float | None) -> str:
    """A number as a field holds it: in full, with no exponent."""
    return "" if amount is None else np.format_float_positional(amount, trim="-")


class Form:
    """The values of a form. An upload is held as its key, so that it outlasts a mistake.

    Attributes:
        mistakes: By field. Those of the whole form are under "".
        problems: Those of a table's rows, if it had any.
    """

    def __init__(self, folder: Folder, values: MultiDict[str, str] | None = None) -> None:
        self.folder, self.values = folder, values or MultiDict()
        self.mistakes: dict[str, list[Notice]] = {}
        self.problems: ProblemsError | None = None

    @classmethod
    def sent(cls, folder: Folder, request: Request) -> Self:
        """The form of a request, with its uploads kept and the click on a remedy applied."""
        values = MultiDict(request.form)
        for name, uploads in request.files.lists():
            if keys := [folder.receive(upload) for upload in uploads if upload.filename]:
                values.setlist(name, keys)
        if clicked := values.pop("settle", None):
            name, value = json.loads(clicked)
            if name in _CUMULATIVE:
                values.add("settled", clicked)
            else:
                values[name] = str(value)
        if unwanted := values.pop("unsettle", None):
            for name in list(values):
                values.setlist(name, [each for each in values.getlist(name) if each != unwanted])
        return cls(folder, MultiDict(values.items(multi=True)))

    @property
    def digest(self) -> str:
        """The same for a form that is sent twice. Each page shown gives its forms a new nonce."""
        return hashlib.sha256(repr(sorted(self.values.lists())).encode()).hexdigest()[:32]

    def text(self, name: str) -> str | None:
        return self.values.get(name, "").strip() or None

    def flag(self, name: str) -> bool:
        return bool(self.values.get(name))

    def items(self, name: str) -> list[str]:
        """A list that was typed with commas."""
        return [item.strip() for item in (self.text(name) or "").split(",") if item.strip()]

    def column(self, name: str, columns: Sequence[str]) -> str | None:
        """The column that a drop-down names."""
        chosen = self.values.get(name, "").split()
        return next((each for each in columns if chosen and each.split() == chosen), None)

    def ticked(self, kind: str, columns: Sequence[str]) -> list[str]:
        return [each for each in columns if self.flag(column_field(kind, each))]

    def amount(self, name: str, positive: bool = False) -> float | None:
        if (text := self.text(name)) is None:
            return None
        if _THOUSANDS.fullmatch(text):
            whole, fraction = text.replace(".", ""), as_typed(float(text))
            self.refuse(name, f"{text} can be read in two ways. Type {whole} or {fraction}.")
            return None
        if _NUMBER.fullmatch(text) and (float(text) or not positive):
            return float(text)
        least = "above 0" if positive else "of 0 or more"
        self.refuse(name, f"Type a number {least}, such as 1500 or 12.5, with no comma or sign.")
        return None

    def count(self, name: str, least: int = 1) -> int | None:
        if (text := self.text(name)) is None:
            return None
        if re.fullmatch("[0-9]{1,9}", text) and int(text) >= least:
            return int(text)
        self.refuse(name, f"Type a whole number of {least} or more.")
        return None

    def uploads(self, name: str) -> dict[str, Path]:
        """The files of a field, by their keys."""
        found = ((key, self.folder.file(key)) for key in self.values.getlist(name))
        return {key: path for key, path in found if path}

    def file(self, name: str) -> Path | None:
        return next(iter(self.uploads(name).values()), None)

    def required_files(self, name: str) -> list[Path]:
        if not self.uploads(name):
            self.refuse(name, "Choose a file, or drop one here.")
        self.check()
        return list(self.uploads(name).values())

    @property
    def settled(self) -> dict[str, tuple[str, Any]]:
        """The cumulative remedies that were clicked: the name and value, by what was sent."""
        return {sent: tuple(json.loads(sent)) for sent in self.values.getlist("settled")}

    def settled_columns(self, setting: str) -> list[str]:
        return [each for name, value in self.settled.values() if name == setting for each in value]

    def settled_by_column(self, setting: str) -> dict[str, Any]:
        chosen = (value for name, value in self.settled.values() if name == setting)
        return {column: each for value in chosen for column, each in value.items()}

    def reading(self) -> dict[str, Any]:
        """The options for `files.read` that were given."""
        options = {name: self.text(name) for name in ("sheet", "encoding")}
        given = options | {"header_row": self.count("header_row", least=0)}
        return {name: value for name, value in given.items() if value is not None}

    def dialect(self) -> dict[str, Any]:
        """How the file writes gaps, numbers and dates, as arguments of `Schema` or `record`."""
        missing = defaultdict(list, {"*": self.items("missing")})
        for name, value in self.settled.values():
            if name == "missing":
                for column, codes in (value if isinstance(value, dict) else {"*": value}).items():
                    missing[column] += codes
        notation = {name: self.text(name) for name in ("decimal", "date_order")}
        return {"missing": dict(missing), **notation}

    def refuse(self, name: str, message: str) -> None:
        self.record(name, AskwiseError(message))

    def record(self, name: str, error: AskwiseError) -> None:
        self.mistakes.setdefault(name, []).append(error.notice)
        if isinstance(error, ProblemsError):
            self.problems = error

    def check(self) -> None:
        """Stop the work if any field had a mistake."""
        if self.mistakes:
            raise Refused

    @contextmanager
    def blaming(self, name: str) -> Iterator[None]:
        """Show the library's refusals within the block beside the field `name`."""
        try:
            yield
        except AskwiseError as error:
            self.record(name, error)
            raise Refused from error
