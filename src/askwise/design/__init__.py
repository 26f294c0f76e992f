"""The sampling design: drawing records, and their inclusion and response probabilities."""

from askwise.design.design import Basis, Design, at_strata
from askwise.design.rounds import Round
from askwise.design.state import State, Strategy
from askwise.design.weights import training_weights

__all__ = ["Basis", "Design", "Round", "State", "Strategy", "at_strata", "training_weights"]
