"""The reader's options, declared once for the library, the command line and the import preview."""

import codecs
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from difflib import get_close_matches
from typing import Any

from glassboost.errors import SettingError

SUFFIXES = (
    *(".csv", ".tsv", ".tab", ".txt", ".dat", ".data", ".gz", ".bz2", ".zip"),
    *(".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".parquet", ".feather", ".arrow"),
    *(".json", ".jsonl", ".ndjson", ".arff", ".dta", ".sav", ".zsav", ".sas7bdat", ".xpt"),
)
KINDS = ("number", "category", "date")
NO_SEPARATOR = "none"


@dataclass(frozen=True)
class Pasted:
    """A table as text, such as a spreadsheet puts on the clipboard."""

    text: str


@dataclass(frozen=True)
class Option:
    """The declaration of one reading option: its type, label, help text and usual choices."""

    kind: type
    label: str
    help: str
    choices: Mapping[str, str] = field(default_factory=dict)  # value: label


def _declare(kind: type, label: str, help: str, choices: Mapping[str, str] | None = None) -> Any:
    default = () if kind is tuple else None
    return field(default=default, metadata={"option": Option(kind, label, help, choices or {})})


@dataclass(frozen=True)
class ReadOptions:
    """How to read a file. Whatever is left as None is guessed.

    Rows count from 1, empty ones included, as in a spreadsheet.

    Attributes
    ----------
    sheet : str
        The workbook's sheet, or the file in a zip archive.
    encoding : str
        Any text encoding that Python knows.
    separator : str
        One character, "tab" or "none".
    decimal : {".", ","}
        The decimal mark. The other one then separates thousands.
    date_order : {"day", "month", "year"}
        What comes first in a date such as 01/02/03.
    header_row : int
        The row of column names, or 0 if there is none.
    first_row, last_row : int
        The first and the last row of data.
    missing : tuple of str
        More values that mean missing in every column.
    column_missing : mapping of str to tuple of str
        The same, by column.
    kinds : mapping of str to str
        By column: "number", "category" or "date".
    first_year : int
        The earliest year that two digits can mean.
    totals : {"drop", "keep"}
        Whether rows of totals and subtotals are left out, as usual, or kept as data.
    """

    # fmt: off
    sheet: str | None = _declare(
        str, "Sheet", "The workbook's sheet, or the file in a zip archive.")
    encoding: str | None = _declare(
        str, "Encoding", "How the text was saved; any encoding that Python knows.",
        {"utf-8": "UTF-8", "utf-16": "UTF-16", "cp1252": "Western European", "cp1250": "Central European",
         "cp1251": "Cyrillic", "gb18030": "Chinese", "cp932": "Japanese", "cp949": "Korean"})
    separator: str | None = _declare(
        str, "Separator", "The character between the values of a row.",
        {",": "Comma", ";": "Semicolon", "\t": "Tab", "|": "Bar", " ": "Space", NO_SEPARATOR: "None"})
    decimal: str | None = _declare(
        str, "Decimal mark", "The mark before the fraction; the other one then separates thousands.",
        {".": "Point: 1,234.5", ",": "Comma: 1.234,5"})
    date_order: str | None = _declare(
        str, "Date order", "What comes first in a date such as 01/02/03.",
        {"day": "Day first", "month": "Month first", "year": "Year first"})
    header_row: int | None = _declare(
        int, "Header row", "The row that holds the column names; 0 if there is none.")
    first_row: int | None = _declare(int, "First row", "The first row of data.")
    last_row: int | None = _declare(int, "Last row", "The last row of data.")
    missing: tuple[str, ...] = _declare(
        tuple, "Missing codes", "More values that mean missing in every column, such as -200.")
    column_missing: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    kinds: Mapping[str, str] = field(default_factory=dict)
    first_year: int | None = _declare(
        int, "First year", "The earliest year that two digits can mean, such as 1925.")
    totals: str | None = _declare(
        str, "Totals", "Whether rows of totals and subtotals are left out, as usual, or kept as data.",
        {"drop": "Leave out", "keep": "Keep"})
    # fmt: on

    def __post_init__(self) -> None:
        separator = _SEPARATORS.get(str(self.separator).lower(), self.separator)
        vars(self).update(
            separator=separator,
            missing=_codes(self.missing),
            column_missing={str(name): _codes(codes) for name, codes in self.column_missing.items()},
            kinds={str(name): kind for name, kind in self.kinds.items()},
        )
        one_character = isinstance(separator, str) and len(separator) == 1 and separator.isascii()
        if separator not in (None, NO_SEPARATOR) and not (one_character and separator not in '"\r\n\0'):
            raise SettingError(f"separator must be one character, 'tab' or 'none', not {separator!r}.")
        for name in ("decimal", "date_order", "totals"):
            _check_choice(name, getattr(self, name), (None, *OPTIONS[name].choices))
        for name, kind in self.kinds.items():
            _check_choice(f"The kind of {name!r}", kind, KINDS)
        if self.first_year is not None and not (
            isinstance(self.first_year, int) and 100 <= self.first_year <= 9900
        ):
            raise SettingError(f"first_year must be a year from 100 to 9900, not {self.first_year!r}.")
        least = 0
        for name in ("header_row", "first_row", "last_row"):
            row = getattr(self, name)
            if row is not None and not (isinstance(row, int) and row >= least):
                raise SettingError(f"{name} must be a whole number of at least {least}, not {row!r}.")
            least = (row or 0) + 1 if name == "header_row" else row or least
        try:
            "".encode(self.encoding or "utf-8")
            vars(self).update(encoding=self.encoding and codecs.lookup(self.encoding).name)
        except LookupError as error:
            raise SettingError(f"There is no encoding named {self.encoding!r}.") from error

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "ReadOptions":
        """Return the options for these keywords. Raise a SettingError for an unknown one."""
        names = [each.name for each in fields(cls)]
        for name in given.keys() - set(names):
            near = get_close_matches(name, names, n=1, cutoff=0.4)
            hint = f"Did you mean {near[0]}?" if near else f"They are {', '.join(names)}."
            raise SettingError(f"The reader has no option named {name!r}. {hint}")
        return cls(**given)


OPTIONS: dict[str, Option] = {
    each.name: each.metadata["option"] for each in fields(ReadOptions) if each.metadata
}
_SEPARATORS = {name.lower(): mark for mark, name in OPTIONS["separator"].choices.items() if name != "None"}
_SEPARATORS["\\t"] = "\t"


def _codes(codes: Any) -> tuple[str, ...]:
    return tuple(str(code).strip() for code in ([codes] if isinstance(codes, str | int | float) else codes))


def _check_choice(name: str, value: Any, choices: tuple[Any, ...]) -> None:
    if value not in choices:
        raise SettingError(f"{name} must be {' or '.join(map(repr, filter(None, choices)))}, not {value!r}.")
