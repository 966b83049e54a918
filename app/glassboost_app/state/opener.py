"""Opens tables in the background. Until one has been read, the one before stays."""

from collections.abc import Callable, Generator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QObject, Signal

import glassboost as gb
from glassboost.project import Plan, Source
from glassboost_app.jobs import Job, Jobs, JobSlot
from glassboost_app.state.engine import Engine
from glassboost_app.state.runs import Runs
from glassboost_app.state.setup import Setup
from glassboost_app.state.steps import Step, all_steps
from glassboost_app.state.typed import TypedSettings, labels

if TYPE_CHECKING:
    from glassboost_app.state.loading import Loaded


@dataclass(frozen=True)
class Request:
    """A table that the user has asked to open, and what to do with it."""

    source: Source
    target: str | None = None
    train: bool = False
    again: bool = False  # the open table, with other options
    previewed: bool = False  # its options were set in the preview
    afresh: bool = False  # it starts a new project


class Opener(QObject):
    """Reads tables in a job, one at a time, and reports the result through its signals."""

    began = Signal()
    finished = Signal(object, object, object)  # the request, its plan, and the settings that go with that
    notice = Signal(str)  # about what was kept of the user's choices
    failed = Signal(str)
    needs_options = Signal(object, str)  # the request and its problem, where other options might settle it

    def __init__(self, jobs: Jobs, engine: Engine, setup: Setup, runs: Runs, parent: QObject) -> None:
        super().__init__(parent)
        self._jobs, self._engine, self._setup, self._runs = jobs, engine, setup, runs
        self._slot = JobSlot(jobs)
        self._coming: Source | None = None  # the open table's, while a reading revises its plan
        self._then: Callable[[], object] | None = None

    def open(self, request: Request) -> None:
        """Start to read a table, cancelling any reading that is under way."""
        before, options = self._setup.plan, request.source.options
        if before and request.again and options.sheet != before.table.source.options.sheet:
            # Another sheet is another table, with columns of its own.
            source = replace(request.source, options=replace(options, kinds={}, column_missing={}))
            request = replace(request, source=source, again=False)
        earlier = {} if request.afresh else self._earlier_setups()

        def work(progress: Callable[[float], None]) -> "Loaded":
            from glassboost_app.state.loading import read_again, read_new

            if before and request.again:
                return read_again(request.source, before, progress)
            return read_new(request.source, list(earlier), progress)

        done = partial(self._revise, request) if request.again else partial(self._finish, request, earlier)
        self._start(request.source.name, work, done, partial(self._fail, request))
        self._coming = request.source if request.again else None

    def read_again(self, **changes: Any) -> None:
        """Read the open table again, with these reading options changed."""
        source = self.source
        self.open(Request(replace(source, options=replace(source.options, **changes)), again=True))

    @property
    def source(self) -> Source:
        """The open table's source, with any change of options that is still being read."""
        assert self._setup.plan
        return self._coming if self._coming and self._is_revising else self._setup.plan.table.source

    def open_second(self, subset: str, path: Path) -> None:
        """Take the validation or the test rows from a file of their own."""
        assert self._setup.plan
        work = partial(self._setup.plan.read_beside, Source(path))
        self._start(path.name, work, lambda table: self._setup.revise(**{subset: table}), self.failed.emit)
        self._coming = self._setup.plan.table.source

    def once_read(self, action: Callable[[], object]) -> None:
        """Call `action` now or, if a reading is about to revise the plan, when that succeeds."""
        if self._is_revising:
            self._then = action
        else:
            action()

    def cancel(self) -> None:
        self._slot.cancel()

    @property
    def _is_revising(self) -> bool:
        return self._coming is not None and self._slot.is_busy

    def _start(self, name: str, work: Callable[..., Any], done: Any, failed: Any) -> None:
        """Run `work(progress)` in a job, in place of any reading that is under way."""

        def steps() -> Generator[None, None, Any]:
            yield from self._engine.until_imported()
            return work(partial(self._jobs.advance, job))

        def finish(result: Any) -> None:
            done(result)
            if self._then:
                self._then()

        self.began.emit()
        self._then = None
        job = Job(steps, finish, failed=failed, activity=f"Reading {name}", optional=True)
        self._slot.start(job)

    def _earlier_setups(self) -> dict[Plan, TypedSettings]:
        """Return the open plan and then those of the runs, the newest first, each with its settings."""
        setups = {self._setup.plan: self._setup.typed.copy()} if self._setup.plan else {}
        for run in reversed(self._runs.all):
            if run.plan:
                setups.setdefault(run.plan, run.typed)
        return setups

    def _revise(self, request: Request, loaded: "Loaded") -> None:
        """Apply a new reading of the open table to its plan."""
        from glassboost_app.state.loading import broken_steps, carried_over, without_task

        before = self._setup.plan
        assert before and loaded.like
        # The user may have changed the plan meanwhile. Only the names in a new step can be checked quickly.
        broken = {step: loaded.broken[step] for step in before.steps if step in loaded.broken}
        others = [step for step in before.steps if step not in broken]
        broken |= broken_steps(others, loaded.plan.table.columns_read)
        plan, dropped = carried_over(before, loaded.plan, broken), []
        if not loaded.has_same_target and before.target == loaded.like.target:
            plan, dropped = without_task(plan), self._setup.typed.drop_target()
        self._setup.use(plan)
        self._tell(_changes_to_target(before, plan, dropped), broken)

    def _finish(self, request: Request, earlier: dict[Plan, TypedSettings], loaded: "Loaded") -> None:
        """Announce a newly opened table, with the settings that it takes over from an earlier one."""
        from glassboost_app.state.loading import spelled

        plan, like, problem = loaded.plan, loaded.like, ""
        if like:
            typed = earlier[like]
            typed.drop_columns(set(like.table.columns).difference(plan.table.columns))
            notice = _what_was_kept(like, plan, [] if loaded.has_same_target else typed.drop_target())
        else:
            typed, notice = TypedSettings(), ""
            if (before := self._setup.plan) and self._setup.given and not request.afresh:
                notice = f"This table is unlike {before.table.name}, so it starts with the default settings."
            if before and all_steps(before) and not request.afresh:
                defaults = "the default settings and " * bool(notice)
                notice = f"This table is unlike {before.table.name}, so it starts with {defaults}"
                notice += "no formulas or filters."
        try:
            request = replace(request, target=request.target and spelled(request.target, plan))
        except gb.DataError as error:
            request, problem = Request(request.source), str(error)
        self.finished.emit(request, plan, typed)
        self._tell(problem or notice, loaded.broken, is_problem=bool(problem))

    def _tell(self, message: str, broken: Mapping[Step, str], is_problem: bool = False) -> None:
        """Emit any message about a reading. One about steps that were switched off stays until it is read."""
        stopped = [f"Switched off {step.subject}. {reason}" for step, reason in list(broken.items())[:3]]
        if len(broken) > 3:
            stopped.append(f"{len(broken) - 3:,} more no longer work, and are switched off too.")
        if message := " ".join([*stopped, message]).strip():
            (self.failed if broken or is_problem else self.notice).emit(message)

    def _fail(self, request: Request, problem: str) -> None:
        """Report a failed reading, and offer the reading options if the file can be previewed."""
        from glassboost.data import peek

        self._coming = None  # the job below is no reading
        self.failed.emit(problem)
        if request.previewed or not request.again:
            work = partial(peek, request.source.origin, request.source.options)
            offer = Job(work, lambda _: self.needs_options.emit(request, problem), failed=lambda _: None)
            self._slot.start(offer)


def _what_was_kept(like: Plan, plan: Plan, dropped: list[str]) -> str:
    """Describe what a new version of a table took over. Until a target is chosen, there is little to say."""
    if like.target is None and not all_steps(like):
        return ""
    steps = "the formulas and filters, " * bool(all_steps(like))
    sentences = [f"Kept {steps}the roles, the split and the settings that you chose for {like.table.name}."]
    for subset in like.second_tables.keys() - plan.second_tables.keys():
        sentences.append(
            f"The {subset} rows now come from this table, not {like.second_tables[subset].name}."
        )
    if like.table.source.options.last_row and not plan.table.source.options.last_row:
        sentences.append("The file is read to its end.")
    return " ".join([*sentences, _changes_to_target(like, plan, dropped)]).strip()


def _changes_to_target(before: Plan, plan: Plan, dropped: list[str]) -> str:
    """Return a sentence on what was reset because the target changed, or "" if nothing was."""
    lost = ["Task"] * (before.loss != plan.loss)
    lost += ["Positive class"] * (before.positive_class != plan.positive_class)
    lost += [labels(dropped)] * bool(dropped)
    if before.target != plan.target:
        return f"There is no column {before.target} now, so choose a target."
    return (
        f"The classes of {plan.target} have changed, so these are reset: {', '.join(lost)}." if lost else ""
    )
