"""A campaign on public data, with the hidden values standing in for the respondents."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
from lightgbm import LGBMClassifier, LGBMRegressor

from askwise import Campaign, Costs, metrics
from askwise.campaign import Plan
from askwise.data import WEIGHT_COLUMN, random_gaps
from askwise.data.target import Task
from benchmarks.data import Dataset, load, split

MAX_ROWS, TEST_SHARE = 4000, 0.35
SETTINGS = ("columns", "scattered")
Scores = dict[str, float]


class Rows(NamedTuple):
    """An export as arrays."""

    X: np.ndarray
    y: np.ndarray
    weight: np.ndarray

    def only(self, positions: Iterable[int]) -> Self:
        """These rows with the weight 1, and the others with none."""
        return self._replace(weight=np.bincount(list(positions), minlength=len(self.y)))


@dataclass(frozen=True)
class Study:
    """One split of a data set, and the training cells that have to be bought."""

    data: Dataset
    train: np.ndarray
    test: np.ndarray
    labels: np.ndarray  # of the training rows, as the campaign sees them
    hidden: np.ndarray
    seed: int

    @classmethod
    def of(cls, folder: Path, name: str, setting: str, seed: int) -> Self:
        data = load(folder, name)
        train, test = split(data.y, seed, TEST_SHARE, MAX_ROWS)
        rng, shape = np.random.default_rng([seed, 1]), (len(train), data.frame.width)
        if setting == "columns":
            hidden = np.tile(rng.permutation(shape[1]) < round(2 * shape[1] / 3), (shape[0], 1))
        else:
            hidden = random_gaps(shape, 0.5, rng)
        return cls(data, train, test, data.y[train], hidden, seed)

    def keeping(self, train: np.ndarray, test: np.ndarray) -> Self:
        """The study on two masks of its rows."""
        kept = {"labels": self.labels[train], "hidden": self.hidden[train]}
        return replace(self, train=self.train[train], test=self.test[test], **kept)

    def table(self, hidden: np.ndarray) -> pl.DataFrame:
        """The training rows without these cells, with their IDs and labels."""
        frame = without(self.data.frame[self.train], hidden)
        return frame.with_columns(id=np.arange(len(self.train)), target=self.labels)

    def campaign(self, costs: Costs | None = None) -> Campaign:
        task: Task = "regression" if self.data.numeric else "classification"
        table = self.table(self.hidden)
        return Campaign(table, "target", "id", costs, self.seed, task=task, n_jobs=1)

    def answers(self, ids: Any, withheld: np.ndarray | None = None) -> pl.DataFrame:
        """What these records reply. A value that the data set lacks stays blank."""
        withheld = np.zeros_like(self.hidden) if withheld is None else withheld
        return self.table(withheld).drop("target")[list(ids)]

    def buy(self, campaign: Campaign, **order: Any) -> list[int]:
        """Plan one round, and answer its questions."""
        if plan := campaign.plan(**order):
            campaign.record(self.answers(plan.ids, self.unasked(plan)))
        return plan.ids

    def unasked(self, plan: Plan) -> np.ndarray:
        """Mask of the hidden cells that a plan does not ask."""
        asked, names = np.zeros_like(self.hidden), self.data.frame.columns
        cells = np.ix_(plan.ids, [names.index(name) for name in plan.columns])
        asked[cells] = plan.questions.drop("id").to_numpy()
        return self.hidden & ~asked

    def round_sizes(self, shares: tuple[float, ...]) -> list[int]:
        """The rounds that bring the completed share to each of `shares`."""
        return (
            np.diff(np.round(np.multiply(shares, len(self.train))), prepend=0).astype(int).tolist()
        )

    def score(self, probabilities: np.ndarray) -> Scores:
        """`probabilities` is a column of predictions for a numeric target."""
        y = self.data.y[self.test]
        if self.data.numeric:
            return {"squared error": metrics.rmse(y, probabilities) ** 2}
        return {
            "log loss": metrics.log_loss(y, probabilities),
            "accuracy": metrics.accuracy(y, probabilities),
            "AUC": metrics.auc(y, probabilities),
        }

    def score_model(self, model: Any, lacking: np.ndarray | None = None) -> Scores:
        frame = self.data.frame[self.test]
        return self.score(
            model.predict_proba(frame if lacking is None else without(frame, lacking))
        )

    def exported(self, campaign: Campaign, for_training: bool = False) -> Rows:
        export = campaign.export(for_training=for_training)
        gaps = np.column_stack([export[name].is_null() for name in self.data.frame.columns])
        ids = export["id"].to_numpy()
        X = np.where(gaps, np.nan, self.data.X[self.train[ids]])
        weight = export[WEIGHT_COLUMN].to_numpy() if for_training else np.ones(len(ids))
        return Rows(X, self.labels[ids], weight)

    def lightgbm(self, rows: Rows, **settings: Any) -> Any:
        """LightGBM fitted on the rows that have weight."""
        kind = LGBMRegressor if self.data.numeric else LGBMClassifier
        model = kind(n_jobs=1, verbose=-1, random_state=self.seed, **settings)
        categories = np.flatnonzero(self.data.layout.categorical).tolist()
        return model.fit(*(a[rows.weight > 0] for a in rows), categorical_feature=categories)


def without(frame: pl.DataFrame, cells: np.ndarray) -> pl.DataFrame:
    """The frame with the cells of a mask emptied."""
    columns = zip(frame, np.ascontiguousarray(cells.T), strict=True)
    return pl.DataFrame([series.set(pl.Series(gaps), None) for series, gaps in columns])


def mean_scores(runs: list[Any]) -> Any:
    """The mean over runs of equally shaped nests of dicts and lists."""
    if isinstance(runs[0], dict):
        return {key: mean_scores([run[key] for run in runs]) for key in runs[0]}
    if isinstance(runs[0], list):
        return [mean_scores(list(items)) for items in zip(*runs, strict=True)]
    return float(np.mean(runs))
