"""A few of the trials that `python -m benchmarks.durability` runs in numbers."""

import pytest

pytest.importorskip("resource", reason="needs a POSIX system")

from benchmarks.durability.trials import COMMANDS, Trials


@pytest.fixture(scope="module")
def trials(tmp_path_factory):
    folder = tmp_path_factory.mktemp("durability")
    with pytest.MonkeyPatch.context() as patch:
        # The fork server's socket goes there, and a socket's path must fit in about 100 bytes.
        patch.setattr("tempfile.tempdir", "/tmp")
        yield Trials(folder, rows=200)


@pytest.mark.parametrize("command", ["merge", "plan", "forget"])
def test_a_killed_command_leaves_the_state_before_or_after(trials, command):
    assert "wrong" not in trials.kill(COMMANDS[command], 2)


@pytest.mark.parametrize("command", COMMANDS)
def test_a_full_disk_exits_2_and_changes_nothing(trials, command):
    assert trials.fill_disk(COMMANDS[command], 1) == {"before": 1}


def test_two_merges_at_once_both_land(trials):
    assert trials.race(1) == {"after": 1}
