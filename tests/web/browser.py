"""A whole study and the guards, in Chromium: `pytest tests/web/browser.py`.

ASKWISE_PYTHON names another Python to run the app with, such as one that has it from a wheel.
"""

import os
import re
import shutil
import signal
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import openpyxl
import polars as pl
import pytest
from playwright.sync_api import expect, sync_playwright

from askwise import Campaign

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
MARKUP = "<img src=x onerror=document.title='ran'>"
PATIENCE = 180_000  # milliseconds, for a busy machine

expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("studies")


@pytest.fixture(scope="module")
def link(folder):
    command = [os.environ.get("ASKWISE_PYTHON", sys.executable), "-m", "askwise", "ui"]
    with subprocess.Popen([*command, "--no-browser"], cwd=folder, stdout=subprocess.PIPE) as server:
        try:
            yield server.stdout.readline().decode().strip()
        finally:
            server.send_signal(signal.SIGTERM)
        assert server.wait(60) == 0
    assert not list(folder.glob(".*")), "the uploads are removed at the end"


@pytest.fixture(scope="module")
def origin(link):
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/\?token=[\w-]{32}", link)
    return link.partition("/?")[0]


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    assert chromium, "the browser tests need chromium on PATH"
    with sync_playwright() as playwright:
        # The second name stands for a foreign site that has pointed itself at this computer.
        rules = "--host-resolver-rules=MAP other.test 127.0.0.1"
        yield playwright.chromium.launch(
            executable_path=chromium, args=[*QUIET, rules, "--no-proxy-server"]
        )


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        context.set_default_timeout(PATIENCE)
        yield context.new_page()


@pytest.fixture
def other_site():
    """The address of a second server, and the list that holds its one page."""
    content = [""]

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(content[0].encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", content
        server.shutdown()


def press(page, name):
    page.get_by_role("button", name=name).click()


def go(page, name):
    page.get_by_role("link", name=name).first.click()


def see(page, text):
    expect(page.get_by_text(text).first).to_be_visible()


def download(page, name):
    with page.expect_download() as started:
        go(page, name)
    return started.value


def fill_in(sheet, truth):
    """Type the answers into a workbook, as a caller would."""
    book = openpyxl.load_workbook(sheet)
    rows = list(book.worksheets[0].iter_rows())
    header = next(row for row in rows if row[0].value == "id")
    answers = {record["id"]: record for record in truth.to_dicts()}
    for row in rows:
        for name, cell in zip(header, row, strict=True):
            if row[0].value in answers and name.value in ("lab", "scan"):
                cell.value = answers[row[0].value][name.value]
    book.save(sheet)


def test_a_whole_study(page, link, origin, folder, table, truth, tmp_path):
    requests, faults = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", faults.append)
    coded = table.with_columns(age=pl.Series([-99] * 6 + table["age"][6:].to_list()))
    coded.rename({"site": MARKUP}).write_csv(tmp_path / "trial.csv")

    page.goto(link)
    go(page, "Start a study")
    page.get_by_label("Table", exact=True).set_input_files(tmp_path / "trial.csv")
    press(page, "Read the table")
    page.get_by_label("Target", exact=True).select_option("ill")
    press(page, "Continue")
    see(page, "What can be bought")
    press(page, "count it as a gap")
    see(page, "'-99' is a gap in age")
    expect(page.get_by_role("rowheader", name=MARKUP)).to_be_visible()
    page.get_by_label("Buy age").uncheck()
    page.get_by_label("Price of lab").fill("2")
    page.get_by_label("Price of scan").fill("three")
    press(page, "Start the study")
    expect(page.get_by_label("Price of scan")).to_be_focused()
    expect(page.get_by_role("alert")).to_be_in_viewport(ratio=1)
    expect(page.get_by_label("Price of lab")).to_have_value("2")
    page.get_by_label("Price of scan").fill("3")
    press(page, "Start the study")

    go(page, "Plan round 1")
    page.get_by_label("Number of records").fill("60")
    page.get_by_role("button", name="Plan the round").dblclick()
    see(page, "Round 1 asks 60 records")
    page.reload()
    page.go_back()
    see(page, "Round 1 is still out")
    go(page, "Overview")
    download(page, "Download for Excel").save_as(sheet := tmp_path / "sheet.xlsx")
    fill_in(sheet, truth)

    go(page, "Take in answers")
    page.get_by_label("Files that came back").set_input_files(sheet)
    press(page, "Check the files")
    see(page, "60 records with something new, at a cost of 300")
    second = page.context.new_page()
    second.goto(page.url)
    press(page, "Save these answers")
    see(page, "The answers of 60 records are saved")
    press(second, "Save these answers")
    see(second, "Nothing new")
    see(page, "Advice:")
    go(page, "See the figures")
    page.get_by_alt_text("against the money spent").evaluate("image => image.decode()")

    go(page, "Estimates")
    page.get_by_label("Outcome").select_option("lab")
    press(page, "Estimate")
    see(page, "Mean of lab")
    go(page, "Model")
    page.get_by_label("Effort").select_option("0.1")
    press(page, "Train the model")
    go(page, "Predict for new records")
    page.get_by_label("New records").set_input_files(tmp_path / "trial.csv")
    page.get_by_label("Save the predictions").select_option("csv")
    press(page, "Predict")
    assert pl.read_csv(download(page, "Download").path())["id"].equals(table["id"])
    go(page, "Export")
    page.get_by_label("Format").select_option("csv")
    press(page, "Write the file")
    assert pl.read_csv(download(page, "Download").path())["lab"].count() == 60
    go(page, "Report")
    page.get_by_label("Leave out the prediction model").check()
    press(page, "Write the report")
    go(page, "Read it")
    see(page, "Mean of lab")
    page.go_back()

    go(page, "Overview")
    go(page, "Undo the last step")
    press(page, "Take it back")
    see(page, "Took back the merge of 60 records")
    history = Campaign.load(folder / "trial.askwise").status().history
    assert [step.action for step in history] == ["start", "plan", "merge", "undo"]
    assert not [url for url in requests if not url.startswith((origin, "data:"))]
    assert not faults


def test_a_round_is_planned_by_keyboard_and_without_script(browser, link, folder, table):
    Campaign(table, "ill", "id").save(folder / "keys.askwise")
    with browser.new_context(java_script_enabled=False) as context:
        context.set_default_timeout(PATIENCE)
        page = context.new_page()
        page.goto(link)

        def tab_to(locator):
            expect(locator).to_be_visible()
            for _ in range(30):
                page.keyboard.press("Tab")
                if locator.and_(page.locator(":focus")).count():
                    return
            pytest.fail(f"Tab does not reach {locator}")

        for name in ("keys", "Plan round 1"):
            tab_to(page.get_by_role("link", name=name))
            page.keyboard.press("Enter")
        tab_to(page.get_by_label("Number of records"))
        page.keyboard.type("7\n")
        see(page, "Round 1 asks 7 records")


def test_the_app_needs_its_token_and_its_own_host_name(page, link, origin):
    assert page.goto(origin).status == 403
    see(page, "Open the link that askwise printed")
    assert page.goto(link.replace("127.0.0.1", "other.test")).status == 403
    assert page.goto(link).status == 200
    assert not urlsplit(page.url).query
    assert page.evaluate("document.cookie") == ""


def test_another_site_can_neither_post_nor_frame_nor_read(page, link, origin, folder, other_site):
    address, content = other_site
    page.goto(link)
    token = page.locator("[name=form_token]").input_value()
    content[0] = f"""<iframe src="{origin}"></iframe><form method="post" action="{origin}">
        <input name="form_token" value="{token}"><button>Send</button></form>"""
    page.goto(address)
    assert "Studies" not in page.frames[1].content()
    reading = "url => fetch(url, {credentials: 'include'}).then(() => 'read', () => 'refused')"
    assert page.evaluate(reading, origin) == "refused"
    press(page, "Send")
    see(page, "The form is from another site")
    assert not (folder / "demo.askwise").exists()
