"""Putting the app together, and serving it on this computer alone."""

import logging
import secrets
import tempfile
from collections.abc import Callable
from pathlib import Path

import waitress
from flask import Flask, render_template
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from askwise.campaign import Campaign
from askwise.errors import AskwiseError
from askwise.files import limits
from askwise.metrics import metric_named
from askwise.text import counted, money, price
from askwise.web import pages, remedies, results, running, starting
from askwise.web.folder import Folder
from askwise.web.forms import column_field
from askwise.web.guards import guard, guard_uploads
from askwise.web.jobs import Jobs

HOST = "127.0.0.1"
_ERRORS = {
    404: ("There is no such page", "The study or the file may have been moved or renamed."),
    413: ("That is too large", f"askwise reads files of up to {limits.TEXT_BYTES / 1e9:g} GB."),
    500: ("Something went wrong", "The window in which askwise runs has the details."),
}


def serve(study: Path, port: int, announce: Callable[[str], None]) -> None:
    """Serve a campaign file's folder, or a folder, until the program is interrupted.

    Args:
        study: The file to open first, or the folder.
        port: The port, or 0 for any that is free.
        announce: Called with the link once the server listens.
    """
    study = study.resolve()
    opened = None if study.is_dir() else study
    if opened:
        Campaign.load(opened)
    root, token = study.parent if opened else study, secrets.token_urlsafe(24)
    with tempfile.TemporaryDirectory("", ".askwise-ui-", root, ignore_cleanup_errors=True) as own:
        app = create_app(Folder(root, Path(own), opened), token)
        try:
            server = waitress.create_server(
                app, host=HOST, port=port, threads=8, max_request_body_size=limits.TEXT_BYTES
            )
        except OSError as error:
            raise AskwiseError(f"Cannot use port {port}: {error.strerror}.") from error
        guard_uploads(server, token)
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        # The server and the writers spool large files, which must not leave the folder either.
        usual, tempfile.tempdir = tempfile.tempdir, own
        try:
            urls = app.url_map.bind(f"{HOST}:{server.effective_port}")
            page, names = ("run.overview", {"study": opened.name}) if opened else ("start.home", {})
            announce(urls.build(page, names | {"token": token}, force_external=True))
            server.run()
        finally:
            tempfile.tempdir = usual
            server.close()


def create_app(folder: Folder, token: str) -> Flask:
    """The app for one folder. It answers only a browser that has shown `token`."""
    app = Flask(__name__)
    app.config.update(
        FOLDER=folder,
        JOBS=Jobs(),
        MAX_CONTENT_LENGTH=limits.TEXT_BYTES,
        MAX_FORM_PARTS=5 * limits.COLUMNS,  # a form has up to four fields for each column
        MAX_FORM_MEMORY_SIZE=limits.LINE_LENGTH,
    )
    guard(app, token)
    for blueprint in (pages.shared, starting.pages, running.pages, results.pages):
        app.register_blueprint(blueprint)
    app.register_error_handler(HTTPException, _refusal)
    app.register_error_handler(AskwiseError, _unreadable)
    app.jinja_env.globals.update(
        column_field=column_field,
        metric_named=metric_named,
        nonce=secrets.token_hex,
        remedies=remedies,
    )
    app.jinja_env.filters.update(
        cell=_cell,
        counted=counted,
        money=money,
        price=price,
        number="{:,}".format,
        percent=lambda share: "" if share is None else f"{share:.0%}",
        without_scratch=folder.without_scratch,
    )
    return app


def _cell(value: object) -> object:
    if isinstance(value, float):
        return f"{value:,.3f}" if abs(value) < 100 else f"{value:,.0f}"
    return "" if value is None else value


def _refusal(error: HTTPException) -> ResponseReturnValue:
    code = error.code or 500
    title, text = _ERRORS.get(code, ("This request was refused", str(error.description)))
    return render_template("error.html", title=title, text=text), code


def _unreadable(error: AskwiseError) -> ResponseReturnValue:
    return render_template(
        "error.html", title="That cannot be done", text=error.notice.message
    ), 409
