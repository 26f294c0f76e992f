"""The gap ensemble with one member, step or tuned constant taken out or changed."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from askwise.models import augmentation
from askwise.models.gap import blend, clusters, ensemble, features, kernel, mixture, parts, recipe
from askwise.models.gap.parts import Part, Smooth
from askwise.models.gap.recipe import Recipe

Patch = tuple[Any, str, Any]  # an object, one of its attributes, and the new value

KERNEL, MIXTURE, NETWORK, MASKED, PLAIN = "kernel", "mixture", "network", "masked", "plain"
TREES, SMOOTH = (MASKED, PLAIN), (KERNEL, MIXTURE, NETWORK)
ALL, MASKING = (*SMOOTH, *TREES), (KERNEL, NETWORK, MASKED)
_METHODS = {name: f"_{name}" for name in SMOOTH} | {name: f"_{name}_trees" for name in TREES}


class Variant(NamedTuple):
    refitted: tuple[str, ...]  # the members that it changes; the others' fits can be reused
    patches: list[Patch]


def member_of(part: Part) -> str:
    if isinstance(part, Smooth):
        return next(name for name in SMOOTH if name in part.fit.func.__module__)
    return PLAIN if part.view == "plain" else MASKED


def _without(name: str) -> Variant:
    all_parts = Recipe.parts

    def others(recipe: Recipe) -> list[Part]:
        return [part for part in all_parts(recipe) if member_of(part) != name]

    return Variant((), [(Recipe, "parts", others)])


def _constant(refitted: tuple[str, ...], owner: Any, **values: Any) -> Variant:
    return Variant(refitted, [(owner, name, value) for name, value in values.items()])


def _changed(names: tuple[str, ...], change: Callable[[Any], Part]) -> Variant:
    def patch(method: str) -> Patch:
        original = getattr(Recipe, method)
        return Recipe, method, lambda self: change(original(self))

    return Variant(names, [patch(_METHODS[name]) for name in names])


def _scaled(names: tuple[str, ...], **factors: float) -> Variant:
    """With the part's own numbers, or the arguments of its `fit`, multiplied."""

    def times(values: dict[str, Any]) -> dict[str, Any]:
        return {k: type(v)(v * factors[k]) or v for k, v in values.items() if k in factors}

    def change(part: Any) -> Part:
        if isinstance(part, Smooth):
            part = replace(part, fit=partial(part.fit, **times(part.fit.keywords)))
        return replace(part, **times(vars(part)))

    return _changed(names, change)


def _lightgbm(names: tuple[str, ...], **settings: Any) -> Variant:
    def change(part: Any) -> Part:
        return replace(part, settings=lambda sample: part.settings(sample) | settings)

    return _changed(names, change)


def _inputs(**values: Any) -> Variant:
    return _constant(SMOOTH, features, **values)


def _unchanged(y: np.ndarray) -> np.ndarray:
    return y


def _equal_shares(_: Any, sample: Any) -> np.ndarray:
    return np.full(sample.X.shape[1], 1 / sample.X.shape[1])


def _equal_relevance(X: np.ndarray, *_: Any) -> np.ndarray:
    return np.ones(X.shape[1])


BASELINE = {"as it is": Variant((), [])}
MEMBERS = BASELINE | {f"no {name}": _without(name) for name in ALL}
CONSTANTS = {
    "blend: no member left out": _constant((), blend, LEAST_SHARE=-1),
    "blend: not shrunk": _constant((), blend, PENALTY=0),
    "blend: only complete rows are familiar": _constant((), blend, FAMILIAR=1e-6),
    "blend: columns count alike": _constant((), ensemble.GapEnsemble, _relevance=_equal_shares),
    "masks: no row untouched": _constant(MASKING, augmentation, UNTOUCHED=0),
    "masks: uniform rates": _constant(MASKING, augmentation, RATE_SHAPE=(1, 1)),
    "masks: half the copies": _scaled((KERNEL, MASKED), n_rows=0.5),
    "target: not winsorised": _constant(ALL, ensemble, winsorised=_unchanged),
    "inputs: not unskewed": _inputs(WIDTHS=(100.0,)),
    "inputs: not clipped": _inputs(LIMIT=1e3),
    "inputs: two values as a number": _inputs(_gains=lambda Z, _: np.ones(Z.shape[1])),
    "inputs: no gap flags": _inputs(FLAG=0),
    "inputs: mean imputation": _inputs(MAX_IMPUTED_INPUTS=0),
    "inputs: two steps of imputation": _inputs(IMPUTATION_STEPS=2),
    "kernel: half the centres": _scaled((KERNEL,), max_centres=0.5),
    "kernel: no linear part": _constant((KERNEL,), kernel, MAX_LINEAR_INPUTS=0),
    "kernel: equal length scales": _constant((KERNEL,), kernel, relevance=_equal_relevance),
    "kernel: tenfold penalty": _scaled((KERNEL,), penalty=10),
    "kernel: five steps": _constant((KERNEL,), kernel, STEPS=5),
    "mixture: half the clusters": _scaled((MIXTURE,), max_clusters=0.5),
    "mixture: half the factors": _scaled((MIXTURE,), rank=0.5),
    "mixture: normal tails": _constant((MIXTURE,), mixture, TAIL=1e6),
    "mixture: shapes not shrunk": _constant((MIXTURE,), clusters, PRIOR_PER_INPUT=0),
    "mixture: small clusters": _constant((MIXTURE,), clusters, ROWS_PER_CLUSTER=12),
    "mixture: one step of EM": _constant((MIXTURE,), clusters, EM_STEPS=1),
    "mixture: one step of k-means": _constant((MIXTURE,), clusters, K_MEANS_STEPS=1),
    "network: half the steps": _scaled((NETWORK,), n_steps=0.5),
    "network: half the width": _scaled((NETWORK,), width=0.5),
    "masked: half the rounds": _scaled((MASKED,), n_rounds=0.5, learning_rate=2),
    "masked: all columns at a split": _lightgbm((MASKED,), feature_fraction_bynode=1),
    "masked: any depth or gain": _lightgbm((MASKED,), max_depth=-1, min_gain_to_split=0),
    "plain: half the rounds": _scaled((PLAIN,), n_rounds=0.5, learning_rate=2),
    "plain: 63 bins": _lightgbm((PLAIN,), max_bin=63),
    "plain: all columns at a split": _lightgbm((PLAIN,), feature_fraction_bynode=1),
    "plain: 31 leaves": _lightgbm((PLAIN,), num_leaves=31),
    "trees: 20 rows a leaf": _lightgbm(TREES, min_data_in_leaf=20),
    "trees: no L2 penalty": _lightgbm(TREES, lambda_l2=0),
    "trees: categories split in sets": _lightgbm(TREES, max_cat_to_onehot=4),
    "trees: no extra rounds at the end": _constant(TREES, parts, MORE_ROUNDS=1),
    "trees: folds at the final rate": _constant(TREES, parts, HASTE=1),
}
SIZE_LAWS = BASELINE | {
    "members do not grow with the rows": _constant(ALL, Recipe, _growth=1),
    "as many rounds for any number of cells": _constant(TREES, recipe, BOOSTING_CELLS=1e12),
    "255 bins for any number of columns": _constant(TREES, recipe, SCANNED_BINS=1e9),
    "masked trees see every column": _lightgbm(
        (MASKED,), feature_fraction=1, feature_fraction_bynode=0.2
    ),
    "plain trees see a tenth": _constant((PLAIN,), recipe, PLAIN_COLUMNS=0.1),
    "every table counts as long": _constant(ALL, Recipe, _long=True),
    "no table counts as long": _constant(ALL, Recipe, _long=False),
    "plain trees on any table": _constant((), recipe, PLAIN=0),
}
