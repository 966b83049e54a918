"""A project: a table, its plan and the runs that were trained on it, saved in one file."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from glassboost.errors import SettingError
from glassboost.project.entries import Note, Place, SavedRun
from glassboost.project.plan import Plan
from glassboost.settings import check_settings


@dataclass(frozen=True, eq=False)
class Project:
    """Everything that the window has open: a table, its plan, and the runs that were trained.

    Parameters
    ----------
    plan : Plan
        The table, roles and split for the next run.
    runs : sequence of SavedRun, default ()
        The runs so far, each with its own plan.
    settings : mapping, optional
        The settings that the user gave for the next run.
    notes : mapping of str to Note, optional
        Results and choices that the window keeps, such as those of tuning.
    place : Place, optional
        The page and the selection that the window opens at.

    Examples
    --------
    >>> import glassboost as gb
    >>> from glassboost_resources.samples import SAMPLES
    >>> plan = gb.Plan(gb.Table.read(SAMPLES[2].path), {"species": "target"})
    >>> run = gb.Run(plan.dataset(), n_estimators=3)
    >>> for _ in run:
    ...     pass
    >>> gb.Project(plan, [gb.SavedRun.of(run, plan, "Run 1")]).save("penguins.gbp")
    >>> [saved.name for saved in gb.load_project("penguins.gbp").runs]
    ['Run 1']
    """

    plan: Plan
    runs: Sequence[SavedRun] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)
    notes: Mapping[str, Note] = field(default_factory=dict)
    place: Place = field(default_factory=Place)

    def __post_init__(self) -> None:
        if callable(check_settings(self.settings).get("loss")):
            raise SettingError("A project holds no code, so its settings cannot have a loss function.")
        if sum(run.status == "paused" for run in self.runs) > 1:
            raise SettingError("Only one run can be paused.")

    def __repr__(self) -> str:
        return f"<Project on {self.plan.table.name}, with the runs {[run.name for run in self.runs]}>"

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the project to one file, with its tables' rows, for `load_project` or the window.

        Parameters
        ----------
        path : str or path
            Where to write. The usual suffix is `.gbp`.
        """
        from glassboost.project.writing import write_project  # it needs pandas, which is slow to import

        write_project(path, self.plan, self.runs, self.settings, self.notes, self.place)
