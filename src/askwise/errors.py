"""The one error and the one warning that askwise raises about its users' input."""


class AskwiseError(ValueError):
    """A mistake that the user can put right. The message says where it is and what to do."""


class AskwiseWarning(UserWarning):
    """Something that askwise handled, and that the user should know about."""
