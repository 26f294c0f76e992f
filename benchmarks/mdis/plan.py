"""Which of the MDIS paper's experiments run, and at what size."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

from benchmarks.mdis.runs import Setting, Size

TWO_CLASS = ("credit", "adult", "spambase", "online_shoppers")
DATA = (*TWO_CLASS, "isolet")
VARIED = ("credit", "spambase")  # the sets on which the default size varies the settings
CLASSIFIERS = ("logistic", "svm")
CHEAP = ("mdis", "jis", "error-sampling", "random")
MULTIPLIERS = ("mdis", "mdis-1.5", "mdis-2.5", "mdis-3")
SIZES = {
    "credit": Size(rows=621, until=0.3, tries=50),  # all of its training part
    "isolet": Size(rows=621, until=0.3, tries=15),
}
USUAL = Size(rows=2500, until=0.3, tries=15)
TO_THE_END = Size(rows=621, until=1.0, tries=15)
ALIGNED = Size(rows=621, until=0.7, tries=15, every=100)  # whole rounds for every batch size
PAPER = Size(rows=50_000, until=1.0, tries=200)


@dataclass(frozen=True)
class Experiment:
    part: str
    setting: Setting
    strategies: tuple[str, ...]
    runs: int
    size: Size | None = None  # by default that of the data set

    def cases(self) -> list[tuple[Setting, Size, str, int]]:
        size = self.size or SIZES.get(self.setting.data, USUAL)
        return list(product([self.setting], [size], self.strategies, range(self.runs)))


def experiments(full: bool) -> list[Experiment]:
    """The full size has every set in every part, with ten times ten folds taken to the end."""
    planned = [*_main(), *_variations(DATA if full else VARIED), *_others()]
    if full:
        return [replace(each, runs=100, size=_full(each.size)) for each in planned]
    return [experiment for experiment in planned if experiment.runs]


def _full(size: Size | None) -> Size:
    return PAPER._replace(every=size.every) if size else PAPER


def _main() -> Iterator[Experiment]:
    for data, classifier in product(DATA, CLASSIFIERS):
        setting, svm = Setting(data, classifier), classifier == "svm"
        yield Experiment("main", setting, CHEAP, {"credit": 100, "isolet": 5}.get(data, 10))
        if not svm:
            yield Experiment("main", setting, ("mdis-odds",), {"isolet": 5}.get(data, 10))
        runs = {"credit": 10, "adult": 3 * svm, "spambase": 3 * svm}.get(data, 0)
        yield Experiment("main", setting, ("expected-utility",), runs)
        runs = {"credit": 10, "isolet": 0}.get(data, 5)
        yield Experiment("main", setting, ("surprise",), runs)


def _variations(varied: tuple[str, ...]) -> Iterator[Experiment]:
    for data in varied:
        runs = 20 if data == "credit" else 4
        yield Experiment("uneven", Setting(data, "svm", "uneven"), CHEAP, runs)
        for k in (5, 20, 50):
            yield Experiment("k", Setting(data, "svm", k=k), CHEAP, runs)
        yield Experiment("m", Setting(data, "svm"), MULTIPLIERS, runs)
        for classifier in CLASSIFIERS:
            yield Experiment("weka", Setting(data, f"weka-{classifier}"), CHEAP, runs)


def _others() -> Iterator[Experiment]:
    credit = Setting("credit", "svm")
    for k in (10, 5, 20, 50):
        yield Experiment("own-k", credit._replace(k=k), ("mdis",), 30, ALIGNED)
    yield Experiment("best", credit, (*CHEAP, "expected-utility", "best-case"), 10)
    for data, classifier in product(DATA, CLASSIFIERS):
        strategies = CHEAP if data == "credit" else ("mdis",)
        runs = {"credit": 5, "isolet": int(classifier == "logistic")}.get(data, 1)
        yield Experiment("end", Setting(data, classifier), strategies, runs, TO_THE_END)
    yield Experiment("ideas", credit, ("mdis", "goda", "farthest", "sampled", "random"), 10)
