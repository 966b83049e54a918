"""The Tuning tab of the Tune page."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from PySide6.QtCore import QModelIndex
from PySide6.QtWidgets import QCheckBox

from glassboost.settings import AUTO, SETTINGS, Settings
from glassboost.tuning import USUAL_FOLDS, USUAL_SECONDS, Tuning, TuningTrial, usual_search
from glassboost_app import text
from glassboost_app.panels.tune.view import ExperimentView
from glassboost_app.plots.trials import TrialsChart
from glassboost_app.setting_words import SPELLINGS, title_of
from glassboost_app.state.experiments import TuningExperiment
from glassboost_app.state.project import OpenProject
from glassboost_app.widgets.basics import Button, Choice, CountBox, Field, Label, column, describe

NAME_WIDTH = 84
UNITS = {"seconds": ("seconds", 1), "minutes": ("seconds", 60), "trials": ("trials", 1)}
JUDGING = "Folds take longer, but one lucky split misleads them less. Automatic uses them under 10,000 rows."
ADOPTING = "Put the trial's settings on the Train page, and train with them"


class SearchView(ExperimentView):
    """Searches the ticked settings, ranks the trials, and lets the user adopt one."""

    title, verb, purpose = "Tuning", "Tune", "Search the ticked settings"
    takes_bags = False

    def __init__(self, project: OpenProject) -> None:
        self.state = TuningExperiment(project, project)
        super().__init__(project, self.state)
        self._ticked: dict[str, bool] = {}  # by the user; otherwise a setting is searched unless given
        self._folds: int | str | None = AUTO
        self._picked: TuningTrial | None = None  # None follows the best

    def build(self) -> Iterator[None]:
        self.amount = CountBox("Budget", "When the search ends", 1, 100_000, USUAL_SECONDS)
        self.unit = Choice("Budget's unit", "Whether the budget is of time or of trials")
        self.unit.offer(((name, name) for name in UNITS), "seconds")
        self.unit.setFixedWidth(104)
        self.judge = Choice("Judge on", JUDGING)
        self.judge.chosen.connect(self._judge_on)
        self.prune = QCheckBox("End hopeless trials early")
        self.prune.setChecked(True)
        describe(
            self.prune, "Prune", "Prune a trial once its curve can no longer be expected to beat the best"
        )
        yield
        self.boxes = {name: QCheckBox(title_of(name)) for name, each in SETTINGS.items() if each.search}
        for name, box in self.boxes.items():
            describe(box, box.text(), SETTINGS[name].help)
            box.clicked.connect(partial(self._tick, name))
        self.controls.setLayout(
            column(
                Label("SETTINGS TO SEARCH", "section"),
                column(*self.boxes.values(), spacing=2),
                6,
                Label("TRIALS", "section"),
                Field("Budget", self.amount, self.unit, name_width=NAME_WIDTH),
                Field("Judge on", self.judge, name_width=NAME_WIDTH),
                self.prune,
            )
        )
        yield
        self.about, self.chart = Label(role="caption", wrap=True), TrialsChart()
        self.optimism = Label(role="title", wrap=True)
        self.chart.trial_picked.connect(self._pick_in_chart)
        yield
        self.adopt = Button("Adopt the best", ADOPTING, self._adopt, role="primary")
        self._lay_out(self.about, self.chart, "Ranking", self.adopt, verdict=self.optimism)
        self.table.selectionModel().currentRowChanged.connect(self._pick_in_table)
        yield

    def start(self) -> None:
        search = [name for name, box in self.boxes.items() if box.isChecked() and not box.isHidden()]
        if not search:
            return self.project.problem.emit("Tick at least one setting to search.")
        kind, factor = UNITS[self.unit.currentText()]
        self._picked, budget = None, {kind: self.amount.count() * factor}
        self.state.start(search, self._folds, self.prune.isChecked(), **budget)

    def refresh(self) -> None:
        super().refresh()
        setup = self.project.setup
        usual = usual_search(setup.chosen or Settings())
        if self.state.result:  # once adopted, these are given, but not by hand
            self._ticked = dict.fromkeys(self.state.result.space, True) | self._ticked
        for name, box in self.boxes.items():
            box.setVisible(name in usual)
            box.setChecked(self._ticked.get(name, name not in setup.given))
        judges: list[tuple[Any, str]] = [(count, f"{count} folds") for count in (3, USUAL_FOLDS, 10)]
        if setup.plan is None or setup.plan.validation:
            self.judge.offer([(AUTO, "automatic"), (None, "the validation rows"), *judges], self._folds)
        else:
            self.judge.offer(judges, self._folds if isinstance(self._folds, int) else USUAL_FOLDS)
        rate = f" at {text.number(setup.chosen.learning_rate)}" if setup.chosen else ""
        self.about.setText(
            f"The first trial has the Train page's settings. η stays{rate}, and early stopping chooses the "
            "rounds. The test rows take no part: the search flatters the best trial's score, and not theirs."
        )
        tuning = None if self.state.is_working else self.state.result
        self.optimism.setText(tuning.optimism_note if tuning else "")
        self.optimism.setVisible(bool(self.optimism.text()))
        self._show_trials()

    @property
    def _selected(self) -> TuningTrial:
        tuning: Tuning = self.state.result
        return self._picked if self._picked and self._picked in tuning.trials else tuning.best

    def _show_trials(self) -> None:
        tuning: Tuning | None = self.state.result
        self.adopt.setEnabled(self.state.can_adopt)
        if not (tuning and tuning.trials):
            self.chart.show_message(
                "Training the first trial…"
                if tuning
                else self._placeholder("search for settings that score better")
            )
            self.note.setText("The trials appear here, the best first.")
            return self.grid.show_rows([], 0, lambda _: [], lambda _: "")
        ranking, pruned = tuning.ranking, sum(each.state == "pruned" for each in tuning.trials)
        self.note.setText(
            f"{text.count(len(ranking), 'trial')} in {tuning.seconds:,.0f} s, {pruned:,} pruned"
        )
        self.grid.show_rows(
            ["Trial", tuning.measure, "Rounds", *map(title_of, tuning.space)],
            len(ranking),
            lambda at: _cells(ranking[at], tuning.reported_score(ranking[at])),
            lambda at: "faint" if ranking[at].state != "complete" else "" if at else "strong",
        )
        self._show_selected()

    def _show_selected(self) -> None:
        tuning, trial = self.state.result, self._selected
        rows = text.count(len(tuning.dataset.validation or ()), "validation row")
        caption = f"{tuning.measure} by trial, on {f'{tuning.folds} folds' if tuning.folds else rows}"
        caption += f" · {'higher' if tuning.higher_is_better else 'lower'} is better"
        self.chart.show_trials(tuning, trial, f"{caption} · much worse trials lie on the edge")
        self.table.setCurrentIndex(
            self.grid.index(tuning.ranking.index(trial), max(self.table.currentIndex().column(), 0))
        )
        words = "Adopt the best" if trial is tuning.best else f"Adopt trial {trial.number:,}"
        self.adopt.relabel(words, ADOPTING)

    def _tick(self, name: str, *_: bool) -> None:
        self._ticked[name] = self.boxes[name].isChecked()

    def _judge_on(self, folds: int | str | None) -> None:
        self._folds = folds

    def _pick_in_table(self, index: QModelIndex) -> None:
        if index.isValid() and (trial := self.state.result.ranking[index.row()]) is not self._selected:
            self._picked = trial if index.row() else None
            self._show_selected()

    def _pick_in_chart(self, trial: TuningTrial) -> None:
        self._picked = trial
        self._show_selected()
        self.table.scrollTo(self.table.currentIndex())

    def _adopt(self) -> None:
        self.state.adopt(self._selected)


def _cells(trial: TuningTrial, score: float) -> list[str]:
    def spell(value: Any) -> str:
        return (
            text.number(value)
            if isinstance(value, int | float)
            else SPELLINGS.get(value, str(value).capitalize())
        )

    rounds = f"{trial.rounds:,}" if trial.state == "complete" else trial.state
    return [f"{trial.number:,}", text.number(score, 5), rounds, *map(spell, trial.values.values())]
