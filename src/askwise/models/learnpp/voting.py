"""Adding up the members' votes."""

import numpy as np

from askwise.models.learnpp.batches import winners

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
    if scores.shape[1] > 1:
        scores -= scores.max(axis=1, keepdims=True)
    odds = np.exp(scores.clip(-80, 80, out=scores), out=scores)
    odds /= odds.sum(axis=1, keepdims=True) if scores.shape[1] > 1 else odds + 1
    return np.asarray(odds)
