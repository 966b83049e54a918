"""The rows of a scored file that its summary keeps: the first, in the file's order or in a column's."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from glassboost.data.text import as_text
from glassboost.data.values import floats
from glassboost.extras import pa, pc

FIRST_ROWS = 200
_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,2})?$"


class FirstRows:
    """Keeps the leading rows among the chunks so far, so that sorting a file of any length takes no memory.

    Where a method takes `values`, they are a chunk's in the column to sort by, or None for the file's order.
    """

    def __init__(self, descending: bool) -> None:
        way = "descending" if descending else "ascending"
        self._order = [("number", way), ("text", way)]
        self._keys: list[pa.Table] = []  # each of these three lists has one entry, after the first chunk
        self.tables: list[pa.Table] = []
        self.inputs: list[pd.DataFrame] = []  # indexed by position in the file

    def entering(self, values: Any, rows: int) -> np.ndarray:
        """Return the positions of those of a chunk's rows that would be kept."""
        kept = sum(map(len, self.tables))
        if values is None:
            return np.arange(min(FIRST_ROWS - kept, rows))
        leading = self._leading(pa.concat_tables([*self._keys, _keys(values)]))
        return np.sort(leading[leading >= kept]) - kept

    def add(self, table: pa.Table, inputs: pd.DataFrame, values: Any) -> None:
        """Add the entering rows, as they are written and as the model read them, and drop those they pass."""
        table, inputs = pa.concat_tables([*self.tables, table]), pd.concat([*self.inputs, inputs])
        if values is not None:
            keys = pa.concat_tables([*self._keys, _keys(values)])
            leading = self._leading(keys)
            self._keys, table, inputs = [keys.take(leading)], table.take(leading), inputs.take(leading)
        self.tables, self.inputs = [table], [inputs]

    def _leading(self, keys: pa.Table) -> np.ndarray:
        # The sort is stable, so equal rows stay in the file's order.
        return pc.sort_indices(keys, sort_keys=self._order)[:FIRST_ROWS].to_numpy().astype(np.intp)


def _keys(values: Any) -> pa.Table:
    """Return what orders some values: numbers and dates first, then text, and missing values last.

    Each cell is judged alone, since a chunk cannot tell what the rest of its column holds.
    """
    if isinstance(values, pd.Series) and values.dtype.kind in "fiuMm":
        values = floats(values)
    if isinstance(values, pd.Series | np.ndarray):
        values = pa.array(values, from_pandas=True)
    if pa.types.is_floating(values.type) or pa.types.is_integer(values.type):
        text = pa.nulls(len(values), pa.large_string())
        return pa.table({"number": values.cast(pa.float64(), safe=False), "text": text})
    text = pc.utf8_lower(pc.utf8_trim_whitespace(as_text(values))).cast(pa.large_string())
    number = pc.if_else(pc.match_substring_regex(text, _NUMBER), text, None).cast(pa.float64())
    return pa.table({"number": number, "text": pc.if_else(pc.equal(text, ""), None, text)})
