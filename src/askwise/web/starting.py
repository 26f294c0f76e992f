"""The list of studies, and the pages that start one."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain, count
from typing import Any

from flask import Blueprint
from flask.typing import ResponseReturnValue

from askwise.campaign import Campaign
from askwise.data import Profile, Schema, Table, describe_table, inspect_table
from askwise.data.costs import OTHERS, Costs
from askwise.example import ID, TARGET, LabStudy
from askwise.files import read
from askwise.files.costs import read_costs
from askwise.text import counted
from askwise.web.folder import Folder
from askwise.web.forms import Form, Refused, column_field
from askwise.web.jobs import Changed, Job
from askwise.web.pages import folder, form_page

DEMO = "demo"  # the attachment that marks the demo's campaign
DEMO_ROWS = 60  # in its first round: enough for advice with plots
_DEMO_BUDGET = 9000

pages = Blueprint("start", __name__)


@pages.route("/", methods=["GET", "POST"])
def home() -> ResponseReturnValue:
    work = partial(_open_demo, folder())
    return form_page("home.html", "Preparing the demo", work, folder=folder())


@pages.route("/new", methods=["GET", "POST"])
def new() -> ResponseReturnValue:
    return form_page("new.html", "Checking the table", partial(_set_up, folder()))


def _open_demo(folder: Folder, job: Job) -> Changed:
    lab = LabStudy.load()
    campaign = Campaign(lab.patients, TARGET, ID, lab.lab_prices, budget=_DEMO_BUDGET)
    campaign.attachments[DEMO] = True
    names = chain(["demo"], (f"demo-{number}" for number in count(2)))
    path = folder.new_study(next(filter(folder.is_free, names)))
    campaign.save(path)
    message = (
        f"In this demo {lab.patients.height} patients have a diagnosis, but "
        f"{lab.lab_prices.height} tests must be ordered from a lab. The measurements are real, "
        "from the Wisconsin breast cancer data. The prices are made up."
    )
    return Changed(path.name, campaign.fingerprint, message)


def _set_up(folder: Folder, job: Job) -> Changed | None:
    """Go as far as the form allows: read the table, inspect it, and at last start the study."""
    form, reading = job.form, job.form.reading()
    (path,) = form.required_files("table")[:1]
    with form.blaming("table"):
        table = read(path, **reading)
    columns = job.shown["columns"] = table.frame.columns
    target, group = form.column("target", columns), form.column("group", columns)
    with form.blaming("codebook"):
        schema = _schema(form).with_codebook(form.file("codebook"), form.text("event"))
    profile = inspect_table(table, target, schema, group=group, task=form.text("task"))
    described = describe_table(table, schema, group)[1]
    if form.column("id", columns) is None:
        declined = form.values.get("id") == "" and not described.codebook.id_column
        form.values["id"] = "" if declined else profile.id_column or ""
    form.values.setdefault("name", path.name.partition(".")[0])
    id_column = None if form.column("id", columns) == group else form.column("id", columns)
    _show_profile(job, profile, described, id_column)

    if target is None and form.flag("chosen"):
        form.refuse("target", "Choose the column that the study is about.")
    # What a target brings to light is shown before a study starts with it.
    if target is None or not form.flag("start") or form.column("checked", columns) != target:
        return None
    with suppress(Refused), form.blaming("name"):  # `_terms` stops once it has added its mistakes
        destination = folder.new_study(form.text("name") or "")
    campaign = Campaign(
        table,
        target,
        id_column,
        schema=schema,
        group=group,
        task=profile.task,  # type: ignore[arg-type]
        reading=reading,
        **_terms(form, table, job.shown["buyable"], id_column),
    )
    campaign.save(destination)
    message = f"The study is started with {counted(profile.rows, 'record')}."
    return Changed(destination.name, campaign.fingerprint, message)


def _schema(form: Form) -> Schema:
    return Schema(
        ignore=form.settled_columns("ignore"),
        keep=form.settled_columns("keep"),
        categorical=form.settled_columns("categorical"),
        ranges=form.settled_by_column("ranges"),
        **form.dialect(),
    )


def _show_profile(job: Job, profile: Profile, schema: Schema, id_column: str | None) -> None:
    """A column with gaps can be bought, and is ticked when it is first offered."""
    findings = [f for f in profile.findings if f.column != id_column or f.topic == "group"]
    unused = {id_column, *(finding.column for finding in findings if finding.topic == "id")}
    buyable = [c.name for c in profile.columns if c.gaps and c.name not in unused]
    for name in buyable:
        if not job.form.flag(column_field("offered", name)) and not schema.codebook[name].computed:
            job.form.values[column_field("ask", name)] = "on"
    job.shown.update(
        profile=profile,
        features={column.name: column for column in profile.columns if column.name not in unused},
        findings=[finding.notice for finding in findings],
        codebook=schema.codebook,
        buyable=buyable,
    )


def _terms(form: Form, table: Table, buyable: list[str], id_column: str | None) -> dict[str, Any]:
    """What is bought and at which price, as arguments of `Campaign`."""
    added, shown = form.items("add_columns"), form.ticked("show", table.frame.columns)
    ask = form.ticked("ask", buyable)
    if not ask and not added:
        form.refuse("ask", "Tick a column to buy, or name a new one below.")
    for name in set(ask) & set(shown):
        form.refuse(column_field("show", name), "A column is either bought or shown.")
    costs, budget = typed_prices(form, ask, Costs()), form.amount("budget")
    if form.file("costs") and costs != Costs():
        form.refuse("costs", "Give the prices in a file or in the fields, not in both.")
    form.check()
    if form.file("costs"):
        with form.blaming("costs"):
            costs = read_costs(form.file("costs"), [*table.frame.columns, *added], id_column)
    return {
        "ask": ask,
        "add_columns": added,
        "show": shown,
        "costs": None if costs == Costs() else costs,
        "budget": budget,
        "charge": form.text("charge"),
    }


def typed_prices(form: Form, columns: list[str], costs: Costs) -> Costs:
    """`costs` with the prices in the form's fields. An empty field removes a price."""
    typed = {name: form.amount(column_field("price", name)) for name in columns}
    prices = {**costs.columns, **typed, OTHERS: form.amount("other_price")}
    contact = form.amount("record_price") or 0.0
    if contact != costs.contacts.get(OTHERS, 0.0):
        costs = replace(costs, record={**costs.contacts, OTHERS: contact})
    return replace(costs, columns={name: p for name, p in prices.items() if p is not None})
