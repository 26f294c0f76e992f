"""Results go to standard output; progress, warnings and errors to standard error.

Nothing here reads markup, so whatever a user's table holds is printed as text.
"""

import json
import math
import re
import sys
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from rich.cells import cell_len
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from askwise.cli.spelling import as_flag, command_line
from askwise.errors import AskwiseWarning
from askwise.notices import receiving
from askwise.progress import listening

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_FIGURE = re.compile(r"[-+]?[\d.,]*%?")


def say(text: str = "") -> None:
    print(_printable(text))


def note(text: str) -> None:
    """Tell the user something that is not part of the result."""
    print(_printable(text), file=sys.stderr)


def complain(text: str) -> None:
    note(f"Error: {text}")


def say_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print aligned columns, with figures to the right."""
    lines = [[" ".join(str(cell).split()) for cell in row] for row in (header, *rows)]
    columns = list(zip(*lines, strict=True))
    widths = [max(map(cell_len, column)) for column in columns]
    right = [all(map(_FIGURE.fullmatch, column[1:])) for column in columns]
    for line in lines:
        say("  ".join(map(_padded, line, widths, right)).rstrip())


def say_json(result: Any) -> None:
    print(json.dumps(_jsonable(result), indent=2, default=str))


def say_next(*words: object, why: str = "") -> None:
    """End a command with the one to run next, given as its arguments."""
    command = command_line(["askwise", *words])
    say(f"\nNext, {why}: {command}" if why else f"\nNext: {command}")


@contextmanager
def reporting() -> Iterator[None]:
    """Show progress bars and askwise's warnings, each once, while a command runs."""
    console = Console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn()
    bars = Progress(
        *columns, TimeElapsedColumn(), console=console, transient=True, redirect_stdout=False
    )
    shown = set()

    def show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
        if str(message) not in shown:
            shown.add(str(message))
            note(f"Warning: {message}")

    def show_progress(items: Iterable[Any], description: str, total: int | None) -> Iterator[Any]:
        task = bars.add_task(description, total=total)
        bars.start()
        try:
            for item in items:
                yield item
                bars.advance(task)
        finally:
            bars.remove_task(task)
            if not bars.tasks:
                bars.stop()

    with (
        warnings.catch_warnings(),
        listening(show_progress if console.is_terminal else None),
        receiving(lambda notice: show_warning(notice.spelled(as_flag))),
    ):
        warnings.simplefilter("always", AskwiseWarning)
        warnings.showwarning = show_warning
        try:
            yield
        finally:
            if bars.live.is_started:
                bars.stop()


def _printable(text: str) -> str:
    """Without control characters, which a terminal would obey."""
    return _CONTROL.sub("\N{REPLACEMENT CHARACTER}", text)


def _padded(cell: str, width: int, right: bool) -> str:
    space = " " * (width - cell_len(cell))
    return space + cell if right else cell + space


def _jsonable(value: Any) -> Any:
    """With NumPy's types as Python's, and null for what JSON has no number for."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): _jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_jsonable(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
