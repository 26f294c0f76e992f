"""The tables that a campaign hands out. An export leaves withdrawn records out."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from askwise.campaign.arrays import complete_rows
from askwise.campaign.container import Container
from askwise.campaign.events import Outcomes, Started
from askwise.campaign.rendering import as_cells, as_words, spliced
from askwise.campaign.source import Source
from askwise.campaign.state import CampaignState
from askwise.campaign.vocabulary import Cell, Record, sheet_columns
from askwise.data import WEIGHT_COLUMN, Codebook, Variable, require_names
from askwise.data.parsing import at_limit
from askwise.design import Design, State, training_weights
from askwise.design.regression import LEAST_RESPONSE
from askwise.files.cells import code_text
from askwise.notices import Option, notify
from askwise.progress import track
from askwise.text import counted, listed

STATUS_COLUMN, COMMENTS_COLUMN = "askwise_status", "askwise_comments"
DESIGN_COLUMNS = {
    "probability": "askwise_probability",
    "weight": "askwise_design_weight",
    "round": "askwise_round",
}
_OWN_COLUMNS = {WEIGHT_COLUMN, STATUS_COLUMN, COMMENTS_COLUMN, *DESIGN_COLUMNS.values()}


def current(state: CampaignState) -> pl.DataFrame:
    """The table now. Generated IDs are in a file's table; in Python they are the positions."""
    names = state.table_columns
    if state.settings.generated_ids and state.start.container.kind != "file":
        names.remove(state.settings.id_column)
    return pl.DataFrame([state.cells(name) for name in track(names, "Building the table")])


def plain(state: CampaignState, design: pl.DataFrame | None = None) -> pl.DataFrame:
    """The table with each record's disposition and comments, and the columns of a `design`."""
    added = [dispositions(state).cast(pl.String).alias(STATUS_COLUMN)]
    if state.comments:
        comments = pl.Series(["; ".join(texts) for texts in state.comments.values()])
        blank = pl.Series(COMMENTS_COLUMN, dtype=pl.String).clear(len(state.X))
        added.append(spliced(blank, np.array(list(state.comments)), comments))
    table = current(state)
    frame = table.drop(_OWN_COLUMNS.intersection(table.columns)).with_columns(added)
    frame = frame.filter(~state.withdrawn)
    if design is None:
        return frame
    return frame.with_columns(design[name].alias(own) for name, own in DESIGN_COLUMNS.items())


def for_training(state: CampaignState, evidence: State) -> pl.DataFrame:
    """Every row as it was at first, then those of some weight as they are now, tied by their IDs.

    Ignored and shown columns stay behind, since they may give the label away.
    """
    settings = state.settings
    wanted = {settings.id_column, settings.target, settings.group, *state.names}
    names = [name for name in state.table_columns if name in wanted]
    weights = training_weights(evidence)
    first, again = np.flatnonzero(~state.withdrawn), evidence.rows[weights > 0]
    rows = np.concatenate([first, again])
    # Codes such as -99 go too, so that a gap looks the same in both parts.
    gaps = np.vstack([state.gaps_first[first], np.isnan(state.X[again])])
    columns = []
    for name in track(names, "Building the table"):
        if name in state.names:
            j = state.names.index(name)
            known = pl.Series(rows).set(pl.Series(gaps[:, j]), None)
            columns.append(_without_limits(state, j).gather(known))
        else:
            columns.append(state.cells(name).gather(rows))
    weight = np.append(state.labelled[first], weights[weights > 0])
    return pl.DataFrame([*columns, pl.Series(WEIGHT_COLUMN, weight)])


def _without_limits(state: CampaignState, j: int) -> pl.Series:
    """One feature's cells, with "<0.5" as 0.5, which another program can learn from."""
    column, cells = state.columns[j], state.cells(state.names[j], verbatim=False)
    if column.kind != "numeric" or cells.dtype != pl.String:
        return cells
    rows = at_limit(cells).arg_true().to_numpy()
    return spliced(cells, rows, as_words(column, state.X[rows, j], state.start.decimal))


def answers(state: CampaignState) -> pl.DataFrame:
    """The IDs and the values that merges brought, in the rows and columns that have any."""
    answered = (state.states == Cell.ANSWERED) & ~state.withdrawn[:, None]
    rows = np.flatnonzero(answered.any(axis=1))
    columns = [
        state.cells(state.names[j]).gather(pl.Series(rows).set(pl.Series(~answered[rows, j]), None))
        for j in np.flatnonzero(answered.any(axis=0))
    ]
    return pl.DataFrame([state.ids.gather(rows), *columns])


def codebook(state: CampaignState) -> Codebook:
    """The study's codebook, in which every column of categories or classes is declared as such."""
    given = state.settings.schema.codebook
    if state.withdrawn.any():
        given = replace(given, variables={n: _without_withdrawn(state, n) for n in given.variables})
    names = [column.name for column in state.columns if column.kind == "text"]
    if not state.target.numeric:
        names.append(state.settings.target)
    declared = {name: replace(given[name], kind="text") for name in names}
    return replace(given, variables={**given.variables, **declared})


def _without_withdrawn(state: CampaignState, name: str) -> Variable:
    """A column's description without the value labels that are withdrawn people's own words."""
    variable = state.settings.schema.codebook[name]
    if name not in state.table_columns or not state.declares_free_text(name):
        return variable
    held = set(code_text(state.cells(name).filter(~state.withdrawn)))
    return replace(variable, choices={c: text for c, text in variable.choices.items() if c in held})


def design(state: CampaignState, evidence: State, columns: Sequence[str]) -> pl.DataFrame:
    """Each record's part in the two-phase sample that has `columns`, or all that can be asked."""
    wanted = list(require_names(columns, state.names, "The list of features").values())
    found = evidence.design.of_columns(np.isin(state.names, wanted) if wanted else None)

    def by_row(name: str, values: np.ndarray) -> pl.Series:
        spread = np.zeros(len(state.X), dtype=values.dtype)  # a row without a label had no chance
        spread[evidence.rows] = values
        return pl.Series(name, spread)

    parts = [
        by_row("probability", found.probability),
        by_row("weight", found.weights),
        by_row("round", found.round),
        dispositions(state),
    ]
    ids = state.ids
    if ids.name in {part.name for part in parts}:
        ids = ids.alias(f"{ids.name}_id")
    frame = pl.DataFrame([ids, *parts]).filter(~state.withdrawn)
    _notify_of_uncovered(found, frame.height, state.names)
    return frame


def _notify_of_uncovered(design: Design, n_records: int, names: Sequence[str]) -> None:
    """Other software takes the weights to stand for the whole table, so say where they do not."""
    needed = np.array(names)[design.needed.any(axis=0)].tolist()
    reachable = (design.probability > 0) & (design.response > LEAST_RESPONSE)
    covered = int(np.sum(reachable | design.observed))
    if needed and not design.observed.any():
        fewer = [Option("If the analysis needs only some of them", "columns")] * (len(needed) > 1)
        notify("no-weights", f"Every weight is 0: no record has {listed(needed)} yet.", *fewer)
    elif covered < n_records:
        notify(
            "no-chance",
            f"The weights stand for only {covered:,} of {counted(n_records, 'record')}. The others "
            "were in no draw, have no label, or are of a kind that hardly ever answered.",
        )


def dispositions(state: CampaignState) -> pl.Series:
    """What became of each record: the first of the cases below that holds."""
    tried, replied, answered = np.zeros((3, len(state.X)), dtype=bool)
    for past in state.rounds:
        tried[past.plan.rows] |= past.tried
        replied[past.plan.rows] |= past.replies.any(axis=1)
        answered[past.plan.rows] |= past.answered.any(axis=1)
    answered &= (state.states == Cell.ANSWERED).any(axis=1)  # unless the answers were taken back
    cases = {
        "withdrawn": state.withdrawn,
        "excluded": state.records == Record.EXCLUDED,
        "pending": (state.states == Cell.PENDING).any(axis=1),
        "completed": answered | complete_rows(state),
        "refused": replied & (state.records == Record.ACTIVE),
        "unreachable": tried | (state.records == Record.UNREACHABLE),
        "not sampled": np.ones(len(state.X), dtype=bool),
    }
    return _words("disposition", np.argmax(list(cases.values()), axis=0), list(cases))


def states(state: CampaignState) -> pl.DataFrame:
    """The IDs, each record's state and each feature cell's state."""
    status = sheet_columns(state.table_columns).status
    records = _words(status, state.records, [each.word for each in Record])
    words = [each.word for each in Cell]
    cells = (_words(name, state.states[:, j], words) for j, name in enumerate(state.names))
    return pl.DataFrame([state.ids, records, *cells])


def _words(name: str, codes: np.ndarray, words: list[str]) -> pl.Series:
    return pl.Series(name, words, dtype=pl.Enum(words)).gather(codes.astype(np.uint32))


def restart(state: CampaignState, rows: np.ndarray, hide: np.ndarray | None, seed: int) -> Started:
    """The start of a campaign on some of the rows as they are now, with the cells `hide` hidden."""
    settings = state.settings
    X = state.X[rows] if hide is None else np.where(hide, np.nan, state.X[rows])
    roles = dict.fromkeys([settings.id_column, settings.target, settings.group])
    others = [state.cells(name).gather(rows) for name in roles if name and name not in state.names]
    features = [as_cells(column, X[:, j]) for j, column in enumerate(state.columns)]
    source = Source.of(pl.DataFrame([*others, *features]))
    schema = settings.schema.without(state.start.left_out)
    return Started(
        replace(settings, generated_ids=False, schema=schema, show=(), budget=None, seed=seed),
        source,
        Container("polars"),
        tuple(state.columns),
        left_out={name: why for name, why in state.start.left_out.items() if name in roles},
        decimal=None,
        fingerprint=0,
        values=source.parsed(state.names, X),
        outcomes=Outcomes(state.target, state.y[rows]).without(~state.labelled[rows]),
    )
