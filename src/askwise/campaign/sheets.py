"""What goes on a plan's fill-in sheets.

A sheet leaves the study, so it holds no target, no score and nothing of any other record.
"""

import numpy as np
import polars as pl

from askwise.campaign.events import Planned
from askwise.campaign.rendering import as_words
from askwise.campaign.round_state import RoundState
from askwise.campaign.state import CampaignState
from askwise.campaign.vocabulary import (
    NOT_A_QUESTION,
    RESERVE,
    Cell,
    Record,
    Vocabulary,
    sheet_columns,
)
from askwise.data import Column, Variable
from askwise.data.ids import check_keys
from askwise.errors import AskwiseError
from askwise.files import Question, Sheet
from askwise.files.cells import code_text

SHARED_BY = 5  # people who must have a value before a drop-down offers it, unless it is declared


def build_sheets(state: CampaignState, plan: Planned) -> list[Sheet]:
    """The plan's sheets, with the questions that have had no reply so far."""
    round_ = state.round_of(plan)
    if round_ is None:
        raise AskwiseError(f"Plan {plan.number} was undone, so it has no sheets. Plan again.")
    questions = state.pending(round_)
    if plan.with_reserves:
        free = (state.states[plan.rows] != Cell.PENDING).all(axis=1) & ~round_.taken
        questions |= round_.waiting & np.isnan(state.X[plan.rows]) & free[:, None]
    return [
        _sheet(state, round_, questions & (round_.sheet == number)[:, None], number)
        for number in range(plan.sheets)
    ]


def _sheet(state: CampaignState, round_: RoundState, questions: np.ndarray, number: int) -> Sheet:
    """`questions` is a mask of shape (n_planned, n_features)."""
    plan, settings = round_.plan, state.settings
    codebook, words = settings.schema.codebook, Vocabulary(settings.words)
    slots, asked = np.flatnonzero(questions.any(axis=1)), np.flatnonzero(questions.any(axis=0))
    rows, added = plan.rows[slots], sheet_columns(state.table_columns)
    columns = [
        state.id_texts.gather(rows),
        check_keys(state.start.fingerprint, plan.number, rows).alias(added.check),
        *(_shown(state.cells(name).gather(rows), codebook[name]) for name in settings.show),
        pl.Series(added.status, [None, RESERVE]).gather((~round_.taken[slots]).astype(int)),
    ]
    for j in asked:
        # A value in a cell that the plan asked would come back looking like a reply to pay for.
        shown = np.where(plan.questions[slots, j], np.nan, state.X[rows, j])
        known = as_words(state.columns[j], shown, state.start.decimal)
        known = known.replace(_labels(state.columns[j])).fill_null(NOT_A_QUESTION)
        columns.append(known.set(pl.Series(questions[slots, j]), None))
    columns.append(pl.Series(added.comments, [None] * len(rows), pl.String))
    part = f", sheet {number + 1} of {plan.sheets}" if plan.sheets > 1 else ""
    if plan.sheet_names:
        part = f", {plan.sheet_names[number]}"
    return Sheet(
        cells=pl.DataFrame(columns),
        id_column=settings.id_column,
        status_column=added.status,
        questions=tuple(_question(state, j) for j in asked.tolist()),
        status_words=words.status_help,
        cell_words=words.cell_help,
        title=f"Round {plan.number}{part}",
        reserve_status=RESERVE,
        csv_style=state.start.csv_style,
        comments_column=added.comments,
    )


def _question(state: CampaignState, j: int) -> Question:
    column, schema = state.columns[j], state.settings.schema
    name, kind, variable = column.name, column.kind, schema.codebook[column.name]
    if kind == "empty":
        kind = "text" if name in schema.categorical else variable.kind or kind
    limited = schema.has_range(name) if kind == "numeric" else name in schema.ranges
    limits = schema.limits(name) if limited else None
    if limits is None and (variable.low, variable.high) != (None, None):
        low, high = variable.low, variable.high
        limits = -np.inf if low is None else low, np.inf if high is None else high
    choices = {
        code: label for code, label in variable.choices.items() if code not in column.missing
    }
    if state.declares_free_text(name):
        choices = {}
    labels, notes = _labels(column), [state.settings.notes.get(name, "")]
    if kind == "text" and choices:
        levels = [labels.get(code, code) for code in choices]
    else:
        levels = [labels.get(level, level) for level in _common_levels(state, j)]
    if not labels:
        notes.append("; ".join(f"{c} = {label}" for c, label in choices.items() if c != label))
    if column.sign == "%":
        notes.append("Type the % sign too, as in 70%")
    label = variable.label
    if variable.unit and variable.unit not in label:
        label = f"{label} ({variable.unit})".strip()
    note = ". ".join(filter(None, notes))
    return Question(name, kind, tuple(levels), note, limits, label, column.missing)


def _common_levels(state: CampaignState, j: int) -> list[str]:
    """The categories that are too common to say anything about one person."""
    values, levels = state.X[:, j], state.columns[j].levels
    if not levels:
        return []
    known = ~np.isnan(values) & (state.records != Record.WITHDRAWN)
    pairs = np.unique(state.groups[known] * len(levels) + values[known].astype(np.int64))
    people = np.bincount(pairs % len(levels), minlength=len(levels))
    return sorted((levels[code] for code in np.flatnonzero(people >= SHARED_BY)), key=str.casefold)


def _labels(column: Column) -> dict[str, str]:
    """The label of each category's code, where a merge can tell the labels apart."""
    return dict(zip(column.levels, column.labels, strict=False))


def _shown(cells: pl.Series, variable: Variable) -> pl.Series:
    return code_text(cells).replace(variable.choices if variable.kind == "text" else {})
