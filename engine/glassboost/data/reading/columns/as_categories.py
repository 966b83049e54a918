"""A column read as text, or as true and false."""

import re
from collections import Counter, defaultdict

import pandas as pd
import pyarrow as pa

from glassboost.data.missing import ANYWHERE, na_is_a_value
from glassboost.data.names import listed
from glassboost.data.reading.columns.cells import Cells, Typed, tidy, without
from glassboost.data.reading.grid import TEXT

_ANSWERS = 1000  # distinct values; with more, a column holds names or codes


def as_free_text(cells: Cells) -> Typed:
    """The quick way for IDs and sentences, where finding the distinct values would not pay."""
    text = tidy(cells.text)
    absent = {*ANYWHERE, *cells.hints.missing}
    if not na_is_a_value(text[:100].drop_null().to_pylist()):
        absent.add("NA")
    return cells.typed(pd.array(without(text, absent), dtype="str"))


def as_categories(cells: Cells) -> Typed:
    hints = cells.hints
    texts = cells.texts.to_pylist()
    absent = {*ANYWHERE, *hints.missing, "NA"}.intersection(texts)
    if hints.categories:
        absent = absent.difference(hints.categories)
    elif "NA" in absent.difference(hints.missing) and na_is_a_value([t for t in texts if t not in absent]):
        absent.remove("NA")
    cells.note_missing(absent)
    labels = [None if text in absent else text for text in texts]
    if not hints.kind and len(labels) <= _ANSWERS:
        if {"true", "false"} >= {text.lower() for text in labels if text} > set():
            truth = pd.array([text and text.lower() == "true" for text in [*labels, None]], "boolean")
            truth = truth.take(cells.codes)
            return cells.typed(truth if truth.isna().any() else truth.to_numpy(bool))
        labels = _in_one_case(cells, labels)
    cleaned = pa.array([*labels, None], TEXT)
    text = pd.array(cells.text if cleaned[:-1] == cells.distinct else cleaned.take(cells.codes), "str")
    # This dtype keeps a schema from taking "1.10" for a number, or "2024-01-31" for a date.
    return cells.typed(pd.Categorical(text) if hints.kind and not hints.from_model else text)


def _in_one_case(cells: Cells, labels: list[str | None]) -> list[str | None]:
    """Yes, yes and YES are one answer. Short codes and mixed case, as in aB, are left alone."""
    if len({text and text.lower() for text in labels}) == len(set(labels)):
        return labels
    spellings: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for text, count in zip(labels, cells.counts.tolist(), strict=True):
        is_word = text and (len(text) > 2 or text.lower() in ("no", "y", "n")) and not re.search(r"\d", text)
        if text and is_word and text in (text.lower(), text.upper(), text.title(), text.capitalize()):
            spellings[text.lower()][text] += count
    usual = {text: max(sorted(seen), key=seen.__getitem__) for seen in spellings.values() for text in seen}
    if other := next((text for text in usual if usual[text] != text), None):
        merged = listed([other, usual[other]])
        cells.note(f"spellings such as {merged} were merged. Set the kind to category to keep them apart.")
    return [text and usual.get(text, text) for text in labels]
