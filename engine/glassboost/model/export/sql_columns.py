"""The steps of a query that read a column as a model's schema, or a formula, does.

Each function's `source` is a column of the table, or the name of a value that the query has computed.
"""

from glassboost.data.column import Column
from glassboost.data.formulas.sources import SourceColumn
from glassboost.data.names import category_name
from glassboost.data.parsing.spelling import DURATION, SECONDS
from glassboost.data.values import TRUTHS
from glassboost.model.export import sql_categories as categories
from glassboost.model.export import sql_inputs as inputs
from glassboost.model.export import sql_times as times
from glassboost.model.export.splits import doubtful_ranges
from glassboost.model.export.sql_query import Query, table_column
from glassboost.model.export.sql_text import case, fault, text

_BOOLEANS = ("true", "TRUE", "false", "FALSE")  # the spellings that `category_name` changes


def read_category(query: Query, source: str, column: Column, lookup: list[str]) -> str:
    """Add each row's entry of a lookup by category to the query, and return its name."""
    trimmed = query.read(categories.as_name(source, column), source)
    label = query.add(categories.as_label(trimmed), trimmed)
    words = query.add(categories.as_words(label), label)
    key = query.add(categories.as_key(words), words)
    return categories.of_category(query, trimmed, label, key, column, lookup)


def read_column(query: Query, source: str, column: Column) -> str:
    """Add a column to the query, encoded as the schema does it, and return its name."""
    if column.kind == "category":
        return read_category(query, source, column, [*map(str, range(len(column.categories))), "NULL", "-1"])
    if column.kind == "number" and column.unit not in (DURATION, SECONDS):
        value = query.read(inputs.as_number(source, column), source)
        return query.add(inputs.without_codes(value, column), value)
    trimmed = query.read(inputs.as_text(source), source)
    if column.kind == "date":
        seconds = _read_date(query, trimmed, column)
    else:
        seconds = _read_duration(query, source, trimmed, column)
    if doubtful_ranges(column):
        seconds = query.add(times.unless_doubtful(seconds, trimmed, column), seconds, trimmed)
    return seconds


def _read_date(query: Query, trimmed: str, column: Column) -> str:
    """Add a date's seconds on the training data's clock to the query, and return their name."""
    own_clock, offset = times.as_moment(trimmed, column)
    seconds = query.add(own_clock, trimmed)
    if not column.zone:
        return seconds
    offset = query.add(offset, trimmed)
    utc = query.add(times.as_utc(seconds, offset), seconds, offset)
    return query.add(times.as_wall_clock(seconds, utc, column), seconds, utc)


def _read_duration(query: Query, source: str, trimmed: str, column: Column) -> str:
    """Add a duration's seconds to the query, and return their name."""
    clock = query.add(times.without_days(trimmed), trimmed)
    seconds = times.as_duration(trimmed, clock, column)
    if column.unit == DURATION:
        return query.add(seconds, trimmed, clock)
    value = query.read(inputs.as_number(source, column, otherwise="NULL"), source)
    either = case("", {f"{value} IS NOT NULL": inputs.without_codes(value, column)}, seconds)
    return query.add(either, value, trimmed, clock)


def read_source(query: Query, column: SourceColumn) -> str:
    """Add a column to the query as `SourceColumn.read` gives it, but with any infinities; return its name."""
    source = table_column(column.name)
    if column.type == "text":
        return _read_text(query, source, column)
    if column.type != "truth":
        return read_column(query, source, column.column)
    truths = [str(TRUTHS[each.lower()]) for each in column.column.categories]
    truth = read_category(query, source, column.column, [*truths, "NULL", "NULL"])
    return query.add(f"CAST({truth} AS DOUBLE)", truth)


def _read_text(query: Query, source: str, column: SourceColumn) -> str:
    """Add a column of text to the query. A number in it is refused unless its spelling is certain."""
    written, value = f"CAST({source} AS TEXT)", f"CAST({source} AS DOUBLE)"
    is_changed = f"abs({value}) >= 1e15 OR {written} GLOB '*e*' OR CAST({written} AS DOUBLE) <> {value}"
    refusal = fault(f"{column.name} must hold text", source, "TEXT")
    is_float = f"lower(typeof({source})) IN ('real', 'double', 'float')"
    results = {
        f"{source} IS NULL OR {inputs.is_text(source)}": inputs.as_text(source),
        f"{written} GLOB '*nan'": "NULL",
        inputs.is_number(written) if column.is_padded else "FALSE": refusal,
        case("", {is_float: is_changed}, "FALSE"): refusal,
    }
    trimmed = query.read(case("", results, categories.as_label(written)), source)
    respelled = {text(each): text(category_name(each)) for each in _BOOLEANS}
    blanks = dict.fromkeys(map(text, sorted(column.blanks)), "NULL")
    return query.add(case(trimmed, respelled | blanks, trimmed), trimmed)
