"""What asking costs, as the user states it."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from askwise.data import require_names
from askwise.errors import AskwiseError

OTHERS = "*"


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
        names: A name for a tuple of columns, by which plans and suggestions call them.

    Example:
        >>> lipids = ("hdl", "ldl")
        >>> costs = Costs(record=5, bundles={lipids: 8}, names={"lipids": lipids})
        >>> costs.contacts
        {'*': 5.0}
    """

    record: float | Mapping[Any, float] = 0.0
    columns: Mapping[str, float] = field(default_factory=dict)
    bundles: Mapping[tuple[str, ...], float] = field(default_factory=dict)
    cells: Mapping[tuple[Any, str], float] = field(default_factory=dict)
    charge: Literal["attempt", "answer"] = "attempt"
    names: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.charge not in ("attempt", "answer"):
            raise AskwiseError(f"charge must be 'attempt' or 'answer', not {self.charge!r}.")
        if not all(isinstance(key, tuple) for key in (*self.bundles, *self.names.values())):
            raise AskwiseError("Give each bundle as a tuple of columns: {('a', 'b'): 30}.")
        if not all(isinstance(key, tuple) and len(key) == 2 for key in self.cells):
            raise AskwiseError("Give each cell as an ID and a column: {('R04', 'a'): 30}.")
        record = self.record if isinstance(self.record, Mapping) else {OTHERS: self.record}
        vars(self).update(
            record={_text(key): _price(price, key) for key, price in record.items()},
            columns={str(key): _price(price, key) for key, price in self.columns.items()},
            bundles={tuple(map(str, k)): _price(price, k) for k, price in self.bundles.items()},
            cells={(_text(k[0]), str(k[1])): _price(price, k) for k, price in self.cells.items()},
            names={str(name): tuple(map(str, columns)) for name, columns in self.names.items()},
        )

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> "Costs":
        pairs = {name: {tuple(k): v for k, v in fields[name]} for name in ("bundles", "cells")}
        names = {name: tuple(columns) for name, columns in fields.get("names", {}).items()}
        return cls(**{**fields, **pairs, "names": names})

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

    def matched(self, columns: Sequence[str]) -> "Costs":
        """The same prices, with each column spelled as in `columns`. An unknown one is an error."""
        wanted = self._named().union(*self.names.values())
        real = require_names(sorted(wanted), columns) | {OTHERS: OTHERS}
        return replace(
            self,
            columns={real[name]: price for name, price in self.columns.items()},
            bundles={tuple(map(real.__getitem__, k)): price for k, price in self.bundles.items()},
            cells={(key, real[name]): price for (key, name), price in self.cells.items()},
            names={name: tuple(map(real.__getitem__, k)) for name, k in self.names.items()},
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
