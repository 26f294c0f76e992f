"""askwise's side: a default model and its policy."""

from pathlib import Path

import numpy as np

from askwise import GapClassifier, Schema
from askwise.notices import receiving
from askwise.serving.decisions import Policy
from benchmarks.decisions.cases import STAKES, Case


def fit(case: Case, seed: int) -> GapClassifier:
    frame = case.table.frame
    model = GapClassifier(schema=Schema(keep=frame.columns), random_state=seed)
    return model.fit(frame[case.train], case.table.y[case.train])


def run(folder: Path, name: str, prices: str, seed: int) -> list[dict[str, float]]:
    """At each stake, the cost per test record over the price of all tests."""
    case, top = Case.of(folder, name, prices, seed), max(STAKES)
    with receiving(lambda notice: None):  # of unseen categories
        policy = Policy(fit(case, seed), case.costs, dict(enumerate(case.losses(top))))
        replay = policy.replay(case.table.frame[case.test], case.table.y[case.test])
    # At lower stakes the policy places the same orders and stops sooner, so one replay serves all.
    history, everything = replay.history(np.inf, np.inf), replay.fixed(replay.priced)
    results = []
    for stake in STAKES:
        costs = replay.costs(*history.outcome(top / stake)[:2]).mean(axis=1)
        scale = np.array([1, stake / top]) / case.full_price
        results.append(
            {
                "policy": costs @ scale,
                "spent": costs[0] * scale[0],
                "all tests, same model": everything.mean(axis=1) @ scale,
            }
        )
    return results
