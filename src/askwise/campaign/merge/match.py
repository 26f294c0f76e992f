"""Matching an incoming table to the campaign: its headers to columns, and its rows to records."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from askwise.campaign.state import CampaignState
from askwise.campaign.vocabulary import Cell, sheet_columns
from askwise.data import (
    OWN_PREFIX,
    Codebook,
    Schema,
    Table,
    as_text,
    describe_table,
    is_frame,
    kind_of,
    match_names,
    require_names,
    to_series,
)
from askwise.data.describing import EVENT
from askwise.data.ids import check_keys, find, find_lookalikes, find_records, id_text, round_of
from askwise.errors import AskwiseError
from askwise.files import as_table, is_file
from askwise.files.problems import Problems
from askwise.notices import Option, notify
from askwise.text import counted, listed

_MOST_ROUNDS_TRACED = 5  # tracing a stray key to its record takes a pass over the table per round


class Matches(NamedTuple):
    """The record of each row of answers."""

    ids: pl.Series
    rows: np.ndarray  # its position in the campaign, or -1 where the ID is unknown or in doubt
    unknown: np.ndarray  # mask of the IDs that resemble none of the campaign's
    key_rounds: np.ndarray  # the round that the row's check key names, or 0


def match_columns(
    state: CampaignState,
    given: Any,
    name: str,
    mapping: Mapping[str, str | None],
    ids: Any = None,
    is_export: bool = False,
) -> tuple[Table, list[str]]:
    """The columns that the campaign knows, under its names, and the names of the others."""
    settings, id_column = state.settings, state.settings.id_column
    source = as_table(given, name, id_column, settings.reading if is_export else None)
    if not is_file(given) and not is_frame(given) and kind_of(given) == "numpy":
        source = source.renamed(_names_by_position(state, source.frame.columns))
    theirs = source.frame.columns
    ours = [*state.table_columns, *sheet_columns(state.table_columns)]
    mapped = _mapped(mapping, theirs, ours, source.name)
    unmapped = [name for name in theirs if name not in mapped]
    found = match_names(ours, unmapped) | {to: name for name, to in mapped.items() if to}
    used = set(found.values())
    unused = [name for name in unmapped if name not in used and not name.startswith(OWN_PREFIX)]
    by_label = _match_labels(settings.schema.codebook, [n for n in ours if n not in found], unused)
    ignored = [n for n in unused if n not in by_label and source.frame[n].count()]
    table = source.renamed({name: to for to, name in found.items()} | by_label)
    for j, feature in enumerate(state.names):
        table = table.with_per_cent_signs(feature, state.X[:, j])
    if ids is not None:
        frame = _with_ids(table.frame, to_series(ids, id_column), source.frame.height)
        table = replace(table, frame=frame)
        if not is_file(given) and kind_of(given) == "pandas":
            _check_index(state, given.index, id_text(frame[id_column]))
    if id_column not in table.frame.columns:
        raise AskwiseError(
            f"There is no ID column {id_column!r} in {table.name}, which has "
            f"{listed(theirs) or 'no columns'}.",
            Option("If it has another name there", "mapping", {"THEIRS": id_column}),
            *([] if is_file(given) else [Option("To name the rows' records apart", "ids")]),
            code="no-id-column",
        )
    return _without_forgotten(state, _redcap_records(state, table, is_export)), ignored


def match_answers(state: CampaignState, frame: pl.DataFrame, problems: Problems) -> Matches:
    """Find each row's record, noting the IDs that were altered, swapped or repeated."""
    known, given = state.id_texts, frame[state.settings.id_column]
    ids = id_text(given)
    rows = find_records(known, ids, state.ids.dtype.is_numeric())
    key_rounds, doubtful = _verify_keys(state, frame, ids, rows, problems)
    if not state.ids.dtype.is_numeric() and not key_rounds.all():
        originals = _with_leading_zeros(state, ids, rows, given.dtype.is_numeric())
        originals[key_rounds > 0] = -1
        _note_altered(ids, known, originals, problems)
        doubtful |= originals >= 0
    if given.dtype.is_float() and not state.ids.dtype.is_float():
        rounded = np.spacing(np.abs(given.to_numpy())) > 1
        problems.add(
            rounded,
            lambda row: f"The ID {ids[row]} is too long for a float. Use text.",
            code="altered-id",
            column=ids.name,
        )
        doubtful |= rounded
    unknown = (rows < 0) & ~doubtful & ids.is_not_null().to_numpy()
    rows[doubtful] = -1
    # An ID in doubt may well repeat another, and saying so too would only confuse.
    check_distinct(_as_known(ids, known, rows), problems, among=rows >= 0)
    return Matches(ids, rows, unknown, key_rounds)


def match_export(state: CampaignState, ids: pl.Series, problems: Problems) -> np.ndarray:
    """Each row's position in the campaign, or -1 for a new record."""
    known = state.id_texts
    rows = find_records(known, ids, state.ids.dtype.is_numeric())
    check_distinct(_as_known(ids, known, rows), problems)
    absent = np.ones(len(known), dtype=bool)
    absent[rows[rows >= 0]] = False
    originals = np.where(rows < 0, find_lookalikes(known, ids, absent), -1)
    _note_altered(ids, known, originals, problems)
    return rows


def check_distinct(
    ids: pl.Series, problems: Problems, *options: Option, among: np.ndarray | None = None
) -> None:
    """Note each row that has no ID, or that of an earlier row of the mask `among`."""
    problems.add(
        ids.is_null().to_numpy(),
        lambda _: "The ID is blank. Fill it in, or delete the row.",
        code="blank-id",
        column=ids.name,
    )
    ids = ids if among is None else ids.set(pl.Series(~among), None)
    if (again := (~ids.is_first_distinct() & ids.is_not_null()).to_numpy()).any():
        table, first = problems.table, find(ids, ids)
        problems.add(
            again,
            lambda row: (
                f"The ID {ids[row]!r} is also in {table.unit} {table.lines[first[row]]}. Keep one "
                "row per record."
            ),
            *options,
            code="repeated-id",
            column=ids.name,
        )


def _match_labels(codebook: Codebook, ours: list[str], theirs: list[str]) -> dict[str, str]:
    """The campaign's name for each header that is the label of one column, and of no other."""
    owners = defaultdict(list)
    for name in ours:
        label, unit = codebook[name].label, codebook[name].unit
        if label:
            for header in (label, f"{label} ({unit})", f"{name} ({label})"):
                owners[header].append(name)
    headers = match_names([header for header in owners if len(owners[header]) == 1], theirs)
    first = {owners[header][0]: found for header, found in reversed(headers.items())}
    return {found: name for name, found in first.items()}


def _redcap_records(state: CampaignState, table: Table, is_export: bool) -> Table:
    """Of a REDCap export, the rows of the campaign's event, with unopened forms as gaps."""
    codebook, names = state.settings.schema.codebook, table.frame.columns
    if not (is_export and codebook.redcap) and all(
        codebook[n].role != "bookkeeping" for n in names
    ):
        return table
    if EVENT not in names:
        codebook = replace(codebook, event=None)
    schema = Schema(ignore=state.settings.schema.ignore, codebook=codebook)
    return replace(describe_table(table, schema, state.settings.group)[0], codebook=table.codebook)


def _without_forgotten(state: CampaignState, table: Table) -> Table:
    """Leave out the rows of erased records, before any of their cells is read or quoted."""
    forgotten = state.forgotten(id_text(table.frame[state.settings.id_column]))
    if forgotten.any():
        rows = counted(int(forgotten.sum()), "row")
        notify("forgotten", f"Left out of {table.name}: {rows} of records that were erased.")
    return table.keep(~forgotten)


def _mapped(
    mapping: Mapping[str, str | None], theirs: list[str], ours: list[str], name: str
) -> dict[str, str]:
    """The campaign's name for each mapped column, or "" for one to leave out."""
    sources = require_names(list(map(str, mapping)), theirs, name)
    targets = [str(to or "") for to in mapping.values()]
    real = require_names(list(filter(None, targets)), ours, "The campaign")
    mapped = {sources[str(n)]: real.get(to, "") for n, to in zip(mapping, targets, strict=True)}
    kept = list(filter(None, mapped.values()))
    if twice := sorted({to for to in kept if kept.count(to) > 1}):
        raise AskwiseError(f"Two columns of {name} are mapped to {listed(twice)}. Keep one.")
    return mapped


def _names_by_position(state: CampaignState, theirs: list[str]) -> dict[str, str]:
    """An array has the columns of the table, with or without the target."""
    settings = state.settings
    hidden = settings.id_column if settings.generated_ids else None
    names = [name for name in state.table_columns if name != hidden]
    if len(theirs) != len(names):
        names.remove(settings.target)
    if len(theirs) != len(names):
        raise AskwiseError(
            f"An array needs the table's {len(names) + 1} columns, or all but the target; this "
            f"one has {len(theirs)}. To give fewer, name them in a dict or a frame."
        )
    return dict(zip(theirs, names, strict=True))


def _with_ids(frame: pl.DataFrame, ids: pl.Series, height: int) -> pl.DataFrame:
    if len(ids) != height:
        raise AskwiseError(f"There are {len(ids):,} IDs for {height:,} rows.")
    if ids.name in frame.columns and (id_text(frame[ids.name]) != id_text(ids)).any():
        raise AskwiseError(
            f"The IDs given differ from the answers' own column {ids.name!r}. Leave out one of "
            "the two.",
            code="contradicting-ids",
        )
    return frame.with_columns(ids) if frame.width else ids.to_frame()


def _check_index(state: CampaignState, index: Any, ids: pl.Series) -> None:
    """Refuse a pandas index that names other records than `ids` do. 0, 1, 2, ... names none."""
    levels = (index.get_level_values(at).to_series() for at in range(index.nlevels))
    labels = _index_labels([to_series(level) for level in levels])
    if labels.equals(pl.int_range(len(labels), eager=True).cast(pl.String)):
        return
    container, known = state.start.container, state.id_texts
    if state.settings.generated_ids and container.kind == "pandas":
        # The IDs are positions, and the answers' index is taken from the table's.
        if container.index is not None:
            known = _index_labels([container.index[level] for level in container.index.columns])
        found = find(known, labels) >= 0
        names_records = found.all() or (found.any() and labels.equals(ids))  # as after .reindex
        advice = (
            "Without an ID column, the IDs are positions in the table: select the rows with "
            ".iloc[plan.ids], not .loc."
        )
    else:
        # Whole numbers may be mere row numbers, unless they are these very IDs.
        among = ids if index.dtype.kind in "iu" else known
        names_records = (find(among, labels) >= 0).all()
        advice = "Put the IDs in the order of the rows."
    rows = find(state.id_texts, ids)
    differs = (rows >= 0) & known.gather(rows.clip(min=0)).ne_missing(labels).to_numpy()
    if names_records and differs.any():
        row = int(differs.argmax())
        raise AskwiseError(
            f"The answers' index contradicts the IDs: the row labelled {labels[row]} is given "
            f"the ID {ids[row]}, which is another record's. {advice} If the index means nothing, "
            "drop it with .reset_index(drop=True).",
            code="contradicting-ids",
        )


def _index_labels(levels: list[pl.Series]) -> pl.Series:
    texts = [id_text(level).alias(str(at)) for at, level in enumerate(levels)]
    return pl.DataFrame(texts).select(pl.concat_str(pl.all(), separator=", ")).to_series()


def _as_known(ids: pl.Series, known: pl.Series, rows: np.ndarray) -> pl.Series:
    """The IDs, with those that were found spelled as the campaign spells them."""
    return known.gather(rows.clip(min=0)).zip_with(pl.Series(rows >= 0), ids)


def _verify_keys(
    state: CampaignState, frame: pl.DataFrame, ids: pl.Series, rows: np.ndarray, problems: Problems
) -> tuple[np.ndarray, np.ndarray]:
    """The round that each check key names, and the mask of the keys that are not their ID's."""
    check = sheet_columns(state.table_columns).check
    if check not in frame.columns:
        return np.zeros(len(rows), dtype=int), np.zeros(len(rows), dtype=bool)
    keys = as_text(frame[check]).str.to_lowercase()
    rounds, fingerprint = round_of(keys), state.start.fingerprint
    expected = check_keys(fingerprint, rounds, rows.clip(min=0))
    wrong = (rounds > 0) & ((rows < 0) | (keys != expected).fill_null(False).to_numpy())
    owners = np.full(len(rows), -1)
    for number in np.unique(rounds[wrong])[:_MOST_ROUNDS_TRACED]:
        found = find(check_keys(fingerprint, number, np.arange(len(state.X))), keys)
        owners = np.where(wrong & (found >= 0), found, owners)
    # On a sheet of this campaign, a key is right or else belongs to another of its records.
    if wrong.any() and wrong.sum() == (rounds > 0).sum() and (owners[wrong] < 0).mean() >= 0.5:
        raise AskwiseError(
            f"{problems.table.name} is a sheet of another campaign: its check keys are not this "
            f"one's. Merge it there or, to take its answers in here, delete its column {check!r}.",
            code="another-campaign",
        )

    def describe(row: int) -> str:
        if owners[row] < 0:
            return f"The check key {keys[row]!r} is not that of the ID {ids[row]!r}. Put it back."
        return (
            f"The ID is {ids[row] or ''!r}, but the check key is that of "
            f"{state.id_texts[int(owners[row])]!r}. If a spreadsheet altered the ID, put it back "
            "and keep the column as text. If columns were sorted apart, find out whose answers "
            "these are."
        )

    problems.add(wrong, describe, code="wrong-key", column=check)
    return rounds, wrong


def _with_leading_zeros(
    state: CampaignState, ids: pl.Series, rows: np.ndarray, are_numbers: bool
) -> np.ndarray:
    """For each ID that may have lost its leading zeros, the record that has them, or -1."""
    known = state.id_texts
    originals = np.full(len(rows), -1)
    if (rows < 0).any():
        everyone = np.ones(len(known), dtype=bool)
        originals = np.where(rows < 0, find_lookalikes(known, ids, everyone), -1)
    # "7" is in doubt even if it exists, where "007" is pending and absent from the file.
    pending = (state.states == Cell.PENDING).any(axis=1)
    absent = (pending | are_numbers) & known.str.starts_with("0").to_numpy()
    absent[rows[rows >= 0]] = False
    doubtful = (rows >= 0) & (are_numbers | ~pending[rows] | ids.is_duplicated().to_numpy())
    return np.where(doubtful, find_lookalikes(known, ids, absent), originals)


def _note_altered(
    ids: pl.Series, known: pl.Series, originals: np.ndarray, problems: Problems
) -> None:
    problems.add(
        originals >= 0,
        lambda row: (
            f"The ID {ids[row]!r} seems to be {known[int(originals[row])]!r}, altered by a "
            "spreadsheet. Put it back, and keep the ID column as text."
        ),
        code="altered-id",
        column=ids.name,
    )
