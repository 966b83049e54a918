"""Typesets a lesson's text and formulas, filling in the numbers that they quote."""

import html
import re
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

from glassboost.teaching import QUOTE
from glassboost_app import text
from glassboost_app.plots.equations import SUBSCRIPT, Equations, Term
from glassboost_app.theme import theme

_INSIDE = r"(?:[^()]|\([^()]*\))*"
_TERMS = re.compile(rf"\(({_INSIDE})\)/\(({_INSIDE})\)|([\[\]])")  # a fraction, or a tall bracket
_BOLD = re.compile(r"\*\*([^*]+)\*\*")
_LOWERED = re.compile(rf"\b([^\W\d_])({SUBSCRIPT})(?![^\W²])")  # F_0, but not min_child_weight


def spell(value: Any) -> str:
    """Return a quoted value as text."""
    if value is None or isinstance(value, bool):
        return {None: "none", True: "on", False: "off"}[value]
    if isinstance(value, Integral):
        return f"{value:,}"
    return text.number(float(value)) if isinstance(value, Real) else str(value)


def prose(words: str, quoted: Mapping[str, Any], lead: str = "") -> str:
    """Return a lesson's text as HTML, escaping any markup in it. An empty line begins a paragraph."""
    pieces = QUOTE.split(words)
    for place, piece in enumerate(pieces):
        if place % 2:
            value = html.escape(spell(quoted.get(piece, "…"))).replace(" ", "&nbsp;")
            pieces[place] = f'<b style="color: {theme.color("accent_text").name()}">{value}</b>'
        else:
            pieces[place] = _LOWERED.sub(_lower, html.escape(piece))
    first, *others = re.split(r"\n\s*\n", _BOLD.sub(r"<b>\1</b>", "".join(pieces)))
    paragraphs = [f"<b>{lead}</b> {first}" if lead else first, *others]
    style = "margin-top: {}px; margin-bottom: 0; line-height: 112%"
    return "".join(
        f'<p style="{style.format(8 * bool(at))}">{each}</p>' for at, each in enumerate(paragraphs)
    )


def _lower(found: re.Match[str]) -> str:
    return f"{found[1]}<sub>{found[2].strip('_()')}</sub>"


def equation(line: str, quoted: Mapping[str, Any]) -> Equations:
    """Parse one line of a lesson's formulas.

    `(a)/(b)` is a fraction. A quote that ends the line after = is its result, and stands out.
    """

    def number(found: re.Match[str]) -> str:
        words, before = spell(quoted.get(found[1], "…")), found.string[: found.start()].rstrip()
        needs_brackets = before.endswith(tuple("+−×·")) or found.string[found.end() :].startswith("²")
        return f"({words})" if words.startswith("−") and needs_brackets else words

    def filled(words: str) -> str:
        return QUOTE.sub(number, words).strip()

    result = re.search(rf"=\s*({QUOTE.pattern})\s*$", line)
    parts, terms = _TERMS.split(line[: result.start(1)] if result else line), []
    for at in range(0, len(parts), 4):
        plain, top, bottom, bracket = (*parts[at : at + 4], None, None, None)[:4]
        terms += [Term(filled(plain))] if plain and plain.strip() else []
        terms += [Term(filled(top), filled(bottom or ""))] if top else [Term(bracket)] if bracket else []
    if result:
        terms.append(Term(filled(result[1]), color="accent_text", bold=True))
    return Equations(terms or [""])
