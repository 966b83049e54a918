"""SQL that turns a column into what the trees read, as the schema and the views do."""

import re
from collections import defaultdict
from string import ascii_lowercase, ascii_uppercase

import numpy as np
import pandas as pd

from glassboost.data import names
from glassboost.data.column import Column
from glassboost.data.names import loose, loose_index
from glassboost.data.parsing.missing import ANYWHERE
from glassboost.data.parsing.numbers import missing_numbers
from glassboost.interop.export.features import Feature
from glassboost.interop.export.sql_text import case, fault, number, text

_SPACE = text(" \t\r\n\u00a0")
_ASCII_LOWER = str.maketrans(ascii_uppercase, ascii_lowercase)  # all that SQLite's lower() does
_ZONE_YEARS = ("1970", "2100")


def as_text(source: str) -> str:
    return f"trim(CAST({source} AS TEXT), {_SPACE})"


def _is_blank(trimmed: str, column: Column) -> str:
    """DuckDB's NaN is above every number, but is spelled nan. A list would become a join there."""
    words = "|".join(("", *ANYWHERE, "NA", "-nan", *column.missing, ""))
    return f"{trimmed} IS NULL OR instr({text(words)}, '|' || {trimmed} || '|') > 0"


def as_number(source: str, column: Column) -> str:
    """SQLite would take any text for 0. It compares text as a number only if it is one."""
    value, refusal = f"CAST({source} AS DOUBLE)", fault(f"{column.name} must hold numbers", source)
    results = {_is_blank(as_text(source), column): "NULL"}
    if column.decimal == ",":
        results[f"lower(typeof({source})) IN ('text', 'varchar')"] = refusal
    results[f"typeof({source}) IN ('text', 'blob') AND {source} <> {value}"] = refusal
    results |= {f"{value} = {number(code)}": "NULL" for code in missing_numbers(column.missing).tolist()}
    return case("", results, value)


def as_exposure(value: str, name: str) -> str:
    refusal = fault(f"{name} must be above 0", value)
    return case("", {f"{value} > 0 AND {value} < {number(np.inf)}": f"ln({value})"}, refusal)


def as_label(trimmed: str) -> str:
    """1.0 is the category 1."""
    short = f"rtrim({trimmed}, '0')"
    is_whole = f"{trimmed} GLOB '*[0-9].*0' AND ltrim({short}, '-0123456789') = '.'"
    return case("", {is_whole: f"rtrim({short}, '.')"}, f"coalesce({trimmed}, '')")


def as_key(label: str) -> str:
    """Without what a model overlooks: case, underscores, spaces (but between digits) and a closing stop."""
    spaced = f"lower(replace({label}, '_', ' '))"
    spaced = case("", {f"{spaced} GLOB '*[a-z].'": f"rtrim({spaced}, '.')"}, spaced)
    return case("", {f"{label} GLOB '*[0-9][ _][0-9]*'": spaced}, f"replace({spaced}, ' ', '')")


def _keys(label: str) -> set[str]:
    """What `as_key` gives in either database, for the usual ways to spell a label."""
    spellings = [
        each for each in (label, label.upper(), label.lower(), label.title()) if loose(each) == loose(label)
    ]
    lowered = {lower for each in spellings for lower in (each.lower(), each.translate(_ASCII_LOWER))}
    spaced = {re.sub(r"(?<=[a-z])\.\Z", "", each.replace("_", " ")) for each in lowered}
    return spaced if re.search("[0-9][ _][0-9]", label) else {each.replace(" ", "") for each in spaced}


def of_category(trimmed: str, label: str, key: str, feature: Feature) -> str:
    """For a set, 1 for the most frequent category and 0 for those that count as missing. For a table, how
    many thresholds lie below the category's number."""
    column, view = feature.column, feature.view
    if view.table is None:
        places = np.arange(1, len(column.categories) + 3)
        values = np.where(places <= view.levels, places, 0).tolist()
    else:
        values = feature.thresholds.searchsorted(view.table).tolist()
    near, owners = loose_index(column.categories), defaultdict(set)
    for code, name in enumerate(column.categories):
        for each in _keys(name):
            owners[each].add(code if near[loose(name)] == code else -1)
    by_key = {each: max(codes) if len(codes) == 1 else -1 for each, codes in owners.items()}
    exact = {"": -2} | {
        name: -2 if code != code else int(code)
        for name, code in column.index.codes.items()
        if not name.isascii() or any(by_key.get(each) != code for each in _keys(name))
    }
    found = {text(each): str(values[code]) for each, code in by_key.items() if values[code] != values[-1]}
    by_label = case(
        label,
        {text(each): str(values[code]) for each, code in exact.items()},
        case(key, found, str(values[-1])),
    )
    # `as_label` would make "250" of "250.0", which may be another category.
    spelled = {name: code for code, name in enumerate(column.categories) if names.label(name) != name}
    return case(trimmed, {text(name): str(values[code]) for name, code in spelled.items()}, by_label)


def as_moment(trimmed: str, column: Column) -> tuple[str, str]:
    """From a date with the year first: the seconds since 1970 on its own clock, and its offset as text."""

    def part(start: int, length: int | str = 2) -> str:
        return f"CAST('0' || substr({trimmed}, {start}, {length}) AS DOUBLE)"

    offset = f"ltrim(substr({trimmed}, 17), ':.0123456789')"
    year, month = f"({part(1, 4)} - CAST({part(6)} < 3 AS INTEGER))", f"(({part(6)} + 9) % 12)"  # from March
    leaps = f"floor({year} / 4) - floor({year} / 100) + floor({year} / 400)"
    days = f"365 * {year} + {leaps} + floor((153 * CAST({month} AS DOUBLE) + 2) / 5) + {part(9)} - 719469"
    second = part(18, f"length({trimmed}) - length({offset}) - 17")
    second = case("", {f"substr({trimmed}, 17, 1) = ':'": f"round({second} * 1e6)"}, "0")
    whole = f"({days}) * 86400 + {part(12)} * 3600 + {part(15)} * 60"
    seconds = f"(({whole}) * 1e6 + {second}) / 1e6"
    day, two = "[0-9][0-9][0-9][0-9]-[01][0-9]-[0-3][0-9]", "[0-9][0-9]"
    # Without a zone to move to, a model's reading of an offset depends on the other rows' offsets.
    hours = two if column.zone else "00"
    zones = ("", "Z", f"[-+]{hours}", f"[-+]{hours}{hours}", f"[-+]{hours}:{hours}")
    has_zone = " OR ".join(f"{offset} GLOB '{each}'" for each in zones)
    has_time = f"{trimmed} GLOB '{day}[ T][0-2][0-9]:[0-5][0-9]*' AND ({has_zone})"
    is_leap = f"{part(1, 4)} % 4 = 0 AND ({part(3)} > 0 OR {part(1)} % 4 = 0)"
    last_day = f"CAST('0' || substr('303232332323', CAST({part(6)} AS INTEGER), 1) AS INTEGER) + 28"
    last_day += f" + CAST({part(6)} = 2 AND {is_leap} AS INTEGER)"
    exists = f"{part(6)} BETWEEN 1 AND 12 AND {part(9)} BETWEEN 1 AND {last_day} AND {part(12)} < 24"
    example = "2024-01-31 18:30" + ("" if column.zone else " with no offset")
    refusal = fault(f"{column.name} must hold dates such as {example}", trimmed)
    checks = {
        _is_blank(trimmed, column): "NULL",
        f"NOT ({trimmed} GLOB '{day}' OR {has_time})": refusal,
        f"NOT ({exists})": refusal,
    }
    return case("", checks, seconds), offset


def as_utc(seconds: str, offset: str) -> str:
    """NULL for a time with no offset."""
    minutes = f"CAST('0' || substr(replace({offset}, ':', ''), 4, 2) AS DOUBLE)"
    size = f"(CAST('0' || substr({offset}, 2, 2) AS DOUBLE) * 3600 + {minutes} * 60)"
    sides = {f"{seconds} IS NULL OR {offset} = ''": "NULL", f"{offset} GLOB '-*'": f"{seconds} + {size}"}
    return case("", sides, f"{seconds} - {size}")


def as_wall_clock(seconds: str, utc: str, column: Column) -> str:
    """A time with an offset moves to the training data's zone, whose changes of clock are listed."""

    def offsets(moments: np.ndarray) -> np.ndarray:
        local = pd.to_datetime(moments.ravel(), unit="s", utc=True).tz_convert(column.zone).tz_localize(None)
        return local.as_unit("s").asi8.reshape(moments.shape) - moments

    first, last = (int(pd.Timestamp(year).timestamp()) for year in _ZONE_YEARS)
    days, results = np.arange(first, last + 1, 86_400), {f"{utc} IS NULL": seconds}
    daily = offsets(days)
    if not len(changes := np.flatnonzero(np.diff(daily))):
        return case("", results, f"{utc} + {daily[0]}")
    minutes = days[changes, None] + np.arange(0, 86_401, 60)
    ends = [*days[changes] + 60 * (offsets(minutes) != daily[changes, None]).argmax(axis=1), last]
    refusal = fault(
        f"{column.name} must be from {' to '.join(_ZONE_YEARS)}", f"1970 + floor({utc} / 31556952)"
    )
    results[f"{utc} < {first}"] = refusal
    results |= {
        f"{utc} < {end}": f"{utc} + {shift}" for end, shift in zip(ends, daily[[*changes, -1]], strict=True)
    }
    return case("", results, refusal)


def of_date(seconds: str, kind: str) -> str:
    """The two databases share no date functions, and divide whole numbers differently."""

    def rest(value: str, divisor: int) -> str:
        return f"({value} - {divisor} * floor({value} / {divisor}))"

    days = f"floor({seconds} / 86400)"
    if kind == "hour":
        return rest(f"floor({seconds} / 3600)", 24)
    if kind == "weekday":
        return rest(f"({days} + 3)", 7)
    # The month, through the day of the century and of the year, both counted from March.
    of_century = f"floor({rest(f'(4 * {days} + 2877875)', 146_097)} / 4)"
    of_year = f"floor({rest(f'(4 * {of_century} + 3)', 1461)} / 4)"
    return rest(f"(floor((5 * {of_year} + 2) / 153) + 2)", 12) + " + 1"
