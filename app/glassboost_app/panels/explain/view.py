"""What the views of the Explain page share."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtWidgets import QWidget

from glassboost_app.plots.chart import Chart
from glassboost_app.state.explanations import ExplainedRows, ExplanationRequest
from glassboost_app.state.latest_result import LatestResult
from glassboost_app.state.project import OpenProject

STILL_MS = 150  # slow answers wait until the slider has rested this long


class LatestExplanation(LatestResult):
    """Follows a question with one of the functions in `explanations`."""

    def __init__(
        self,
        project: OpenProject,
        work: Callable[[ExplainedRows, ExplanationRequest], Any],
        parent: QObject,
        slow: bool = False,
    ) -> None:
        super().__init__(project.jobs, parent)
        self.question: ExplanationRequest | None = None
        self._work, self._is_slow = work, slow
        self._still = QTimer(self, singleShot=True, interval=STILL_MS)
        self._still.timeout.connect(self._request)

    @property
    def settled(self) -> bool:
        return super().settled and not self._still.isActive()

    def ask(self, rows: ExplainedRows, question: ExplanationRequest, is_live: bool) -> None:
        before, self._rows, self.question = self.question, rows, question
        if question == before:
            return
        if is_live or (before and replace(before, model=question.model) == question):
            self._request(paced=True)  # it is training that changes the question, not the user
        elif self._is_slow and before:
            self._still.start()
        else:
            self._request()

    def clear(self) -> None:
        super().clear()
        self._still.stop()
        self.question = None

    def _request(self, paced: bool = False) -> None:
        assert self.question
        self.request(partial(self._work, self._rows, self.question), paced)


class ExplanationView(QWidget):
    title = ""
    column_picked = Signal(str)

    def __init__(self, project: OpenProject) -> None:
        super().__init__()
        self.project = project
        self.rows = ExplainedRows(None)
        self.purposes: dict[Chart, str] = {}  # what each chart says while there is no run

    def begin(self, rows: ExplainedRows) -> None:
        """Forget the run before."""
        self.rows = rows
        for answer in self.findChildren(LatestExplanation):
            answer.clear()
        self.say("Getting ready…" if self.project.selection.run else "")

    def ask(self, question: ExplanationRequest, is_live: bool) -> None:
        raise NotImplementedError

    def say(self, message: str) -> None:
        for chart, purpose in self.purposes.items():
            chart.show_message(message or purpose)
