"""The usual spellings of "no value"."""

import re

# Never a value, even in text. Case counts: Na, Nan and Null are an element, a first name and a surname.
ANYWHERE = (
    *(
        "",
        "?",
        "N/A",
        "n/a",
        "N/a",
        "NaN",
        "nan",
        "NAN",
        "NaT",
        "NULL",
        "null",
        "(null)",
        "\\N",
        "<NA>",
        "<na>",
    ),
    *("#N/A", "#NA", "#NULL!", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NV", "#WERT!"),
)
_AMONG_NUMBERS = re.compile(
    r"[-–—−.…?*_:x/]+|##+|-?1\.#(ind|qnan)"
    r"|\[[a-z]{1,4}\]|\([sxdz]\)"  # statistical offices' marks for suppressed values
    r"|\(?(n[./ ]?[acdr]\.?|k\.a\.|nan|nat|null|none|nil|missing|unknown|blank|empty|no data|tbd|tbc"
    r"|not (available|applicable|known|reported|recorded))\)?",
    re.IGNORECASE,
)


def means_no_number(text: str) -> bool:
    """Whether this stands for a missing number or date. Among words, "None" and "-" are values."""
    return text in ANYWHERE or bool(_AMONG_NUMBERS.fullmatch(text))


def na_is_a_value(others: list[str]) -> bool:
    """Among two-letter codes, NA is Namibia or North America."""
    codes = sum(len(text) == 2 and text.isalpha() and text.isupper() for text in others)
    return codes * 2 > len(others)
