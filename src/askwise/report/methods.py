"""A methods paragraph for a paper, from what the campaign logged."""

from collections.abc import Iterable, Sequence

from askwise import __version__
from askwise.campaign import Status
from askwise.design import Round, State
from askwise.estimation import Estimates
from askwise.text import counted

_DRAWS = {
    "random": "at random, with equal probabilities",
    "balanced": "at random, in equal numbers from each stratum",
    "surprise": "at random, with probabilities that favoured records whose outcome the phase-one "
    "data predicted poorly (local case-control sampling)",
    "precision": "at random, with probabilities that rose with the uncertainty in each record's "
    "influence on the estimates of interest (multi-wave Neyman allocation; a first wave relies on "
    "phase-one data, and later waves on cross-fitted predictions from the earlier answers)",
}
_CONSTRAINTS = {
    "where": "Some waves were limited to part of the records.",
    "quotas": "Some waves had quotas.",
    "include": "Some records were included by the investigators' choice.",
    "columns": "Some waves collected only part of the variables.",
}
_MOST_NAMED = 8


def methods_paragraph(status: Status, state: State, estimates: Sequence[Estimates]) -> str:
    """The design, the response and the analysis, in the past tense. "" before any answer."""
    if not state.tried.any():
        return ""
    asked = [
        name for name, tried in zip(state.encoder.names, state.tried.T, strict=True) if tried.any()
    ]
    bought = _joined(asked) if len(asked) <= _MOST_NAMED else f"{len(asked):,} further variables"
    tried, answered = (
        int(mask.any(axis=1).sum()) for mask in (state.tried, state.tried & state.filled)
    )
    sentences = [
        f"We used a two-phase design. Phase one comprised {counted(len(state.y), 'record')} with a "
        f"known value of {status.target}. In phase two, we collected {bought} for a sample, in "
        f"{counted(len(state.rounds), 'wave')}.",
        *_waves(state.rounds),
        f"Of the {counted(tried, 'record')} approached, {answered:,} ({answered / tried:.0%}) "
        "provided data.",
        *(_model(result) for result in estimates),
        *_weighting(estimates, status.target),
        f"{'Sampling and estimation' if estimates else 'Sampling'} used askwise {__version__}.",
    ]
    return " ".join(sentences)


def _waves(rounds: Sequence[Round]) -> list[str]:
    ways: dict[str, list[tuple[int, int]]] = {}
    for number, past in enumerate(rounds, start=1):
        if past.strategy == "hand":
            way = "named by the investigators"
        elif past.probabilities is None:
            way = f"chosen as those that the method {past.strategy} ranked highest"
        else:
            drawn = f"at random, with probabilities set by the method {past.strategy}"
            way = f"drawn {_DRAWS.get(past.strategy, drawn)}"
        ways.setdefault(way, []).append((number, past.planned))
    sentences = []
    for way, waves in ways.items():
        numbers, sizes = zip(*waves, strict=True)
        which = f"wave{'s' if len(waves) > 1 else ''} {_joined(map(str, numbers))}"
        verb = "was" if sum(sizes) == 1 else "were"
        sentences.append(f"The {counted(sum(sizes), 'record')} of {which} {verb} {way}.")
    used = {term for past in rounds if past.strategy != "hand" for term in past.terms}
    return sentences + [sentence for term, sentence in _CONSTRAINTS.items() if term in used]


def _model(result: Estimates) -> str:
    estimand = result.estimand
    what = result.title[0].lower() + result.title[1:].removesuffix(f", by {result.by}")
    terms = [" by ".join(term) for term in estimand.predictors]
    return "".join(
        [
            "We fitted a " if terms else "We estimated the ",
            what.replace("poisson regression", "Poisson regression"),
            f" on {_joined(terms)}" if terms else "",
            f", with {estimand.exposure} as the exposure" if estimand.exposure else "",
            f", within each category of {result.by}" if result.by else "",
            f", {result.basis}.",
        ]
    )


def _weighting(estimates: Sequence[Estimates], target: str) -> list[str]:
    if not estimates:
        return []
    counts = [result.counts for result in estimates]
    sentences = ["Records were weighted by the inverse of their inclusion probability."]
    if any(each.certain for each in counts):
        sentences.append("Those not left to chance formed a certainty stratum.")
    if any(each.answered < each.asked for each in counts):
        sentences.append(
            f"The weights were adjusted for non-response by a logistic regression on {target} "
            "and phase-one variables, which assumes that values were missing at random given these."
        )
    if any(result.raked for result in estimates):
        sentences.append(
            "They were then calibrated by generalised raking to the phase-one totals of the "
            "expected influence functions, from cross-fitted imputation models."
        )
    levels = _joined(dict.fromkeys(f"{100 * result.level:g}%" for result in estimates))
    clustered = ", clustered by group," if any(each.groups for each in counts) else ""
    sentences.append(
        f"The {levels} confidence intervals use a sandwich variance{clustered} that includes both "
        "phases."
    )
    return sentences


def _joined(words: Iterable[str]) -> str:
    *others, last = words
    return f"{', '.join(others)} and {last}" if others else last
