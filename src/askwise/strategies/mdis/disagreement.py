"""The paper's open ideas: disagreement with a stand-in for the next round's classifier."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from askwise.design.state import State
from askwise.metrics.distance import classifier_distance
from askwise.strategies.mdis.base import per_cost
from askwise.strategies.mdis.classifier import Classifier
from askwise.strategies.mdis.donors import Block
from askwise.strategies.mdis.margins import donor_margins
from askwise.strategies.mdis.mdis import DonorStrategy

_PAST_ROUNDS = 8  # refitted at most, evenly spaced
_MEMORY = "farthest_rounds_complete"


@dataclass
class Disagreement(DonorStrategy):
    """Values a row by the share of its donors with which just one of two classifiers is right.

    That is what the row should add to the distance between this classifier and the next.
    """

    @abstractmethod
    def _stand_in(self, state: State, classifier: Classifier) -> Classifier:
        """A classifier that plays the part of the next one."""

    def _values(self, state: State, classifier: Classifier, rows: np.ndarray) -> np.ndarray:
        stand_in = self._stand_in(state, classifier)
        current, following = donor_margins(classifier), donor_margins(stand_in)

        def disagreement(block: Block) -> np.ndarray:
            right_next = following(block) > 0 if stand_in.known[block.label] else False
            return block.mean(((current(block) > 0) != right_next).astype(float))

        return per_cost(self._per_row(state, rows, disagreement), state)


@dataclass
class SampledDisagreement(Disagreement):
    """The next classifier is played by one fitted on a bootstrap of the complete rows."""

    name: ClassVar[str] = "sampled"

    def _stand_in(self, state: State, classifier: Classifier) -> Classifier:
        return bootstrapped(state, classifier)


def bootstrapped(state: State, classifier: Classifier) -> Classifier:
    """Refit on complete rows drawn with replacement, class by class so that none drops out."""
    classes = np.unique(state.y[state.complete])
    by_class = [np.flatnonzero(state.complete & (state.y == label)) for label in classes]
    rows = np.concatenate([state.rng.choice(own, len(own)) for own in by_class])
    return classifier.refit(state.X[rows], state.y[rows])


@dataclass
class FarthestDisagreement(Disagreement):
    """The next classifier is played by the past one that is farthest from the current one.

    Distance is measured on the rows that are complete now. With no past, as in a campaign's first
    round and in `score_rows`, a bootstrap stands in.
    """

    name: ClassVar[str] = "farthest"

    def _stand_in(self, state: State, classifier: Classifier) -> Classifier:
        past = [
            classifier.refit(state.X[rows], state.y[rows]) for rows in _past_training_sets(state)
        ]
        if not past:
            return bootstrapped(state, classifier)
        X, y = classifier.training, state.y[state.complete]
        now = classifier.predict(X)
        return max(past, key=lambda old: classifier_distance(old.predict(X), now, y))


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
