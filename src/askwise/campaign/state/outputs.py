"""The tables and facts that a campaign hands out."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from askwise.campaign.history.container import Container
from askwise.campaign.history.events import Started
from askwise.campaign.history.source import Source
from askwise.campaign.intake.headers import sheet_headers
from askwise.campaign.state.rendering import as_cells
from askwise.campaign.state.standing import Standing
from askwise.campaign.states import Cell, Record
from askwise.campaign.terms.settings import Settings
from askwise.progress import track
from askwise.table import WEIGHT_COLUMN


def current(standing: Standing) -> pl.DataFrame:
    """The table now. Generated IDs are in a file's table; in Python they are the positions."""
    start = standing.start
    names = list(start.source.columns)
    if start.settings.generated_ids and start.container.kind != "file":
        names.remove(start.settings.id_column)
    return _table(standing, names)


def weighted(standing: Standing, weights: np.ndarray) -> pl.DataFrame:
    frame = current(standing).drop(WEIGHT_COLUMN, strict=False)
    return frame.with_columns(pl.Series(WEIGHT_COLUMN, weights))


def both_views(standing: Standing, weights: np.ndarray) -> pl.DataFrame:
    """Every row as it was at first, then those of some weight as they are now, tied by their IDs.

    Ignored and shown columns stay behind, since they may give the label away.
    """
    wanted = {standing.settings.id_column, standing.settings.target, *standing.names}
    frame = _table(standing, [name for name in standing.start.source.columns if name in wanted])
    again = np.flatnonzero(weights)
    gaps = np.vstack([standing.gaps_first, np.isnan(standing.X[again])])
    frame = pl.concat([frame, frame[again]]).with_columns(
        pl.Series(WEIGHT_COLUMN, np.append(standing.labelled, weights[again]))
    )
    # Codes such as -99 go too, so that a gap looks the same in both views.
    return frame.with_columns(
        pl.when(pl.Series(~empty)).then(frame[name]).alias(name)
        for name, empty in zip(standing.names, gaps.T, strict=True)
    )


def _table(standing: Standing, names: list[str]) -> pl.DataFrame:
    return pl.DataFrame([standing.cells(name) for name in track(names, "Building the table")])


def states(standing: Standing) -> pl.DataFrame:
    def words(name: str, codes: np.ndarray, kind: type[Cell] | type[Record]) -> pl.Series:
        spelled = [state.word for state in kind]
        return pl.Series(name, spelled, dtype=pl.Enum(spelled)).gather(codes.astype(np.uint32))

    records = words(sheet_headers(standing)[1], standing.records, Record)
    cells = (words(name, standing.states[:, j], Cell) for j, name in enumerate(standing.names))
    return pl.DataFrame([standing.ids, records, *cells])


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


def restart(standing: Standing, rows: np.ndarray, hide: np.ndarray | None, seed: int) -> Started:
    """The start of a campaign on some of the rows as they are now, with the cells `hide` hidden."""
    settings = standing.settings
    X = standing.X[rows] if hide is None else np.where(hide, np.nan, standing.X[rows])
    frame = pl.DataFrame(
        [
            *(standing.cells(name).gather(rows) for name in (settings.id_column, settings.target)),
            *(
                as_cells(column, values)
                for column, values in zip(standing.columns, X.T, strict=True)
            ),
        ]
    )
    gone = standing.start.left_out
    settings = replace(
        settings,
        generated_ids=False,
        schema=settings.schema.without(gone),
        show=(),
        budget=None,
        seed=seed,
    )
    return Started(
        settings, Source.of(frame), Container("polars"), tuple(standing.columns), {}, None, 0
    )
