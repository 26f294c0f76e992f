"""The saving: how many times fewer records askwise needs than random picks with LightGBM."""

import warnings
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from scipy.stats import gmean
from threadpoolctl import threadpool_limits

from askwise import Costs, LearnPPMFClassifier, metrics
from askwise.strategies import MDIS
from benchmarks.common import options, print_table, run_all, save_figure
from benchmarks.saving.study import SETTINGS, Rows, Scores, Study, mean_scores

TUNED = ("credit", "spambase", "adult", "pendigits", "thyroid_sick", "bank_marketing")
HELD_OUT = ("optdigits", "online_shoppers", "hmeq")
SHARES = (0.025, 0.05, 0.1, 0.2, 0.4)
PEER = {
    "n_estimators": 80,
    "learning_rate": 0.08,
    "num_leaves": 8,
    "min_child_samples": 5,
    "colsample_bytree": 0.4,
    "reg_lambda": 3,
}
VARIANTS = {
    "rows": "the defaults, by records completed",
    "money": "uneven prices, by money spent",
    "papers": "Learn++.MF as MDIS's classifier and as the model",
}
Results = dict[tuple[str, str], Any]


def measure(folder: Path, variant: str, name: str, setting: str, seed: int) -> dict[str, Any]:
    """One campaign, and beside it one that completes the last share at random."""
    study = Study.of(folder, name, setting, seed)
    costs = _uneven_costs(study) if variant == "money" else None
    strategy, estimator = "surprise", None
    if variant == "papers":
        estimator = LearnPPMFClassifier(n_estimators=100, random_state=seed)
        strategy = MDIS(estimator=estimator, max_donors=30)
    campaign, rival = study.campaign(costs), study.campaign(costs)
    total = campaign.evidence().cost.sum()  # without prices, a record costs 1
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        nothing, curve = study.score_model(campaign.fit(estimator)), []
        for share in SHARES:
            budget = round(share * total) - campaign.status().spent
            study.buy(campaign, budget=budget, strategy=strategy)
            curve.append(study.score_model(campaign.fit(estimator)))
        completed = study.buy(rival, budget=round(SHARES[-1] * total), strategy="random")
        random = study.score_model(rival.fit(estimator))
        peers = _peers(study, study.exported(rival), completed)
    return {"nothing": nothing, "curve": curve, "random": random, "peers": peers}


def _uneven_costs(study: Study) -> Costs:
    """Log-normal prices. On average a contact costs as much as the record's cells."""
    rng, names = np.random.default_rng([study.seed, 4]), study.data.frame.columns
    columns = rng.lognormal(size=len(names))
    record = rng.lognormal(size=len(study.train))
    record *= np.mean(study.hidden @ columns) / record.mean()
    return Costs(dict(enumerate(record)), dict(zip(names, columns, strict=True)))


def _peers(study: Study, rows: Rows, completed: list[int]) -> list[Scores]:
    """LightGBM on all rows, and on the completed ones alone."""
    tests = study.data.X[study.test]
    models = (study.lightgbm(rows.only(some), **PEER) for some in (range(len(rows.y)), completed))
    return [study.score(model.predict_proba(tests)) for model in models]


def summarise(runs: list[Any]) -> dict[str, Any]:
    """The means over seeds, with the better peer and the savings."""
    mean = mean_scores(runs)
    mean["peer"] = min(mean["peers"], key=lambda scores: scores["log loss"])
    losses = [scores["log loss"] for scores in mean["curve"]]
    for rival in ("peer", "random"):
        mean[f"against {rival}"] = metrics.saving(SHARES, losses, mean[rival]["log loss"])
    worst = min(scores["accuracy"] for scores in mean["curve"])
    return mean | {"worst": 100 * (worst - mean["nothing"]["accuracy"])}


def report(results: Results, sets: list[str]) -> None:
    groups = {"all sets": sets, "tuned on": TUNED, "held out": HELD_OUT}
    rows = []
    for setting, (group, names) in product(SETTINGS, groups.items()):
        if means := [results[name, setting] for name in names if name in sets]:
            savings = (gmean([m[f"against {r}"] for m in means]) for r in ("peer", "random"))
            worst = min(m["worst"] for m in means)
            rows.append([setting, group, *(f"{s:.1f}" for s in savings), f"{worst:+.1f}"])
    print_table(["Setting", "Sets", "Against the peer", "Against own model", "Worst round"], rows)
    for setting in SETTINGS:
        header = [setting, "Against the peer", "Against own model", "Log loss", "Accuracy", "AUC"]
        print_table(header, (_row(name, results[name, setting]) for name in sets))


def _row(name: str, mean: dict[str, Any]) -> list[str]:
    """Each measure three times: buying nothing, askwise at a tenth, and the peer."""
    models = mean["nothing"], mean["curve"][SHARES.index(0.1)], mean["peer"]
    forms = {"log loss": "{:.3f}", "accuracy": "{:.1%}", "AUC": "{:.3f}"}
    return [
        name,
        *(f"{mean[f'against {rival}']:.1f}" for rival in ("peer", "random")),
        *(" / ".join(form.format(m[key]) for m in models) for key, form in forms.items()),
    ]


def plot(results: Results, setting: str) -> None:
    figure = Figure(figsize=(9, 7), layout="constrained")
    for axes, name in zip(figure.subplots(3, 3, sharex=True).flat, TUNED + HELD_OUT, strict=True):
        mean = results[name, setting]
        axes.plot(SHARES, [s["log loss"] for s in mean["curve"]], "o-", label="askwise")
        for key, label, colour, style in (
            ("peer", "LightGBM, 40% at random", "C1", "-"),
            ("random", "askwise's model, 40% at random", "C2", "--"),
            ("nothing", "buying nothing", "grey", ":"),
        ):
            axes.axhline(mean[key]["log loss"], color=colour, linestyle=style, label=label)
        axes.set(title=name + " (held out)" * (name in HELD_OUT), xscale="log")
        axes.set_xticks(SHARES, [f"{100 * share:g}%" for share in SHARES])
        axes.minorticks_off()
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=4)
    figure.supxlabel("records completed")
    figure.supylabel("test log loss")
    save_figure(figure, f"saving-{setting}")


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--variant", default="rows", choices=VARIANTS, help=str(VARIANTS))
    parser.add_argument("--sets", nargs="+", default=[*TUNED, *HELD_OUT])
    parser.add_argument("--seeds", type=int, default=5)
    args = parser.parse_args()
    tables = list(product(args.sets, SETTINGS))
    cases = [(args.variant, *table, seed) for seed in range(args.seeds) for table in tables]
    runs = run_all("saving", partial(measure, args.data), cases, args.jobs)
    results = {table: summarise(runs[i :: len(tables)]) for i, table in enumerate(tables)}
    report(results, args.sets)
    if args.variant == "rows" and set(args.sets) == {*TUNED, *HELD_OUT}:
        for setting in SETTINGS:
            plot(results, setting)


if __name__ == "__main__":
    main()
