import pytest

from askwise import AskwiseError
from askwise.strategies import STRATEGIES, Random, resolve_strategy


@pytest.mark.parametrize("name", STRATEGIES)
def test_each_name_gives_the_strategy_of_that_name(name):
    assert resolve_strategy(name).name == name


def test_an_object_is_taken_as_it_is():
    strategy = Random()
    assert resolve_strategy(strategy) is strategy


@pytest.mark.parametrize("mistake", ["suprise", Random, None])
def test_anything_else_gets_the_list_of_names(mistake):
    with pytest.raises(AskwiseError, match="surprise, random, mdis"):
        resolve_strategy(mistake)
