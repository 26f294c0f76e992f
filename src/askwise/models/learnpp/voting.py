"""Adding up the members' votes."""

import numpy as np

from askwise.models.learnpp.scores import exponentiate, winners

# The class shares cast this many votes, so that no probability is ever 0. One whole vote, split
# among the classes, breaks a tie in a majority vote and can never overturn a lead.
PRIOR_VOTES = {"soft": 1e-3, "majority": 1.0}


def tally(scores: np.ndarray, voters: np.ndarray | None, voting: str) -> np.ndarray:
    """Votes, classes by rows, from scores (members, outputs, rows), which are overwritten.

    `voters` (members by rows) marks who may vote; None means everybody.
    """
    ballots = _chances(scores) if voting == "soft" else _picks(scores)
    if voters is not None:
        ballots *= voters[:, None]
    votes = ballots.sum(axis=0, dtype=float)
    if len(votes) > 1:
        return np.asarray(votes)
    n_voters = len(scores) if voters is None else voters.sum(axis=0, dtype=np.int32)
    return np.concatenate([n_voters - votes, votes])


def _picks(scores: np.ndarray) -> np.ndarray:
    n_outputs = scores.shape[1]
    picked = winners(scores)[:, None]
    return picked if n_outputs == 1 else np.asarray(picked == np.arange(n_outputs)[:, None])


def _chances(scores: np.ndarray) -> np.ndarray:
    odds, total = exponentiate(scores)
    return np.asarray(np.divide(odds, total, out=odds))
