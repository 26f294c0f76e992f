"""Work on a saved campaign, which every front end shares."""

import os
import shutil
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import reduce
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from askwise.campaign.campaign import Campaign
from askwise.campaign.merge import Receipt, Refresh
from askwise.campaign.plan import Plan
from askwise.campaign.status import Status
from askwise.campaign.store import StaleCampaignError
from askwise.errors import AskwiseError
from askwise.files import (
    SHEET_FORMATS,
    Sheet,
    check_output,
    find_format,
    read,
    replacing,
    staged_sheet,
)
from askwise.notices import Notice, Option, receiving, report

if TYPE_CHECKING:
    from askwise.estimation import Forecast
    from askwise.evaluation import Advice

Result = TypeVar("Result")
_RETRIES = 10


@dataclass(frozen=True)
class NextStep:
    """What to do next.

    Attributes:
        command: The step.
        output: A free name for the sheet or the model, beside the campaign.
        rows: For a plan without advice: the size of the last round, or a small first one.
    """

    command: Literal["merge", "plan", "train"]
    output: Path | None = None
    rows: int | None = None


def advised(advice: "Advice | None", precision: "Forecast | None") -> tuple[bool, int | None]:
    """Whether to stop, and the next round's size if one is named. An estimate's forecast leads."""
    if precision:
        return precision.rows_needed == 0, precision.rows_needed or precision.rows
    if advice is None:
        return False, None
    return advice.stops, advice.next_round.records if advice.next_round else None


class CampaignFile:
    """A campaign file that other programs may be changing at the same time.

    Each method loads the campaign, changes it and saves it: all or nothing.

    Example:
        >>> table = {"id": [1, 2, 3], "lab": [None, 4.5, None], "ill": ["no", "yes", "no"]}
        >>> Campaign(table, "ill", "id").save("shared.askwise")
        >>> study = CampaignFile("shared.askwise")
        >>> plan, sheets = study.plan("calls.csv", rows=2, strategy="random")
        >>> study.merge([{"id": plan.ids, "lab": [3.1, 2.2]}]).answered
        2
    """

    def __init__(self, path: str | os.PathLike[str], n_jobs: int | None = None) -> None:
        self.path, self.n_jobs = Path(path), n_jobs

    def load(self) -> Campaign:
        return Campaign.load(self.path, self.n_jobs)

    def update(self, change: Callable[[Campaign], Result], dry_run: bool = False) -> Result:
        """Load, change and save. If someone else saved in between, start again from their save."""
        for _ in range(_RETRIES):
            try:
                return self._attempt(change, dry_run)
            except StaleCampaignError:
                continue
        return self._attempt(change, dry_run)

    def plan(
        self, output: str | os.PathLike[str], force: bool = False, **options: Any
    ) -> tuple[Plan, dict[Path, Sheet]]:
        """Plan a round with the options of `Campaign.plan`, save it, and write its sheets.

        It is not tried again after someone else's save, which may be a plan of the same round.

        Returns:
            The plan, and the sheets by the paths that they were written to.
        """
        find_format(output, SHEET_FORMATS)
        campaign = self.load()
        plan = campaign.plan(**options)
        return plan, self._publish(plan, output, force, save=lambda: campaign.save(self.path))

    def reprint(
        self, number: int, output: str | os.PathLike[str], force: bool = False
    ) -> tuple[Plan, dict[Path, Sheet]]:
        """Write the sheets of an earlier round again, with the questions that have had no reply."""
        find_format(output, SHEET_FORMATS)
        plans = self.load().plans
        if not 1 <= number <= len(plans):
            raise AskwiseError(f"There is no round {number}: the campaign has {len(plans)}.")
        sheets = self._publish(plans[number - 1], output, force, save=lambda: None)
        if not sheets:
            raise AskwiseError(
                f"Round {number} is answered or closed, so it has nothing to reprint."
            )
        return plans[number - 1], sheets

    def merge(
        self,
        answers: Sequence[Any],
        *,
        close: bool = False,
        round: int | None = None,
        dry_run: bool = False,
        **options: Any,
    ) -> Receipt:
        """Take in several tables of answers with the options of `Campaign.record`: all or none.

        With no table and `close`, it closes the sheets of `round`, or all of them.
        """
        if not answers and not close:
            raise AskwiseError(
                "Name the file of answers.", Option("To stop waiting for it", "close", True)
            )

        def change(campaign: Campaign) -> Receipt:
            if not answers:
                return campaign.close(round)
            receipts = (campaign.record(a, close=close, round=round, **options) for a in answers)
            if not close or len(answers) == 1:
                return reduce(Receipt.then, receipts)
            # One file closes a sheet, and the next may answer the records that this set free.
            held = ~campaign.plannable
            receipt = reduce(Receipt.then, receipts)
            return replace(receipt, reopened=int(campaign.plannable[held].sum()))

        return self.update(change, dry_run)

    def refresh(
        self,
        table: str | os.PathLike[str],
        reading: Mapping[str, Any] | None = None,
        *,
        dry_run: bool = False,
        **options: Any,
    ) -> Refresh:
        """Take in a newer export, which is read as the first was unless `reading` differs."""

        def change(campaign: Campaign) -> Refresh:
            newer = read(table, **{**campaign.settings.reading, **(reading or {})})
            return campaign.refresh(newer, **options)

        return self.update(change, dry_run)

    def amend(self, **terms: Any) -> str:
        """As `Campaign.amend`."""
        return self.update(lambda campaign: campaign.amend(**terms))

    def undo(self, fingerprint: str | None = None) -> str:
        """Take back the last step, but never one that someone else has made meanwhile.

        Args:
            fingerprint: That of the campaign when the user chose to undo. It must still hold.
        """
        campaign = self.load()
        if fingerprint not in (None, campaign.fingerprint):
            raise StaleCampaignError(
                "The campaign has changed meanwhile, so nothing was undone.", code="stale-campaign"
            )
        undone = campaign.undo()
        campaign.save(self.path)
        return undone

    def forget(self, ids: Any) -> int:
        """As `Campaign.forget`."""
        return self.update(lambda campaign: campaign.forget(ids))

    def next_step(self, status: Status, stop: bool = False) -> NextStep:
        """The step that follows from a status. `stop` is whether the advice is to buy no more."""
        if status.sheets:
            return NextStep("merge")
        if stop or not status.plannable or (status.remaining is not None and status.remaining <= 0):
            return NextStep("train", self.path.with_suffix(".model"))
        sheets = (self.path.with_name(f"round{n}.xlsx") for n in count(len(status.rounds) + 1))
        free = next(sheet for sheet in sheets if not sheet.exists())
        rows = status.rounds[-1].planned if status.rounds else max(20, status.rows // 40)
        return NextStep("plan", free, min(rows, status.plannable))

    def _attempt(self, change: Callable[[Campaign], Result], dry_run: bool) -> Result:
        """Notices are passed on only after the save, so that a second attempt repeats none."""
        campaign = self.load()
        notices: list[Notice] = []
        with receiving(notices.append):
            result = change(campaign)
        if not dry_run:
            campaign.save(self.path)
        for notice in notices:
            report(notice)
        return result

    def _publish(
        self, plan: Plan, output: str | os.PathLike[str], force: bool, save: Callable[[], None]
    ) -> dict[Path, Sheet]:
        """A plan is saved only if its sheets can be written, and they appear only once it is."""
        placed = zip(plan.paths(output), plan.sheets(), strict=True) if len(plan) else ()
        sheets = {path: sheet for path, sheet in placed if sheet.cells.height}
        with ExitStack() as staged:
            for path, sheet in sheets.items():
                check_output(path, force=force, inputs=[self.path])
                _try_replacing(path)
                staged.enter_context(staged_sheet(sheet, path))
            save()
            saved = staged.pop_all()
        try:
            saved.close()
        except AskwiseError as error:
            raise AskwiseError(
                f"{error.notice.message} Round {plan.number} is saved.",
                Option("To write its sheets", "reprint", plan.number, command="plan"),
                code=error.notice.code,
            ) from error
        return sheets


def _try_replacing(path: Path) -> None:
    """Replace an old sheet by a copy of itself, which fails while Excel has it open."""
    if path.exists():
        with replacing(path) as copy:
            shutil.copy2(path, copy)
