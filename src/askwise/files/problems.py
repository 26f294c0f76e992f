"""Everything that is wrong with a file, told at once, so that one pass of corrections will do."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from askwise.data import Table
from askwise.errors import AskwiseError
from askwise.notices import Notice, Option
from askwise.text import counted

MOST_LISTED = 500


class ProblemsError(AskwiseError):
    """Mistakes in a table. Nothing was changed.

    Attributes:
        name: The file, or what the table is called.
        notices: The first 500 problems in the order of the rows, each with its place.
        count: How many there are in all.
    """

    def __init__(self, name: str, notices: list[Notice], count: int) -> None:
        super().__init__(f"Found {counted(count, 'problem')} in {name}.", code="problems")
        self.args = (name, notices, count)
        self.name, self.notices, self.count = name, notices, count

    @property
    def problems(self) -> list[str]:
        """The notices as text."""
        return [str(notice) for notice in self.notices]

    def spelled(self, spell: Callable[[Option], str]) -> str:
        lines = [f"Nothing was changed. Found {counted(self.count, 'problem')} in {self.name}:"]
        offered: set[str] = set()  # each option is given once, with the first problem it settles
        for notice in self.notices:
            options = tuple(option for option in notice.options if repr(option) not in offered)
            offered.update(map(repr, options))
            lines.append(f"- {replace(notice, options=options).spelled(spell)}")
        if more := self.count - len(self.notices):
            lines.append(f"- and {more:,} more.")
        return "\n".join(lines)


class Problems:
    """Collects the mistakes in one table."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self._found: list[tuple[int, Notice]] = []
        self._count = 0

    def add(
        self,
        rows: np.ndarray,
        describe: Callable[[int], str | Notice],
        *options: Option,
        code: str = "cell",
        column: str | None = None,
    ) -> None:
        """Note a problem in each row of the mask `rows`, as `describe` tells it for that row."""
        positions = np.flatnonzero(rows)
        self._count += len(positions)
        for row in positions[: MOST_LISTED - len(self._found)].tolist():
            told = describe(row)
            if isinstance(told, str):
                told = Notice(code, told)
            place = self.table.place(row) + ("" if column is None else f", column {column!r}")
            self._found.append(
                (row, Notice(told.code, told.message, told.options + options, place))
            )

    def raise_any(self) -> None:
        if self._count:
            self._found.sort(key=lambda found: found[0])
            raise ProblemsError(self.table.name, [notice for _, notice in self._found], self._count)
