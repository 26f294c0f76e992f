"""Reading a codebook: a REDCap data dictionary, or a simple table of descriptions."""

import html
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from askwise.data.codebook import Codebook, Variable
from askwise.data.frames import to_polars
from askwise.data.parsing import AMBIGUOUS, GAP_WORDS, as_text, fold, parse_numbers
from askwise.data.table import Table
from askwise.errors import AskwiseError
from askwise.text import listed

Row = Mapping[str, str]

# Each header's letters, as in REDCap's download and in its API.
_REDCAP_HEADERS = {
    "name": ("variablefieldname", "fieldname"),
    "form": ("formname",),
    "type": ("fieldtype",),
    "label": ("fieldlabel",),
    "choices": ("choicescalculationsorsliderlabels", "selectchoicesorcalculations"),
    "note": ("fieldnote",),
    "validation": ("textvalidationtypeorshowslidernumber",),
    "low": ("textvalidationmin",),
    "high": ("textvalidationmax",),
    "identifier": ("identifier",),
    "logic": ("branchinglogicshowfieldonlyif", "branchinglogic"),
    "annotation": ("fieldannotation",),
}
_SIMPLE_HEADERS = {
    "name": ("column", "columnname", "variable", "variablename", "name", "field"),
    "label": ("label", "description"),
    "unit": ("unit", "units"),
    "choices": ("choices", "values", "codes"),
    "range": ("range",),
    "low": ("min", "minimum"),
    "high": ("max", "maximum"),
    "missing": ("missing",),
}
_FIXED_CHOICES = {"yesno": {"1": "Yes", "0": "No"}, "truefalse": {"1": "True", "0": "False"}}
_IDENTIFYING = ("email", "phone", "ssn", "mrn", "vmrn")
_NUMBER = r"[-+]?(?:\d+(?:[.,]\d*)?|\.\d+)"
_RANGE = re.compile(r"(.*?\d)? ?(?::|\.\.|to|-|\N{EN DASH}) ?([^:]*\d)?")
_UNIT = re.compile(r"[^\s]{1,15}")  # a field note of one word is where REDCap's users put units
_TAG = re.compile(r"</?[a-zA-Z][^<>]*>")


def read_codebook(source: Any) -> Codebook:
    """The codebook in a file or a frame. `Schema.from_codebook` describes the two layouts."""
    if isinstance(source, Codebook):
        return source
    table = _as_table(source)
    letters = {re.sub("[^a-z]", "", name.lower()): name for name in table.frame.columns}
    redcap = "fieldtype" in letters and "formname" in letters
    headers = {
        key: next((letters[name] for name in names if name in letters), None)
        for key, names in (_REDCAP_HEADERS if redcap else _SIMPLE_HEADERS).items()
    }
    cells = {key: _tidied(table.frame[name]) for key, name in headers.items() if name}
    if "name" not in cells or len(cells) < 2:
        raise AskwiseError(
            f"{table.name} is no codebook: its headers are {listed(table.frame.columns, 5)}. Give "
            "a REDCap data dictionary, or a table with the header 'column' and any of 'label', "
            "'unit', 'choices', 'range' and 'missing'.",
            code="codebook",
        )
    variables: dict[str, Variable] = {}
    for at, values in enumerate(zip(*cells.values(), strict=True)):
        row = dict.fromkeys(headers, "") | dict(zip(cells, values, strict=True))
        if not row["name"]:
            continue
        try:
            for name, variable in _redcap_field(row) if redcap else _simple_column(row):
                if variables.setdefault(name, variable) is not variable:
                    raise AskwiseError(f"{name!r} is described twice. Keep one description.")
        except AskwiseError as error:
            raise AskwiseError(str(error), code="codebook", place=table.place(at)) from None
    if not variables:
        raise AskwiseError(f"{table.name} describes no column.", code="codebook")
    if not redcap:
        return Codebook(variables)
    first = next(iter(variables))
    variables[first] = replace(variables[first], role="identifier")
    return Codebook(variables, first, redcap=True)


def checkbox_column(field: str, code: str) -> str:
    """The column in which REDCap exports one box of a field: race and -99 give race____99."""
    return f"{field}___{re.sub('[^a-z0-9]', '_', code.lower())}"


def _as_table(source: Any) -> Table:
    if isinstance(source, str | os.PathLike):
        from askwise.files.reading import read  # the readers build on this package

        return read(source)
    if isinstance(source, Table):
        return source
    frame = to_polars(source)
    return Table(frame, np.arange(frame.height) + 1, "The codebook", "row")


def _redcap_field(row: Row) -> Iterator[tuple[str, Variable]]:
    name, kind, label = row["name"], row["type"].lower(), _without_markup(row["label"])
    variable = Variable(
        label=label,
        role="identifier" if row["identifier"].lower() in ("y", "yes") else "data",
        form=row["form"],
        logic=row["logic"],
        computed=kind in ("calc", "file") or "@CALC" in row["annotation"].upper(),
    )
    if kind == "checkbox":
        box = replace(variable, kind="text", choices={"0": "Unchecked", "1": "Checked"})
        for code, choice in _redcap_choices(row["choices"]).items():
            described = replace(box, label=f"{label}: {choice}", checkbox=name)
            yield checkbox_column(name, code), described
    elif kind in ("radio", "dropdown", "select", *_FIXED_CHOICES):
        choices = _FIXED_CHOICES.get(kind) or _redcap_choices(row["choices"])
        yield name, replace(variable, kind="text", choices=choices)
    elif kind == "file":
        yield name, replace(variable, role="bookkeeping")
    elif kind == "slider":
        low, high = _redcap_limit(row["low"]), _redcap_limit(row["high"])
        yield (
            name,
            replace(variable, kind="numeric", low=low or 0, high=100 if high is None else high),
        )
    elif kind != "descriptive":
        yield name, _validated(variable, row)


def _validated(variable: Variable, row: Row) -> Variable:
    """A text field, as its validation type describes it."""
    validation = row["validation"].lower()
    variable = replace(variable, validation=validation)
    if validation.startswith(("number", "int", "float")):
        return replace(
            variable,
            kind="numeric",
            unit=row["note"].strip("()[]") if _UNIT.fullmatch(row["note"]) else "",
            decimal="," if "comma" in validation else ".",
            low=_redcap_limit(row["low"]),
            high=_redcap_limit(row["high"]),
        )
    if validation.startswith("date"):
        return replace(variable, kind="date")
    if validation.startswith(("zipcode", "postalcode")):
        return replace(variable, kind="text")
    return replace(variable, role="identifier") if validation.startswith(_IDENTIFYING) else variable


def _simple_column(row: Row) -> Iterator[tuple[str, Variable]]:
    low, high = _limit(row["low"]), _limit(row["high"])
    if row["range"]:
        if not (ends := _RANGE.fullmatch(row["range"])):
            raise AskwiseError(f"Write the range {row['range']!r} as LOW:HIGH, such as 0:120.")
        low, high = _limit(ends[1] or ""), _limit(ends[2] or "")
    if low is not None and high is not None and low > high:
        raise AskwiseError(f"The range runs from {low:g} down to {high:g}; swap them.")
    choices = _simple_choices(row["choices"])
    missing = tuple(code.strip() for code in re.split("[|;,]", row["missing"]) if code.strip())
    variable = Variable(row["label"], row["unit"], None, choices, missing, low=low, high=high)
    if (low, high) != (None, None):
        variable = replace(variable, kind="numeric")
    elif choices.keys() - missing:
        variable = replace(variable, kind="text")
    yield row["name"], variable


def _redcap_choices(text: str) -> dict[str, str]:
    pairs = (choice.partition(",") for choice in re.split(r"\||\\n|\n", text) if choice.strip())
    return {code.strip(): _without_markup(label) or code.strip() for code, _, label in pairs}


def _simple_choices(text: str) -> dict[str, str]:
    """As "0, No | 1, Yes", "0=No; 1=Yes", or without labels, "low, medium, high"."""
    separator = next((each for each in "|\n;" if each in text), ",")
    choices = [choice.strip() for choice in text.split(separator) if choice.strip()]
    for sign in "=,:":
        pairs = [re.split(f"(?<![<>]){sign}", choice, maxsplit=1) for choice in choices]
        if all(len(pair) == 2 and pair[0].strip() for pair in pairs):
            return {code.strip(): label.strip() for code, label in pairs}
    return {choice: choice for choice in choices}


def _redcap_limit(text: str) -> float | None:
    """REDCap also allows "today" or another field as a limit. Those set none here."""
    if re.fullmatch(_NUMBER, text):
        return float(text.replace(",", "."))
    return _limit(text) if re.search(r"\d", text) and "[" not in text else None


def _limit(text: str) -> float | None:
    """A limit in a simple table, written in any of the ways that a cell may be."""
    key = fold(pl.Series([text]))
    if key[0] is None or key[0] in GAP_WORDS:
        return None
    number = parse_numbers(key)[0]
    if number is None or (re.match(AMBIGUOUS, key[0]) and ("," in text or text.endswith("00"))):
        raise AskwiseError(f"Write the limit {text!r} as a plain number, such as 1200.5.")
    return float(number)


def _tidied(cells: pl.Series) -> pl.Series:
    return as_text(cells).str.replace_all("\N{NO-BREAK SPACE}", " ").fill_null("")


def _without_markup(label: str) -> str:
    return " ".join(html.unescape(_TAG.sub(" ", label)).split())
