"""Keeping matrix products on one thread while members are fitted."""

from contextlib import AbstractContextManager
from functools import cache
from typing import cast

from threadpoolctl import ThreadpoolController


def one_thread() -> AbstractContextManager[object]:
    """More threads gain nothing on products this small, and would change the rounding.

    The limit holds for the whole process. So wrap each task, wherever it may run, and also the
    call that starts the tasks, or their threads would restore each other's limits.
    """
    return cast(AbstractContextManager[object], _blas().limit(limits=1))


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
