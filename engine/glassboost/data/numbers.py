"""Numbers as people write them: decimal commas, thousands marks, currencies, units and accountants' minus."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_CURRENCY = r"[A-Z]{0,2}[$€£¥₹₩₽₺₪฿¢]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|Rs\.?|kr\.?"
_UNIT = r"[^\d\s()+\-−,.:;/_*'][^\d\s()+\-,:;_*]{0,11}[23]?"
# Both Python and RE2 read this pattern.
_NUMBER = (
    rf"^(?P<before>[-−+( ]*(?:(?P<currency>{_CURRENCY})[-−+( ]*)?)"
    r"(?P<digits>[.,]?\d(?:[\d.,'’ ]*[\d.,])?)(?P<exponent>[eE][-+]?\d+)?"
    rf"(?:(?P<minus>[-−])| ?\)? ?(?P<unit>{_UNIT})?\)?)$"
)
_ACCOUNTING_ZERO = r"^([$€£] *-|- *[$€£])$"  # as a spreadsheet's Accounting format saves it
_STYLES = {
    mark: rf"^(\d*|[1-9]\d{{0,2}}(([{other}]\d\d)*([{other}]\d{{3}})+|([ '’]\d{{3}})+))([{mark}]\d*)?$"
    for mark, other in (".,", ",.")
}
EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")  # a fraction to some, thousands to others
is_plain = re.compile(r"-?(0|[1-9]\d*)([.,]\d+)?([eE][-+]?\d+)?", re.ASCII).fullmatch
_match_number = re.compile(_NUMBER).match
_is_currency = re.compile(_CURRENCY).fullmatch


@dataclass(frozen=True)
class Numbers:
    values: np.ndarray  # NaN where the text is no number
    marks: frozenset[str]  # the decimal marks that some value proves
    doubtful: np.ndarray  # where the value depends on the decimal mark, as for 1,234
    unit: str


def unit_of(text: str) -> str | None:
    """None for text that is no number; else its unit, or "" for none or a currency."""
    found = _match_number(re.sub(_ACCOUNTING_ZERO, "0", text))
    return found and ("" if _is_currency(found["unit"] or "$") else found["unit"])


def proven_mark(plain: Collection[str]) -> str | None:
    """The decimal mark of these plain numbers, where they use one and some value leaves no doubt."""
    marks = [mark for mark in ".," if any(mark in text for text in plain)]
    is_proven = len(marks) == 1 and any(marks[0] in text and not EITHER_WAY.fullmatch(text) for text in plain)
    return marks[0] if is_proven else None


def parse_numbers(text: pa.Array, decimal: str, counts: np.ndarray | None = None) -> Numbers:
    """Read each value the one way that it can be read; `decimal` decides where there are two."""
    # Full-width digits become plain ones; a footnote mark, as in 12², must not.
    text = pc.utf8_normalize(pc.replace_substring_regex(text, r"(^|\PL)\p{No}", r"\1*"), "NFKC")
    text = pc.replace_substring_regex(text, _ACCOUNTING_ZERO, "0")
    parts = pc.extract_regex(text, _NUMBER)
    before, currency, digits, exponent, minus, suffix = (part.fill_null("") for part in parts.flatten())
    found = flags(parts.is_valid())
    fits = {mark: found & flags(pc.match_substring_regex(digits, style)) for mark, style in _STYLES.items()}
    other = "," if decimal == "." else "."
    with_point = pa.array(fits["."] & ~(fits[","] & (decimal == ",")))
    plain = pc.if_else(
        with_point,
        pc.replace_substring_regex(digits, r"[, '’]", ""),
        pc.replace_substring(pc.replace_substring_regex(digits, r"[. '’]", ""), ",", "."),
    )
    opened, closed = flags(pc.match_substring(before, "(")), flags(pc.match_substring(text, ")"))
    valid = (fits["."] | fits[","]) & (opened == closed)
    values = np.full(len(text), np.nan)
    values[valid] = pc.cast(_joined(plain, exponent).filter(valid), pa.float64()).to_numpy()
    values[opened | flags(pc.match_substring_regex(_joined(before, minus), "[-−]"))] *= -1

    # One column has one unit. A bare number among prices is a price, but 300 among 5k and 8k is not 300k.
    units = _joined(currency, suffix).dictionary_encode()
    names, codes = units.dictionary.to_pylist(), units.indices.to_numpy()
    votes = np.bincount(codes, valid * (values != 0) * (1 if counts is None else counts), len(names))
    if "" in names and any(vote and _is_currency(name) for name, vote in zip(names, votes, strict=True)):
        votes[names.index("")] = 0
    unit = names[votes.argmax()] if votes.any() else ""
    agrees = np.array([name == unit or (not name and bool(_is_currency(unit))) for name in names], bool)
    valid &= agrees[codes] | (values == 0)
    values[~valid] = np.nan

    infinite = flags(pc.match_substring_regex(text, r"^[-−+]?(inf|infinity|∞)$", ignore_case=True))
    values[infinite] = np.where(flags(pc.match_substring_regex(text, "^[-−]"))[infinite], -np.inf, np.inf)
    marks = {mark for mark, rival in ((decimal, other), (other, decimal)) if (valid & ~fits[rival]).any()}
    doubtful = valid & fits["."] & fits[","] & flags(pc.match_substring_regex(digits, "[.,]"))
    return Numbers(values, frozenset(marks), doubtful, unit)


def without_codes(values: np.ndarray, missing: tuple[str, ...]) -> np.ndarray:
    """NaN in place of the codes for missing. They compare as numbers, so -200 also stands for -200,0."""
    if missing and (is_code := np.isin(values, missing_numbers(missing))).any():
        return np.where(is_code, np.nan, values)
    return values


@lru_cache
def missing_numbers(codes: tuple[str, ...]) -> np.ndarray:
    return parse_numbers(pa.array(list(filter(is_plain, codes)), pa.string()), ".").values


def flags(array: pa.Array | pa.ChunkedArray) -> np.ndarray:
    return np.array(array.fill_null(False))


def _joined(left: pa.Array, right: pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(left, right, pa.scalar("", left.type))
