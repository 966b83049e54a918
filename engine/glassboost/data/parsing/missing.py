"""The usual spellings of "no value"."""

import re

# Never a value, even in text. Case counts: Na, Nan and Null are an element, a first name and a surname.
ANYWHERE = (
    "", "?", "N/A", "n/a", "N/a", "NaN", "nan", "NAN", "NaT", "NULL", "null", "(null)", "\\N", "<NA>", "<na>",
    "#N/A", "#NA", "#NULL!", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NV", "#WERT!",
)  # fmt: skip
_AMONG_NUMBERS = re.compile(
    r"[-–—−.…?*_:x/]+|##+|-?1\.#(ind|qnan)"
    r"|\[[a-z]{1,4}\]|\([sxdz]\)"  # statistical offices' marks for suppressed values
    r"|\(?(n[./ ]?[acdr]\.?|k\.a\.|nan|nat|null|none|nil|missing|unknown|blank|empty|no data|tbd|tbc"
    r"|not (available|applicable|known|reported|recorded))\)?",
    re.IGNORECASE,
)
_REGIONS = {"EMEA", "APAC", "APJ", "LATAM", "MENA", "MEA", "ANZ", "EU", "EUROPE", "ASIA"}


def means_no_number(text: str) -> bool:
    """Return whether this stands for a missing number or date. Among words, "None" is a value."""
    return text in ANYWHERE or bool(_AMONG_NUMBERS.fullmatch(text))


def na_is_a_value(others: list[str]) -> bool:
    """Return whether NA is Namibia or North America: among two-letter codes, or beside other regions."""
    codes = sum(len(text) == 2 and text.isalpha() and text.isupper() for text in others)
    return codes * 2 > len(others) or not _REGIONS.isdisjoint(map(str.upper, others))
