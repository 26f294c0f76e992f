"""The merge diff: how the cells of an incoming table differ from what the campaign holds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from askwise.campaign.events import Verbatim
from askwise.campaign.merge.parse import CellParser, verbatim_rows, with_categories
from askwise.campaign.rendering import as_words
from askwise.campaign.state import CampaignState, Replaced
from askwise.campaign.vocabulary import Cell
from askwise.data import Column
from askwise.errors import AskwiseError
from askwise.files.problems import Problems
from askwise.notices import Option
from askwise.progress import track

_ON_CONFLICT = (
    Option("To take the file's values", "overwrite", True),
    Option("To keep the known ones", "keep_known", True),
)


@dataclass
class Diff:
    """Arrays of shape (n_incoming_rows, n_features)."""

    values: np.ndarray  # NaN unless the cell holds a value that the campaign does not
    known: np.ndarray  # the campaign's values
    has_value: np.ndarray  # mask of the cells that hold a value, new or not
    words: np.ndarray  # the `Cell` that a word such as "refused" stands for, or 0
    gap_codes: np.ndarray  # mask of the cells that hold a code for a gap, such as -1 or NA
    out_of_range: np.ndarray  # mask of the values outside their range, which are NaN in `values`
    columns: list[Column]  # with the kinds and categories that came in

    @classmethod
    def of(
        cls,
        state: CampaignState,
        frame: pl.DataFrame,
        rows: np.ndarray,
        parser: CellParser,
        problems: Problems,
    ) -> "Diff":
        """Parse the features in `frame`, whose rows are the campaign's `rows`, or -1 if new."""
        known = state.X[rows]
        known[rows < 0] = np.nan
        diff = cls(
            values=np.full(known.shape, np.nan),
            known=known,
            has_value=np.zeros(known.shape, dtype=bool),
            words=np.zeros(known.shape, dtype=np.uint8),
            gap_codes=np.zeros(known.shape, dtype=bool),
            out_of_range=np.zeros(known.shape, dtype=bool),
            columns=list(state.columns),
        )
        given, schema = frame.to_dict(), state.settings.schema
        for j, column in enumerate(track(state.columns, "Checking the cells")):
            if column.name not in given:
                continue
            parsed = parser.parse(column, given[column.name], state.X[:, j], problems)
            values = parsed.values
            if parsed.column.kind == "numeric" and schema.has_range(column.name):
                low, high = schema.limits(column.name)
                diff.out_of_range[:, j] = (values < low) | (values > high)
            unchanged = same_values(parsed.column, known[:, j], values)
            diff.values[:, j] = np.where(unchanged | diff.out_of_range[:, j], np.nan, values)
            diff.has_value[:, j] = ~np.isnan(values)
            diff.words[:, j], diff.gap_codes[:, j] = parsed.words, parsed.gap_codes
            diff.columns[j] = parsed.column
        return diff

    @property
    def conflicts(self) -> np.ndarray:
        """Mask of the values that differ from known ones."""
        return np.asarray(~np.isnan(self.values) & ~np.isnan(self.known))

    @property
    def said(self) -> np.ndarray:
        """The `Cell` that each cell would give as a reply, or 0 for a blank."""
        words = np.where(self.gap_codes, np.uint8(Cell.UNKNOWN), self.words)
        return np.where(self.has_value, np.uint8(Cell.ANSWERED), words)

    def note_conflicts(self, frame: pl.DataFrame, ids: pl.Series, problems: Problems) -> None:
        conflicts = self.conflicts
        for j in np.flatnonzero(conflicts.any(axis=0)):
            known = as_words(self.columns[j], self.known[:, j])
            note_conflicts(conflicts[:, j], frame[self.columns[j].name], known, ids, problems)

    def drop_conflicts(self, before: Sequence[Column]) -> None:
        """Leave out the values that differ from known ones, and the categories only they bring."""
        self.values[self.conflicts] = np.nan
        for j, (new, old) in enumerate(zip(self.columns, before, strict=True)):
            if old.levels and new.levels != old.levels:
                at = self.values[:, j] >= len(old.levels)
                used, codes = np.unique(self.values[at, j].astype(int), return_inverse=True)
                self.values[at, j] = len(old.levels) + codes
                added = tuple(new.levels[code] for code in used)
                column = with_categories(replace(old, missing=new.missing), added)
                self.columns[j] = column if added else old

    def drop_printed(self, state: CampaignState, rows: np.ndarray, key_rounds: np.ndarray) -> None:
        """Leave out the stale values that a sheet printed: they are nobody's answer."""
        for old, at in self._stale(state, rows):
            for number, round in enumerate(state.rounds[: old.plans], start=1):
                on_sheet = at[key_rounds[at] == number]
                slots = round.slots(rows[on_sheet])
                printed = (slots >= 0) & ~round.plan.questions[slots, old.column]
                self.values[on_sheet[printed], old.column] = np.nan

    def corrected(self, state: CampaignState, rows: np.ndarray) -> np.ndarray:
        """Mask of the stale values that a merge has overwritten or withdrawn."""
        cells = np.zeros(self.values.shape, dtype=bool)
        for old, at in self._stale(state, rows):
            cells[at, old.column] |= old.by_merge
        return cells

    def verbatim(self, frame: pl.DataFrame, rows: np.ndarray, taken: np.ndarray) -> Verbatim:
        """The cells of the mask `taken` that are to be exported as written."""
        found = []
        for j in np.flatnonzero(taken.any(axis=0)).tolist():
            if self.columns[j].kind == "numeric":
                cells = frame[self.columns[j].name]
                at = np.flatnonzero(taken[:, j] & verbatim_rows(cells)).tolist()
                found += [(int(rows[each]), j, cells[each].strip()) for each in at]
        return tuple(found)

    def changed_columns(self, before: Sequence[Column]) -> tuple[Column, ...]:
        return tuple(new for new, old in zip(self.columns, before, strict=True) if new != old)

    def new_categories(self, before: Sequence[Column]) -> dict[str, list[str]]:
        """By column. An empty column's first ones count only if like numbers, such as "12 mg"."""
        return {
            new.name: list(new.levels[len(old.levels) :])
            for new, old in zip(self.columns, before, strict=True)
            if new.levels != old.levels
            and (old.levels or any(word[0].isdigit() for word in new.levels))
        }

    def _stale(
        self, state: CampaignState, rows: np.ndarray
    ) -> Iterator[tuple[Replaced, np.ndarray]]:
        """Each past replacement, with the incoming rows that still hold the replaced value."""
        if not state.replaced:
            return
        place = state.places(rows)
        for old in state.replaced:
            at = place[old.rows]
            at, was = at[at >= 0], old.values[at >= 0]
            yield old, at[same_values(state.columns[old.column], was, self.values[at, old.column])]


def check_choice(overwrite: bool, keep_known: bool) -> None:
    if overwrite and keep_known:
        raise AskwiseError("Overwriting and keeping the known values are opposites. Choose one.")


def note_conflicts(
    rows: np.ndarray, given: pl.Series, known: pl.Series, ids: pl.Series, problems: Problems
) -> None:
    """Note a conflict in each row of the mask `rows`, with both values."""
    problems.add(
        rows,
        lambda row: (
            f"{ids[row]} has {known[row]} in the campaign and {str(given[row]).strip()} here."
        ),
        *_ON_CONFLICT,
        code="conflict",
        column=given.name,
    )


def same_values(column: Column, known: np.ndarray, given: np.ndarray) -> np.ndarray:
    """Where `given` is `known`, up to the rounding of a spreadsheet or of a float32 column."""
    same = np.asarray(known == given)
    at = np.flatnonzero(~same & ~np.isnan(known) & ~np.isnan(given))
    known, given = known[at], given[at]
    apart, size = np.abs(known - given), np.abs(known)
    if column.kind == "date":
        same[at] = apart < 1 / (24 * 60)  # Excel's CSV drops the seconds
        return same
    ten_digits = apart <= np.minimum(1e-5 * size, 5.1e-10 * np.maximum(size, 1))
    with np.errstate(over="ignore"):
        single = (known == given.astype(np.float32)) | (given == known.astype(np.float32))
    whole = (known % 1 == 0) & (given % 1 == 0) & (size < 1e15)
    same[at] = (ten_digits | single) & ~whole
    return same
