"""The states of cells and records, and the words that people type for them.

The numbers are stored in campaign files: add to them, but never change one.
"""

from collections.abc import Mapping
from enum import IntEnum
from typing import Any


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
    ACTIVE = 0
    UNREACHABLE = 1
    EXCLUDED = 2


NOT_A_QUESTION = "(not asked)"  # fills a sheet's other gaps, since an empty cell is a question
RESERVE = "reserve"
REFUSED_ALL = 3  # a status that marks the record's cells, and leaves the record active
REINSTATED = 4  # the status "active", which takes an exclusion back

# What each state means, and its spellings. Drop-down lists offer the first.
_REFUSALS = "refused, refusal, declined, prefer not to say, no comment"
_IN_A_CELL = {
    Cell.REFUSED: ("The respondent would not say.", _REFUSALS),
    Cell.UNKNOWN: (
        "The respondent does not know, or it could not be measured.",
        "unknown, don't know, dont know, do not know, not known, not sure, not measured, "
        "not available, not recorded, no answer",
    ),
    Cell.NOT_APPLICABLE: (
        "The question does not apply to this record.",
        "n/a, not applicable, does not apply",
    ),
}
_AS_STATUS = {
    Record.UNREACHABLE: (
        "The record could not be reached.",
        "no answer, unreachable, not reached, no reply, no response, no show, wrong number, "
        "voicemail, busy, bounced, moved, not found",
    ),
    REFUSED_ALL: ("The respondent would answer nothing more.", _REFUSALS),
    Record.EXCLUDED: (
        "Never ask this record again.",
        "excluded, exclude, do not contact, do not call, ineligible, withdrawn, opted out, "
        "deceased",
    ),
}
_NO_NEWS = (
    *("answered", "done", "ok", "complete", "completed", "reached", "partial"),
    *(RESERVE, "open", "pending", "call back", "callback"),
)


def _codes(vocabulary: Mapping[Any, tuple[str, str]]) -> dict[str, int]:
    return {
        word: int(state) for state, (_, words) in vocabulary.items() for word in words.split(", ")
    }


def _explained(vocabulary: Mapping[Any, tuple[str, str]]) -> dict[str, str]:
    parts = ((meaning, *words.split(", ", 1)) for meaning, words in vocabulary.values())
    return {first: f"{meaning} Also understood: {others}." for meaning, first, others in parts}


CELL_WORDS = _codes(_IN_A_CELL)
STATUS_WORDS = _codes(_AS_STATUS) | dict.fromkeys(_NO_NEWS, int(Record.ACTIVE))
STATUS_WORDS[Record.ACTIVE.word] = REINSTATED
CELL_HELP, STATUS_HELP = _explained(_IN_A_CELL), _explained(_AS_STATUS)
