"""The description of how a table becomes training data, which the window and the command line share."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from glassboost.data.steps import Formula, Formulas, RowFilter, Where, as_filters, as_formulas
from glassboost.errors import DataError, SettingError
from glassboost.project.table import Progress, Source, Table

if TYPE_CHECKING:  # a window holds plans before it has imported pandas
    import numpy as np

    from glassboost.data.dataset import Dataset, Roles
    from glassboost.data.shaped_table import ShapedTable

FEATURE, IGNORED, ID = "feature", "ignored", "ID"
TIME_ONLY = "time only"  # it orders the split, and no tree learns from it
LEARNED = (FEATURE, "time")
_SHARED = (FEATURE, IGNORED, ID)  # any number of columns may have these
# The role that comes with a task's losses, and whether they can do without it.
TASK_ROLES = {"count": ("exposure", True), "ranking": ("group", False), "survival": ("event", False)}
FEWEST_TO_SPLIT = 20  # rows; a smaller table is an example to work through, and a score on it means nothing


def suggested_role(table: Table, name: str) -> str:
    """Return a column's role until the user gives it one: a feature, unless the table sets it aside."""
    from glassboost.data.identifiers import ID_REASONS

    if name not in table.set_aside:
        return FEATURE
    return ID if table.set_aside[name] in ID_REASONS else IGNORED


def _job(role: str) -> str:
    """Return the field of `Roles` that a role fills: "time only" is a time too."""
    return "time" if role == TIME_ONLY else role


def _checked_roles(roles: Mapping[str, str], columns: list[str]) -> dict[str, str]:
    """Return the roles, checked, by each column's name as the table spells it. Features are left out."""
    from glassboost.data.names import find_columns, listed
    from glassboost.data.prepare import ROLES

    known = (*ROLES, *_SHARED, TIME_ONLY)
    if unknown := [role for role in roles.values() if role not in known]:
        raise SettingError(f"There is no role named {listed(unknown[:1])}. Choose from: {', '.join(known)}.")
    names = [columns[index] for index in find_columns([*map(str, roles)], columns)]
    spelled = {name: role for name, role in zip(names, roles.values(), strict=True) if role != FEATURE}
    for job in ROLES:
        if len(rivals := [name for name, role in spelled.items() if _job(role) == job]) > 1:
            raise SettingError(f"Only one column can be the {job}, not {listed(rivals)}.")
    return spelled


@dataclass(frozen=True, eq=False)
class Plan:
    """How a table becomes training data: its formulas and filters, its columns' roles, and the split.

    The window, the command line and projects all describe their data with a plan, and `train` takes one.
    It is immutable, so each run keeps its own. Change one with `dataclasses.replace` or `with_role`.

    Parameters
    ----------
    table : Table
        The table, with the options that it was read with.
    roles : mapping of str to str, optional
        A role by column name. "target", "weight", "group", "time", "exposure" and "event" are each for one
        column, as in `Roles`. "time only" is a time that no tree learns from. Any number of columns may be
        "ignored" or "ID". Every other column is a feature.
    positive_class : optional
        Of two classes, the one to detect.
    loss : str, optional
        The name of the loss. By default it is chosen from the target.
    validation : float or Table, default 0.2
        The share of the rows for early stopping, or a second table from `read_beside`.
    test : float or Table, default 0.1
        The share of the rows that training never sees, or a second table.
    seed : int, default 0
        Fixes which rows are held out.
    asked_about_dates : bool, default False
        Whether the window has already offered to split by date.
    same_entities : bool, default False
        As in `Roles`.
    second_roles : mapping of str to str, optional
        A column name by role, for a column that has another role in `roles`, such as a weight that is also
        the exposure.
    formulas : dict of str to str, or sequence of Formula, optional
        Columns to compute. They follow the table's own in `columns`, and can have any role.
    where : str, or sequence of str or RowFilter, optional
        Conditions that a row must meet to be used.
    keep : tuple of str, default ()
        As in `Roles`. `with_role` keeps it up to date.

    Examples
    --------
    >>> import glassboost as gb
    >>> from glassboost_resources.samples import SAMPLES
    >>> plan = gb.Plan.suggested(gb.Table.read(SAMPLES[0].path)).with_role("target", "churned")
    >>> plan.role_of("customer")
    'ID'
    >>> gb.train(plan, n_estimators=5).target
    'churned'
    """

    table: Table
    roles: Mapping[str, str] = field(default_factory=dict)
    positive_class: Any = None
    loss: str | None = None
    validation: float | Table = 0.2
    test: float | Table = 0.1
    seed: int = 0
    asked_about_dates: bool = False
    same_entities: bool = False
    second_roles: Mapping[str, str] = field(default_factory=dict)
    formulas: Any = ()  # always a tuple of Formula, once the plan is made
    where: Any = ()  # and a tuple of RowFilter
    keep: tuple[str, ...] = ()
    _made: list["Dataset"] = field(default_factory=list, init=False)
    _saved_assignment: list["np.ndarray"] = field(default_factory=list, init=False)
    _making: threading.Lock = field(default_factory=threading.Lock, init=False)

    def __post_init__(self) -> None:
        """Check the fields. A plan may be unfinished, but must hold nothing that a project file cannot."""
        from glassboost.data.prepare import ROLES
        from glassboost.data.splits import Split
        from glassboost.losses import LOSSES

        if not isinstance(self.table, Table):
            raise DataError(f"A plan needs a Table, as from Table.read, not {type(self.table).__name__}.")
        if self.loss not in (None, *LOSSES):
            raise SettingError(f"A plan's loss must be one of {', '.join(LOSSES)}, not {self.loss!r:.40}.")
        # Each share by itself: while the user changes them, the two may leave no rows.
        Split(self.shares["validation"], 0.0, self.seed)
        Split(0.0, self.shares["test"])
        if self.seed >= 2**63:
            raise SettingError("The split's seed must be below 2⁶³.")
        vars(self).update(formulas=as_formulas(self.formulas), where=as_filters(self.where))
        self.table.columns_read(self.steps)  # refuses a mistake in the syntax or in a name
        resting = {each.name for each in self.formulas}.difference(self.columns)
        # A formula that is switched off remembers that it is ignored, but cannot stay the target.
        roles = {name: role for name, role in self.roles.items() if name not in resting or role in _SHARED}
        vars(self)["roles"] = _checked_roles(roles, [*self.columns, *resting])
        vars(self)["keep"] = tuple(name for name in self.keep if name in self._read_by_target)
        # A second role lapses when its column is gone, or when another column takes the role.
        vars(self)["second_roles"] = {
            role: name
            for role, name in self.second_roles.items()
            if role in ROLES and name in self.roles and role not in map(_job, self.roles.values())
        }

    def __repr__(self) -> str:
        return f"<Plan for {self.table.name}, with the target {self.target!r}>"

    @classmethod
    def suggested(cls, table: Table) -> "Plan":
        """Return the plan that the window and the command line start from.

        It leaves out the columns in `table.set_aside`. A table of 20 rows or more has 20% of them held out
        for validation and 10% for the test, and a smaller one has none.

        Parameters
        ----------
        table : Table
            The table to plan for.

        Returns
        -------
        Plan
            A plan that lacks only its target: give that with `with_role`.
        """
        plan = cls(table, {name: suggested_role(table, name) for name in table.set_aside})
        return plan if len(table.frame) >= FEWEST_TO_SPLIT else replace(plan, validation=0.0, test=0.0)

    @property
    def target(self) -> str | None:
        """The name of the column to predict, or None until one is chosen."""
        return self.column_with("target")

    @cached_property
    def steps(self) -> tuple[Formula | RowFilter, ...]:
        """The formulas and then the filters, without those that are switched off."""
        return tuple(step for step in (*self.formulas, *self.where) if step.is_on)

    @cached_property
    def columns(self) -> list[str]:
        """The names of the table's columns, followed by those of the formulas that are on."""
        return [*self.table.columns, *(each.name for each in self.formulas if each.is_on)]

    @property
    def shaped(self) -> "ShapedTable":
        """The table with its formula columns, and what the filters leave out. Only the first use is slow."""
        return self.table.shaped(self.steps)

    @cached_property
    def _read_by_target(self) -> frozenset[str]:
        """The columns that the formulas of the target and of any event read."""
        outcomes, reads = (self.target, self.column_with("event")), self.table.columns_read(self.steps)
        return frozenset().union(
            *(reads[each] for each in self.formulas if each.is_on and each.name in outcomes)
        )

    def with_steps(self, formulas: Formulas, where: Where) -> "Plan":
        """Return the plan with other formulas and filters. The role of a formula that is gone goes with it.

        Parameters
        ----------
        formulas, where
            As for `Plan`.

        Returns
        -------
        Plan
        """
        formulas = as_formulas(formulas)
        names = {*self.table.columns, *(each.name for each in formulas)}
        roles = {name: role for name, role in self.roles.items() if name in names}
        plan = replace(self, formulas=formulas, where=where, roles=roles)
        targets = [[each for each in its.formulas if each.name == its.target] for its in (self, plan)]
        is_same = plan.target == self.target and targets[0] == targets[1]
        return plan if is_same else replace(plan, positive_class=None, loss=None)

    @property
    def second_tables(self) -> dict[str, Table]:
        """The tables that supply the "validation" or the "test" rows, if any do."""
        held_out = {"validation": self.validation, "test": self.test}
        return {name: each for name, each in held_out.items() if isinstance(each, Table)}

    @property
    def shares(self) -> dict[str, float]:
        """The shares of the table that are held out as "validation" and "test"; 0 beside a second table."""
        held_out = {"validation": self.validation, "test": self.test}
        return {name: 0.0 if isinstance(each, Table) else each for name, each in held_out.items()}

    def role_of(self, column: str) -> str:
        """Return a column's role, which is "feature" unless it was given another or the target reads it."""
        role = self.roles.get(column, FEATURE)
        if column in self._read_by_target and column not in self.keep:
            return {FEATURE: IGNORED, "time": TIME_ONLY}.get(role, role)
        return role

    def column_with(self, role: str) -> str | None:
        """Return the name of the first column that has a role, or None if none has."""
        columns = (column for column, its_role in self.roles.items() if _job(its_role) == role)
        return next(columns, self.second_roles.get(role))

    def with_role(self, role: str, *columns: str) -> "Plan":
        """Return the plan with some columns given a role.

        Only one column can be the target, the weight and so on, so the one before becomes a feature. A new
        target resets the loss and the positive class.

        Parameters
        ----------
        role : str
            One of the roles that `Plan` lists, or "feature".
        *columns : str
            The columns' names.

        Returns
        -------
        Plan
        """
        roles = {name: its for name, its in self.roles.items() if role in _SHARED or _job(its) != _job(role)}
        second = {
            its: name for its, name in self.second_roles.items() if its != _job(role) and name not in columns
        }
        plan = replace(self, roles=roles | dict.fromkeys(columns, role), second_roles=second)
        if plan.target != self.target:
            return replace(plan, positive_class=None, loss=None, keep=())
        keep = [name for name in self.keep if name not in columns or role in LEARNED]
        return replace(plan, keep=tuple(dict.fromkeys([*keep, *(columns if role == FEATURE else ())])))

    def with_roles(self, roles: "Roles") -> "Plan":
        """Return the plan with these roles in place of all its own. It is the inverse of `engine_roles`."""
        from glassboost.data.prepare import ROLES, resolve

        roles = resolve(roles, self.columns)
        first = {name: ID if self.role_of(name) == ID else IGNORED for name in roles.ignored}
        second = {}
        for role in ROLES:
            name = getattr(roles, role)
            if name is not None and first.get(name, FEATURE) in _SHARED:
                first[name] = TIME_ONLY if role == "time" and name in roles.ignored else role
            elif name is not None:
                second[role] = name
        return replace(
            self,
            roles=first,
            second_roles=second,
            positive_class=roles.positive_class,
            same_entities=roles.same_entities,
            keep=roles.keep,
        )

    def without(self, *columns: str) -> "Plan":
        """Return the plan with no tree learning from these columns. A time column still orders the split."""
        time = self.column_with("time")
        plan = self.with_role(IGNORED, *(name for name in columns if self.role_of(name) == FEATURE))
        return plan.with_role(TIME_ONLY, time) if time in columns else plan

    def engine_roles(self) -> "Roles":
        """Return the roles as `prepare` takes them. The plan must have a target."""
        from glassboost.data.dataset import Roles

        single: dict[str, Any] = {
            _job(role): name for name, role in self.roles.items() if role not in (IGNORED, ID)
        }
        columns = set(self.columns)
        names = dict.fromkeys([*filter(columns.__contains__, self.roles), *sorted(self._read_by_target)])
        ignored = tuple(name for name in names if self.role_of(name) in (IGNORED, ID, TIME_ONLY))
        return Roles(
            **single | dict(self.second_roles),
            ignored=ignored,
            positive_class=self.positive_class,
            same_entities=self.same_entities,
            keep=self.keep,
        )

    def read_beside(self, source: Source, progress: Progress | None = None) -> Table:
        """Read a validation or test table, giving its columns the kinds that they have in the plan's table.

        Parameters
        ----------
        source : Source
            The file, and any options for reading it.
        progress : callable, optional
            It is called with the share of the file that has been read.

        Returns
        -------
        Table
        """
        from glassboost.data.prepare import schema_for_second_table
        from glassboost.data.reading import read

        if self.target is None:
            raise DataError("Choose the target before a second file.")
        schema = schema_for_second_table(self.table.frame, self.engine_roles(), self.formulas, self.where)
        return Table(source, read(source.origin, source.options, schema=schema, progress=progress))

    def dataset(self) -> "Dataset":
        """Give the columns their roles and split the rows. Only the first call is slow.

        Returns
        -------
        Dataset
            The rows for `train`, `Run`, `cross_validate` or `tune`. Rows with no target are left out.
        """
        with self._making:
            if not self._made:
                self._made.append(self._prepare())
        return self._made[0]

    def _prepare(self) -> "Dataset":
        from glassboost.data.prepare import prepare
        from glassboost.data.splits import Split
        from glassboost.project.splitting import with_assignment

        if self.target is None:
            raise DataError("Choose the target first: the column to predict.")
        seconds: dict[str, Any] = {name: table.frame for name, table in self.second_tables.items()}
        frame, split = self.table.frame, Split(**self.shares, seed=self.seed)
        dataset = prepare(
            frame,
            self.engine_roles(),
            split,
            **seconds,
            loss=self.loss,
            drop_missing_target=True,
            formulas=self.formulas,
            where=self.where,
        )
        return (
            with_assignment(dataset, frame, self._saved_assignment[0]) if self._saved_assignment else dataset
        )

    def split_assignment(self) -> "np.ndarray":
        """Return, for each row of the table: 1 for training, 2 validation, 3 test and 0 left out."""
        from glassboost.project.splitting import assignment_of

        return self._saved_assignment[0] if self._saved_assignment else assignment_of(self.dataset())

    def keep_assignment(self, assignment: "np.ndarray") -> None:
        """Make `dataset` use a saved split assignment, since another NumPy may draw other rows."""
        self._saved_assignment[:] = [assignment]
