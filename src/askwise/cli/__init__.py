"""The command line: argument parsing and printing only.

Each command imports its heavy libraries when it runs, so that `--help` stays quick.
"""

import io
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib import import_module
from typing import TYPE_CHECKING

from askwise import __version__
from askwise.cli.spelling import as_flag
from askwise.errors import AskwiseError

if TYPE_CHECKING:
    from cyclopts import App

COMMANDS = (
    *("demo", "ui", "inspect", "start", "plan", "merge", "undo", "refresh", "amend", "status"),
    *("forget", "export", "estimate", "backtest", "train", "predict", "suggest", "report"),
)
MISTAKE, INTERRUPTED = 2, 130
_ENDINGS = ("SIGTERM", "SIGHUP")  # by name, since Windows lacks the second


def build_app() -> "App":
    from cyclopts import App, Parameter

    app = App(
        name="askwise",
        help="Which records to complete, when to stop, and what to predict despite gaps.",
        version=__version__,
        default_parameter=Parameter(negative=()),
    )
    for position, name in enumerate(COMMANDS):
        app.command(getattr(import_module(f"askwise.cli.{name}"), name), sort_key=position)
    return app


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit code."""
    _allow_any_text()
    try:
        return _run(arguments)
    except KeyboardInterrupt:
        print("Error: Interrupted.", file=sys.stderr)  # `complain` may not be imported yet
        return INTERRUPTED


def _run(arguments: Sequence[str] | None) -> int:
    # Imported here, where Ctrl-C is caught.
    from cyclopts import CycloptsError

    from askwise.cli.output import complain, reporting

    try:
        command, bound, _ = build_app().parse_args(
            sys.argv[1:] if arguments is None else list(arguments),
            exit_on_error=False,
            print_error=False,
        )
        with _interruptible(), reporting():
            command(*bound.args, **bound.kwargs)
    except CycloptsError as error:
        complain(f"{error} Add --help to see the options.")
        return MISTAKE
    except AskwiseError as error:
        complain(error.spelled(as_flag))
        return MISTAKE
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        return 0
    except OSError as error:
        complain(f"{error.filename}: {error.strerror}." if error.filename else str(error))
        return MISTAKE
    return 0


def _allow_any_text() -> None:
    """On a legacy console, a letter that its code page lacks is printed as an escape."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


@contextmanager
def _interruptible() -> Iterator[None]:
    """Treat `kill` and a closed terminal as Ctrl-C, so that unfinished files are cleared away."""
    with ExitStack() as restoring:
        if threading.current_thread() is threading.main_thread():  # no other may set a handler
            for number in signal.Signals:
                # `nohup` has the hang-up ignored, and that must stand.
                if number.name in _ENDINGS and signal.getsignal(number) == signal.SIG_DFL:
                    signal.signal(number, signal.default_int_handler)
                    restoring.callback(signal.signal, number, signal.SIG_DFL)
        yield
