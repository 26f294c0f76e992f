"""The paper's training loop: draw feature subsets, fit a member on each, and redraw the weak."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from askwise.errors import AskwiseError
from askwise.models.learnpp.batches import Batch, MemberInputs, TrainingSet
from askwise.models.learnpp.logistic import Logistic
from askwise.models.learnpp.members import BuiltIn, Clones
from askwise.models.threads import one_thread
from askwise.notices import Option, notify
from askwise.progress import track

DRAWS_PER_MEMBER = 5
_FEWEST_DRAWS = 100
_ROUNDING = 1e-6


def draw_subsets(uses: np.ndarray, size: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """Draw `count` subsets of `size` features, one sorted subset per row.

    Every use of a feature multiplies its weight by size / features, which spreads use evenly.
    `uses` counts each feature's uses so far.
    """
    log_decay = np.log(size / len(uses))
    log_weight = uses * log_decay
    subsets = np.empty((count, size), dtype=np.intp)
    for subset in subsets:
        # The largest keys under Gumbel noise are a weighted draw without replacement.
        keys = log_weight + rng.gumbel(size=len(uses))
        subset[:] = np.argpartition(keys, -size)[-size:]
        log_weight[subset] += log_decay
    return np.sort(subsets, axis=1)


@dataclass(frozen=True)
class MemberTrainer:
    kind: BuiltIn | Clones
    inputs: MemberInputs
    training: TrainingSet
    rng: np.random.Generator
    n_jobs: int | None

    def train(
        self, features: np.ndarray, size: int, count: int, min_accuracy: float
    ) -> tuple[np.ndarray, list[Any]]:
        """Up to `count` accepted subsets of `size` of the `features`, and their members."""
        accepted = np.empty((0, size), dtype=np.intp)
        members: list[Any] = []
        uses = np.zeros(len(features), dtype=np.intp)
        draws_left = allowed = max(DRAWS_PER_MEMBER * count, _FEWEST_DRAWS)
        while wanted := min(count - len(members), draws_left):
            subsets = draw_subsets(uses, size, wanted, self.rng)
            candidates, accuracy = self._fit(features[subsets])
            passed = np.flatnonzero(accuracy >= min_accuracy - _ROUNDING)
            accepted = np.concatenate([accepted, subsets[passed]])
            members += [candidates[member] for member in passed]
            # Features that always fail stay the least used, and would take every later draw.
            counted = subsets[passed] if len(passed) else subsets
            uses += np.bincount(counted.ravel(), minlength=len(features))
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
        with one_thread():  # or threads would restore each other's limits
            kind, fitted = self.kind, []
            if isinstance(kind, Logistic):
                fitted.append(kind.fit(first := next(batches)))
                kind = Logistic.warm_started(fitted[0][0], first, len(self.training.inputs))
            rest = parallel(delayed(_fit_batch)(kind, batch) for batch in batches)
            fitted += track(rest, "Fitting members", len(groups) - len(fitted))
        members, accuracies = zip(*fitted, strict=True)
        flat = [member for batch in members for member in batch]
        order = np.argsort(np.concatenate(groups))
        return [flat[member] for member in order], np.concatenate(accuracies)[order]


def _fit_batch(kind: BuiltIn | Clones, batch: Batch) -> tuple[list[Any], np.ndarray]:
    """The limit is set again here because a cluster's worker does not inherit it."""
    with one_thread():
        return kind.fit(batch)


def _report_shortage(n_passed: int, n_drawn: int, min_accuracy: float) -> None:
    cause = f"{n_passed:,} of {n_drawn:,} members reached a training accuracy of {min_accuracy:.0%}"
    options = (
        Option("For a lower floor", "min_accuracy"),
        Option("For larger members", "max_features"),
    )
    if not n_passed:
        raise AskwiseError(f"{cause}.", *options, code="weak-members")
    notify("weak-members", f"Only {cause}; the ensemble has just those.", *options)
