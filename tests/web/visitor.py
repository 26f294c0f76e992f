"""A user of the app on Flask's test client, who knows fields and buttons only by their labels."""

import io
from collections import defaultdict
from dataclasses import dataclass, field
from html.parser import HTMLParser

from werkzeug.datastructures import MultiDict

TOKEN = "the-token"
_VOID = {"input", "img", "meta", "link"}


@dataclass(eq=False)
class Element:
    tag: str
    attrs: dict
    parent: "Element | None" = None
    words: list = field(default_factory=list)

    @property
    def text(self):
        return " ".join("".join(self.words).split())

    def within(self, tag):
        return self.parent and (self.parent if self.parent.tag == tag else self.parent.within(tag))


class _Parser(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.elements, self.open = [], []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.elements.append(Element(tag, dict(attrs), self.open[-1] if self.open else None))
        if tag not in _VOID:
            self.open.append(self.elements[-1])

    def handle_endtag(self, tag):
        assert self.open.pop().tag == tag

    def handle_data(self, data):
        for element in self.open:
            element.words.append(data)


class Visitor:
    def __init__(self, app):
        self.client = app.test_client()
        assert self.client.get(f"/?token={TOKEN}").status_code == 303

    def open(self, url, wait=True):
        """Go to a page, and stay there until its work is done."""
        page = Page(self, self.client.get(url, follow_redirects=True))
        for box in page.find("div", "data-progress") if wait else ():
            while self.client.get(box.attrs["data-progress"]).status_code == 200:
                pass
            return page.reload()
        return page


class Page:
    """A page as it was loaded. It can be used again later, as a second tab would be."""

    def __init__(self, visitor, response):
        self.visitor, self.response, self.url = visitor, response, response.request.url
        self.elements, self.typed = _Parser(response.text).elements, {}
        self.text = self.find("main")[0].text

    def find(self, tag, having=None):
        return [e for e in self.elements if e.tag == tag and (not having or having in e.attrs)]

    def reload(self):
        return self.visitor.open(self.url)

    @property
    def controls(self):
        found = [*self.find("input"), *self.find("select")]
        return [e for e in found if e.attrs.get("type") != "hidden"]

    def label(self, control):
        labels = [e for e in self.find("label", "for") if e.attrs["for"] == control.attrs.get("id")]
        label = labels[0] if labels else control.within("label")
        return label.text if label else control.attrs["aria-label"]

    def control(self, label):
        found = [e for e in self.controls if self.label(e).startswith(label)]
        return min(found, key=lambda e: len(self.label(e)))

    def value(self, label):
        return self._values(self.control(label))

    def mistake(self, label):
        """The text that a field gives as the reason why it is invalid."""
        control = self.control(label)
        assert control.attrs["aria-invalid"]
        named = control.attrs["aria-describedby"]
        return next(e.text for e in self.find("div", "id") if e.attrs["id"] == named)

    def fill(self, values):
        """Type text, tick with a boolean, or choose files as a dict of names and contents."""
        for label, value in values.items():
            control = self.control(label)
            if isinstance(value, bool):
                value = [control.attrs.get("value", "on")] if value else []
            elif control.tag == "select":
                assert value in [e.attrs["value"] for e in self._options(control)]
            self.typed[control.attrs["name"]] = [value] if isinstance(value, str) else value
        return self

    def send(self, text, **options):
        """Press a button, and return the bare response."""
        button = next(e for e in self.find("button") if e.text == text)
        form = button.within("form")
        if "form" in button.attrs:
            form = next(e for e in self.find("form") if e.attrs["id"] == button.attrs["form"])
        sent = defaultdict(list)
        for control in [*self.find("input"), *self.find("select"), button]:
            if "name" in control.attrs and (control is button or control.within("form") is form):
                sent[control.attrs["name"]] += self._values(control)
        for name, value in self.typed.items():
            if isinstance(value, dict):
                sent[name] += [(io.BytesIO(data), file) for file, data in value.items()]
            else:
                sent[name] = value
        return self.visitor.client.post(form.attrs["action"], data=MultiDict(sent), **options)

    def click(self, text, wait=True):
        response = self.send(text)
        assert response.status_code == 303, response.text
        return self.visitor.open(response.location, wait)

    def link(self, text):
        return next(e.attrs["href"] for e in self.find("a") if e.text.startswith(text))

    def follow(self, text):
        return self.visitor.open(self.link(text))

    def download(self, text, folder):
        with self.visitor.client.get(self.link(text)) as response:
            assert response.headers["Cache-Control"] == "no-store"
            path = folder / response.headers["Content-Disposition"].split("filename=")[1]
            path.write_bytes(response.data)
        return path

    def _options(self, select):
        return [e for e in self.find("option") if e.parent is select]

    def _values(self, control):
        kind = control.attrs.get("type")
        if control.tag == "select":
            options = self._options(control)
            return [next((e for e in options if "selected" in e.attrs), options[0]).attrs["value"]]
        if kind == "file" or (kind in ("checkbox", "radio") and "checked" not in control.attrs):
            return []
        return [control.attrs.get("value", "on")]


def csv(frame, name="table.csv"):
    """A frame as a file to choose."""
    return {name: frame.write_csv().encode()}
