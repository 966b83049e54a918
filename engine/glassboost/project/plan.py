"""What the user has said about a table: the job of each column, and how to split the rows."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from glassboost.errors import DataError, SettingError
from glassboost.project.table import Progress, Source, Table

if TYPE_CHECKING:  # a window holds plans before it has imported pandas
    import numpy as np

    from glassboost.data.dataset import Dataset, Roles

FEATURE, IGNORED, ID = "feature", "ignored", "ID"
TIME_ONLY = "time only"  # it orders the split, and no tree learns from it
LEARNED = (FEATURE, "time")
_SHARED = (FEATURE, IGNORED, ID)  # any number of columns may have these
# The role that comes with a task's losses, and whether they can do without it.
TASK_ROLES = {"count": ("exposure", True), "ranking": ("group", False), "survival": ("event", False)}


def _job(role: str) -> str:
    return "time" if role == TIME_ONLY else role


def _checked_roles(roles: Mapping[str, str], columns: list[str]) -> dict[str, str]:
    """By each column's name as the table spells it."""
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
    """Never changed, so that a run can keep the one it started from and any thread can read it."""

    table: Table
    roles: Mapping[str, str] = field(default_factory=dict)  # by column; any other column is a feature
    positive_class: Any = None
    loss: str | None = None
    validation: float | Table = 0.2  # a share of the rows, or a second table
    test: float | Table = 0.1
    seed: int = 0
    asked_about_dates: bool = False
    same_entities: bool = False  # as in `Roles`
    _made: list["Dataset"] = field(default_factory=list, init=False)
    _kept_sides: list["np.ndarray"] = field(default_factory=list, init=False)
    _making: threading.Lock = field(default_factory=threading.Lock, init=False)

    def __post_init__(self) -> None:
        """A plan may be unfinished, but must hold nothing that a project file cannot."""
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
        object.__setattr__(self, "roles", _checked_roles(self.roles, self.table.columns))

    @property
    def target(self) -> str | None:
        return self.column_with("target")

    @property
    def second_tables(self) -> dict[str, Table]:
        parts = {"validation": self.validation, "test": self.test}
        return {name: part for name, part in parts.items() if isinstance(part, Table)}

    @property
    def shares(self) -> dict[str, float]:
        parts = {"validation": self.validation, "test": self.test}
        return {name: 0.0 if isinstance(part, Table) else part for name, part in parts.items()}

    def role_of(self, column: str) -> str:
        return self.roles.get(column, FEATURE)

    def column_with(self, role: str) -> str | None:
        return next((column for column, its_role in self.roles.items() if _job(its_role) == role), None)

    def with_role(self, role: str, *columns: str) -> "Plan":
        """Only one column can be the target, the weight and so on: the one before becomes a feature."""
        roles = {name: its for name, its in self.roles.items() if role in _SHARED or _job(its) != _job(role)}
        plan = replace(self, roles=roles | dict.fromkeys(columns, role))
        return plan if plan.target == self.target else replace(plan, positive_class=None, loss=None)

    def without(self, *columns: str) -> "Plan":
        """No tree learns from these columns. The time column still orders the split."""
        time = self.column_with("time")
        plan = self.with_role(IGNORED, *(name for name in columns if self.role_of(name) == FEATURE))
        return plan.with_role(TIME_ONLY, time) if time in columns else plan

    def engine_roles(self) -> "Roles":
        from glassboost.data.dataset import Roles

        single: dict[str, Any] = {
            _job(role): name for name, role in self.roles.items() if role not in (IGNORED, ID)
        }
        ignored = tuple(name for name, role in self.roles.items() if role in (IGNORED, ID, TIME_ONLY))
        return Roles(
            **single, ignored=ignored, positive_class=self.positive_class, same_entities=self.same_entities
        )

    def read_beside(self, source: Source, progress: Progress | None = None) -> Table:
        """Read a second table, whose columns mean what the first one's do."""
        from glassboost.data.prepare import schema_for_second_table
        from glassboost.data.reading import read

        if self.target is None:
            raise DataError("Choose the target before a second file.")
        schema = schema_for_second_table(self.table.frame, self.engine_roles())
        return Table(source, read(source.origin, source.options, schema=schema, progress=progress))

    def dataset(self) -> "Dataset":
        """Slow the first time."""
        from glassboost.project.splitting import split_table

        with self._making:
            if not self._made:
                self._made.append(split_table(self, *self._kept_sides))
        return self._made[0]

    def sides(self) -> "np.ndarray":
        """For each row of the table: 1 if it trains, 2 if it validates, 3 if it tests, 0 with no target."""
        from glassboost.project.splitting import sides_of

        return self._kept_sides[0] if self._kept_sides else sides_of(self, self.dataset())

    def keep_sides(self, sides: "np.ndarray") -> None:
        """For a plan from a file: another version of NumPy may draw other rows from the same seed."""
        self._kept_sides[:] = [sides]
