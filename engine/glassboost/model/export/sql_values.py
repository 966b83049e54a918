"""The columns that a model reads, from the table or from its formulas, as values of a query."""

from collections.abc import Sequence

import numpy as np

from glassboost.data.column import Column
from glassboost.data.formulas.expression import Expression
from glassboost.data.formulas.operations import CALENDAR_RANGE
from glassboost.data.formulas.sources import LONGEST_DURATION, as_encoded
from glassboost.data.shaping import Shaping, Step
from glassboost.data.steps import RowFilter
from glassboost.model.export.sql_columns import read_category, read_column
from glassboost.model.export.sql_formulas import SqlFormulas
from glassboost.model.export.sql_lookups import choose
from glassboost.model.export.sql_operations import in_microseconds
from glassboost.model.export.sql_query import Query, table_column
from glassboost.model.export.sql_text import case

_RANGES = {"date": CALENDAR_RANGE, "duration": (-LONGEST_DURATION, LONGEST_DURATION)}


class ModelValues:
    """Adds a model's columns to a query. Each method returns the name of the value that it added.

    `steps` are the filters and the names of the columns that will be asked for, and `columns` are those that
    the trees read.
    """

    def __init__(
        self, query: Query, shaping: Shaping, steps: Sequence[Step | str], columns: Sequence[Column]
    ) -> None:
        categories = [name for each in columns if each.name in shaping.by_name for name in each.categories]
        self._query, self._shaping = query, shaping
        self._codes: dict[str, str] = {}  # by column: the name of its categories' codes, once they are added
        self._formulas = SqlFormulas(query, shaping, steps, categories)

    def encoded(self, column: Column) -> str:
        """Add a column as the schema encodes it."""
        if column.kind == "category":
            if column.name not in self._codes:
                codes = [*map(str, range(len(column.categories))), "NULL", "-1"]
                self._codes[column.name] = self.looked_up(column, codes)
            return self._codes[column.name]
        source = self._source(column.name)
        return read_column(self._query, source, column) if self._type(column) in ("", "text") else source

    def looked_up(self, column: Column, lookup: list[str]) -> str:
        """Add each row's entry of a lookup: by category, then for missing values, then for unseen ones."""
        if code := self._codes.get(column.name):  # so that the text is matched only once
            differing = {place: entry for place, entry in enumerate(lookup[:-2]) if entry != lookup[-1]}
            entry, *needs = choose(self._query, code, differing, lookup[-1])
            return self._query.add(case("", {f"{code} IS NULL": lookup[-2]}, entry), *needs)
        source = self._source(column.name)
        if self._type(column) != "truth":
            return read_category(self._query, source, column, lookup)
        codes = as_encoded(column, "truth", np.array([0.0, 1.0]))
        entries = {str(truth): lookup[int(code)] for truth, code in enumerate(codes)}
        return self._query.add(case(source, entries, lookup[-2]), source)

    def outside(self, filters: Sequence[RowFilter]) -> str:
        """Add whether each row fails any of these filters, or lacks a value that decides one."""
        tests = [self._formulas.add(self._shaping.expressions[each], each.subject) for each in filters]
        fails = {f"coalesce({each}, 0) <> 1": "TRUE" for each in tests}
        return self._query.add(case("", fails, "FALSE"), *tests)

    def _type(self, column: Column) -> str:
        """Return the type of a formula, or "" for a column of the table."""
        return self._shaping.types[column.name] if column.name in self._shaping.by_name else ""

    def _source(self, name: str) -> str:
        """Return a column of the table, or add the formula of that name."""
        if (formula := self._shaping.by_name.get(name)) is None:
            return table_column(name)
        value = Expression("column", self._shaping.types[name], parameters=(name,))
        if value.type in _RANGES:
            value = in_microseconds(value, *_RANGES[value.type])
        return self._formulas.add(value, formula.subject)
