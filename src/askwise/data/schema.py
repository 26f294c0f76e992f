"""What a user declares about a table."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from math import inf
from typing import Any, Literal

from askwise.data.codebook import Codebook
from askwise.data.dictionaries import read_codebook
from askwise.data.names import OWN_PREFIX, match_names, require_names, several
from askwise.errors import AskwiseError
from askwise.text import listed

Code = str | float


@dataclass(frozen=True)
class Schema:
    """Facts about a table that cannot be read from its cells.

    Args:
        ignore: Columns that are never features.
        missing: Values that mean a gap, such as -999: a list for every column, or a list per
            column. In the second form the key "*" stands for every column.
        categorical: Columns of categories, even if they are written as numbers or look like IDs.
        ranges: The lowest and highest valid value per column; None leaves a side open. Values
            outside count as gaps. The key "*" stands for every other numeric column.
        groups: Named sets of columns that go missing together, such as one sensor's channels.
        decimal: The decimal mark, for text such as "1,234" that could be read two ways.
        date_order: "dmy" or "mdy", for dates such as 01/02/2024.
        keep: Columns that are features, even if they look like IDs or number the rows. Their
            categories are kept apart by case. A kept column is never taken for a person's ID.
        codebook: Labels, choices, limits and skip logic. See `from_codebook`.
        comma_locale: Whether the file's separator suggests decimal commas. askwise fills it in.

    Example:
        >>> schema = Schema(missing={"*": [-99], "age": [0]}, ranges={"age": (18, None)})
        >>> schema.codes("age"), schema.limits("age")
        (('-99', '0'), (18.0, inf))
    """

    ignore: Sequence[str] = ()
    missing: Sequence[Code] | Mapping[str, Sequence[Code]] = ()
    categorical: Sequence[str] = ()
    ranges: Mapping[str, tuple[float | None, float | None]] = field(default_factory=dict)
    groups: Mapping[str, Sequence[str]] = field(default_factory=dict)
    decimal: Literal[".", ","] | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    keep: Sequence[str] = ()
    codebook: Codebook = field(default_factory=Codebook, repr=False)
    comma_locale: bool = field(default=False, repr=False)

    def __post_init__(self) -> None:
        for name, example in (("ranges", {"age": (0, 120)}), ("groups", {"gyro": ["x", "y"]})):
            if not isinstance(getattr(self, name), Mapping):
                raise AskwiseError(f"{name} must be a dict, such as {example}.")
        missing = self.missing if isinstance(self.missing, Mapping) else {"*": self.missing}
        tidy = {
            "ignore": _texts(self.ignore),
            "keep": _texts(self.keep),
            "missing": {str(name): _texts(v) for name, v in missing.items() if _texts(v)},
            "categorical": _texts(self.categorical),
            "ranges": {str(name): _range(name, ends) for name, ends in self.ranges.items()},
            "groups": {name: _texts(columns) for name, columns in self.groups.items()},
        }
        vars(self).update(tidy)
        if not isinstance(self.codebook, Codebook):
            raise AskwiseError("codebook must be a Codebook. Schema.from_codebook reads a file.")
        if self.decimal not in (None, ".", ","):
            raise AskwiseError(f"decimal must be '.' or ',', not {self.decimal!r}.")
        if self.date_order not in (None, "dmy", "mdy"):
            raise AskwiseError(f"date_order must be 'dmy' or 'mdy', not {self.date_order!r}.")

    @classmethod
    def of(cls, schema: "Schema | Mapping[str, Any] | None") -> "Schema":
        """The schema that a `schema=` argument stands for."""
        if schema is None or isinstance(schema, Schema):
            return schema or cls()
        known = [each.name for each in fields(cls) if each.repr]
        if not isinstance(schema, Mapping) or schema.keys() - vars(cls()).keys():
            raise AskwiseError(
                f"schema must be a Schema or a dict with any of {listed(known)}, not {schema!r}."
            )
        return cls(**schema)

    @classmethod
    def from_codebook(cls, codebook: Any, event: str | None = None, **fields: Any) -> "Schema":
        """A schema from a REDCap data dictionary, or from a simple table of descriptions.

        Args:
            codebook: A file or a frame. A simple table has a row per column, with the headers
                `column` and any of `label`, `unit`, `choices`, `range` and `missing`.
            event: The event to use, of a longitudinal REDCap export.
            fields: Other arguments of `Schema`. They take precedence over the codebook.

        Example:
            >>> rows = {"column": ["age", "sex"], "range": ["0:120", None],
            ...         "choices": [None, "0, Female | 1, Male"]}
            >>> schema = Schema.from_codebook(rows)
            >>> schema.limits("age"), schema.codebook["sex"].choices
            ((0.0, 120.0), {'0': 'Female', '1': 'Male'})
        """
        return cls(**fields).with_codebook(codebook, event)

    def with_codebook(self, codebook: Any = None, event: str | None = None) -> "Schema":
        """This schema with whichever of the arguments of `from_codebook` are given."""
        found = self.codebook if codebook is None else read_codebook(codebook)
        return replace(self, codebook=replace(found, event=event or found.event))

    def codes(self, column: str) -> tuple[str, ...]:
        """The values that mean a gap in this column, and the codebook's labels for them."""
        variable = self.codebook[column]
        codes = (*self._missing.get("*", ()), *self._missing.get(column, ()), *variable.missing)
        labels = [variable.choices[code] for code in codes if code in variable.choices]
        return tuple(dict.fromkeys([*codes, *labels]))

    def kind(self, column: str) -> Literal["numeric", "date", "text"] | None:
        """The column's declared kind, if it has one."""
        return "text" if column in self.categorical else self.codebook[column].kind

    def excluded(self, column: str) -> str | None:
        """Why the column is no feature, whatever it holds. None if it may be one."""
        if column.lower().startswith(OWN_PREFIX):
            return "written by askwise"
        if column in self.ignore:
            return "ignored"
        role = self.codebook[column].role
        return None if role == "data" or column in self.keep else role

    def has_range(self, column: str) -> bool:
        return self.limits(column) != (-inf, inf)

    def limits(self, column: str) -> tuple[float, float]:
        """The column's range, with infinity for an open end."""
        ends = self.codebook[column].low, self.codebook[column].high
        if ends == (None, None):
            ends = self.ranges.get("*", ends)
        low, high = self.ranges.get(column, ends)
        return -inf if low is None else low, inf if high is None else high

    def matched(self, columns: Sequence[str]) -> "Schema":
        """This schema with its column names spelled as in `columns`; a stranger is an error."""
        named = [name for name in (*self._missing, *self.ranges) if name != "*"]
        named += [*self.ignore, *self.keep, *self.categorical]
        named += [name for group in self.groups.values() for name in group]
        real = require_names(named, columns) | {"*": "*"}
        return replace(
            self,
            codebook=_respelled(self.codebook, columns),
            ignore=[real[name] for name in self.ignore],
            keep=[real[name] for name in self.keep],
            missing={real[name]: codes for name, codes in self._missing.items()},
            categorical=[real[name] for name in self.categorical],
            ranges={real[name]: ends for name, ends in self.ranges.items()},
            groups={key: [real[name] for name in group] for key, group in self.groups.items()},
        )

    def without(self, columns: Iterable[str]) -> "Schema":
        """This schema for a table from which `columns` (a target, an ID) were taken out."""
        gone = set(columns)
        return replace(
            self,
            ignore=[name for name in self.ignore if name not in gone],
            keep=[name for name in self.keep if name not in gone],
            missing={name: codes for name, codes in self._missing.items() if name not in gone},
            categorical=[name for name in self.categorical if name not in gone],
            ranges={name: ends for name, ends in self.ranges.items() if name not in gone},
            groups={key: [n for n in group if n not in gone] for key, group in self.groups.items()},
        )

    @property
    def _missing(self) -> Mapping[str, tuple[str, ...]]:
        return self.missing  # type: ignore[return-value]  # as __post_init__ left it


def _respelled(codebook: Codebook, columns: Sequence[str]) -> Codebook:
    """A codebook may describe more columns than the table has."""
    if not codebook:
        return codebook
    real = match_names(codebook.variables, columns)
    variables = {real.get(name, name): each for name, each in codebook.variables.items()}
    first = codebook.id_column
    return replace(codebook, variables=variables, id_column=first and real.get(first, first))


def _texts(values: Any) -> tuple[str, ...]:
    return tuple(several(values))


def _range(name: str, ends: Sequence[float | None]) -> tuple[float | None, float | None]:
    try:
        low, high = (None if end is None else float(end) for end in ends)
    except (TypeError, ValueError):
        raise AskwiseError(f"The range of {name!r} must be two numbers, not {ends!r}.") from None
    if low is not None and high is not None and low > high:
        raise AskwiseError(f"The range of {name!r} runs from {low:g} down to {high:g}; swap them.")
    return low, high
