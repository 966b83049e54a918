"""A column read as numbers."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from glassboost.data.names import listed
from glassboost.data.numbers import flags, is_plain, parse_numbers, proven_mark, without_codes
from glassboost.data.reading.columns.cells import Cells, Typed, without
from glassboost.data.values import is_whole
from glassboost.errors import DataError

_SCALE = 12  # whole numbers with no more distinct values may be a scale, such as 0, 1, 2, 3+
_CODE = r"^(0\d+|\d{16,})$"  # a number would lose the leading zeros, or the last digits


def as_plain_numbers(cells: Cells, seen: set[str], blanks: set[str]) -> Typed | None:
    """The quick way, for numbers as programs write them."""
    hints, text = cells.hints, cells.text
    if hints.kind == "date" or hints.unit == "%" or not all(map(is_plain, seen)):
        return None
    mark = proven_mark(seen)
    if any(char in "".join(seen) for char in ".,") and (not mark or hints.decimal not in (None, mark)):
        return None
    if blanks:
        text = without(text, {*blanks, " "})
    if mark == ",":
        if pc.any(pc.match_substring(text, ".")).as_py():
            return None
        text = pc.replace_substring(text, ",", ".")
    are_whole = all(cell.lstrip("-").isdigit() for cell in seen)
    try:
        numbers = text.cast(pa.int64() if are_whole else pa.float64())
    except pa.ArrowInvalid:
        return None
    if are_whole and (pc.max(numbers).as_py() >= 1e15 or _has_leading_zeros(text)):
        return None
    cells.note_missing(blanks)
    return cells.typed(without_codes(numbers.to_numpy(), hints.missing), decimal=mark)


def as_numbers(cells: Cells) -> Typed | None:
    hints = cells.hints
    codes = flags(pc.match_substring_regex(cells.texts, _CODE))
    if not hints.kind and codes.any() and not flags(pc.match_substring_regex(cells.texts, r"\d[.,]\d")).any():
        cells.note(f"values such as {cells.first(codes)} are codes, so they stay text.")
        return None
    decimal = hints.decimal or hints.usual_decimal or "."
    votes = cells.counts * ~cells.is_missing_code
    numbers = parse_numbers(cells.texts, decimal, votes)
    if not hints.decimal and len(numbers.marks) == 1 and decimal not in numbers.marks:
        (decimal,) = numbers.marks
        numbers = parse_numbers(cells.texts, decimal, votes)
    numbers.values[cells.is_missing_code] = np.nan
    readable = ~np.isnan(numbers.values)
    found = numbers.values[readable]
    is_scale = is_whole(found) and len(found) <= min(_SCALE, cells.counts.sum() * 0.6)
    if not cells.accept(readable, "number", is_scale):
        return None
    if len(found):
        _check_unit(cells, numbers.unit)
    values = np.append(numbers.values, np.nan).take(cells.codes)
    if is_whole(values):
        values = values.astype(np.int64)
    typed = cells.typed(without_codes(values, hints.missing), unit=numbers.unit)
    if numbers.marks or numbers.doubtful.any():
        typed.decimal = decimal
    is_settled = hints.decimal or (len(numbers.marks) == 1 if numbers.marks else hints.usual_decimal)
    if numbers.doubtful.any() and not is_settled:
        typed.doubt = (
            f"In {cells.name!r}, {cells.first(numbers.doubtful)} can be read with a decimal point or a "
            "decimal comma. Set decimal to '.' or ','."
        )
    return typed


def _check_unit(cells: Cells, unit: str) -> None:
    trained = cells.hints.unit
    if trained is not None and unit and unit != trained and (trained or unit == "%"):
        before = f"in {trained!r}" if trained else "without it"
        raise DataError(
            f"The numbers in {cells.name!r} are in {unit!r}, but the model learned them {before}."
        )
    if trained == "%" and not unit:
        cells.note("the model learned percentages, so 25 is taken as 25%, and 0.25 as 0.25%.", "warning")
    elif unit:
        cells.note(f"the numbers are in {listed([unit])}.")


def _has_leading_zeros(text: pa.ChunkedArray) -> bool:
    return pc.any(pc.and_(pc.starts_with(text, "0"), pc.greater(pc.binary_length(text), 1))).as_py()
