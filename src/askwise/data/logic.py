"""A parser for REDCap's branching logic. The text becomes a tree, and is never run as code.

either     = both { "or" both }
both       = test { "and" test }
test       = "(" either ")" | operand ("=" | "<>" | "!=" | "<" | "<=" | ">" | ">=") operand
operand    = "[" field "]" | "[" field "(" code ")" "]" | number | quoted text
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache

from askwise.data.dictionaries import checkbox_column

_LONGEST = 20_000  # characters
_DEEPEST = 40  # parentheses
_TOKEN = re.compile(
    r"""\s*(?:
      \[(?P<field>[a-z]\w*)(?:\((?P<box>[^()\[\]]+)\))?\]
    | "(?P<double>[^"]*)" | '(?P<single>[^']*)' | (?P<number>-?(?:\d+(?:\.\d*)?|\.\d+))
    | (?P<symbol><>|!=|<=|>=|==|[=<>()]|and\b|or\b|&&|\|\|)
    )""",
    re.IGNORECASE | re.VERBOSE | re.ASCII,
)
_SYNONYMS = {"!=": "<>", "==": "=", "&&": "and", "||": "or"}
_MIRRORED = {"=": "=", "<>": "<>", "<": ">", "<=": ">=", ">": "<", ">=": "<="}


class LogicError(ValueError):
    """The logic is outside the grammar. The message says where."""


@dataclass(frozen=True)
class Field:
    name: str


@dataclass(frozen=True)
class Constant:
    text: str


@dataclass(frozen=True)
class Comparison:
    left: Field
    operator: str
    right: Field | Constant


@dataclass(frozen=True)
class Junction:
    operator: str  # "and" or "or"
    parts: tuple["Condition", ...]


Condition = Comparison | Junction
_Token = Field | Constant | str


@lru_cache(maxsize=4096)
def parse_logic(text: str) -> Condition:
    """The tree of a condition, or a `LogicError`.

    Example:
        >>> parse_logic("'1' = [race(2)]")
        Comparison(left=Field(name='race___2'), operator='=', right=Constant(text='1'))
    """
    if len(text) > _LONGEST:
        raise LogicError("it is too long")
    parser = _Parser(list(_tokens(text.strip())))
    condition = parser.either(0)
    if parser.tokens:
        raise LogicError("it goes on after its end")
    return condition


def comparisons(condition: Condition) -> Iterator[Comparison]:
    """All the comparisons in a condition."""
    if isinstance(condition, Comparison):
        yield condition
    else:
        for part in condition.parts:
            yield from comparisons(part)


def _tokens(text: str) -> Iterator[_Token]:
    at = 0
    while at < len(text):
        if not (found := _TOKEN.match(text, at)):
            raise LogicError(f"{text[at:].strip()[:20]!r} is no field, value or comparison")
        at = found.end()
        if name := found["field"]:
            yield Field(checkbox_column(name, found["box"].strip()) if found["box"] else name)
        elif symbol := found["symbol"]:
            yield _SYNONYMS.get(symbol, symbol.lower())
        else:
            yield Constant((found["double"] or found["single"] or found["number"] or "").strip())


class _Parser:
    def __init__(self, tokens: list[_Token]) -> None:
        self.tokens = tokens[::-1]  # the next one is last

    def either(self, depth: int) -> Condition:
        return self._joined("or", lambda: self._joined("and", lambda: self._test(depth)))

    def _joined(self, operator: str, part: Callable[[], Condition]) -> Condition:
        parts = [part()]
        while self._take(operator):
            parts.append(part())
        return parts[0] if len(parts) == 1 else Junction(operator, tuple(parts))

    def _test(self, depth: int) -> Condition:
        if self._take("("):
            if depth == _DEEPEST:
                raise LogicError("its parentheses are nested too deeply")
            inner = self.either(depth + 1)
            if not self._take(")"):
                raise LogicError("a parenthesis is not closed")
            return inner
        match [self.tokens.pop() for _ in self.tokens[-3:]]:
            case [Field() as left, str(operator), Field() | Constant() as right]:
                if operator in _MIRRORED:
                    return Comparison(left, operator, right)
            case [Constant() as right, str(operator), Field() as left]:
                if operator in _MIRRORED:
                    return Comparison(left, _MIRRORED[operator], right)
            case [Field(), Field(), *_]:
                raise LogicError("it refers to an event")
        raise LogicError("a part of it is no comparison of a field")

    def _take(self, symbol: str) -> bool:
        found = self.tokens[-1:] == [symbol]
        if found:
            self.tokens.pop()
        return found
