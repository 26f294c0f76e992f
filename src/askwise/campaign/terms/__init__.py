"""A campaign's terms: its settings, its not-applicable rules, and what asking costs."""
