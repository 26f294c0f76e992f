"""From an estimand and a campaign's columns to a two-phase sample and its equations."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from askwise.data import Column
from askwise.data.encoder import FEWEST_RECORDS
from askwise.design.design import Design
from askwise.design.glm import FAMILIES, LINEAR, LOGISTIC, POISSON
from askwise.design.state import State
from askwise.errors import AskwiseError
from askwise.estimation.equations import INTERCEPT, Equations, Factor, expand
from askwise.estimation.estimand import Estimand
from askwise.estimation.sample import Sample, Variable
from askwise.notices import Option
from askwise.text import listed

MAX_CATEGORIES = 50
MAX_TERMS = 200


@dataclass(frozen=True)
class Study:
    """A campaign's labelled rows, as one estimand sees them.

    Attributes:
        sample: All the rows. The subgroups' column, if there is one, is its last variable.
        answerable: Mask of the rows whose gaps in the variables could all be bought.
        design: How the rows came to have the variables.
        target: The target's position in the phase-one matrix.
    """

    sample: Sample
    answerable: np.ndarray
    design: Design
    target: int

    @classmethod
    def of(
        cls, state: State, column: Callable[[str], pl.Series], estimand: Estimand, by: str | None
    ) -> Self:
        """`column` gives a column that is no feature, for the rows of the state."""
        names = estimand.columns + ([] if by is None else [by])
        features = state.encoder.names
        others = dict.fromkeys(n for n in (state.target_name, *names) if n not in features)
        # The outcome's classes count as amounts only in a model of amounts.
        amounts = estimand.family in ("linear", "poisson") and estimand.event is None
        target = _target(state, amounts and estimand.outcome == state.target_name)
        read = [target, *(_other(column(name), state) for name in list(others)[1:])]
        sources = [[*features, *others].index(name) for name in names]
        first = np.column_stack([state.X_first, *(values for values, _ in read)])
        kinds = [*state.encoder.columns, *(kind for _, kind in read)]
        values = np.array([(state.X if j < len(features) else first)[:, j] for j in sources]).T
        wanted = np.isin(features, names)
        design = state.design.of_columns(wanted)
        # A value that was never for sale, and came with a refresh, belongs to phase one.
        for j in np.flatnonzero(wanted):
            np.copyto(first[:, j], state.X[:, j], where=~design.needed[:, j])

        as_categories = {*estimand.categorical, by}
        if estimand.event is not None:
            as_categories.add(estimand.outcome)
        variables = tuple(
            _variable(kinds[j], j, cells, state, name in as_categories)
            for name, j, cells in zip(names, sources, values.T, strict=True)
        )
        sample = Sample(
            first,
            tuple(len(kind.levels) for kind in kinds),
            variables,
            values,
            design.observed & ~np.isnan(values).any(axis=1),
            design.probability * design.response,
            state.strata,
            state.groups,
        )
        for_sale = design.needed[:, wanted].sum(axis=1)
        answerable = for_sale == sample.gaps.sum(axis=1)
        return cls(sample, answerable, design, len(features))


def _target(state: State, as_amounts: bool) -> tuple[np.ndarray, Column]:
    name = state.target_name
    if state.target.numeric:
        return state.y, Column(name, "numeric")
    labels = pl.Series([str(label).removesuffix(".0") for label in state.target.classes])
    amounts = labels.cast(pl.Float64, strict=False)
    if as_amounts and not amounts.has_nulls():
        return amounts.to_numpy()[state.y], Column(name, "numeric")
    return state.y.astype(float), Column(name, "text", tuple(labels))


def _other(cells: pl.Series, state: State) -> tuple[np.ndarray, Column]:
    column = Column.infer(cells, state.encoder.schema)
    values, misfits = column.read(cells)
    if misfits.any():
        raise column.misfit(cells, int(misfits.argmax()))
    return values, column if column.kind == "text" else replace(column, levels=())


def _variable(
    column: Column, source: int, values: np.ndarray, state: State, as_categories: bool
) -> Variable:
    name = column.name
    known = values[~np.isnan(values)]
    if column.kind not in ("text", "boolean") and not as_categories:
        ends = tuple(np.unique([known.min(), known.max()]).tolist()) if len(known) else ()
        return Variable(name, source, ends if np.isin(known, ends).all() else ())
    held = pl.DataFrame({"value": known, "group": state.groups[~np.isnan(values)]})
    persons = held.group_by("value").agg(pl.col("group").n_unique()).sort("value")
    support, rare = persons["value"], persons.filter(pl.col("group") < FEWEST_RECORDS)["value"]
    if len(support) > MAX_CATEGORIES:
        raise AskwiseError(
            f"{name!r} has {len(support):,} different values, and an estimate takes up to "
            f"{MAX_CATEGORIES} categories.",
            code="too-many-categories",
        )
    words = {"text": column.levels, "boolean": ("no", "yes")}.get(column.kind)
    labels = (words[int(value)] if words else f"{value:.15g}" for value in support)
    captions = state.encoder.schema.codebook[name].choices
    return Variable(name, source, tuple(support), tuple(labels), captions, tuple(rare))


def categories(variable: Variable, position: int) -> dict[str, Factor]:
    """The indicator of each of a variable's values, by its caption, in the labels' order."""
    labels = variable.labels or [f"{value:.15g}" for value in variable.support]
    pairs = sorted(
        zip(labels, variable.support, strict=True), key=lambda pair: natural_order(pair[0])
    )
    captions = [variable.captions.get(label, label) for label, _ in pairs]
    if len(set(captions)) < len(pairs):
        captions = [label for label, _ in pairs]
    return {name: Factor(position, pair[1]) for name, pair in zip(captions, pairs, strict=True)}


def natural_order(label: str) -> list[float | str]:
    """Sorts -1 before 0.5, and "stage 2" before "stage 10"."""
    parts = re.split(r"(^-?\d+\.?\d*|\d+)", label.casefold())
    return [float(part) if at % 2 else part for at, part in enumerate(parts)]


def equations_of(estimand: Estimand, sample: Sample) -> tuple[Equations, str | None]:
    """The estimand's equations, and the outcome's class if they model one against the rest."""
    outcome = sample.variables[0]
    has_classes = bool(outcome.labels) or outcome.support == (0, 1)
    if not (estimand.predictors or estimand.family):
        return _description(estimand, outcome, has_classes), None

    family = FAMILIES[estimand.family] if estimand.family else LOGISTIC if has_classes else LINEAR
    response, event = Factor(0), None
    if outcome.labels or family is LOGISTIC or (family is POISSON and has_classes):
        event, response = _event(estimand, outcome)
    elif family is POISSON and np.nanmin(sample.values[:, 0], initial=0) < 0:
        raise AskwiseError(f"{outcome.name!r} has values below 0, so it is no count.")

    positions = {name: position for position, name in enumerate(estimand.columns)}
    exposure = None if estimand.exposure is None else Factor(positions[estimand.exposure])
    if exposure is not None and (
        sample.variables[exposure.column].labels or (exposure.of(sample.values) <= 0).any()
    ):
        raise AskwiseError(f"The exposure {estimand.exposure!r} must hold numbers above 0.")
    terms: dict[str, tuple[Factor, ...]] = {INTERCEPT: ()}
    for term in estimand.predictors:
        terms |= expand(
            [_contrasts(estimand, term, name, positions[name], sample) for name in term]
        )
        if len(terms) > MAX_TERMS:
            raise AskwiseError(f"The model has over {MAX_TERMS} coefficients. Leave some out.")
    return Equations(family.name, (*terms,), (response,), (*terms.values(),), exposure), event


def _description(estimand: Estimand, outcome: Variable, has_classes: bool) -> Equations:
    """The equations of class shares, or of a mean."""
    if estimand.event is not None:
        classes = dict([_event(estimand, outcome)])
    elif has_classes:
        classes = categories(outcome, 0)
    else:
        return Equations("mean", ("mean",), (Factor(0),))
    names = tuple(f"{outcome.name}={label}" for label in classes)
    return Equations("shares", names, tuple(classes.values()))


def _event(estimand: Estimand, outcome: Variable) -> tuple[str, Factor]:
    """The class that counts as the event: the one named, or the second of two."""
    classes = categories(outcome, 0)
    if not classes:
        raise AskwiseError(
            f"The outcome {outcome.name!r} holds numbers, not classes.",
            Option("If they are codes", "categorical", [outcome.name]),
        )
    if estimand.event is None and len(classes) > 2:
        options = [Option("To model one against the rest", "event", list(classes)[-1])]
        if estimand.family is None and all(label[:1].isdigit() for label in classes):
            options.append(Option("If they are amounts", "family", "linear"))
        problem = f"The outcome {outcome.name!r} has {len(classes)} classes: {listed(classes)}."
        raise AskwiseError(problem, *options, code="many-classes")
    label = _label(estimand.event or list(classes)[-1], list(classes), outcome)
    return label, classes[label]


def _contrasts(
    estimand: Estimand, term: Sequence[str], name: str, position: int, sample: Sample
) -> dict[str, Factor]:
    """A variable's factors in one term: itself, or its categories but for the reference.

    As in R, the reference stays in an interaction whose other part is not in the model.
    """
    variable = sample.variables[position]
    if not variable.labels:
        if name in estimand.reference and not np.isnan(sample.values[:, position]).all():
            raise AskwiseError(
                f"{name!r} holds numbers, so it has no reference category.",
                Option("If they are codes", "categorical", [name]),
            )
        return {name: Factor(position)}
    factors = categories(variable, position)
    rest = set(term) - {name}
    if len(factors) > 1 and (not rest or rest in map(set, estimand.predictors)):
        reference = estimand.reference.get(name, next(iter(factors)))
        del factors[_label(reference, list(factors), variable)]
    return {f"{name}={label}": factor for label, factor in factors.items()}


def _label(given: str, labels: list[str], variable: Variable) -> str:
    """The label that a person means, by its code or its caption, and whatever its case."""
    word = {"true": "yes", "false": "no"}.get(given.casefold())
    spellings = given, variable.captions.get(given), word, given.removesuffix(".0")
    for spelling in filter(None, spellings):
        if spelling in labels:
            return spelling
        if alike := [label for label in labels if label.casefold() == spelling.casefold()]:
            return alike[0]
    raise AskwiseError(f"{variable.name!r} has no value {given!r}. It has {listed(labels)}.")
