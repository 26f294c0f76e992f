"""The Excel form of a fill-in sheet: the questions, a tab of help, and hidden drop-down lists."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

import polars as pl
from xlsxwriter import Workbook
from xlsxwriter.utility import xl_range_abs
from xlsxwriter.worksheet import Worksheet

from askwise.files.excel import is_plain_number, new_workbook, ready_for_excel, write_cell
from askwise.files.sheet import Question, Sheet
from askwise.files.workbook import HELP_TAB
from askwise.progress import track

_LISTS_TAB = "Lists"
_LONGEST_LIST = 1000
_LONGEST_PROMPT = 255
_TEXT = "@"
_NUMBER_FORMATS = {"numeric": "General", "date": "yyyy-mm-dd", "empty": "General"}
_CELL = {"border": 1, "border_color": "#D0D0D0"}
_HEADING = {"bold": True, "font_color": "white", "bg_color": "#1F3864", "valign": "vcenter"}
_QUESTION, _RESERVE_QUESTION = {"bg_color": "#FFF2B3"}, {"bg_color": "#EDEDED"}


def write_excel_sheet(sheet: Sheet, path: Path) -> None:
    with new_workbook(path) as book:
        answers = book.add_worksheet("Answers")
        cells = ready_for_excel(sheet.cells)
        _write_heading(book, answers, cells)
        _write_records(book, answers, sheet, cells)
        _write_help(book, sheet)
        _add_drop_downs(book, answers, sheet)


def _write_heading(book: Workbook, tab: Worksheet, cells: pl.DataFrame) -> None:
    style = book.add_format(_CELL | _HEADING | {"text_wrap": True})
    tab.set_row(0, 30)
    for at, column in enumerate(cells):
        longest = column.str.len_chars().fill_null(0).to_numpy().max(initial=len(column.name))
        tab.set_column(at, at, min(max(longest + 2, 12), 32))
        write_cell(tab, 0, at, column.name, style)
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


def _add_drop_downs(book: Workbook, tab: Worksheet, sheet: Sheet) -> None:
    """Lists suggest and do not forbid, since a new value or a word is a fair answer too."""
    lists = book.add_worksheet(_LISTS_TAB)
    lists.hide()
    offers = {sheet.status_column: (list(sheet.status_words), "Leave empty if answered.")}
    for question in sheet.questions:
        choices = _choices(question)
        offers[question.name] = (
            [*choices, *sheet.cell_words] if choices else [],
            f"{question.note}\n{_what_to_enter(question)}".strip(),
        )
    top = 0
    for name, (words, prompt) in offers.items():
        rule = {"validate": "any", "input_message": prompt[:_LONGEST_PROMPT], "show_error": False}
        if words:
            for row, word in enumerate(words, start=top):
                write_cell(lists, row, 0, word)
            source = xl_range_abs(top, 0, top + len(words) - 1, 0)
            rule |= {"validate": "list", "source": f"={_LISTS_TAB}!{source}"}
            top += len(words)
        at = sheet.cells.columns.index(name)
        tab.data_validation(1, at, max(sheet.cells.height, 1), at, rule)


def _write_help(book: Workbook, sheet: Sheet) -> None:
    tab = book.add_worksheet(HELP_TAB)
    tab.hide_gridlines(2)
    tab.fit_to_pages(1, 0)
    tab.set_column(0, 0, 28)
    tab.set_column(1, 1, 90)
    heading = book.add_format(_HEADING)
    term = book.add_format({"bold": True, "valign": "top", "text_wrap": True})
    meaning = book.add_format({"valign": "top", "text_wrap": True})
    write_cell(tab, 0, 0, sheet.title, book.add_format({"bold": True, "font_size": 14}))
    row = 2
    for title, entries in _help_sections(sheet).items():
        write_cell(tab, row, 0, title, heading)
        write_cell(tab, row, 1, None, heading)
        for left, right in entries.items():
            row += 1
            # LibreOffice does not grow a row to fit its wrapped text.
            tab.set_row(row, 15 * (1 + max(len(left) // 28, len(right) // 85)))
            write_cell(tab, row, 0, left, term)
            write_cell(tab, row, 1, right, meaning)
        row += 2


def _help_sections(sheet: Sheet) -> dict[str, Mapping[str, str]]:
    steps = {
        "Yellow cells": "These are the questions. Work from the top, and leave a cell empty if "
        "you have no answer yet.",
        "Grey cells": f'Rows marked "{sheet.reserve_status}" are spares. Ask one only in place '
        "of a record that you cannot reach.",
        "Filled cells": "These need no answer. If a value is wrong, type over it, and the change "
        "will be reviewed.",
        "Keep as they are": f"The column names, {sheet.id_column} and the key beside it. You may "
        "sort or delete rows.",
        "Sending it back": "Save it as Excel or CSV. You can send it back in parts.",
    }
    if not (sheet.cells[sheet.status_column] == sheet.reserve_status).any():
        del steps["Grey cells"]
    return {
        "What to do": steps,
        "In place of an answer": sheet.cell_words,
        f"In the column {sheet.status_column}": sheet.status_words,
        "The questions": {
            question.name: f"{_with_stop(question.note)} {_what_to_enter(question)}".strip()
            for question in sheet.questions
        },
    }


def _with_stop(note: str) -> str:
    return note + "." if note[-1:].isalnum() else note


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
        bounds = [f"at least {low:.15g}"] * math.isfinite(low)
        bounds += [f"at most {high:.15g}"] * math.isfinite(high)
        return ", ".join(["A number", *bounds]) + "."
    return "A date, such as 2024-03-31." if question.kind == "date" else "The value."
