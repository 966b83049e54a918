"""Cross-validate the current settings."""

from collections.abc import Iterator

from glassboost.analysis.cross_validation import CrossValidation
from glassboost.analysis.splits import MOST_FOLDS, USUAL_FOLDS, score_label
from glassboost_app import text
from glassboost_app.panels.tune.view import ExperimentView
from glassboost_app.plots.band import BandChart
from glassboost_app.state.project import Project
from glassboost_app.state.tuning import CrossValidating
from glassboost_app.widgets.basics import CountBox, Field, Label, column


class FoldsView(ExperimentView):
    title, verb, purpose = "Cross-validation", "Cross-validate", "Train and score each fold"

    def __init__(self, project: Project) -> None:
        self.state = CrossValidating(project, project)
        super().__init__(project, self.state)

    def build(self) -> Iterator[None]:
        self.folds = CountBox("Folds", "How many parts the rows are held out in", 2, MOST_FOLDS, USUAL_FOLDS)
        self.controls.setLayout(column(Label("FOLDS", "section"), Field("How many", self.folds)))
        self.about, self.chart = Label(role="caption", wrap=True), BandChart()
        yield
        self._lay_out(self.about, self.chart, "Scores")
        yield

    def start(self) -> None:
        self.state.start(self.folds.count())

    def refresh(self) -> None:
        super().refresh()
        plan, result = self.project.setup.plan, self.state.result
        how = "Each row is held out once, and predicted by a model of the other folds."
        if plan and (time := plan.column_with("time")):
            how = f"Each fold is a period of {time}, predicted from earlier rows alone."
        elif plan and (group := plan.column_with("group")):
            how += f" Rows with the same {group} stay together."
        self.about.setText(f"{how} The settings are those of the Train page. The test rows take no part.")
        if result:
            folds = text.count(len(result.sizes), "fold")
            caption = f"{score_label('loss', result.settings)} by round: the mean of {folds}"
            caption += ", in a band of one standard deviation"
            bands = {part: result.band(f"{part}_loss") for part in ("train", "validation")}
            best = result.rounds if result.settings.early_stopping_rounds else None
            self.chart.show_bands(bands, result.rounds, best, caption)
        else:
            self.chart.show_message(self._invitation("see how much the score depends on the rows"))
        self._show_scores(result)

    def _show_scores(self, result: CrossValidation | None) -> None:
        if result is None or result.scores.empty:
            self.note.setText("Each fold's scores appear here, with their mean and spread.")
            return self.grid.show_rows([], 0, lambda _: [], lambda _: "")
        self.note.setText(f"On the held-out rows, after {text.count(result.rounds, 'round')}")
        summary = result.summary()
        lines = [
            ["Mean", "", "", *map(text.number, summary["mean"])],
            ["Spread (SD)", "", "", *(f"± {text.number(each, 2)}" for each in summary["std"])],
        ]
        for (fold, scores), sizes in zip(result.scores.iterrows(), result.sizes, strict=True):
            lines.append([f"Fold {fold}", *map("{:,}".format, sizes), *map(text.number, scores)])
        headings = [
            "",
            "Trained on",
            "Held out",
            *(score_label(name, result.settings) for name in result.scores),
        ]
        self.grid.show_rows(headings, len(lines), lines.__getitem__, lambda at: "" if at else "strong")
