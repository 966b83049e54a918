"""A model as one SQL query, in the SQL that SQLite and DuckDB share."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from glassboost.data.column import Column
from glassboost.data.names import listed
from glassboost.data.parsing.spelling import DURATION, SECONDS
from glassboost.errors import ExportError
from glassboost.features.kinds import CategoryFeature
from glassboost.losses.links import IDENTITY, LARGEST_EXPONENT, LOG, LOGIT, SOFTMAX
from glassboost.model.export import sql_categories as categories
from glassboost.model.export import sql_inputs as inputs
from glassboost.model.export import sql_times as times
from glassboost.model.export.splits import FeatureSplits, against_missing, doubtful_ranges, splits_by_feature
from glassboost.model.export.sql_text import case, literal, name, number
from glassboost.model.model import Model
from glassboost.model.task import probability_names

MOST_COLUMNS = 2000  # in one step: SQLite's limit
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
        The table that has the model's columns. Give a qualified name in parts, as in ("sales", "leads").
    keep : str or sequence of str, optional
        Columns of the table, such as an ID, to put first in the result.

    Returns
    -------
    str
        A query that gives a row for each row of the table, with `prediction` and, if the model has
        classes, a probability for each.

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
    parts, kept = ([each] if isinstance(each, str) else list(each) for each in (table, keep))
    if len(model.forest.nodes) > MOST_NODES:
        raise ExportError(
            f"The model has {len(model.forest.nodes):,} nodes, and a query can have {MOST_NODES:,}. "
            "Export fewer rounds, or to XGBoost."
        )
    by_feature, exposure = splits_by_feature(model), model.task.roles.exposure
    read_names = {source.name for splits in by_feature for source in splits.sources}
    _check_names({*read_names, *filter(None, [exposure])})
    headings = [*kept, "prediction", *probability_names(model.classes)]
    if twice := [each for each, count in Counter(headings).items() if count > 1]:
        raise ExportError(f"The result would have {listed(twice)} twice. Keep other columns.")
    _check_names(headings)
    query = _Query()
    results = {each: query.add(_source(each)) for each in kept}
    read = [_read(query, splits) for splits in by_feature]
    offset = []
    if exposure is not None:
        value = query.add(inputs.as_number(_source(exposure), Column(exposure)))
        offset = [query.add(inputs.as_exposure(value, exposure), value)]
    trees = _trees(model, _conditions(model, by_feature, read))
    raw = [
        query.add(
            _opaque(_sum([number(base), *trees[output :: model.outputs], *offset]), read), *read, *offset
        )
        for output, base in enumerate(model.base.tolist())
    ]
    return query.text(".".join(map(name, parts)), results | _answers(model, query, raw))


class _Query:
    """A query in steps. Each value is computed once, in the first step that has its inputs."""

    def __init__(self) -> None:
        self._names: dict[str, str] = {}  # by expression
        self._first_step: dict[str, int] = {}  # by name: the step that computes the value
        self._last_step: dict[str, int] = {}  # by name: the last step that reads it

    def add(self, expression: str, *needs: str) -> str:
        """Add an expression that reads the values named in `needs`, and return its own name."""
        if expression in self._first_step:  # already a name
            return expression
        step = max((self._first_step[each] + 1 for each in needs), default=0)
        alias = self._names.setdefault(expression, f"v{len(self._names) + 1}")
        self._first_step[alias] = step
        self._last_step |= {each: max(self._last_step.get(each, 0), step) for each in needs}
        return alias

    def text(self, table: str, results: dict[str, str]) -> str:
        """Return the whole query. `results` gives the name of the value under each heading.

        It is ordered by row number, since some versions of DuckDB shuffle the rows of a materialized step.
        """
        last, order = max(self._first_step.values()), self.add("row_number() OVER ()")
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
            body = ",\n  ".join(columns)
            steps.append(f"glassboost_{step} AS MATERIALIZED (SELECT\n  {body}\nFROM {source})")
            source = f"glassboost_{step}"
        shown = ", ".join(f"{alias} AS {name(heading)}" for heading, alias in results.items())
        return "WITH " + ",\n".join(steps) + f"\nSELECT {shown}\nFROM {source}\nORDER BY {order}\n"


def _source(column: str) -> str:
    return f"t.{name(column)}"  # SQLite would take a bare name that it cannot find for text


def _check_names(names: Iterable[str]) -> None:
    """Refuse names that differ only in letter case."""
    names = sorted(names)
    counts = Counter(each.encode().lower() for each in names)
    if twins := [each for each in names if counts[each.encode().lower()] > 1]:
        raise ExportError(f"SQL overlooks letter case, so it cannot tell the columns {listed(twins)} apart.")


def _read(query: _Query, splits: FeatureSplits) -> str:
    """Add a feature to the query, and return the name of the value that the trees compare."""
    if isinstance(splits.feature, CategoryFeature):
        lookup = splits.feature.sql_lookup(splits.column, splits.thresholds)
        return _read_category(query, splits.column, list(map(str, lookup)))
    values = [_read_column(query, column) for column in splits.sources]
    return query.add(splits.feature.to_sql(values, splits.sources), *values)


def _read_category(query: _Query, column: Column, lookup: list[str]) -> str:
    """Add each row's entry of a lookup by category to the query, and return its name."""
    trimmed = query.add(categories.as_name(_source(column.name), column))
    label = query.add(categories.as_label(trimmed), trimmed)
    words = query.add(categories.as_words(label), label)
    key = query.add(categories.as_key(words), words)
    return query.add(categories.of_category(trimmed, label, key, column, lookup), trimmed, label, key)


def _read_column(query: _Query, column: Column) -> str:
    """Add a column to the query, encoded as the schema does it, and return its name."""
    source = _source(column.name)
    if column.kind == "category":
        return _read_category(query, column, [*map(str, range(len(column.categories))), "NULL", "-1"])
    if column.kind == "number" and column.unit not in (DURATION, SECONDS):
        value = query.add(inputs.as_number(source, column))
        return query.add(inputs.without_codes(value, column), value)
    trimmed = query.add(inputs.as_text(source))
    seconds = (_read_date if column.kind == "date" else _read_duration)(query, trimmed, column)
    if doubtful_ranges(column):
        seconds = query.add(times.unless_doubtful(seconds, trimmed, column), seconds, trimmed)
    return seconds


def _read_date(query: _Query, trimmed: str, column: Column) -> str:
    """Add a date's seconds on the training data's clock to the query, and return their name."""
    own_clock, offset = times.as_moment(trimmed, column)
    seconds = query.add(own_clock, trimmed)
    if not column.zone:
        return seconds
    offset = query.add(offset, trimmed)
    utc = query.add(times.as_utc(seconds, offset), seconds, offset)
    return query.add(times.as_wall_clock(seconds, utc, column), seconds, utc)


def _read_duration(query: _Query, trimmed: str, column: Column) -> str:
    """Add a duration's seconds to the query, and return their name."""
    clock = query.add(times.without_days(trimmed), trimmed)
    seconds = times.as_duration(trimmed, clock, column)
    if column.unit == DURATION:
        return query.add(seconds, trimmed, clock)
    value = query.add(inputs.as_number(_source(column.name), column, otherwise="NULL"))
    either = case("", {f"{value} IS NOT NULL": inputs.without_codes(value, column)}, seconds)
    return query.add(either, value, trimmed, clock)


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
            is_ranked = isinstance(splits.feature, CategoryFeature)  # and so never NULL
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


def _answers(model: Model, query: _Query, raw: list[str]) -> dict[str, str]:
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


def _inverse_link(model: Model, query: _Query, raw: list[str]) -> list[str]:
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


def _greatest(query: _Query, values: list[str]) -> str:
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
