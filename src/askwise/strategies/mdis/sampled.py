"""The paper's second open idea: disagreement with a classifier drawn at random."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from askwise.design.state import State
from askwise.strategies.mdis.by_donors import Disagreement
from askwise.strategies.mdis.classifier import Classifier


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
    return classifier.learner.fit(state.X[rows], state.y[rows])
