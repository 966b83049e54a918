"""Rewrites a formula's text when a column that it reads gets a new name."""

from collections.abc import Sequence

from glassboost.data.formulas.syntax import parse, spell_name
from glassboost.data.names import match
from glassboost.errors import FormulaError


def with_new_name(text: str, old: str, new: str, columns: Sequence[str]) -> str:
    """Return a formula or a condition with `new` wherever it reads the column `old`, and all else as typed.

    `columns` are the names before the change. Text that cannot be parsed is returned as it is.
    """
    try:
        parts = list(parse(text).parts())
    except FormulaError:
        return text
    names = [part for part in parts if part.form == "name" or (part.form, part.value) == ("quoted", old)]
    places = zip(names, match([part.value for part in names], columns), strict=True)
    spans = {(part.start, part.end) for part, at in places if at >= 0 and columns[at] == old}
    for start, end in sorted(spans, reverse=True):
        before, after = text[:start], text[end:]
        # A name in brackets may touch a keyword, as in not[a b], and a plain one may not.
        text = before + " " * before[-1:].isalnum() + spell_name(new) + " " * after[:1].isalnum() + after
    return text
