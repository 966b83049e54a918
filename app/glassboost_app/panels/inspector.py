"""The side of the Trees page that explains one node."""

from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QWidget

import glassboost as gb
from glassboost_app.jobs import Jobs
from glassboost_app.plots.gain_curve import GainCurveChart
from glassboost_app.plots.node_math import NodeMathChart
from glassboost_app.plots.split_candidates import SplitCandidatesChart
from glassboost_app.state.latest_result import LatestResult
from glassboost_app.widgets.basics import column

if TYPE_CHECKING:
    from glassboost.model import Tree
    from glassboost.training import Inspection, SplitOption

DEBOUNCE_MS = 40  # before a new tree is inspected: longer than a held arrow key takes to repeat
HOLD_MS = 250  # for which the last node stays in view, so that a quick answer does not flicker


class InspectedNode(NamedTuple):
    """A node to inspect, with its tree and the run that can recompute its candidate splits."""

    tree: "Tree"
    node: int
    unit: str
    run: "gb.Run | None"  # None for a model from a file
    is_live: bool  # the run is still training, so the node is not inspected
    why_no_run: str = ""  # where that is not because the model came from a file


class InspectorPanel(QWidget):
    """Shows a node's arithmetic, the gain of each of its thresholds, and the runner-up columns."""

    inspected = Signal(object)  # an Inspection, or None once that is out of date

    def __init__(self, jobs: Jobs) -> None:
        super().__init__()
        self.working, self.curve, self.rivals = NodeMathChart(), GainCurveChart(), SplitCandidatesChart()
        self.setLayout(layout := column(spacing=12))
        for chart, share in ((self.working, 27), (self.curve, 15), (self.rivals, 16)):
            chart.setMinimumHeight(120)
            layout.addWidget(chart, share)
        self.answer = LatestResult(jobs, self)
        self.found: Inspection | None = None  # what the cards show
        self._subject: InspectedNode | None = None
        self._hold_timer = QTimer(self, singleShot=True, interval=HOLD_MS)
        self._hold_timer.timeout.connect(self._draw_stored)
        self.answer.changed.connect(self._draw_answer)
        self.rivals.option_picked.connect(self._draw_option)

    def clear(self) -> None:
        self._subject = self.found = None
        self._hold_timer.stop()
        self.answer.clear()
        self.working.show_message("Each split's gain and each leaf's value are worked out here.")
        self._show_messages(
            "The gain of every cut that a node tried appears here.",
            "The columns that nearly won appear here.",
        )

    def show_node(self, subject: InspectedNode) -> None:
        """Inspect a node in a job. Until that ends, or if it cannot be done, show what the model stores."""
        if subject == self._subject:
            return
        before, self._subject = self._subject, subject
        self.inspected.emit(None)
        if subject.run is None or subject.is_live:
            self.answer.clear()
            return self._draw_stored()
        is_scrubbed = before is not None and before.tree is not subject.tree
        self.answer.request(partial(_inspect, subject), after_ms=DEBOUNCE_MS * is_scrubbed)
        if self.found is None:
            self._draw_stored()
        elif not self._hold_timer.isActive():
            self._hold_timer.start()

    def _draw_answer(self) -> None:
        if not self.answer.settled:
            return  # a newer one is on its way
        assert self._subject
        if self.answer.result is None:
            return self._draw_stored()
        self._hold_timer.stop()
        self.found = found = self.answer.result
        self.working.show_node(self._subject.tree, found.node, found, self._subject.unit)
        self.inspected.emit(found)
        if option := found.chosen or found.rejected_split:
            return self._draw_option(option)
        self._show_messages("No cut of this leaf's rows lowers the loss.", "No column has a split to offer.")

    def _draw_option(self, option: "SplitOption") -> None:
        assert self.found
        self.rivals.show_options(self.found, option)
        self.curve.show_option(option, self.found.is_symmetric, self.found.settings.gamma)

    def _draw_stored(self) -> None:
        """Show only what the model stores about the node, and say why the rest is missing."""
        assert self._subject
        tree, node, unit, run, is_live, why_no_run = self._subject
        self.found = None
        self._hold_timer.stop()
        self.working.show_node(tree, tree.nodes[node], None, unit)
        if run is None and why_no_run:
            self._show_messages(why_no_run, why_no_run)
        elif run is None:
            self._show_messages(
                "A model's file holds no rows, so the other cuts cannot be worked out.",
                "Train on the table to see the runner-up columns and the validation gain.",
            )
        elif is_live:
            self._show_messages(
                "Click a node, or pause, to see the gain of every cut.",
                "The other columns' best splits then appear here.",
            )
        else:
            self._show_messages(*[self.answer.problem if self.answer.settled else "Working it out…"] * 2)

    def _show_messages(self, of_curve: str, of_rivals: str) -> None:
        self.curve.show_message(of_curve)
        self.rivals.show_message(of_rivals)


def _inspect(subject: InspectedNode) -> "Inspection":
    assert subject.run
    return subject.run.inspect(subject.tree.round, subject.node, subject.tree.output)
