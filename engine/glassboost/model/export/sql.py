"""A model as one SQL query, in the SQL that SQLite and DuckDB share."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from glassboost.data.column import Column
from glassboost.data.names import listed
from glassboost.data.target_leaks import filters_for_scoring
from glassboost.errors import ExportError
from glassboost.features.combinations import CombinationStatistic
from glassboost.features.generated import Arithmetic, GroupTable
from glassboost.features.kinds import CategoryFeature
from glassboost.losses.links import IDENTITY, LARGEST_EXPONENT, LOG, LOGIT, SOFTMAX
from glassboost.model.export import sql_inputs as inputs
from glassboost.model.export.splits import FeatureSplits, against_missing, splits_by_feature
from glassboost.model.export.sql_combinations import check_combinations, read_combination
from glassboost.model.export.sql_generated import check_tables, read_arithmetic, read_groups
from glassboost.model.export.sql_query import Query, table_column
from glassboost.model.export.sql_text import case, literal, name, number
from glassboost.model.export.sql_values import ModelValues
from glassboost.model.model import Model
from glassboost.model.task import probability_names

MOST_NODES = 2_000_000
MOST_NESTED = 10  # CASEs in a tree; SQLite's parser has room for 100 tokens, and each takes six
_TERMS = 32  # in one pair of brackets; both databases stop at expressions 1,000 deep
_LISTED = 4  # categories after IN; DuckDB turns a longer list into a join
_COMPARED = 8  # classes that are compared in one expression


def to_sql(model: Model, table: str | Sequence[str] = "data", keep: str | Sequence[str] = ()) -> str:
    """Return an SQL query that makes the model's predictions in SQLite or DuckDB.

    Parameters
    ----------
    model : Model
        The model.
    table : str or sequence of str, default "data"
        The raw table: the query computes any formulas and generated features. Give a qualified name in
        parts, as in ("sales", "leads").
    keep : str or sequence of str, optional
        Columns of the table, such as an ID, to put first in the result.

    Returns
    -------
    str
        A query that gives a row for each row of the table, with `prediction` and, if the model has
        classes, a probability for each. If the model has a filter that a new row can be checked against,
        `outside_filter` marks the rows that fail it.

    Raises
    ------
    ExportError
        If SQL cannot hold the model, as when its trees are too deep. The message gives the reason.

    Examples
    --------
    >>> import glassboost as gb
    >>> from glassboost_resources.samples import SAMPLES
    >>> frame = gb.read_table(SAMPLES[2].path)
    >>> model = gb.train(frame, "species", n_estimators=5)
    >>> import sqlite3
    >>> database = sqlite3.connect(":memory:")
    >>> _ = frame.to_sql("penguins", database)
    >>> rows = database.execute(gb.to_sql(model, "penguins")).fetchall()
    >>> [row[0] for row in rows] == list(model.predict(frame))
    True
    >>> database.close()
    """
    refuse_quantiles(model)
    parts, kept = ([each] if isinstance(each, str) else list(each) for each in (table, keep))
    if len(model.forest.nodes) > MOST_NODES:
        raise ExportError(
            f"The model has {len(model.forest.nodes):,} nodes, and a query can have {MOST_NODES:,}. "
            "Export fewer rounds, or to XGBoost."
        )
    by_feature, exposure = splits_by_feature(model), model.task.roles.exposure
    check_tables(by_feature)
    check_combinations(by_feature)
    by_feature.sort(key=lambda splits: not splits.feature.is_generated)  # others then reuse their codes
    shaping, columns = model.schema.shaping, [source for splits in by_feature for source in splits.sources]
    filters = filters_for_scoring(model.task.roles, shaping)
    names = {*(column.name for column in columns), *filter(None, [exposure])}
    _check_names((names | shaping.reads(*names, *filters)).difference(shaping.by_name))
    if formulas := [each for each in kept if each in shaping.by_name]:
        raise ExportError(f"A query keeps only columns of the table, and not the formula {listed(formulas)}.")
    headings = [*kept, "prediction", *probability_names(model.classes), *["outside_filter"] * bool(filters)]
    if twice := [each for each, count in Counter(headings).items() if count > 1]:
        raise ExportError(f"The result would have {listed(twice)} twice. Keep other columns.")
    _check_names(headings)
    query = Query()
    results = {each: query.add(table_column(each)) for each in kept}
    values = ModelValues(query, shaping, [*names, *filters], columns)
    read = [_read(query, values, splits) for splits in by_feature]
    offset = []
    if exposure is not None:
        value = values.encoded(Column(exposure))
        offset = [query.add(inputs.as_exposure(value, exposure), value)]
    trees = _trees(model, _conditions(model, by_feature, read))
    raw = [
        query.add(
            _opaque(_sum([number(base), *trees[output :: model.outputs], *offset]), read), *read, *offset
        )
        for output, base in enumerate(model.base.tolist())
    ]
    results |= _answers(model, query, raw)
    if filters:
        results["outside_filter"] = values.outside(filters)
    return query.text(".".join(map(name, parts)), results)


def _check_names(names: Iterable[str]) -> None:
    """Refuse names that differ only in letter case."""
    names = sorted(names)
    counts = Counter(each.encode().lower() for each in names)
    if twins := [each for each in names if counts[each.encode().lower()] > 1]:
        raise ExportError(f"SQL overlooks letter case, so it cannot tell the columns {listed(twins)} apart.")


def _read(query: Query, values: ModelValues, splits: FeatureSplits) -> str:
    """Add a feature to the query, and return the name of the value that the trees compare."""
    if isinstance(splits.feature, CategoryFeature):
        lookup = splits.feature.sql_lookup(splits.column, splits.thresholds)
        return values.looked_up(splits.column, list(map(str, lookup)))
    encoded = [values.encoded(column) for column in splits.sources]
    if isinstance(splits.feature, Arithmetic):
        return read_arithmetic(query, splits.feature, encoded)
    if isinstance(splits.feature, CombinationStatistic):
        return read_combination(query, splits, encoded)
    if isinstance(splits.feature, GroupTable):
        return read_groups(query, splits, encoded)
    return query.add(splits.feature.to_sql(encoded, splits.sources), *encoded)


def _conditions(model: Model, by_feature: list[FeatureSplits], read: list[str]) -> dict[int, tuple[str, str]]:
    """Return, for each split, the conditions on which a row goes left and right. Equal splits share them."""
    found: dict[int, tuple[str, str]] = {}
    for splits, value in zip(by_feature, read, strict=True):
        nodes = model.forest.nodes[splits.nodes]
        if splits.feature.levels:
            sides = against_missing(model, splits)
            sides = np.column_stack([np.zeros(len(sides), bool), sides]) != nodes["missing_left"][:, None]
            distinct, places = np.unique(sides, axis=0, return_inverse=True)
            pairs = [(_among(value, left), _among(value, ~left)) for left in distinct]
        else:
            places = splits.thresholds.searchsorted(nodes["threshold"]) * 2 + nodes["missing_left"]
            is_ranked = splits.is_ranked or isinstance(splits.feature, CategoryFeature)  # and so never NULL
            thresholds = splits.thresholds.tolist()
            marks = map(str, range(len(thresholds))) if is_ranked else map(number, thresholds)
            or_missing = "" if is_ranked else f" OR {value} IS NULL"
            pairs = [
                (f"{value} <= {mark}{to_left}", f"{value} > {mark}{to_right}")
                for mark in marks
                for to_left, to_right in (("", or_missing), (or_missing, ""))
            ]
        found |= {
            node: pairs[place] for node, place in zip(splits.nodes.tolist(), places.tolist(), strict=True)
        }
    return found


def _among(value: str, members: np.ndarray) -> str:
    """Return the condition that a category's code is one of those that `members` marks."""
    for test, codes in (("IN", np.flatnonzero(members)), ("NOT IN", np.flatnonzero(~members))):
        if 0 < len(codes) <= min(_LISTED, len(members) / 2):
            return f"{value} {test} ({', '.join(map(str, codes))})"
    return f"substr('{''.join(map(str, members.astype(int)))}', {value} + 1, 1) = '1'"


def _trees(model: Model, conditions: dict[int, tuple[str, str]]) -> list[str]:
    """Return each tree as a CASE expression.

    Of a node's children, the simpler is nested and the other goes on in the same CASE. So a tree of any depth
    nests only as deep as the largest full tree within it.
    """
    forest, trees = model.forest, list[str]()
    lefts, values, starts = forest.nodes["left"].tolist(), forest.values.tolist(), forest.starts.tolist()
    for start, stop in pairwise(starts):
        built: dict[int, tuple[int, str]] = {}  # how deep a node nests, and its WHENs or its value
        for node in range(stop - 1, start - 1, -1):
            if not lefts[node]:
                built[node] = 0, number(values[node])
                continue
            children = [built.pop(start + lefts[node] + side) for side in (0, 1)]
            side = int(children[1][0] < children[0][0])
            (inner, nested), (outer, rest) = children[side], children[1 - side]
            whens = f"WHEN {conditions[node][side]} THEN {f'CASE {nested} END' if inner else nested}"
            built[node] = max(inner + 1, outer), f"{whens} {'' if outer else 'ELSE '}{rest}"
        depth, whole = built[start]
        if depth > MOST_NESTED:
            raise ExportError(
                f"Tree {len(trees) // model.outputs + 1:,} needs {depth} nested CASEs, and SQLite has room "
                f"for {MOST_NESTED}. Train with a max_depth of {MOST_NESTED} at most, or export to XGBoost."
            )
        trees.append(f"CASE {whole} END" if depth else whole)
    return trees


def _sum(terms: list[str]) -> str:
    """Return the sum of the terms, bracketed so that the expression stays shallow."""
    while len(terms) > _TERMS:
        terms = [f"({_sum(terms[start : start + _TERMS])})" for start in range(0, len(terms), _TERMS)]
    return "\n  + ".join(terms)


def _opaque(total: str, read: list[str]) -> str:
    """Return the sum inside a CASE that always holds. Outside one, DuckDB slowly searches it for repeats."""
    return f"CASE WHEN coalesce(abs({read[0]}), 0) >= 0 THEN\n  {total} END" if read else total


def _answers(model: Model, query: Query, raw: list[str]) -> dict[str, str]:
    """Add the prediction and any probabilities to the query, and return their names by heading."""
    predicted = _inverse_link(model, query, raw)
    if model.classes is None:
        return {"prediction": predicted[0]}
    classes = list(map(literal, model.task.numbered.tolist()))
    if model.outputs == 1:
        (positive,), (negative,) = predicted, _inverse_link(model, query, [query.add(f"-{raw[0]}", *raw)])
        chosen = query.add(
            case("", {f"{positive} > {number(model.cutoff)}": classes[1]}, classes[0]), positive
        )
        predicted = [negative, positive] if model.task.positive else [positive, negative]
    else:
        top = _greatest(query, raw)
        firsts = {each: classes[raw.index(each)] for each in raw}  # equal scores share one name
        chosen = query.add(case(top, firsts, "NULL"), top, *raw)
    return {"prediction": chosen, **dict(zip(probability_names(model.classes), predicted, strict=True))}


def refuse_quantiles(model: Model) -> None:
    """Raise an ExportError for a model of several quantiles, which no export would keep from crossing."""
    if model.quantiles:
        raise ExportError(
            "A model of several quantiles cannot be exported, since they could then cross. Train each by "
            f"itself, or in Python export one at a time, as model.of_quantile({model.loss.parameter:g})."
        )


def _inverse_link(model: Model, query: Query, raw: list[str]) -> list[str]:
    """Add the inverse link of each output's raw score to the query, and return their names."""

    def exp(value: str) -> str:
        return f"exp({case('', {f'{value} > {LARGEST_EXPONENT}': str(LARGEST_EXPONENT)}, value)})"

    link = model.loss.link
    if link is IDENTITY:
        return raw
    if link is LOG:
        return [query.add(exp(each), each) for each in raw]
    if link is LOGIT:
        return [query.add(f"1 / (1 + {exp('-' + each)})", each) for each in raw]
    if link is SOFTMAX:
        top = _greatest(query, raw)
        odds = [query.add(f"exp({each} - {top})", each, top) for each in raw]
        total = query.add(_sum(odds), *odds)
        return [query.add(f"{each} / {total}", each, total) for each in odds]
    raise ExportError(f"The SQL export cannot write the {link.name} link of the loss {model.loss.name}.")


def _greatest(query: Query, values: list[str]) -> str:
    """Add the greatest of the values and return its name. The two databases share no function for it."""
    while len(values) > 1:
        groups, values = [values[start : start + _COMPARED] for start in range(0, len(values), _COMPARED)], []
        for group in groups:
            wins = {
                " AND ".join(f"{each} >= {other}" for other in group[place + 1 :]): each
                for place, each in enumerate(group[:-1])
            }
            values.append(query.add(case("", wins, group[-1]), *group))
    return values[0]
