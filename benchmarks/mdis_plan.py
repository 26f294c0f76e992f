"""Which of the MDIS paper's experiments run, and at what size."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

from benchmarks.mdis_runs import Setting, Size

TWO_CLASS = ("credit", "adult", "spambase", "online_shoppers")
DATA = (*TWO_CLASS, "isolet")
VARIED = ("credit", "spambase")  # the sets on which the default size varies the settings
CLASSIFIERS = ("logistic", "svm")
CHEAP = ("mdis", "jis", "error-sampling", "random")
EARLY = Size(rows=621, until=0.3, tries=15)  # 621 rows are the training part of Credit Approval
TO_THE_END = EARLY._replace(until=1.0)
PAPER = Size(rows=50_000, until=1.0, tries=200)


@dataclass(frozen=True)
class Experiment:
    part: str
    setting: Setting
    strategies: tuple[str, ...]
    runs: int
    size: Size = EARLY

    def cases(self) -> list[tuple[Setting, Size, str, int]]:
        return list(product([self.setting], [self.size], self.strategies, range(self.runs)))


def experiments(full: bool) -> list[Experiment]:
    """The full size has every set in every part, with ten times ten folds taken to the end."""
    planned = [*_main(), *_variations(DATA if full else VARIED), *_others()]
    if full:
        return [replace(experiment, runs=100, size=PAPER) for experiment in planned]
    return [experiment for experiment in planned if experiment.runs]


def _main() -> Iterator[Experiment]:
    for data, classifier in product(DATA, CLASSIFIERS):
        setting, svm = Setting(data, classifier), classifier == "svm"
        yield Experiment("main", setting, CHEAP, {"credit": 100, "isolet": 2}.get(data, 10))
        if not svm:
            yield Experiment("main", setting, ("mdis-odds",), {"isolet": 2}.get(data, 10))
        runs = {"credit": 8, "adult": 3 * svm, "spambase": 3 * svm}.get(data, 0)
        yield Experiment("main", setting, ("expected-utility",), runs)
        runs = {"credit": 5, "isolet": 0}.get(data, 3)
        yield Experiment("main", setting, ("surprise",), runs)


def _variations(varied: tuple[str, ...]) -> Iterator[Experiment]:
    for data in varied:
        yield Experiment("uneven", Setting(data, "svm", "uneven"), CHEAP, 10)
        for k in (5, 20, 50):
            yield Experiment("k", Setting(data, "svm", k=k), CHEAP, 5)
        yield Experiment("m", Setting(data, "svm"), ("mdis", "mdis-1.5", "mdis-2.5", "mdis-3"), 5)
        for classifier in CLASSIFIERS:
            yield Experiment("weka", Setting(data, f"weka-{classifier}"), CHEAP, 5)


def _others() -> Iterator[Experiment]:
    credit = Setting("credit", "svm")
    yield Experiment("best", credit, (*CHEAP, "expected-utility", "best-case"), 5)
    for data, classifier in product(DATA, CLASSIFIERS):
        strategies = CHEAP if data == "credit" else ("mdis",)
        runs = {"credit": 5, "isolet": int(classifier == "logistic")}.get(data, 1)
        yield Experiment("end", Setting(data, classifier), strategies, runs, TO_THE_END)
    yield Experiment("ideas", credit, ("mdis", "goda", "farthest", "sampled", "random"), 5)
