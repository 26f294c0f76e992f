"""The pages that run a study: its overview, plans, answers, undoing and settings."""

import json
import math
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from flask import abort, g, request
from flask.typing import ResponseReturnValue

from askwise.campaign import Campaign, CampaignFile, Receipt, Settings
from askwise.campaign.file import NextStep, advised
from askwise.campaign.vocabulary import MEANINGS
from askwise.data.costs import OTHERS
from askwise.errors import AskwiseError
from askwise.example import LabStudy
from askwise.files import Sheet, read, write_sheet, write_table
from askwise.strategies import Balanced, Precision
from askwise.text import counted, money
from askwise.web.forms import Form, as_typed, column_field
from askwise.web.jobs import Changed, Job
from askwise.web.pages import SeenFile, Study, attachment, folder, form_page, jobs, study_pages
from askwise.web.results import advice_job
from askwise.web.starting import DEMO, DEMO_ROWS, typed_prices

_RETRIES = ("refused", "unknown", "unreachable")

pages = study_pages("run")


@pages.route("/", methods=["GET", "POST"])
def overview() -> ResponseReturnValue:
    study, status = g.study, g.study.status
    # Advice is due once a round is back. Before that it is given only on request.
    advising = advice_job(start=bool(status.rounds) and not status.sheets)
    done = jobs().get(request.args.get("done", ""))
    current = done and done.changed and done.changed.fingerprint == study.campaign.fingerprint
    return form_page(
        "overview.html",
        "Closing the round",
        partial(_close, study),
        step=_next_step(study, advising),
        advising=advising,
        sheets={number: _sheets(study, number) for number in _rounds_out(study)},
        done=done if current else None,
        demo=DEMO in study.campaign.attachments,
    )


@pages.route("/plan", methods=["GET", "POST"])
def plan() -> ResponseReturnValue:
    work, advising = partial(_plan, g.study), advice_job(start=False)
    rows = _next_step(g.study, advising).rows
    if DEMO in g.study.campaign.attachments and not g.study.status.rounds:
        rows = DEMO_ROWS
    advice = advising.shown.get("advice") if advising else None
    automatic = advice and advice.next_round and advice.next_round.saving > 1
    context = {"rows": rows, "automatic": automatic, "retries": _RETRIES}
    return form_page("plan.html", "Planning the round", work, False, **context)


@pages.get("/rounds/<int:number>/<int:position>.<any(xlsx, csv):extension>")
def sheet(number: int, position: int, extension: str) -> ResponseReturnValue:
    return attachment(_written_sheet(number, position, extension))


@pages.get("/rounds/<int:number>/<int:position>/filled")
def filled_sheet(number: int, position: int) -> ResponseReturnValue:
    """The demo's sheet as its lab would return it."""
    if DEMO not in g.study.campaign.attachments:
        abort(404)
    blank = _written_sheet(number, position, "xlsx")
    LabStudy.load().fill_in(blank, filled := blank.with_stem(f"{blank.stem}-filled"))
    return attachment(filled)


@pages.get("/new_patients.csv")
def new_patients() -> ResponseReturnValue:
    """Records to try the demo's model on."""
    write_table(LabStudy.load().new_patients, path := folder().scratch_file("new_patients.csv"))
    return attachment(path)


@pages.route("/answers", methods=["GET", "POST"])
def answers() -> ResponseReturnValue:
    return form_page("answers.html", "Checking the answers", partial(_merge, g.study))


@pages.route("/undo", methods=["GET", "POST"])
def undo() -> ResponseReturnValue:
    try:
        last, refusal = Campaign.load(g.study.path).undo(), ""  # on a copy, which is not saved
    except AskwiseError as error:
        last, refusal = "", error.notice.message
    return form_page("undo.html", "Undoing", partial(_undo, g.study), last=last, refusal=refusal)


@pages.route("/settings", methods=["GET", "POST"])
def settings() -> ResponseReturnValue:
    work, meanings = partial(_amend, g.study), {meaning: meaning for meaning in MEANINGS}
    fields = _fields(g.study.campaign.settings)
    return form_page("settings.html", "Saving the settings", work, meanings=meanings, fields=fields)


def _next_step(study: Study, advising: Job | None) -> NextStep:
    """The library's next step, in the light of whatever advice or forecast there is."""
    found = advising.shown if advising else {}
    stop, rows = advised(found.get("advice"), found.get("precision"))
    step = CampaignFile(study.path).next_step(study.status, stop)
    return replace(step, rows=rows or step.rows)


def _rounds_out(study: Study) -> list[int]:
    return sorted({sheet.round for sheet in study.status.sheets})


def _sheets(study: Study, number: int) -> dict[int, tuple[str, Sheet]]:
    """The sheets of a round that still have questions, with their names, by position."""
    made = study.campaign.plans[number - 1]
    named = zip(made.paths(f"{study.path.stem}-round{number}.xlsx"), made.sheets(), strict=True)
    return {at: (path.stem, each) for at, (path, each) in enumerate(named) if each.cells.height}


def _written_sheet(number: int, position: int, extension: str) -> Path:
    if number not in _rounds_out(g.study):
        raise AskwiseError(f"Round {number} has no sheet out: it is answered, closed or undone.")
    name, cells = _sheets(g.study, number).get(position) or abort(404)
    write_sheet(cells, path := folder().scratch_file(f"{name}.{extension}"))
    return path


def _plan(study: Study, job: Job) -> Changed:
    form, columns = job.form, study.campaign.columns
    rows, budget = form.count("rows"), form.amount("budget", positive=True)
    if not (form.text("rows") or form.text("budget")):
        form.refuse("rows", "Give a number of records, a sum to spend, or both.")
    asked: Any = form.text("columns")
    if asked == "chosen" and not (asked := form.ticked("ask", columns)):
        form.refuse("columns", "Tick the columns to ask.")
    where = form.column("where", columns)
    if where and not form.items("where_values"):
        form.refuse("where_values", f"Say which values of {where} are wanted.")
    options = {
        "strategy": _strategy(form, columns),
        "by": form.column("by", columns),
        "where": {where: form.items("where_values")} if where else None,
        "split": form.count("split") or 1,
        "reserves": form.flag("reserves"),
        "retry": [word for word in _RETRIES if form.flag(f"retry-{word}")],
    }
    form.check()
    # The sheets are written here only to be sure that they can be. A download writes them anew.
    trial = form.folder.scratch_file("round.xlsx")
    made, _ = study.as_seen(form).plan(trial, rows=rows, budget=budget, columns=asked, **options)
    if not len(made):
        raise AskwiseError(made.note)
    return study.changed(
        f"Round {made.number} asks {counted(len(made), 'record')} about "
        f"{counted(len(made.columns), 'column')}, and costs at most {money(made.cost)}. {made.note}"
    )


def _strategy(form: Form, columns: list[str]) -> Any:
    """The chosen strategy. One that is given by its name keeps the settings of its last round."""
    name = form.text("strategy")
    outcome, predictors = form.column("outcome", columns), form.ticked("predictor", columns)
    if name == "precision" and (outcome or predictors):
        return Precision(outcome, predictors)
    if name == "balanced" and (strata := form.column("strata", columns)):
        return Balanced(by=[strata])
    return name


def _merge(study: Study, job: Job) -> Changed | None:
    """Show what the files would change. Save that only if it is confirmed and still holds."""
    form, reading = job.form, job.form.reading()
    mapping = form.settled_by_column("mapping")
    if theirs := form.text("mapping"):
        mapping[theirs] = form.column("mapped_to", study.campaign.columns)
    flags = ("close", "overwrite", "keep_known", "skip_unknown")
    options: dict[str, Any] = {name: form.flag(name) for name in flags} | form.dialect()
    options |= {"by": form.text("by"), "round": form.count("round"), "mapping": mapping}
    paths, now = form.required_files("answers"), study.campaign.fingerprint
    confirmed = form.text("confirm") == now
    with form.blaming("answers"):
        tables = [read(path, **reading) for path in paths]
        receipt = SeenFile(study.path, now).merge(tables, dry_run=not confirmed, **options)
    if confirmed:
        job.notices.clear()  # the preview has shown them
        return study.changed(_merged(receipt))
    job.shown.update(receipt=receipt, overtaken=form.flag("confirm"))
    return None


def _merged(receipt: Receipt) -> str:
    records = counted(receipt.records, "record")
    return f"The answers of {records} are saved, at a cost of {money(receipt.cost)}."


def _close(study: Study, job: Job) -> Changed:
    number = job.form.count("round")
    receipt = study.as_seen(job.form).merge([], close=True, round=number)
    free = counted(receipt.reopened, "record")
    return study.changed(f"Round {number} is closed, and {free} can be planned again.")


def _undo(study: Study, job: Job) -> Changed:
    return study.changed(f"Took back {study.as_seen(job.form).undo()}.")


def _fields(settings: Settings) -> dict[str, str]:
    """A study's terms as the values of the settings page."""
    prices = settings.costs.columns
    return {
        "budget": as_typed(settings.budget),
        "record_price": as_typed(settings.costs.contacts.get(OTHERS) or None),
        "other_price": as_typed(prices.get(OTHERS)),
        **{column_field("ask", name): "on" for name in settings.ask},
        **{column_field("price", n): as_typed(prices[n]) for n in prices if n != OTHERS},
    }


def _amend(study: Study, job: Job) -> Changed:
    """Pass on only the terms that differ from the study's."""
    form, now, features = job.form, study.campaign.settings, study.campaign.features
    # A field that was not edited follows the study, so a second try reverts nobody's change.
    shown, current = json.loads(form.values["shown"]), _fields(now)
    for name in shown | current:
        if form.values.get(name, "") == shown.get(name, ""):
            form.values[name] = current.get(name, "")
    budget, ask = form.amount("budget"), form.ticked("ask", features)
    costs = typed_prices(form, features, now.costs)
    form.check()
    categorical, word = form.column("categorical", features), form.text("words")
    changed = study.as_seen(form).amend(
        budget=None if budget == now.budget else math.inf if budget is None else budget,
        costs=form.file("costs") or (None if costs == now.costs else costs),
        ask=None if ask == list(now.ask) else ask,
        add_columns=form.items("add_columns"),
        categorical=[categorical] if categorical else [],
        words={word: form.text("meaning")} if word else None,
    )
    return study.changed(f"Saved {changed}.")
