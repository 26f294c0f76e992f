"""The pages that use a study: advice, estimates, a model, predictions, the report and exports."""

import base64
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import polars as pl
from flask import abort, g, request, url_for
from flask.typing import ResponseReturnValue

from askwise.estimation import estimate, forecast
from askwise.evaluation import advise
from askwise.files import write_batches, write_redcap, write_table
from askwise.formats.model import load_model, save_model
from askwise.metrics.metric import metrics_for
from askwise.models import GapClassifier, GapRegressor
from askwise.report import plots, write_report
from askwise.serving import Records, score_batches, train_campaign
from askwise.web.forms import Form
from askwise.web.jobs import Job
from askwise.web.pages import SeenFile, Study, attachment, folder, form_page, jobs, study_pages
from askwise.web.starting import DEMO

_ROWS_SHOWN = 10
_EXTENSIONS = {
    "xlsx": "Excel",
    "csv": "CSV",
    "sav": "SPSS",
    "dta": "Stata",
    "parquet": "Parquet",
}

pages = study_pages("use")


@pages.route("/advice", methods=["GET", "POST"])
def advice() -> ResponseReturnValue:
    if request.method == "GET" and not jobs().get(request.args.get("job", "")):
        advice_job(start=True)
    metrics = metrics_for(g.study.campaign.settings.task)
    work = partial(_advise, g.study)
    return form_page("advice.html", "Working out the advice", work, True, metrics=metrics)


@pages.route("/estimates", methods=["GET", "POST"])
def estimates() -> ResponseReturnValue:
    return form_page("estimates.html", "Estimating", partial(_estimate, g.study), True)


@pages.route("/model", methods=["GET", "POST"])
def model() -> ResponseReturnValue:
    work = partial(_train, g.study)
    return form_page("model.html", "Training the model", work, True, **_about_model(g.study))


@pages.get("/model/file")
def model_file() -> ResponseReturnValue:
    return attachment(g.study.model_path) if g.study.model_path.is_file() else abort(404)


@pages.route("/predictions", methods=["GET", "POST"])
def predictions() -> ResponseReturnValue:
    work, context = partial(_predict, g.study), _about_model(g.study)
    context |= {"extensions": _EXTENSIONS, "demo": DEMO in g.study.campaign.attachments}
    context["classes"] = _classes(g.study)
    return form_page("predictions.html", "Predicting", work, True, **context)


@pages.route("/report", methods=["GET", "POST"])
def report() -> ResponseReturnValue:
    job = _current_job("use.estimates")
    result = job.shown.get("result") if job else None
    work = partial(_report, g.study, result)
    return form_page("report.html", "Writing the report", work, True, estimates=result)


@pages.route("/export", methods=["GET", "POST"])
def export() -> ResponseReturnValue:
    work = partial(_export, g.study)
    return form_page("export.html", "Writing the table", work, True, extensions=_EXTENSIONS)


def advice_job(start: bool) -> Job | None:
    """The latest advice on the open study as it stands. `start` begins the default if none is."""
    job, now = _current_job("use.advice"), g.study.campaign.fingerprint
    if job is None and start:
        page = _path_of("use.advice")
        form = Form(folder())
        form.values.update({"page": page, "fingerprint": now})
        job = Job(form.digest, page, "Working out the advice", form, now)
        job = jobs().start(job, partial(_advise, g.study), analysis=True)
    return job


def _path_of(endpoint: str) -> str:
    return unquote(url_for(endpoint))


def _current_job(endpoint: str) -> Job | None:
    """A page's latest job, unless the study has changed since."""
    job = jobs().latest(_path_of(endpoint))
    return job if job and job.fingerprint == g.study.campaign.fingerprint else None


def _advise(study: Study, job: Job) -> None:
    form, metric = job.form, job.form.text("metric")
    worth, width = form.amount("worth", positive=True), form.amount("width", positive=True)
    rows, effort = form.count("rows"), _effort(form)
    form.check()
    campaign = SeenFile(study.path, job.fingerprint).load()  # it may have waited in the queue
    precision = job.shown["precision"] = forecast(campaign, rows, width)
    if precision and not (metric or worth):
        return
    found = advise(campaign, metric, rows=rows, worth=worth, effort=effort, every_round=True)
    if len(found.rounds) > 1 or found.forecast:
        job.shown["quality_plot"] = _picture(found, plots.plot_quality)
    if found.columns:
        job.shown["columns_plot"] = _picture(found, plots.plot_columns)
    job.shown["advice"] = found


def _estimate(study: Study, job: Job) -> None:
    form, campaign, columns = job.form, study.campaign, study.campaign.columns
    result = estimate(
        campaign,
        form.column("outcome", columns),
        form.ticked("predictor", columns) or None,
        by=form.column("by", columns),
        family=form.text("family"),
        event=form.text("event"),
        categorical=form.settled_columns("categorical") or None,
        partial=form.flag("partial"),
    )
    path = form.folder.scratch_file(f"{study.path.stem}-estimates.xlsx")
    write_table(result.to_frame(), path)
    job.shown.update(result=result, plot=_picture(result, plots.plot_estimates), **_file(job, path))


def _train(study: Study, job: Job) -> None:
    settings, effort = study.campaign.settings, _effort(job.form)
    job.form.check()
    kind = GapRegressor if settings.task == "regression" else GapClassifier
    unfitted = kind(effort, random_state=settings.seed, n_jobs=-1)
    trained = train_campaign(study.campaign, model=unfitted)
    save_model(trained.model, study.model_path)
    job.notices += trained.findings
    if trained.estimate:
        job.shown["plot"] = _picture(trained.estimate.calibration, plots.plot_calibration)
    job.shown["positive"] = trained.model.origin_.positive
    job.shown.update(rows=trained.rows, figures=trained.estimate, notes=trained.notes)


def _about_model(study: Study) -> dict[str, Any]:
    path = study.model_path
    if not path.is_file():
        return {"trained": False}
    written = path.stat().st_mtime
    return {"trained": True, "model_time": written, "older": written < study.path.stat().st_mtime}


def _classes(study: Study) -> list[str]:
    status = study.status
    return [str(name) for name in status.classes] if status.task == "classification" else []


def _predict(study: Study, job: Job) -> None:
    form, reading, threshold = job.form, job.form.reading(), job.form.amount("threshold")
    positive, reasons = form.column("positive", _classes(study)), form.flag("reasons")
    if positive is None and form.text("threshold"):
        form.refuse("positive", "Choose the class that the threshold is for.")
    if positive is not None and not form.text("threshold"):
        form.refuse("threshold", f"Say from which probability {positive} is predicted.")
    (table,) = form.required_files("table")[:1]
    job.shown["model_used"] = study.model_path.stat().st_mtime
    fitted, absent = load_model(study.model_path), form.flag("blank_absent")
    records = Records(table, blank_absent=absent, reading=reading, n_jobs=-1, **form.dialect())
    with form.blaming("threshold"):
        batches = score_batches(
            fitted, records, threshold=threshold, positive=positive, reasons=reasons
        )
    path = _output(form, f"{table.name.partition('.')[0]}-predictions")
    heights, heads = [], list[pl.DataFrame]()

    def noted(batch: pl.DataFrame) -> pl.DataFrame:
        heights.append(batch.height)
        if not heads:
            heads.append(batch.head(_ROWS_SHOWN))
        return batch

    with form.blaming("table"):
        write_batches(map(noted, batches), path)
    job.shown.update(count=sum(heights), head=heads[0], **_file(job, path))


def _report(study: Study, result: Any, job: Job) -> None:
    form, effort = job.form, _effort(job.form)
    form.check()
    path = form.folder.scratch_file(f"{study.path.stem}-report.html")
    write_report(
        study.campaign,
        path,
        title=form.text("title"),
        currency=form.text("currency") or "",
        site=form.column("site", study.campaign.columns),
        estimates=None if form.flag("no_estimates") else result,
        advice=not form.flag("no_advice"),
        effort=effort,
    )
    job.shown["report"] = form.folder.keep(path)


def _export(study: Study, job: Job) -> None:
    form, campaign, kind = job.form, study.campaign, job.form.text("kind") or "table"
    if kind == "redcap":
        path = form.folder.scratch_file(f"{study.path.stem}-redcap.csv")
        count = write_redcap(campaign.answers(), path, campaign.settings.schema.codebook)
    else:
        path = _output(form, f"{study.path.stem}-{kind}")
        table = campaign.export("polars", design=kind == "design", for_training=kind == "training")
        with form.blaming("extension"):
            write_table(table, path, campaign.csv_style, campaign.codebook)
        count = table.height
    job.shown.update(count=count, **_file(job, path))


def _effort(form: Form) -> float:
    return form.amount("effort", positive=True) or 1.0


def _output(form: Form, stem: str) -> Path:
    return form.folder.scratch_file(f"{stem}.{form.text('extension') or 'xlsx'}")


def _file(job: Job, path: Path) -> dict[str, str]:
    return {"file_key": job.form.folder.keep(path), "file_name": path.name}


def _picture(result: Any, plot: Callable[..., Any]) -> str:
    """A plot as the address of an image, in which nothing can run."""
    svg = plots.as_svg(result, plot)
    return "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode()
