"""Long loops report here; whoever wants to show progress listens."""

from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

Item = TypeVar("Item")
Listener = Callable[[Iterable[Any], str, int | None], Iterable[Any]]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def track(items: Iterable[Item], description: str, total: int | None = None) -> Iterable[Item]:
    """Pass `items` through, showing a progress bar if anyone is listening."""
    listener = _listener.get()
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
