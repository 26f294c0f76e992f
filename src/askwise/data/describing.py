"""Joining a table to its codebook, and taking REDCap's conventions out of an export."""

from collections import defaultdict
from dataclasses import fields, replace

import polars as pl

from askwise.data.codebook import Codebook, Variable
from askwise.data.parsing import as_text, fold
from askwise.data.schema import Schema
from askwise.data.table import Table
from askwise.errors import AskwiseError
from askwise.notices import Option, notify
from askwise.text import counted, listed

EVENT = "redcap_event_name"
_INSTRUMENT, _INSTANCE = "redcap_repeat_instrument", "redcap_repeat_instance"
_BOOKKEEPING = (
    *(EVENT, _INSTRUMENT, _INSTANCE),
    *("redcap_data_access_group", "redcap_survey_identifier"),
)
_UNTOUCHED = ["0", "unchecked", "false", "incomplete"]


def describe_table(
    table: Table, schema: Schema | None = None, group: str | None = None
) -> tuple[Table, Schema]:
    """The table's records, and a schema that also holds what their file declares.

    Of a REDCap export, the records are the rows of the codebook's event, without those of
    repeating forms. Checkboxes on a form that nobody opened become gaps. The schema that this
    returns can be given again with the next export.

    Args:
        table: As a reader returns it.
        schema: The user's declarations, which take precedence over the file's.
        group: The column that names persons. With it and no event, all rows are records.
    """
    schema = Schema.of(schema)
    given = Schema(codebook=schema.codebook).matched(table.frame.columns).codebook
    _check_overlap(table, given)
    codebook = _with_bookkeeping(_joined(table.codebook, given), table.frame.columns)
    if group is None or codebook.event is not None:
        table, codebook = _one_event(table, codebook)
        table = _without_repeats(table)
    elif {EVENT, _INSTANCE} & set(table.frame.columns):
        codebook = replace(codebook, id_column=None)
    if codebook.id_column not in table.frame.columns:
        codebook = replace(codebook, id_column=None)
    ignore = list(schema.ignore)
    for form, names in _forms(codebook, table.frame.columns).items():
        if _is_absent(table.frame, form, names):
            ignore += [name for name in names if name not in ignore]
    table = replace(table, frame=blank_unopened(table.frame, codebook))
    if absent := ignore[len(schema.ignore) :]:
        notify("absent-form", f"Left out, since these rows lack their forms: {listed(absent)}.")
    schema = replace(schema, ignore=ignore, codebook=codebook, comma_locale=table.comma_locale)
    return replace(table, codebook=codebook), schema


def blank_unopened(frame: pl.DataFrame, codebook: Codebook) -> pl.DataFrame:
    """With gaps for the checkboxes of a form that nobody has opened, which REDCap exports as 0."""
    for form, names in _forms(codebook, frame.columns).items():
        boxes = [name for name in names if codebook[name].checkbox]
        typed = [name for name in names if name not in boxes and not codebook[name].computed]
        status = [name for name in [f"{form}_complete"] if name in frame.columns]
        if not boxes or not (typed or status):
            continue
        opened = pl.any_horizontal(
            *(as_text(frame[name]).is_not_null() for name in typed),
            *(~fold(frame[name]).is_in(_UNTOUCHED).fill_null(True) for name in (*boxes, *status)),
        )
        frame = frame.with_columns(pl.when(opened).then(frame[name]).alias(name) for name in boxes)
    return frame


def _check_overlap(table: Table, codebook: Codebook) -> None:
    if codebook and not any(name in codebook for name in table.frame.columns):
        raise AskwiseError(
            f"The codebook describes {listed(codebook.variables, 3)}, and {table.name} has none of "
            "its columns. From REDCap, export the raw data, not the labels.",
            code="codebook",
        )


def _joined(own: Codebook, given: Codebook) -> Codebook:
    """The file's descriptions, overlaid with whatever the user's codebook sets."""
    variables, blank = dict(own.variables), Variable()
    for name, variable in given.variables.items():
        values = {each.name: getattr(variable, each.name) for each in fields(variable)}
        changes = {key: value for key, value in values.items() if value != getattr(blank, key)}
        variables[name] = replace(own[name], **changes)
    return replace(given, variables=variables, id_column=given.id_column or own.id_column)


def _with_bookkeeping(codebook: Codebook, columns: list[str]) -> Codebook:
    forms = {variable.form for variable in codebook.variables.values() if variable.form}
    by_form = {f"{form}_{end}" for form in forms for end in ("complete", "timestamp")}
    added = {
        name: replace(codebook[name], role="bookkeeping")
        for name in columns
        if name in _BOOKKEEPING or (name in by_form and not codebook[name].form)
    }
    return replace(codebook, variables={**codebook.variables, **added})


def _one_event(table: Table, codebook: Codebook) -> tuple[Table, Codebook]:
    wanted = codebook.event
    if EVENT not in table.frame.columns:
        if wanted is None:
            return table, codebook
        message = f"{table.name} has no column {EVENT!r}, so it has no event {wanted!r} to pick."
        raise AskwiseError(message, code="event")
    cells = as_text(table.frame[EVENT])
    events = cells.drop_nulls().unique(maintain_order=True).to_list()
    if wanted is None and len(events) > 1:
        raise AskwiseError(
            f"{table.name} is a longitudinal export, with a row per record and event. Its events "
            f"are {listed(events, 20)}.",
            Option("To use the rows of one event", "event", events[0]),
            code="event",
        )
    if wanted is None:
        return table, replace(codebook, event=events[0] if events else None)
    spelled = wanted.strip().lower().replace(" ", "_")
    found = [event for event in events if event == wanted] or [
        event for event in events if spelled in (event, event.rpartition("_arm_")[0])
    ]
    if len(found) != 1:
        message = f"{table.name} has no event {wanted!r}. Its events are {listed(events, 20)}."
        raise AskwiseError(message, code="event")
    rows = (cells == found[0]).fill_null(False).to_numpy()
    return table.keep(rows), replace(codebook, event=found[0])


def _without_repeats(table: Table) -> Table:
    if _INSTRUMENT not in table.frame.columns:
        return table
    forms = as_text(table.frame[_INSTRUMENT])
    if not forms.count():
        return table
    if not forms.null_count():
        raise AskwiseError(
            f"All the rows of {table.name} belong to repeating forms, so a record has several.",
            Option("To use them all, with each record's rows kept together", "group"),
            code="repeating-forms",
        )
    notify(
        "repeating-forms",
        f"Left out: {counted(forms.count(), 'row')} of the repeating forms "
        f"{listed(forms.drop_nulls().unique(maintain_order=True))}.",
    )
    return table.keep(forms.is_null().to_numpy())


def _forms(codebook: Codebook, columns: list[str]) -> dict[str, list[str]]:
    """The columns of each form, apart from the record ID, which every row has."""
    forms, first = defaultdict(list), next(iter(codebook.variables), None)
    for name in columns:
        is_id = name == codebook.id_column or (name == first and codebook[name].role != "data")
        if codebook[name].form and not is_id:
            forms[codebook[name].form].append(name)
    return forms


def _is_absent(frame: pl.DataFrame, form: str, names: list[str]) -> bool:
    """REDCap leaves a form's status blank only in rows that cannot have that form."""
    status = f"{form}_complete"
    if status not in frame.columns or not {EVENT, _INSTRUMENT} & set(frame.columns):
        return False
    return not any(as_text(frame[name]).count() for name in (status, *names))
