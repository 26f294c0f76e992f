"""The campaign: the one object that Python users, the command line and the back-test drive."""

import json
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np

from askwise.campaign import exports, store
from askwise.campaign.amend import amendment
from askwise.campaign.erasure import erased, named_ids
from askwise.campaign.events import (
    Change,
    Entry,
    Forgotten,
    Recorded,
    Refreshed,
    Started,
    Undone,
    in_force,
)
from askwise.campaign.merge import (
    Dialect,
    Merge,
    Receipt,
    Refresh,
    closing,
    count_pending,
    read_answers,
    read_export,
)
from askwise.campaign.plan import Plan
from askwise.campaign.planning import Order, choose
from askwise.campaign.start import begin
from askwise.campaign.state import CampaignState
from askwise.campaign.view import CampaignView, Names
from askwise.data import Schema
from askwise.errors import AskwiseError
from askwise.notices import notify
from askwise.text import money

if TYPE_CHECKING:
    from askwise.evaluation.automatic import Run

RUN_ROUND = "run"  # the attachment that names the round which `run` last asked of the vendor


class Campaign(CampaignView):
    """Rounds of choosing records, asking for their gaps and taking in the answers.

    Args:
        table: A pandas or polars frame, a NumPy array, or the path of a file. It is not changed.
        target: The column to be predicted, by name or position. Rows without a label are kept,
            but not planned.
        id_column: The column that tells records apart. Without one, rows are numbered: from 0 in
            a frame or an array, and from 1 in a file.
        costs: A dict of prices by column, a costs file, `Costs`, or the price of a record (1).
        random_state: The same seed gives the same plans and the same model.
        task: "classification" or "regression". By default the target's values decide.
        group: A column that names the person behind several rows. It is no feature, and a person's
            rows stay in one fold in every estimate.
        schema: A codebook, codes for gaps, valid ranges, and columns to ignore or to read as
            categories.
        ask: The columns that can be asked. By default all features can.
        add_columns: Columns that the table lacks, and that are to be bought.
        show: Columns to print on the sheets, such as a phone number. They are never features.
        notes: A question or a note per column, for the sheets.
        words: The meaning of the study's own words on a sheet: `{"lipemic": "unknown"}`.
        not_applicable: Where a column does not apply: `{"garage_area": {"has_garage": "no"}}`.
        budget: The most that all rounds together may cost.
        charge: Pay per "attempt" or per "answer", whatever `costs` says.
        reading: `read_table`'s options for the table's file, and for its newer exports.
        n_jobs: The threads for planning and fitting. Results do not depend on it.

    Attributes:
        attachments: Plain values that are saved with the campaign but are no part of its history,
            such as the result of a back-test.
        path: The file that it was last loaded from or saved to, or None.

    Example:
        >>> table = {"id": ["a", "b", "c"], "lab": [None, 4.5, None], "ill": ["no", "yes", "no"]}
        >>> campaign = Campaign(table, "ill", "id", costs={"lab": 12})
        >>> plan = campaign.plan(rows=1, strategy="random")
        >>> campaign.record({"id": plan.ids, "lab": [3.1]}).cost
        12.0
        >>> campaign
        <Campaign for 'ill': 3 rows, 2 complete, 0 pending, 1 round, 12 spent>
    """

    path: Path | None = None
    attachments: dict[str, Any]
    _attached: dict[str, str]  # the attachments as the file has them

    def __init__(
        self,
        table: Any,
        target: str | int,
        id_column: str | int | None = None,
        costs: Any = None,
        random_state: Any = 0,
        *,
        task: Literal["classification", "regression"] | None = None,
        group: str | int | None = None,
        schema: Schema | Mapping[str, Any] | None = None,
        ask: Names | None = None,
        add_columns: Names = (),
        show: Names = (),
        notes: Mapping[str, str] | None = None,
        words: Mapping[str, str] | None = None,
        not_applicable: Mapping[str, Mapping[str, Any]] | None = None,
        budget: float | None = None,
        charge: Literal["attempt", "answer"] | None = None,
        reading: Mapping[str, Any] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        state = begin(
            table,
            target,
            id_column,
            costs=costs,
            seed=random_state,
            schema=schema,
            ask=ask,
            add_columns=add_columns,
            show=show,
            notes=notes or {},
            not_applicable=not_applicable or {},
            budget=budget,
            charge=charge,
            reading=reading or {},
            group=group,
            task=task,
            words=words,
        )
        self._open([Entry(state.start)], {}, n_jobs)
        self._derived = state

    def plan(
        self,
        rows: int | None = None,
        budget: float | None = None,
        strategy: Any = None,
        *,
        columns: Names | None = None,
        by: str | None = None,
        where: Mapping[str, Any] | None = None,
        include: Any = (),
        quotas: Mapping[str, Mapping[Any, int]] | None = None,
        split: int = 1,
        reserves: bool = False,
        retry: Names = (),
        seed: int | None = None,
    ) -> Plan:
        """Choose the next records to ask. They are pending until they reply or are closed.

        Args:
            rows: The most records to choose.
            budget: The most that they may cost. The campaign's total budget holds as well.
            strategy: A strategy or its name. By default "surprise", or "precision" after a round of
                that.
            columns: What to ask: a list of columns or bundles, or "auto" to choose by their prices.
                By default, all that a record lacks.
            by: A column, such as the site, with a sheet for each of its values.
            where: Only these records are eligible: `{"site": ["A", "B"]}`.
            include: IDs to ask whatever the strategy says.
            quotas: The number of records for each value of a column: `{"site": {"A": 30}}`.
            split: How many callers share the round, each with a sheet.
            reserves: Put the plan's reserves on the sheets too. They cost only if they reply.
            retry: Also ask again what was "refused", "unknown" or "unreachable".
            seed: For this round, in place of the campaign's.
        """
        order = Order(
            rows=rows,
            budget=budget,
            strategy=strategy,
            columns=columns,
            by=by,
            where=where,
            include=include,
            quotas=quotas,
            split=split,
            reserves=reserves,
            retry=retry,
            seed=seed,
        )
        planned, note = choose(self._with_labels(), order, self.n_jobs)
        if planned.n_chosen:
            self._add(planned)
        return Plan.of(planned, self._current, note)

    def record(
        self,
        answers: Any,
        *,
        ids: Any = None,
        by: str | None = None,
        round: int | None = None,
        close: bool = False,
        dry_run: bool = False,
        overwrite: bool = False,
        keep_known: bool = False,
        mapping: Mapping[str, str | None] | None = None,
        missing: Any = (),
        skip_unknown: bool = False,
        decimal: Literal[".", ","] | None = None,
        date_order: Literal["dmy", "mdy"] | None = None,
    ) -> Receipt:
        """Take in answers: all of them, or none and a `ProblemsError`. It is safe to repeat.

        Args:
            answers: A frame or a file with the ID column, any features, and perhaps `status`.
                A blank cell changes nothing.
            ids: The ID of each row, if `answers` has no ID column.
            by: Who collected them.
            round: The round that they answer, if they have no check keys. By default a record's
                last, unless they repeat answers that were recorded before.
            close: Expect nothing more from these sheets: their blanks can be planned again.
            dry_run: Check and count, but change nothing.
            overwrite: Replace known values that differ, which is otherwise an error. A word such
                as "unknown" then withdraws an answer, and the status "active" an exclusion.
            keep_known: Keep such values as they are, and take the rest.
            mapping: The campaign's column for each of the file's own, or None to leave one out.
            missing: The file's codes for "unknown": a list, or a list per column. A column keeps
                those that were met in it, unless it holds them as values.
            skip_unknown: Leave out the rows whose ID is not in the table.
            decimal: The file's decimal mark, if its numbers could be read two ways.
            date_order: Whether its dates start with the day or the month, likewise.
        """
        spelling = Schema(missing=missing, decimal=decimal, date_order=date_order)
        dialect = Dialect(mapping or {}, spelling)
        by = None if by is None else str(by).strip()
        merge = Merge(ids, by, close, overwrite, skip_unknown, dialect, keep_known, round)
        return self._settle(*read_answers(self._current(), answers, merge), dry_run)

    def close(self, round: int | None = None, *, no_hit: bool = False) -> Receipt:
        """Expect nothing more from the sheets of one round, or from any sheet.

        Args:
            round: The round's number.
            no_hit: Its blanks were looked for and not found. They become "unknown", are charged as
                such and are not planned again. By default they are open again, at no charge.
        """
        state = self._current()
        event = closing(state, round)
        if no_hit:
            event = state.blanks_as_unknown(event)
        return self._settle(event, Receipt.of(event), dry_run=False)

    def refresh(
        self,
        table: Any,
        *,
        overwrite: bool = False,
        keep_known: bool = False,
        dry_run: bool = False,
        mapping: Mapping[str, str | None] | None = None,
        missing: Any = (),
        decimal: Literal[".", ","] | None = None,
        date_order: Literal["dmy", "mdy"] | None = None,
    ) -> Refresh:
        """Take in a newer export of the table: new rows, labels, and cells filled in elsewhere.

        A known value or label that differs is an error, unless `overwrite` or `keep_known` is set.
        The options are those of `record`.
        """
        spelling = Schema(missing=missing, decimal=decimal, date_order=date_order)
        dialect = Dialect(mapping or {}, spelling)
        event, receipt = read_export(
            self._current(), table, overwrite, dialect, keep_known=keep_known
        )
        if receipt.changed:
            self._add(event, keep=not dry_run)
        return receipt

    def amend(
        self,
        *,
        budget: float | None = None,
        costs: Any = None,
        ask: Names | None = None,
        stop_asking: Names = (),
        categorical: Names = (),
        add_columns: Names = (),
        words: Mapping[str, str] | None = None,
    ) -> str:
        """Change the terms from now on, and say what changed. What was spent stays as charged.

        Args:
            budget: The new total budget; infinity lifts it.
            costs: New prices, in place of all the old ones, for the plans still to be made.
            ask: The columns that can be asked.
            stop_asking: Columns to take off those.
            categorical: Columns that hold categories after all, such as 1, 2 and "3 or more".
            add_columns: New columns, to be bought from now on.
            words: More of the study's own words, with their meanings.
        """
        change = amendment(
            self._current(),
            budget=budget,
            costs=costs,
            ask=ask,
            stop_asking=stop_asking,
            categorical=categorical,
            add_columns=add_columns,
            words=words,
        )
        self._add(change)
        return str(change)

    def undo(self) -> str:
        """Take back the last plan, merge, refresh or amendment, and say which it was."""
        last = in_force(self._ledger)[-1].event
        if isinstance(last, Started):
            raise AskwiseError("There is nothing to undo: the campaign is as it was started.")
        if isinstance(last, Forgotten):
            raise AskwiseError(
                f"The last step is {last}. Neither it nor earlier ones can be undone."
            )
        self._derived = None
        self._ledger.append(Entry(Undone(str(last))))
        return str(last)

    def forget(self, ids: Any) -> int:
        """Erase the values of records for good, and return how many were not erased before.

        The next `save` erases them from the file. Only each ID stays, as a withdrawn record that
        no later table can fill in again, with what was paid for it. The attachments are removed,
        and no earlier step can be undone.

        Args:
            ids: One ID, or several.

        Example:
            >>> table = {"id": [1, 2, 3], "age": [51, 38, 64], "ill": ["no", "yes", "no"]}
            >>> campaign = Campaign(table, "ill", "id")
            >>> campaign.forget(3)
            1
            >>> campaign.table.row(2)
            (3, None, None)
        """
        new = named_ids(self._current(), self._ledger, ids)
        if new:
            kept = {name: value for name, value in self.attachments.items() if name == RUN_ROUND}
            self._open(erased(self._current(), self._ledger, new), {}, self.n_jobs)
            self.attachments = kept
        return len(new)

    def run(
        self,
        vendor: Callable[[Any], Any],
        budget: float | None = None,
        *,
        rows: int | None = None,
        strategy: Any = None,
        columns: Names | None = "auto",
        path: str | os.PathLike[str] | None = None,
        recording: Mapping[str, Any] | None = None,
        **advising: Any,
    ) -> "Run":
        """Plan, ask `vendor` and record, round after round, until the advice or the money ends it.

        After a failure, call it again: it goes on with the round that was unfinished.

        Args:
            vendor: Takes `Plan.questions` and returns the answers, as `record` takes them. What it
                leaves blank is "unknown": charged by the cost rule, and not asked again.
            budget: The most that the campaign may have spent at the end, earlier rounds included.
            rows: The size of each round. By default the advice's, or a fifth of the budget's worth.
            strategy: As in `plan`.
            columns: As in `plan`.
            path: Where to save before and after each call of `vendor`. By default `self.path`.
            recording: Options of `record`, such as `{"missing": [-1]}`.
            **advising: Options of `advise`, such as `metric`, `worth` or `losses`.

        Returns:
            The number of rounds, their cost, why it stopped, and the last advice.

        Example:
            >>> table = {"age": [30, 45, 60, 75, 90] * 20, "lab": [None] * 100, "ill": [0, 1] * 50}
            >>> import polars as pl
            >>> def vendor(questions):
            ...     return questions.with_columns(lab=pl.col("askwise_id") % 2 + 0.5)
            >>> Campaign(table, "ill").run(vendor, budget=20, effort=0.1).spent
            20.0
        """
        from askwise.evaluation.automatic import run_rounds  # which builds on this module

        if path is not None:
            self.save(path)
        planning = {"rows": rows, "strategy": strategy, "columns": columns}
        return run_rounds(
            self, vendor, budget, planning=planning, recording=recording or {}, advising=advising
        )

    def fit(self, estimator: Any = None, **options: Any) -> Any:
        """A model fitted on all that is known, and corrected for how records were picked.

        `estimator` is any scikit-learn classifier or regressor, or "learnpp", in place of the
        default model.
        """
        from askwise.campaign.training import fit_model  # scikit-learn is slow to import
        from askwise.models.origin import Origin

        settings, evidence = self.settings, self.evidence()
        evidence.target.check(settings.target, evidence.y)  # withdrawals may have left one class
        model = fit_model(evidence, estimator, **{"n_jobs": self.n_jobs, **options})
        if hasattr(model, "origin_"):
            model.origin_ = Origin(
                target=settings.target,
                id_column=None if settings.generated_ids else settings.id_column,
                reading=dict(settings.reading),
                costs=settings.costs.without_ids().to_dict(),
                ask=list(settings.ask),
                rules=dict(settings.not_applicable),
            )
        return model

    def rehearsal(self, rows: np.ndarray, hide: np.ndarray | None = None, seed: int = 0) -> Self:
        """A new campaign on the same terms but without a budget, for trying strategies out.

        Its table is a polars frame of the positions `rows`, less the features in the mask `hide`.
        """
        start = exports.restart(self._current(), rows, hide, seed)
        return object.__new__(type(self))._open([Entry(start)], {}, self.n_jobs)

    def save(self, path: str | os.PathLike[str], overwrite: bool = False) -> None:
        """Write the campaign to a new file, or add what is new to its own, all or nothing.

        It refuses if someone else has added to that file meanwhile (`StaleCampaignError`), or if
        the file holds anything else. `overwrite` replaces the file whatever it holds, except
        where that would bring back records that were erased from it.
        """
        attached = {name: json.dumps(value) for name, value in self.attachments.items()}
        if overwrite or not Path(path).is_file() or not Path(path).stat().st_size:
            store.write_file(path, self._ledger, attached)
        else:
            changed = {k: text for k, text in attached.items() if text != self._attached.get(k)}
            store.extend_file(path, self._ledger, changed)
        self.path, self._attached = Path(path), attached

    @classmethod
    def load(cls, path: str | os.PathLike[str], n_jobs: int | None = None) -> Self:
        """Read a file that `save` or `askwise start` wrote."""
        ledger, attached = store.read_file(path)
        with store.blaming(path):
            campaign = object.__new__(cls)._open(ledger, attached, n_jobs)
            campaign._current()
        campaign.path = Path(path)
        return campaign

    def _open(self, ledger: list[Entry], attached: dict[str, str], n_jobs: int | None) -> Self:
        self.n_jobs = n_jobs
        self.attachments = {name: json.loads(text) for name, text in attached.items()}
        self._ledger, self._attached, self._derived = ledger, attached, None
        return self

    def _add(self, event: Change, keep: bool = True) -> CampaignState:
        """The state after `event`. Unless all goes well, the next one comes from the ledger."""
        state, self._derived = self._current(), None
        state.apply(event)
        if isinstance(event, Refreshed):
            state.outcomes.target.check(state.settings.target, state.outcomes.y)
        if keep:
            self._ledger.append(Entry(event))
            self._derived = state
        return state

    def _settle(self, event: Recorded, receipt: Receipt, dry_run: bool) -> Receipt:
        state = self._current()
        if event.changes:
            state = self._add(event, keep=not dry_run)
        budget = state.settings.budget
        if receipt.cost and budget is not None and state.spent > budget:
            spent = f"{money(state.spent)} is spent, of a total budget of {money(budget)}"
            notify("over-budget", f"With these answers {spent}.")
        return count_pending(receipt, event, state)
