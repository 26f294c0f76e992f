"""Who may use the app: the browser that opened its link, from the app's own pages."""

import re
import secrets

from flask import Flask, Response, abort, g, redirect, request, url_for
from flask.typing import ResponseReturnValue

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
        cookie = f"askwise-{request.environ['SERVER_PORT']}"  # cookies are shared between ports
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


def _same(given: str | None, secret: str) -> bool:
    return secrets.compare_digest((given or "").encode(), secret.encode())
