"""The stored names of GapClassifier, GapRegressor and their parts."""

from typing import Any

import numpy as np
from lightgbm import Booster

from askwise.data import Target
from askwise.formats.codec import Converted, Fields, Migration, Stored
from askwise.formats.estimators import FITTED, FITTED_REGRESSOR
from askwise.models.boosting import BoostedTrees
from askwise.models.gap.blend import Blend, Gate
from askwise.models.gap.ensemble import GapEnsemble
from askwise.models.gap.estimators import GapClassifier, GapRegressor
from askwise.models.gap.features import Features
from askwise.models.gap.kernel import Kernel, RadialBasis
from askwise.models.gap.mixture import FactorMixture, MixtureDiscriminant, MixtureRegression
from askwise.models.gap.network import Network
from askwise.models.intervals import Intervals

_SETTINGS = "effort schema monotonic_cst random_state n_jobs"

STORED: list[Stored | Converted] = [
    Stored("GapClassifier", GapClassifier, f"{_SETTINGS} {FITTED}"),
    Stored("GapRegressor", GapRegressor, f"{_SETTINGS} {FITTED_REGRESSOR}"),
    Stored(
        "GapEnsemble",
        GapEnsemble,
        "layout target effort seed n_jobs hiding monotonic "
        "columns base features members views blend",
    ),
    Stored(
        "Features",
        Features,
        "numeric centre width standardizer gain mean covariance flagged fallback",
    ),
    Stored("Blend", Blend, "gate weights bias"),
    Stored("Gate", Gate, "relevance gap_rates"),
    Stored("Kernel", Kernel, "basis by_centre by_input intercept"),
    Stored("RadialBasis", RadialBasis, "scales centres n_centres"),
    Stored("MixtureDiscriminant", MixtureDiscriminant, "mixture sizes"),
    Stored("MixtureRegression", MixtureRegression, "mixture sizes intercepts loadings"),
    Stored("FactorMixture", FactorMixture, "log_shares means factors noise"),
    Stored("Network", Network, "layers"),
    Stored("Trees", BoostedTrees, "booster n_outputs n_fits"),
    Stored("Intervals", Intervals, "size unit shares quantiles lowest"),
    Converted(
        "Booster",
        Booster,
        lambda booster: {"text": booster.model_to_string().encode()},
        lambda fields: Booster(model_str=fields["text"].decode()),
    ),
]


def _ensemble(old: Fields) -> Fields:
    new = old | {"target": Target.of_classes(old["n_classes"])}
    if old["members"]:
        new["views"] = ["imputed" if view == "filled" else view for view in old["views"]]
    return new


def _blend(old: Fields) -> Fields:
    """Format 1 had no weights for familiar rows, and applied a factor of 1.08 when predicting."""
    weights = np.vstack([np.zeros_like(old["weights"][0]), old["weights"]])
    gate = Gate(old["relevance"], gap_rates=None)
    return {"gate": gate, "weights": 1.08 * weights, "bias": 1.08 * old["bias"]}


def _kernel(old: Fields) -> Fields:
    return old | {"basis": RadialBasis(old["scales"], old["centres"], old["n_centres"])}


def _mixture(old: Fields) -> Any:
    mixture = FactorMixture(old["log_shares"], old["means"], old["factors"], old["noise"])
    return MixtureDiscriminant(mixture, old["sizes"].reshape(-1, old["n_classes"]))


FORMAT_1: Migration = {
    "GapClassifier": lambda old: old | {"monotonic_cst": None},
    "GapEnsemble": _ensemble,
    "Features": lambda old: old | {"fallback": np.nan},
    "Blend": _blend,
    "Kernel": _kernel,
    "Mixture": _mixture,
    "Trees": lambda old: old | {"n_outputs": old["n_classes"]},
}
