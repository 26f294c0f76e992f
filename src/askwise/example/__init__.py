"""A small study on real data, for the demo and the manual."""

from askwise.example.study import BUDGETS, ID, TARGET, LabStudy, Outcome

__all__ = ["BUDGETS", "ID", "TARGET", "LabStudy", "Outcome"]
