"""The sampling design: drawing records, and their inclusion and response probabilities."""
