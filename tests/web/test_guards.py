import re
import socket
import sys

import polars as pl
import pytest
import waitress

from askwise import Campaign
from askwise.files import limits
from askwise.web.guards import guard_uploads
from tests.web.visitor import TOKEN, Visitor, csv

URL = "/studies/trial.askwise/"
MARKUP = "<script>x</script>\"'><img src=x>{{7*7}}"


def addresses(app):
    values = {"study": "trial.askwise", "key": "k", "number": 1, "position": 0, "extension": "csv"}
    return [
        (method, rule.build({name: values[name] for name in rule.arguments})[1])
        for rule in app.url_map.iter_rules()
        if rule.endpoint != "static"
        for method in rule.methods & {"GET", "POST"}
    ]


def test_every_address_needs_the_token(app, study):
    stranger = app.test_client()
    stranger.set_cookie("askwise-80", "guess")
    for method, url in addresses(app):
        for query in ("", "?token=", "?token=wröng"):
            response = stranger.open(url + query, method=method)
            assert response.status_code == 403
            assert "trial" not in response.text


def test_the_token_leaves_the_address_for_a_cookie_that_no_script_reads(app, study):
    response = app.test_client().get(f"{URL}plan?token={TOKEN}")
    assert response.location == URL + "plan"
    assert "HttpOnly" in response.headers["Set-Cookie"]


@pytest.mark.parametrize("host", ["other.test", "127.0.0.1.other.test", "localhost.other.test:80"])
def test_another_host_name_is_refused_even_with_the_token(app, host):
    response = app.test_client().get(f"/?token={TOKEN}", headers={"Host": host})
    assert response.status_code == 403
    assert "Set-Cookie" not in response.headers


def test_a_form_from_another_site_is_refused(app, visitor, study, planned):
    before = study.read_bytes()
    for method, url in addresses(app):
        if method == "POST":
            assert visitor.client.post(url, data={"form_token": "guess"}).status_code == 403
    page = visitor.open(URL + "undo")
    for origin in ("http://other.test", "http://localhost:81", "null"):
        assert page.send("Take it back", headers={"Origin": origin}).status_code == 403
    assert study.read_bytes() == before
    assert page.send("Take it back", headers={"Origin": "http://localhost"}).status_code == 303


def test_no_file_outside_the_folder_is_read_or_written(visitor, root, study, table, tmp_path):
    outside = tmp_path / "outside.askwise"
    outside.write_bytes(study.read_bytes())
    (root / "link.askwise").symlink_to(outside)
    (root / "trial.model").symlink_to(outside)
    for url in (
        "studies/link.askwise/",
        "studies/..%2Foutside.askwise/",
        "files/..%2Ftrial.askwise",
    ):
        assert visitor.client.get("/" + url).status_code == 404
    assert "is a link" in visitor.open(URL + "model/file").text
    for name in ("../../../up.csv", "..\\..\\..\\up.csv", str(tmp_path / "up.csv"), ".."):
        page = visitor.open("/new").fill({"Table": csv(table, name)}).click("Read the table")
        assert "120 records" in page.text
    page = visitor.open("/new").fill({"Table": str(outside)}).click("Read the table")
    assert "Choose a file" in page.mistake("Table")
    assert sorted(tmp_path.iterdir()) == [root, outside]
    assert outside.read_bytes() == study.read_bytes()


def test_uploads_have_the_limits_of_the_readers(app, table, monkeypatch):
    assert app.config["MAX_CONTENT_LENGTH"] == limits.TEXT_BYTES
    page = Visitor(app).open("/new").fill({"Table": csv(table)})
    monkeypatch.setattr(limits, "ROWS", 100)
    assert "more than 100 rows" in page.click("Read the table").mistake("Table")
    app.config["MAX_CONTENT_LENGTH"] = 1000
    assert page.send("Read the table").status_code == 413


def test_a_large_upload_without_the_token_is_refused_before_it_is_stored(app):
    server = waitress.create_server(app, host="127.0.0.1", port=0)
    guard_uploads(server, TOKEN)

    def refusal(cookie):
        parser = server.channel_class.parser_class(server.adj)
        cookie = f"Cookie: askwise-{server.effective_port}={cookie}"
        parser.received(f"POST / HTTP/1.1\r\nContent-Length: 9000000\r\n{cookie}\r\n\r\n".encode())
        return parser.error and parser.error.code

    try:
        assert [refusal("guess"), refusal(TOKEN)] == [413, None]
    finally:
        server.close()
        server.task_dispatcher.shutdown()


def test_text_stays_text_and_every_field_has_a_label(visitor, root, table):
    odd = table.rename({"lab": MARKUP}).with_columns(pl.col("ill", "site") + MARKUP)
    pages = [visitor.open("/new").fill({"Table": csv(odd, "<b>.csv")}).click("Read the table")]
    pages.append(pages[-1].fill({"Target": "ill"}).click("Continue"))
    typed = {f"Price of {MARKUP}": "4", "Name of the study": "trial"}
    pages.append(pages[-1].fill(typed).click("Start the study"))
    assert Campaign.load(root / "trial.askwise").settings.costs.columns == {MARKUP: 4}
    plan = visitor.open(URL + "plan").fill({"At random": True, "A sheet for each": "site"})
    pages.append(plan.click("Plan the round"))
    typed = {"Files": csv(pl.DataFrame({"id": [MARKUP], "age": [MARKUP]})), "Collected": MARKUP}
    pages.append(visitor.open(URL + "answers").fill(typed).click("Check the files"))
    others = ("plan", "settings", "undo", "estimates", "model", "predictions", "report", "export")
    for page in pages + [visitor.open(URL + name) for name in others]:
        assert page.response.status_code == 200
        assert len(page.find("script")) == len(page.find("img")) == 1
        assert all(map(page.label, page.controls))
        assert not re.search(r"https?://", page.response.text)
        assert "default-src 'none'" in page.response.headers["Content-Security-Policy"]
    assert all(MARKUP in page.text for page in (pages[0], pages[1], pages[3], pages[4]))


def test_every_remedy_that_sets_a_field_finds_it_on_its_page(app, visitor, root, study, table):
    (root / "trial.model").touch()
    pages = {name: visitor.open(URL + name) for name in ("answers", "estimates", "predictions")}
    pages["new"] = visitor.open("/new").fill({"Table": csv(table)}).click("Read the table")
    for name, page in pages.items():
        jinja = app.jinja_env
        source = jinja.loader.get_source(jinja, f"{name}.html")[0]
        declared = re.search(r"set settings = (.*) %}", source)[1]
        settings = jinja.compile_expression(declared)()
        fields = {control.attrs["name"] for control in page.controls}
        assert set(settings) - fields <= {"keep", "ignore", "categorical", "ranges"}


def test_without_the_extra_the_command_says_what_to_install(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "flask", None)
    result = run("ui", "--no-browser")
    assert result.code == 2
    assert "askwise[ui]" in result.err


def test_a_missing_study_or_a_taken_port_stops_the_command(run, tmp_path):
    assert "nothing.askwise" in run("ui", tmp_path / "nothing.askwise", "--no-browser").err
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = run("ui", tmp_path, "--port", taken.getsockname()[1], "--no-browser")
    assert result.code == 2
    assert "Cannot use port" in result.err
    assert not list(tmp_path.iterdir())
