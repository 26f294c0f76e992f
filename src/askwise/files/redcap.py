"""The file that REDCap's Data Import Tool takes: raw codes, ISO dates, and blanks elsewhere."""

import os
import re

import polars as pl

from askwise.data import Codebook, Variable, fold
from askwise.data.parsing import BOOLEAN_WORDS
from askwise.files.atomic import replacing
from askwise.files.cells import as_codes, code_text, flat
from askwise.files.formulas import is_formula
from askwise.files.registry import find_format
from askwise.files.writing import STANDARD_OUTPUT, write_table
from askwise.notices import notify
from askwise.text import counted, listed

_DATE_FORMS = {"datetime": "%Y-%m-%d %H:%M", "datetime_seconds": "%Y-%m-%d %H:%M:%S"}
_FORMS = {"integer": r"^[-+]?\d+$", "time": r"^([01]\d|2[0-3]):[0-5]\d$"}


def write_redcap(answers: pl.DataFrame, path: str | os.PathLike[str], codebook: Codebook) -> int:
    """Write answers as a REDCap import file. REDCap keeps what it has where a cell is blank.

    Whatever would make REDCap refuse the import is left out, with a notice.

    Args:
        answers: The ID and then the answers, as codes or labels, with null where there is none.
        path: A .csv file, or "-" to print it.
        codebook: That of the project's data dictionary, with the event if the project has events.

    Returns:
        The number of records written.

    Example:
        >>> codebook = Codebook({"sex": Variable(kind="text", choices={"0": "Female"})})
        >>> write_redcap(pl.DataFrame({"id": [7, 8], "sex": ["Female", None]}), "-", codebook)
        id,sex
        7,0
        1
    """
    ids, *columns = flat(answers)
    fields = [c for c in columns if c.name in codebook and not codebook[c.name].computed]
    names = {field.name for field in fields}
    if others := [c.name for c in columns if c.name not in names and c.count()]:
        notify(
            "not-importable",
            f"Left out {listed(others)}: REDCap imports no calculated fields, no files and no "
            "columns that its dictionary lacks.",
        )
    raw = [
        _importable(_raw(field, codebook[field.name]), codebook[field.name], ids)
        for field in fields
    ]
    raw = [field for field in raw if field.count()]
    event = [pl.lit(codebook.event).alias("redcap_event_name")] if codebook.event else []
    answered = pl.any_horizontal(False, *(field.is_not_null() for field in raw))
    frame = code_text(ids).to_frame().with_columns(*event, *raw).filter(answered)
    if str(path) == STANDARD_OUTPUT:
        write_table(frame, path)
        return frame.height
    find_format(path, (".csv",))
    # A spreadsheet does not run text that starts with a space. An apostrophe would be imported.
    text = pl.col(field.name for field in raw)
    safe = frame.with_columns(
        pl.when(is_formula(text)).then(text.str.replace("^", " ")).otherwise(text)
    )
    with replacing(path) as temporary:
        safe.write_csv(temporary)
    return frame.height


def _raw(column: pl.Series, variable: Variable) -> pl.Series:
    if column.dtype == pl.Boolean:
        return column.cast(pl.Int8).cast(pl.String)
    if column.dtype in (pl.Date, pl.Datetime) and variable.validation.startswith("date"):
        form = _DATE_FORMS.get(variable.validation.rpartition("_")[0], "%Y-%m-%d")
        return column.cast(pl.Datetime).dt.to_string(form)
    if column.dtype == pl.Datetime:  # to the day, minute or second, as far as the values need
        text = column.dt.to_string("%Y-%m-%d %H:%M:%S")
        unused = next((end for end in (" 00:00:00", ":00") if text.str.ends_with(end).all()), "")
        return text.str.strip_suffix(unused)
    text = as_codes(code_text(column), variable)
    if variable.kind == "numeric":
        if places := _places(variable):  # 2 and 2.500 become 2.0 and 2.5
            padded = text.str.replace(r"^([-+]?\d+)$", "${1}.") + "0" * places
            fitted = padded.str.extract(rf"^([-+]?\d+[.,]\d{{{places}}})0*$")
            text = fitted.zip_with(~text.is_in(variable.missing), text).fill_null(text)
        return text.str.replace("[.,]", variable.decimal or ".")
    if variable.validation == "time":
        return text.str.replace(r"^(\d:)", "0${1}").str.replace(r"^(\d\d:\d\d):00$", "${1}")
    if set(variable.choices) == {"0", "1"}:
        words = {word: str(int(value)) for word, value in BOOLEAN_WORDS.items()}
        return fold(text).replace_strict(words, default=text, return_dtype=pl.String)
    return text


def _places(variable: Variable) -> int:
    """The number of decimals that a validation type such as number_2dp demands, or 0."""
    found = re.match(r"number_(\d)dp", variable.validation)
    return int(found[1]) if found else 0


def _importable(text: pl.Series, variable: Variable, ids: pl.Series) -> pl.Series:
    """The cells that pass the field's validation."""
    if variable.choices:
        valid = text.is_in(list(variable.choices))
    elif variable.validation in _FORMS:
        valid = text.str.contains(_FORMS[variable.validation])
    elif places := _places(variable):
        valid = text.str.contains(rf"^[-+]?\d+[.,]\d{{{places}}}$")
    elif variable.kind == "numeric":
        valid = text.str.contains(r"^[-+]?\d*[.,]?\d+([eE][-+]?\d+)?$")
    else:
        return text
    refused = (~valid & ~text.is_in(variable.missing)).fill_null(False)
    if refused.any():
        notify(
            "not-importable",
            f"Left out {counted(int(refused.sum()), 'answer')} that the field {text.name!r} does "
            f"not allow, such as {text.filter(refused)[0]!r}. Enter them by hand, for "
            f"{listed(ids.filter(refused))}.",
        )
    return text.set(refused, None)
