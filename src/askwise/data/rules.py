"""Rules that say where a column does not apply, such as the area of a garage that isn't there."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from askwise.data import Column, require_names, several
from askwise.errors import AskwiseError, AskwiseWarning
from askwise.text import listed

# {column: {deciding column: its values under which the first does not apply}}
Rules = Mapping[str, Mapping[str, Sequence[str]]]


def inapplicable(rules: Rules, columns: Sequence[Column], X: np.ndarray) -> np.ndarray:
    """The gaps of the value matrix `X` that any of the rules accounts for."""
    position = {column.name: j for j, column in enumerate(columns)}
    cells = np.zeros(X.shape, dtype=bool)
    for name, conditions in rules.items():
        for decider, words in conditions.items():
            if name in position and decider in position:
                j, k = position[name], position[decider]
                cells[:, j] |= np.isin(X[:, k], _values(columns[k], words)) & np.isnan(X[:, j])
    return cells


def checked_rules(
    rules: Mapping[str, Any], columns: Sequence[Column], names: Sequence[str]
) -> Rules:
    """The rules in their stored form, with names spelled as in the table's `names`."""
    by_name = {column.name: column for column in columns}
    checked: dict[str, dict[str, list[str]]] = {}
    for name, conditions in rules.items():
        if not isinstance(conditions, Mapping):
            raise AskwiseError(
                "Write a rule as {'garage_area': {'has_garage': 'no'}}, "
                f"not as {name!r}: {conditions!r}."
            )
        for decider, values in conditions.items():
            real = require_names([str(name), str(decider)], names)
            if others := [found for found in real.values() if found not in by_name]:
                raise AskwiseError(
                    f"A rule can name only features, since it must hold for new records too, and "
                    f"{others[0]!r} is the ID, the target, shown or left out. Take the rule off, "
                    "or base it on a feature."
                )
            column, words = by_name[real[str(decider)]], several(values)
            _check_values(column, words)
            checked.setdefault(real[str(name)], {})[column.name] = words
    return checked


def _check_values(column: Column, words: list[str]) -> None:
    strangers = [w for w, v in zip(words, _values(column, words), strict=True) if np.isnan(v)]
    if strangers and column.kind == "text":  # a category may yet turn up among the answers
        warnings.warn(
            f"A rule waits for {listed(strangers)} in {column.name!r}, which so far holds "
            f"{listed(column.levels)}.",
            AskwiseWarning,
            stacklevel=2,
        )
    elif strangers and column.kind != "empty":
        raise AskwiseError(
            f"A rule waits for {listed(strangers)} in {column.name!r}, a {column.kind} column that "
            "cannot hold it. Correct the rule."
        )


def _values(column: Column, words: Sequence[str]) -> np.ndarray:
    return column.read(pl.Series(words, dtype=pl.String), ".")[0]
