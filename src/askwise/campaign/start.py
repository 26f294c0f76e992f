"""Checking a table and the terms of its campaign."""

import zlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from askwise.campaign.container import Container
from askwise.campaign.events import Outcomes, Started
from askwise.campaign.merge.match import check_distinct
from askwise.campaign.merge.parse import with_boolean_words
from askwise.campaign.settings import Settings, checked_seed, review_costs
from askwise.campaign.source import Source
from askwise.campaign.state import CampaignState
from askwise.campaign.vocabulary import checked_words
from askwise.data import (
    OWN_PREFIX,
    Column,
    Dropped,
    Encoder,
    Notation,
    Schema,
    Table,
    check_names,
    describe_table,
    kind_of,
    match_names,
    read_target,
    require_names,
    screen_table,
    several,
    to_series,
)
from askwise.data.costs import amount
from askwise.data.findings import check_against_label
from askwise.data.ids import GENERATED_ID, id_text
from askwise.data.rules import checked_rules
from askwise.data.screening import group_notice
from askwise.errors import AskwiseError
from askwise.files import as_table, is_file, is_index
from askwise.files.costs import read_costs
from askwise.files.limits import check_shape
from askwise.files.problems import Problems
from askwise.notices import Option, notify, report
from askwise.text import listed

_ROWS_SCREENED = 5_000  # for leaks


def begin(
    given: Any,
    target: Any,
    id_column: Any,
    *,
    costs: Any,
    seed: Any,
    schema: Any,
    ask: Any,
    add_columns: Any,
    show: Any,
    notes: Mapping[str, str],
    not_applicable: Mapping[str, Any],
    budget: float | None,
    charge: Any,
    reading: Mapping[str, Any],
    group: Any,
    task: str | None,
    words: Mapping[str, str] | None,
) -> CampaignState:
    """A new campaign, from `Campaign`'s arguments."""
    given = _with_groups_as_column(given, group, id_column)
    table, schema = as_table(given, "the table", id_column, reading), Schema.of(schema)
    if table.frame.is_empty():
        raise AskwiseError(f"There are no records in {table.name}.")
    check_shape(*table.frame.shape, table.name)
    target = _column(table, target)
    group = None if group is None else _column(table, group)
    table, schema = describe_table(table, schema, group)
    if id_column is None:
        id_column = schema.codebook.id_column
    container = Container.of(given, id_column)
    id_column = GENERATED_ID if id_column is None else _column(table, id_column)

    table = _without_own_columns(table, keep=[target, id_column, group])
    frame = _with_empty_columns(table.frame, several(add_columns), container.kind)
    if generated := id_column not in frame.columns:
        frame = _with_row_numbers(frame, container.kind)
    table = replace(table, frame=frame)
    shown = _columns(several(show), frame.columns)
    _check_roles(target, id_column, group, shown)
    asked = None if ask is None else _to_ask(several(ask) + several(add_columns), frame.columns)

    problems = Problems(table)
    as_group = Option(
        "If it names persons with several rows each, then in place of an ID", "group", id_column
    )
    check_distinct(id_text(frame[id_column]), problems, as_group)
    problems.raise_any()
    schema = _full_schema(schema, frame, ignore=[*shown, *several(group)])
    if task is None and frame[target].dtype in (pl.Categorical, pl.Enum):
        task = "classification"
    with table.placing_errors():
        outcomes = Outcomes(*read_target(container.typed(table.cells[target]), schema, task))
    if group is None:
        _screen_index(given, frame, schema, [target, id_column], outcomes)
    schema = screen_table(
        table,
        schema,
        target=target,
        id_column=id_column,
        group=group,
        task=outcomes.target.task,
        # An array is features that someone has chosen already.
        keep=frame.columns if container.kind == "numpy" else asked or (),
    )
    encoder, X = _features(table, schema, [target, id_column], keep=asked or ())
    if asked is None:  # nobody can be asked for what REDCap works out
        asked = [name for name in encoder.names if not schema.codebook[name].computed]
    costs = read_costs(costs, encoder.inputs, id_column)
    settings = Settings(
        target=target,
        id_column=id_column,
        generated_ids=generated,
        schema=schema,
        ask=_checked_ask(asked, encoder.names),
        show=tuple(name for name in shown if name != id_column),
        notes={_columns([name], frame.columns)[0]: str(note) for name, note in notes.items()},
        not_applicable=checked_rules(
            not_applicable, encoder.columns, frame.columns, schema.codebook
        ),
        costs=replace(costs, charge=charge or costs.charge),
        budget=None if budget is None else amount(budget, "The budget"),
        seed=checked_seed(seed),
        reading=dict(reading),
        group=group,
        task=outcomes.target.task,
        words=checked_words(words or {}),
    )
    columns = tuple(with_boolean_words(column, frame[column.name]) for column in encoder.columns)
    source = Source.of(frame)
    start = Started(
        settings=settings,
        source=source,
        container=container,
        columns=columns,
        left_out=encoder.left_out,
        decimal=schema.decimal or _decimal_mark(columns),
        fingerprint=_fingerprint(settings.seed, encoder.names, frame[id_column], X, outcomes),
        separator=table.separator,
        values=source.parsed(encoder.names, X),
        outcomes=outcomes,
    )
    state = CampaignState(start, X)
    wanted = state.askable & state.gaps_first.any(axis=0)
    review_costs(settings.costs, np.array(state.names)[wanted].tolist(), state.id_texts)
    _notify_of_leaks(state)
    return state


def check_new_columns(names: Sequence[str], columns: Sequence[str]) -> None:
    """Refuse names that cannot be added to a table that has `columns`."""
    if there := match_names(names, columns):
        raise AskwiseError(f"The table has {listed(there.values())} already, so do not add it.")
    check_names(names)
    if not all(name.strip() for name in names):
        raise AskwiseError("A column to be added needs a name.")
    if own := [name for name in names if name.startswith(OWN_PREFIX)]:
        raise AskwiseError(f"Names such as {listed(own)} are askwise's own. Choose another.")


def _with_groups_as_column(given: Any, group: Any, id_column: Any) -> Any:
    """A pandas frame with the level of its index that names the groups as a column too."""
    if group == id_column or not is_index(given, group):
        return given
    return given.assign(**{group: given.index.get_level_values(group)})


def _screen_index(
    given: Any, frame: pl.DataFrame, schema: Schema, apart: list[str], outcomes: Outcomes
) -> None:
    """Stop if a named level of a pandas index seems to name persons."""
    if is_file(given) or kind_of(given) != "pandas":
        return
    names = [name for name in given.index.names if isinstance(name, str) and name not in frame]
    if not names:
        return
    levels = [to_series(given.index.get_level_values(name).to_series(), name) for name in names]
    found = group_notice(frame.with_columns(levels), schema, apart, outcomes.target, outcomes.y)
    if found and found.options[0].value in names:
        message = f"{found.message} If they are not, drop that level of the index."
        raise AskwiseError(message, found.options[0], code=found.code)


def _notify_of_leaks(state: CampaignState) -> None:
    """Name a column that gives the label away, as `inspect_table` does."""
    rows = np.flatnonzero(state.labelled)
    if len(rows) > _ROWS_SCREENED:
        rows = np.sort(np.random.default_rng(0).choice(rows, _ROWS_SCREENED, replace=False))
    columns = state.encoder.columns
    for finding in check_against_label(columns, state.X[rows], state.y[rows], state.target):
        if finding.topic in ("restates target", "too telling"):
            report(finding.notice)


def _checked_ask(ask: Sequence[str], features: Sequence[str]) -> tuple[str, ...]:
    """The columns that can be asked, in the table's order."""
    if strangers := sorted(set(ask).difference(features)):
        raise AskwiseError(
            f"Only features can be asked, and {listed(strangers)} is the ID, the target, shown or "
            "ignored. Take it off the columns to ask."
        )
    return tuple(filter(set(ask).__contains__, features))


def _decimal_mark(columns: Sequence[Column]) -> str | None:
    """The mark for sheets and exports: that of most of the columns which show one."""
    marks = Counter(c.decimal for c in columns if c.kind == "numeric" and c.decimal)
    return max(marks, key=marks.__getitem__, default=None)


def _fingerprint(
    seed: int, names: list[str], ids: pl.Series, X: np.ndarray, outcomes: Outcomes
) -> int:
    """The same for the same table and seed, however the table was saved."""
    words = [seed, *names, id_text(ids).str.join("\n").item()]
    arrays = np.packbits(np.isnan(X)), outcomes.target.strata(outcomes.y).astype("<i2")
    return zlib.crc32(repr(words).encode() + b"".join(array.tobytes() for array in arrays))


def _column(table: Table, wanted: Any) -> str:
    """A column given by its name or by its position."""
    frame = table.frame
    by_position = isinstance(wanted, int | np.integer) and str(wanted) not in frame.columns
    if by_position and -frame.width <= wanted < frame.width:
        return str(frame.columns[wanted])
    if np.ndim(wanted):
        raise AskwiseError("Give the target and the IDs as columns of the table, by their names.")
    return require_names([str(wanted)], frame.columns, table.name)[str(wanted)]


def _columns(wanted: Sequence[str], available: Sequence[str]) -> list[str]:
    return list(require_names(wanted, available).values())


def _to_ask(wanted: Sequence[str], available: Sequence[str]) -> list[str]:
    try:
        return _columns(wanted, available)
    except AskwiseError as error:
        raise AskwiseError(
            error.notice.message, Option("To buy a new column", "add_columns"), code="no-column"
        ) from None


def _with_empty_columns(frame: pl.DataFrame, names: list[str], kind: str) -> pl.DataFrame:
    """With the columns yet to be bought. In a typed table, the answers will give their type."""
    check_new_columns(names, frame.columns)
    if kind in ("pandas", "numpy"):  # whose empty columns of objects arrive as text
        names = names + [c.name for c in frame if c.dtype == pl.String and not c.count()]
    dtype = pl.String if set(frame.dtypes) == {pl.String} else pl.Null
    return frame.with_columns(pl.lit(None, dtype).alias(name) for name in dict.fromkeys(names))


def _with_row_numbers(frame: pl.DataFrame, kind: str) -> pl.DataFrame:
    """People count a file's records from 1, and Python counts from 0."""
    numbers = pl.Series(GENERATED_ID, np.arange(frame.height) + (kind == "file"))
    return pl.DataFrame([numbers, *frame])


def _without_own_columns(table: Table, keep: Sequence[str | None]) -> Table:
    """An earlier campaign's weights and statuses say nothing true of this one."""
    own = [n for n in table.frame.columns if n.startswith(OWN_PREFIX) and n not in keep]
    if exported := [name for name in own if name != GENERATED_ID]:
        notify(
            "started-from-export",
            f"The table has {listed(exported)}, so it comes from an earlier campaign. Such columns "
            "are dropped. The earlier campaign knows how its records were picked and whom not to "
            "ask, and this one does not: if you can, refresh that one instead. An export for "
            "training also holds records twice, which flatters every estimate.",
        )
    return replace(table, frame=table.frame.drop(own))


def _check_roles(target: str, id_column: str, group: str | None, shown: list[str]) -> None:
    if target in (id_column, group):
        role = "ID" if target == id_column else "group"
        raise AskwiseError(f"{target!r} cannot be both the target and the {role} column.")
    if target in shown:
        raise AskwiseError(
            f"The target {target!r} cannot be shown on the sheets: it would steer whoever asks."
        )


def _full_schema(schema: Schema, frame: pl.DataFrame, ignore: list[str]) -> Schema:
    schema = schema.matched(frame.columns)
    typed = (c.name for c in frame if c.dtype in (pl.Categorical, pl.Enum) and not c.count())
    return replace(
        schema, ignore=[*schema.ignore, *ignore], categorical=[*schema.categorical, *typed]
    )


def _features(
    table: Table, schema: Schema, apart: list[str], keep: Sequence[str]
) -> tuple[Encoder, np.ndarray]:
    """The encoder of the columns besides `apart`, and their value matrix."""
    inputs, dropped = pl.DataFrame([c for c in table.cells if c.name not in apart]), Dropped()
    with table.placing_errors():
        encoder = Encoder.fit(inputs, schema.without(apart), keep)
        if not encoder.columns:
            raise AskwiseError(
                "The table has no column to learn from besides the ID and the target."
            )
        X = encoder.encode(inputs, dropped, Notation.given(schema))
    encoder.warn_of_ids()
    dropped.warn()
    return encoder, X
