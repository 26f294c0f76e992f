"""What is to be estimated, as plain data that can be stored. No formula is ever evaluated."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any, Self

from askwise.data import several
from askwise.data.names import require_names
from askwise.design.glm import FAMILIES
from askwise.errors import AskwiseError
from askwise.text import listed

Term = tuple[str, ...]  # one column, or the columns of an interaction
Predictors = str | Sequence[str | Sequence[str]]


@dataclass(frozen=True)
class Estimand:
    """A mean, class shares or a regression, with each column named as the table names it.

    `estimate` describes the fields.
    """

    outcome: str
    predictors: tuple[Term, ...] = ()
    family: str | None = None
    event: str | None = None
    categorical: tuple[str, ...] = ()
    reference: Mapping[str, str] = field(default_factory=dict)
    exposure: str | None = None

    @classmethod
    def of(
        cls,
        columns: Sequence[str],
        outcome: str,
        predictors: Predictors | None = (),
        family: str | None = None,
        event: Any = None,
        categorical: str | Sequence[str] | None = (),
        reference: Mapping[str, Any] | None = None,
        exposure: str | None = None,
    ) -> Self:
        """Check what a user gave against the table's `columns`."""

        def named(name: Any) -> str:
            return require_names([str(name)], columns)[str(name)]

        if family is not None and family not in FAMILIES:
            raise AskwiseError(f"The family must be one of {listed(FAMILIES)}, not {family!r}.")
        if exposure is not None and family not in (None, "poisson"):
            raise AskwiseError("An exposure belongs to the poisson family.")
        terms: dict[frozenset[str], Term] = {}
        for term in read_terms(predictors, columns):
            terms.setdefault(frozenset(term), term)  # b:a repeats a:b
        estimand = cls(
            named(outcome),
            tuple(sorted(terms.values(), key=len)),
            family if exposure is None else "poisson",
            None if event is None else str(event),
            tuple(map(named, several(categorical))),
            {named(name): str(level) for name, level in (reference or {}).items()},
            None if exposure is None else named(exposure),
        )
        predicting = {name for term in estimand.predictors for name in term}
        if estimand.outcome in predicting:
            raise AskwiseError(f"{estimand.outcome!r} is the outcome, so it cannot be a predictor.")
        if strangers := [name for name in estimand.reference if name not in predicting]:
            raise AskwiseError(f"Only a predictor has a reference, not {listed(strangers)}.")
        return estimand

    @property
    def columns(self) -> list[str]:
        """Every column that the estimate needs, the outcome first."""
        names = [self.outcome, *(name for term in self.predictors for name in term)]
        return list(dict.fromkeys(names + several(self.exposure)))


def read_terms(predictors: Predictors | None, columns: Sequence[str]) -> list[Term]:
    """Terms from names, tuples of names, "a:b" for an interaction and "a*b" for a, b and a:b."""
    entries = [predictors] if isinstance(predictors, str) else predictors
    terms = [
        term for entry in (() if entries is None else entries) for term in _split(entry, columns)
    ]
    return [tuple(map(require_names(term, columns).__getitem__, term)) for term in terms]


def _split(entry: Any, columns: Sequence[str]) -> list[Term]:
    if isinstance(entry, Iterable) and not isinstance(entry, str):
        return [tuple(map(str, entry))]
    entry = str(entry)
    if entry in columns:
        return [(entry,)]
    if "*" in entry:
        names = [name.strip() for name in entry.split("*")]
        if len(names) > 4:
            raise AskwiseError(f"{entry!r} crosses more than four columns.")
        return [term for size in range(len(names)) for term in combinations(names, size + 1)]
    return [tuple(name.strip() for name in entry.split(":"))]
