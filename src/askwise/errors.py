"""The errors that askwise raises about its users' input."""

from collections.abc import Callable

from askwise.notices import AskwiseWarning as AskwiseWarning
from askwise.notices import Notice, Option, in_python


class AskwiseError(ValueError):
    """A mistake that the user can put right.

    Attributes:
        notice: What is wrong, where, and the options that settle it.
    """

    def __init__(
        self, message: str, *options: Option, code: str = "invalid", place: str = ""
    ) -> None:
        super().__init__(message, *options)
        self.notice = Notice(code, message, options, place)

    def spelled(self, spell: Callable[[Option], str]) -> str:
        """The whole message, with each option as the front end's `spell` gives it."""
        return self.notice.spelled(spell)

    def __str__(self) -> str:
        return self.spelled(in_python)


class CellError(AskwiseError):
    """A mistake in one cell. Whoever knows the file can name its line in place of the row."""

    def __init__(self, row: int, problem: str, *options: Option, code: str = "cell") -> None:
        super().__init__(f"Row {row + 1}, {problem}", *options, code=code)
        self.args = (row, problem, *options)
        self.row = row  # counted from 0
        self.problem = problem
