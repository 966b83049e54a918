"""Turns bars of a column's histogram into a row filter that keeps them or leaves them out."""

import math
from collections import Counter
from contextlib import suppress
from datetime import datetime, timedelta

import numpy as np

from glassboost.data.column import Column
from glassboost.data.formulas.syntax import spell_name, spell_text
from glassboost.data.learning import learn_column
from glassboost.data.names import listed
from glassboost.data.parsing.spelling import DURATION
from glassboost.data.shaped_table import ShapedTable
from glassboost.data.steps import Formula, RowFilter
from glassboost.data.summary.describe import ColumnSummary
from glassboost.errors import DataError, FormulaError
from glassboost.extras import pa, pc

# The condition for the rows in some bars, the one for the other known values, and which rows are in the bars.
_Conditions = tuple[str, str, np.ndarray]


def filter_for_bars(table: ShapedTable, summary: ColumnSummary, bars: range, keep: bool) -> RowFilter:
    """Return the filter that keeps only the rows in some bars of a histogram, or leaves out only those.

    `summary` describes a column of the table's kept rows, and `bars` are positions in `summary.bars()`. The
    bar of the missing values, and each bar of categories, must come alone. Leaving out known values keeps
    the rows that have none.

    The filter is tried on the table. It is a DataError if it does not select exactly those rows, as with
    infinite numbers, which a formula reads as missing, or if it would leave no row.
    """
    column, values = learn_column(summary.name, table.kept_rows[summary.name])
    name, values = spell_name(summary.name), np.asarray(values, np.float64)
    missing, known = f"{name} is missing", f"{name} is not missing"
    if bars[0] == len(summary.labels):
        inside, outside, is_inside = missing, known, np.isnan(values)
    elif column.kind == "unused":
        inside, outside, is_inside = known, missing, ~np.isnan(values)
    else:
        inside, outside, is_inside = (
            _of_category(column, values, bars[0], len(summary.labels))
            if column.kind == "category"
            else _of_numbers(column, values, summary.starts, bars)
        )
        outside = f"{outside} or {missing}"
    if not (is_inside == keep).any():
        raise DataError("That filter would leave no row.")
    step = RowFilter(inside if keep else outside)
    formulas = [each for each in table.steps if isinstance(each, Formula)]
    with suppress(FormulaError):
        tried = ShapedTable.of(table.frame.drop(columns=[each.name for each in formulas]), (*formulas, step))
        if np.array_equal(tried.is_kept[table.is_kept], is_inside == keep):
            return step
    raise DataError(
        f"No condition on {listed([summary.name])} selects exactly these rows, since a formula reads some of "
        "its values in another way. Write the filter yourself."
    )


def _of_category(column: Column, codes: np.ndarray, bar: int, bars: int) -> _Conditions:
    """Return the conditions for one category or, in the last of too few bars, for all that remain."""
    if bar == bars - 1 and len(column.categories) > bars:
        common, rare = _among(column, range(bar))
        return rare, common, codes >= bar
    return *_among(column, [bar]), codes == bar


def _among(column: Column, codes: range | list[int]) -> tuple[str, str]:
    """Return the condition that a value is one of these categories, and the condition that it is another."""
    name, texts = spell_name(column.name), [spell_text(column.categories[code]) for code in codes]
    lowered = pc.utf8_lower(pa.array(column.categories)).to_pylist()
    spellings = Counter(lowered)
    if any(spellings[lowered[code]] > 1 for code in codes):
        # Comparisons overlook letter case, but `replace` does not, so it tells 'Yes' from 'yes'.
        tests = [
            f"{name} = {text}" + f" and replace({name}, {text}, '#') = '#'" * (spellings[lowered[code]] > 1)
            for code, text in zip(codes, texts, strict=True)
        ]
        return " or ".join(tests), f"not ({' or '.join(tests)})"
    if len(texts) == 1:
        return f"{name} = {texts[0]}", f"{name} != {texts[0]}"
    return f"{name} in ({', '.join(texts)})", f"{name} not in ({', '.join(texts)})"


def _of_numbers(column: Column, values: np.ndarray, starts: tuple[float, ...], bars: range) -> _Conditions:
    """Return the conditions for neighbouring bars of numbers, dates, durations or lengths of text."""
    name = spell_name(column.name)
    is_clock = column.unit == DURATION and all(0 <= each < 3e9 for each in starts if each > -math.inf)
    if column.kind == "text":
        name = f"length({name})"
    elif column.unit == DURATION and not is_clock:
        name = f"seconds({name})"

    def spelled(value: float) -> str:
        if is_clock:
            return spell_text(column.to_text(value))
        return _spell_date(value) if column.kind == "date" else repr(value + 0.0).removesuffix(".0")

    are_ranges, low = starts[0] == -math.inf, starts[bars[0]]
    if len(bars) == 1 and not are_ranges:
        return f"{name} = {spelled(low)}", f"{name} != {spelled(low)}", values == low
    has_low, has_high = bars[0] > 0, bars.stop < len(starts)
    is_inside = values >= (low if has_low else -math.inf)
    inside, outside = [], []
    if has_low:
        inside.append(f"{name} >= {spelled(low)}")
        outside.append(f"{name} < {spelled(low)}")
    if has_high:
        high = starts[bars.stop] if are_ranges else starts[bars[-1]]
        is_inside &= values < high if are_ranges else values <= high
        inside.append(f"{name} {'<' if are_ranges else '<='} {spelled(high)}")
        outside.append(f"{name} {'>=' if are_ranges else '>'} {spelled(high)}")
    return " and ".join(inside) or f"{name} is not missing", " or ".join(outside) or "false", is_inside


def _spell_date(seconds: float) -> str:
    """Return a date as a formula writes it: bare at midnight, and in quotes with a time of day."""
    moment = datetime(1970, 1, 1) + timedelta(seconds=seconds)
    return spell_text(moment.isoformat(" ")) if seconds % 86_400 else moment.date().isoformat()
