"""Another library's model among the runs, which is matched to the open table and scored on its split."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

import glassboost as gb
from glassboost.project import Plan
from glassboost_app.jobs import Jobs
from glassboost_app.state.engine import Engine
from glassboost_app.state.latest_result import LatestResult
from glassboost_app.state.run import RunState

if TYPE_CHECKING:
    from glassboost.evaluation import HeldOutScores, LearningCurve, Matching

MAY_HAVE_SEEN = "which it may have been trained on"
NO_CURVES = "An imported model brings no learning curve."


@dataclass(frozen=True, eq=False)
class Fit:
    """How an imported model fits one plan and, if it predicts that plan's target, how well it does there."""

    plan: Plan
    matching: "Matching"
    dataset: "gb.Dataset | None" = None
    scores: "HeldOutScores | None" = None  # on the dataset's validation rows

    @classmethod
    def of(cls, model: "gb.Model", plan: Plan) -> "Fit":
        """Match the model and score it. This runs in a job."""
        from glassboost.evaluation import held_out_scores
        from glassboost.project import match_plan

        matching = match_plan(model, plan)
        if matching.question or matching.model is None or matching.target != plan.target:
            return cls(plan, matching)
        tables = [table.frame for table in (plan.table, *plan.second_tables.values())]
        rows = gb.split_rows(matching.model, *tables, dataset=plan.dataset()).get("validation")
        return cls(
            plan, matching, plan.dataset(), held_out_scores(matching.model, rows.part) if rows else None
        )


class ImportedRunState(RunState):
    """A model of another library. It has no settings, curves or rows of its own.

    Once it has been matched to a table, its model has that table's names for the target, the columns and the
    classes, so a project keeps them.
    """

    renamed = Signal()  # the model has taken other names
    notice = Signal(str)  # about names that it took without asking

    def __init__(self, name: str, jobs: Jobs, engine: Engine, parent: QObject) -> None:
        super().__init__(name, jobs, engine, parent)
        self._fitting = LatestResult(jobs, self)
        self._fitting.changed.connect(self._take_fit)
        self._table_plan: Plan | None = None

    @property
    def fit(self) -> Fit | None:
        """How the model fits the open table. It lags a moment behind the plan."""
        return self._fitting.result

    @property
    def scores(self) -> "HeldOutScores | None":
        return self.fit.scores if self.fit else None

    @property
    def curves(self) -> dict[str, "LearningCurve"]:
        return {"validation_loss": self.scores.loss} if self.scores else {}

    @property
    def question(self) -> str:
        """What keeps the model from being scored on the open table, or "" if nothing is known to."""
        return self.fit.matching.question if self.fit else self._fitting.problem

    @property
    def why_no_scores(self) -> str:
        """What to do to get `scores`."""
        if self._table_plan is None:
            return "Open a table with its target to measure one."
        if self.question:
            return "Match it to the table to measure one."
        if self.fit is None:
            return "Measuring one…"
        return f"To measure one, make {self.fit.matching.target} the target, with some validation rows."

    @property
    def stem(self) -> str:
        # Not the file's own, or an export for XGBoost would offer to replace it.
        return f"{Path(self.name.rpartition(': ')[2]).stem}-imported"

    def follow(self, plan: Plan | None) -> None:
        """Match the model to this plan's table, and score it there."""
        if plan and self.model and plan is not self._table_plan:
            if self._table_plan is None or plan.table is not self._table_plan.table:
                self._fitting.clear()
            self._table_plan = plan
            self._fitting.request(partial(Fit.of, self.model, plan))

    def take_names(self, model: "gb.Model") -> None:
        """Take the model of a matching that the user has confirmed."""
        plan, self._table_plan = self._table_plan, None
        self._fitting.clear()
        self._rename(model)
        self.follow(plan)
        self.changed.emit()

    def abandon(self) -> None:
        self._fitting.clear()
        super().abandon()

    def close(self) -> None:
        self._fitting.clear()

    def _take_fit(self) -> None:
        if not self._fitting.settled:
            return  # one for a newer plan is on its way
        assert self.model
        found = self.fit and self.fit.matching
        if found and found.model and not found.question and _names(found.model) != _names(self.model):
            from glassboost.data import listed

            self._rename(found.model)
            classes = f", with the classes {listed(found.classes)} in that order" * bool(found.classes)
            taken = f"{self.name} is taken to predict {found.target}{classes}."
            notes = found.model.source.notes if found.model.source else ()  # this message replaces theirs
            self.notice.emit(" ".join([taken, "To change that, press Match on the Runs page.", *notes]))
        self.changed.emit()

    def _rename(self, model: "gb.Model") -> None:
        assert self.model
        model = model.with_wording_of(self.model).with_recalibration(self.model.recalibration)
        has_cutoff = (self.model.cutoff, self.model.costs) != (model.cutoff, model.costs)
        self.model = model.with_cutoff(self.model.cutoff, self.model.costs) if has_cutoff else model
        self.revision += 1
        self.renamed.emit()


def _names(model: "gb.Model") -> object:
    """Return all that matching can change."""
    classes = None if model.classes is None else model.task.numbered.tolist()
    return model.source, model.task.roles, model.schema, classes


def shares_split(model: "gb.Model", plan: Plan) -> bool:
    """Return whether a model is scored on this plan's split, as an imported one of the same target is."""
    return bool(model.source and model.source.knows_target and model.target == plan.target)
