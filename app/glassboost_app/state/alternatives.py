"""What the user has tried besides a run: another run to compare it with, and fewer columns."""

from typing import Any

from glassboost.project import Plan
from glassboost_app.state.project import OpenProject
from glassboost_app.state.run import RunState

RIVAL = "rival"  # the note of a run that has the number of the run that it is compared with
ELIMINATION = "elimination"  # the project's note


def rival_of(project: OpenProject, run: RunState) -> RunState | None:
    """Return the run that the user last compared this one with, if it is still there."""
    number = run.notes.get(RIVAL)
    others = (each for each in project.runs.all if each is not run and each.model)
    return next((each for each in others if each.number == number), None)


def is_same_job(first: Plan | None, second: Plan | None) -> bool:
    """Return whether two plans have the same table, formulas, filters, target and loss."""
    jobs = [plan and (plan.table, plan.steps, plan.target, plan.loss) for plan in (first, second)]
    return bool(first) and jobs[0] == jobs[1]


def saved_elimination(project: OpenProject, plan: Plan) -> dict[str, Any] | None:
    """Return the project's elimination in its saved form, if it is of this plan's table and target."""
    return project.notes.get(ELIMINATION) if is_same_job(project.notes.plan(ELIMINATION), plan) else None
