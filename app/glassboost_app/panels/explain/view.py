"""The base class of the Explain page's tabs, and how they request their results."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from glassboost_app.plots.chart import Chart
from glassboost_app.state.explanations import ExplainedRows, ExplanationRequest
from glassboost_app.state.latest_result import LatestResult
from glassboost_app.state.project import OpenProject

DEBOUNCE_MS = 150  # slow answers wait until the slider has rested this long


class LatestExplanation(LatestResult):
    """The latest result of one of the functions in `state.explanations`.

    A `slow` one waits until the user has stopped moving the slider.
    """

    def __init__(
        self,
        project: OpenProject,
        work: Callable[[ExplainedRows, ExplanationRequest], Any],
        parent: QObject,
        slow: bool = False,
    ) -> None:
        super().__init__(project.jobs, parent)
        self._work, self._is_slow = work, slow

    def ask(self, rows: ExplainedRows, request: ExplanationRequest, is_live: bool) -> None:
        before: ExplanationRequest | None = self.key
        is_due_to_training = is_live or bool(before and replace(before, model=request.model) == request)
        delay = DEBOUNCE_MS if self._is_slow and before and not is_due_to_training else 0
        self.request(partial(self._work, rows, request), is_due_to_training, delay, key=request)


class ExplanationView(QWidget):
    """One tab of the Explain page."""

    title = ""
    column_picked = Signal(str)

    def __init__(self, project: OpenProject) -> None:
        super().__init__()
        self.project = project
        self.rows = ExplainedRows(None)
        self.placeholders: dict[Chart, str] = {}  # what each chart says while there is no run

    def reset(self, rows: ExplainedRows) -> None:
        """Start afresh on the rows of another run."""
        self.rows = rows
        selection = self.project.selection
        self.show_message(selection.waiting_words if selection.run else "")

    def ask(self, request: ExplanationRequest, is_live: bool) -> None:
        """Request what the view shows. It draws itself when the result arrives."""
        raise NotImplementedError

    def show_message(self, message: str) -> None:
        """Show a message in every chart or, if it is empty, each chart's placeholder."""
        for chart, placeholder in self.placeholders.items():
            chart.show_message(message or placeholder)
