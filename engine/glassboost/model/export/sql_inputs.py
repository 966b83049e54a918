"""SQL that reads a column as text or as numbers, as a model's schema does."""

from collections.abc import Iterable

import numpy as np

from glassboost.data.column import Column
from glassboost.data.parsing.missing import ANYWHERE
from glassboost.data.parsing.numbers import missing_numbers
from glassboost.model.export.sql_text import case, fault, number, text

DIGITS = "'0123456789'"
SPACE = text("".join(filter(str.isspace, map(chr, range(0x3001)))))  # all that `str.strip` removes


def as_text(source: str) -> str:
    """Return a column as text, without the spaces around it."""
    return f"trim(CAST({source} AS TEXT), {SPACE})"


def is_text(source: str) -> str:
    """Return the condition that a value has a type of text."""
    return f"lower(substr(typeof({source}), 1, 4)) IN ('text', 'varc', 'enum')"


def is_among(value: str, words: Iterable[str]) -> str:
    """Return the condition that text is one of these words. DuckDB would turn a list into a join."""
    return f"instr({text('|'.join(('', *words, '')))}, '|' || {value} || '|') > 0"


def is_blank(trimmed: str, column: Column) -> str:
    """Return the condition that text stands for no number or date. DuckDB spells NaN as nan or -nan."""
    return is_among(f"coalesce({trimmed}, '')", (*ANYWHERE, "NA", "-nan", *column.missing))


def is_number(trimmed: str) -> str:
    """Return the condition that text is a plain number. SQLite would cast any other text to 0.

    JSON's grammar is the one that both databases can check. The 1 in front lets .5 and 007 pass.
    """
    return (
        f"(ltrim({trimmed}, '+-.') GLOB '[0-9]*' AND NOT {trimmed} GLOB '?[-+]*' "
        f"AND json_valid('1' || ltrim({trimmed}, '+-')))"
    )


def as_number(source: str, column: Column, otherwise: str = "") -> str:
    """Return a column as numbers. Other values are refused, unless `otherwise` is given for them."""
    trimmed = as_text(source)
    # Through text, a float would lose its last bits. DuckDB's NaN is above every number, so it is left out.
    is_native = f"lower(typeof({source})) IN ('real', 'integer', 'double', 'float', 'bigint', 'boolean')"
    is_readable = is_number(trimmed) + f" AND NOT {is_text(source)}" * (column.decimal == ",")
    results = {
        f"{is_native} AND NOT CAST({source} AS TEXT) GLOB '*nan'": f"CAST({source} AS DOUBLE)",
        is_blank(trimmed, column): "NULL",
        is_readable: f"CAST({trimmed} AS DOUBLE)",
    }
    return case("", results, otherwise or fault(f"{column.name} must hold numbers", source))


def without_codes(value: str, column: Column) -> str:
    """Return the number, or NULL for one of the column's codes for missing."""
    return case(value, dict.fromkeys(map(number, missing_numbers(column.missing).tolist()), "NULL"), value)


def as_exposure(value: str, name: str) -> str:
    """Return the log of an exposure, which is refused unless it is finite and above 0."""
    refusal = fault(f"{name} must be above 0", value)
    return case("", {f"{value} > 0 AND {value} < {number(np.inf)}": f"ln({value})"}, refusal)
