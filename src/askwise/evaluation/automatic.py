"""A campaign that runs by itself against a function that fetches answers."""

from collections.abc import Callable, Mapping, Sized
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import polars as pl

from askwise.campaign import Campaign, Plan
from askwise.campaign.campaign import RUN_ROUND
from askwise.data import to_polars
from askwise.data.costs import amount
from askwise.errors import AskwiseError
from askwise.evaluation.advice import Advice, advise
from askwise.evaluation.stopping import NextRound
from askwise.files import as_table, is_file, write_table
from askwise.text import listed, money

_ROUNDS = 5  # a budget is spread over this many rounds or more, so that the advice can stop it
_FEWEST_RECORDS = 30  # in a round, since fewer tell the advice nothing


@dataclass(frozen=True)
class Run:
    """What one call of `Campaign.run` did.

    Attributes:
        rounds: How many rounds it completed.
        spent: What they cost.
        reason: Why it stopped.
        advice: The advice at that point.
    """

    rounds: int
    spent: float
    reason: str
    advice: Advice


def run_rounds(
    campaign: Campaign,
    vendor: Callable[[Any], Any],
    budget: float | None,
    *,
    planning: Mapping[str, Any],
    recording: Mapping[str, Any],
    advising: Mapping[str, Any],
) -> Run:
    """The loop of `Campaign.run`. The mappings are options of `plan`, `record` and `advise`."""
    limit = None if budget is None else amount(budget, "The budget")
    before, rounds = campaign.status().spent, 0
    if unfinished := _unfinished(campaign):
        _complete(campaign, unfinished, vendor, recording)
        rounds += 1
    while True:
        advice, status = advise(campaign, rows=planning["rows"], **advising), campaign.status()
        reason = advice.reason
        if advice.stops or advice.next_round is None:
            break
        left = None if limit is None else max(0.0, limit - status.spent - status.committed)
        plan = _plan(campaign, advice.next_round, limit, left, planning)
        if not plan:
            reason = plan.note
            if limit is not None:
                reason += f" {money(status.spent)} of {money(limit)} is spent."
            break
        campaign.attachments[RUN_ROUND] = plan.number
        _save(campaign)
        _complete(campaign, plan, vendor, recording)
        rounds += 1
    return Run(rounds, round(status.spent - before, 10), reason, advice)


def _unfinished(campaign: Campaign) -> Plan | None:
    """The round in which an earlier run failed. Other sheets that are out are not the vendor's."""
    number = campaign.attachments.get(RUN_ROUND)
    if any(sheet.round == number for sheet in campaign.status().sheets):
        return campaign.plans[number - 1]  # type: ignore[operator]
    return None


def _plan(
    campaign: Campaign,
    advised: NextRound,
    limit: float | None,
    left: float | None,
    options: Mapping[str, Any],
) -> Plan:
    """A round of the advised size, or of a share of the budget if that is less."""
    rows = options["rows"] or advised.records
    if limit is not None and advised.cost and not options["rows"]:
        share = int(limit / _ROUNDS / advised.cost * advised.records)
        rows = min(rows, max(share, _FEWEST_RECORDS))
    return campaign.plan(**{**options, "rows": rows, "budget": left})


def _complete(
    campaign: Campaign, plan: Plan, vendor: Callable[[Any], Any], options: Mapping[str, Any]
) -> None:
    """Ask the vendor, unless its answers are in already, and take the rest as no hits."""
    answers = None
    if not campaign.status().rounds[plan.number - 1].tried:
        answers = vendor(plan.questions)
        if answers is None:
            raise AskwiseError("The vendor returned None. It must return a table of answers.")
    try:
        if answers is not None and not _is_empty(answers):
            _refuse_returned_questions(campaign, plan, answers)
            campaign.record(answers, round=plan.number, **options)
        campaign.close(plan.number, no_hit=True)
        campaign.attachments[RUN_ROUND] = None
        _save(campaign)
    except AskwiseError as error:
        if answers is not None:
            _keep(answers, error, campaign, plan.number)
        raise


def _is_empty(answers: Any) -> bool:
    """A table that is built from a list of hits has not even columns if there is none."""
    return not is_file(answers) and isinstance(answers, Sized) and not len(answers)


def _refuse_returned_questions(campaign: Campaign, plan: Plan, answers: Any) -> None:
    """A vendor that builds on the frame of questions may leave its True and False in place."""
    if is_file(answers):
        return
    given, asked = to_polars(answers), to_polars(plan.questions)
    kinds = {column.name: column.kind for column in campaign.evidence().encoder.columns}
    unchanged = [
        name
        for name in plan.columns
        if given.schema.get(name) == pl.Boolean
        and kinds[name] != "boolean"
        and given[name].sort().equals(asked[name].sort())
    ]
    if unchanged:
        raise AskwiseError(
            f"In {listed(unchanged)} the vendor returned the questions' True and False in place of "
            "answers. Replace those columns, or leave them out."
        )


def _keep(answers: Any, error: AskwiseError, campaign: Campaign, number: int) -> None:
    """Answers that were paid for must outlast the error that kept them out."""
    error.answers = answers  # type: ignore[attr-defined]
    where, path = "this error's `answers`", campaign.path
    if path is not None and not is_file(answers):
        kept = path.with_name(f"{path.stem}-round{number}-answers.csv")
        with suppress(AskwiseError, OSError):  # which must not take the place of `error`
            write_table(as_table(answers, "the answers", campaign.settings.id_column).frame, kept)
            where += f" and in {kept}"
    error.add_note(
        f"The vendor's answers are in {where}. Record them for round {number} before you run "
        "again, or else the vendor is asked again."
    )


def _save(campaign: Campaign) -> None:
    if campaign.path is not None:
        campaign.save(campaign.path)
