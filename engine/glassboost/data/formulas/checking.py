"""Turns a formula's tree into an expression, by finding its columns and checking its types."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from difflib import get_close_matches

from glassboost.data.categories import is_plain_number
from glassboost.data.formulas.expression import Expression, apply, constant
from glassboost.data.formulas.functions import ANY, FUNCTIONS, ORDERED, Signature
from glassboost.data.formulas.syntax import MOST_CHARACTERS, MOST_NESTED, TOO_DEEP, Syntax, spell_name
from glassboost.data.formulas.usage import FUNCTION_HELP
from glassboost.data.names import listed, match
from glassboost.data.values import TRUTHS
from glassboost.errors import DataError

NOUNS = {
    "number": "a number",
    "truth": "a condition",
    "date": "a date",
    "duration": "a duration",
    "text": "text",
    "missing": "null",
}
_CLOCK = re.compile(r"(\d{1,9}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?", re.ASCII).fullmatch
_OTHER_ROWS = "A formula reads one row at a time. To add up columns, write a + b + c."
_CHANGING = "Its value would change from one scoring to the next. Use a column, or a date such as 2024-01-31."
_ABSENT = dict.fromkeys(["sum", "avg", "average", "mean", "median", "count", "lag", "rank"], _OTHER_ROWS)
_ABSENT |= dict.fromkeys(["today", "now", "getdate", "rand", "random"], _CHANGING)


def find_names(tree: Syntax, columns: Sequence[str]) -> dict[Syntax, str]:
    """Return the column that each name in a formula stands for, in the order in which they are written.

    Double quotes hold a column, as in SQL, if there is one of that very name. Otherwise they hold text, as in
    a spreadsheet.
    """
    parts, known = list(tree.parts()), set(columns)
    names = [part for part in parts if part.form == "name" or (part.form == "quoted" and part.value in known)]
    places = match([part.value for part in names], columns)
    for part, place in zip(names, places, strict=True):
        if place < 0:
            near = get_close_matches(part.value, columns, n=1)
            hint = f"Did you mean {near[0]!r}?" if near else "Text goes in quotes."
            raise part.error(f"There is no column named {listed([part.value])}. {hint}")
    if not names:
        raise tree.error(
            f"It reads no column, so every row would be the same.{_quoted_advice([tree, *parts])}"
        )
    return {part: columns[place] for part, place in zip(names, places, strict=True)}


def check(part: Syntax, names: Mapping[Syntax, str], type_of: Callable[[str], str]) -> Expression:
    """Return the expression for a formula's tree. `names` is from `find_names`."""
    if part in names:
        return Expression("column", type_of(names[part]), parameters=(names[part],))
    if part.form != "call":
        return constant(part.value, "text" if part.form == "quoted" else part.form)
    if (signatures := FUNCTIONS.get(part.value.replace("_", ""))) is None:
        near = get_close_matches(part.value, FUNCTION_HELP, n=1)
        hint = f"Did you mean {near[0]}?" if near else "A column's name with brackets goes in [ ]."
        raise part.error(
            f"There is no function named {listed([part.value])}. {_ABSENT.get(part.value, hint)}"
        )
    arguments = [check(each, names, type_of) for each in part.arguments]
    for written, argument in zip(part.arguments[1:], arguments[1:], strict=True):
        if written.form == "quoted" and argument.type == "text" and not argument.is_constant:
            column = spell_name(written.value).removeprefix("[").removesuffix("]")
            raise written.error(f"This could be a column or text. Write [{column}], or use single quotes.")
    if (
        all(each.is_constant for each in arguments)
        and part.arguments[1:]
        and part.arguments[0].form == "quoted"
    ):
        raise part.arguments[0].error(f"There is no column named {listed([part.arguments[0].value])}.")
    for signature in signatures:
        if fitted := _fitted(signature, arguments):
            return _called(part, signature, *fitted)
    raise part.error(_mismatch(part, signatures, arguments))


def _called(part: Syntax, signature: Signature, arguments: list[Expression], result: str) -> Expression:
    try:
        expression = signature.define(*arguments)
    except DataError as error:
        raise part.error(str(error)) from None
    if expression.depth > MOST_NESTED or expression.size > MOST_CHARACTERS:
        raise part.error(TOO_DEEP)
    return expression.as_type(result)


def _parameters(signature: Signature, count: int) -> tuple[str, ...] | None:
    """Return the type that each of so many arguments must have, or None if their number is wrong."""
    more = count - len(signature.parameters)
    if more == 0 or (more > 0 and signature.repeats):
        return signature.parameters + signature.parameters[-1:] * more
    return None


def _fitted(signature: Signature, arguments: list[Expression]) -> tuple[list[Expression], str] | None:
    """Return the arguments in the signature's types, and the result's type; or None if they do not suit."""
    if (parameters := _parameters(signature, len(arguments))) is None:
        return None
    alike = [each for each, type in zip(arguments, parameters, strict=True) if type in (ANY, ORDERED)]
    # A constant takes on the type of a column, as '2024-01-31' does beside a date.
    by_priority = sorted(alike, key=lambda each: each.is_constant)
    for common in dict.fromkeys([each.type for each in by_priority if each.type != "missing"] or ["number"]):
        if common == "text" and ORDERED in parameters:
            continue
        converted = [
            _alike(each, common) if type in (ANY, ORDERED) else converted_to(each, type)
            for each, type in zip(arguments, parameters, strict=True)
        ]
        if len(fitted := list(filter(None, converted))) == len(arguments):
            return fitted, common if signature.result in (ANY, ORDERED) else signature.result
    return None


def converted_to(value: Expression, type: str) -> Expression | None:
    """Return a value as a function's argument of this type, or None if it cannot be one."""
    if (value.type, type) == ("number", "truth"):
        return apply("not", apply("equal", value, 0)).as_type(type)
    if (value.type, type) == ("number", "text"):
        return apply("to_text", value)
    if (value.type, type) == ("truth", "text"):
        return apply("if", value, constant("True", type), constant("False", type))
    return _alike(value, type)


def _alike(value: Expression, type: str) -> Expression | None:
    """Return a value in the type of those that it is compared or mixed with, or None if it has another."""
    if value.type == type or (value.type, type) == ("truth", "number"):
        return value.as_type(type)
    if not value.is_constant:
        return None
    if value.value in (None, "") or (value.value == 0 and type == "duration"):
        return constant(None if value.value == "" else value.value, type)
    if (value.type, type) == ("number", "text"):
        return apply("to_text", value)
    number = _read(value.value.strip(), type) if value.type == "text" else None
    return None if number is None else constant(number, type)


def _read(text: str, type: str) -> float | None:
    """Return what text in quotes means as a value of another type, if it means one."""
    if type == "truth" and text.lower() in TRUTHS:
        return float(TRUTHS[text.lower()])
    if type == "number" and is_plain_number(text) and abs(float(text)) < float("inf"):
        return float(text)
    if type == "duration" and (clock := _CLOCK(text)):
        return int(clock[1]) * 3600 + int(clock[2]) * 60 + float(clock[3] or 0)
    if type == "date" and text[4:5] == "-":
        with suppress(ValueError, TypeError):  # the second is for a time with an offset from UTC
            return (datetime.fromisoformat(text) - datetime(1970, 1, 1)).total_seconds()
    return None


def _mismatch(part: Syntax, signatures: list[Signature], arguments: list[Expression]) -> str:
    """Return why no signature suits the arguments, with advice."""
    usages = [
        usage for name, (usage, _) in FUNCTION_HELP.items() if FUNCTIONS[name.replace("_", "")] == signatures
    ]
    usage = f" Write {usages[0]}." if usages and part.value[0].isalpha() else ""
    if not any(_parameters(each, len(arguments)) for each in signatures):
        return f"{part.value} cannot take {len(arguments)} argument{'s' * (len(arguments) != 1)}.{usage}"
    types = [each.type for each in arguments]
    wanted = {type for each in signatures for type in each.parameters}
    if "duration" in types:
        usage = " For a duration as a number, write hours(x) or seconds(x). To compare one, write '1:30:00'."
    elif any(each.is_constant for each in arguments) and ("date" in types or (wanted == {"date"})):
        usage = " Write a date as 2024-01-31."
    elif ORDERED in wanted and set(types) == {"text"}:
        usage = " Text has no order, so list the values: x in ('a', 'b')."
    nouns = " and ".join(NOUNS[type] for type in (types if len(types) < 4 else dict.fromkeys(types)))
    return f"{listed([part.value])} cannot take {nouns}.{usage}{_quoted_advice(part.arguments)}"


def _quoted_advice(parts: Sequence[Syntax]) -> str:
    has_quotes = any(part.form == "quoted" for part in parts)
    return " Double quotes hold text, unless a column has exactly that name." * has_quotes
