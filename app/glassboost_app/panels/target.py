"""The controls that choose what to predict."""

from PySide6.QtWidgets import QWidget

from glassboost.losses import LOSSES
from glassboost.project import TASK_ROLES
from glassboost_app.state.setup import Setup
from glassboost_app.widgets.basics import Choice, Field, Label, column, describe, restyle

TASKS = {
    "regression": "Regression",
    "binary": "Two classes",
    "multiclass": "Many classes",
    "count": "Counts or amounts",
    "ranking": "Ranking",
    "survival": "Survival",
}
ROLE_HELP = {
    "exposure": "How long or how much each row was at risk. Predictions are in proportion to it.",
    "group": "Rows that belong together, such as the results of one search.",
    "event": "1 where the event happened, 0 where the row was last seen without it.",
}


class TargetPanel(QWidget):
    """Sets the target, the task, the positive class and any further column that the task needs."""

    def __init__(self, setup: Setup) -> None:
        super().__init__()
        self._setup = setup
        self.target = Choice("Target", "The column to predict", "Choose a column")
        self.task = Choice("Task", "The kind of prediction. It follows the target unless you change it.")
        self.positive = Choice("Positive class", "The class that probabilities and SHAP values point towards")
        self.role = Choice("Role", "", "Choose a column")
        self.problem = Label(role="caption", wrap=True)
        self.problem.setProperty("state", "problem")
        self._positive_field, self._role_field = Field("Positive class", self.positive), Field("", self.role)
        fields = (
            Field("Target", self.target),
            Field("Task", self.task),
            self._positive_field,
            self._role_field,
        )
        self.setLayout(column(*fields, self.problem, spacing=6))
        self._role = ""
        self.target.chosen.connect(lambda name: setup.set_role("target", name))
        self.task.chosen.connect(setup.set_task)
        self.positive.chosen.connect(lambda value: setup.revise(positive_class=value))
        self.role.chosen.connect(lambda name: setup.assign(self._role, name))

    def refresh(self) -> None:
        setup, plan = self._setup, self._setup.plan
        names = [(name, name) for name in plan.columns] if plan else []
        target = plan.target if plan else None
        self.target.offer(names, target)
        restyle(self.target, state="wanted" if plan and target is None else "")
        tasks = dict.fromkeys(loss.task for loss in LOSSES.values())
        self.task.offer([(task, label) for task, label in TASKS.items() if task in tasks], setup.task)
        self.task.setEnabled(target is not None)
        about = setup.summary and setup.summary.description.target
        self._positive_field.setVisible(bool(about and setup.task == "binary" and len(about.classes) == 2))
        if about and not self._positive_field.isHidden():
            self.positive.offer([(each, str(each)) for each in about.classes], setup.positive_class)

        self._role, optional = TASK_ROLES.get(setup.task or "", ("", True))
        self._role_field.setVisible(bool(self._role))
        if plan and self._role:
            current = plan.column_with(self._role)
            others = [option for option in names if option[0] != target]
            self._role_field.label.setText(self._role.capitalize())
            describe(self.role, self._role.capitalize(), ROLE_HELP[self._role])
            self.role.offer([(None, "None"), *others] if optional else others, current)
            restyle(self.role, state="" if optional or current else "wanted")
        self.problem.setText(setup.choosing.problem)
        self.problem.setVisible(bool(setup.choosing.problem))
