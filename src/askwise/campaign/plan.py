"""A round's plan, as the caller sees it."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from askwise.campaign.events import Planned
from askwise.campaign.sheets import build_sheets
from askwise.campaign.state import CampaignState
from askwise.files import Sheet, check_output, write_sheet


@dataclass(frozen=True)
class Plan:
    """The records to ask. `len(plan)` is their number, and 0 when nothing could be planned."""

    number: int
    strategy: str
    ids: list[Any]  # in calling order
    reserves: list[Any]  # to be asked, in this order, in place of those who cannot be reached
    columns: list[str]  # those asked of any of `ids`
    cost: float  # if everyone answers everything
    unspent: float | None  # of the budget, if there was one
    note: str  # why there are fewer records than were wanted, if so
    _event: Planned = field(repr=False, compare=False)
    _current: Callable[[], CampaignState] = field(repr=False, compare=False)

    @classmethod
    def of(cls, plan: Planned, state: Callable[[], CampaignState], note: str = "") -> "Plan":
        ids = list(map(state().start.container.own_id, state().ids.gather(plan.rows)))
        asked = np.flatnonzero(plan.questions[: plan.n_chosen].any(axis=0))
        return cls(
            plan.number,
            plan.strategy,
            ids[: plan.n_chosen],
            ids[plan.n_chosen :],
            [state().names[j] for j in asked],
            plan.cost,
            None if plan.budget is None else max(0.0, round(plan.budget - plan.cost, 10)),
            note,
            plan,
            state,
        )

    def __len__(self) -> int:
        return len(self.ids)

    def sheets(self) -> list[Sheet]:
        """A fill-in sheet per caller, with the questions that have had no reply so far."""
        return build_sheets(self._current(), self._event) if self.ids else []

    def paths(self, path: str | os.PathLike[str]) -> list[Path]:
        """Where `write` puts the sheets: at `path`, or for several at name-1.xlsx and so on."""
        path, count = Path(path), self._event.sheets
        if count == 1:
            return [path]
        return [path.with_stem(f"{path.stem}-{number + 1}") for number in range(count)]

    def write(self, path: str | os.PathLike[str], overwrite: bool = False) -> list[Path]:
        """Write the sheets as Excel forms or as CSV, by the extension, and return their paths."""
        paths = self.paths(path)
        for place in paths:
            check_output(place, force=overwrite)
        for sheet, place in zip(self.sheets(), paths, strict=True):
            write_sheet(sheet, place)
        return paths
