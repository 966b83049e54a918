"""Columns that are read as text, or as true and false."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from glassboost.data.names import listed
from glassboost.data.parsing.cells import TEXT, Cells, tidy, without
from glassboost.data.parsing.missing import ANYWHERE, na_is_a_value
from glassboost.data.parsing.parser import ColumnParser
from glassboost.errors import DataError
from glassboost.extras import pa

_ANSWERS = 1000  # distinct values; with more, a column holds names or codes


class CategoryParser(ColumnParser):
    """Reads a column as text, without stray spaces and with the usual words for missing taken out."""

    noun = "category"

    def convert(self, cells: Cells) -> Any:
        hints = self.hints
        if len(cells.sample) > 195 and len(cells.text) > 10_000:  # IDs or prose: nearly all values differ
            return self._array(without(tidy(cells.text), self._absent(list(cells.sample))))
        texts = cells.texts.to_pylist()
        if hints.is_encoding_guessed and not "".join(texts).isascii():
            self.spell(is_encoding_guessed=True)
        absent = self._absent(texts).intersection(texts)
        self.note_missing(absent)
        labels = [None if text in absent else text for text in texts]
        if not hints.kind and len(labels) <= _ANSWERS:
            words = {text.lower() for text in labels if text}
            if words and words <= {"true", "false"}:
                truths = pd.array([text and text.lower() == "true" for text in [*labels, None]], "boolean")
                truths = truths.take(cells.codes)
                return truths if truths.isna().any() else truths.to_numpy(bool)
            labels = self._in_one_case(labels, cells)
        replaced = {text: label for text, label in zip(texts, labels, strict=True) if text != label}
        if replaced.keys() - {""} and not hints.trained:
            self.spell(replaced=tuple((replaced | ({"": None} if cells.text.null_count else {})).items()))
        cleaned = pa.array([*labels, None], TEXT)
        return self._array(cells.text if cleaned[:-1] == cells.distinct else cleaned.take(cells.codes))

    def finish(self) -> bool:
        return True

    def _array(self, text: pa.ChunkedArray) -> Any:
        # A Categorical keeps a schema from taking "1.10" for a number, or "2024-01-31" for a date.
        values = pd.array(text, "str")
        return pd.Categorical(values) if self.hints.kind and not self.hints.from_model else values

    def _absent(self, texts: list[str]) -> set[str]:
        """Return the texts that stand for no value in a column that has these."""
        hints, absent = self.hints, {*ANYWHERE, *self.hints.missing}
        if hints.trained:
            return {*absent, "NA"}.difference(hints.categories)
        others = [text for text in texts if text not in absent and text != "NA"] if "NA" in texts else []
        has_na = na_is_a_value(others)
        return absent if hints.kind or has_na else {*absent, "NA"}

    def _in_one_case(self, labels: list[str | None], cells: Cells) -> list[str | None]:
        """Make Yes, yes and YES one answer. Short codes and mixed case, as in aB, are left alone."""
        if len({text and text.lower() for text in labels}) == len(set(labels)):
            return labels
        spellings: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for text, count in zip(labels, cells.counts.tolist(), strict=True):
            is_word = (
                text and (len(text) > 2 or text.lower() in ("no", "y", "n")) and not re.search(r"\d", text)
            )
            if text and is_word and text in (text.lower(), text.upper(), text.title(), text.capitalize()):
                spellings[text.lower()][text] += count
        usual = {
            text: max(sorted(seen), key=seen.__getitem__) for seen in spellings.values() for text in seen
        }
        if other := next((text for text in usual if usual[text] != text), None):
            merged = listed([other, usual[other]])
            self.note(f"spellings such as {merged} were merged. Set the kind to category to keep them apart.")
        return [text and usual.get(text, text) for text in labels]


class TruthParser(ColumnParser):
    """Reads true and false as 1 and 0, for an imported model, whose library took them for numbers."""

    values: ClassVar[dict[str, float]] = {"true": 1, "false": 0, "1": 1, "0": 0}
    words = ("true", "false")

    def convert(self, cells: Cells) -> Any:
        texts = cells.texts.to_pylist()
        if odd := [
            text for text in texts if text.lower() not in self.values and not self.hints.is_blank(text)
        ]:
            raise DataError(f"The column {self.name!r} has true or false, but also {listed(odd[:2])}.")
        return np.array([*(self.values.get(text.lower(), np.nan) for text in texts), np.nan])[cells.codes]

    def finish(self) -> bool:
        return True
