import sys

import pytest

from askwise import AskwiseError, strategies
from askwise.strategies import Random, resolve_strategy, strategy_names


def test_each_name_gives_the_strategy_of_that_name():
    names = strategy_names()
    assert {"surprise", "random", "balanced", "mdis", "error-sampling"} < set(names)
    assert [resolve_strategy(name.upper()).name for name in names] == names


def test_an_object_is_taken_as_it_is():
    strategy = Random()
    assert resolve_strategy(strategy) is strategy


@pytest.mark.parametrize("mistake", ["suprise", "best-case", Random, None])
def test_anything_else_gets_the_list_of_names(mistake):
    with pytest.raises(AskwiseError, match=r"'random', .*'surprise'"):
        resolve_strategy(mistake)


def test_a_new_file_is_all_that_a_new_strategy_needs(tmp_path, monkeypatch):
    source = "class Cheapest:\n    name = 'cheapest'\n    utilities = lambda _, state: -state.cost"
    (tmp_path / "cheapest.py").write_text(source)
    monkeypatch.setattr(strategies, "__path__", [*strategies.__path__, str(tmp_path)])
    assert type(resolve_strategy("cheapest")) is strategies.Cheapest
    del sys.modules["askwise.strategies.cheapest"]
