"""The Evaluate page's verdict: whether the model does better than the baseline and its challenger."""

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QFrame

import glassboost as gb
from glassboost.project import Plan
from glassboost_app.state.challengers import challenger_of
from glassboost_app.state.latest_result import LatestResult
from glassboost_app.state.project import OpenProject
from glassboost_app.state.run import RunState
from glassboost_app.widgets.basics import describe, frame, row
from glassboost_app.widgets.verdict import VerdictLabel

if TYPE_CHECKING:
    from glassboost.evaluation import KnownRows, Verdict

_AFTER_MS = 120  # so that dragging the round or the cut-off asks only once


def _judge(
    run: RunState, model: "gb.Model", plan: Plan, rows: "KnownRows"
) -> tuple[dict[str, "Verdict"], str]:
    """Return the verdicts, and what the challenger is or why there is none. This runs in a job."""
    try:
        challenger = challenger_of(run, model, plan)
    except gb.GlassboostError as error:
        return gb.judge(model, rows), str(error)
    return gb.judge(model, rows, challenger), challenger.about


class VerdictStrip(QFrame):
    """Two verdicts side by side. They have their own job, so the scores never wait for the challenger."""

    def __init__(self, project: OpenProject) -> None:
        super().__init__()
        self._project = project
        self.baseline, self.challenger = VerdictLabel(), VerdictLabel()
        both = row(self.baseline, self.challenger, spacing=16, margins=(14, 7, 14, 7))
        self.setLayout(row(frame(both, "card"), margins=(12, 10, 12, 0)))
        self.answer = LatestResult(project.jobs, self)
        self.answer.changed.connect(self._draw)
        self.hide()

    def judge(self, model: "gb.Model", rows: "KnownRows", is_live: bool) -> None:
        """Judge the selected run's model, as it is in view, on these rows."""
        run, plan = self._project.selection.run, self._project.plan
        assert run and plan
        self.show()
        key = (run, model.rounds, rows, model.loss.parameter, model.recalibration)
        if is_live or rows.name == "train":
            self.answer.clear()
            reason = "It comes once training ends or pauses." if is_live else "Training rows flatter a model."
            self.baseline.show_words("No verdict" + " yet" * is_live, reason)
            return self.challenger.show_words("")
        if self.answer.key is None or self.answer.key[2] is not rows:
            self.baseline.show_words("Comparing with the baseline and a linear challenger…")
            self.challenger.show_words("")
        self.answer.request(
            partial(_judge, run, model, plan, rows), after_ms=_AFTER_MS * bool(self.answer.key), key=key
        )

    def withdraw(self) -> None:
        """Hide the verdicts, and drop any that is on its way."""
        self.answer.clear()
        self.hide()

    def _draw(self) -> None:
        if not self.answer.settled:
            return
        if self.answer.result is None:
            self.challenger.show_words("")
            return self.baseline.show_words("No verdict", self.answer.problem)
        verdicts, about = self.answer.result
        self.baseline.show_verdict(verdicts["baseline"])
        if "challenger" in verdicts:
            self.challenger.show_verdict(verdicts["challenger"])
        else:
            self.challenger.show_words("There is no linear challenger.", about)
        describe(self.challenger, "Against the challenger", about, "The Runs page compares their curves.")
