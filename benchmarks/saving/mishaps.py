"""What can go wrong in a campaign. Each mishap plays one round, and may first alter the study."""

from dataclasses import replace

import numpy as np
import polars as pl

from askwise import Campaign
from askwise.data import random_gaps
from benchmarks.saving.study import Study


class Nothing:
    """Everybody answers everything."""

    strategy = "surprise"

    def __init__(self, study: Study) -> None:
        self.rng = np.random.default_rng([study.seed, 2])
        self.rare = np.bincount(study.labels).argmin()
        self.study = self.altered(study)

    def altered(self, study: Study) -> Study:
        return study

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
        return np.where(self.study.labels == self.rare, 0.25, 0.9)


class PartialAnswers(Nothing):
    def withheld(self) -> np.ndarray:
        return self.study.hidden & random_gaps(self.study.hidden.shape, 0.5, self.rng)


class WrongLabels(Nothing):
    def altered(self, study: Study) -> Study:
        size, n_classes = len(study.labels), study.data.n_classes
        shift = self.rng.integers(1, n_classes, size) * (self.rng.random(size) < 0.1)
        return replace(study, labels=(study.labels + shift) % n_classes)


class RareClass(Nothing):
    def altered(self, study: Study) -> Study:
        def thinned(y: np.ndarray) -> np.ndarray:
            rare = y == self.rare
            return ~rare | (np.cumsum(rare) <= np.sum(~rare) * 0.02 / 0.98)

        return study.keeping(thinned(study.labels), thinned(study.data.y[study.test]))


class MDISRounds(Nothing):
    """Three rounds at a time, since MDIS's first is random."""

    strategy = "mdis"

    def play(self, campaign: Campaign, rows: int) -> None:
        for _ in range(3):
            super().play(campaign, rows // 3)


class FilledElsewhere(Nothing):
    """Half of each round's rows arrive by a refresh, the rarest class four times as readily."""

    def play(self, campaign: Campaign, rows: int) -> None:
        super().play(campaign, rows // 2)
        lacking = self.study.hidden & campaign.evidence().open
        odds = np.where(self.study.labels == self.rare, 4.0, 1.0) * lacking.any(axis=1)
        lacking[self.rng.choice(len(odds), rows // 2, replace=False, p=odds / odds.sum())] = False
        campaign.refresh(self.study.table(lacking))


MISHAPS: dict[str, type[Nothing]] = {
    "none": Nothing,
    "half unreachable": Unreachable,
    "response by label": ResponseByLabel,
    "partial answers": PartialAnswers,
    "10% wrong labels": WrongLabels,
    "a 2% class": RareClass,
    "MDIS rounds": MDISRounds,
    "filled in elsewhere": FilledElsewhere,
}
