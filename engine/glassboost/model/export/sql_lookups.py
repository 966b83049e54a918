"""Lookups in a query whose time per row does not grow with the number of entries.

Each is a join to a table that the query holds as JSON. Both databases index it, and read it many times faster
than a list of VALUES.
"""

import json
from collections.abc import Sequence

import numpy as np

from glassboost.model.export.sql_query import Query
from glassboost.model.export.sql_text import case, number, text

_MOST_IN_A_CASE = 64  # entries; with more, a join is faster
_MOST_OPTIONAL_JOINS = 150  # which leaves room in DuckDB's depth limit for those of generated features


def look_up(query: Query, keys: Sequence[str], table: Sequence[np.ndarray]) -> str:
    """Add each row's entry of a table to the query, and return its name. It is NULL if there is none.

    `table` has an array for each of the values named in `keys`, and then one of the entries.
    """
    cells: list[np.ndarray] = []
    columns = []
    for values in table:
        own, expression = _as_json(values, len(cells))
        cells += own
        columns.append(expression)
    rows = list(zip(*(each.tolist() for each in cells), strict=True))
    return query.join(keys, columns, f"json_each({text(json.dumps(rows, separators=(',', ':')))})")


def choose(query: Query, key: str, entries: dict[str, str] | dict[int, str], otherwise: str) -> list[str]:
    """Return an expression for the entry of the value named `key`, and then the names that it reads.

    The entries are whole numbers or NULL, as SQL. A few make a CASE, and many a join.
    """
    spelled = {text(each) if isinstance(each, str) else str(each): entry for each, entry in entries.items()}
    known = {each: int(entry) for each, entry in entries.items() if entry != "NULL"}
    if len(known) <= _MOST_IN_A_CASE or query.joins >= _MOST_OPTIONAL_JOINS:
        return [case(key, spelled, otherwise), key]
    found = look_up(query, [key], [np.array(list(known), object), np.array(list(known.values()))])
    nulls = {each: entry for each, entry in spelled.items() if entry == "NULL"}
    return [case("", {f"{found} IS NOT NULL": found}, case(key, nulls, otherwise)), key, found]


def _as_json(values: np.ndarray, place: int) -> tuple[list[np.ndarray], str]:
    """Return the columns of JSON that hold these values exactly, and SQL that reads them from `place` on."""

    def cell(as_type: str, offset: int = 0) -> str:
        return f"CAST(value ->> {place + offset} AS {as_type})"

    if values.dtype.kind != "f":
        return [values], cell("TEXT" if isinstance(values[0], str) else "BIGINT")
    is_infinite = np.isposinf(values)
    finite = np.where(is_infinite, 0, values)
    if ((finite == np.floor(finite)) & (np.abs(finite) < 2**53)).all():
        whole = finite.astype(np.int64).astype(object)
        whole[is_infinite] = None
        return [whole], f"coalesce({cell('DOUBLE')}, {number(np.inf)})"
    # SQLite can miss the last bit of a decimal, so a fraction is a whole number times a power of two.
    fractions, exponents = np.frexp(np.nan_to_num(values))
    wholes = np.ldexp(fractions, 53).astype(np.int64)
    zeros = np.log2(np.maximum(wholes & -wholes, 1)).astype(np.int64)
    exponents = np.where(np.isinf(values), 1023, exponents - 53 + zeros)  # so that it overflows again
    return [wholes >> zeros, exponents], f"{cell('DOUBLE')} * pow(2e0, {cell('DOUBLE', 1)})"
