"""What a user declares about a table."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import inf
from typing import Any, Literal

from askwise.data.codebook import Codebook
from askwise.data.names import require_names, several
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
            categories are kept apart by case.
    """

    ignore: Sequence[str] = ()
    missing: Sequence[Code] | Mapping[str, Sequence[Code]] = ()
    categorical: Sequence[str] = ()
    ranges: Mapping[str, tuple[float | None, float | None]] = field(default_factory=dict)
    groups: Mapping[str, Sequence[str]] = field(default_factory=dict)
    decimal: Literal[".", ","] | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    keep: Sequence[str] = ()
    codebook: Codebook = field(default_factory=Codebook, compare=False, repr=False)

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
        if self.decimal not in (None, ".", ","):
            raise AskwiseError(f"decimal must be '.' or ',', not {self.decimal!r}.")
        if self.date_order not in (None, "dmy", "mdy"):
            raise AskwiseError(f"date_order must be 'dmy' or 'mdy', not {self.date_order!r}.")

    @classmethod
    def of(cls, schema: "Schema | Mapping[str, Any] | None") -> "Schema":
        """The schema that a `schema=` argument stands for."""
        if schema is None or isinstance(schema, Schema):
            return schema or cls()
        known = list(vars(cls()))
        if not isinstance(schema, Mapping) or schema.keys() - known:
            raise AskwiseError(
                f"schema must be a Schema or a dict with any of {listed(known)}, not {schema!r}."
            )
        return cls(**schema)

    def codes(self, column: str) -> tuple[str, ...]:
        """The values that mean a gap in this column."""
        return (*self._missing.get("*", ()), *self._missing.get(column, ()))

    def has_range(self, column: str) -> bool:
        return column in self.ranges or "*" in self.ranges

    def limits(self, column: str) -> tuple[float, float]:
        """The column's range, with infinity for an open end."""
        low, high = self.ranges.get(column, self.ranges.get("*", (None, None)))
        return -inf if low is None else low, inf if high is None else high

    def matched(self, columns: Sequence[str]) -> "Schema":
        """This schema with its column names spelled as in `columns`; a stranger is an error."""
        named = [name for name in (*self._missing, *self.ranges) if name != "*"]
        named += [*self.ignore, *self.keep, *self.categorical]
        named += [name for group in self.groups.values() for name in group]
        real = require_names(named, columns) | {"*": "*"}
        return replace(
            self,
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
