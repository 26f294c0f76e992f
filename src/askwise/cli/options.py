"""Options that several commands share."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter, validators

from askwise.errors import AskwiseError

if TYPE_CHECKING:
    from askwise.data import Schema

Output = Annotated[Path, Parameter(name=["--output", "-o"], allow_leading_hyphen=True)]
Force = Annotated[bool, Parameter(help="Replace the output if it exists.", show_default=False)]
Json = Annotated[bool, Parameter(help="Print the result as JSON.", show_default=False)]
Seed = Annotated[
    int,
    Parameter(
        help="The same seed gives the same result.", validator=validators.Number(gte=0, lt=2**31)
    ),
]
Positive = Annotated[
    str | None,
    Parameter(help="The class of interest; the rarest unless given.", allow_leading_hyphen=True),
]
Repeated = Annotated[tuple[str, ...], Parameter(allow_leading_hyphen=True, show_default=False)]


@Parameter(name="*", group="Reading the file")
@dataclass(frozen=True)
class Reading:
    """How to read a file.

    Args:
        sheet: The workbook's sheet that holds the table.
        encoding: The text encoding, if it is not UTF-8, UTF-16 or cp1252.
        header_row: The line that holds the column names, or 0 if none does.
    """

    sheet: str | None = None
    encoding: str | None = None
    header_row: int | None = None

    def given(self) -> dict[str, Any]:
        """The options that were set, as arguments for the readers in `askwise.files`."""
        return {name: value for name, value in asdict(self).items() if value is not None}


@Parameter(name="*", group="Describing the table")
@dataclass(frozen=True)
class Describing:
    """What the cells do not say.

    Args:
        ignore: Columns that are never features. Repeat the option, or separate them by commas.
        keep: Columns that are features, even if they look like IDs or number the rows.
        missing: A value that means a gap: CODE for every column, or COLUMN=CODE. Repeatable.
        categorical: Columns of categories, even if they are numbers or look like IDs.
        range: Valid values, as COLUMNS=LOW:HIGH or '*=LOW:HIGH'; others are gaps. Repeatable.
        together: Columns that go missing together, separated by commas. Repeatable.
        decimal: The decimal mark, where a number such as 1,234 could be read two ways.
        date_order: Whether dates such as 01/02/2024 start with the day or the month.
        codebook: A REDCap data dictionary, or a table of column, label, unit, choices and range.
        event: The event to use, of a longitudinal REDCap export.
    """

    ignore: Repeated = ()
    keep: Repeated = ()
    missing: Repeated = ()
    categorical: Repeated = ()
    range: Repeated = ()
    together: Repeated = ()
    decimal: Literal[".", ","] | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    codebook: Path | None = None
    event: str | None = None

    def schema(self, columns: Sequence[str]) -> "Schema":
        """The options as a schema for a table with these columns."""
        from askwise.data import Schema

        return Schema(
            ignore=column_names(self.ignore, columns),
            keep=column_names(self.keep, columns),
            missing=missing_codes(self.missing),
            categorical=column_names(self.categorical, columns),
            ranges={
                name: ends
                for names, ends in map(_range, self.range)
                for name in column_names([names], columns)
            },
            groups={group: column_names([group], columns) for group in self.together},
            decimal=self.decimal,
            date_order=self.date_order,
        ).with_codebook(self.codebook, self.event)


@Parameter(name="*", group="Matching the file to the campaign")
@dataclass(frozen=True)
class Dialect:
    """Where a file is written unlike the campaign's table.

    Args:
        map: THEIRS=OURS reads their column as ours, and THEIRS= leaves it out. Repeatable.
        missing: A value that means unknown: CODE for every column, or COLUMN=CODE. Repeatable.
        decimal: The decimal mark, where a number such as 1,234 could be read two ways.
        date_order: Whether dates such as 01/02/2024 start with the day or the month.
    """

    map: Repeated = ()
    missing: Repeated = ()
    decimal: Literal[".", ","] | None = None
    date_order: Literal["dmy", "mdy"] | None = None

    def given(self) -> dict[str, Any]:
        """As arguments for `Campaign.record` and `Campaign.refresh`."""
        return {
            "mapping": dict(_pair(entry) for entry in self.map),
            "missing": missing_codes(self.missing),
            "decimal": self.decimal,
            "date_order": self.date_order,
        }


READING, DESCRIBING, DIALECT = Reading(), Describing(), Dialect()


def retyped(*groups: Any) -> list[str]:
    """The arguments that give these groups of options again, for the next command."""
    words = []
    for name, value in (option for group in groups for option in asdict(group).items()):
        flag = "--" + name.replace("_", "-")
        if value is True:
            words.append(flag)
        elif value is not None and value is not False:
            words += [f"{flag}={one}" for one in (value if isinstance(value, tuple) else [value])]
    return words


def column_names(entries: Iterable[str], columns: Sequence[str]) -> list[str]:
    """Split lists such as "a,b", except where that is one column's name."""
    lists = ([entry] if entry in columns else entry.split(",") for entry in entries)
    return [name if name in columns else name.strip() for names in lists for name in names]


def missing_codes(entries: Iterable[str]) -> dict[str, list[str]]:
    """Entries of the form CODE or COLUMN=CODE, by column; "*" stands for every column."""
    codes: dict[str, list[str]] = {}
    for entry in entries:
        column, _, code = entry.rpartition("=")
        codes.setdefault(column or "*", []).append(code)
    return codes


def _pair(entry: str) -> tuple[str, str]:
    theirs, _, ours = entry.rpartition("=")
    if not theirs:
        raise AskwiseError(f"--map {entry!r} is not of the form THEIRS=OURS.")
    return theirs.strip(), ours.strip()


def _range(entry: str) -> tuple[str, tuple[float | None, float | None]]:
    try:
        column, ends = entry.rsplit("=", 1)
        low, high = (float(end) if end.strip() else None for end in ends.split(":"))
    except ValueError:
        raise AskwiseError(
            f"--range {entry} is not of the form COLUMN=LOW:HIGH, such as age=0:120."
        ) from None
    return column, (low, high)
