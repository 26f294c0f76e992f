import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from askwise import AskwiseError, AskwiseWarning, progress
from askwise.notices import Option, notify, receiving


def test_without_a_receiver_a_notice_is_a_warning_at_the_callers_line():
    with pytest.warns(AskwiseWarning, match="Odd. If so, give decimal=',' ") as caught:
        notify("odd", "Odd.", Option("If so", "decimal", ","))
    assert caught[0].filename == __file__ and caught[0].message.args[0].code == "odd"


def test_each_thread_receives_only_its_own_notices():
    both_inside = Barrier(2)

    def received(code):
        notices = []
        with receiving(notices.append):
            both_inside.wait()
            notify(code, "Something.")
            both_inside.wait()
        return [notice.code for notice in notices]

    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(received, "ab")) == [["a"], ["b"]]


def test_an_error_comes_back_whole_from_another_process():
    error = AskwiseError("Bad.", Option("If so", "round", 2), code="which", place="a.csv, line 2")
    assert pickle.loads(pickle.dumps(error)).notice == error.notice


def test_a_notebook_shows_a_bar_for_long_work_and_clears_it(monkeypatch):
    shown = []
    monkeypatch.setitem(sys.modules, "ipykernel", None)
    for method in ("display", "update"):
        monkeypatch.setattr(
            f"IPython.display.DisplayHandle.{method}", lambda _, x: shown.append(x.data)
        )
    assert list(progress.track("ab", "Quick")) == ["a", "b"] and not shown
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    list(progress.track("ab", "<Slow>"))
    assert shown[1:] == ['&lt;Slow&gt; <progress value="2" max="2"></progress>', ""]
