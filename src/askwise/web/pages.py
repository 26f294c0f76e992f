"""What all pages share: the open study, and the course of a form.

A form is posted, becomes a job, and the browser is sent on to `?job=KEY`. That page shows the
job's progress, and then its result or its mistakes. So a reload or the back button repeats nothing.
"""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from flask import (
    Blueprint,
    abort,
    current_app,
    g,
    redirect,
    render_template,
    request,
    send_file,
    url_for,
)
from flask.typing import ResponseReturnValue

from askwise.campaign import Campaign, CampaignFile, Status
from askwise.errors import AskwiseError
from askwise.web.folder import Folder
from askwise.web.forms import Form
from askwise.web.jobs import Changed, Job, Jobs, Work

_QUICK_SECONDS = 1.0  # shorter work shows no progress
# The report has its styles and plots within it, and no script.
_REPORT_POLICY = "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'"

shared = Blueprint("shared", __name__)


class SeenFile(CampaignFile):
    """A campaign file that refuses all work unless it is still as the user saw it."""

    def __init__(self, path: Path, fingerprint: str | None) -> None:
        super().__init__(path, n_jobs=-1)
        self.fingerprint = fingerprint

    def load(self) -> Campaign:
        campaign = super().load()
        if campaign.fingerprint != self.fingerprint:
            raise AskwiseError(
                "The study has changed meanwhile, perhaps in another tab, so nothing was done. "
                "Check this page, and try again if you still want to.",
                code="stale-campaign",
            )
        return campaign


@dataclass(frozen=True)
class Study:
    """A campaign as it stood when a request came."""

    path: Path
    campaign: Campaign

    @cached_property
    def status(self) -> Status:
        return self.campaign.status()

    @property
    def model_path(self) -> Path:
        """Where its model is kept: beside it, and never behind a link."""
        path = self.path.with_suffix(".model")
        if path.is_symlink() or path == self.path:
            raise AskwiseError(f"{path.name} is a link or a study, so it cannot hold the model.")
        return path

    def as_seen(self, form: Form) -> SeenFile:
        return SeenFile(self.path, form.text("fingerprint"))

    def changed(self, message: str) -> Changed:
        return Changed(self.path.name, Campaign.load(self.path).fingerprint, message)


def folder() -> Folder:
    return current_app.config["FOLDER"]


def jobs() -> Jobs:
    return current_app.config["JOBS"]


def study_pages(name: str) -> Blueprint:
    """A set of pages about one study, which each finds as `g.study`."""
    pages = Blueprint(name, __name__, url_prefix="/studies/<study>")

    @pages.url_defaults
    def same_study(endpoint: str, values: dict[str, Any]) -> None:
        if "study" not in values:
            values["study"] = g.study.path.name

    @pages.before_request
    def load() -> None:
        path = folder().studies().get((request.view_args or {}).pop("study")) or abort(404)
        g.study = Study(path, Campaign.load(path, n_jobs=-1))

    return pages


def form_page(
    template: str, title: str, work: Work, analysis: bool = False, **context: Any
) -> ResponseReturnValue:
    """Show a form, start `work` when it is posted, and show what came of that.

    Args:
        template: The page. It gets `form`, `job`, `context` and whatever the job has to show.
        title: What the work is called while it runs.
        work: It runs in a thread, with no request.
        analysis: Whether the work changes no study. Its page then keeps its latest result.
    """
    fingerprint = g.study.campaign.fingerprint if "study" in g else ""
    if request.method == "POST":
        form = Form.sent(folder(), request)
        sent = jobs().start(
            Job(form.digest, request.path, title, form, fingerprint), work, analysis
        )
        sent.finished.wait(_QUICK_SECONDS)
        return redirect(url_for(str(request.endpoint), job=sent.key), 303)
    job = jobs().get(request.args.get("job", ""))
    if job is None or job.page != request.path:
        job = jobs().latest(request.path)
        if job and not job.finished.is_set():
            return redirect(url_for(str(request.endpoint), job=job.key), 303)
        job = job if analysis else None
    if job is None:
        return render_template(template, form=Form(folder()), job=None, **context)
    if not job.finished.is_set():
        return render_template("working.html", job=job)
    if job.changed:
        return redirect(url_for("run.overview", study=job.changed.study, done=job.key), 303)
    outdated = job.fingerprint != fingerprint
    return render_template(
        template, form=job.form, job=job, outdated=outdated, **context | job.shown
    )


@shared.get("/progress/<key>")
def progress(key: str) -> ResponseReturnValue:
    """How far a job has come, or no content once it has ended."""
    job = jobs().get(key)
    if job is None or job.finished.wait(_QUICK_SECONDS / 2):
        return "", 204
    return render_template("progress.html", job=job)


@shared.get("/files/<key>")
def download(key: str) -> ResponseReturnValue:
    return attachment(folder().file(key) or abort(404))


@shared.get("/reports/<key>")
def view_report(key: str) -> ResponseReturnValue:
    job = jobs().get(key)
    if job is None or "report" not in job.shown:
        abort(404)
    page = (folder().file(job.shown["report"]) or abort(404)).read_bytes()
    return page, {"Content-Security-Policy": _REPORT_POLICY}


def attachment(path: Path) -> ResponseReturnValue:
    """A file to be saved, which the browser never shows or runs."""
    response = send_file(path, "application/octet-stream", as_attachment=True, conditional=False)
    del response.headers["Cache-Control"]  # so that the guards' own holds
    return response
