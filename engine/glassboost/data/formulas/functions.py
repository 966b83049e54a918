"""Every function and operator of the formula language: the types that it takes, and its definition."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import partial, reduce

from glassboost.data.formulas.expression import Expression, apply, constant
from glassboost.data.formulas.operations import DAY, LONGEST_TEXT
from glassboost.errors import DataError

ANY = "any"  # in a signature, every parameter of this type must have the same type, whichever that is
ORDERED = "ordered"  # like ANY, but not text
SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": DAY}
_MONTHS = {"month": 1, "quarter": 3, "year": 12}
_MOST_DIGITS = 15
# 2.675 is stored as 2.67499…, and a spreadsheet still rounds it to 2.68.
_NUDGE = 1 + 2**-50


@dataclass(frozen=True)
class Signature:
    """One way to call a function. If `repeats`, the last parameter may be given any number of times."""

    parameters: tuple[str, ...]
    result: str
    define: Callable[..., Expression]  # raises a DataError if an argument has a value that it cannot have
    repeats: bool = False


FUNCTIONS: dict[str, list[Signature]] = {}  # by each of a function's names, without underscores


def _define(names: str, signature: str, define: Callable[..., Expression]) -> None:
    """Add a way to call a function. A call takes the first signature that its arguments suit."""
    parameters, result = signature.split(" -> ")
    types, repeats = tuple(parameters.removesuffix("...").split()), parameters.endswith("...")
    for name in names.replace("_", "").split():
        FUNCTIONS.setdefault(name, []).append(Signature(types, result, define, repeats))


def _operation(name: str) -> Callable[..., Expression]:
    return partial(apply, name)


def _chained(name: str) -> Callable[..., Expression]:
    return lambda *operands: reduce(_operation(name), operands)


def _fixed_text(argument: Expression) -> str:
    if not argument.is_constant or argument.value is None:
        raise DataError("The text to look for, or the unit, must be written out in quotes.")
    return argument.value


def _fixed_whole(argument: Expression, least: int, most: int) -> int:
    value = argument.value if argument.is_constant else None
    if value is None or value != int(value) or not least <= value <= most:
        raise DataError(f"It needs a whole number from {least:,} to {most:,}, written out.")
    return int(value)


# Numbers


def _round(value: Expression, digits: Expression | None = None) -> Expression:
    """Return the value rounded as in a spreadsheet, with halves going away from zero."""
    places = 0 if digits is None else _fixed_whole(digits, -_MOST_DIGITS, _MOST_DIGITS)
    scale, size = 10.0 ** abs(places), apply("abs", value)
    scaled = size * scale if places >= 0 else size / scale
    whole = apply("floor", apply("min", scaled * _NUDGE, scaled + 0.01) + 0.5)
    return apply("sign", value) * (whole / scale if places >= 0 else whole * scale)


def _date(seconds: Expression) -> Expression:
    return apply("within_calendar", seconds)


_define("+", "number -> number", lambda value: value)
_define("+", "number number -> number", operator.add)
_define("+", "date duration -> date", lambda date, duration: _date(date + duration))
_define("+", "date number -> date", lambda date, days: _date(date + days * DAY))
_define("+", "number date -> date", lambda days, date: _date(date + days * DAY))
_define("+", "duration duration -> duration", operator.add)
_define("-", "number -> number", lambda value: value * -1)
_define("-", "number number -> number", operator.sub)
_define("-", "date date -> number", lambda end, start: (end - start) / DAY)
_define("-", "date duration -> date", lambda date, duration: _date(date - duration))
_define("-", "date number -> date", lambda date, days: _date(date - days * DAY))
_define("-", "duration duration -> duration", operator.sub)
_define("*", "number number -> number", operator.mul)
_define("*", "duration number -> duration", operator.mul)
_define("*", "number duration -> duration", operator.mul)
_define("/", "number number -> number", operator.truediv)
_define("/", "duration number -> duration", operator.truediv)
_define("/", "duration duration -> number", operator.truediv)
_define("% mod", "number number -> number", operator.mod)
_define("^ power pow", "number number -> number", _operation("power"))
for _name in ("abs", "sign", "floor", "sqrt", "exp", "ln", "log10", "log2"):
    _define(_name, "number -> number", _operation(_name))
_define("log", "number -> number", _operation("ln"))
_define("ceil ceiling", "number -> number", lambda value: constant(0.0) - apply("floor", value * -1))
_define("round", "number -> number", _round)
_define("round", "number number -> number", _round)
_define("min least", "ordered ordered... -> ordered", _chained("min"))
_define("max greatest", "ordered ordered... -> ordered", _chained("max"))


# Conditions


def _comparable(value: Expression) -> Expression:
    """Return text in lower case, since comparisons overlook letter case. A column has no spaces around it."""
    if value.type != "text":
        return value
    return apply("lower", apply("trim", value) if value.is_constant else value)


def _is_blank(value: Expression) -> bool:
    return value.is_constant and _comparable(value).value in (None, "")


def _equal(left: Expression, right: Expression) -> Expression:
    """Return the test of equality. Against null or '', which nothing equals, it tests for missing."""
    if _is_blank(left) or _is_blank(right):
        return apply("is_missing", right if _is_blank(left) else left)
    return apply("equal", _comparable(left), _comparable(right))


def _among(value: Expression, *members: Expression) -> Expression:
    listed = [_comparable(each).value for each in members if each.is_constant and not _is_blank(each)]
    tests = [_equal(value, each) for each in members if not each.is_constant or _is_blank(each)]
    tests += [apply("among", _comparable(value), parameters=tuple(listed))] if listed else []
    return reduce(_operation("or"), tests)


def _if(test: Expression, yes: Expression, no: Expression | None = None) -> Expression:
    return apply("if", test, yes, no or constant(None, yes.type))


def _null_if(value: Expression, other: Expression) -> Expression:
    return _if(apply("coalesce", _equal(value, other), 0), constant(None, value.type), value)


_define("<", "ordered ordered -> truth", _operation("less"))
_define(">", "ordered ordered -> truth", lambda left, right: apply("less", right, left))
_define("<=", "ordered ordered -> truth", lambda left, right: apply("not", apply("less", right, left)))
_define(">=", "ordered ordered -> truth", lambda left, right: apply("not", apply("less", left, right)))
_define("=", "any any -> truth", _equal)
_define("!=", "any any -> truth", lambda left, right: apply("not", _equal(left, right)))
_define("in", "any any... -> truth", _among)
_define("and", "truth truth... -> truth", _chained("and"))
_define("or", "truth truth... -> truth", _chained("or"))
_define("not", "truth -> truth", _operation("not"))
_define("if iif", "truth any any -> any", _if)
_define("if iif", "truth any -> any", _if)
_define("coalesce ifnull iferror", "any any... -> any", _chained("coalesce"))
_define("nullif", "any any -> any", _null_if)
_define("is_missing isnull isblank isna", "any -> truth", _operation("is_missing"))


# Dates


def _periods(date: Expression, unit: str) -> Expression:
    """Return the number of the year, month, day or other period that a date lies in."""
    if unit == "week":  # weeks start on Monday, and 1970 started on a Thursday
        return (date // DAY + 3) // 7
    return apply("months", date) // _MONTHS[unit] if unit in _MONTHS else date // SECONDS[unit]


def _date_difference(unit: Expression, start: Expression, end: Expression) -> Expression:
    units = [*_MONTHS, "week", *SECONDS]
    if (name := _fixed_text(unit).lower().removesuffix("s")) not in units:
        raise DataError(f"The unit must be one of {', '.join(units)}.")
    return _periods(end, name) - _periods(start, name)


def _complete_periods(start: Expression, end: Expression, unit: Expression) -> Expression:
    """Return the whole years, months or days from one date to a later one, and missing to an earlier one."""
    if (name := _fixed_text(unit).lower()) not in ("y", "m", "d"):
        raise DataError("The unit must be 'Y', 'M' or 'D'.")
    count = _periods(end, "day") - _periods(start, "day")
    if name != "d":
        is_short = apply("less", apply("day", end), apply("day", start))
        count = (apply("months", end) - apply("months", start) - is_short) // (12 if name == "y" else 1)
    return _if(apply("less", count, 0), constant(None), count)


def _fixed_date(*parts: Expression) -> Expression:
    year, month, day = (_fixed_whole(part, 1, 9999) for part in parts)
    try:
        return constant((datetime(year, month, day) - datetime(1970, 1, 1)).total_seconds())
    except ValueError:
        raise DataError("There is no such date.") from None


def _duration_in(seconds: int, duration: Expression) -> Expression:
    return duration / seconds


def _time_between(seconds: int, end: Expression, start: Expression) -> Expression:
    return (end - start) / seconds


_define("year", "date -> number", lambda date: _periods(date, "year") + 1970)
_define("quarter", "date -> number", lambda date: _periods(date, "quarter") % 4 + 1)
_define("month", "date -> number", lambda date: _periods(date, "month") % 12 + 1)
_define("day", "date -> number", _operation("day"))
_define("weekday", "date -> number", lambda date: (_periods(date, "day") + 3) % 7 + 1)
for _type in ("date", "duration"):  # a time of day is a duration
    _define("hour", f"{_type} -> number", lambda time: _periods(time, "hour") % 24)
    _define("minute", f"{_type} -> number", lambda time: _periods(time, "minute") % 60)
_define("date", "date -> date", lambda date: date // DAY * DAY)
_define("date", "number number number -> date", _fixed_date)
_define("timestamp", "date -> date", lambda date: date)
_define("datediff", "text date date -> number", _date_difference)
_define("datediff", "date date -> number", lambda end, start: _periods(end, "day") - _periods(start, "day"))
_define("datedif", "date date text -> number", _complete_periods)
for _name, _seconds in SECONDS.items():
    _define(f"{_name}s", "duration -> number", partial(_duration_in, _seconds))
    _define(f"{_name}s", "date date -> number", partial(_time_between, _seconds))


# Text


def _substring(text: Expression, start: Expression, count: Expression | None = None) -> Expression:
    length = LONGEST_TEXT if count is None else _fixed_whole(count, 1, LONGEST_TEXT)
    return apply("substring", text, parameters=(_fixed_whole(start, 1, LONGEST_TEXT), length))


def _right(text: Expression, count: Expression) -> Expression:
    return apply("right", text, parameters=(_fixed_whole(count, 1, LONGEST_TEXT),))


def _with_fixed_text(operation: str, text: Expression, *fixed: Expression) -> Expression:
    return apply(operation, text, parameters=tuple(map(_fixed_text, fixed)))


def _search(operation: str, text: Expression, wanted: Expression) -> Expression:
    return _with_fixed_text(operation, apply("lower", text), apply("lower", wanted))


def _is_at_end(
    end: Callable[[Expression, Expression], Expression], text: Expression, part: Expression
) -> Expression:
    count = constant(float(max(len(_fixed_text(part)), 1)))
    return apply("equal", apply("lower", end(text, count)), apply("lower", part))


def _left(text: Expression, count: Expression) -> Expression:
    return _substring(text, constant(1.0), count)


_define("& concat concatenate", "text text... -> text", _chained("concat"))
for _name in ("lower", "upper", "trim"):
    _define(_name, "text -> text", _operation(_name))
_define("length len", "text -> number", _operation("length"))
_define("left", "text number -> text", _left)
_define("right", "text number -> text", _right)
_define("mid substr substring", "text number number -> text", _substring)
_define("mid substr substring", "text number -> text", _substring)
_define("text_before", "text text -> text", partial(_with_fixed_text, "before"))
_define("text_after", "text text -> text", partial(_with_fixed_text, "after"))
_define("replace substitute", "text text text -> text", partial(_with_fixed_text, "replace"))
_define("contains", "text text -> truth", partial(_search, "contains"))
_define("like", "text text -> truth", partial(_search, "like"))
_define("starts_with", "text text -> truth", partial(_is_at_end, _left))
_define("ends_with", "text text -> truth", partial(_is_at_end, _right))
_define("text", "text -> text", lambda text: text)
_define("number value", "number -> number", lambda value: value)
_define("number value", "text -> number", _operation("to_number"))
