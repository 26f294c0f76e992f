"""Rules that say where a column does not apply, such as the area of a garage that isn't there."""

import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import polars as pl

from askwise.data.codebook import Codebook
from askwise.data.column import Column
from askwise.data.logic import Comparison, Condition, Field, LogicError, comparisons, parse_logic
from askwise.data.names import require_names, several
from askwise.data.notation import Notation
from askwise.errors import AskwiseError
from askwise.notices import Option, notify
from askwise.text import listed

# For a column, either {deciding column: its values under which the first does not apply}, or the
# branching logic under which it does apply.
Rules = Mapping[str, Mapping[str, Sequence[str]] | str]

_OPERATORS = {
    "=": operator.eq,
    "<>": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def inapplicable(rules: Rules, columns: Sequence[Column], X: np.ndarray) -> np.ndarray:
    """Mask of the gaps of the value matrix `X` that a rule accounts for, shape (n_rows, n_columns).

    A gap in a deciding column settles nothing, unless that column does not apply either.

    Example:
        >>> columns = [Column("age", "numeric"), Column("job", "empty")]
        >>> X = np.array([[9, np.nan], [40, np.nan], [np.nan, np.nan]])
        >>> inapplicable({"job": "[age] >= 16"}, columns, X)[:, 1]
        array([ True, False, False])
    """
    cells = _Cells({c.name: j for j, c in enumerate(columns)}, columns, X, np.zeros(X.shape, bool))
    rules = {name: rule for name, rule in rules.items() if name in cells.position}
    changed = True
    while changed:
        changed = False
        for name, rule in rules.items():
            j = cells.position[name]
            skipped = cells.fails(parse_logic(rule)) if isinstance(rule, str) else cells.holds(rule)
            new = skipped & np.isnan(X[:, j]) & ~cells.skipped[:, j]
            cells.skipped[:, j] |= new
            changed |= bool(new.any())
        changed &= any(isinstance(rule, str) for rule in rules.values())
    return cells.skipped


def checked_rules(
    rules: Mapping[str, Any],
    columns: Sequence[Column],
    names: Sequence[str],
    codebook: Codebook | None = None,
) -> Rules:
    """The rules in their stored form, with names spelled as in the table's `names`.

    The codebook's branching logic gives the rule of each feature that has none. Logic that cannot
    be followed is named in a notice, and its column is asked of everyone.
    """
    by_name = {column.name: column for column in columns}
    checked: dict[str, Any] = {}
    for name, conditions in rules.items():
        if isinstance(conditions, str) and "[" in conditions:
            if problem := _problem(conditions, by_name):
                raise AskwiseError(f"The rule for {name!r} cannot be followed: {problem}.")
            checked[_feature(name, names, by_name).name] = conditions
        elif isinstance(conditions, Mapping):
            for decider, values in conditions.items():
                column, words = _feature(decider, names, by_name), several(values)
                _check_values(column, words)
                checked.setdefault(_feature(name, names, by_name).name, {})[column.name] = words
        else:
            raise AskwiseError(
                "Write a rule as {'garage_area': {'has_garage': 'no'}}, "
                f"not as {name!r}: {conditions!r}."
            )
    return {**_branching(codebook or Codebook(), by_name, checked), **checked}


@dataclass(frozen=True)
class _Cells:
    """A value matrix, and the gaps in it that are known to stay blank."""

    position: Mapping[str, int]
    columns: Sequence[Column]
    X: np.ndarray
    skipped: np.ndarray

    def holds(self, conditions: Mapping[str, Sequence[str]]) -> np.ndarray:
        """Mask of the rows in which any deciding column has one of its values."""
        rows = np.zeros(len(self.X), dtype=bool)
        for name, words in conditions.items():
            if (j := self.position.get(name)) is not None:
                rows |= np.isin(self.X[:, j], _values(self.columns[j], tuple(words)))
        return rows

    def fails(self, condition: Condition) -> np.ndarray:
        """Mask of the rows in which the condition is false, whatever their gaps turn out to be."""
        if isinstance(condition, Comparison):
            return self._comparison_fails(condition)
        parts = [self.fails(part) for part in condition.parts]
        return np.asarray(np.any(parts, 0) if condition.operator == "and" else np.all(parts, 0))

    def _comparison_fails(self, test: Comparison) -> np.ndarray:
        if any(field.name not in self.position for field in _fields(test)):
            return np.zeros(len(self.X), dtype=bool)
        compare, j = _OPERATORS[test.operator], self.position[test.left.name]
        if isinstance(test.right, Field):
            left, right = self._numbers(j), self._numbers(self.position[test.right.name])
            return ~np.isnan(left + right) & ~compare(left, right)
        column, text, blank = self.columns[j], test.right.text, self.skipped[:, j]
        values, equality = self.X[:, j], test.operator in ("=", "<>")
        known = ~np.isnan(values)
        if not text:
            return {"=": known, "<>": blank}.get(test.operator, np.zeros_like(known))
        if column.kind == "text" and not equality:
            values, wanted = self._numbers(j), _values(Column("", "numeric"), (text,))[0]
        else:
            wanted = _values(column, (text,))[0]
        if np.isnan(wanted) and column.pooled:  # it may be one of the pooled categories
            values = np.where(values == len(column.levels) - 1, np.nan, values)
        return (~np.isnan(values) & ~compare(values, wanted)) | (blank & (test.operator != "<>"))

    def _numbers(self, j: int) -> np.ndarray:
        """A column's values, with each category as the number that its code spells."""
        column, values = self.columns[j], self.X[:, j]
        if column.kind != "text":
            return values
        codes = np.append(_values(Column("", "numeric"), column.levels), np.nan)
        return np.asarray(codes[np.nan_to_num(values, nan=-1).astype(np.intp)])


def _branching(codebook: Codebook, features: Mapping[str, Column], given: Rules) -> dict[str, str]:
    logic = {n: codebook[n].logic for n in features if codebook[n].logic and n not in given}
    unfollowed = {}
    for name, text in list(logic.items()):
        if problem := _problem(text, features):
            unfollowed[codebook[name].checkbox or name] = f"{logic.pop(name)[:80]!r} ({problem})"
    if unfollowed:
        notify(
            "branching-logic",
            "This branching logic is not followed, so its columns are asked of every record: "
            + "; ".join(f"{name}: {why}" for name, why in unfollowed.items())
            + ".",
            Option("To give a rule of your own", "not_applicable"),
        )
    return logic


def _problem(logic: str, features: Mapping[str, Column]) -> str | None:
    """Why the logic cannot be followed, if it cannot."""
    try:
        tests = list(comparisons(parse_logic(logic)))
    except LogicError as error:
        return str(error)
    for test in tests:
        if others := [field.name for field in _fields(test) if field.name not in features]:
            return f"{others[0]!r} is no feature"
        column = features[test.left.name]
        if isinstance(test.right, Field) or not test.right.text or column.kind == "empty":
            continue
        if column.kind == "text" and test.operator in ("=", "<>"):
            continue
        reader = Column("", "numeric") if column.kind == "text" else column
        if np.isnan(_values(reader, (test.right.text,))[0]):
            return f"{column.name!r} cannot be compared with {test.right.text!r}"
    return None


def _fields(test: Comparison) -> list[Field]:
    return [side for side in (test.left, test.right) if isinstance(side, Field)]


def _feature(name: object, names: Sequence[str], features: Mapping[str, Column]) -> Column:
    real = require_names([str(name)], names)[str(name)]
    if real not in features:
        raise AskwiseError(
            f"A rule can name only features, since it must hold for new records too, and {real!r} "
            "is the ID, the target, shown or left out. Take the rule off, or base it on a feature."
        )
    return features[real]


def _check_values(column: Column, words: list[str]) -> None:
    values = _values(column, tuple(words))
    strangers = [word for word, value in zip(words, values, strict=True) if np.isnan(value)]
    if strangers and column.kind == "text":  # a category may yet turn up among the answers
        notify(
            "rule-value",
            f"A rule waits for {listed(strangers)} in {column.name!r}, which so far holds "
            f"{listed(column.levels)}.",
        )
    elif strangers and column.kind != "empty":
        raise AskwiseError(
            f"A rule waits for {listed(strangers)} in {column.name!r}, a {column.kind} column that "
            "cannot hold it. Correct the rule."
        )


@lru_cache(maxsize=4096)
def _values(column: Column, words: tuple[str, ...]) -> np.ndarray:
    """What a rule's words stand for in a column, NaN where it cannot hold them."""
    cells = pl.Series(words, dtype=pl.String)
    try:
        return column.read(cells)[0]
    except AskwiseError:  # a word such as 1.250 or 01/02/2024 reads two ways
        return column.read(cells, notation=Notation(".", column.date_order or "mdy"))[0]
