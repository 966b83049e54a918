"""Typesets a lesson's text and formulas, filling in the numbers that they quote."""

import html
import itertools
import re
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

from glassboost.teaching import QUOTE, Words
from glassboost_app import text
from glassboost_app.plots.equations import SUBSCRIPT, Equations, Term
from glassboost_app.theme import theme

_INSIDE = r"(?:[^()]|\([^()]*\))*"
_TERMS = re.compile(rf"\(({_INSIDE})\)/\(({_INSIDE})\)|([\[\]])")  # a fraction, or a tall bracket
_BOLD = re.compile(r"\*\*([^*]+)\*\*")
_LOWERED = re.compile(rf"\b([^\W\d_])({SUBSCRIPT})(?![^\W²])")  # F_0, but not min_child_weight
_ITEM = re.compile(r"^[ \t]*- +", re.MULTILINE)
_SPACING = "margin-top: {}px; margin-bottom: 0; line-height: 112%"
_LIST = "margin-top: 0; margin-bottom: 0; margin-left: 18px; -qt-list-indent: 0"

NO_BREAK, WORD_JOINER = "\u00a0", "\u2060"
LONGEST_WHOLE = 36  # characters of a formula that the narrowest column of text can hold
MOST_WORDS = 60  # of a formula that is worth breaking with care
_RELATIONS = tuple("=≈≠<>≤≥→")
_OPERATOR = re.compile(f"[{''.join(_RELATIONS)}+−×÷·±/]")
# A word with no two letters in a row, apart from subscripts and functions. "a" and "I" are English.
_SYMBOLS = re.compile(r"(?![aAI]$)(?:_\([^()]*\)|_\w|ln|log|exp|[^A-Za-z]|[A-Za-z](?![A-Za-z]))++")


def spell(value: Any) -> str:
    """Return a quoted value as text."""
    if value is None or isinstance(value, bool):
        return {None: "none", True: "on", False: "off"}[value]
    if isinstance(value, Integral):
        return f"{value:,}"
    return text.number(float(value)) if isinstance(value, Real) else str(value)


def prose(words: str, quoted: Mapping[str, Any], lead: str = "") -> str:
    """Return a lesson's text as HTML, escaping any markup in it.

    An empty line begins a paragraph, and a line that begins with "- " an item of a list.
    """
    live = (quoted.get(quote, "…") for quote in QUOTE.findall(words))
    values = [each if isinstance(each, Words) else spell(each).replace(" ", NO_BREAK) for each in live]
    numbers, color = itertools.count(), theme.color("accent_text").name()
    words = QUOTE.sub(lambda _: f"{{{next(numbers)}}}", words)  # a quote's model may have any name
    words = _BOLD.sub(r"<b>\1</b>", html.escape(words))
    blocks: list[str] = []
    for paragraph in re.split(r"\n\s*\n", words):
        opening, *items = (
            _LOWERED.sub(_lower, _keep_formulas_whole(each)) for each in _ITEM.split(paragraph)
        )
        if lead and not blocks:
            opening = f"<b>{lead}</b> {opening}"
        if opening or not items:
            blocks.append(f'<p style="{_SPACING.format(8 * bool(blocks))}">{opening}</p>')
        if items:
            lines = (
                f'<li style="{_SPACING.format(3 * bool(blocks or at))}">{it}</li>'
                for at, it in enumerate(items)
            )
            blocks.append(f'<ul style="{_LIST}">{"".join(lines)}</ul>')
    return QUOTE.sub(
        lambda found: f'<b style="color: {color}">{html.escape(values[int(found[1])])}</b>', "".join(blocks)
    )


def phrase(words: str) -> str:
    """Return a short text that quotes nothing as HTML, with its bold words, subscripts and whole formulas."""
    return _LOWERED.sub(_lower, _keep_formulas_whole(_BOLD.sub(r"<b>\1</b>", html.escape(words))))


def _keep_formulas_whole(markup: str) -> str:
    """Join the words of each formula in a sentence, such as h = p (1 − p), so that no line ends inside it."""
    runs: list[list[str]] = []
    for word in re.findall(r"\S+", markup, re.ASCII):  # the writer's own no-break spaces stay
        if runs and _is_one_formula(_bare(runs[-1][-1]), _bare(word)):
            runs[-1].append(word)
        else:
            runs.append([word])
    return " ".join(map(_joined, runs))


def _bare(markup: str) -> str:
    return html.unescape(re.sub("</?b>", "", markup))


def _is_one_formula(before: str, after: str) -> bool:
    if before.endswith(tuple(".,;:?!")):
        return False
    return any(map(_OPERATOR.fullmatch, (before, after))) or all(map(_SYMBOLS.fullmatch, (before, after)))


def _joined(words: list[str]) -> str:
    """Join a formula's words. One that no line could hold may break, before its loosest operator."""
    bare = [QUOTE.sub("0.000", _bare(word)) for word in words]
    if len(words) > 1 and len(" ".join(bare)) > LONGEST_WHOLE:
        depths = list(itertools.accumulate(each.count("(") - each.count(")") for each in bare))

        def tightness(at: int) -> tuple[int, bool, bool, float]:
            is_operator = _OPERATOR.fullmatch(bare[at])
            return depths[at - 1], bare[at] not in _RELATIONS, not is_operator, abs(at - len(words) / 2)

        at = min(range(1, len(words)), key=tightness) if len(words) < MOST_WORDS else len(words) // 2
        return f"{_joined(words[:at])} {_joined(words[at:])}"
    whole = NO_BREAK.join(words)
    return re.sub(r"(?<!<)/(?=\S)", f"/{WORD_JOINER}", whole) if len(words) > 1 else whole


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
