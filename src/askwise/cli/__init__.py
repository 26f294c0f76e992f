"""The command line: argument parsing and printing only.

Each command imports its heavy libraries when it runs, so that `--help` stays quick.
"""

import sys
from collections.abc import Sequence
from importlib import import_module

from cyclopts import App, CycloptsError, Parameter

from askwise import __version__
from askwise.cli.output import complain, reporting
from askwise.errors import AskwiseError

COMMANDS = (
    *("demo", "inspect", "start", "plan", "merge", "undo", "refresh", "amend", "status"),
    *("export", "backtest", "train", "predict", "suggest", "report"),
)
MISTAKE, INTERRUPTED = 2, 130


def build_app() -> App:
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
    try:
        command, bound, _ = build_app().parse_args(
            sys.argv[1:] if arguments is None else list(arguments),
            exit_on_error=False,
            print_error=False,
        )
        with reporting():
            command(*bound.args, **bound.kwargs)
    except CycloptsError as error:
        complain(f"{error} Add --help to see the options.")
        return MISTAKE
    except AskwiseError as error:
        complain(str(error))
        return MISTAKE
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        return 0
    except OSError as error:
        complain(f"{error.filename}: {error.strerror}." if error.filename else str(error))
        return MISTAKE
    except KeyboardInterrupt:
        complain("Interrupted.")
        return INTERRUPTED
    return 0
