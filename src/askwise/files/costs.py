"""Reading prices: a dict, JSON, or a table with a row per price or a column per feature."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from askwise.data import (
    Column,
    Notation,
    Schema,
    Table,
    as_text,
    is_frame,
    match_names,
    require_names,
)
from askwise.data.costs import OTHERS, Costs, amount
from askwise.data.ids import id_text
from askwise.errors import AskwiseError
from askwise.files import as_table, is_file
from askwise.files.problems import Problems
from askwise.notices import notify
from askwise.text import listed

_CONTACT = ("record", "(record)", "per record", "per_record", "contact")


class Entry(NamedTuple):
    what: Any  # a column, a bundle, or "" for the contact
    price: Any
    record_id: str | None = None
    place: str = "In the costs"


def read_costs(costs: Any, columns: Sequence[str], id_column: str | None = None) -> Costs:
    """What a `costs=` argument stands for, with its columns spelled as in `columns`.

    Args:
        costs: A `Costs`, a dict of prices, a costs file or frame, or the price of a record. None
            is a price of 1.
        columns: The table's columns.
        id_column: The table's ID column, which a costs file may use to price single records.

    Example:
        >>> read_costs({"record": 5, "lipids = HDL + LDL": 8}, ["hdl", "ldl"]).names
        {'lipids': ('hdl', 'ldl')}
    """
    if costs is None or isinstance(costs, Real):
        return Costs(record=1.0 if costs is None else float(costs))
    if isinstance(costs, Costs):
        return costs.matched(columns)
    if is_file(costs) or (is_frame(costs) and not isinstance(costs, Mapping)):
        return _from_entries(_read_entries(costs, columns, id_column), columns)
    if hasattr(costs, "items"):
        return _from_entries((Entry(what, price) for what, price in costs.items()), columns)
    raise AskwiseError(f"costs must be a dict of prices, a file or Costs, not {costs!r}.")


def _from_entries(entries: Iterable[Entry], columns: Sequence[str]) -> Costs:
    fields: dict[str, Any] = {"record": {}, "columns": {}, "bundles": {}, "cells": {}, "names": {}}
    meanings: dict[Any, tuple[str, tuple[str, ...]]] = {}
    for entry in entries:
        try:
            if entry.what not in meanings:
                meanings[entry.what] = _meaning(entry.what, columns)
            name, members = meanings[entry.what]
            if name and fields["names"].setdefault(name, members) != members:
                raise AskwiseError(f"Two bundles are called {name!r}. Rename one.")
            kind, key = _kind_and_key(members, entry.record_id)
            price = amount(entry.price, f"The price of {entry.what or 'record'!r}")
            if fields[kind].setdefault(key, price) != price:
                raise AskwiseError(f"{entry.what or 'record'!r} has two prices. Keep one.")
        except AskwiseError as error:
            raise AskwiseError(error.notice.message, place=entry.place) from None
    return Costs(**fields)


def _meaning(what: Any, columns: Sequence[str]) -> tuple[str, tuple[str, ...]]:
    """An entry's name, if it has one, and its columns: none for the contact.

    A column's real name comes first, even if it holds "+" or "=".
    """
    if isinstance(what, tuple):
        return "", tuple(require_names(list(map(str, what)), columns).values())
    if found := match_names([what := str(what)], [*columns, OTHERS]):
        return "", (found[what],)
    if not what or what.strip().lower() in _CONTACT:
        return "", ()
    members = [part.strip() for part in re.split(r" \+ " if " + " in what else r"\+", what)]
    name = ""
    if "=" in members[0] and not match_names(members[:1], columns):
        name, members[0] = (part.strip() for part in members[0].split("=", 1))
    return name, tuple(require_names(members, columns).values())


def _kind_and_key(names: tuple[str, ...], record_id: str | None) -> tuple[str, Any]:
    if not names:
        return "record", record_id or OTHERS
    if record_id is None:
        return ("columns", names[0]) if len(names) == 1 else ("bundles", names)
    if len(names) > 1 or names == (OTHERS,):
        raise AskwiseError("A price for one ID is for its contact or for one named column.")
    return "cells", (record_id, names[0])


def _read_entries(costs: Any, columns: Sequence[str], id_column: str | None) -> list[Entry]:
    """The prices in a file or a frame, for a table with these `columns`."""
    if isinstance(costs, str | os.PathLike) and Path(costs).suffix.lower() == ".json":
        return _from_json(Path(costs))
    table = as_table(costs, "the costs")
    if is_file(costs) and table.frame.width == 2 and _is_number(table.frame.columns[1]):
        table = as_table(costs, "the costs", reading={"header_row": 0})
    what, prices, who = _headers(table, columns, id_column)
    if entries := list(_entries(table, what, prices, who)):
        return entries
    raise AskwiseError(f"There are no prices in {table.name}. Give a row for each.")


def _from_json(path: Path) -> list[Entry]:
    advice = 'It must hold prices like {"record": 5, "age": 2}.'
    try:  # as pairs, since a dict would hide a name that is priced twice
        prices = json.loads(path.read_bytes(), object_pairs_hook=tuple)
    except OSError as error:
        raise AskwiseError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise AskwiseError(f"{path} is not JSON ({error}). {advice}") from error
    if not isinstance(prices, tuple):
        raise AskwiseError(f"{path} is not a JSON object. {advice}")
    return [Entry(what, price, place=f"In {path}") for what, price in prices]


def _headers(
    table: Table, columns: Sequence[str], id_column: str | None
) -> tuple[str | None, dict[str, str], str | None]:
    """The column that says what is priced, those of prices with what each is for, and the IDs'."""
    names = table.frame.columns

    def first(*wanted: str) -> str | None:
        return next(iter(match_names(wanted, names).values()), None)

    what = first("column", "columns", "feature", "name", "item")
    price, who = first("cost", "price"), first("id", id_column or "id")
    rest = [name for name in names if name not in (what, price, who)]
    features = match_names(rest, columns)
    others = [name for name in rest if name not in features]
    if features and not what and (not others or (who and not price)):
        _warn_ignored(table, others)
        return None, {name: name for name in names if name not in (who, *others)}, who
    if len(names) == 2:
        price = price or (rest.pop() if rest else None)
        what = what or (rest.pop() if rest else None)
    if not price or not (what or who):
        raise AskwiseError(
            f"{table.name} needs a first row with the names 'column' and 'cost', and 'id' for the "
            f"prices of single records. It has {listed(names)}."
        )
    _warn_ignored(table, rest)
    return what, {price: ""}, who


def _warn_ignored(table: Table, names: list[str]) -> None:
    if names:
        notify("ignored-columns", f"Ignored in {table.name}: {listed(names)}.")


def _entries(
    table: Table, what: str | None, prices: dict[str, str], who: str | None
) -> Iterator[Entry]:
    """A blank is no price. Beside a name it gets a warning: a failed formula reads blank."""
    frame, problems = table.frame, Problems(table)
    notation = Notation.of(table, Schema())
    amounts = {name: _amounts(table.cells[name], notation, problems) for name in prices}
    problems.raise_any()
    blank = [None] * frame.height
    names = as_text(frame[what]).to_list() if what else blank
    ids = id_text(frame[who]).to_list() if who else blank
    for name, usual in prices.items():
        if lacking := [names[row] for row in amounts[name].is_null().arg_true() if names[row]]:
            notify("no-price", f"There is no price for {listed(lacking)} in {table.name}.")
        for row, price in enumerate(amounts[name]):
            if price is not None:
                yield Entry(names[row] or usual, price, ids[row], table.place(row))


def _amounts(cells: pl.Series, notation: Notation, problems: Problems) -> pl.Series:
    try:
        amounts, _ = Column(cells.name, "numeric").read(cells, notation=notation)
    except AskwiseError as doubt:  # its advice names --decimal, which describes the table alone
        raise AskwiseError(
            f"Column {cells.name!r} of the costs has a price like 1,200, whose mark could be for "
            "decimals or thousands. Write 1200 or 1.20."
        ) from doubt
    problems.add(
        ~(amounts >= 0) & as_text(cells).is_not_null().to_numpy(),
        lambda row: (
            f"column {cells.name!r}: {cells[row]!r} is not a price. Give a number of 0 or more."
        ),
    )
    return pl.Series(amounts, nan_to_null=True)


def _is_number(text: str) -> bool:
    """Whether a supposed column name is the first price of a file without a header."""
    return not any(map(str.isalpha, text))
