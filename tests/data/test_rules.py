import itertools
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from askwise.data import Codebook, Column, Variable
from askwise.data.logic import LogicError, parse_logic
from askwise.data.rules import checked_rules, inapplicable
from askwise.notices import receiving

nan = np.nan
COLUMNS = [
    Column("a", "numeric"),
    Column("b___x", "text", ("2", "0", "1")),
    Column("c", "numeric"),
    Column("asked", "numeric"),
]
NAMES = [column.name for column in COLUMNS]
OPERATORS = {"=": "==", "<>": "!=", "!=": "!=", "<": "<", "<=": "<=", ">": ">", ">=": ">="}


@st.composite
def comparison(draw):
    """As REDCap and as Python write it."""
    field = draw(st.sampled_from([("[a]", "a"), ("[b(X)]", "b"), ("[c]", "c")]))
    other = draw(st.sampled_from([("1", "1"), ("'0'", "0"), ('"2"', "2"), ("[c]", "c")]))
    left, right = draw(st.permutations([field, other]))
    operator = draw(st.sampled_from(list(OPERATORS)))
    return f"{left[0]} {operator}{right[0]}", f"{left[1]} {OPERATORS[operator]} {right[1]}"


def joined(parts):
    def join(left, word, right, brackets):
        form = "({} {} {})" if brackets else "{} {} {}"
        return form.format(left[0], word, right[0]), form.format(left[1], word.lower(), right[1])

    return st.builds(join, parts, st.sampled_from(["and", "or", "AND"]), parts, st.booleans())


@settings(max_examples=150)
@given(st.recursive(comparison(), joined, max_leaves=6))
def test_logic_agrees_with_python_and_a_gap_settles_nothing_that_it_could_change(logic):
    redcap, python = logic
    rows = list(itertools.product([0, 1, 2, None], repeat=3))
    X = np.array([[a, {2: 0, 0: 1, 1: 2}.get(b), c, None] for a, b, c in rows], dtype=float)
    skipped = inapplicable({"asked": redcap}, COLUMNS, X)[:, 3]
    code = compile(python, "", "eval")
    for row, is_skipped in zip(rows, skipped, strict=True):
        filled = itertools.product(*([0, 1, 2] if cell is None else [cell] for cell in row))
        may_apply = any(eval(code, dict(zip("abc", each, strict=True))) for each in filled)
        assert not (is_skipped and may_apply)
        assert None in row or is_skipped != may_apply


PIECES = [*"[]()'\"=<>! \n\\-.1", "[a]", "[b(x)]", "[c]", "and", "or", "''", "1e9", "é", "\0", "<>"]


@settings(max_examples=200)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_any_text_is_followed_or_named(text):
    with suppress(LogicError):
        parse_logic(text)
    with receiving((notices := []).append):
        rules = checked_rules({}, COLUMNS, NAMES, Codebook({"asked": Variable(logic=text)}))
    assert len(rules) + len(notices) == bool(text)
    inapplicable(rules, COLUMNS, np.array([[1, 0, nan, nan]]))


@pytest.mark.parametrize(
    ("logic", "why"),
    [
        ("datediff([a], 'today', 'y') > 18", "datediff"),
        ("[base_arm_1][a] = 1", "event"),
        ("[event-name] = 'x'", "event-name"),
        ("[outcome] = 1", "'outcome' is no feature"),
        ("[a] > 'high'", "cannot be compared"),
        ("__import__('os').getcwd()", "no field"),
        ("(" * 5000 + "[a]=1" + ")" * 5000, "too deeply"),
        ("[a]=1 or " * 5000, "too long"),
    ],
    ids=lambda value: value[:20],
)
def test_logic_that_cannot_be_followed_is_named(logic, why):
    with receiving((notices := []).append):
        assert not checked_rules({}, COLUMNS, NAMES, Codebook({"asked": Variable(logic=logic)}))
    assert "asked: " in notices[0].message
    assert why in notices[0].message


def test_what_depends_on_a_skipped_column_is_skipped():
    rules = {"asked": "[c] <> ''", "c": "[a] = 1"}
    X = np.array([[0, 0, nan, nan], [1, 0, nan, nan], [0, 0, 5, nan], [0, 0, nan, 7]])
    assert inapplicable(rules, COLUMNS, X)[:, 2:].tolist() == [[1, 1], [0, 0], [0, 0], [1, 0]]


def test_a_users_rule_replaces_the_logic():
    codebook = Codebook({"asked": Variable(logic="[a] = 1")})
    assert checked_rules({"Asked": {"C": 3}}, COLUMNS, NAMES, codebook) == {"asked": {"c": ["3"]}}
