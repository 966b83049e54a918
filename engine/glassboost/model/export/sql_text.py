"""Names, text and numbers, spelled so that SQLite and DuckDB both read them exactly."""

import json
import math
from typing import Any

from glassboost.data.names import label, listed
from glassboost.errors import ExportError


def name(given: str) -> str:
    """Return a quoted identifier."""
    if not given or "\0" in given or "\r" in given:
        raise ExportError(
            f"SQL cannot name {listed([given])}: it is empty, or has a NUL or a carriage return."
        )
    return '"' + given.replace('"', '""') + '"'


def text(value: str) -> str:
    """Return a string literal."""
    if "\0" in value:
        raise ExportError(f"SQL cannot hold the value {listed([value])}, as it has a NUL character.")
    if "\r" in value:  # editors change line ends, and the two databases share no function for a character
        return f"({text(json.dumps(value))} ->> '$')"
    return "'" + value.replace("'", "''") + "'"


def number(value: float) -> str:
    """Return a float as a literal that both databases read exactly.

    Without an exponent, DuckDB would take it for a decimal. With fewer digits, SQLite can miss the last bit.
    """
    if math.isinf(value):
        return f"({'-' * (value < 0)}1e308 * 10)"
    if value and not 1e-25 < abs(value) < 1e25:  # out here SQLite misses it anyway
        fraction, exponent = math.frexp(value)
        return f"({number(fraction * 2)} * pow(2e0, {exponent - 1}))"
    digits = f"{value:.17g}"
    return digits if "e" in digits else digits + "e0"


def literal(value: Any) -> str:
    """Return a class as a literal of its own type."""
    if isinstance(value, bool | int):
        return str(value).upper()
    return (
        number(value) if isinstance(value, float) else text(value if isinstance(value, str) else label(value))
    )


def case(subject: str, results: dict[str, str], otherwise: str) -> str:
    """Return a CASE expression. The keys of `results` are values of `subject`, or else conditions."""
    whens = " ".join(f"WHEN {key} THEN {result}" for key, result in results.items())
    return f"CASE {subject + ' ' * bool(subject)}{whens} ELSE {otherwise} END" if results else otherwise


def fault(message: str, value: str, as_type: str = "DOUBLE") -> str:
    """Return an expression that stops the query with a message that quotes `value`.

    SQLite has no function for that, but both databases quote a bad JSON path in their error.
    """
    path = f"{text(f'$ {message}, not ')} || coalesce(CAST({value} AS TEXT), 'NULL')"
    return f"CAST(json_extract('{{}}', {path}) AS {as_type})"
