"""The former name of `State`."""

from askwise.design.state import State

Evidence = State
