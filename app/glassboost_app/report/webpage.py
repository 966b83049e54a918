"""Functions that build a self-contained web page. They escape all text that is not already `Html`."""

from base64 import b64encode
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Any

import glassboost_resources

STYLE = Path(glassboost_resources.__file__).parent / "themes" / "report.css"
HALF, FULL = (460, 330), (932, 330)  # pixels
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


class Html(str):
    """A string of markup that is safe to insert as it is. Only this module makes one."""


def joined(parts: Iterable[Any]) -> Html:
    """Concatenate the parts, escaping those that are not `Html`."""
    return Html("".join(part if isinstance(part, Html) else escape(str(part)) for part in parts))


def tag(name: str, *content: Any, kind: str = "", **attributes: Any) -> Html:
    """Return an HTML element. `kind` is its CSS class."""
    given = attributes | ({"class": kind} if kind else {})
    opening = name + "".join(f' {key}="{escape(str(value))}"' for key, value in given.items())
    return Html(f"<{opening}>" if name in ("img", "meta") else f"<{opening}>{joined(content)}</{name}>")


def table(headings: Sequence[str], rows: Iterable[Sequence[Any]], numbers: Sequence[int] = ()) -> Html:
    """Return an HTML table. The columns whose indices are in `numbers` are aligned to the right."""

    def kind(at: int) -> str:
        return "number" if at in numbers else "after-number" * (at - 1 in numbers)

    def line(name: str, cells: Sequence[Any]) -> Html:
        return tag("tr", *(tag(name, cell, kind=kind(at)) for at, cell in enumerate(cells)))

    return tag("table", tag("thead", line("th", headings)), tag("tbody", *(line("td", row) for row in rows)))


def facts(pairs: Mapping[str, Any], kind: str = "") -> Html:
    """Return a definition list of names and values."""
    return tag("dl", *(tag("div", tag("dt", name), tag("dd", it)) for name, it in pairs.items()), kind=kind)


def note(words: str, is_warning: bool = False) -> Html:
    """Return a paragraph styled as a note or as a warning."""
    return tag("p", words, kind="warning" if is_warning else "note")


def charts(*pictures: Html) -> Html:
    """Return a block that lays out chart images side by side."""
    return tag("div", *pictures, kind="charts")


def figure(media: str, content: bytes, words: str, size: tuple[int, int]) -> Html:
    """Return an image embedded as a data URL. `media` is its media type, and `words` its alt text."""
    source = f"data:{media};base64,{b64encode(content).decode()}"
    image = tag("img", src=source, alt=words, width=size[0], height=size[1])
    return tag("figure", image, kind="wide" * (size[0] > HALF[0]))


def page(title: str, *body: Html) -> str:
    """Return the whole document, with its style sheet and a policy that blocks scripts and downloads."""
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        Html(f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'),
        Html('<meta name="viewport" content="width=device-width, initial-scale=1">'),
        tag("title", title),
        tag("style", Html(STYLE.read_text(encoding="utf-8"))),
    )
    return f"<!DOCTYPE html>\n{tag('html', head, tag('body', tag('main', *body)), lang='en')}\n"
