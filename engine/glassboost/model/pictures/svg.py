"""The SVG elements, colours and number formats that the pictures share."""

import html
import re
import unicodedata
from collections.abc import Iterable
from typing import Any

# The colours of the window's light theme. A picture paints its own background, since a notebook shows it as
# an image, which cannot know the page's colours.
COLORS = {
    "surface": "#ffffff",
    "raised": "#f0f1f5",
    "outline": "#c9ced8",
    "grid": "#eef0f4",
    "text": "#1b2029",
    "muted": "#5c6575",
    "accent": "#5450d6",
    "up": "#e8790f",
    "down": "#2a7fd4",
    "train": "#8891a1",
    "validation": "#0b9577",
}
MARGIN = 20
_FONTS = "Inter, 'Segoe UI', Helvetica, Arial, sans-serif"
_NOT_IN_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


def element(tag: str, content: str = "", /, **attributes: Any) -> str:
    """Return an element around `content`, which is markup. A colour is given by its name in `COLORS`."""
    pairs = []
    for name, value in attributes.items():
        value = f"{value:.5g}" if isinstance(value, float) else COLORS.get(value, value)
        pairs.append(f' {name.replace("_", "-")}="{value}"')
    return f"<{tag}{''.join(pairs)}>{content}</{tag}>"


def escaped(words: str) -> str:
    """Return any text as markup that shows it."""
    return html.escape(_NOT_IN_XML.sub(" ", words), quote=False)


def text(x: float, y: float, words: str, room: float, size: int = 12, fill: str = "text", **more: Any) -> str:
    """Return a line of text, shortened to about `room` pixels."""
    return element(
        "text", escaped(_shortened(words, room / size)), x=x, y=y, font_size=size, fill=fill, **more
    )


def _shortened(words: str, room: float) -> str:
    """Return the words, cut with an ellipsis if they may be wider than `room` times the font's size."""
    for place, letter in enumerate(words):
        is_wide = letter in "MWmw@%" or unicodedata.east_asian_width(letter) in "WF"
        room -= 1.0 if is_wide else 0.33 if letter in " .,:;'()fijlrt" else 0.7 if letter.isupper() else 0.6
        if room < 0:
            return words[: max(place - 1, 0)] + "…"
    return words


def heading(words: str, about: str, room: float, x: float = MARGIN, y: float = 30, size: int = 15) -> str:
    """Return a title in bold, over a line that says what is shown."""
    return text(x, y, words, room / 1.1, size, font_weight=600) + text(x, y + 18, about, room, fill="muted")


def moved(x: float, y: float, parts: Iterable[str]) -> str:
    """Return the parts as one group, whose origin is at this point."""
    return element("g", "".join(parts), transform=f"translate({x:g} {y:g})")


def picture(width: float, height: float, title: str, parts: Iterable[str]) -> str:
    """Return a whole SVG document. `title` is what a screen reader says."""
    frame = {"width": width - 1, "height": height - 1, "rx": 8, "fill": "surface", "stroke": "outline"}
    content = [element("title", escaped(title[:200])), element("rect", x=0.5, y=0.5, **frame), *parts]
    size = {"width": width, "height": height, "viewBox": f"0 0 {width:g} {height:g}"}
    kind = {"xmlns": "http://www.w3.org/2000/svg", "role": "img", "font_family": _FONTS}
    return element("svg", "".join(content), **kind, **size)


def number(value: float, digits: int = 4, signed: bool = False) -> str:
    """Format a number to some significant digits, but in full from there up to a billion."""
    sign = "+" if signed and value else ""
    is_long_whole = 10 ** (digits - 1) <= abs(value) < 1e9
    return (f"{value:{sign},.0f}" if is_long_whole else f"{value + 0.0:{sign}.{digits}g}").replace("-", "−")
