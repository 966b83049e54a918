"""The SQL for each operation of the formula language.

Numbers, truths (1 and 0), dates and durations are doubles, so no division is of integers. Missing is NULL.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from glassboost.data.formulas.expression import Expression, apply, constant
from glassboost.data.formulas.operations import CALENDAR_RANGE, DAY, shortened
from glassboost.model.export.sql_inputs import SPACE
from glassboost.model.export.sql_letters import may_differ_in_case
from glassboost.model.export.sql_text import case, fault, number, text

_EXPONENTS = ("[eE][0-9]", "[eE][-+0-9][0-9]", "[eE][-+][0-9][0-9]")


def constant_sql(value: Any, type: str = "") -> str:
    """Return a constant: a number, text, or None for a missing value of this type."""
    if value is None:
        return f"CAST(NULL AS {'TEXT' if type == 'text' else 'DOUBLE'})"
    return text(value) if isinstance(value, str) else number(value)


def finite(value: str) -> str:
    """Return a number, or NULL for an infinity or NaN. DuckDB's NaN is above infinity."""
    return _when(f"abs({value}) < {number(np.inf)}", value)


def _double(value: str) -> str:
    return f"CAST({value} AS DOUBLE)"


def _when(condition: str, value: str) -> str:
    return f"CASE WHEN {condition} THEN {value} END"


def _logarithm(base: int, value: str) -> str:
    """Return a logarithm that is whole at each power of its base. SQLite's can fall just short."""
    found = f"log{base}({value})"
    is_power = f"pow({base}e0, round({found})) = {value}"
    return case("", {f"{value} <= 0": "NULL", is_power: f"round({found})"}, found)


def _to_number(trimmed: str) -> str:
    """Return the number that text spells as `PLAIN_NUMBER` has it, or NULL."""
    exponent = f"ltrim({trimmed}, '+-.0123456789')"
    digits = f"substr({trimmed}, 1, length({trimmed}) - length({exponent}))"
    has_exponent = " OR ".join(f"{exponent} GLOB '{each}'" for each in ("", *_EXPONENTS))
    has_digits = f"{digits} GLOB '*[0-9]*' AND NOT {digits} GLOB '?*[-+]*' AND NOT {digits} GLOB '*.*.*'"
    return _when(f"({has_exponent}) AND {has_digits}", _double(trimmed))


def to_text(value: str, subject: str) -> str:
    """Return a number in 15 digits. SQLite may round the last one wrongly, so it stops if that is close."""
    written = f"printf('%.15g', {value})"
    is_rounded = f"typeof({value}) = 'real' AND abs({_double(written)} / {value} - 1) > 3e-16"
    refusal = fault(f"In SQLite, {subject} can write a number of at most 15 digits", value, "TEXT")
    return case("", {f"{value} IS NULL": "NULL", f"{value} = 0": "'0'", is_rounded: refusal}, written)


def equal_texts(left: str, right: str, subject: str) -> str:
    """Return whether two texts in lower case are equal, where neither is a constant."""
    message = f"In SQLite, {subject} can compare two columns only if their capitals are A to Z"
    refusal = fault(message, f"{left} || ' and ' || {right}")
    results = {f"{left} = {right}": "1e0", may_differ_in_case(left, right): refusal}
    return case("", results, _double(f"{left} = {right}"))


def _from_march(date: Expression) -> tuple[Expression, Expression]:
    """Return a date's year and its day of that year, for years that start on day 0, the first of March."""
    quarter_days = date // DAY * 4 + 2_877_875
    of_century = quarter_days % 146_097 // 4 * 4 + 3
    return quarter_days // 146_097 * 100 + of_century // 1461, of_century % 1461 // 4


def _months(date: Expression) -> Expression:
    year, day = _from_march(date)
    return (year - 1970) * 12 + (day * 5 + 2) // 153 + 2


def _day(date: Expression) -> Expression:
    return (_from_march(date)[1] * 5 + 2) % 153 // 5 + 1


# Operations that are written as others, since the two databases share no function for them
REWRITTEN: dict[str, Callable[[Expression], Expression]] = {
    "months": _months,
    "day": _day,
    "shorten": shortened,
}

# Each takes its operands as SQL, and then its parameters as they are. The result needs no brackets.
SPELLINGS: dict[str, Callable[..., str]] = {
    "add": "({} + {})".format,
    "subtract": "({} - {})".format,
    "multiply": "({} * {})".format,
    "divide": "({} / nullif({}, 0))".format,
    "power": "pow({}, {})".format,
    "abs": "abs({})".format,
    "sign": lambda value: _double(f"sign({value})"),
    "floor": "floor({})".format,
    "sqrt": lambda value: _when(f"{value} >= 0", f"sqrt({value})"),
    "exp": "exp({})".format,
    "ln": lambda value: _when(f"{value} > 0", f"ln({value})"),
    "log10": lambda value: _logarithm(10, value),
    "log2": lambda value: _logarithm(2, value),
    "min": "CASE WHEN {0} <= {1} THEN {0} WHEN {0} > {1} THEN {1} END".format,
    "max": "CASE WHEN {0} >= {1} THEN {0} WHEN {0} < {1} THEN {1} END".format,
    "less": lambda left, right: _double(f"{left} < {right}"),
    "equal": lambda left, right: _double(f"{left} = {right}"),
    "among": lambda value, *members: _double(f"{value} IN ({', '.join(map(constant_sql, members))})"),
    "and": lambda left, right: _double(f"{left} = 1 AND {right} = 1"),
    "or": lambda left, right: _double(f"{left} = 1 OR {right} = 1"),
    "not": "(1e0 - {})".format,
    "if": "CASE {} WHEN 1 THEN {} WHEN 0 THEN {} END".format,
    "coalesce": "coalesce({}, {})".format,
    "is_missing": lambda value: _double(f"{value} IS NULL"),
    "within_calendar": lambda date: _when(
        f"{date} BETWEEN {' AND '.join(map(number, CALENDAR_RANGE))}", date
    ),
    "lower": "lower({})".format,  # `sql_letters` has the rest of these two
    "upper": "upper({})".format,
    "trim": lambda value: f"trim({value}, {SPACE})",
    "length": lambda value: _double(f"length({value})"),
    "substring": "substr({}, {}, {})".format,
    "right": "substr({}, -{})".format,
    "before": lambda value, mark: f"substr({value}, 1, nullif(instr({value}, {text(mark)}), 0) - 1)",
    "after": lambda value, mark: f"substr({value}, nullif(instr({value}, {text(mark)}), 0) + {len(mark)})",
    "contains": lambda value, part: _double(f"instr({value}, {text(part)}) > 0"),
    # SQLite's LIKE overlooks case and DuckDB's does not, but both sides are in lower case already.
    "like": lambda value, pattern: _double(f"{value} LIKE {text(pattern)}"),
    "concat": "({} || {})".format,
    "replace": lambda value, old, new: f"replace({value}, {text(old)}, {text(new)})" if old else value,
    "to_text": to_text,
    "to_number": _to_number,
}
# An infinity or NaN in one of these operands gives another, so a run of them needs `finite` only at its end.
PASS_INFINITY = {
    "add": (0, 1),
    "subtract": (0, 1),
    "multiply": (0, 1),
    "divide": (0,),
    "abs": (0,),
    "floor": (0,),
}
MAY_OVERFLOW = {*PASS_INFINITY, "power", "exp", "to_number"}


def in_microseconds(seconds: Expression, low: float, high: float) -> Expression:
    """Return a date or duration as `as_series` keeps it: missing out of range, else rounded half to even."""
    exact = seconds * 1e6
    below = apply("floor", exact)
    is_up = apply("if", apply("equal", exact - below, 0.5), below % 2, apply("less", 0.5, exact - below))
    is_outside = apply("or", apply("less", seconds, low), apply("less", high, seconds))
    return apply("if", is_outside, constant(None), (below + is_up) / 1e6)
