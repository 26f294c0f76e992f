"""What can go wrong in a campaign. Each mishap plays one round, and may first alter the study."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from askwise import Campaign
from askwise.data import random_gaps
from askwise.design import State
from benchmarks.saving.study import Study


class Nothing:
    """Everybody answers everything."""

    strategy: Any = "surprise"

    def __init__(self, study: Study) -> None:
        self.rng = np.random.default_rng([study.seed, 2])
        self.study = self.altered(study)
        self.rare = _rare(self.study.labels)

    def altered(self, study: Study) -> Study:
        return study

    def campaign(self) -> Campaign:
        return self.study.campaign()

    def play(self, campaign: Campaign, rows: int) -> None:
        ids = np.array(campaign.plan(rows, strategy=self.strategy).ids)
        reached = self.rng.random(len(ids)) < self.response_rates()[ids]
        campaign.record(self.study.answers(ids[reached], self.withheld()))
        if not reached.all():
            campaign.record(pl.DataFrame({"id": ids[~reached], "status": "no answer"}))

    def response_rates(self) -> np.ndarray:
        return np.ones(len(self.study.labels))

    def withheld(self) -> np.ndarray | None:
        return None


class Unreachable(Nothing):
    def response_rates(self) -> np.ndarray:
        return np.full(len(self.study.labels), 0.5)


class ResponseByLabel(Nothing):
    def response_rates(self) -> np.ndarray:
        return np.where(self.rare, 0.25, 0.9)


class PartialAnswers(Nothing):
    def withheld(self) -> np.ndarray:
        return self.study.hidden & random_gaps(self.study.hidden.shape, 0.5, self.rng)


class WrongLabels(Nothing):
    def altered(self, study: Study) -> Study:
        """A wrong class is any other one, and a wrong number is that of another record."""
        labels, wrong = study.labels, self.rng.random(len(study.labels)) < 0.1
        if study.data.numeric:
            return replace(study, labels=np.where(wrong, self.rng.permutation(labels), labels))
        shift = self.rng.integers(1, study.data.n_classes, len(labels)) * wrong
        return replace(study, labels=(labels + shift) % study.data.n_classes)


class RareClass(Nothing):
    def altered(self, study: Study) -> Study:
        def thinned(y: np.ndarray) -> np.ndarray:
            rare = y == np.bincount(study.labels).argmin()
            return ~rare | (np.cumsum(rare) <= np.sum(~rare) * 0.02 / 0.98)

        return study.keeping(thinned(study.labels), thinned(study.data.y[study.test]))


class MDISRounds(Nothing):
    """Three rounds at a time, since MDIS's first is random."""

    strategy = "mdis"

    def play(self, campaign: Campaign, rows: int) -> None:
        for _ in range(3):
            super().play(campaign, rows // 3)


class TopRounds(Nothing):
    """The records whose number, plus noise, is highest. No probability is logged."""

    class Highest:
        name = "highest"

        def utilities(self, state: State) -> np.ndarray:
            noisy = state.rng.normal(state.y, state.y.std())
            return np.where(state.eligible, noisy, np.nan)

    strategy = Highest()


class ColumnsChosen(Nothing):
    """Columns have log-normal prices, and each round chooses them with the money for `rows`."""

    def campaign(self) -> Campaign:
        names = self.study.data.frame.columns
        self.prices = self.rng.lognormal(size=len(names))
        return self.study.campaign(dict(zip(names, self.prices.tolist(), strict=True)))

    def play(self, campaign: Campaign, rows: int) -> None:
        budget = rows * np.mean(self.study.hidden @ self.prices)
        for _ in range(2):
            self.study.buy(campaign, budget=budget / 2, columns="auto")


class FilledElsewhere(Nothing):
    """Half of each round's rows arrive by a refresh, the rarest class four times as readily."""

    def play(self, campaign: Campaign, rows: int) -> None:
        super().play(campaign, rows // 2)
        lacking = self.study.hidden & campaign.evidence().open
        odds = np.where(self.rare, 4.0, 1.0) * lacking.any(axis=1)
        lacking[self.rng.choice(len(odds), rows // 2, replace=False, p=odds / odds.sum())] = False
        campaign.refresh(self.study.table(lacking))


def _rare(labels: np.ndarray) -> np.ndarray:
    """Mask of the rarest class, or of the highest fifth of the numbers."""
    if labels.dtype.kind == "f":
        return np.asarray(labels > np.quantile(labels, 0.8))
    return np.asarray(labels == np.bincount(labels).argmin())


MISHAPS: dict[str, type[Nothing]] = {
    "none": Nothing,
    "half unreachable": Unreachable,
    "response by label": ResponseByLabel,
    "partial answers": PartialAnswers,
    "10% wrong labels": WrongLabels,
    "a 2% class": RareClass,
    "MDIS rounds": MDISRounds,
    "filled in elsewhere": FilledElsewhere,
    "columns chosen": ColumnsChosen,
}
NUMERIC_MISHAPS = {
    name: kind for name, kind in MISHAPS.items() if kind not in (RareClass, MDISRounds)
} | {"top-k rounds": TopRounds}
