"""A table's formula columns and row filters, checked against the columns that they read."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from glassboost.data.formulas.checking import NOUNS, check, converted_to, find_names
from glassboost.data.formulas.expression import Expression
from glassboost.data.formulas.sources import SourceColumn, as_series
from glassboost.data.formulas.syntax import parse
from glassboost.data.names import distinct_names, find_columns, listed, loose, match, match_once
from glassboost.data.steps import Formula, Formulas, RowFilter, Where, as_filters, as_formulas
from glassboost.errors import DataError, FormulaError, SettingError

MOST_STEPS = 500  # formulas and filters together
Step = Formula | RowFilter


@dataclass(frozen=True)
class Shaping:
    """The formulas and filters of a table, with what it takes to compute them on any table like it.

    Attributes
    ----------
    formulas : tuple of Formula
        The formula columns. Each may read those before it.
    filters : tuple of RowFilter
        The conditions that a training row had to meet. Each may read any formula.
    sources : tuple of SourceColumn
        The columns of the raw table that they read.
    expressions : dict
        The checked form of each formula and filter.
    """

    formulas: tuple[Formula, ...] = ()
    filters: tuple[RowFilter, ...] = ()
    sources: tuple[SourceColumn, ...] = ()
    expressions: dict[Step, Expression] = field(default_factory=dict, compare=False, repr=False)
    _reads: dict[Step, frozenset[str]] = field(default_factory=dict, compare=False, repr=False)

    def __bool__(self) -> bool:
        return bool(self.formulas or self.filters)

    @classmethod
    def learn(cls, frame: pd.DataFrame, formulas: Formulas = None, where: Where = None) -> "Shaping":
        """Check the formulas and filters that are on, against a table whose names are distinct."""
        steps: list[Step] = [*as_formulas(formulas), *as_filters(where)]
        if not (steps := [step for step in steps if step.is_on]):
            return NO_SHAPING
        return cls._checked(steps, list(frame.columns), lambda name: SourceColumn.learn(name, frame[name]))

    @classmethod
    def _checked(
        cls, steps: list[Step], columns: list[str], describe: Callable[[str], SourceColumn]
    ) -> "Shaping":
        """Return the shaping for these steps. `describe` is called for each raw column that they read."""
        reads, columns = columns_read(steps, columns), list(columns)
        used = set().union(*reads.values())
        sources = {name: describe(name) for name in columns if name in used}
        types, expressions = {name: source.type for name, source in sources.items()}, {}
        for step in steps:
            with _naming(step):
                _check_clocks([sources[name] for name in sources if name in reads[step]])
                tree = parse(step.text)
                expression = check(tree, find_names(tree, columns), types.__getitem__)
                if isinstance(step, Formula):
                    expression, types[step.name] = expression.without_noise(), expression.type
                    columns.append(step.name)
                elif condition := converted_to(expression, "truth"):
                    expression = condition
                else:
                    raise tree.error(f"It must be a condition such as x > 0, not {NOUNS[expression.type]}.")
            expressions[step] = expression
        formulas = tuple(step for step in steps if isinstance(step, Formula))
        filters = tuple(step for step in steps if isinstance(step, RowFilter))
        return cls(formulas, filters, tuple(sources.values()), expressions, reads)

    def to_dict(self) -> dict[str, Any]:
        return {
            "formulas": [[formula.name, formula.text] for formula in self.formulas],
            "filters": self.where,
            "sources": [source.to_dict() for source in self.sources],
        }

    def __reduce__(self) -> tuple[Any, ...]:
        return Shaping.from_dict, (self.to_dict(),)  # a deep expression would overflow the pickler's stack

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "Shaping":
        """Return the shaping that `to_dict` described, after checking its text as if it had been typed."""
        sources = {source.name: source for source in map(SourceColumn.from_dict, saved["sources"])}
        steps: list[Step] = [Formula(name, text) for name, text in saved["formulas"]]
        return cls._checked([*steps, *map(RowFilter, saved["filters"])], list(sources), sources.__getitem__)

    @property
    def texts(self) -> dict[str, str]:
        """The formulas as `train` takes them."""
        return {formula.name: formula.text for formula in self.formulas}

    @property
    def where(self) -> list[str]:
        """The filters as `train` takes them."""
        return [each.text for each in self.filters]

    @cached_property
    def by_name(self) -> dict[str, Formula]:
        """The formulas, by the names of their columns."""
        return {formula.name: formula for formula in self.formulas}

    @cached_property
    def types(self) -> dict[str, str]:
        """The type of each source and each formula, by its name."""
        types = {source.name: source.type for source in self.sources}
        return types | {formula.name: self.expressions[formula].type for formula in self.formulas}

    def reads(self, *steps: Step | str | None) -> frozenset[str]:
        """Return the sources and formulas that some steps read, directly or not.

        A name stands for the formula of that name. Any other column reads nothing.
        """
        found = (self.by_name.get(step) if isinstance(step, str) else step for step in steps)
        return frozenset().union(*(self._reads[step] for step in found if step))

    def sources_of(self, *steps: Step | str | None) -> list[SourceColumn]:
        """Return the raw columns that some steps read, directly or not."""
        names = self.reads(*steps)
        return [source for source in self.sources if source.name in names]

    def raw_names(self, names: Iterable[str]) -> list[str]:
        """Return these columns without the formulas, followed by every source."""
        own = [name for name in names if name not in self.by_name]
        return list(dict.fromkeys([*own, *(source.name for source in self.sources)]))

    def complete(self, values: dict[str, Any], rows: int) -> dict[str, Any]:
        """Add to `values`, which has columns by name, each formula that can be computed from them."""
        with np.errstate(all="ignore"):
            for formula in self.formulas:
                if formula.name not in values and self._reads[formula] <= values.keys():
                    values[formula.name] = self.expressions[formula].evaluate(values, rows)
        return values

    def values(
        self, frame: pd.DataFrame, steps: Collection[Step | str | None] | None = None
    ) -> dict[str, Any]:
        """Return the values of the sources that a table has, and of the formulas that follow from them.

        With `steps`, only the sources of those are read.
        """
        sources = self.sources if steps is None else self.sources_of(*steps)
        places = match_once([source.name for source in sources], distinct_names(frame.columns))
        series = [values for _, values in frame.items()] if sources else []
        found = {
            each.name: each.read(series[at]) for each, at in zip(sources, places, strict=True) if at >= 0
        }
        return self.complete(found, len(frame))

    def add_to(
        self, frame: pd.DataFrame, needed: Iterable[str | None] = (), values: dict[str, Any] | None = None
    ) -> pd.DataFrame:
        """Return the table with a column for each formula whose sources it has.

        They come last, in place of any columns of the same names. It is an error if a formula among the
        `needed` names can be neither computed nor found. `values` saves computing them again.
        """
        if not self.formulas:
            return frame
        values = self.values(frame, self.formulas) if values is None else values
        self.require_found(frame, [name for name in needed if name and name not in values])
        if not (names := [name for name in self.by_name if name in values]):
            return frame
        stale = set(match_once(names, distinct_names(frame.columns), taken=self.raw_names(())))
        kept = frame if stale == {-1} else frame.iloc[:, [at not in stale for at in range(frame.shape[1])]]
        added = [as_series(name, self.types[name], values[name], frame.index) for name in names]
        joined = pd.concat([kept, *added], axis=1)
        joined.attrs = frame.attrs
        return joined

    def filtered(
        self, values: dict[str, Any], rows: int, filters: Sequence[RowFilter]
    ) -> tuple[np.ndarray, tuple[int, ...]]:
        """Return which rows meet all these filters, and how many each leaves out of those still left.

        `values` is as from `complete`.
        """
        is_kept, counts = np.ones(rows, bool), []
        for step in filters:
            with np.errstate(all="ignore"):
                passes = self.expressions[step].evaluate(values, rows) == 1
            counts.append(int(np.count_nonzero(is_kept & ~passes)))
            is_kept &= passes
        return is_kept, tuple(counts)

    def met_by(self, frame: pd.DataFrame) -> dict[RowFilter, np.ndarray]:
        """Return which rows of a table meet each filter, for the filters whose columns it has."""
        values = self.values(frame, self.filters)
        known = [each for each in self.filters if self._reads[each] <= values.keys()]
        return {each: self.filtered(values, len(frame), [each])[0] for each in known}

    def inside(self, frame: pd.DataFrame) -> np.ndarray:
        """Return which rows of a table meet all the filters whose columns it has."""
        return np.all([np.ones(len(frame), bool), *self.met_by(frame).values()], axis=0)

    def require(self, frame: pd.DataFrame, steps: Iterable[Step]) -> None:
        """Raise a DataError unless the table has every source of these steps."""
        for step in steps:
            try:
                find_columns([each.name for each in self.sources_of(step)], distinct_names(frame.columns))
            except DataError as error:
                raise DataError(f"{error} It is needed for {step.subject}.") from None

    def require_found(self, frame: pd.DataFrame, names: Iterable[str]) -> None:
        """Raise a DataError unless the table has each formula among these names, or else its sources."""
        if formulas := [self.by_name[name] for name in names if name in self.by_name]:
            places = match([formula.name for formula in formulas], distinct_names(frame.columns))
            self.require(frame, [formula for formula, at in zip(formulas, places, strict=True) if at < 0])


NO_SHAPING = Shaping()


def columns_read(steps: Sequence[Step], columns: Sequence[str]) -> dict[Step, frozenset[str]]:
    """Return the columns and formulas that each step reads, directly or not. It needs only the names."""
    if len(steps) > MOST_STEPS:
        raise SettingError(f"A table can have {MOST_STEPS} formulas and filters, not {len(steps):,}.")
    names, reads, by_name = list(columns), {}, dict[str, frozenset[str]]()
    taken = {loose(name): name for name in names} if steps else {}
    for step in steps:
        with _naming(step):
            direct = find_names(parse(step.text), names).values()
            reads[step] = frozenset(direct).union(*(by_name.get(name, ()) for name in set(direct)))
            if isinstance(step, Formula):
                if other := taken.get(loose(step.name)):
                    raise FormulaError(
                        f"There is already a column named {listed([other])}. Choose a new name."
                    )
                taken[loose(step.name)], by_name[step.name] = step.name, reads[step]
                names.append(step.name)
    return reads


def _check_clocks(sources: list[SourceColumn]) -> None:
    """Refuse dates in different time zones. Each is read on its own clock, so they cannot be compared."""
    zones = {source.column.zone: source.name for source in sources if source.column.zone}
    if len(zones) > 1:
        raise FormulaError(
            f"{listed(list(zones.values()))} are in different time zones. Convert them to one."
        )


@contextmanager
def _naming(step: Step) -> Iterator[None]:
    """Make an error say which formula or filter it is about."""
    try:
        yield
    except FormulaError as error:
        raise FormulaError(error.reason, error.start, error.end, step.subject) from None
