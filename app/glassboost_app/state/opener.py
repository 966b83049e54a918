"""Opens tables in the background. Until one has been read, the one before stays."""

from collections.abc import Callable, Generator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Signal

import glassboost as gb
from glassboost.project.plan import Plan
from glassboost.project.table import Source
from glassboost_app.jobs import Job, Jobs
from glassboost_app.state.engine import Engine
from glassboost_app.state.setup import Setup


@dataclass(frozen=True)
class Request:
    source: Source
    target: str | None = None
    train: bool = False
    again: bool = False  # the open table, with other options
    previewed: bool = False  # its options were set in the preview
    afresh: bool = False  # it starts a new project


class Opener(QObject):
    began = Signal()
    finished = Signal(object, object)  # the request and its plan
    failed = Signal(str)
    needs_options = Signal(object, str)  # the request and its problem, where other options might settle it

    def __init__(self, jobs: Jobs, engine: Engine, setup: Setup, parent: QObject) -> None:
        super().__init__(parent)
        self._jobs, self._engine, self._setup = jobs, engine, setup
        self._job: Job | None = None
        self._coming: Source | None = None  # the open table's, while a reading revises its plan
        self._then: Callable[[], object] | None = None

    def open(self, request: Request) -> None:
        before = self._setup.plan if request.again else None

        def work(progress: Callable[[float], None]) -> Plan:
            from glassboost_app.state.loading import plan_for

            return plan_for(request.source, before, progress)

        self._start(request.source.name, work, partial(self._finish, request), partial(self._fail, request))
        self._coming = request.source if request.again else None

    def read_again(self, **changes: Any) -> None:
        source = self.source
        self.open(Request(replace(source, options=replace(source.options, **changes)), again=True))

    @property
    def source(self) -> Source:
        """The open table's source, with any change of options that is still being read."""
        assert self._setup.plan
        return self._coming if self._coming and self._is_revising else self._setup.plan.table.source

    def open_second(self, part: str, path: Path) -> None:
        """Take the validation or the test rows from a file of their own."""
        assert self._setup.plan
        work = partial(self._setup.plan.read_beside, Source(path))
        self._start(path.name, work, lambda table: self._setup.revise(**{part: table}), self.failed.emit)
        self._coming = self._setup.plan.table.source

    def once_read(self, action: Callable[[], object]) -> None:
        """At once, unless a reading is about to revise the plan: then only if that succeeds."""
        if self._is_revising:
            self._then = action
        else:
            action()

    def cancel(self) -> None:
        self._jobs.cancel(self._job)

    @property
    def _is_revising(self) -> bool:
        return bool(self._coming and self._job and not self._job.cancelled)

    def _start(self, name: str, work: Callable[..., Any], done: Any, failed: Any) -> None:
        def steps() -> Generator[None, None, Any]:
            yield from self._engine.until_imported()
            return work(partial(self._jobs.advance, job))

        def finish(result: Any) -> None:
            self._coming = None
            done(result)
            if self._then:
                self._then()

        def fail(problem: str) -> None:
            self._coming = None
            failed(problem)

        self.cancel()
        self.began.emit()
        self._then = None
        self._job = job = Job(steps, finish, failed=fail, activity=f"Reading {name}", optional=True)
        self._jobs.start(job)

    def _finish(self, request: Request, plan: Plan) -> None:
        from glassboost_app.state.loading import carried_over, spelled

        problem = ""
        if request.again and self._setup.plan:
            plan = carried_over(self._setup.plan, plan)  # with what the user changed meanwhile
        try:
            plan = plan.with_role("target", spelled(request.target, plan.table)) if request.target else plan
        except gb.DataError as error:
            request, problem = Request(request.source), str(error)
        self.finished.emit(request, plan)
        if problem:
            self.failed.emit(problem)

    def _fail(self, request: Request, problem: str) -> None:
        from glassboost.data.reading import peek

        self.failed.emit(problem)
        if request.previewed or not request.again:
            work = partial(peek, request.source.origin, request.source.options)
            offer = Job(work, lambda _: self.needs_options.emit(request, problem), failed=lambda _: None)
            self._job = self._jobs.start(offer)
