"""Takes the report's web page apart into the blocks that a PDF's pages are filled with.

Every section is written once, as HTML. Qt's rich text knows tables and paragraphs, but no CSS layout, so this
module restates lists of facts, tiles and second lines as those, and takes the charts out as pictures.
"""

from base64 import b64decode
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from html.parser import HTMLParser
from typing import Any, NamedTuple

from glassboost_app.report.webpage import Html, joined, tag

_CONTAINERS = ("html", "body", "main", "header", "section", "div")
_UNPRINTED = ("head", "nav")
_FACTS_ACROSS, _TILES_ACROSS = 3, 4


class Picture(NamedTuple):
    """A chart's file, and its size on the web page."""

    content: bytes
    is_vector: bool
    width: int
    height: int


class RichText(NamedTuple):
    """A heading, a paragraph, a list or a table, as markup that Qt can lay out."""

    markup: Html
    element: str  # its name on the web page, such as "h2" or "table"
    kind: str = ""  # its CSS class


class Figure(NamedTuple):
    """A block of the page's width that `paint` draws with a QPainter."""

    height: float
    paint: Callable[[Any], None]
    gap: float = 10  # above it
    is_kept: bool = True  # whether it stays on one page with the block before it


Block = RichText | list[Picture] | Figure


@dataclass
class _Element:
    """An HTML element, whose content is other elements and text."""

    name: str
    attributes: dict[str, str]
    content: list["_Element | str"] = field(default_factory=list)

    @property
    def kind(self) -> str:
        return self.attributes.get("class", "")

    def children(self) -> list["_Element"]:
        return [each for each in self.content if isinstance(each, _Element)]


class _Parser(HTMLParser):
    """Reads a page from `webpage`, in which every element that can have content is closed."""

    def __init__(self) -> None:
        super().__init__()
        self.open = [_Element("div", {})]

    def handle_starttag(self, name: str, attributes: list[tuple[str, str | None]]) -> None:
        self.open[-1].content.append(element := _Element(name, {key: it or "" for key, it in attributes}))
        self.open.append(element)
        if name in ("img", "meta"):
            self.open.pop()

    def handle_endtag(self, name: str) -> None:
        self.open.pop()

    def handle_data(self, data: str) -> None:
        self.open[-1].content.append(data)


def blocks_of(page: str) -> list[Block]:
    """Return a report's blocks in reading order. Charts that share a line on the page share a block."""
    parser = _Parser()
    parser.feed(page)
    return list(_blocks(parser.open[0]))


def _blocks(element: _Element) -> Iterator[Block]:
    if element.kind == "charts" or element.name == "figure":
        yield from _lines_of_charts(element.children() if element.kind == "charts" else [element])
    elif element.kind == "tiles":
        tiles = [
            tag("td", *map(_tile_line, each.children()), kind="tile", width="25%")
            for each in element.children()
        ]
        yield RichText(_grid(tiles, _TILES_ACROSS, cellspacing=6), "table")
    elif element.name == "dl":
        yield RichText(_facts(element), "table")
    elif element.name in _CONTAINERS:
        for each in element.content:
            if isinstance(each, _Element):
                yield from _blocks(each)
            elif each.strip():
                yield RichText(tag("p", each), "p")
    elif element.kind == "warning":  # only a table's cell has padding
        yield RichText(_grid([tag("td", _inner(element), kind="warning")], 1), "p", "warning")
    elif element.name not in _UNPRINTED:
        yield RichText(_markup(element), element.name, element.kind)


def _lines_of_charts(figures: Sequence[_Element]) -> Iterator[list[Picture]]:
    line: list[Picture] = []
    for figure in figures:
        image, is_wide = figure.children()[0].attributes, figure.kind == "wide"
        if line and is_wide:
            yield line
            line = []
        head, _, content = image["src"].partition(",")
        line.append(Picture(b64decode(content), "svg" in head, int(image["width"]), int(image["height"])))
        if is_wide or len(line) == 2:
            yield line
            line = []
    if line:
        yield line


def _grid(cells: Sequence[Html], across: int, cellspacing: int = 0) -> Html:
    """Return a table of the page's width, with this many cells in each row."""
    lines = (tag("tr", *cells[first : first + across]) for first in range(0, len(cells), across))
    return tag("table", *lines, width="100%", cellspacing=cellspacing)


def _tile_line(element: _Element) -> Html:
    return tag("div", _inner(element), kind=f"tile-{element.name}")


def _facts(element: _Element) -> Html:
    """Return a definition list as a table, in one or several columns as on the web page."""
    across, cells = _FACTS_ACROSS if element.kind == "columns" else 1, []
    for name, value in (each.children() for each in element.children()):
        cells.append(tag("td", _inner(name), kind="muted", width="" if across > 1 else "25%"))
        cells.append(tag("td", _inner(value)))
    return _grid(cells, 2 * across)


def _inner(element: _Element) -> Html:
    return joined(_markup(each) if isinstance(each, _Element) else each for each in element.content)


def _markup(element: _Element) -> Html:
    """Return an element as Qt's rich text."""
    if element.name == "small":
        return tag("div", _inner(element), kind=element.kind or "small")
    extra = {"width": "100%", "cellspacing": 0} if element.name == "table" else {}
    if element.name in ("td", "th"):
        extra = {"align": "right" if element.kind == "number" else "left"}
    return tag(element.name, _inner(element), kind=element.kind, **extra)
