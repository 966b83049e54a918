"""Formulas and filters as steps of a query."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate

from glassboost.data.formulas.expression import Expression
from glassboost.data.shaping import Shaping, Step
from glassboost.errors import ExportError
from glassboost.model.export import sql_operations as operations
from glassboost.model.export.sql_columns import read_source
from glassboost.model.export.sql_letters import replacements
from glassboost.model.export.sql_query import Query

_MOST_NESTED = 10  # brackets and CASEs in one step; SQLite's parser has room for 100 tokens, up to 7 for each
_LONGEST = 2000  # characters of an operand that is written out in place
_NESTING = re.compile(r"'[^']*'|[()]|\bCASE\b|\bEND\b")
_CHANGES = {"(": 1, "CASE": 1, ")": -1, "END": -1}


@dataclass(frozen=True)
class _Term:
    """An SQL expression that is not yet a step of the query."""

    sql: str
    needs: frozenset[str] = frozenset()  # the names of the values that it reads
    may_overflow: bool = False  # it may be an infinity or NaN, which stands for missing


class SqlFormulas:
    """Adds the values of a table's formulas to a query.

    Every step copies the rows, so operations are nested as deeply as SQLite allows. An operand gets a step
    of its own only beyond that, or where the SQL reads it twice.

    `steps` are the filters and the names of the formulas that will be asked for. `categories` are the texts
    with which their results will be compared.
    """

    def __init__(
        self, query: Query, shaping: Shaping, steps: Iterable[Step | str], categories: Iterable[str] = ()
    ) -> None:
        steps = list(steps)
        names = shaping.reads(*steps).union(steps)
        needed = [each for each in shaping.formulas if each.name in names]
        needed_steps: list[Step] = [*needed, *(each for each in shaping.filters if each in steps)]
        parts = (part for step in needed_steps for part in shaping.expressions[step].parts())
        texts = (each for part in parts for each in part.parameters if isinstance(each, str))
        self._query, self._letters = query, set("".join((*texts, *categories)))
        self._terms: dict[Expression, _Term] = {}
        self._columns: dict[str, _Term] = {}
        for source in shaping.sources_of(*steps):
            value = read_source(query, source)
            self._columns[source.name] = _Term(
                value, frozenset([value]), source.type in ("number", "duration")
            )
        for formula in needed:  # in order, so that a long chain of them needs no deep recursion
            self._columns[formula.name] = self._term(shaping.expressions[formula], formula.subject)

    def add(self, expression: Expression, subject: str) -> str:
        """Add an expression to the query and return its name. `subject` names it in an error."""
        term = self._finite(self._term(expression, subject))
        return self._query.add(term.sql, *term.needs)

    def _term(self, expression: Expression, subject: str) -> _Term:
        """Return the SQL of an expression, after adding any steps that it needs."""
        operation, parameters = expression.operation, expression.parameters
        if operation == "column":
            return self._columns[parameters[0]]
        if operation == "constant":
            return _Term(operations.constant_sql(expression.value, expression.type))
        if operation in operations.REWRITTEN:
            return self._term(operations.REWRITTEN[operation](*expression.operands), subject)
        if expression not in self._terms:
            if operation not in operations.SPELLINGS:
                raise ExportError(f"The SQL export cannot compute {operation!r}, which {subject} needs.")
            operands = []
            for place, operand in enumerate(expression.operands):
                term = self._term(operand, subject)
                passes = place in operations.PASS_INFINITY.get(operation, ())
                operands.append(term if passes else self._finite(term))
            self._terms[expression] = self._operation(expression, operands, subject)
        return self._terms[expression]

    def _operation(self, expression: Expression, operands: list[_Term], subject: str) -> _Term:
        """Return the SQL of an expression's last operation."""
        operation, spell = expression.operation, operations.SPELLINGS[expression.operation]
        if operation == "to_text":
            spell = partial(spell, subject=subject)
        elif operation == "to_number":
            operands = [self._spelled(operations.SPELLINGS["trim"], operands)]
        elif operation == "equal" and all(
            each.type == "text" and not each.is_constant for each in expression.operands
        ):
            spell = partial(operations.equal_texts, subject=subject)
        term = self._spelled(spell, operands, *expression.parameters)
        if operation in ("lower", "upper"):
            for pair in replacements(operation, self._letters).items():
                term = self._spelled(operations.SPELLINGS["replace"], [term], *pair)
        return replace(term, may_overflow=operation in operations.MAY_OVERFLOW)

    def _spelled(self, spell: Callable[..., str], operands: list[_Term], *parameters: object) -> _Term:
        """Return the SQL that `spell` gives, with names for the operands that cannot be written in place."""
        marks = [f"\0{place}\0" for place in range(len(operands))]  # no literal has a NUL
        outline = spell(*marks, *parameters)
        room = _MOST_NESTED - _nesting(outline)
        operands = [
            self._named(each)
            if each.needs
            and (outline.count(mark) > 1 or len(each.sql) > _LONGEST or _nesting(each.sql) > room)
            else each
            for each, mark in zip(operands, marks, strict=True)
        ]
        needs = frozenset().union(*(each.needs for each in operands))
        return _Term(spell(*(each.sql for each in operands), *parameters), needs)

    def _named(self, term: _Term) -> _Term:
        name = self._query.add(term.sql, *term.needs)
        return replace(term, sql=name, needs=frozenset([name]))

    def _finite(self, term: _Term) -> _Term:
        return self._spelled(operations.finite, [term]) if term.may_overflow else term


def _nesting(sql: str) -> int:
    """Return how deeply brackets and CASEs are nested."""
    return max(accumulate(_CHANGES.get(token, 0) for token in _NESTING.findall(sql)), default=0)
