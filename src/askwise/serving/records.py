"""The records that a model is applied to: a table, a file in batches, or a folder of partitions."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any, Literal

import numpy as np
import polars as pl
from joblib import Parallel, delayed, effective_n_jobs

from askwise.data import (
    Notation,
    Schema,
    as_records,
    as_text,
    from_polars,
    is_frame,
    kind_of,
    to_polars,
)
from askwise.data.describing import blank_unopened
from askwise.errors import AskwiseError, CellError
from askwise.files import read_batches
from askwise.files.parquet import find_partitions, partition_columns
from askwise.models.base import TableModel
from askwise.models.threads import one_thread
from askwise.progress import track
from askwise.serving.matching import Batch, Diagnostics, Matcher

Work = Callable[[Batch], pl.DataFrame]


@dataclass(frozen=True)
class Records:
    """A table to apply a model to, and how to read it.

    Args:
        source: A frame, an array, a list of dicts, a file, or a folder of Parquet files.
        id_column: The column that names the records, if not the one used in training.
        blank_absent: Treat a column that the table lacks as blank, and not as a mistake.
        missing: Further values that mean a gap, as in `Schema`.
        decimal: The decimal mark, as in `Schema`.
        date_order: The order of day and month, as in `Schema`.
        reading: Options for `read_table`. They override those stored with the model.
        n_jobs: How many of a file's batches, or of a folder's files, are worked on at once.

    Example:
        >>> records = Records("new_patients.csv", blank_absent=True, missing=[-999])
        >>> records.blank_absent
        True
    """

    source: Any
    _: KW_ONLY
    id_column: str | None = None
    blank_absent: bool = False
    missing: Any = ()
    decimal: Literal[".", ","] | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    reading: Mapping[str, Any] = field(default_factory=dict)
    n_jobs: int | None = None

    @classmethod
    def of(cls, table: Any) -> "Records":
        return table if isinstance(table, Records) else cls(table)

    def apply(self, model: TableModel, work: Work) -> Iterator[pl.DataFrame]:
        """`work`'s result for each batch in order, led by the IDs. Any warning comes at the end."""
        schema = Schema(missing=self.missing, decimal=self.decimal, date_order=self.date_order)
        blank_absent = self.blank_absent or as_records(self.source) is not None
        matcher, diagnostics = (
            Matcher.of(model, self.id_column, blank_absent, schema),
            Diagnostics(),
        )
        if not self._on_disk:
            frame = blank_unopened(_named(self.source, model), model.encoder_.schema.codebook)
            yield _result(matcher.batch(frame, diagnostics, Notation.given(schema)), work)
        elif Path(self.source).is_dir():
            yield from _over_folder(Path(self.source), matcher, work, diagnostics, self.n_jobs)
        else:
            reading = {**model.origin_.reading, **self.reading}
            batches = _batches(Path(self.source), matcher, diagnostics, reading)
            yield from track(_over_batches(batches, work, self.n_jobs), "Batches of records")
        diagnostics.warn(model.target_.numeric)

    def dressed(self, result: pl.DataFrame) -> Any:
        """The result as a table of the caller's kind; that of a file stays a polars frame."""
        kind = "polars" if self._on_disk else kind_of(self.source)
        table = from_polars(result, kind)
        return table.set_axis(self.source.index) if kind == "pandas" else table

    @property
    def _on_disk(self) -> bool:
        return isinstance(self.source, str | os.PathLike)


def _named(table: Any, model: TableModel) -> pl.DataFrame:
    """An array has no names, so its columns are the model's, in order."""
    frame, inputs = to_polars(table), model.encoder_.inputs
    if is_frame(table) or as_records(table) is not None:
        return frame
    if frame.width != len(inputs):
        raise AskwiseError(f"The model takes {len(inputs)} columns; the array has {frame.width}.")
    return frame.rename(dict(zip(frame.columns, inputs, strict=True)))


def _result(batch: Batch, work: Work) -> pl.DataFrame:
    result, ids = work(batch), batch.ids
    if ids is None:
        return result
    if ids.name in result.columns:
        ids = ids.alias(f"{ids.name}_id")
    return result.insert_column(0, ids)


def _over_batches(
    batches: Iterator[Batch], work: Work, n_jobs: int | None
) -> Iterator[pl.DataFrame]:
    """A few batches at a time, so that reading never runs far ahead of writing."""
    parallel = Parallel(n_jobs, prefer="threads")
    while some := list(islice(batches, 2 * effective_n_jobs(n_jobs))):
        with one_thread():
            results = parallel(delayed(_result)(batch, work) for batch in some)
        yield from results


def _batches(
    path: Path,
    matcher: Matcher,
    diagnostics: Diagnostics,
    reading: Mapping[str, Any],
    constants: Sequence[pl.Expr] = (),
) -> Iterator[Batch]:
    notation = None
    for part in read_batches(path, typed=True, keep_empty=True, **reading):
        notation = notation or Notation.of(part, matcher.options)
        try:
            # Among records that have IDs, an empty row is only a spreadsheet's leftover.
            if (ids := matcher.ids(part.frame)) is not None and as_text(ids).has_nulls():
                filled = pl.DataFrame([as_text(cells).is_not_null() for cells in part.frame])
                part = part.keep(np.asarray(filled.to_numpy().any(axis=1)))
            cells = blank_unopened(part.cells, matcher.encoder.schema.codebook)
            batch = matcher.batch(cells.with_columns(constants), diagnostics, notation)
        except CellError as error:
            message, notice = f"{part.place(error.row)}, {error.problem}", error.notice
            raise AskwiseError(message, *notice.options, code=notice.code) from None
        except AskwiseError as error:
            # The cause may be an option that was stored with the model, and is long forgotten.
            how = "".join(f", read with {k.replace('_', ' ')} {v!r}" for k, v in reading.items())
            notice = error.notice
            message = f"{path}{how}: {notice.message}"
            raise AskwiseError(message, *notice.options, code=notice.code) from None
        yield batch


def _over_folder(
    folder: Path, matcher: Matcher, work: Work, diagnostics: Diagnostics, n_jobs: int | None
) -> Iterator[pl.DataFrame]:
    partitions = find_partitions(folder)
    # A cluster's workers have their own working folders, so they need the whole path.
    tasks = (delayed(_over_partition)(folder.resolve(), p, matcher, work) for p in partitions)
    done = Parallel(n_jobs, prefer="threads", return_as="generator")(tasks)
    layout = None
    for partition, (result, found) in zip(
        partitions, track(done, "Partitions", len(partitions)), strict=True
    ):
        layout = layout or result.schema
        if result.schema != layout:
            raise AskwiseError(
                f"{folder / partition} and {folder / partitions[0]} differ in their ID column. "
                "Give every partition the same one, of one type."
            )
        diagnostics.add(found)
        yield result


def _over_partition(
    folder: Path, partition: Path, matcher: Matcher, work: Work
) -> tuple[pl.DataFrame, Diagnostics]:
    diagnostics = Diagnostics()
    batches = _batches(
        folder / partition, matcher, diagnostics, {}, partition_columns(folder / partition)
    )
    return pl.concat(_result(batch, work) for batch in batches), diagnostics
