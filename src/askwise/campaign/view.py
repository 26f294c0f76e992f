"""All that can be read from a campaign's ledger. `Campaign` adds the steps that change it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import polars as pl

from askwise.campaign import exports
from askwise.campaign.arrays import gather, open_cells
from askwise.campaign.events import (
    Entry,
    Started,
    in_force,
)
from askwise.campaign.plan import Plan
from askwise.campaign.settings import Settings
from askwise.campaign.state import CampaignState
from askwise.campaign.status import Status, summarise
from askwise.data import Codebook, require_names, several
from askwise.data.offers import Offers
from askwise.design import State
from askwise.errors import AskwiseError
from askwise.files import CsvStyle
from askwise.notices import Option

Names = str | Sequence[str]


class CampaignView:
    """A ledger, and the state that replaying it gives, which is worked out when first needed."""

    _ledger: list[Entry]
    _derived: CampaignState | None

    def export(
        self,
        kind: Literal["polars"] | None = None,
        *,
        design: bool = False,
        columns: Names = (),
        for_training: bool = False,
    ) -> Any:
        """The table without its withdrawn records, and with each disposition as `askwise_status`.

        The completed records are no random sample. Estimates need `design`, and a model trained
        in another program needs `for_training`.

        Args:
            kind: "polars" for a polars frame, whatever kind the table was given as.
            design: Add `askwise_probability`, `askwise_design_weight` and `askwise_round`.
            columns: With `design`, the bought columns that the analysis needs. By default all.
            for_training: Give the table before any purchase, followed by a sample of the completed
                records as they are now, with the sample weight `askwise_weight`. It has only the
                ID, the group, the target and the features. Keep the rows of one ID in one fold.

        Example:
            >>> from askwise import Campaign
            >>> campaign = Campaign({"lab": [None, 4.5], "ill": [0, 1]}, "ill")
            >>> campaign.export().rows()
            [(None, 0, 'not sampled'), (4.5, 1, 'completed')]
        """
        state, rows = self._current(), None
        if design and for_training:
            raise AskwiseError("An export is either for training or for estimates. Choose one.")
        if several(columns) and not design:
            raise AskwiseError(
                "Columns are chosen only for the design weights.",
                Option("To add those", "design", True),
            )
        if for_training:
            frame = exports.for_training(state, self.evidence())
        else:
            weights = exports.design(state, self.evidence(), several(columns)) if design else None
            frame, rows = exports.plain(state, weights), ~state.withdrawn
        if kind == "polars":
            return frame
        container = self._start.container
        if for_training:  # its rows are not those of the index
            container = replace(container, index=None)
        return container.restore(frame, self.settings.id_column, rows)

    def design(self, columns: Names = ()) -> Any:
        """The two-phase design, for estimates in other software.

        Args:
            columns: The bought columns that the analysis needs. By default all that can be asked.

        Returns:
            A frame with a row for each record that is not withdrawn. After the ID come
            `probability`, that of being selected in any round; `weight`, the design weight
            adjusted for response, which is 0 unless the record has all of `columns`; `round`, the
            first that asked it, or 0; and `disposition`.

        Example:
            >>> from askwise import Campaign
            >>> campaign = Campaign({"lab": [None] * 8, "ill": [0, 1] * 4}, "ill")
            >>> plan = campaign.plan(rows=2, strategy="random")
            >>> receipt = campaign.record({"lab": [1.5, 2.5]}, ids=plan.ids)
            >>> campaign.design().row(plan.ids[0])[1:]
            (0.25, 4.0, 1, 'completed')
        """
        state = self._current()
        return self._framed(
            exports.design(state, self.evidence(), several(columns)), ~state.withdrawn
        )

    def answers(self) -> pl.DataFrame:
        """The IDs and the values that merges brought, with null in every other cell."""
        return exports.answers(self._current())

    def status(self) -> Status:
        """What is known and spent, the response rates, and the history."""
        return summarise(self._current(), self._ledger)

    def evidence(self, rounds: int | None = None) -> State:
        """The labelled rows as arrays: now, or without what was bought after that many rounds."""
        return gather(self._with_labels(), rounds, open_cells(self._current()))

    @property
    def table(self) -> Any:
        """The table as it stands, of the kind that it was given as. Withdrawn records are in it."""
        return self._start.container.restore(
            exports.current(self._current()), self.settings.id_column
        )

    @property
    def states(self) -> Any:
        """A frame of the IDs, each record's state and each feature cell's state, in words."""
        return self._framed(exports.states(self._current()))

    @property
    def dispositions(self) -> pl.Series:
        """What became of each record, in the words of `askwise_status`, or "withdrawn"."""
        return exports.dispositions(self._current())

    @property
    def plannable(self) -> np.ndarray:
        """Mask of the records that the next plan can take."""
        return np.asarray(open_cells(self._current()).any(axis=1))

    @property
    def plans(self) -> list[Plan]:
        """Every plan so far, for instance to write a lost sheet again."""
        return [Plan.of(past.plan, self._current) for past in self._current().rounds]

    @property
    def settings(self) -> Settings:
        return self._current().settings

    @property
    def columns(self) -> list[str]:
        """The names of all the table's columns."""
        return self._current().table_columns

    @property
    def features(self) -> list[str]:
        """The columns that a model learns from."""
        return list(self._current().names)

    @property
    def codebook(self) -> Codebook:
        """The labels, codes and limits of the columns, for `write_table`."""
        return exports.codebook(self._current())

    @property
    def prices(self) -> Offers:
        return self._current().prices

    @property
    def csv_style(self) -> CsvStyle:
        """For `write_table`: the separator and the decimal mark that suit the table's own."""
        return self._start.csv_style

    @property
    def ids(self) -> pl.Series:
        return self._current().ids.clone()

    @property
    def labelled(self) -> np.ndarray:
        """The positions of the rows that have a label."""
        return np.flatnonzero(self._current().labelled)

    @property
    def fingerprint(self) -> str:
        """Names the campaign's state: each step changes it, and undoing the step brings it back."""
        return in_force(self._ledger)[-1].stamp

    def column(self, name: str) -> pl.Series:
        """One column of `table`, as a polars series."""
        state = self._current()
        return state.cells(require_names([name], state.table_columns)[name])

    def __repr__(self) -> str:
        return f"<Campaign for {self.settings.target!r}: {self.status().summary}>"

    def _repr_html_(self) -> str:
        return self.status()._repr_html_()

    @property
    def _start(self) -> Started:
        return self._ledger[0].event  # type: ignore[return-value]

    def _framed(self, frame: pl.DataFrame, rows: np.ndarray | None = None) -> Any:
        """A frame about the records, in pandas and with the table's index if that was in pandas."""
        container = replace(self._start.container, dtypes={})
        if container.kind != "pandas":
            return frame
        return container.restore(frame, frame.columns[0], rows)

    def _current(self) -> CampaignState:
        if self._derived is None:
            state = CampaignState(self._start)
            for entry in in_force(self._ledger)[1:]:
                state.apply(entry.event)  # type: ignore[arg-type]
            self._derived = state
        return self._derived

    def _with_labels(self) -> CampaignState:
        if not self._current().labelled.any():
            raise AskwiseError("Every record with a label has been withdrawn, so none can be used.")
        return self._current()
