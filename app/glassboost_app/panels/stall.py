"""The Train page's note about a run that has stalled."""

from weakref import WeakKeyDictionary

from PySide6.QtWidgets import QFrame

import glassboost as gb
from glassboost.evaluation import Stall
from glassboost_app.jobs import Job, JobSlot
from glassboost_app.state.project import OpenProject
from glassboost_app.state.run import RunState, Status
from glassboost_app.widgets.basics import Button, Label, frame, row


class StallNote(QFrame):
    """Says when a finished run did not improve on the validation rows, and which columns to leave out."""

    def __init__(self, project: OpenProject) -> None:
        super().__init__()
        self._project = project
        self._found: WeakKeyDictionary[gb.Run, Stall | None] = WeakKeyDictionary()
        self._search = JobSlot(project.jobs)
        self._subject: gb.Run | None = None
        self.label = Label(wrap=True)
        self.remedy = Button("", "", self._leave_out, role="primary")
        close = Button("", "Dismiss this note", lambda: self._keep(None), "close")
        card = frame(row(self.label, self.remedy, close, margins=(12, 8, 8, 8), grow=self.label), "question")
        self.setLayout(row(card, margins=(12, 12, 12, 0)))
        self.hide()

    def refresh(self) -> None:
        state = self._project.selection.run
        run = state.run if state and state.settled and state.status is Status.FINISHED else None
        if run is not self._subject:
            self._search.cancel()
            self._subject = run
            if run and run not in self._found:
                self._start_search(run)
        stall = self._found.get(run) if run else None
        self.setVisible(stall is not None)
        if state and stall:
            self._show(state, stall)

    def _start_search(self, run: "gb.Run") -> None:
        jobs = self._project.jobs
        job = Job(lambda: gb.find_stall(run, lambda share: jobs.advance(job, share)), self._keep)
        job.failed = lambda _: self._keep(None)  # a trial that cannot run is no fault of the user's
        self._search.start(job)

    def _keep(self, stall: Stall | None) -> None:
        """Record the diagnosis of the selected run. None means that there is nothing to show."""
        assert self._subject
        self._found[self._subject] = stall
        self.refresh()

    def _show(self, state: RunState, stall: Stall) -> None:
        self.label.setText(f"{state.name} was at its best in round {state.best_round}. {stall.text}")
        now, then = self._project.setup.plan, state.plan
        is_same_job = (
            now and then and (now.table, now.target, now.steps) == (then.table, then.target, then.steps)
        )
        self.remedy.setVisible(bool(stall.columns and is_same_job))
        words = f"Train without {'them' if len(stall.columns) > 1 else 'it'}"
        self.remedy.relabel(words, "Untick what is named here, and start a new run. The split stays.")

    def _leave_out(self) -> None:
        setup, stall = self._project.setup, self._found[self._subject] if self._subject else None
        assert setup.plan and stall
        setup.use(setup.plan.without(*stall.columns))
        self._project.train()
