"""Finding columns by the names that people type."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import Any

from askwise.errors import AskwiseError
from askwise.text import listed

OWN_PREFIX = "askwise_"  # of the columns that askwise writes, which are never features
WEIGHT_COLUMN = "askwise_weight"


def match_names(wanted: Iterable[str], available: Iterable[str]) -> dict[str, str]:
    """Map each wanted name to the available one that equals it, or differs only in case or spaces.

    A name with no match, or with several inexact ones, is left out.
    """
    wanted, exact = list(wanted), set(available)
    alike = defaultdict(list)
    for name in exact.difference(wanted):
        alike[_plain(name)].append(name)
    matches = {name: [name] if name in exact else alike[_plain(name)] for name in wanted}
    return {name: found[0] for name, found in matches.items() if len(found) == 1}


def require_names(
    wanted: Sequence[str], available: Sequence[str], table: object = "The table"
) -> dict[str, str]:
    """Like `match_names`, but a name without a match is an error."""
    found = match_names(wanted, available)
    for name in wanted:
        if name not in found:
            close = get_close_matches(str(name), available, n=1)
            hint = f"Did you mean {close[0]!r}?" if close else f"It has {listed(available)}."
            raise AskwiseError(f"{table} has no column {name!r}. {hint}")
    return found


def several(values: Any) -> list[str]:
    """None, one name or code, or any number of them, as a list of text."""
    if values is None:
        return []
    many = isinstance(values, Iterable) and not isinstance(values, str)
    return [str(value) for value in (values if many else [values])]


def check_names(names: Iterable[str]) -> None:
    """polars takes a name such as ^a$ for a pattern, and then finds other columns or none."""
    for name in names:
        if name.startswith("^") and name.endswith("$"):
            raise AskwiseError(f"A column's name cannot run from ^ to $. Rename {name!r}.")


def _plain(name: str) -> str:
    return " ".join(str(name).split()).casefold()
