"""What a scikit-learn estimator can take, from its tags and those of its parts.

Pipelines and searches do not pass on the tags of what they hold, so these look inside them.
"""

from collections.abc import Collection, Iterator, Mapping
from typing import Any, Literal

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.linear_model import Ridge
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, TargetEncoder
from sklearn.utils import InputTags, get_tags


def parts(estimator: Any) -> Iterator[Any]:
    """The estimator and every estimator inside it, a search's candidates included."""
    yield estimator
    for inner in _children(estimator):
        yield from parts(inner)


def predictors(estimator: Any) -> list[Any]:
    """The innermost parts that predict."""
    if isinstance(estimator, Pipeline):
        return predictors(estimator.steps[-1][1])
    inner = [part for part in _children(estimator) if hasattr(part, "predict")]
    return [leaf for part in inner for leaf in predictors(part)] or [estimator]


def reads_tables(estimator: Any, text_columns: Collection[str] = ()) -> bool:
    """Whether it selects columns or encodes text by itself, and so needs the table as it is."""
    return any(_reads_tables(part, text_columns) for part in parts(estimator))


def takes_codes(estimator: Any) -> bool:
    """Whether a column of categories should stay one column, rather than become indicators.

    Predictors that allow gaps are trees, which can split on codes. Monotonic constraints count
    the columns by position.
    """
    constrained = any(
        name.startswith("monoton") and value is not None
        for part in parts(estimator)
        for name, value in part.get_params(deep=False).items()
    )
    return constrained or all(_tags(part).allow_nan for part in predictors(estimator))


def takes_gaps(estimator: Any) -> bool:
    """Whether NaN reaches only parts that allow it."""
    return _gaps_after(estimator) != "refused"


def _is_search(estimator: Any) -> bool:
    return hasattr(estimator, "refit") and hasattr(estimator, "estimator")


def _children(estimator: Any) -> Iterator[Any]:
    return _estimators_in(list(estimator.get_params(deep=False).values()))


def _estimators_in(value: Any) -> Iterator[Any]:
    if hasattr(value, "get_params") and hasattr(value, "fit") and not isinstance(value, type):
        yield value
    elif isinstance(value, list | tuple | Mapping):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _estimators_in(item)


def _tags(part: Any) -> InputTags:
    return get_tags(part).input_tags if hasattr(part, "__sklearn_tags__") else InputTags()


def _reads_tables(part: Any, text_columns: Collection[str]) -> bool:
    settings, tags = part.get_params(deep=False), _tags(part)
    if isinstance(part, FunctionTransformer):  # a user's function was written for their table
        return not (part.func is None or isinstance(part.func, np.ufunc))
    if isinstance(part, ColumnTransformer) or "schema" in settings:  # askwise's models have one
        return True
    if not hasattr(part, "predict"):
        return bool(tags.string or tags.categorical)
    lists = (value for value in settings.values() if isinstance(value, list | tuple))
    named = {item for value in lists for item in value if isinstance(item, str)}
    return bool(settings.get("cat_features")) or not named.isdisjoint(text_columns)


def _gaps_after(part: Any) -> Literal["refused", "kept", "gone"]:
    """What becomes of NaN in this part's input."""
    if part is None or isinstance(part, str):
        return "gone" if part == "drop" else "kept"
    if isinstance(part, Pipeline):
        fates = (_gaps_after(step) for _, step in part.steps)
        return next((fate for fate in fates if fate != "kept"), "kept")
    if branches := _branches(part):
        found = set(map(_gaps_after, branches))
        return "refused" if "refused" in found else "kept" if "kept" in found else "gone"
    if not _tags(part).allow_nan:
        return "refused"
    fills = "Imputer" in type(part).__name__ or isinstance(part, OneHotEncoder | TargetEncoder)
    return "gone" if fills else "kept"


def _branches(part: Any) -> list[Any]:
    """The parts to which this one hands its input unchanged."""
    if isinstance(part, ColumnTransformer):
        return [*(step for _, step, _ in part.transformers), part.remainder]
    if isinstance(part, FeatureUnion):
        return [step for _, step in part.transformer_list]
    if isinstance(members := getattr(part, "estimators", None), list):
        # A stack's final estimator is linear unless it is given.
        final = [part.final_estimator or Ridge()] if getattr(part, "passthrough", False) else []
        return [*(member for _, member in members), *final]
    if _is_search(part) or isinstance(part, CalibratedClassifierCV | TransformedTargetRegressor):
        return list(_children(part))
    return []
