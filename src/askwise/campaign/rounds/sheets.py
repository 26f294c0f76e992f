"""What goes on a plan's fill-in sheets. The target and the scores never do."""

import numpy as np
import polars as pl

from askwise.campaign.history.events import Planned
from askwise.campaign.ids import check_keys
from askwise.campaign.intake.headers import sheet_headers
from askwise.campaign.state.rendering import as_words
from askwise.campaign.state.standing import Standing
from askwise.campaign.state.tally import Tally
from askwise.campaign.states import CELL_HELP, NOT_A_QUESTION, RESERVE, STATUS_HELP, Cell
from askwise.errors import AskwiseError
from askwise.files import Question, Sheet
from askwise.table import Column


def build_sheets(standing: Standing, plan: Planned) -> list[Sheet]:
    tally = next((t for t in standing.rounds if t.plan is plan), None)
    if tally is None:
        raise AskwiseError(f"Plan {plan.number} was undone, so it has no sheets. Plan again.")
    questions = standing.pending(tally)
    if plan.with_reserves:
        free = (standing.states[plan.rows] != Cell.PENDING).all(axis=1) & ~tally.taken
        questions |= tally.waiting & np.isnan(standing.X[plan.rows]) & free[:, None]
    return [
        _sheet(standing, tally, questions & (tally.sheet == number)[:, None], number)
        for number in range(plan.sheets)
    ]


def _sheet(standing: Standing, tally: Tally, questions: np.ndarray, number: int) -> Sheet:
    plan, settings = tally.plan, standing.settings
    slots, asked = np.flatnonzero(questions.any(axis=1)), np.flatnonzero(questions.any(axis=0))
    rows, (check, status) = plan.rows[slots], sheet_headers(standing)
    columns = [
        standing.id_texts.gather(rows),
        check_keys(standing.start.fingerprint, plan.number, rows).alias(check),
        *(standing.cells(name).gather(rows).cast(pl.String) for name in settings.show),
        pl.Series(status, [None, RESERVE]).gather((~tally.taken[slots]).astype(int)),
    ]
    for j in asked:
        # A value in a cell that the plan asked would come back looking like a reply to pay for.
        shown = np.where(plan.questions[slots, j], np.nan, standing.X[rows, j])
        known = as_words(standing.columns[j], shown, standing.start.decimal)
        columns.append(known.fill_null(NOT_A_QUESTION).set(pl.Series(questions[slots, j]), None))
    part = f", sheet {number + 1} of {plan.sheets}" if plan.sheets > 1 else ""
    return Sheet(
        cells=pl.DataFrame(columns),
        id_column=settings.id_column,
        status_column=status,
        questions=tuple(_question(standing, standing.columns[j]) for j in asked),
        status_words=STATUS_HELP,
        cell_words=CELL_HELP,
        title=f"Round {plan.number}{part}",
        reserve_status=RESERVE,
        csv_style=standing.start.csv_style,
    )


def _question(standing: Standing, column: Column) -> Question:
    name, schema = column.name, standing.settings.schema
    kind = "text" if column.kind == "empty" and name in schema.categorical else column.kind
    limited = schema.has_range(name) if kind == "numeric" else name in schema.ranges
    ends = schema.limits(name) if limited else None
    levels = tuple(sorted(column.levels, key=str.casefold))
    return Question(name, kind, levels, standing.settings.notes.get(name, ""), ends)
