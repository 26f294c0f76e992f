"""What wrong decisions cost."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from askwise.data.costs import amount
from askwise.data.target import Target, class_position
from askwise.errors import AskwiseError
from askwise.text import listed


def loss_matrix(losses: Any, target: Target) -> np.ndarray:
    """What a `losses=` argument stands for.

    Args:
        losses: The cost of getting a record of each class wrong, or of each (true, decided) pair.
            A pair takes precedence. For a number, the price of one unit of error.
        target: The classes, or a number.

    Returns:
        The loss by true and decided class, shape (n_classes, n_classes). For a number, (1, 1).

    Example:
        >>> loss_matrix({"bad": 4000, "good": 1000}, Target.of_classes(["bad", "good"])).tolist()
        [[0.0, 4000.0], [1000.0, 0.0]]
    """
    if target.numeric:
        return np.array([[amount(losses, "For a number, the loss per unit of error")]])
    if not isinstance(losses, Mapping):
        raise AskwiseError(f"The losses must give a cost for each class, not {losses!r}.")
    exact = {str(label): position for position, label in enumerate(target.classes)}
    given: dict[tuple[int, ...], float] = {}
    for key, loss in losses.items():
        names = key if isinstance(key, tuple) and len(key) == 2 else (key,)
        place = tuple(
            exact[str(name)] if str(name) in exact else class_position(target.classes, name)
            for name in names
        )
        loss = amount(loss, f"The loss for {key!r}")
        if given.setdefault(place, loss) != loss:
            raise AskwiseError(f"{key!r} has two losses. Keep one.")
    by_class = [given.get((true,), np.nan) for true in range(target.n_outputs)]
    matrix = np.outer(by_class, np.ones(target.n_outputs))
    np.fill_diagonal(matrix, 0)
    for place, loss in given.items():
        if len(place) == 2:
            matrix[place] = loss
    if len(lacking := target.classes[np.isnan(matrix).any(axis=1)]):
        raise AskwiseError(f"The losses give no cost for getting {listed(lacking.tolist())} wrong.")
    return matrix
