"""SQL that reads dates and durations as seconds."""

import numpy as np
import pandas as pd

from glassboost.data.column import Column
from glassboost.model.export.splits import doubtful_ranges
from glassboost.model.export.sql_inputs import DIGITS, is_blank
from glassboost.model.export.sql_text import case, fault, number

_ZONE_YEARS = ("1970", "2100")
_SIXTY = "[0-5][0-9]"


def _are_seconds(part: str) -> str:
    """Return the condition that text is the end of a time, such as :05 or :05.25."""
    return f"({part} GLOB ':{_SIXTY}' OR rtrim({part}, {DIGITS}) GLOB ':{_SIXTY}.')"


def _total(whole: str, second: str) -> str:
    """Return the sum of whole and fractional seconds, cut to microseconds and rounded as a model does it."""
    return f"(({whole}) * 1e6 + floor(round({second} * 1e9) / 1e3)) / 1e6"


def without_days(trimmed: str) -> str:
    """Return what follows the days in a duration: 03:00:00 of 2 days 03:00:00."""
    rest = f"ltrim(substr({trimmed}, instr({trimmed}, ' day') + 4), 's, ')"
    return case("", {f"{trimmed} GLOB '* day*'": rest}, trimmed)


def as_duration(trimmed: str, clock: str, column: Column) -> str:
    """Return a duration's seconds. The days and the clock each have their own sign, as in an INTERVAL."""
    has_days, days = f"{trimmed} <> {clock}", f"substr({trimmed}, 1, instr({trimmed}, ' day') - 1)"
    unsigned = f"ltrim({clock}, '+-')"
    rest = f"ltrim({unsigned}, {DIGITS})"  # from the first colon
    is_clock = f"({clock} GLOB '[0-9]*' OR {clock} GLOB '[-+][0-9]*') AND {rest} GLOB ':{_SIXTY}*'"
    is_clock += f" AND {_are_seconds(f'substr({rest}, 4)')}"
    are_days = f"{days} GLOB '*[0-9]' AND rtrim({days}, {DIGITS}) IN ('', '-')"
    hours, minutes, second = (
        f"CAST('0' || substr({each}) AS DOUBLE)"
        for each in (f"{unsigned}, 1, length({unsigned}) - length({rest})", f"{rest}, 2, 2", f"{rest}, 5")
    )
    sign = case("", {f"{clock} GLOB '-*'": "-1"}, "1")
    whole = case("", {has_days: f"CAST({days} AS DOUBLE) * 86400"}, "0")
    refusal = fault(f"{column.name} must hold durations such as 1:30:00 or 2 days 03:00:00", trimmed)
    checks = {
        is_blank(trimmed, column): "NULL",
        f"{has_days} AND NOT ({are_days})": refusal,
        f"{clock} <> '' AND NOT ({is_clock})": refusal,
    }
    return case(
        "", checks, _total(f"{whole} + {sign} * ({hours} * 3600 + {minutes} * 60)", f"{sign} * {second}")
    )


def as_moment(trimmed: str, column: Column) -> tuple[str, str]:
    """Return a year-first date's seconds since 1970 on its own clock, and its offset from UTC as text."""

    def part(start: int, length: int = 2) -> str:
        return f"CAST('0' || substr({trimmed}, {start}, {length}) AS DOUBLE)"

    offset = f"ltrim(substr({trimmed}, 17), ':.0123456789')"
    year, month = f"({part(1, 4)} - CAST({part(6)} < 3 AS INTEGER))", f"(({part(6)} + 9) % 12)"  # from March
    leaps = f"floor({year} / 4) - floor({year} / 100) + floor({year} / 400)"
    days = f"365 * {year} + {leaps} + floor((153 * CAST({month} AS DOUBLE) + 2) / 5) + {part(9)} - 719469"
    end = f"substr(substr({trimmed}, 1, length({trimmed}) - length({offset})), 17)"  # after the minutes
    seconds = _total(
        f"({days}) * 86400 + {part(12)} * 3600 + {part(15)} * 60", f"CAST('0' || substr({end}, 2) AS DOUBLE)"
    )
    day, hours = "[0-9][0-9][0-9][0-9]-[01][0-9]-[0-3][0-9]", "[-+][01][0-9]"
    zones = ("", "Z", hours, hours + _SIXTY, f"{hours}:{_SIXTY}")
    has_zone = " OR ".join(f"{offset} GLOB '{each}'" for each in zones)
    has_time = f"{trimmed} GLOB '{day}[ T][0-2][0-9]:{_SIXTY}*' AND ({has_zone})"
    has_time += f" AND ({end} = '' OR {_are_seconds(end)})"
    is_leap = f"{part(1, 4)} % 4 = 0 AND ({part(3)} > 0 OR {part(1)} % 4 = 0)"
    last_day = f"CAST('0' || substr('303232332323', CAST({part(6)} AS INTEGER), 1) AS INTEGER) + 28"
    last_day += f" + CAST({part(6)} = 2 AND {is_leap} AS INTEGER)"
    exists = f"{part(6)} BETWEEN 1 AND 12 AND {part(9)} BETWEEN 1 AND {last_day} AND {part(12)} < 24"
    refusal = fault(f"{column.name} must hold dates such as 2024-01-31 18:30", trimmed)
    checks = {
        is_blank(trimmed, column): "NULL",
        f"NOT ({trimmed} GLOB '{day}' OR {has_time})": refusal,
        f"NOT ({exists})": refusal,
    }
    if column.needs_offset:
        checks[f"{offset} = ''"] = fault(f"{column.name} must hold times with an offset from UTC", trimmed)
    return case("", checks, seconds), offset


def unless_doubtful(seconds: str, trimmed: str, column: Column) -> str:
    """Return the seconds, but refuse those in the column's `doubtful_ranges`."""
    low, high = map(number, column.span)
    within = " OR ".join(f"{seconds} BETWEEN {number(a)} AND {number(b)}" for a, b in doubtful_ranges(column))
    message = f"{column.name} must be in the training range, as training may have misread years or minutes"
    return case(
        "", {f"{seconds} NOT BETWEEN {low} AND {high} AND ({within})": fault(message, trimmed)}, seconds
    )


def as_utc(seconds: str, offset: str) -> str:
    """Return the seconds in UTC, or NULL for a time with no offset."""
    minutes = f"CAST('0' || substr(replace({offset}, ':', ''), 4, 2) AS DOUBLE)"
    size = f"(CAST('0' || substr({offset}, 2, 2) AS DOUBLE) * 3600 + {minutes} * 60)"
    sides = {f"{seconds} IS NULL OR {offset} = ''": "NULL", f"{offset} GLOB '-*'": f"{seconds} + {size}"}
    return case("", sides, f"{seconds} - {size}")


def as_wall_clock(seconds: str, utc: str, column: Column) -> str:
    """Return the seconds on the clock of the training data's time zone. A time with no offset is kept.

    The databases share no time zones, so the query lists the zone's changes of clock.
    """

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
