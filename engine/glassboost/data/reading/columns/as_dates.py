"""A column read as dates, with day or month first decided from all its values."""

import re

import numpy as np
import pyarrow as pa

from glassboost.data.dates import Dates, from_numbers, parse_dates
from glassboost.data.numbers import parse_numbers
from glassboost.data.reading.columns.cells import Cells, Typed
from glassboost.errors import DataError

_is_iso = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,6})?)?Z?)?").fullmatch
_ADVICE = "Set date_order to 'day' or 'month', whichever comes first."


def as_iso_dates(cells: Cells, seen: set[str]) -> Typed | None:
    """The quick way, for dates as programs write them."""
    if cells.hints.kind == "number" or cells.hints.missing or not all(map(_is_iso, seen)):
        return None
    zone = "UTC" if min(seen).endswith("Z") else None
    try:
        return cells.typed(cells.text.cast(pa.timestamp("us", zone)).to_pandas())
    except pa.ArrowInvalid:
        return None


def as_dates(cells: Cells) -> Typed | None:
    hints = cells.hints
    dates = parse_dates(cells.texts, hints.date_order or "day")
    order, doubt = hints.date_order if dates.by_order else None, ""
    if dates.by_order and not order:
        order, doubt = _choose_order(cells, dates)
        dates = parse_dates(cells.texts, order) if order == "month" else dates
    values = dates.values
    if hints.kind and values.hasnans and values.dt.tz is None:
        serials = from_numbers(parse_numbers(cells.texts, ".").values).where(values.isna())
        if serials.notna().any():
            values = values.fillna(serials)
            cells.note(f"numbers such as {cells.first(serials.notna().to_numpy())} were read as dates.")
    readable = values.notna().to_numpy()
    reversed_ = np.zeros(len(readable), bool)
    if order and not readable.all():
        rival = parse_dates(cells.texts, "day" if order == "month" else "month")
        reversed_ = rival.values.notna().to_numpy() & ~readable
    if not cells.accept(readable | reversed_, "date"):
        return None
    if reversed_.any() and not doubt:
        fault = f"dates are read with the {order} first, but {cells.first(reversed_)} cannot be"
        if hints.from_model or not readable.any():
            raise DataError(f"In {cells.name!r}, {fault}. {_ADVICE}")
        cells.note(f"{fault}. It and others like it count as missing.", "warning")
    if order and not hints.date_order:
        cells.note(f"dates were read with the {order} first.")
    values = values.where(~cells.is_missing_code)
    by_row = values.reindex(range(len(values) + 1)).array.take(cells.codes)
    return cells.typed(by_row, date_order=order, doubt=doubt)


def _choose_order(cells: Cells, dates: Dates) -> tuple[str, str]:
    """The order that the whole column allows, and any doubt about it."""
    day, month = dates.by_order["day"], dates.by_order["month"]
    only = {"day": np.isnan(month) & ~np.isnan(day), "month": np.isnan(day) & ~np.isnan(month)}
    proofs = {order: dates.day_texts[found.argmax()] for order, found in only.items() if found.any()}
    if len(proofs) == 2:
        return "day", f"In {cells.name!r}, {proofs['day']!r} and {proofs['month']!r} disagree. {_ADVICE}"
    if proofs:
        return next(iter(proofs)), ""
    differ = ~np.isnan(day + month) & (day != month)
    example = dates.day_texts[differ.argmax()]
    if cells.hints.usual_date_order or "." in example:  # nobody writes month.day.year
        return cells.hints.usual_date_order or "day", ""
    if not differ.any():
        return "day", ""
    for order, numbers in dates.by_order.items():  # the first of each month, for more than a year
        days = numbers[~np.isnan(numbers)].astype("datetime64[D]")
        if len(days) > 12 and (days == days.astype("datetime64[M]")).all():
            return order, ""
    return "day", f"In {cells.name!r}, {example!r} can be read with the day or the month first. {_ADVICE}"
