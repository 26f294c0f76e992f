"""A small study on real data, for the demo and the manual."""

from askwise.example.study import ID, TARGET, LabStudy, Outcome

__all__ = ["ID", "TARGET", "LabStudy", "Outcome"]
