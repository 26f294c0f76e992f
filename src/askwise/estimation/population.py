"""Which records an estimate describes, and what it assumes about them."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from askwise.design import Basis, Design, State
from askwise.design.regression import LEAST_RESPONSE
from askwise.errors import AskwiseError
from askwise.estimation.estimand import Estimand
from askwise.estimation.result import Counts
from askwise.estimation.sample import Sample
from askwise.estimation.solving import MIN_PER_TERM
from askwise.estimation.variables import Study
from askwise.notices import Option
from askwise.text import counted, listed

if TYPE_CHECKING:
    from askwise.campaign import Campaign

_NEGLIGIBLE_SHARE = 0.02  # a few outliers get a low response probability by extrapolation


@dataclass(frozen=True)
class Population:
    """The records that have, or could have been asked for, every value that an estimate needs.

    Attributes:
        sample: Their two phases.
        rows: Mask of them among the rows of the campaign's state.
        design: The design, for all the rows of the state.
        counts: How many there are, and how many were completed.
        notes: Who is left out, and what is assumed about non-response.
        can_rake: False if some answers were "does not apply". Phase one then holds records that
            are outside the population, and does not tell which.
    """

    sample: Sample
    rows: np.ndarray
    design: Design
    counts: Counts
    notes: list[str]
    can_rake: bool

    @classmethod
    def of(
        cls, campaign: "Campaign", state: State, estimand: Estimand, by: str | None, partial: bool
    ) -> Self:
        study = Study.of(state, lambda name: campaign.column(name).gather(state.rows), estimand, by)
        whole, notes = study.sample, []
        names = [variable.name for variable in whole.variables]
        unlabelled = int((campaign.dispositions != "withdrawn").sum()) - len(whole)

        # As in any regression, a record that lacks a value for good is left out.
        inapplicable = study.design.observed & study.answerable & ~whole.observed
        rows = study.answerable & ~inapplicable
        lacking = np.isnan(whole.values[~rows]).any(axis=0)
        left_out = len(whole) - int(rows.sum())
        if unlabelled and state.target_name in names:
            lacking[names.index(state.target_name)] = True
            left_out, unlabelled = left_out + unlabelled, 0
        if left_out:
            notes.append(
                f"Left out: {counted(left_out, 'record')} with a gap in "
                f"{listed(np.array(names)[lacking].tolist())} that does not apply or cannot be "
                "bought."
            )

        no_chance = rows & (whole.probability == 0)
        silent = _silent(rows & ~no_chance, study)
        rows &= ~no_chance & ~silent
        if not whole.observed[rows].any():
            raise AskwiseError(
                " ".join([f"No record has all of {listed(names)} yet.", *notes]),
                code="too-few-answers",
            )
        causes = {
            "no draw included them": int(no_chance.sum()),
            "hardly any record like them has answered": int(silent.sum()),
            "they have no label": unlabelled,
        }
        if any(causes.values()):
            notes.append(_without_a_chance(causes, int(rows.sum()), partial))

        sample = whole.take(rows)
        asked = study.design.selected[rows] & sample.gaps.any(axis=1)
        counts = Counts(
            records=len(sample),
            completed=int(sample.observed.sum()),
            certain=int((study.design.certain[rows] & sample.observed).sum()),
            asked=int(asked.sum()),
            answered=int((asked & sample.observed).sum()),
            groups=sample.n_groups if sample.n_groups < len(sample) else None,
        )
        if (study.design.basis[rows] == Basis.ESTIMATED).any():
            notes.append(
                "Some records were completed without a draw after others had been drawn, so the "
                "weights of those drawn are in part estimated."
            )
        notes = [*_assumptions(counts), *notes]
        return cls(sample, rows, study.design, counts, notes, not inapplicable.any())


def _silent(rows: np.ndarray, study: Study) -> np.ndarray:
    """Mask of a sizeable part of `rows` that does not answer, such as a whole site."""
    silent = rows & (study.design.response <= LEAST_RESPONSE) & ~study.design.certain
    answers = np.count_nonzero(silent & study.sample.observed)
    counts = silent.sum() > _NEGLIGIBLE_SHARE * rows.sum() and answers < MIN_PER_TERM
    return np.asarray(silent & counts)


def _without_a_chance(causes: dict[str, int], others: int, partial: bool) -> str:
    """What to say of records that the sample cannot stand for. Unless `partial`, it is an error."""
    why = " or ".join(cause for cause, count in causes.items() if count)
    problem = f"{counted(sum(causes.values()), 'record')} had no chance of being completed: {why}."
    if not partial:
        raise AskwiseError(
            f"{problem} No weights can make the others stand for them. It takes answers to a round "
            "that is drawn from all records.",
            Option(f"To estimate for the other {others:,} only", "partial", True),
            code="no-chance",
        )
    return f"{problem} The estimates describe only the other {others:,}, who may be unlike them."


def _assumptions(counts: Counts) -> list[str]:
    notes = []
    if counts.answered < counts.asked:
        notes.append(
            f"{counts.answered:,} of the {counts.asked:,} records asked gave the values needed. "
            "The estimates assume that response depends only on the target and the columns known "
            "beforehand (missing at random), and not on the missing values themselves."
        )
    elif counts.asked:
        notes.append("Every record asked gave the values needed, so non-response plays no part.")
    if 0 < counts.certain < counts.completed:
        notes.append(
            f"The certainty stratum holds {counted(counts.certain, 'completed record')} that no "
            "draw left to chance."
        )
    if counts.groups is not None:
        notes.append(f"The intervals allow for correlation within {counts.groups:,} groups.")
    return notes
