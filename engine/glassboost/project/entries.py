"""What a project holds beside its plan: saved runs, notes and the user's place in the window."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from glassboost.errors import SettingError
from glassboost.project.plan import Plan

if TYPE_CHECKING:
    from glassboost.model.model import Model
    from glassboost.training.bagging.bagged_run import BaggedRun
    from glassboost.training.run import Run
    from glassboost.training.timeline import ScheduleEntry

STATUSES = ("finished", "stopped", "paused", "opened")


class Note(NamedTuple):
    """A result or a choice that a project keeps as JSON, and the plan that it is about."""

    value: Any
    plan: Plan | None = None


@dataclass(frozen=True, eq=False)
class SavedRun:
    """A run as a project keeps it: its model, and what it takes to reopen the run.

    Make one with `SavedRun.of`, or keep a model alone with `SavedRun(name, model)`.

    Attributes
    ----------
    name : str
        What the window calls the run.
    model : Model
        The model with every round, also those past the best.
    plan : Plan or None
        The data that it was trained on. A model alone has none.
    stages : tuple of ScheduleEntry
        The parameter schedule: the first settings, and those of each fork. A bag, or a model alone, has none.
    status : str
        "finished", "stopped" or "paused"; "opened" for a model alone.
    origin : tuple of (str, int), or None
        The run and the round that it was forked from.
    number : int or None
        Picks the run's colour in the window.
    notes : mapping of str to Note
        Results and choices that the window keeps for this run.

    Examples
    --------
    >>> import glassboost as gb
    >>> from glassboost_resources.samples import SAMPLES
    >>> plan = gb.Plan(gb.Table.read(SAMPLES[2].path), {"species": "target"})
    >>> run = gb.Run(plan.dataset(), n_estimators=3)
    >>> for _ in run:
    ...     pass
    >>> saved = gb.SavedRun.of(run, plan, "Run 1")
    >>> saved.status, saved.reopen().rounds
    ('finished', 3)
    """

    name: str
    model: "Model"
    plan: Plan | None = None
    stages: tuple["ScheduleEntry", ...] = ()
    status: str = "opened"
    origin: tuple[str, int] | None = None
    number: int | None = None
    notes: Mapping[str, Note] = field(default_factory=dict)

    def __post_init__(self) -> None:
        is_trained = self.status != "opened"
        has_stages = is_trained and self.model.bag is None
        if self.status not in STATUSES or (is_trained, has_stages) != (bool(self.plan), bool(self.stages)):
            raise SettingError(f"The status, plan and stages of {self.name} do not go together.")

    def __repr__(self) -> str:
        return f"<SavedRun {self.name!r}: {self.status}, {self.model.rounds} rounds>"

    @property
    def is_repeatable(self) -> bool:
        """Whether training again must give the same model. A time limit or Stop can cut a bag short."""
        return self.model.bag is None or (self.status == "finished" and not self.model.settings.time_limit)

    @classmethod
    def of(cls, run: "Run | BaggedRun", plan: Plan, name: str) -> "SavedRun":
        """Capture a run as it stands.

        Parameters
        ----------
        run : Run or BaggedRun
            A run on `plan.dataset()`, with no `start` model and no custom loss function.
        plan : Plan
            The plan of its data.
        name : str
            What to call it.

        Returns
        -------
        SavedRun
        """
        from glassboost.training.run import Run

        if run.dataset is not plan.dataset():
            raise SettingError(f"{name} was not trained on this plan's dataset.")
        if (isinstance(run, Run) and run.rows.start) or callable(run.settings.loss):
            raise SettingError(
                f"{name} starts from another model or has a loss function of yours, so it could not be "
                "reopened. Keep its model alone, with SavedRun(name, model)."
            )
        status = "finished" if run.finished else "stopped"
        if not isinstance(run, Run):
            return cls(name, run.model(), plan, (), "stopped" if run.is_stopped else status)
        return cls(name, run.model(run.rounds), plan, tuple(run.schedule), status)

    def reopen(self) -> "Run":
        """Rebuild the run from its trees, without training it again.

        Returns
        -------
        Run
            The run after its last round, ready to inspect, continue or fork.
        """
        from glassboost.training.reopening import reopen

        if self.plan is None:
            raise SettingError(f"{self.name} is a model with no rows, so it cannot be trained or inspected.")
        if self.model.bag:
            raise SettingError(f"{self.name} has several members. Reopen one of them with member_run.")
        return reopen(self.plan.dataset(), self.model, self.stages)


@dataclass(frozen=True)
class Place:
    """Where the user was in the window."""

    page: str = "Train"
    run: int | None = None  # among the project's runs
    round: int = 0
    output: int = 0
    node: int | None = None
    row: int | None = None
    row_is_in_second_table: bool = False  # that of the validation rows
    edits: dict[str, Any] = field(default_factory=dict)
    views: dict[str, str] = field(default_factory=dict)  # by page, the title of its open tab
    member: int = 0  # of a bag, whose round and node those above are

    def fits(self, runs: Sequence[SavedRun]) -> bool:
        """Return whether these runs have the run, member, round, output and node that are selected."""
        if min(self.run or 0, self.member, self.round, self.output, self.node or 0, self.row or 0) < 0:
            return False
        if self.run is None or self.run >= len(runs):
            return self.run is None
        model = runs[self.run].model
        lengths = [each.rounds for each in model.bag.members] if model.bag else [model.rounds]
        if self.member >= len(lengths) or self.round > min(lengths[self.member], model.rounds):
            return False
        if self.output >= model.outputs:
            return False
        return self.node is None or (
            self.round > 0 and self.node < len(model.tree(self.round, self.output, self.member).nodes)
        )
