"""Takes out of a step whatever would give its answers away, for an exercise on screen or a worksheet."""

from dataclasses import replace
from operator import methodcaller
from typing import Any

from glassboost.teaching import Exercise, LessonView, Trial
from glassboost_app.panels.learn.drawings import over_rows
from glassboost_app.plots.chart import Chart
from glassboost_app.plots.learn.table import TableSpec
from glassboost_app.state.step_result import StepResult

COVERED = "This chart would give the answers away. It appears when every line is right."


def concealed(result: StepResult, exercise: Exercise, blank: str = "?") -> StepResult:
    """Return a result with `blank` for each hidden number, and with only the rows left in its views."""
    quoted = {quote: blank if exercise.hides(quote) else value for quote, value in result.quoted.items()}
    trial = next(iter(result.trials.values()))
    pictures = {view: _picture(view, exercise, trial) for view in result.step.views}
    return replace(result, quoted=quoted, pictures=pictures)


def _picture(view: LessonView, exercise: Exercise, trial: Trial) -> Any:
    """Return what fills a view. Any view but these two is covered, so a new kind gives nothing away."""
    if view.kind == "table" and exercise.rows is not None:
        rows = exercise.rows.drop(columns=exercise.hidden_columns)
        names = " · ".join(map(trial.toy.label, trial.toy.names))
        return methodcaller("show_table", TableSpec("The rows", names or "What you are given", rows))
    if view.kind == "fit" and "points" in trial.toy.traits:
        return methodcaller("show_points", trial.toy, over_rows(trial.toy, "The points", "Without the model"))
    return cover


def cover(chart: Chart) -> None:
    """Show a message in place of a chart."""
    chart.show_message(COVERED)
    chart.retitle("Hidden for now")
