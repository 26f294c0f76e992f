"""The saving: how many times less askwise must buy than its rivals, for the same test loss."""

from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from scipy.stats import gmean
from threadpoolctl import threadpool_limits

from askwise import Campaign, Costs, LearnPPMFClassifier, metrics
from askwise.campaign.training import fit_member
from askwise.notices import receiving
from askwise.strategies import MDIS
from benchmarks.common import options, print_table, run_all, save_figure
from benchmarks.saving.study import SETTINGS, Rows, Scores, Study, mean_scores

# For each task, the sets that the defaults were tuned on, and those that were held out.
CLASSES = (
    ("credit", "spambase", "adult", "pendigits", "thyroid_sick", "bank_marketing"),
    ("optdigits", "online_shoppers", "hmeq"),
)
NUMBERS = (
    ("ames", "computers", "concrete", "deliveries", "diamonds", "doctor_visits"),
    ("college", "hotel_rates", "loans", "meats"),
)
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
    "numbers": "the same for numeric targets",
    "money": "uneven prices, by money spent",
    "columns": "a price per column: choosing columns too, against whole records",
    "papers": "Learn++.MF as MDIS's classifier and as the model",
}
# Each rival's heading, and the share of the table's price that it spends.
RIVALS = {
    "peer": ("Against the peer", 0.4),
    "random": ("Against random picks", 0.4),
    "balanced": ("Against balanced picks", 0.2),
    "whole": ("Against whole records", 0.2),
}
FORMS = {"log loss": "{:.3f}", "accuracy": "{:.1%}", "AUC": "{:.3f}", "squared error": "{:.3g}"}
Results = dict[tuple[str, str], Any]


def measure(folder: Path, variant: str, name: str, setting: str, seed: int) -> dict[str, Any]:
    """One campaign's curve, and the scores of its rivals."""
    study = Study.of(folder / "numeric" if variant == "numbers" else folder, name, setting, seed)
    costs = _prices(study, variant)
    strategy, estimator = "surprise", None
    if variant == "papers":
        estimator = LearnPPMFClassifier(n_estimators=100, random_state=seed)
        strategy = MDIS(estimator=estimator, max_donors=30)
    with threadpool_limits(1), receiving(lambda _: None):
        nothing, score = _scorer(study, estimator)

        def run(shares: tuple[float, ...], **order: Any) -> tuple[Campaign, list[Scores]]:
            campaign, curve = study.campaign(costs), []
            total = campaign.evidence().cost.sum()  # without prices, a record costs 1
            for share in shares:
                study.buy(campaign, budget=round(share * total) - campaign.status().spent, **order)
                curve.append(score(campaign))
            return campaign, curve

        if variant == "columns":
            curve, wholes = run(SHARES[:-1], columns="auto")[1], run(SHARES[:-1])[1]
            return {"nothing": nothing, "curve": curve, "wholes": wholes, "whole": wholes[-1]}
        found = {"nothing": nothing, "curve": run(SHARES, strategy=strategy)[1]}
        rival, (found["random"],) = run((RIVALS["random"][1],), strategy="random")
        if variant == "rows":
            (found["balanced"],) = run((RIVALS["balanced"][1],), strategy="balanced")[1]
        return found | {"peers": _peers(study, rival)}


def _scorer(study: Study, estimator: Any) -> tuple[Scores, Callable[[Campaign], Scores]]:
    """The scores of buying nothing, and a scorer of campaigns that reuses that phase-one model."""
    first = None

    def score(campaign: Campaign) -> Scores:
        nonlocal first
        state = campaign.evidence()
        model = fit_member(state, n_jobs=1, estimator=estimator, first=first)
        first, tests = model.first, state.encoder.transform(study.data.frame[study.test])
        return study.score(state.target.loss.predictions(model.scores(tests)))

    return score(study.campaign()), score


def _prices(study: Study, variant: str) -> Costs | None:
    """Log-normal prices. For `money`, a contact costs as much on average as the record's cells."""
    rng, names = np.random.default_rng([study.seed, 4]), study.data.frame.columns
    prices = rng.lognormal(size=len(names))
    columns = dict(zip(names, prices, strict=True))
    if variant != "money":
        return Costs(columns=columns) if variant == "columns" else None
    record = rng.lognormal(size=len(study.train))
    record *= np.mean(study.hidden @ prices) / record.mean()
    return Costs(dict(enumerate(record)), columns)


def _peers(study: Study, campaign: Campaign) -> list[Scores]:
    """LightGBM on all rows, and on the completed ones alone."""
    completed, tests = campaign.plans[0].ids, study.data.X[study.test]
    gaps = study.hidden & ~np.isin(np.arange(len(study.train)), completed)[:, None]
    rows = Rows(np.where(gaps, np.nan, study.data.X[study.train]), study.labels, np.ones(len(gaps)))
    models = (study.lightgbm(some, **PEER) for some in (rows, rows.only(completed)))
    if study.data.numeric:
        return [study.score(model.predict(tests)[:, None]) for model in models]
    return [study.score(model.predict_proba(tests)) for model in models]


def loss(scores: Scores) -> float:
    """The log loss, or the squared error."""
    return next(iter(scores.values()))


def summarise(runs: list[Any]) -> dict[str, Any]:
    """The means over seeds, with the better peer, the savings and the worst round."""
    mean = mean_scores(runs)
    if "peers" in mean:
        mean["peer"] = min(mean["peers"], key=loss)
    losses, mean["savings"] = list(map(loss, mean["curve"])), {}
    for rival, (heading, share) in RIVALS.items():
        if rival in mean:
            end = SHARES.index(share) + 1
            mean["savings"][heading] = metrics.saving(SHARES[:end], losses[:end], loss(mean[rival]))
    beside = list(map(loss, mean.get("wholes", [mean["nothing"]])))
    return mean | {"worst": float(np.max(np.divide(losses, beside)) - 1)}


def report(results: Results, groups: dict[str, list[str]], settings: list[str]) -> None:
    example, rows = next(iter(results.values())), []
    headings = list(example["savings"])
    for setting, (group, names) in product(settings, groups.items()):
        if means := [results[name, setting] for name in names]:
            savings = (gmean([mean["savings"][heading] for mean in means]) for heading in headings)
            worst = max(mean["worst"] for mean in means)
            rows.append([setting, group, *(f"{saving:.2f}" for saving in savings), f"{worst:+.1%}"])
    print_table(["Setting", "Sets", *headings, "Worst round"], rows)
    for setting in settings:
        header = [setting, *headings, *example["nothing"]]
        print_table(header, (_row(name, results[name, setting]) for name in groups["all sets"]))


def _row(name: str, mean: dict[str, Any]) -> list[str]:
    """Each measure for buying nothing, for askwise at a tenth, and for its first rival."""
    rival = next(mean[rival] for rival in RIVALS if rival in mean)
    models = mean["nothing"], mean["curve"][SHARES.index(0.1)], rival
    return [
        name,
        *(f"{saving:.1f}" for saving in mean["savings"].values()),
        *(" / ".join(FORMS[key].format(each[key]) for each in models) for key in rival),
    ]


def plot(results: Results, setting: str) -> None:
    (tuned, held_out), figure = CLASSES, Figure(figsize=(9, 7), layout="constrained")
    for axes, name in zip(figure.subplots(3, 3, sharex=True).flat, tuned + held_out, strict=True):
        mean = results[name, setting]
        axes.plot(SHARES, list(map(loss, mean["curve"])), "o-", label="askwise")
        axes.plot(0.2, loss(mean["balanced"]), "sC3", label="its model, balanced picks")
        for key, label, colour, style in (
            ("random", "its model, 40% at random", "C2", "--"),
            ("peer", "LightGBM, 40% at random", "C1", "-"),
            ("nothing", "buying nothing", "grey", ":"),
        ):
            axes.axhline(loss(mean[key]), color=colour, linestyle=style, label=label)
        axes.set(title=name + " (held out)" * (name in held_out), xscale="log")
        axes.set_xticks(SHARES, [f"{100 * share:g}%" for share in SHARES])
        axes.minorticks_off()
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=3)
    figure.supxlabel("records completed")
    figure.supylabel("test log loss")
    save_figure(figure, f"saving-{setting}")


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--variant", default="rows", choices=VARIANTS, help=str(VARIANTS))
    parser.add_argument("--sets", nargs="+")
    parser.add_argument("--settings", nargs="+", default=list(SETTINGS), choices=SETTINGS)
    parser.add_argument("--seeds", type=int, default=5)
    args = parser.parse_args()
    tuned, held_out = NUMBERS if args.variant == "numbers" else CLASSES
    sets = args.sets or [*tuned, *held_out]
    tables = list(product(sets, args.settings))
    cases = [(args.variant, *table, seed) for seed in range(args.seeds) for table in tables]
    runs = run_all("saving", partial(measure, args.data), cases, args.jobs)
    results = {table: summarise(runs[i :: len(tables)]) for i, table in enumerate(tables)}
    groups = {"all sets": sets, "tuned on": tuned, "held out": held_out}
    groups = {group: [name for name in names if name in sets] for group, names in groups.items()}
    report(results, groups, args.settings)
    if args.variant == "rows" and not args.sets:
        for setting in args.settings:
            plot(results, setting)


if __name__ == "__main__":
    main()
