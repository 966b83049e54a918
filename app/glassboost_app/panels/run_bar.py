"""The bar at the foot of the window."""

import math
import re
from typing import TYPE_CHECKING

from PySide6.QtGui import QAction, QResizeEvent
from PySide6.QtWidgets import QFrame

from glassboost_app import text
from glassboost_app.state.imported_run import MAY_HAVE_SEEN, ImportedRunState
from glassboost_app.state.project import OpenProject
from glassboost_app.state.run import RunState, Status
from glassboost_app.widgets import paint
from glassboost_app.widgets.basics import Button, Choice, Label, column, describe, row
from glassboost_app.widgets.keys import native, sequences
from glassboost_app.widgets.slider import Slider

if TYPE_CHECKING:
    from glassboost.evaluation import LearningCurve

NO_SPEED, NARROW, WIDE = 1080, 1240, 1600  # pixels
NO_STEPS = "The members of a bag train side by side, at full speed. Step through their rounds afterwards."
SPEEDS = [(math.inf, "Full speed"), (20, "20 a second"), (5, "5 a second"), (1, "1 a second")]


class RunBar(QFrame):
    """Holds the training buttons, the choice of run and class, the round slider and the validation score."""

    def __init__(self, project: OpenProject, save: QAction) -> None:
        super().__init__()
        self.setProperty("role", "footer")
        self._project, self._runs, self._selection = project, project.runs, project.selection
        self.train = Button(
            "Train", native("Start a new run with these settings (Ctrl+R)"), project.train, "play", "primary"
        )
        self.pause = Button("Pause", "", self._pause_or_resume, "pause")
        self.step = Button("Step", "", self._step, "step")
        self.stop = Button(
            "Stop", native("End the run and keep what it has (Ctrl+.)"), self._runs.stop, "stop"
        )
        self.setMinimumWidth(920)
        self.speed = Choice("Speed", "How many rounds to train in a second. Slow it down to watch.")
        self.speed.offer(SPEEDS, math.inf)
        self.speed.setFixedWidth(116)
        self.speed.chosen.connect(self._runs.set_speed)

        self.run = Choice("Run", "The run that every page shows", "No run yet")
        self.run.setFixedWidth(108)
        self.run.chosen.connect(self._selection.select_run)
        self.member = Choice("Member", "The member whose rounds and trees are shown")
        self.member.chosen.connect(self._selection.select_member)
        self._offers_members = False
        self.output = Choice(
            "Class", "Each round has a tree for each class or quantile. This is the one that is shown."
        )
        self.output.setFixedWidth(124)
        self.output.chosen.connect(self._selection.select_output)
        self.slider = Slider()
        describe(self.slider, "Round", "The round that every view shows (← and →)")
        self.slider.valueChanged.connect(self._selection.select_round)
        self.position, self.status = Label(role="title"), Label(role="caption")
        self.best = Button("", "", self._go_to_best, role="link")
        self.best.setProperty("state", "small")
        self.score, self.score_name = Label(role="heading"), Label(role="faint")
        self.score.setFixedWidth(128)
        self.save = Button(
            "Save", native("Save this run's model as a file of its own (Ctrl+M)"), save.trigger, "save"
        )
        self._save_action = save

        rounds = column(row(self.position, self.status, None, self.best), self.slider, spacing=0)
        controls = (self.train, self.pause, self.step, self.stop, self.speed)
        score = column(self.score, self.score_name, spacing=0)
        items = (*controls, 14, self.run, self.member, self.output, 8, rounds, 12, score, self.save)
        self.setLayout(row(*items, spacing=6, margins=(14, 8, 14, 8), grow=rounds))
        self.commands = {
            self._command("&Train", "Ctrl+R", self.train): self.train,
            self._command("&Pause or resume", "Ctrl+P", self.pause): self.pause,
            self._command("Train &one round", "Ctrl+T", self.step): self.step,
            self._command("&Stop", "Ctrl+.", self.stop): self.stop,
            self._command("Go to the &best round", "Ctrl+B", self.best): self.best,
        }
        for signal in (self._runs.changed, self._selection.changed, project.setup.changed):
            signal.connect(self._refresh)
        self._refresh()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._refresh()

    def offer_members(self, is_wanted: bool) -> None:
        """Say whether the page in view shows one member of a bag, rather than the whole model."""
        self._offers_members = is_wanted
        self._refresh()

    def _command(self, name: str, keys: str, button: Button) -> QAction:
        """Return a menu action that clicks the button."""
        action = QAction(name, self, shortcut=sequences(keys)[0])
        action.triggered.connect(button.click)
        return action

    def _pause_or_resume(self) -> None:
        if (run := self._runs.active) and run.status is Status.RUNNING:
            run.pause()
        elif run:
            run.resume()
            self._track(run)

    def _step(self) -> None:
        if run := self._runs.active:
            run.step()
            self._track(run)
        else:
            self._project.train(one_round=True)

    def _track(self, run: RunState) -> None:
        """Select the run, and move with its newest round."""
        self._selection.track_latest() if self._selection.run is run else self._selection.select_run(run)

    def _go_to_best(self) -> None:
        if (run := self._selection.run) and run.best_round:
            self._selection.select_round(run.best_round)

    def _refresh(self) -> None:
        active, has_table = self._runs.active, self._project.setup.plan is not None
        self.train.setEnabled(has_table and not (active and active.status is Status.RUNNING))
        is_bagged = active.is_bagged if active else self._project.setup.is_bagged
        self.step.setEnabled(has_table and not is_bagged)
        self.step.relabel("Step", NO_STEPS if is_bagged else native("Train one round (Ctrl+T)"), "step")
        self.speed.setEnabled(not is_bagged)
        self.pause.setEnabled(active is not None)
        self.stop.setEnabled(active is not None)
        if active and active.status is Status.PAUSED:
            self.pause.relabel("Resume", native("Go on training (Ctrl+P)"), "play")
        else:
            self.pause.relabel("Pause", native("Pause after this round (Ctrl+P)"), "pause")
        self.run.offer([(run, self._title(run)) for run in self._runs.all], self._selection.run)
        self.run.setEnabled(bool(self._runs.all))
        self._show_members()
        self._show_round(self._selection.run, self._selection.round)
        self._show_score(self._selection.run, self._selection.round)
        self._save_action.setEnabled(self.save.isEnabled())
        for action, button in self.commands.items():
            action.setEnabled(button.isEnabled())

    def _title(self, run: RunState) -> str:
        plan = self._project.setup.plan
        is_of_another_table = run.plan and plan and run.plan.table.name != plan.table.name
        return f"{run.name} · {run.plan.table.name}" if run.plan and is_of_another_table else run.name

    def _fit(self, has_member: bool, has_class_too: bool) -> None:
        """Make room for the lists of members and classes, at the cost of labels, the speed and the score."""
        width = self.width()
        is_narrow = width < (WIDE if has_class_too else NARROW)
        for button in (self.pause, self.step, self.stop, self.save):
            button.compact(is_narrow)
        self.pause.setFixedWidth(44 if is_narrow else 98)  # as wide for Pause as for Resume
        self.member.setFixedWidth(124 if width < NARROW else 220 if width < WIDE else 280)
        is_long = width >= NARROW and not has_member and any(len(run.name) > 10 for run in self._runs.all)
        self.run.setFixedWidth((180 if width < WIDE else 230) if is_long else 108)
        self.speed.setVisible(width >= (WIDE if has_member else NO_SPEED))
        for label in (self.score, self.score_name):
            label.setVisible(width >= NO_SPEED or not has_class_too)

    def _show_members(self) -> None:
        sequence = self._selection.sequence
        bag = sequence.whole.bag if sequence and self._offers_members else None
        self.member.setVisible(bag is not None)
        self._fit(bag is not None, bool(bag and sequence and sequence.whole.outputs > 1))
        if bag:
            names = map(bag.member_name, range(len(bag.members)))
            self.member.offer(enumerate(names), self._selection.member)

    def _show_round(self, run: RunState | None, round: int) -> None:
        model, best = (run.model, run.best_round) if run else (None, None)
        rounds = self._selection.sequence.rounds if self._selection.sequence else 0
        is_whole = bool(model and model.bag) and not self._offers_members
        self.slider.setEnabled(rounds > 0 and not is_whole)
        self.slider.place(rounds if is_whole else round, 0 if is_whole else min(rounds, 1), rounds)
        self.save.setEnabled(rounds > 0)
        position = f"Round {round:,} of {rounds:,}" if rounds else "Round"
        self.position.setText("Whole model" if is_whole else position)
        # Room for the widest digits, or what is beside it would shake as the rounds count up.
        self.position.setFixedWidth(
            int(paint.width_of(re.sub(r"\d", "0", self.position.text()), 13, True)) + 4
        )
        self.status.setText(_status(run) if run else "")
        self.best.setEnabled(bool(best))
        if best == 0 and rounds:
            self.best.relabel("Best: no trees", "No round beat the starting score on the validation rows")
        else:
            self.best.relabel(f"Best: {best:,}" if best else "", native("Go to the best round (Ctrl+B)"))
        self.output.setVisible(bool(model and model.outputs > 1))
        if model and model.quantiles:
            names = (f"Quantile {name}" for name in model.task.output_names)
            self.output.offer(enumerate(names), self._selection.output)
        elif model and model.outputs > 1 and model.classes is not None:
            self.output.offer(enumerate(map(str, model.classes)), self._selection.output)

    def _show_score(self, run: RunState | None, round: int) -> None:
        model = run.model if run else None
        if model and model.bag:
            from glassboost_app.bag_words import held_out_score, held_out_words  # they need the engine

            name, value = held_out_score(model.bag, model.settings)
            self.score.setText(value)
            self.score_name.setText(f"{name}, {held_out_words(model.settings)}")
            self.score.setToolTip(text.tooltip("Of the whole model, from members that had not seen the row"))
        elif isinstance(run, ImportedRunState):
            loss = run.scores and run.scores.loss
            self.score.setText(text.fine_score(loss.values[round]) if loss else "–")
            self.score_name.setText(f"{loss.metric.label}, maybe seen rows" if loss else "not scored")
            self.score.setToolTip(text.tooltip(f"On the validation rows, {MAY_HAVE_SEEN}" * bool(loss)))
        elif curve := _headline(run):
            name, score = curve.metric.label, curve.values[round]
            self.score.setText(text.fine_score(score))
            self.score_name.setText(f"{name}, validation")
            self.score.setToolTip(text.tooltip(f"{name} at round {round:,}: {text.number(score, 7)}"))
        else:
            self.score.setText("–")
            self.score.setToolTip("")
            waiting = "no model yet" if run and run.is_bagged else "validation score"
            self.score_name.setText("no validation rows" if model else waiting)
        self._fit_score_name()

    def _fit_score_name(self) -> None:
        wanted = round(paint.width_of(self.score_name.text())) + 4
        self.score_name.setFixedWidth(128 if self.width() < NARROW else min(max(wanted, 128), 220))


def _headline(run: RunState | None) -> "LearningCurve | None":
    """Return the run's main validation curve, if it has one."""
    if not (run and run.model):
        return None
    from glassboost.evaluation import headline_score  # the bar is built before the engine is loaded

    return headline_score(run.model)


def _status(run: RunState) -> str:
    if run.rounds_tried and run.is_open:
        doing = "choosing the rounds" if run.status is Status.RUNNING else run.status.value
        return f"{doing}: {run.rounds_tried:,} tried"
    if run.is_bagged:
        return run.status.value
    if isinstance(run, ImportedRunState):
        return "imported"
    if run.status is Status.RUNNING and not run.rounds:
        return "getting ready"
    if run.status is Status.FINISHED and run.model and run.rounds < run.model.settings.n_estimators:
        return "stopped early"
    return run.status.value
