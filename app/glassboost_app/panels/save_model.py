"""The dialog that saves the selected model."""

from PySide6.QtWidgets import QButtonGroup, QRadioButton, QWidget

from glassboost_app import text
from glassboost_app.panels.refit_choice import RefitChoice
from glassboost_app.state.project import MODEL_SUFFIX, OpenProject
from glassboost_app.widgets.basics import Button, Label, column, describe, row
from glassboost_app.widgets.dialog import Dialog
from glassboost_app.widgets.files import ask_for_file

MODEL_FILES = f"Glassboost models (*{MODEL_SUFFIX})"


class SaveModelDialog(Dialog):
    """Asks which round of the run to save, and where.

    It keeps the model as it was on opening, so that training may go on behind it.
    """

    def __init__(self, project: OpenProject, parent: QWidget) -> None:
        # The menus are built before the engine loads, so this import waits until here.
        from glassboost.evaluation import learning_curves

        super().__init__(parent, "Save the model")
        run = project.selection.run
        assert run and run.model
        self._project, self._window, self._model, self._run = project, parent, run.model, run
        reasons: dict[int, list[str]] = {}
        for round, reason in (
            (1, "first") if run.best_round == 0 else (run.best_round, "best"),
            (run.rounds, "last"),
            (project.selection.model_round, "one shown"),
        ):
            if round:
                reasons.setdefault(round, []).append(f"the {reason}")
        self.rounds = QButtonGroup(self)
        curve = learning_curves(run.model).get("validation_loss")
        for round, why in reasons.items():
            loss = (
                f" (validation {curve.metric.loss_noun} {text.number(curve.values[round])})" if curve else ""
            )
            what = f"Round {round:,}: {' and '.join(why[:2])}"
            if run.is_bagged:
                what = f"The whole model, {text.extent(run.model, round)}"
            choice = QRadioButton(what + loss)
            describe(choice, choice.text(), f"Keep the trees of {text.count(round, 'round')}")
            self.rounds.addButton(choice, round)
        self.rounds.button(run.usual_round).setChecked(True)
        self.save = Button("Save…", "Choose the file", self.accept, role="primary")
        self.save.setDefault(True)
        buttons = row(None, Button("Cancel", "Save nothing", self.reject), self.save)
        trees = "of every member" if run.is_bagged else "up to the round that you choose"
        about = Label(f"The file holds the trees {trees}, and none of your rows.", "muted")
        heading = Label(f"Save {run.name}", "heading")
        self.refit = RefitChoice(run)
        choices: list[QWidget | int] = [*self.rounds.buttons(), 4, self.refit]
        self.setLayout(column(heading, about, 6, *choices, 6, buttons, spacing=6, margins=20))
        self.accepted.connect(self._ask_where)

    def _ask_where(self) -> None:
        project, used = self._project, self._run.in_use(self.rounds.checkedId(), self._model)
        ask_for_file(
            self._window,
            f"Save the model {used.extent}",
            project.preferences.folder / f"{self._run.stem}{MODEL_SUFFIX}",
            [MODEL_FILES],
            lambda path: project.save_model(used, path),
            saving=True,
        )
