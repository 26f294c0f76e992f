"""What each part of the correction buys: the rise in test loss when it is taken out."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any
from unittest.mock import patch

import joblib
import numpy as np
from threadpoolctl import threadpool_limits

from askwise.campaign.training import fit_member
from askwise.models.correction import TwoPhaseSample, estimators, fitting, sample, stacking, stages
from askwise.models.gap import GapEnsemble
from askwise.notices import receiving
from benchmarks.common import options, print_table, run_all
from benchmarks.saving.study import SETTINGS, Study, without

SETS = ("credit", "spambase", "adult", "thyroid_sick", "online_shoppers")
NUMERIC_SETS = ("numeric/concrete", "numeric/computers", "numeric/doctor_visits")
SHARES, LACKING = (0.01, 0.08), 0.7


def _without_joint(new: Any, augmented: bool) -> fitting.Learner:
    return fitting.Learner(new, augmented=False)


VARIANTS: dict[str, list[tuple[Any, str, Any]]] = {
    "as it is": [],
    "no joint model": [(estimators, "Learner", _without_joint), (stages, "PLAIN_POWER", 0.25)],
    "no second stage": [(fitting, "SHARE", 0.0), (stacking, "PENALTY", 1e6)],
    "second stage from scratch": [(fitting, "DAMPING", 0.0)],
    "second stage undamped": [(fitting, "DAMPING", 1.0)],
    "offsets not calibrated": [(fitting, "calibrated_offsets", lambda *given: given[3])],
    "stacking not penalised": [(stacking, "PENALTY", 0.0)],
    "novelty ignored": [(TwoPhaseSample, "novelty", 1.0)],
    "few purchases count as many": [(sample, "PRIOR_VALUES", 1e-9)],
    "no gate": [(stacking, "_gate", lambda _: 1.0)],
    "a sharp gate": [(stacking, "GATE", 1e-6)],
    "linear coverage": [(stages, "SLOPE", 1.0), (stages, "POWER", 1.0)],
}


@contextmanager
def _remembering_fits() -> Iterator[None]:
    """Most variants share most of their ensembles."""
    fits, fit = {}, GapEnsemble.fit

    def remembered(ensemble: GapEnsemble, *arrays: np.ndarray) -> GapEnsemble:
        key = joblib.hash(arrays)
        if key not in fits:
            fits[key] = fit(ensemble, *arrays)
        return fits[key]

    with patch.object(GapEnsemble, "fit", remembered):
        yield


def measure(
    folder: Path, seed: int, name: str, setting: str, share: float
) -> dict[str, list[float]]:
    """Each variant's loss on the test rows as they are, and lacking most of the bought cells."""
    study, losses = Study.of(folder, name, setting, seed), {}
    frame, y = study.data.frame[study.test], study.data.y[study.test]
    lacking = study.hidden[: len(y)] & (np.random.default_rng(seed).random(frame.shape) < LACKING)
    with threadpool_limits(1), receiving(lambda _: None), _remembering_fits():
        campaign = study.campaign()
        study.buy(campaign, rows=round(share * len(study.train)))
        state = campaign.evidence()
        tests = [state.encoder.transform(table) for table in (frame, without(frame, lacking))]
        for variant, changes in VARIANTS.items():
            with ExitStack() as patches:
                for change in changes:
                    patches.enter_context(patch.object(*change))
                model = fit_member(state)
            scores = (model.scores(X).astype(float) for X in tests)
            losses[variant] = [float(state.target.loss.rows(s, y).mean()) for s in scores]
    return losses


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    cases = list(product(range(args.seeds), SETS + NUMERIC_SETS, SETTINGS, SHARES))
    runs = run_all("correction", partial(measure, args.data), cases, args.jobs)
    numeric = np.array([name in NUMERIC_SETS for _, name, *_ in cases])
    rows = []
    for variant in list(VARIANTS)[1:]:
        rise = np.log([np.divide(run[variant], run["as it is"]) for run in runs])
        found = rise[~numeric, 0].mean(), rise[numeric, 0].mean(), rise[:, 1].mean()
        rows.append([variant, *(f"{np.expm1(r):+.1%}" for r in (*found, rise[:, 0].max()))])
    print_table(["Variant", "Log loss", "Squared error", "With gaps", "Worst run"], rows)


if __name__ == "__main__":
    main()
