"""An SQL query that is built up value by value."""

import sqlite3
from collections.abc import Sequence
from contextlib import closing

from glassboost.errors import ExportError
from glassboost.model.export.sql_text import name

MOST_COLUMNS = 2000  # in one step: SQLite's limit
MOST_STEPS = 500  # DuckDB counts each step towards its depth limit of 1,000
_MOST_JOINS = 60  # in one step; SQLite allows 63
_FEW_STEPS = 20  # which cannot reach SQLite's depth limit
_MOST_DEPTH = 900  # SQLite allows 1,000, and the first step needs some
_TOO_LONG = "The formulas are too long for one query. Use fewer or shorter formulas that read one another."


class Query:
    """A query in steps. Each value is computed once, in the first step that has its inputs."""

    def __init__(self) -> None:
        self._names: dict[str, str] = {}  # by expression
        self._first_step: dict[str, int] = {}  # by name: the step that computes the value
        self._last_step: dict[str, int] = {}  # by name: the last step that reads it
        self._tables: dict[str, str] = {}  # by the SELECT that makes it: a joined table's name
        self._joins: dict[int, dict[str, str]] = {}  # by step, then by the name of the value: a JOIN clause

    @property
    def joins(self) -> int:
        """How many joins the query has."""
        return sum(map(len, self._joins.values()))

    def add(self, expression: str, *needs: str) -> str:
        """Add an expression that reads the values named in `needs`, and return its own name."""
        if expression in self._first_step:  # already a name
            return expression
        return self._add_at(self._step_after(needs), expression, needs)

    def join(self, keys: Sequence[str], columns: Sequence[str], source: str) -> str:
        """Add a value from another table, and return its name. It is NULL in a row that has no match.

        `columns` are selected from `source`: one to match each value named in `keys`, and then the value. No
        two rows of `source` may have the same keys.
        """
        selected = ", ".join(f"{each} AS c{place}" for place, each in enumerate(columns))
        select = f"SELECT {selected}\nFROM {source}"
        table = self._tables.setdefault(select, f"glassboost_lookup_{len(self._tables) + 1}")
        joined = "_".join([table, *keys])
        expression, step = f"{joined}.c{len(keys)}", self._step_after(keys)
        if expression in self._names:
            return self._names[expression]
        while len(self._joins.setdefault(step, {})) >= _MOST_JOINS:
            step += 1
        alias = self._add_at(step, expression, keys)
        matches = " AND ".join(f"{joined}.c{place} = {key}" for place, key in enumerate(keys))
        self._joins[step][alias] = f"\nLEFT JOIN {table} AS {joined} ON {matches}"
        return alias

    def _step_after(self, needs: Sequence[str]) -> int:
        return max((self._first_step[each] + 1 for each in needs), default=0)

    def _add_at(self, step: int, expression: str, needs: Sequence[str]) -> str:
        alias = self._names.setdefault(expression, f"v{len(self._names) + 1}")
        self._first_step[alias] = step
        self._last_step |= {each: max(self._last_step.get(each, 0), step) for each in needs}
        return alias

    def read(self, expression: str, source: str) -> str:
        """Add an expression that reads `source`: a column of the table, or the name of a value."""
        return self.add(expression, *[source] * (source in self._first_step))

    def text(self, table: str, results: dict[str, str]) -> str:
        """Return the whole query. `results` gives the name of the value under each heading.

        It is ordered by row number, since some versions of DuckDB shuffle the rows of a materialized step.
        """
        last, order = max(self._first_step.values()), self.add("row_number() OVER ()")
        if last >= MOST_STEPS:
            raise ExportError(_TOO_LONG)
        self._last_step |= dict.fromkeys([order, *results.values()], last + 1)
        steps, source = [], f"{table} AS t"
        for step in range(last + 1):
            columns = [
                f"{expression} AS {alias}" if self._first_step[alias] == step else alias
                for expression, alias in self._names.items()
                if self._first_step[alias] <= step < self._last_step.get(alias, 0)
            ]
            if len(columns) > MOST_COLUMNS:
                raise ExportError(
                    f"The query would need {len(columns):,} columns at once, and SQLite allows "
                    f"{MOST_COLUMNS:,}. Export a model of fewer columns or classes, or to XGBoost."
                )
            # Unless it is materialized, SQLite would compute a value again at each node that reads it.
            body, joins = ",\n  ".join(columns), "".join(self._joins.get(step, {}).values())
            steps.append(f"glassboost_{step} AS MATERIALIZED (SELECT\n  {body}\nFROM {source}{joins})")
            source = f"glassboost_{step}"
        shown = ", ".join(f"{alias} AS {name(heading)}" for heading, alias in results.items())
        ending = f"\nSELECT {shown}\nFROM {source}\nORDER BY {order}\n"
        tables = [f"{table} AS MATERIALIZED ({select})" for select, table in self._tables.items()]
        if len(steps) > _FEW_STEPS:
            self._check_depth(tables, steps, ending)
        return "WITH " + ",\n".join(tables + steps) + ending

    def _check_depth(self, tables: list[str], steps: list[str], ending: str) -> None:
        """Refuse a query that SQLite finds too deep. It adds up the depths of all the steps' expressions."""
        firsts = [f"row_number() OVER () AS {alias}" for alias, step in self._first_step.items() if not step]
        without_table = [f"glassboost_0 AS MATERIALIZED (SELECT {', '.join(firsts)})", *steps[1:]]
        with closing(sqlite3.connect(":memory:")) as database:
            database.setlimit(sqlite3.SQLITE_LIMIT_EXPR_DEPTH, _MOST_DEPTH)
            try:
                database.execute(f"EXPLAIN WITH {', '.join(tables + without_table)}{ending}")
            except sqlite3.OperationalError as error:  # other errors may only show that this SQLite is old
                if "too large" in str(error):
                    raise ExportError(_TOO_LONG) from None


def table_column(column: str) -> str:
    """Return a column of the table, as the first step of a query reads it."""
    return f"t.{name(column)}"  # SQLite would take a bare name that it cannot find for text
