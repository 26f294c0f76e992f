"""The states of cells and records, and the words that people type for them.

The numbers of `Cell` and `Record` are stored in campaign files: add to them, but never change one.
"""

from collections.abc import Collection, Iterable, Mapping
from enum import IntEnum
from typing import NamedTuple

import polars as pl

from askwise.data import fold, match_names
from askwise.errors import AskwiseError
from askwise.text import listed


class _Worded(IntEnum):
    @property
    def word(self) -> str:
        return self.name.lower().replace("_", " ")


class Cell(_Worded):
    OPEN = 0  # also stands for "no reply" wherever replies are kept
    KNOWN = 1
    PENDING = 2
    ANSWERED = 3
    REFUSED = 4
    UNKNOWN = 5
    NOT_APPLICABLE = 6
    NOT_ASKED = 7  # a gap in a column that cannot be asked


class Record(_Worded):
    """A higher state overrides a lower one."""

    ACTIVE = 0
    UNREACHABLE = 1
    EXCLUDED = 2  # never asked again
    WITHDRAWN = 3  # also left out of exports and training


NOT_A_QUESTION = "(not asked)"  # fills a sheet's other gaps, since an empty cell is a question
RESERVE = "reserve"

# Two statuses that a sheet can give, and that are no state of a record. They are never stored.
REFUSED_ALL = 100  # marks the record's questions as refused, and leaves the record active
REINSTATED = 101  # "active", which takes an exclusion or a withdrawal back


class _Entry(NamedTuple):
    name: str  # what a study calls this meaning when it declares a word
    meaning: str
    spellings: str  # drop-down lists offer the first


_REFUSALS = "refused, refusal, declined, prefer not to say, no comment"
_IN_A_CELL: dict[int, _Entry] = {
    Cell.REFUSED: _Entry("refused", "The respondent would not say.", _REFUSALS),
    Cell.UNKNOWN: _Entry(
        "unknown",
        "The respondent does not know, or it could not be measured.",
        "unknown, don't know, dont know, do not know, not known, not sure, not measured, "
        "not available, not recorded, not documented, not done, not tested, not performed, "
        "no answer, no result, no sample, QNS, quantity not sufficient, insufficient sample, "
        "hemolyzed, haemolysed, hemolysed, clotted, UNK, ASKU, NASK, NAVU",
    ),
    Cell.NOT_APPLICABLE: _Entry(
        "not applicable",
        "The question does not apply to this record.",
        "n/a, not applicable, does not apply",
    ),
}
_AS_STATUS: dict[int, _Entry] = {
    Record.UNREACHABLE: _Entry(
        "unreachable",
        "The record could not be reached.",
        "no answer, unreachable, not reached, no reply, no response, no contact, no show, "
        "wrong number, disconnected, voicemail, left message, busy, bounced, moved, not found, "
        "lost to follow-up, lost to followup, LTFU",
    ),
    REFUSED_ALL: _Entry("refused", "The respondent would answer nothing more.", _REFUSALS),
    Record.EXCLUDED: _Entry(
        "excluded",
        "Never ask this record again.",
        "excluded, exclude, do not contact, do not call, ineligible, not eligible, opted out, "
        "deceased, died",
    ),
    Record.WITHDRAWN: _Entry(
        "withdrawn",
        "Consent was withdrawn: never ask this record again, and do not use its values.",
        "withdrawn, withdrew, withdrawal, consent withdrawn, withdrew consent, withdrawn consent",
    ),
}
_WITHOUT_EFFECT = _Entry(
    "done",
    "",
    "answered, done, ok, complete, completed, reached, partial, "
    f"{RESERVE}, open, not sampled, pending, call back, callback",
)
MEANINGS = tuple(
    dict.fromkeys(e.name for e in (*_IN_A_CELL.values(), *_AS_STATUS.values(), _WITHOUT_EFFECT))
)


class Vocabulary:
    """The usual words together with a study's own, which take precedence.

    Args:
        own: The meaning of each of the study's words, such as `{"lipemic": "unknown"}`.

    Attributes:
        cell_words: The `Cell` that each word stands for in place of a value, by `word_keys`.
        status_words: The `Record`, `REFUSED_ALL` or `REINSTATED` of each status, likewise.
        cell_help: For a sheet, each meaning's first word with its explanation.
        status_help: The same for statuses.
    """

    def __init__(self, own: Mapping[str, str] | None = None) -> None:
        own = own or {}
        statuses = _AS_STATUS | {Record.ACTIVE: _WITHOUT_EFFECT}
        self.cell_words = _codes(_IN_A_CELL, own)
        self.status_words = {Record.ACTIVE.word: REINSTATED} | _codes(statuses, own)
        self.cell_help = _explained(_IN_A_CELL, own)
        self.status_help = _explained(_AS_STATUS, own)


def word_keys(cells: pl.Series) -> pl.Series:
    """The form in which words are looked up: "Lost to follow-up" as "lost to follow up"."""
    return fold(cells).str.replace_all(r"(\p{L})[-_](\p{L})", "${1} ${2}")


def checked_words(words: Mapping[str, str]) -> dict[str, str]:
    """A study's own words, each with the proper name of its meaning."""
    if not isinstance(words, Mapping):
        raise AskwiseError("The words must be a dict, such as {'lipemic': 'unknown'}.")
    checked = {}
    for word, given in words.items():
        (meaning,) = _keys([str(given)])
        if meaning not in MEANINGS:
            raise AskwiseError(f"{word!r} cannot mean {given!r}. Choose from {listed(MEANINGS)}.")
        if not str(word).strip():
            raise AskwiseError(f"A blank cannot mean {given!r}: it always changes nothing.")
        checked[str(word).strip()] = meaning
    return checked


class SheetColumns(NamedTuple):
    """The headers of the columns that a fill-in sheet adds to the table's."""

    check: str
    status: str
    comments: str


def sheet_columns(table_columns: Collection[str]) -> SheetColumns:
    """The plain headers, with a prefix for any that the table uses itself."""
    taken = match_names(SheetColumns._fields, table_columns)
    return SheetColumns(*(f"askwise_{n}" if n in taken else n for n in SheetColumns._fields))


def _keys(words: Iterable[str]) -> list[str]:
    return word_keys(pl.Series(list(words), dtype=pl.String)).to_list()


def _codes(entries: Mapping[int, _Entry], own: Mapping[str, str]) -> dict[str, int]:
    usual = [(word, code) for code, e in entries.items() for word in e.spellings.split(", ")]
    declared = [(word, code) for code, e in entries.items() for word in own if own[word] == e.name]
    words, codes = zip(*usual, *declared, strict=True)
    return dict(zip(_keys(words), map(int, codes), strict=True))


def _explained(entries: Mapping[int, _Entry], own: Mapping[str, str]) -> dict[str, str]:
    redefined = {word.casefold() for word in own}
    explained = {}
    for entry in entries.values():
        usual = [word for word in entry.spellings.split(", ") if word.casefold() not in redefined]
        first, *others = usual[:1] + [word for word in own if own[word] == entry.name] + usual[1:]
        explained[first] = f"{entry.meaning} Also understood: {', '.join(others)}."
    return explained
