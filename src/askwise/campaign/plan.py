"""A round's plan, as the caller sees it."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from askwise.campaign.arrays import stratum_keys
from askwise.campaign.events import Planned
from askwise.campaign.round_state import RoundState
from askwise.campaign.sheets import build_sheets
from askwise.campaign.state import CampaignState
from askwise.files import Sheet, check_output, write_sheet
from askwise.text import as_html, counted, money


@dataclass(frozen=True, repr=False)
class Plan:
    """The records to ask. `len(plan)` is their number, and 0 when nothing could be planned.

    Attributes:
        number: The round, counted from 1.
        strategy: The name of the strategy that picked the records.
        ids: The records, in calling order.
        reserves: Further records to ask, in this order, in place of those who cannot be reached.
        columns: The columns that are asked of any of `ids`.
        cost: What the round costs if everyone answers everything.
        unspent: What that leaves of the budget, if there was one.
        note: Why there are fewer records than were wanted, if so.

    Example:
        >>> from askwise import Campaign
        >>> table = {"ill": [0, 1] * 20, "age": [40, 50, 60, 70] * 10, "lab": [None] * 40}
        >>> plan = Campaign(table, "ill", costs={"lab": 2.5}).plan(4, strategy="random")
        >>> plan
        <Plan 1: 4 records about 1 column, picked by random, at most 10>
        >>> plan.questions["lab"].to_list()
        [True, True, True, True]
    """

    number: int
    strategy: str
    ids: list[Any]
    reserves: list[Any]
    columns: list[str]
    cost: float
    unspent: float | None
    note: str
    _event: Planned = field(compare=False)
    _current: Callable[[], CampaignState] = field(compare=False)

    @classmethod
    def of(cls, plan: Planned, current: Callable[[], CampaignState], note: str = "") -> "Plan":
        campaign = current()
        ids = list(map(campaign.start.container.own_id, campaign.ids.gather(plan.rows)))
        asked = np.flatnonzero(plan.questions[: plan.n_chosen].any(axis=0))
        return cls(
            number=plan.number,
            strategy=plan.strategy,
            ids=ids[: plan.n_chosen],
            reserves=ids[plan.n_chosen :],
            columns=[campaign.names[j] for j in asked],
            cost=plan.cost,
            unspent=None if plan.budget is None else max(0.0, round(plan.budget - plan.cost, 10)),
            note=note,
            _event=plan,
            _current=current,
        )

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def questions(self) -> Any:
        """A frame with a row for each of `ids`: the ID, and whether each of `columns` is asked.

        It is a pandas frame if the campaign's table was one, and otherwise a polars frame.
        """
        campaign, plan = self._current(), self._event
        asked = plan.questions[: plan.n_chosen]
        frame = pl.DataFrame(
            [
                campaign.ids.gather(plan.rows[: plan.n_chosen]),
                *(pl.Series(name, asked[:, campaign.names.index(name)]) for name in self.columns),
            ]
        )
        container = replace(campaign.start.container, dtypes={}, indexed_by=None, index=None)
        if container.kind != "pandas":
            return frame
        return container.restore(frame, campaign.settings.id_column)

    @property
    def bundles(self) -> dict[str, int]:
        """How many of `ids` are asked each bundle, or each column that is in none."""
        asked, counts = self._event.questions[: len(self)], {}
        for bundle in self._current().prices.bundles:
            columns = [j for j in bundle.columns if j < asked.shape[1]]  # some came later
            counts[bundle.name] = int(asked[:, columns].any(axis=1).sum())
        return {
            name: counts[name] for name in sorted(counts, key=lambda n: -counts[n]) if counts[name]
        }

    @property
    def mixed(self) -> bool:
        """Whether some columns are asked of only a random share of the records."""
        shares = self._event.shares
        return shares is not None and bool(np.any((shares > 0) & (shares < 1)))

    @property
    def target(self) -> str:
        """The name of the campaign's target."""
        return self._current().settings.target

    @property
    def class_shares(self) -> dict[str, float]:
        """The share of each class among `ids`, or of each bin of a numeric target.

        Whoever sees a sheet learns this much about the labels of the records on it.
        """
        return self._shares(self._event.rows[: len(self)])

    @property
    def table_shares(self) -> dict[str, float]:
        """The same shares in the whole table."""
        return self._shares(np.arange(len(self._current().y)))

    @property
    def parameters(self) -> Mapping[str, Any]:
        """The strategy's settings, if it logs any."""
        return dict(self._event.terms.get("parameters", {}))

    def to_frame(self) -> pl.DataFrame:
        """A row per record in calling order, reserves last. It is for the planner, not the callers.

        The columns are the ID, `sheet`, `reserve`, the number of `questions`, and the
        `probability` with which this round drew the record, which is null for a top-k pick.
        """
        campaign, plan = self._current(), self._event
        sheets = RoundState(plan, campaign.prices).sheet
        names = pl.Series(self._sheet_names, dtype=pl.String)
        probability = np.full(len(plan.rows), np.nan)
        if plan.probabilities is not None:
            logged = dict(zip(plan.classes, range(len(plan.classes)), strict=True))
            places = np.array([*(logged.get(key, -1) for key in stratum_keys(campaign.target)), -1])
            own = places[campaign.target.strata(campaign.y[plan.rows])]
            by_stratum = plan.probabilities[np.cumsum(plan.labelled)[plan.rows] - 1]
            probability = np.where(own >= 0, by_stratum[np.arange(len(own)), own], np.nan)
        columns = {
            "sheet": names.gather(sheets),
            "reserve": np.arange(len(plan.rows)) >= plan.n_chosen,
            "questions": plan.questions.sum(axis=1),
            "probability": pl.Series(probability, dtype=pl.Float64, nan_to_null=True),
        }
        ids = campaign.ids.gather(plan.rows)
        return pl.DataFrame(
            {ids.name: ids}
            | {f"askwise_{n}" if n == ids.name else n: c for n, c in columns.items()}
        )

    def sheets(self) -> list[Sheet]:
        """A fill-in sheet per caller, with the questions that have had no reply so far."""
        return build_sheets(self._current(), self._event) if self.ids else []

    def paths(self, path: str | os.PathLike[str]) -> list[Path]:
        """Where `write` puts the sheets: at `path`, or at name-1.xlsx, name-York.xlsx and so on."""
        path = Path(path)
        if self._event.sheets == 1 and not self._event.sheet_names:
            return [path]
        parts = [re.sub(r"\W+", "_", name).strip("_")[:40] for name in self._sheet_names]
        if len({part.casefold() for part in parts}) < len(parts) or not all(parts):
            parts = [f"{number}-{part}".rstrip("-") for number, part in enumerate(parts, start=1)]
        return [path.with_stem(f"{path.stem}-{part}") for part in parts]

    def write(self, path: str | os.PathLike[str], overwrite: bool = False) -> list[Path]:
        """Write the sheets as Excel forms or as CSV, by the extension, and return their paths."""
        paths = self.paths(path)
        for place in paths:
            check_output(place, force=overwrite)
        for sheet, place in zip(self.sheets(), paths, strict=True):
            write_sheet(sheet, place)
        return paths

    def __repr__(self) -> str:
        return f"<Plan {self.number}: {self._summary}>"

    def _repr_html_(self) -> str:
        if not self.ids:
            return as_html(f"Plan {self.number}: {self._summary}")
        return as_html(f"Plan {self.number}: {self._summary}. {self.note}", self.to_frame())

    @property
    def _summary(self) -> str:
        if not self.ids:
            return f"no records. {self.note}"
        return (
            f"{counted(len(self), 'record')} about {counted(len(self.columns), 'column')}, "
            f"picked by {self.strategy}, at most {money(self.cost)}"
        )

    @property
    def _sheet_names(self) -> list[str]:
        return list(self._event.sheet_names or map(str, range(1, self._event.sheets + 1)))

    def _shares(self, rows: np.ndarray) -> dict[str, float]:
        campaign = self._current()
        strata = campaign.target.strata(campaign.y[rows])
        counts = np.bincount(strata[strata >= 0], minlength=campaign.target.n_strata)
        shares = counts / max(counts.sum(), 1)
        return dict(zip(campaign.target.stratum_names(), shares.tolist(), strict=True))
