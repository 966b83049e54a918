"""The steps of a query that compute generated features."""

import numpy as np

from glassboost.data.names import listed
from glassboost.errors import ExportError
from glassboost.features.generated import KEY_SPLITTER, Arithmetic, GroupDeviation, GroupTable
from glassboost.model.export.splits import FeatureSplits, needed_groups
from glassboost.model.export.sql_lookups import look_up
from glassboost.model.export.sql_operations import finite
from glassboost.model.export.sql_query import Query
from glassboost.model.export.sql_text import case, number

MOST_GROUPS = 4_000_000  # that a query lists, in all its tables
MOST_TABLES = 200


def check_tables(by_feature: list[FeatureSplits]) -> None:
    """Refuse a model whose tables of groups are too many or too large for a query."""
    sizes = {each: len(needed_groups(each)[1]) for each in by_feature if isinstance(each.feature, GroupTable)}
    for count, most, what in (
        (len(sizes), MOST_TABLES, "tables of groups"),
        (sum(sizes.values()), MOST_GROUPS, "groups"),
    ):
        if count > most:
            largest = [each.feature.name(each.sources) for each in sorted(sizes, key=lambda x: -sizes[x])]
            raise ExportError(
                f"The features {listed(largest, 3)} need {count:,} {what}, and a query can have {most:,}. "
                "Train with fewer generated_features, or export to XGBoost."
            )


def read_arithmetic(query: Query, feature: Arithmetic, operands: list[str]) -> str:
    """Add arithmetic on the values named in `operands` to the query, and return its name."""
    result = operands[0]
    for operator, operand in zip(feature.operators, operands[1:], strict=True):
        right = f"nullif({operand}, 0)" if operator == "/" else operand
        result = query.add(finite(f"({result} {operator} {right})"), result, operand)
    return result


def read_groups(query: Query, splits: FeatureSplits, encoded: list[str]) -> str:
    """Add a feature that has a table of groups to the query, and return its name.

    `encoded` names its columns. A deviation is given as it is, and a statistic or a count as its rank.
    """
    assert isinstance(splits.feature, GroupTable)
    groups, numbers, unseen = needed_groups(splits)
    keys = [query.add(_as_key(each), each) for each in encoded[splits.feature.first_key :]]
    found = [look_up(query, keys, [*groups.T, numbers])] if len(numbers) else []
    entry = f"coalesce({found[0] if found else 'NULL'}, {_spelled(unseen)})"
    if not isinstance(splits.feature, GroupDeviation):
        return query.add(entry, *found)
    deviation = f"({encoded[0]} - {entry})"
    is_a_number = f"abs({deviation}) <= {number(np.inf)}"  # DuckDB's NaN is above infinity
    return query.add(case("", {is_a_number: deviation}, "NULL"), encoded[0], *found)


def _as_key(value: str) -> str:
    """Return what `key_values` does."""
    scaled = f"{value} * {number(KEY_SPLITTER)}"
    return case("", {f"abs({scaled}) < {number(np.inf)}": f"{scaled} - ({scaled} - {value})"}, number(np.inf))


def _spelled(entry: float) -> str:
    return str(entry) if isinstance(entry, int) else "NULL" if np.isnan(entry) else number(entry)
