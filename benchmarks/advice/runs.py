"""One campaign, with the advice after every round and the truth from rows that it never saw."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from askwise import Campaign
from askwise.data import random_gaps
from askwise.evaluation import Assessment
from askwise.evaluation.stopping import judge
from askwise.evaluation.validation import metric_for
from askwise.metrics import measure, metrics_for
from benchmarks.saving.mishaps import Nothing, ResponseByLabel
from benchmarks.saving.study import Study, without

TRAIN_ROWS, TEST_ROWS = 1200, 4000
SHARES = (0.05, 0.1, 0.2, 0.4, 0.8)  # of the records, asked by the end of each round
FEW_GAPS = 0.1
Step = dict[str, Any]


def run(folder: Path, effort: float, name: str, setting: str, seed: int) -> dict[str, list[Step]]:
    """By metric, what was said and what was true before each round and after the last."""
    study = _study(folder, name, setting, seed)
    players = (ResponseByLabel if setting == "biased replies" else Nothing)(study)
    campaign, steps = study.campaign(), []
    for rows in study.round_sizes(tuple(np.divide(SHARES, 2)) if name == "wilms" else SHARES):
        steps.append(_step(study, campaign, rows, effort))
        if campaign.status().plannable:
            players.play(campaign, rows)
    steps.append(_step(study, campaign, None, effort))
    return {metric: [step[metric] for step in steps] for metric in steps[0]}


def _study(folder: Path, name: str, setting: str, seed: int) -> Study:
    if name == "wilms":
        study = Study.of(folder / "two_phase", name, "columns", seed)
        histology = np.array(study.data.frame.columns) == "central_histology"
        return replace(study, hidden=np.tile(histology, (len(study.train), 1)))
    folder = folder / "numeric" if setting == "a number" else folder
    study = Study.of(folder, name, "scattered" if setting == "scattered" else "columns", seed)
    study = study.keeping(np.arange(len(study.train)) < TRAIN_ROWS, study.test >= 0)
    rng = np.random.default_rng([seed, 3])
    unused = rng.permutation(np.setdiff1d(np.arange(len(study.data.y)), study.train))
    few = random_gaps(study.hidden.shape, FEW_GAPS, rng)
    return replace(
        study, test=unused[:TEST_ROWS], hidden=few if setting == "few gaps" else study.hidden
    )


def _step(study: Study, campaign: Campaign, rows: int | None, effort: float) -> dict[str, Step]:
    found, status = Assessment.of(campaign, effort=effort), campaign.status()
    state, validation = found.table, found.validation
    y, frame = study.data.y[study.test], study.data.frame[study.test]

    def predict(records: Any) -> np.ndarray:
        return state.target.loss.predictions(found.model.scores(state.encoder.transform(records)))

    complete = judged = predict(frame)
    if not validation.complete:
        judged = predict(without(frame, np.resize(study.hidden, (len(y), frame.width))))
    step = {}
    for name in metrics_for(state.target.task):
        metric = metric_for(state, name)
        plain = measure(metric, validation.y, found.predictions, validation.weight)
        step[name] = {
            "asked": sum(past.tried for past in status.rounds) / status.rows,
            "quality": asdict(found.quality(metric)),
            "without allowance": asdict(plain),
            "span": found.span(metric),
            "truth": float(metric(y, complete)),
            "truth as judged": float(metric(y, judged)),
        }
        if rows is None:
            continue
        verdict, _, round_ = judge(found, status, metric, rows, None)
        step[name]["verdict"] = verdict
        if round_ and round_.gain:
            curve = found.learning_curve(metric)
            step[name] |= {
                "gain": asdict(round_.gain),
                "needed": round_.needed,
                "unlearned": replace(curve, trend=0).forecast(round_.records).value,
            }
    return step
