"""The tables and facts that a campaign hands out."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from askwise.campaign.container import Container
from askwise.campaign.events import Outcomes, Started
from askwise.campaign.rendering import as_cells
from askwise.campaign.settings import Settings
from askwise.campaign.source import Source
from askwise.campaign.state import CampaignState
from askwise.campaign.vocabulary import Cell, Record, sheet_columns
from askwise.data import WEIGHT_COLUMN
from askwise.progress import track


def current(state: CampaignState) -> pl.DataFrame:
    """The table now. Generated IDs are in a file's table; in Python they are the positions."""
    start = state.start
    names = list(start.source.columns)
    if start.settings.generated_ids and start.container.kind != "file":
        names.remove(start.settings.id_column)
    return _table(state, names)


def weighted(state: CampaignState, weights: np.ndarray) -> pl.DataFrame:
    frame = current(state).drop(WEIGHT_COLUMN, strict=False)
    return frame.with_columns(pl.Series(WEIGHT_COLUMN, weights))


def both_views(state: CampaignState, weights: np.ndarray) -> pl.DataFrame:
    """Every row as it was at first, then those of some weight as they are now, tied by their IDs.

    Ignored and shown columns stay behind, since they may give the label away.
    """
    wanted = {state.settings.id_column, state.settings.target, *state.names}
    frame = _table(state, [name for name in state.start.source.columns if name in wanted])
    again = np.flatnonzero(weights)
    gaps = np.vstack([state.gaps_first, np.isnan(state.X[again])])
    frame = pl.concat([frame, frame[again]]).with_columns(
        pl.Series(WEIGHT_COLUMN, np.append(state.labelled, weights[again]))
    )
    # Codes such as -99 go too, so that a gap looks the same in both views.
    return frame.with_columns(
        pl.when(pl.Series(~empty)).then(frame[name]).alias(name)
        for name, empty in zip(state.names, gaps.T, strict=True)
    )


def _table(state: CampaignState, names: list[str]) -> pl.DataFrame:
    return pl.DataFrame([state.cells(name) for name in track(names, "Building the table")])


def states(state: CampaignState) -> pl.DataFrame:
    def words(name: str, codes: np.ndarray, kind: type[Cell] | type[Record]) -> pl.Series:
        spelled = [state.word for state in kind]
        return pl.Series(name, spelled, dtype=pl.Enum(spelled)).gather(codes.astype(np.uint32))

    records = words(sheet_columns(state.table_columns).status, state.records, Record)
    cells = (words(name, state.states[:, j], Cell) for j, name in enumerate(state.names))
    return pl.DataFrame([state.ids, records, *cells])


def origin(settings: Settings) -> dict[str, Any]:
    """What a model keeps of its campaign. Models are shared, so no record's ID is among it."""
    return {
        "id_column": None if settings.generated_ids else settings.id_column,
        "target": settings.target,
        "reading": dict(settings.reading),
        "costs": settings.costs.without_ids().to_dict(),
        "ask": list(settings.ask),
        "rules": dict(settings.not_applicable),
    }


def restart(state: CampaignState, rows: np.ndarray, hide: np.ndarray | None, seed: int) -> Started:
    """The start of a campaign on some of the rows as they are now, with the cells `hide` hidden."""
    settings = state.settings
    X = state.X[rows] if hide is None else np.where(hide, np.nan, state.X[rows])
    roles = dict.fromkeys([settings.id_column, settings.target, settings.group])
    others = [name for name in roles if name is not None and name not in state.names]
    frame = pl.DataFrame(
        [
            *(state.cells(name).gather(rows) for name in others),
            *(as_cells(column, values) for column, values in zip(state.columns, X.T, strict=True)),
        ]
    )
    gone = state.start.left_out
    settings = replace(
        settings,
        generated_ids=False,
        schema=settings.schema.without(gone),
        show=(),
        budget=None,
        seed=seed,
    )
    source = Source.of(frame)
    chosen = Outcomes(state.target, state.y[rows])
    return Started(
        settings,
        source,
        Container("polars"),
        tuple(state.columns),
        left_out={},
        decimal=None,
        fingerprint=0,
        values=source.parsed(state.names, X),
        outcomes=chosen.without(~state.labelled[rows]),
    )
