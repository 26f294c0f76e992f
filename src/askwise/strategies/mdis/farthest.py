"""The paper's first open idea: disagreement with the farthest classifier of an earlier round."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from askwise.design.state import State
from askwise.metrics.distance import classifier_distance
from askwise.strategies.mdis.by_donors import Disagreement
from askwise.strategies.mdis.classifier import Classifier
from askwise.strategies.mdis.sampled import bootstrapped

_PAST_ROUNDS = 8  # refitted at most, evenly spaced
_MEMORY = "farthest_rounds_complete"


@dataclass
class FarthestDisagreement(Disagreement):
    """The next classifier is played by the past one that is farthest from the current one.

    Distance is measured on the rows that are complete now. With no past, as in a campaign's first
    round and in `score_rows`, a bootstrap stands in.
    """

    name: ClassVar[str] = "farthest"

    def _stand_in(self, state: State, classifier: Classifier) -> Classifier:
        learner = classifier.learner
        past = [learner.fit(state.X[rows], state.y[rows]) for rows in _past_training_sets(state)]
        if not past:
            return bootstrapped(state, classifier)
        inputs, labels = (
            learner.inputs(classifier.training),
            learner.labels[state.y[state.complete]],
        )
        now = classifier.model.predict(inputs)
        return max(
            past, key=lambda old: classifier_distance(old.model.predict(inputs), now, labels)
        )


def _past_training_sets(state: State) -> list[np.ndarray]:
    """Masks of the rows that earlier rounds fitted on. It counts this round in the memory too."""
    ages = state.memory.get(_MEMORY)
    if ages is None or len(ages) != len(state.y):
        ages = np.zeros(len(state.y), dtype=np.int32)
    ages = ages * state.complete
    state.memory[_MEMORY] = ages + state.complete
    distinct = np.unique(ages[ages > 0])
    spaced = np.linspace(0, len(distinct) - 1, min(len(distinct), _PAST_ROUNDS)).astype(int)
    masks = [ages >= age for age in distinct[spaced]]
    smaller = [rows for rows in masks if rows.sum() < state.complete.sum()]
    return [rows for rows in smaller if len(np.unique(state.y[rows])) > 1]
