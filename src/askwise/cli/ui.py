"""askwise ui"""

import sys
import threading
import webbrowser
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from askwise.cli.output import note, say
from askwise.errors import AskwiseError


def ui(
    study: Path = Path(),
    /,
    *,
    port: Annotated[
        int, Parameter(validator=validators.Number(gte=0, lte=65535), show_default=False)
    ] = 0,
    no_browser: Annotated[bool, Parameter(show_default=False)] = False,
) -> None:
    """Open the web app, in which a study is started, run and used from a browser.

    Args:
        study: A campaign file, or the folder that holds the campaigns.
        port: The port on 127.0.0.1. By default any that is free.
        no_browser: Only print the link.
    """
    if not (find_spec("flask") and find_spec("waitress")):
        raise AskwiseError(
            "The web app needs the extra askwise[ui]. In askwise's source folder, run "
            'pip install ".[ui]".'
        )
    from askwise.web import serve

    def announce(link: str) -> None:
        say(link)
        sys.stdout.flush()
        note("Open that link on this computer. Keep this window open; Ctrl-C stops the app.")
        if not no_browser:  # in a thread, since some browsers return only when they are closed
            threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()

    serve(study, port, announce)
