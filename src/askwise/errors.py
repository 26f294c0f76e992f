"""The errors and the warning that askwise raises about its users' input."""


class AskwiseError(ValueError):
    """A mistake that the user can put right. The message says where it is and what to do."""


class AskwiseWarning(UserWarning):
    """Something that askwise handled, and that the user should know about."""


class CellError(AskwiseError):
    """A mistake in one cell. Whoever knows the file can name its line in place of the row."""

    def __init__(self, row: int, problem: str) -> None:
        super().__init__(row, problem)
        self.row = row  # counted from 0
        self.problem = problem

    def __str__(self) -> str:
        return f"Row {self.row + 1}, {self.problem}"
