"""Long loops report here; whoever wants to show progress listens."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager
from contextvars import ContextVar
from html import escape
from typing import Any, TypeVar

Item = TypeVar("Item")
Listener = Callable[[Iterable[Any], str, int | None], Iterable[Any]]

_QUIET_SECONDS = 1.0  # a notebook shows no bar for a shorter loop

_listener: ContextVar[Listener | None] = ContextVar("listener")


def track(items: Iterable[Item], description: str, total: int | None = None) -> Iterable[Item]:
    """Pass `items` through, showing a progress bar if anyone is listening, or in a notebook."""
    listener = _listener.get(_in_notebook if "ipykernel" in sys.modules else None)
    if listener is None:
        return items
    return listener(items, description, len(items) if isinstance(items, Sized) else total)


@contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    """Send every tracked loop inside the block through `listener`."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def _in_notebook(items: Iterable[Item], description: str, total: int | None) -> Iterator[Item]:
    from IPython.display import HTML, DisplayHandle

    handle, due = DisplayHandle(), time.monotonic() + _QUIET_SECONDS
    is_shown = False
    try:
        for done, item in enumerate(items, start=1):
            yield item
            if time.monotonic() >= due:
                amount = f' value="{done}" max="{total}"' if total else ""
                bar = HTML(f"{escape(description)} <progress{amount}></progress>")
                (handle.update if is_shown else handle.display)(bar)
                is_shown, due = True, time.monotonic() + _QUIET_SECONDS / 5
    finally:
        if is_shown:
            handle.update(HTML(""))
