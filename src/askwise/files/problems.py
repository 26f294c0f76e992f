"""Everything that is wrong with a file, told at once, so that one pass of corrections will do."""

from collections.abc import Callable

import numpy as np

from askwise.errors import AskwiseError
from askwise.files.located import Located
from askwise.notices import Option
from askwise.text import counted

MOST_LISTED = 500


class ProblemsError(AskwiseError):
    """Mistakes in a table, of which `problems` names up to 500 by place. Nothing was changed."""

    def __init__(self, name: str, problems: list[str], count: int) -> None:
        super().__init__(f"Found {counted(count, 'problem')} in {name}.", code="problems")
        self.args = (name, problems, count)
        self.name, self.problems, self.count = name, problems, count

    def spelled(self, spell: Callable[[Option], str]) -> str:
        lines = [f"Nothing was changed. Found {counted(self.count, 'problem')} in {self.name}:"]
        lines += [f"- {problem}" for problem in self.problems]
        if more := self.count - len(self.problems):
            lines.append(f"- and {more:,} more.")
        return "\n".join(lines)


class Problems:
    """Collects the mistakes in one table."""

    def __init__(self, table: Located) -> None:
        self.table = table
        self._found: list[tuple[int, str]] = []
        self._count = 0

    def add(self, rows: np.ndarray, describe: Callable[[int], str]) -> None:
        """Note a problem in each row of the mask `rows`."""
        positions = np.flatnonzero(rows)
        self._count += len(positions)
        room = MOST_LISTED - len(self._found)
        self._found += [(row, describe(row)) for row in positions[:room].tolist()]

    def raise_any(self) -> None:
        if self._count:
            self._found.sort(key=lambda found: found[0])
            lines = [f"{self.table.place(row)}, {problem}" for row, problem in self._found]
            raise ProblemsError(self.table.name, lines, self._count)
