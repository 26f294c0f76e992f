"""One campaign, with the advice after every round and the truth from rows that it never saw."""

from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from scipy.special import softmax

from askwise import Campaign
from askwise.data import random_gaps
from askwise.design.evidence import Evidence
from askwise.evaluation.advice.assessment import Assessment
from askwise.evaluation.advice.verdict import judge
from askwise.evaluation.backtesting.running import metric_for
from askwise.metrics import METRICS
from askwise.models.cross_fitting import CrossFitted
from benchmarks.saving.mishaps import Nothing, ResponseByLabel
from benchmarks.saving.study import Study, without

TRAIN_ROWS, TEST_ROWS = 1200, 4000
SHARES = (0.05, 0.1, 0.2, 0.4, 0.8)  # of the records, asked by the end of each round
FEW_GAPS = 0.1


@dataclass(frozen=True)
class SharedFits(Assessment):
    """What `advise` works from, with each model fitted once for all four metrics."""

    fits: dict[str, CrossFitted] = field(default_factory=dict)

    def fit(self, evidence: Evidence) -> CrossFitted:
        key = joblib.hash((evidence.X, evidence.X_first))
        if key not in self.fits:
            self.fits[key] = super().fit(evidence)
        return self.fits[key]


def run(folder: Path, name: str, setting: str, seed: int) -> dict[str, list[dict[str, Any]]]:
    """By metric, what was said and what was true before each round and after the last."""
    study = _study(folder, name, setting, seed)
    players = (ResponseByLabel if setting == "biased replies" else Nothing)(study)
    campaign, steps = study.campaign(), []
    for rows in study.round_sizes(SHARES):
        steps.append(_step(study, campaign, rows))
        if campaign.status().plannable:
            players.play(campaign, rows)
    steps.append(_step(study, campaign, None))
    return {metric: [step[metric] for step in steps] for metric in METRICS}


def _study(folder: Path, name: str, setting: str, seed: int) -> Study:
    study = Study.of(folder, name, "scattered" if setting == "scattered" else "columns", seed)
    study = study.keeping(np.arange(len(study.train)) < TRAIN_ROWS, study.test >= 0)
    rng = np.random.default_rng([seed, 3])
    unused = rng.permutation(np.setdiff1d(np.arange(len(study.data.y)), study.train))
    few = random_gaps(study.hidden.shape, FEW_GAPS, rng)
    return replace(
        study, test=unused[:TEST_ROWS], hidden=few if setting == "few gaps" else study.hidden
    )


def _step(study: Study, campaign: Campaign, rows: int | None) -> dict[str, dict[str, Any]]:
    evidence, books, fits = campaign.evidence(), campaign.status(), {}
    by_metric = {
        name: SharedFits(
            evidence, books, metric_for(evidence, name, None), 1.0, study.seed, 1, fits
        )
        for name in METRICS
    }
    shared, y, frame = by_metric["log_loss"], study.data.y[study.test], study.data.frame[study.test]

    def predict(records: Any) -> np.ndarray:
        return softmax(shared.model.scores(evidence.encoder.transform(records)), axis=1)

    complete = judged = predict(frame)
    if not shared.panel.complete:
        judged = predict(without(frame, np.resize(study.hidden, (len(y), frame.width))))
    step = {}
    for name, found in by_metric.items():
        verdict, _, round_ = judge(found, rows, None)
        step[name] = {
            "asked": sum(past.tried for past in books.rounds) / books.rows,
            "complete": found.panel.complete,
            "quality": asdict(found.quality(found.model)),
            "verdict": verdict,
            "gain": round_ and round_.gain and asdict(round_.gain),
            "needed": round_ and round_.needed,
            "span": found.span,
            "truth": float(found.metric(y, complete)),
            "truth as judged": float(found.metric(y, judged)),
        }
    return step
