"""Time zones, and the names under which a model saves them."""

from datetime import tzinfo
from typing import Any

import pandas as pd

from glassboost.errors import DataError


def zone_name(zone: Any) -> str:
    """Return "UTC", an offset such as "+01:00" or a name such as "Europe/Paris", for any library's zone."""
    if name := getattr(zone, "key", None) or getattr(zone, "zone", None):  # zoneinfo, pytz
        return name
    if path := getattr(zone, "_filename", None):  # dateutil keeps only the file that it read
        return path.rpartition("zoneinfo/")[2]
    if (offset := zone.utcoffset(None)) is None:
        raise DataError(f"The time zone {zone!r} has no name. Convert the dates to one such as 'UTC'.")
    return offset_name(round(offset.total_seconds() / 60))


def offset_name(minutes: int) -> str:
    """Return the name of the zone that is always this far ahead of UTC."""
    return "{}{:02}:{:02}".format("-+"[minutes > 0], *divmod(abs(minutes), 60)) if minutes else "UTC"


def named_zone(name: str) -> tzinfo:
    """Return the zone that `zone_name` gave this name."""
    return pd.DatetimeTZDtype(tz=name).tz
