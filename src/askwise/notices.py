"""What askwise tells its users about their input, in a form that each front end can spell."""

import inspect
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Option:
    """A setting or a command that settles a notice.

    Attributes:
        purpose: The start of the sentence, such as "If it is a decimal comma".
        name: The Python argument, such as "decimal". Empty for a command that needs none.
        value: Its value as Python takes it. None where the user must choose one.
        command: The command that takes it, such as "amend", if not the one that is running.
    """

    purpose: str
    name: str = ""
    value: Any = None
    command: str = ""


# The Python calls whose names differ from their commands'.
_CALLS = {"start": "Campaign", "merge": "record", "train": "fit", "inspect": "inspect_table"}
_SCHEMA_ONLY = ("ignore", "keep", "categorical", "ranges")
_SCHEMA_FIELDS = (*_SCHEMA_ONLY, "missing", "decimal", "date_order")  # also arguments of `record`


def in_python(option: Option) -> str:
    """The option as an instruction to a Python programmer."""
    value = "..." if option.value is None else repr(option.value)
    argument = f"{option.name}={value}" if option.name else ""
    if option.name in {"start": _SCHEMA_FIELDS, "": _SCHEMA_ONLY}.get(option.command, ()):
        argument = f"schema=Schema({argument})"
    if option.command:
        return f"call {_CALLS.get(option.command, option.command)}({argument})"
    if option.name in _SCHEMA_FIELDS and option.name not in _SCHEMA_ONLY:
        return f"give {argument} (in the schema, where the call takes one)"
    return f"give {argument}"


@dataclass(frozen=True)
class Notice:
    """One finding about a user's input.

    Attributes:
        code: A stable name for the kind of finding, such as "ambiguous-date".
        message: Whole sentences that name no flag and no argument.
        options: The ways to settle it.
        place: Where it is, such as "patients.csv, line 4".
    """

    code: str
    message: str
    options: tuple[Option, ...] = ()
    place: str = ""

    def spelled(self, spell: Callable[[Option], str]) -> str:
        """The notice as text, with each option as the front end's `spell` gives it."""
        start = f"{self.place}: {self.message}" if self.place else self.message
        return " ".join([start, *(f"{each.purpose}, {spell(each)}." for each in self.options)])

    def __str__(self) -> str:
        return self.spelled(in_python)


class AskwiseWarning(UserWarning):
    """Something that askwise handled, and that the user should know about.

    Its one argument is the `Notice`.
    """


_receiver: ContextVar[Callable[[Notice], object] | None] = ContextVar("receiver", default=None)


def notify(code: str, message: str, *options: Option, place: str = "") -> None:
    """Tell the user of something that was handled."""
    report(Notice(code, message, options, place))


def report(notice: Notice) -> None:
    """Hand a notice to the front end that is receiving them, or else issue it as a warning."""
    if receiver := _receiver.get():
        receiver(notice)
    else:
        warnings.warn(AskwiseWarning(notice), stacklevel=_first_outside_frame())


@contextmanager
def receiving(receiver: Callable[[Notice], object]) -> Iterator[None]:
    """Send this thread's notices to `receiver`, such as a list's `append`, inside the block."""
    token = _receiver.set(receiver)
    try:
        yield
    finally:
        _receiver.reset(token)


def _first_outside_frame() -> int:
    """The stack level of the user's own line, at which a warning should point."""
    package, frames = str(Path(__file__).parent), traceback.walk_stack(inspect.currentframe())
    outside = (not frame.f_code.co_filename.startswith(package) for frame, _ in frames)
    return next((level for level, is_outside in enumerate(outside) if is_outside), 1)
