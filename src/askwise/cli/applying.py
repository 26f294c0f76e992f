"""What the commands that apply a saved model to new records share."""

import sys
from contextlib import AbstractContextManager, nullcontext, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from askwise.cli.options import Reading, Repeated, missing_codes
from askwise.errors import AskwiseError

if TYPE_CHECKING:
    from askwise.serving import Records


@Parameter(name="*", group="Matching the table to the model")
@dataclass(frozen=True)
class Matching:
    """Where the table differs from the one that the model was trained on.

    Args:
        id: The column that names the records, if not the one that the model was trained with.
        blank_absent: Treat a column that the table lacks as blank, and not as a mistake.
        missing: A further value that means a gap: CODE, or COLUMN=CODE. Repeatable.
        decimal: The decimal mark, where a number such as 1,234 could be read two ways.
        date_order: Whether dates such as 01/02/2024 start with the day or the month.
    """

    id: str | None = None
    blank_absent: Annotated[bool, Parameter(show_default=False)] = False
    missing: Repeated = ()
    decimal: Literal[".", ","] | None = None
    date_order: Literal["dmy", "mdy"] | None = None

    def records(self, table: Path, reading: Reading) -> "Records":
        from askwise.serving import Records

        return Records(
            table,
            id_column=self.id,
            blank_absent=self.blank_absent,
            missing=missing_codes(self.missing),
            decimal=self.decimal,
            date_order=self.date_order,
            reading=reading.given(),
            n_jobs=-1,
        )


MATCHING = Matching()


def check_destination(output: Path, force: bool, table: Path, *inputs: Path | None) -> None:
    """Refuse an output that cannot be written, or that the next run would read as a partition."""
    from askwise.files import check_output

    check_output(output, force=force, inputs=[table, *inputs], table=True)
    if output.suffix.lower() == ".parquet" and table.resolve() in output.resolve().parents:
        raise AskwiseError(f"{output} would become a partition of {table}. Write it elsewhere.")


def beside(output: Path) -> AbstractContextManager[object]:
    """When the table itself is printed, what is said about it goes to standard error."""
    return redirect_stdout(sys.stderr) if str(output) == "-" else nullcontext()
