"""The ways in which a split can look at one of the user's columns."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

FeatureKind = Literal["value", "set", "table", "month", "weekday", "hour"]
CALENDAR: tuple[FeatureKind, ...] = ("month", "weekday", "hour")
_DAY = 86_400


@dataclass(frozen=True, eq=False)
class Feature:
    column: int
    kind: FeatureKind = "value"
    levels: int = 0  # a set tells this many of the most frequent categories apart; the rest count as missing
    table: np.ndarray | None = None  # a number for each category, then for missing, then for unseen values

    def read(self, values: np.ndarray) -> np.ndarray:
        """From a column as the schema encodes it. January is 1, Monday 0."""
        if self.kind == "value":
            return values
        if self.kind == "set":
            return np.where((values >= 0) & (values < self.levels), values, np.float32(np.nan))
        if self.table is not None:
            return self.table[np.where(np.isnan(values), -2, values).astype(np.intp)]
        known = np.abs(values) < 1e15
        seconds = np.floor(np.where(known, values, 0)).astype(np.int64)
        if self.kind == "month":
            part = (seconds // _DAY).view("M8[D]").astype("M8[M]").view(np.int64) % 12 + 1
        else:
            part = (seconds // _DAY + 3) % 7 if self.kind == "weekday" else seconds % _DAY // 3600
        return np.where(known, part.astype(np.float32), np.float32(np.nan))
