"""The model of a table as it stood before any purchase. Every later fit builds on it."""

from dataclasses import replace

import joblib
import numpy as np

from askwise.data import Layout
from askwise.models.cross_fitting import fit_plain
from askwise.models.gap import GapEnsemble

_KEPT = 4
_recent: dict[str, GapEnsemble] = {}


def first_ensemble(
    X: np.ndarray,
    y: np.ndarray,
    layout: Layout,
    n_classes: int,
    effort: float,
    seed: int,
    n_jobs: int | None,
) -> GapEnsemble:
    """The fitted ensemble. The last few are kept, since a purchase changes none of the inputs."""
    # An empty column learns its kind from the first answers, which is no reason to fit again.
    levels = np.where(np.isnan(X).all(axis=0), 0, layout.levels)
    layout = replace(layout, levels=tuple(levels.tolist()))
    key = joblib.hash((X, y, layout, n_classes, float(effort), seed))
    ensemble = _recent.pop(key, None)
    if ensemble is None:
        ensemble = fit_plain(GapEnsemble(layout, n_classes, effort, seed, n_jobs), X, y, n_classes)
    _recent[key] = ensemble
    for stale in list(_recent)[:-_KEPT]:
        _recent.pop(stale, None)
    return ensemble
