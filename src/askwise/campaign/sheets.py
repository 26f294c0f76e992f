"""What goes on a plan's fill-in sheets. The target and the scores never do."""

import numpy as np
import polars as pl

from askwise.campaign.events import Planned
from askwise.campaign.merge.headers import sheet_headers
from askwise.campaign.rendering import as_words
from askwise.campaign.round_state import RoundState
from askwise.campaign.state import CampaignState
from askwise.campaign.vocabulary import CELL_HELP, NOT_A_QUESTION, RESERVE, STATUS_HELP, Cell
from askwise.data import Column
from askwise.data.ids import check_keys
from askwise.errors import AskwiseError
from askwise.files import Question, Sheet


def build_sheets(state: CampaignState, plan: Planned) -> list[Sheet]:
    tally = next((t for t in state.rounds if t.plan is plan), None)
    if tally is None:
        raise AskwiseError(f"Plan {plan.number} was undone, so it has no sheets. Plan again.")
    questions = state.pending(tally)
    if plan.with_reserves:
        free = (state.states[plan.rows] != Cell.PENDING).all(axis=1) & ~tally.taken
        questions |= tally.waiting & np.isnan(state.X[plan.rows]) & free[:, None]
    return [
        _sheet(state, tally, questions & (tally.sheet == number)[:, None], number)
        for number in range(plan.sheets)
    ]


def _sheet(state: CampaignState, tally: RoundState, questions: np.ndarray, number: int) -> Sheet:
    plan, settings = tally.plan, state.settings
    slots, asked = np.flatnonzero(questions.any(axis=1)), np.flatnonzero(questions.any(axis=0))
    rows, (check, status) = plan.rows[slots], sheet_headers(state)
    columns = [
        state.id_texts.gather(rows),
        check_keys(state.start.fingerprint, plan.number, rows).alias(check),
        *(state.cells(name).gather(rows).cast(pl.String) for name in settings.show),
        pl.Series(status, [None, RESERVE]).gather((~tally.taken[slots]).astype(int)),
    ]
    for j in asked:
        # A value in a cell that the plan asked would come back looking like a reply to pay for.
        shown = np.where(plan.questions[slots, j], np.nan, state.X[rows, j])
        known = as_words(state.columns[j], shown, state.start.decimal)
        columns.append(known.fill_null(NOT_A_QUESTION).set(pl.Series(questions[slots, j]), None))
    part = f", sheet {number + 1} of {plan.sheets}" if plan.sheets > 1 else ""
    return Sheet(
        cells=pl.DataFrame(columns),
        id_column=settings.id_column,
        status_column=status,
        questions=tuple(_question(state, state.columns[j]) for j in asked),
        status_words=STATUS_HELP,
        cell_words=CELL_HELP,
        title=f"Round {plan.number}{part}",
        reserve_status=RESERVE,
        csv_style=state.start.csv_style,
    )


def _question(state: CampaignState, column: Column) -> Question:
    name, schema = column.name, state.settings.schema
    kind = "text" if column.kind == "empty" and name in schema.categorical else column.kind
    limited = schema.has_range(name) if kind == "numeric" else name in schema.ranges
    ends = schema.limits(name) if limited else None
    levels = tuple(sorted(column.levels, key=str.casefold))
    return Question(name, kind, levels, state.settings.notes.get(name, ""), ends)
