"""The stored names of a campaign's model, and of what serving keeps with any model."""

import numpy as np

from askwise.formats.codec import Converted, Fields, Migration, Stored
from askwise.formats.estimators import FITTED, FITTED_REGRESSOR
from askwise.models.correction import CorrectedClassifier, CorrectedRegressor
from askwise.models.correction.intervals import StagedIntervals
from askwise.models.correction.stages import Coverage, LaterModel, Stages
from askwise.models.cross_fitting import CrossFit
from askwise.models.origin import Origin
from askwise.models.summary import ValueSummary

_SETTINGS = "estimator schema random_state"

STORED: list[Stored | Converted] = [
    Stored("CorrectedClassifier", CorrectedClassifier, f"{_SETTINGS} {FITTED}"),
    Stored("CorrectedRegressor", CorrectedRegressor, f"{_SETTINGS} {FITTED_REGRESSOR}"),
    Stored("Stages", Stages, "first later weights intercept coverage"),
    Stored("LaterModel", LaterModel, "member"),
    Stored("Coverage", Coverage, "weight before gain slope power"),
    Stored("StagedIntervals", StagedIntervals, "first later coverage"),
    Stored("CrossFit", CrossFit, "member baseline inverse_temperature"),
    Stored("ValueSummary", ValueSummary, "starts floors typical sizes shares means"),
    Stored("Origin", Origin, "target id_column positive reading costs ask rules"),
]


def _classifier(old: Fields) -> Fields:
    """Before any purchase, format 1 held the phase-one model by itself."""
    member = old["member_"]
    return old | {"member_": member if isinstance(member, Stages) else Stages(member)}


def _stages(old: Fields) -> Fields:
    """Format 1 held the steps from the phase-one model: along its own scores, and to each other."""
    own, *shares = old["shares"]
    first = 1 + own + np.dot(shares, [later["base"] - 1 for later in old["later"]])
    return old | {
        "later": [LaterModel(later["member"]) for later in old["later"]],
        "weights": np.r_[first, shares],
        "intercept": (1 - first) * old["prior"],
    }


def _coverage(old: Fields) -> Fields:
    slope, power = (2.0, 0.25) if old.get("practised", True) else (1.0, 2.0)
    return old | {"slope": slope, "power": power}


def _cross_fit(old: Fields) -> CrossFit:
    fit = object.__new__(CrossFit)
    fit.member, fit.baseline = old["member"], old["fallback"]
    fit.inverse_temperature = old["sharpness"]
    return fit


FORMAT_1: Migration = {
    "CorrectedClassifier": _classifier,
    "Stages": _stages,
    "Later": lambda old: old,
    "Coverage": _coverage,
    "Folded": _cross_fit,
}
