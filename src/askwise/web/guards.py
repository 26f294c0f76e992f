"""Who may use the app: the browser that opened its link, from the app's own pages."""

import re
import secrets
from copy import copy

from flask import Flask, Response, abort, g, redirect, request, url_for
from flask.typing import ResponseReturnValue
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser
from waitress.server import BaseWSGIServer
from werkzeug.http import parse_cookie

_LOCAL = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; "
        "img-src 'self' data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def guard(app: Flask, token: str) -> None:
    """Check every request before any page sees it, and restrict what every page may load."""
    form_token = secrets.token_urlsafe(24)

    @app.before_request
    def check() -> ResponseReturnValue | None:
        # Another name means that a foreign site has pointed its own at this computer.
        if not _LOCAL.fullmatch(request.headers.get("Host", "")):
            abort(403, "askwise answers only at 127.0.0.1.")
        if request.endpoint == "static":  # the style of the refusal below
            return None
        cookie = _cookie(request.environ["SERVER_PORT"])
        if request.method == "GET" and _same(request.args.get("token"), token):
            page = url_for(request.endpoint or "start.home", **request.view_args or {})
            response = redirect(page, 303)
            response.set_cookie(cookie, token, httponly=True, samesite="Lax")
            return response
        if not _same(request.cookies.get(cookie), token):
            abort(403, "Open the link that askwise printed. Each start of the app has a new one.")
        if request.method == "POST":
            own = request.host_url.rstrip("/")
            foreign = request.headers.get("Origin", own) != own
            if foreign or not _same(request.form.get("form_token"), form_token):
                abort(403, "The form is from another site, or from an earlier start of the app.")
        g.form_token = form_token
        return None

    @app.after_request
    def restrict(response: Response) -> Response:
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        return response


def guard_uploads(server: BaseWSGIServer, token: str) -> None:
    """Take no large body without the token. waitress stores a body before `guard` sees it."""

    class Parser(HTTPRequestParser):
        def parse_header(self, header_plus: bytes) -> None:
            super().parse_header(header_plus)
            cookies = parse_cookie(self.headers.get("COOKIE", ""))
            if not _same(cookies.get(_cookie(server.effective_port)), token):
                self.adj = copy(server.adj)
                self.adj.max_request_body_size = self.adj.inbuf_overflow  # what stays in memory

    class Channel(HTTPChannel):
        parser_class = Parser

    server.channel_class = Channel


def _cookie(port: object) -> str:
    return f"askwise-{port}"  # cookies are shared between ports


def _same(given: str | None, secret: str) -> bool:
    return secrets.compare_digest((given or "").encode(), secret.encode())
