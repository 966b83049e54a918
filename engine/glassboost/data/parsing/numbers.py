"""Numbers as people write them: decimal commas, thousands marks, currencies, units, 25% and 1.2M."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from glassboost.data.names import listed
from glassboost.data.parsing.cells import EITHER_WAY, TEXT, Cells, by_distinct, joined, matches, without
from glassboost.data.parsing.parser import ColumnParser, Hints, are_typos, only
from glassboost.data.values import is_whole
from glassboost.errors import DataError
from glassboost.extras import pa, pc

_CURRENCY = r"[A-Z]{0,2}[$€£¥₹₩₽₺₪฿¢]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|Rs\.?|kr\.?"
_UNIT = r"[^\d\s()+\-−,.:;/_*'][^\d\s()+\-,:;_*]{0,11}[23]?"
# Both Python and RE2 read this pattern.
_NUMBER = (
    rf"^(?P<before>[-−+( ]*(?:(?P<currency>{_CURRENCY})[-−+( ]*)?)"
    r"(?P<digits>[.,]?\d(?:[\d.,'’ ]*[\d.,])?)(?:[eE](?P<exponent>[-+]?\d{1,3}))?"
    rf"(?:(?P<minus>[-−])|(?: ?\))?(?P<suffix> ?{_UNIT}(?: (?:{_CURRENCY}))?)?\)?)$"
)
_ACCOUNTING_ZERO = r"^([$€£] *-|- *[$€£])$"  # as a spreadsheet's Accounting format saves it
_INFINITE = r"^[-−+]?(?i:inf|infinity|∞)$"
_STYLES = {
    mark: rf"^(\d*|[1-9]\d{{0,2}}(([{other}]\d\d)*([{other}]\d{{3}})+|([ '’]\d{{3}})+))([{mark}]\d*)?$"
    for mark, other in (".,", ",.")
}
_POWERS = {"%": -2, "k": 3, "K": 3, "M": 6, "m": 6, "mn": 6, "B": 9, "bn": 9}
_SCALED = re.compile(rf"({_CURRENCY})??( ?)({'|'.join(_POWERS)}) ?({_CURRENCY})?")
CODE = r"^(0\d*[1-9]\d*|\d{16,})$"  # as a number it would lose its leading zeros, or its last digits
_LEAST = np.array([0, 0, *(10**power for power in range(1, 15))])  # whole number, by its count of digits
_SHORT_SCALE = 12  # distinct whole numbers
is_currency = re.compile(_CURRENCY).fullmatch
_is_plain = re.compile(r"-?(0|[1-9]\d*)([.,]\d+)?([eE][-+]?\d+)?", re.ASCII).fullmatch
_may_be_number = re.compile(f"{_NUMBER}|{_ACCOUNTING_ZERO}|{_INFINITE}", re.ASCII).match  # as RE2 reads them
_match_number = re.compile(_NUMBER).match


@dataclass(frozen=True)
class ParsedNumbers:
    """The readings of some texts as numbers."""

    by_mark: dict[str, np.ndarray]  # with each decimal mark; NaN where a text cannot be read so
    units: np.ndarray  # "" for none
    is_scaled: np.ndarray

    @property
    def is_ambiguous(self) -> np.ndarray:
        """Where the value depends on the decimal mark, as for 1,234."""
        return (self.by_mark["."] < self.by_mark[","]) | (self.by_mark["."] > self.by_mark[","])

    def values(self, decimal: str = ".") -> np.ndarray:
        """Return each text read in the one way that it can be; `decimal` decides where there are two."""
        return np.where(
            np.isnan(self.by_mark[decimal]), np.fmax(*self.by_mark.values()), self.by_mark[decimal]
        )


def parse_numbers(text: pa.Array, kept_unit: str = "") -> ParsedNumbers:
    """Read texts as numbers. Those written with `kept_unit` are not scaled: see `power_of`."""
    # Full-width digits become plain ones; a footnote mark, as in 12², must not.
    text = pc.utf8_normalize(pc.replace_substring_regex(text, r"(^|\PL)\p{No}", r"\1*"), "NFKC")
    text = pc.replace_substring_regex(text, _ACCOUNTING_ZERO, "0")
    parts = pc.extract_regex(text, _NUMBER)
    before, currency, digits, exponent, minus, suffix = (part.fill_null("") for part in parts.flatten())

    def split(written: str) -> tuple[int, str]:
        return (0, kept_unit) if written.replace(" ", "") == kept_unit else _power_and_unit(written)

    written = joined(currency, suffix)
    scales = by_distinct(written, lambda each: split(each)[0]).astype(np.int64)
    # The power goes into the text, because a spreadsheet holds 7e-2 for 7%, and 7 / 100 may differ.
    powers = pa.array(scales + by_distinct(exponent, lambda each: int(each or 0)).astype(np.int64)).cast(TEXT)
    is_negative = matches(joined(before, minus), "[-−(]")
    is_number = np.array(parts.is_valid()) & (matches(before, r"\(") == matches(text, r"\)"))
    is_infinite = matches(text, _INFINITE)
    by_mark = {}
    for mark, other in (".,", ",."):
        fits = is_number & matches(digits, _STYLES[mark])
        plain = pc.replace_substring(pc.replace_substring_regex(digits, f"[{other} '’]", ""), mark, ".")
        values = np.where(is_infinite, np.inf, np.nan)
        values[fits] = joined(plain, "e", powers).filter(fits).cast(pa.float64()).to_numpy()
        by_mark[mark] = np.where(is_negative | (is_infinite & matches(text, "^[-−]")), -values, values)
    return ParsedNumbers(by_mark, by_distinct(written, lambda each: split(each)[1]).astype(str), scales != 0)


def _power_and_unit(written: str) -> tuple[int, str]:
    """Split what stands around a number into a power of ten and a unit: "$" and "M" make 6 and "$"."""
    if found := _SCALED.fullmatch(written):
        currency, letter = found[1] or found[4] or "", found[3]
        if currency or letter == "%" or not (found[2] or letter == "m"):  # "5m" and "300 K" have units
            return _POWERS[letter], currency
    return 0, written.replace(" ", "")


def power_of(unit: str) -> int:
    """Return the power of ten in a model's unit, or 0.

    Models of format 1 may have the unit "%" or "K". They learned 25 for 25%, and take it so still.
    """
    return _power_and_unit(unit)[0]


def unit_of(text: str) -> str | None:
    """Return None for text that is no number; else its unit, or "" for none or a currency."""
    found = _match_number(re.sub(_ACCOUNTING_ZERO, "0", unicodedata.normalize("NFKC", text)))
    if not found:
        return None
    power, unit = _power_and_unit((found["currency"] or "") + (found["suffix"] or ""))
    return "%" if power < 0 else "" if is_currency(unit) else unit


def may_be_number(text: str) -> bool:
    """Return False if `NumberParser` certainly cannot read this text, which has no padding."""
    return bool(_is_plain(text) or _may_be_number(unicodedata.normalize("NFKC", text)))


def without_codes(values: np.ndarray, missing: tuple[str, ...]) -> np.ndarray:
    """Return NaN in place of the codes for missing. They compare as numbers: -200 is -200,0 too."""
    if missing and (is_code := np.isin(values, missing_numbers(missing))).any():
        return np.where(is_code, np.nan, values)
    return values


@lru_cache
def missing_numbers(codes: tuple[str, ...]) -> np.ndarray:
    """Return those of the codes for missing that are numbers. A comma is decimal, except as in 9,999."""
    plain = filter(_is_plain, codes)
    return np.array([float(each.replace(",", "" if EITHER_WAY.fullmatch(each) else ".")) for each in plain])


class NumberParser(ColumnParser):
    """Reads a column of numbers that share a decimal mark and a unit."""

    noun, option = "number", "decimal"

    def __init__(self, name: str, hints: Hints) -> None:
        super().__init__(name, hints)
        self.exact_type = pa.int64()
        self._mark: str | None = None
        self._units: Counter[str] = Counter()  # rows by unit
        self._first_code = ""
        self._has_ambiguous_comma = self._has_ambiguous_point = self._has_small_whole = False

    def survey(self, cells: Cells) -> None:
        if plain := cells.parsed(self._plain):
            values, mark, _ = plain
            self.proven |= {mark} - {""}
            self._units[""] += len(values) - values.null_count
            self._has_small_whole |= not mark
            self.exact_type = self.exact_type and (values.type if mark else self.exact_type)
            return
        numbers, is_code = cells.parsed(self._numbers), cells.are_among(self.hints.missing)
        fits = {mark: ~np.isnan(values) & ~is_code for mark, values in numbers.by_mark.items()}
        readable, is_ambiguous = fits["."] | fits[","], numbers.is_ambiguous & ~is_code
        self.proven |= {mark for mark, other in (".,", ",.") if (fits[mark] & ~fits[other]).any()}
        self.has_ambiguous_values |= bool(is_ambiguous.any())
        self._has_ambiguous_comma |= bool((is_ambiguous & matches(cells.texts, ",")).any())
        self._has_ambiguous_point |= bool((is_ambiguous & matches(cells.texts, r"\.")).any())
        is_bare = readable & ~matches(cells.texts, "[.,]")
        self._has_small_whole |= bool((is_bare & (numbers.values() != 0)).any())
        votes = cells.counts * (readable & (numbers.values() != 0))  # a zero needs no unit
        units, places = np.unique(numbers.units[votes > 0], return_inverse=True)
        self._units.update(dict(zip(units.tolist(), np.bincount(places, votes[votes > 0]), strict=True)))
        codes = matches(cells.texts, CODE) & ~is_code
        if not self.hints.kind and _are_codes(cells, codes):
            self._first_code = cells.first(codes)
        says_more = codes | numbers.is_scaled | (numbers.units != "")
        if says_more.any() or not all(map(self.hints.is_blank, cells.texts.filter(~readable).to_pylist())):
            self.exact_type = None
        elif self.exact_type and not (matches(cells.texts, r"^-?\d+$") | ~readable).all():
            self.exact_type = pa.float64()

    def settle(self, elsewhere: set[str]) -> None:
        self._mark = self.hints.decimal or self._choose_mark(elsewhere)
        is_usual = self._mark == "." and self.hints.separator in (",", None)
        self.spell(
            decimal=self._mark if (self.proven or self.has_ambiguous_values) and not is_usual else None
        )
        self.spell(unit=self._choose_unit())
        if self.hints.missing:
            self.exact_type = None

    def _choose_mark(self, elsewhere: set[str]) -> str | None:
        """Return the decimal mark that the model, the cells or the separator imply, or None if in doubt."""
        hints, shown = self.hints, self.proven or (elsewhere if self.has_ambiguous_values else set())
        # What a row on its own would be taken to mean. Any program may write 12.345, whatever the model saw.
        usual = {hints.trained.decimal} if hints.trained and hints.trained.decimal else set()
        is_point_usual = (hints.separator == "," and not hints.in_frame) or (hints.in_frame and not usual)
        expected = only(usual | ({"."} if is_point_usual or (usual and self._has_ambiguous_point) else set()))
        if hints.trained and expected:  # other rows may cast doubt on that, but never change it
            return only(shown | {expected})
        if hints.trained and hints.in_frame:
            return None
        if only(shown) or self.proven:
            return only(shown)
        if hints.separator == "," or usual:
            return expected
        if hints.separator != ";" and self._has_ambiguous_comma == self._has_small_whole:
            return "."  # as in 987 beside 1,234, or 1.234 beside 2.500
        return None

    def _choose_unit(self) -> str:
        """Return the column's one unit.

        A bare number among prices is a price, but 12A among bare numbers is a typing mistake.
        """
        trained, named = self.hints.trained, [unit for unit, _ in self._units.most_common() if unit]
        if trained:
            return trained.unit or next(iter(named), "")
        is_named = named and (is_currency(named[0]) or self._units[named[0]] >= self._units[""])
        return named[0] if is_named else ""

    def convert(self, cells: Cells) -> np.ndarray:
        plain = cells.parsed(self._plain)
        if plain and (plain[1] in ("", self._mark)):
            self.count_plain(plain[0], plain[2])
            return without_codes(plain[0].to_numpy(), self.hints.missing)
        numbers, is_code = cells.parsed(self._numbers), cells.are_among(self.hints.missing)
        unit = self.spelling.unit
        values = np.where(is_code, np.nan, numbers.values(self._mark or "."))
        if not self._mark and (is_ambiguous := numbers.is_ambiguous & ~is_code).any():
            advice = "Pass it as a number." if cells.rows is None else "Set decimal to '.' or ','."
            self.doubt(
                f"In {self.name!r}, {cells.first(is_ambiguous)} can be read with a decimal point or a "
                f"decimal comma. {advice}"
            )
        differs = (numbers.units != unit) & (numbers.units != "") & (np.abs(values) > 0)
        if differs.any() and self.hints.trained:
            raise other_unit(self.name, cells.first(differs), unit, bool(self.hints.trained.unit))
        values[differs] = np.nan
        readable = ~np.isnan(values)
        self.count(cells, readable)
        self.is_short_scale = is_whole(values[readable]) and (
            readable.sum() <= min(_SHORT_SCALE, cells.counts.sum() * 0.6)
        )
        if (is_scaled := numbers.is_scaled & readable).any() and not self.spelling.is_scaled:
            self.spell(is_scaled=True, is_percent=bool(matches(cells.texts, "[%％]")[is_scaled].any()))
            self.note(f"values such as {cells.first(is_scaled)} were read as {values[is_scaled][0]:,.10g}.")
        if unit and (numbers.units == unit).any():
            self.note(f"the numbers are in {listed([unit])}.")
        values = np.append(values, np.nan).take(cells.codes)
        return without_codes(values.astype(np.int64) if is_whole(values) else values, self.hints.missing)

    def finish(self) -> bool:
        if self._first_code:
            self.notes.clear()
            self.note(f"values such as {self._first_code} are codes, so they stay text.")
            return False
        return super().finish()

    def _numbers(self, cells: Cells) -> ParsedNumbers:
        return parse_numbers(cells.texts, self.hints.trained.unit if self.hints.trained else "")

    def _plain(self, cells: Cells) -> tuple[pa.ChunkedArray, str, set[str]] | None:
        """Return the values, their decimal mark and the words for missing, if a program wrote the numbers.

        pyarrow then converts them at once, which is many times faster than `parse_numbers`.
        """
        blanks = set(filter(self.hints.is_blank, cells.sample))
        seen = cells.sample - blanks
        marks = "".join(mark for mark in ".," if any(mark in each for each in seen))
        is_proven = any(marks in each and not EITHER_WAY.fullmatch(each) for each in seen)
        if not (is_proven and all(map(_is_plain, seen))):
            return None
        text = without(cells.text, {*blanks, " "}) if blanks else cells.text
        if marks == ",":
            if pc.any(pc.match_substring(text, ".")).as_py():
                return None
            text = pc.replace_substring(text, ",", ".")
        try:
            values = text.cast(pa.float64() if marks else pa.int64())
        except pa.ArrowInvalid:
            return None
        return (values, marks, blanks) if marks or not _has_codes(text, values) else None


def _has_codes(text: pa.ChunkedArray, values: pa.ChunkedArray) -> bool:
    """Return whether some whole numbers have leading zeros, or more digits than a float64 keeps."""
    lengths = pc.binary_length(text)
    if (pc.max(lengths).as_py() or 0) >= len(_LEAST):
        return True
    is_padded = pc.and_(pc.less(values, pc.take(_LEAST, lengths)), pc.greater_equal(values, 0))
    return bool(pc.any(is_padded).as_py())


def other_unit(name: str, example: str, unit: str, was_learned: bool = True) -> DataError:
    """Return the error for numbers in another unit than the model's, or than the rest of their column."""
    owner = "the model learned the numbers" if was_learned else "other numbers are"
    return DataError(f"The column {name!r} has {example}, but {owner} in {unit!r}.")


def _are_codes(cells: Cells, is_code: np.ndarray) -> bool:
    """Return whether values such as 007 show a column of codes. One 05 among ordinary counts is a typo."""
    if not is_code.any() or matches(cells.texts, r"\d[.,]\d").any():
        return False
    widths = pc.binary_length(cells.texts).to_numpy()
    usual = np.bincount(widths, cells.counts).argmax()
    has_one_width = are_typos(cells.counts[widths != usual].sum(), cells.counts[widths == usual].sum())
    are_rare = are_typos(cells.counts[is_code].sum(), cells.counts[~is_code].sum())
    return has_one_width or not are_rare or widths[is_code].max() > 15
