"""Formulas on a single row, in plain Python. A call to NumPy or Arrow costs more than its operation.

A value is a float, with NaN for missing, or a str, with None for missing. The results are exactly those of
`OPERATIONS`, which computes whatever has no quicker form here.
"""

import math
from collections.abc import Callable, Mapping
from datetime import date
from functools import partial
from operator import itemgetter
from typing import Any

import numpy as np

from glassboost.data.column import Column
from glassboost.data.formulas.expression import Expression
from glassboost.data.formulas.operations import CALENDAR_RANGE, DAY, LONGEST_TEXT, OPERATIONS, TEXT, shortened
from glassboost.data.formulas.sources import SourceColumn, as_encoded
from glassboost.extras import pa

Value = float | str | None
NAN, INF = math.nan, math.inf
_FIRST_SECOND, _LAST_SECOND = CALENDAR_RANGE
_EPOCH = date(1970, 1, 1).toordinal()


def compile_for_row(expression: Expression) -> Callable[[Mapping[str, Value]], Any]:
    """Return a function from one row's values, by column name, to the expression's value."""
    if expression.operation == "column":
        return itemgetter(expression.parameters[0])
    if expression.is_constant:
        value = expression.evaluate({}, 1).tolist()[0]
        return lambda _: value
    name, parameters = expression.operation, expression.parameters
    operation = ROW_OPERATIONS.get(name) or partial(on_arrays, name, len(expression.operands))
    match [compile_for_row(each) for each in expression.operands]:
        case [only] if not parameters:
            return lambda row: operation(only(row))
        case [left, right] if not parameters:
            return lambda row: operation(left(row), right(row))
        case [only]:
            return lambda row: operation(only(row), *parameters)
        case operands:
            return lambda row: operation(*[each(row) for each in operands], *parameters)


def source_reader(source: SourceColumn) -> Callable[[float], float]:
    """Return `source.from_encoded` for one number."""
    if source.type != "truth":
        return lambda number: number if -INF < number < INF else NAN
    truths = source.from_encoded(np.arange(len(source.column.categories))).tolist()
    return lambda code: truths[int(code)] if code >= 0 else NAN


def formula_encoder(column: Column, type: str) -> Callable[[Any], np.ndarray]:
    """Return `as_encoded` for one value of a formula."""

    def encode(value: Value) -> np.ndarray:
        return as_encoded(column, type, _as_array(value))

    if type == "truth":
        no, yes, missing = map(encode, (0.0, 1.0, NAN))
        return lambda truth: yes if truth == 1 else no if truth == 0 else missing
    if type == "text":
        codes = column.index.codes if column.kind == "category" else {}
        return lambda text: (
            np.array([codes[text or ""]], np.float32) if (text or "") in codes else encode(text)
        )
    if type == "number" == column.kind:
        return lambda number: np.array([number])
    # Whole seconds within three centuries come through a column of microseconds unchanged.
    return lambda seconds: encode(seconds) if seconds % 1 > 0 or abs(seconds) > 9e9 else np.array([seconds])


def on_arrays(name: str, operands: int, *arguments: Any) -> Any:
    """Return the result of one of `OPERATIONS`. Its parameters follow that many operands."""
    with np.errstate(all="ignore"):
        return OPERATIONS[name](*map(_as_array, arguments[:operands]), *arguments[operands:]).tolist()[0]


def _as_array(value: Value) -> Any:
    return np.array([value]) if isinstance(value, float) else pa.array([value], TEXT)


def _is_missing(value: Value) -> bool:
    return value is None or value != value


def _choose(test: float, yes: Value, no: Value) -> Value:
    return yes if test == 1 else no if test == 0 else NAN if isinstance(yes, float) else None


def _logarithm(function: np.ufunc) -> Callable[[float], float]:
    """Return NumPy's own logarithm for one number, since that of `math` may differ in the last bit."""
    return lambda x: float(function(x)) if x > 0 else NAN


def _calendar(name: str, part: Callable[[date], int]) -> Callable[[float], float]:
    def compute(seconds: float) -> Any:
        if not _FIRST_SECOND <= seconds <= _LAST_SECOND:
            return on_arrays(name, 1, seconds)
        return float(part(date.fromordinal(_EPOCH + math.floor(seconds / DAY))))

    return compute


def _ascii_only(name: str, method: Callable[[str], str]) -> Callable[[str | None], Any]:
    """Return a text operation that leaves other letters and spaces to Arrow, whose rules for them differ."""
    return lambda text: (
        text and (method(text) if text.isascii() and text.isprintable() else on_arrays(name, 1, text))
    )


def _concat(left: str | None, right: str | None) -> Any:
    if left is None or right is None:
        return None
    return left + right if len(left + right) < LONGEST_TEXT // 4 else on_arrays("concat", 2, left, right)


ROW_OPERATIONS: dict[str, Callable[..., Any]] = {
    "add": lambda a, b: result if -INF < (result := a + b) < INF else NAN,
    "subtract": lambda a, b: result if -INF < (result := a - b) < INF else NAN,
    "multiply": lambda a, b: result if -INF < (result := a * b) < INF else NAN,
    "divide": lambda a, b: result if b and -INF < (result := a / b) < INF else NAN,
    "abs": abs,
    "sign": lambda x: 1.0 if x > 0 else -1.0 if x < 0 else abs(x),
    "floor": lambda x: x // 1,
    "sqrt": lambda x: math.sqrt(x) if x >= 0 else NAN,
    "exp": lambda x: float(np.exp(x)) if abs(x) < 700 else on_arrays("exp", 1, x),
    "ln": _logarithm(np.log),
    "log10": _logarithm(np.log10),
    "log2": _logarithm(np.log2),
    "shorten": shortened,
    "min": lambda a, b: a if a <= b else b if b < a else NAN,
    "max": lambda a, b: a if a >= b else b if b > a else NAN,
    "less": lambda a, b: 1.0 if a < b else 0.0 if a >= b else NAN,
    "equal": lambda a, b: NAN if a is None or b is None or a != a or b != b else float(a == b),
    "among": lambda value, *members: NAN if _is_missing(value) else float(value in members),
    "and": lambda a, b: 0.0 if a == 0 or b == 0 else a * b,
    "or": lambda a, b: 1.0 if a == 1 or b == 1 else a + b,
    "not": lambda test: 1 - test,
    "if": _choose,
    "coalesce": lambda first, second: second if _is_missing(first) else first,
    "is_missing": lambda value: float(_is_missing(value)),
    "within_calendar": lambda seconds: seconds if _FIRST_SECOND <= seconds <= _LAST_SECOND else NAN,
    "months": _calendar("months", lambda day: (day.year - 1970) * 12 + day.month - 1),
    "day": _calendar("day", lambda day: day.day),
    "lower": _ascii_only("lower", str.lower),
    "upper": _ascii_only("upper", str.upper),
    "trim": _ascii_only("trim", str.strip),
    "length": lambda text: NAN if text is None else float(len(text)),
    "substring": lambda text, start, count: text and text[start - 1 : start - 1 + count],
    "right": lambda text, count: text and text[-count:],
    "before": lambda text, mark: None if text is None or mark not in text else text[: text.index(mark)],
    "after": lambda text, mark: (
        None if text is None or mark not in text else text[text.index(mark) + len(mark) :]
    ),
    "contains": lambda text, part: NAN if text is None else float(part in text),
    "concat": _concat,
}
