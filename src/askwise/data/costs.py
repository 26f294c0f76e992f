"""What asking costs, as the user states it."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, Literal

from askwise.data import is_frame, match_names, require_names
from askwise.errors import AskwiseError
from askwise.files.costs import Entry, read_entries
from askwise.files.inputs import is_file

OTHERS = "*"
_CONTACT = ("record", "(record)", "per record", "per_record", "contact")


@dataclass(frozen=True)
class Costs:
    """The price of a record is the sum of those below that apply to what it is asked.

    Args:
        record: The price of contacting a record, or a price per ID, with "*" for the others.
        columns: The price per cell of each column. "*" stands for those in no other entry here
            and in no bundle.
        bundles: A price per tuple of columns, paid once if any of them is asked.
        cells: A price per (ID, column), in place of the column's.
        charge: Pay for every "attempt", also a refusal or a record not reached, or only for
            each "answer".
    """

    record: float | Mapping[Any, float] = 0.0
    columns: Mapping[str, float] = field(default_factory=dict)
    bundles: Mapping[tuple[str, ...], float] = field(default_factory=dict)
    cells: Mapping[tuple[Any, str], float] = field(default_factory=dict)
    charge: Literal["attempt", "answer"] = "attempt"

    def __post_init__(self) -> None:
        if self.charge not in ("attempt", "answer"):
            raise AskwiseError(f"charge must be 'attempt' or 'answer', not {self.charge!r}.")
        if not all(isinstance(key, tuple) for key in self.bundles):
            raise AskwiseError("Give each bundle as a tuple of columns: {('a', 'b'): 30}.")
        if not all(isinstance(key, tuple) and len(key) == 2 for key in self.cells):
            raise AskwiseError("Give each cell as an ID and a column: {('R04', 'a'): 30}.")
        record = self.record if isinstance(self.record, Mapping) else {OTHERS: self.record}
        vars(self).update(
            record={_text(key): _price(price, key) for key, price in record.items()},
            columns={str(key): _price(price, key) for key, price in self.columns.items()},
            bundles={tuple(map(str, k)): _price(price, k) for k, price in self.bundles.items()},
            cells={(_text(k[0]), str(k[1])): _price(price, k) for k, price in self.cells.items()},
        )

    @classmethod
    def of(cls, costs: Any, columns: Sequence[str], id_column: str | None = None) -> "Costs":
        """What a `costs=` argument stands for, with its columns spelled as in `columns`.

        That is a Costs, a dict of prices, a costs file or frame, or a price per record. None is 1.
        """
        if costs is None or isinstance(costs, Real):
            return cls(record=1.0 if costs is None else float(costs))
        if isinstance(costs, Costs):
            return costs._matched(columns)
        if is_file(costs) or (is_frame(costs) and not isinstance(costs, Mapping)):
            return _from_entries(read_entries(costs, columns, id_column), columns)
        if hasattr(costs, "items"):
            return _from_entries((Entry(what, price) for what, price in costs.items()), columns)
        raise AskwiseError(f"costs must be a dict of prices, a file or Costs, not {costs!r}.")

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> "Costs":
        pairs = {name: {tuple(k): v for k, v in fields[name]} for name in ("bundles", "cells")}
        return cls(**{**fields, **pairs})

    def to_dict(self) -> dict[str, Any]:
        pairs = {"bundles": list(self.bundles.items()), "cells": list(self.cells.items())}
        return {**vars(self), **pairs}

    @property
    def contacts(self) -> Mapping[str, float]:
        """The price of contacting each ID that has its own, and under "*" that of the others."""
        return self.record  # type: ignore[return-value]  # as __post_init__ left it

    def without_ids(self) -> "Costs":
        """The prices that hold for any record."""
        return replace(self, record=self.contacts.get(OTHERS, 0.0), cells={})

    def unpriced(self, columns: Iterable[str]) -> list[str]:
        """Those of `columns` that no price covers, not even that of the contact."""
        if OTHERS in self.columns or any(self.contacts.values()):
            return []
        priced = self._named()
        return [name for name in columns if name not in priced]

    def _named(self) -> set[str]:
        bundled = (name for bundle in self.bundles for name in bundle)
        return {*self.columns, *bundled, *(name for _, name in self.cells)} - {OTHERS}

    def _matched(self, columns: Sequence[str]) -> "Costs":
        real = require_names(sorted(self._named()), columns) | {OTHERS: OTHERS}
        return replace(
            self,
            columns={real[name]: price for name, price in self.columns.items()},
            bundles={tuple(map(real.__getitem__, k)): price for k, price in self.bundles.items()},
            cells={(key, real[name]): price for (key, name), price in self.cells.items()},
        )


def amount(value: Any, what: str) -> float:
    """A sum of money, or an error that names `what`."""
    try:
        money = float(value)
    except (TypeError, ValueError):
        money = math.nan
    if not 0 <= money < math.inf:
        raise AskwiseError(f"{what} must be a number of 0 or more, not {value!r}.")
    return money


def _price(value: Any, key: object) -> float:
    return amount(value, "The price" if key == OTHERS else f"The price of {key!r}")


def _text(record_id: Any) -> str:
    text = str(record_id).strip()
    return text.removesuffix(".0") if isinstance(record_id, float) else text


def _from_entries(entries: Iterable[Entry], columns: Sequence[str]) -> Costs:
    fields: dict[str, dict[Any, float]] = {"record": {}, "columns": {}, "bundles": {}, "cells": {}}
    meanings: dict[Any, tuple[str, ...]] = {}
    for entry in entries:
        try:
            if entry.what not in meanings:
                meanings[entry.what] = _columns_meant(entry.what, columns)
            kind, key = _kind_and_key(meanings[entry.what], entry.record_id)
            price = _price(entry.price, entry.what or OTHERS)
            if fields[kind].setdefault(key, price) != price:
                raise AskwiseError(f"{entry.what or 'record'!r} has two prices. Keep one.")
        except AskwiseError as error:
            raise AskwiseError(f"{entry.place}: {error}") from None
    return Costs(**fields)  # type: ignore[arg-type]


def _columns_meant(what: Any, columns: Sequence[str]) -> tuple[str, ...]:
    """One column, the columns of a bundle, or none for the contact. A real name comes first."""
    if isinstance(what, tuple):
        names = list(map(str, what))
    elif found := match_names([what := str(what)], [*columns, OTHERS]):
        return (found[what],)
    elif not what or what.strip().lower() in _CONTACT:
        return ()
    else:
        names = [name.strip() for name in re.split(r" \+ " if " + " in what else r"\+", what)]
    return tuple(require_names(names, columns).values())


def _kind_and_key(names: tuple[str, ...], record_id: str | None) -> tuple[str, Any]:
    if not names:
        return "record", record_id or OTHERS
    if record_id is None:
        return ("columns", names[0]) if len(names) == 1 else ("bundles", names)
    if len(names) > 1 or names == (OTHERS,):
        raise AskwiseError("A price for one ID is for its contact or for one named column.")
    return "cells", (record_id, names[0])
