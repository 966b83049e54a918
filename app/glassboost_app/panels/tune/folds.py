"""The Cross-validation tab of the Tune page."""

from collections.abc import Iterator

from glassboost.evaluation import reported_in_training, reported_scores
from glassboost.tuning import MOST_FOLDS, USUAL_FOLDS, CrossValidation
from glassboost_app import text
from glassboost_app.panels.tune.view import ExperimentView
from glassboost_app.plots.band import BandChart
from glassboost_app.state.experiments import CrossValidationExperiment
from glassboost_app.state.project import OpenProject
from glassboost_app.widgets.basics import CountBox, Field, Label, column


class FoldsView(ExperimentView):
    """Cross-validates the current settings, and shows the mean loss curve and each fold's scores."""

    title, verb, purpose = "Cross-validation", "Cross-validate", "Train and score each fold"

    def __init__(self, project: OpenProject) -> None:
        self.state = CrossValidationExperiment(project, project)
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
        is_bagged = bool(result and result.settings.n_bags > 1)
        if result and is_bagged and result.scores.empty:
            self.chart.show_message(
                f"Training the bags of fold {len(result.models) + 1} of {len(result.sizes)}…"
            )
        elif result:
            folds, loss = text.count(len(result.sizes), "fold"), reported_in_training("loss", result.settings)
            caption = f"{loss.label} by round: the mean of {folds}"
            caption += ", in a band of one standard deviation"
            bands = {name: loss.value(result.band(f"{name}_loss")) for name in ("train", "validation")}
            best = result.rounds if result.settings.early_stopping_rounds and not is_bagged else None
            self.chart.show_bands(bands, result.rounds, best, caption)
        else:
            self.chart.show_message(self._placeholder("see how much the score depends on the rows"))
        self._show_scores(result)

    def _show_scores(self, result: CrossValidation | None) -> None:
        if result is None or result.scores.empty:
            self.note.setText("Each fold's scores appear here, with their mean and spread.")
            return self.grid.show_rows([], 0, lambda _: [], lambda _: "")
        extent = (
            "with all members"
            if result.settings.n_bags > 1
            else f"after {text.count(result.rounds, 'round')}"
        )
        self.note.setText(f"On the held-out rows, {extent}")
        summaries, by_fold = (
            dict(reported_scores(table, result.settings).values())
            for table in (result.summary().T, result.scores)
        )
        lines = [
            ["Mean", "", "", *(text.number(each["mean"]) for each in summaries.values())],
            ["Spread (SD)", "", "", *(f"± {text.number(each['std'], 2)}" for each in summaries.values())],
        ]
        for fold, sizes in zip(result.scores.index, result.sizes, strict=True):
            scores = (text.number(each[fold]) for each in by_fold.values())
            lines.append([f"Fold {fold}", *map("{:,}".format, sizes), *scores])
        headings = ["", "Trained on", "Held out", *by_fold]
        if result.time_spans:
            headings += ["Held-out period", "Training period"]
            for line, spans in zip(lines, [("", ""), ("", ""), *result.time_spans], strict=True):
                line += spans[::-1]
        self.grid.show_rows(headings, len(lines), lines.__getitem__, lambda at: "" if at else "strong")
