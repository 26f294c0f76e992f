"""Choosing the records of a round, and laying out their sheets."""
