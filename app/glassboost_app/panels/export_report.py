"""Asks where to write the selected run's report, and writes it in a job."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QWidget

import glassboost as gb
from glassboost.project import Plan
from glassboost_app import text
from glassboost_app.jobs import Job
from glassboost_app.state.imported_run import ImportedRunState, shares_split
from glassboost_app.state.project import OpenProject
from glassboost_app.state.project_state import tables_of
from glassboost_app.widgets.files import ask_for_file


def ask_for_report(project: OpenProject, parent: QWidget) -> None:
    """Ask where to write the report of the selected run at the selected round, and write it."""
    run, plan = project.selection.run, project.plan
    if not (run and run.model and plan):
        return project.problem.emit("A report needs a model and a table. Train a model, or open one.")
    if isinstance(run, ImportedRunState) and run.question:
        return project.problem.emit(f"Match {run.name} to the table first. {run.question}")
    has_split = run.plan is not None or shares_split(run.model, plan)
    then = partial(write, project, run.model, project.selection.model_round, plan, has_split)
    start = project.preferences.folder / f"{Path(plan.table.name).stem}-report.html"
    ask_for_file(parent.window(), "Export the report", start, ["Web page (*.html)"], then, saving=True)


def write(
    project: OpenProject, model: "gb.Model", round: int, plan: Plan, has_split: bool, path: Path
) -> None:
    """Write a report in a job. `has_split` says whether the model is scored on this plan's split."""

    def work() -> None:
        from glassboost_app.report import write_report

        readings = {table.name: table.reading for table in tables_of(plan)}
        dataset = plan.dataset() if has_split else None
        write_report(model.up_to(round), readings, path, dataset, partial(project.jobs.advance, job))

    job = Job(
        work,
        lambda _: project.notice.emit(f"Saved the report of the model {text.extent(model, round)} as {path}"),
        activity=f"Writing {path.name}",
        optional=True,
        is_worth_keeping=True,
    )
    project.message_expired.emit()
    project.jobs.start(job)
