"""Fill-in sheets: as bare CSV, or as an Excel form with a tab of help and hidden drop-downs."""

import math
import os
import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl
from xlsxwriter import Workbook
from xlsxwriter.utility import xl_range_abs, xl_rowcol_to_cell
from xlsxwriter.worksheet import Worksheet

from askwise.files.atomic import replacing
from askwise.files.base import COMMAS, CsvStyle, WriteOptions
from askwise.files.delimited import write_delimited
from askwise.files.excel import is_plain_number, new_workbook, ready_for_excel, write_cell
from askwise.files.layout import LABEL_MARK
from askwise.files.registry import find_format
from askwise.files.workbook import HELP_TAB
from askwise.progress import track

SHEET_FORMATS = (".xlsx", ".csv", ".tsv")

_LISTS_TAB = "Lists"
_LONGEST_LIST = 1000
_LONGEST_PROMPT = 255
_LONGEST_LABEL = 90  # in a heading; the tab of help has all of it
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")
_TEXT = "@"
_NUMBER_FORMATS = {"numeric": "General", "date": "yyyy-mm-dd", "empty": "General"}
_CELL = {"border": 1, "border_color": "#D0D0D0"}
_HEADING = {"bold": True, "font_color": "white", "bg_color": "#1F3864", "valign": "vcenter"}
_QUESTION, _RESERVE_QUESTION = {"bg_color": "#FFF2B3"}, {"bg_color": "#EDEDED"}


@dataclass(frozen=True)
class Question:
    """A column being asked.

    Attributes:
        name: The column.
        kind: numeric, boolean, date, text or empty (not yet known).
        levels: The answers that its drop-down offers.
        note: Advice for whoever fills it in.
        limits: The lowest and highest number that Excel lets them type.
        label: The question in words, with its unit.
        missing: The study's codes for a gap, which may lie outside the limits.
    """

    name: str
    kind: str
    levels: tuple[str, ...] = ()
    note: str = ""
    limits: tuple[float, float] | None = None
    label: str = ""
    missing: tuple[str, ...] = ()


@dataclass(frozen=True)
class Sheet:
    """What a fill-in sheet holds, whichever format it is written in.

    Attributes:
        cells: Text, in the order shown. A null in a column being asked is a question.
        status_words: The meaning of each word that people may type for a record.
        cell_words: The same for words in place of an answer.
        comments_column: The column for free text, if `cells` has one.
    """

    cells: pl.DataFrame
    id_column: str
    status_column: str
    questions: tuple[Question, ...]
    status_words: Mapping[str, str]
    cell_words: Mapping[str, str]
    title: str
    reserve_status: str = "reserve"
    csv_style: CsvStyle = COMMAS
    comments_column: str | None = None


def write_sheet(sheet: Sheet, path: str | os.PathLike[str]) -> None:
    """Write a fill-in sheet, which `read_table` and `Campaign.record` read back.

    Args:
        sheet: One of `Plan.sheets()`.
        path: An .xlsx file for the Excel form, or a .csv or .tsv file for the bare cells.
    """
    with staged_sheet(sheet, path):
        pass


@contextmanager
def staged_sheet(sheet: Sheet, path: str | os.PathLike[str]) -> Iterator[None]:
    """Write a sheet now, but let it appear at `path` only if the block ends well."""
    extension = find_format(path, SHEET_FORMATS)
    with replacing(path) as temporary:
        if extension == ".xlsx":
            _write_form(sheet, temporary)
        else:
            write_delimited([sheet.cells], temporary, WriteOptions(extension, sheet.csv_style))
        yield


def _write_form(sheet: Sheet, path: Path) -> None:
    with new_workbook(path) as book:
        answers = book.add_worksheet("Answers")
        cells = ready_for_excel(sheet.cells)
        _write_heading(book, answers, sheet, cells)
        _write_records(book, answers, sheet, cells)
        _write_help(book, sheet)
        _add_validation(book, answers, sheet)


def _write_heading(book: Workbook, tab: Worksheet, sheet: Sheet, cells: pl.DataFrame) -> None:
    """A label shares its cell with the name, so that sorting cannot put it among the records."""
    style = book.add_format(_CELL | _HEADING | {"text_wrap": True, "valign": "top"})
    questions = {question.name: question for question in sheet.questions}
    headings, lines = [], 2
    for at, (name, column) in enumerate(zip(sheet.cells.columns, cells, strict=True)):
        question = questions.get(name, Question(name, "text"))
        label = _shortened(" ".join(question.label.split()), _LONGEST_LABEL)
        label = "" if label.casefold() == name.casefold() else label
        lengths = [len(name), len(label) // 2 + 2, *map(len, _choices(question))]
        longest = column.str.len_chars().fill_null(0).to_numpy().max(initial=max(lengths))
        width = 40 if name == sheet.comments_column else min(max(longest + 2, 12), 32)
        tab.set_column(at, at, width)
        headings.append(column.name + LABEL_MARK + label if label else column.name)
        lines = max(lines, 1 + len(textwrap.wrap(f"» {label}", width - 2)))
    tab.set_row(0, 15 * lines)
    for at, heading in enumerate(headings):
        write_cell(tab, 0, at, heading, style)
    tab.freeze_panes(1, 1)
    tab.set_landscape()
    tab.repeat_rows(0)
    tab.repeat_columns(0)


def _write_records(book: Workbook, tab: Worksheet, sheet: Sheet, cells: pl.DataFrame) -> None:
    # Text cells stop Excel from turning the ID 007 into 7, or the category 1-2 into a date.
    kinds = {question.name: question.kind for question in sheet.questions}
    in_reserve = (sheet.cells[sheet.status_column] == sheet.reserve_status).fill_null(False)
    columns = []
    for name, text in zip(sheet.cells.columns, cells, strict=True):
        base = _CELL | {"num_format": _NUMBER_FORMATS.get(kinds.get(name, ""), _TEXT)}
        fills = (_QUESTION, _RESERVE_QUESTION) if name in kinds else ({}, {})
        numbers = is_plain_number(text).fill_null(False) & (kinds.get(name) == "numeric")
        known, blank = book.add_format(base), [book.add_format(base | fill) for fill in fills]
        columns.append((text.to_list(), numbers.to_list(), known, blank))
    for row, reserve in enumerate(track(in_reserve.to_list(), "Writing the sheet")):
        for at, (values, is_number, known, blank) in enumerate(columns):
            value = float(values[row]) if is_number[row] else values[row]
            write_cell(tab, row + 1, at, value, blank[reserve] if value is None else known)


def _add_validation(book: Workbook, tab: Worksheet, sheet: Sheet) -> None:
    """Limits forbid. Lists only suggest, since a new value or another word is a fair answer too."""
    lists, top = book.add_worksheet(_LISTS_TAB), 0
    lists.hide()
    status = Question(sheet.status_column, "text", tuple(sheet.status_words))
    for question in (status, *sheet.questions):
        at = sheet.cells.columns.index(question.name)
        words, prompt = list(_choices(question)), "Leave empty if answered."
        if question is not status:
            words += [word for word in sheet.cell_words if word not in words] if words else []
            prompt = _explained(question)
        rule = {"validate": "any", "input_message": _shortened(prompt), "show_error": False}
        if words:
            for row, word in enumerate(words, start=top):
                write_cell(lists, row, 0, word)
            source = xl_range_abs(top, 0, top + len(words) - 1, 0)
            rule |= {"validate": "list", "source": f"={_LISTS_TAB}!{source}"}
            top += len(words)
        elif any(map(math.isfinite, question.limits or ())):
            rule |= _within_limits(question, xl_rowcol_to_cell(1, at))
        tab.data_validation(1, at, max(sheet.cells.height, 1), at, rule)


def _within_limits(question: Question, cell: str) -> dict[str, Any]:
    """A rule that stops a number outside the limits, and lets words and missing codes through."""
    ends = zip((">=", "<="), question.limits or (), strict=True)
    within = ",".join(f"{cell}{sign}{end:.15G}" for sign, end in ends if math.isfinite(end))
    codes = [f"{cell}={code}" for code in question.missing if re.fullmatch(r"-?\d{1,9}", code)]
    return {
        "validate": "custom",
        "value": f"=OR({','.join([f'ISTEXT({cell})', f'AND({within})', *codes[:8]])})",
        "show_error": True,
        "error_title": "Out of range",
        "error_message": f"{_what_to_enter(question)} Please check the value and its unit.",
    }


def _write_help(book: Workbook, sheet: Sheet) -> None:
    tab = book.add_worksheet(HELP_TAB)
    tab.hide_gridlines(2)
    tab.fit_to_pages(1, 0)
    tab.set_column(0, 0, 28)
    tab.set_column(1, 1, 90)
    heading = book.add_format(_HEADING)
    term = book.add_format({"bold": True, "valign": "top", "text_wrap": True})
    meaning = book.add_format({"valign": "top", "text_wrap": True})
    write_cell(tab, 0, 0, _printable(sheet.title), book.add_format({"bold": True, "font_size": 14}))
    row = 2
    for title, entries in _help_sections(sheet).items():
        write_cell(tab, row, 0, title, heading)
        write_cell(tab, row, 1, None, heading)
        for left, right in entries.items():
            row += 1
            # LibreOffice does not grow a row to fit its wrapped text.
            tab.set_row(row, 15 * (1 + max(len(left) // 28, len(right) // 85)))
            write_cell(tab, row, 0, _printable(left), term)
            write_cell(tab, row, 1, _printable(right), meaning)
        row += 2


def _help_sections(sheet: Sheet) -> dict[str, Mapping[str, str]]:
    steps = {
        "Yellow cells": "These are the questions. Work from the top, and leave a cell empty if "
        "you have no answer yet.",
        "Grey cells": f'Rows marked "{sheet.reserve_status}" are spares. Ask one only in place '
        "of a record that you cannot reach.",
        "Filled cells": "These need no answer. If a value is wrong, type over it, and the change "
        "will be reviewed.",
        "Comments": f"Anything else goes in the last column, {sheet.comments_column}. It is kept.",
        "Keep as they are": f"The column names, {sheet.id_column} and the key beside it. You may "
        "sort or delete rows.",
        "Sending it back": "Save it as Excel or CSV. You can send it back in parts.",
    }
    if not (sheet.cells[sheet.status_column] == sheet.reserve_status).any():
        del steps["Grey cells"]
    if sheet.comments_column is None:
        del steps["Comments"]
    return {
        "What to do": steps,
        "In place of an answer": sheet.cell_words,
        f"In the column {sheet.status_column}": sheet.status_words,
        "The questions": {question.name: _explained(question) for question in sheet.questions},
    }


def _explained(question: Question) -> str:
    parts = filter(None, (question.label, question.note, _what_to_enter(question)))
    return " ".join(part if part[-1] in ".?!:" else part + "." for part in parts)


def _printable(text: str) -> str:
    return _NOT_IN_XML.sub(" ", text)


def _shortened(text: str, most: int = _LONGEST_PROMPT) -> str:
    """Excel counts characters in UTF-16, in which an emoji is two."""
    units = _printable(text).encode("utf-16-le")
    if len(units) > 2 * most:
        return units[: 2 * (most - 1)].decode("utf-16-le", "ignore") + "…"
    return _printable(text)


def _choices(question: Question) -> Sequence[str]:
    if question.kind == "boolean":
        return question.levels or ("yes", "no")
    return question.levels if len(question.levels) <= _LONGEST_LIST else ()


def _what_to_enter(question: Question) -> str:
    if choices := _choices(question):
        listed = ", ".join(choices)
        return f"One of: {listed}." if len(listed) < 200 else "Choose from the list."
    if question.kind == "numeric" or question.limits:
        low, high = question.limits or (-math.inf, math.inf)
        ends = {"at least": low, "at most": high}
        bounds = [f"{side} {end:.15g}" for side, end in ends.items() if math.isfinite(end)]
        return ", ".join(["A number", *bounds]) + "."
    return "A date, year first: 2024-03-31." if question.kind == "date" else "The value."
