"""The Fewer columns tab of the Tune page."""

from collections.abc import Iterator
from dataclasses import replace

from glassboost.project import LEARNED
from glassboost.tuning import Elimination, EliminationStep
from glassboost_app import comparison_words, text
from glassboost_app.panels.tune.view import ExperimentView
from glassboost_app.plots.comparison_specs import elimination_chart
from glassboost_app.plots.curves import CurveChart
from glassboost_app.state.elimination import EliminationExperiment
from glassboost_app.state.project import OpenProject
from glassboost_app.widgets.basics import Button, Choice, Field, Label, column

FOLDS = {None: "automatic", 1: "one split", 3: "3 folds", 5: "5 folds", 10: "10 folds"}
ABOUT = (
    "Each step drops the columns that matter least to the model, and trains again. The settings are "
    "those of the Train page, in a quicker form. The test rows take no part."
)


class EliminationView(ExperimentView):
    """Shows the score against the number of columns, and offers the smallest model that is as good."""

    title, verb, purpose = "Fewer columns", "Eliminate", "Drop columns step by step, and score each model"

    def __init__(self, project: OpenProject) -> None:
        self.state = EliminationExperiment(project, project)
        super().__init__(project, self.state)
        self._folds: int | None = None
        self._required: str | None = None
        self._picked: int | None = None  # the step that the user chose in place of the offered one

    def build(self) -> Iterator[None]:
        self.folds = Choice("Judge on", "A small table is judged on 5 folds, and a large one on one split")
        self.folds.offer(FOLDS.items(), None)
        self.required = Choice("Never drop", "A column that the model must keep")
        fields = Field("Judge on", self.folds), Field("Never drop", self.required)
        self.controls.setLayout(column(Label("BACKWARD ELIMINATION", "section"), *fields))
        self.about, self.chart = Label(ABOUT, "caption", wrap=True), CurveChart("Score by number of columns")
        yield
        self.adopt = Button("", "", self._adopt, role="primary")
        self._lay_out(self.about, self.chart, "Steps", self.adopt)
        self.folds.chosen.connect(lambda folds: setattr(self, "_folds", folds))
        self.required.chosen.connect(lambda name: setattr(self, "_required", name))
        self.table.selectionModel().currentRowChanged.connect(lambda index, _: self._pick(index.row()))
        self.chart.picked.connect(self._pick_nearest)
        yield

    def start(self) -> None:
        self._pick(-1)
        self.table.clearSelection()
        self.state.start(self._folds, [self._required] if self._required else [])

    @property
    def _step(self) -> EliminationStep:
        steps = self.state.result.steps
        return steps[self._picked] if self._picked in range(len(steps)) else self.state.result.chosen

    def _adopt(self) -> None:
        self.state.adopt(self._step)

    def _pick(self, place: int) -> None:
        self._picked = None if place < 0 else place
        self.refresh()

    def _pick_nearest(self, size: float) -> None:
        gaps = [abs(len(step.columns) - size) for step in self.state.result.steps]
        self.table.selectRow(gaps.index(min(gaps)))

    def refresh(self) -> None:
        super().refresh()
        plan, result = self.project.setup.plan, self.state.result
        names = [name for name in plan.columns if plan.role_of(name) in LEARNED] if plan else []
        self._required = self._required if self._required in names else None
        self.required.offer([(None, "no column"), *zip(names, names, strict=True)], self._required)
        self.adopt.setVisible(bool(result and result.steps))
        if result and result.steps:
            return self._show(result)
        self.about.setText(ABOUT)
        self.chart.show_message(self._placeholder("find the smallest model that is as good"))
        self.note.setText("Each model's score appears here, with the columns that it drops.")
        self.grid.show_rows([], 0, lambda _: [], lambda _: "")

    def _show(self, result: Elimination) -> None:
        step, size = self._step, text.count(len(self._step.columns), "column")
        self.chart.show_spec(
            replace(elimination_chart(result), rule=None if step is result.chosen else len(step.columns))
        )
        self.note.setText(comparison_words.offer(result))
        self.about.setText(f"{ABOUT}\n\nThe model with {size} keeps: {comparison_words.kept(step)}.")
        self.adopt.relabel(f"Train with {size}", "Untick the other columns, and start a new run")
        self.adopt.setEnabled(self.state.can_adopt)
        headings, *lines = comparison_words.step_lines(result)
        styles = [
            "strong" if each is result.chosen else "faint" * (not result.is_as_good(each))
            for each in result.steps
        ]
        self.grid.show_rows(headings, len(lines), lines.__getitem__, styles.__getitem__)
