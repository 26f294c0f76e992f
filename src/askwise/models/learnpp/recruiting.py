"""Drawing and fitting members until enough have passed the acceptance rule."""

import warnings
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from threadpoolctl import ThreadpoolController

from askwise.errors import AskwiseError, AskwiseWarning
from askwise.models.learnpp.batches import Batch, TrainingSet
from askwise.models.learnpp.estimators import Clones
from askwise.models.learnpp.inputs import MemberInputs
from askwise.models.learnpp.layered import BuiltIn
from askwise.models.learnpp.subsets import draw_subsets
from askwise.progress import track

DRAWS_PER_MEMBER = 5
_FEWEST_DRAWS = 100
_ROUNDING = 1e-6


@dataclass(frozen=True)
class Recruiter:
    kind: BuiltIn | Clones
    inputs: MemberInputs
    training: TrainingSet
    rng: np.random.Generator
    n_jobs: int | None

    def recruit(
        self, features: np.ndarray, size: int, count: int, min_accuracy: float
    ) -> tuple[np.ndarray, list[Any]]:
        """Up to `count` accepted subsets of `size` of the `features`, and their members."""
        accepted = np.empty((0, size), dtype=np.intp)
        members: list[Any] = []
        draws_left = allowed = max(DRAWS_PER_MEMBER * count, _FEWEST_DRAWS)
        while wanted := min(count - len(members), draws_left):
            uses = np.bincount(accepted.ravel(), minlength=len(features))
            subsets = draw_subsets(uses, size, wanted, self.rng)
            candidates, accuracy = self._fit(features[subsets])
            passed = np.flatnonzero(accuracy >= min_accuracy - _ROUNDING)
            accepted = np.concatenate([accepted, subsets[passed]])
            members += [candidates[member] for member in passed]
            draws_left -= wanted
        if len(members) < count:
            _report_shortage(len(members), allowed, min_accuracy)
        return features[accepted], members

    def _fit(self, subsets: np.ndarray) -> tuple[list[Any], np.ndarray]:
        """A member and its training accuracy for each subset. No batch depends on `n_jobs`."""
        positions = self.inputs.positions(subsets)
        groups = self.training.group(positions)
        seeds = self.rng.integers(2**63, size=len(subsets))
        batches = (
            self.training.batch(subsets[group], [positions[m] for m in group], list(seeds[group]))
            for group in groups
        )
        parallel = Parallel(self.n_jobs, prefer="threads", return_as="generator")
        with _blas().limit(limits=1):  # or threads would restore each other's limits
            fitted = parallel(delayed(_fit_batch)(self.kind, batch) for batch in batches)
            members, accuracies = zip(*track(fitted, "Fitting members", len(groups)), strict=True)
        flat = [member for batch in members for member in batch]
        order = np.argsort(np.concatenate(groups))
        return [flat[member] for member in order], np.concatenate(accuracies)[order]


def _fit_batch(kind: BuiltIn | Clones, batch: Batch) -> tuple[list[Any], np.ndarray]:
    """On one thread, wherever it runs: threads gain nothing here, and would change the rounding."""
    with _blas().limit(limits=1):
        return kind.fit(batch)


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def _report_shortage(n_passed: int, n_drawn: int, min_accuracy: float) -> None:
    cause = f"{n_passed:,} of {n_drawn:,} members reached a training accuracy of {min_accuracy:.0%}"
    remedy = "Lower min_accuracy, raise max_features or use another estimator."
    if not n_passed:
        raise AskwiseError(f"{cause}. {remedy}")
    warnings.warn(f"Only {cause}; the ensemble has just those. {remedy}", AskwiseWarning, 2)
