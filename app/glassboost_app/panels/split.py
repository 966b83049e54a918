"""The controls that split the rows into training, validation and test subsets."""

from functools import partial
from typing import Any

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QCheckBox, QFrame, QWidget

from glassboost.project import Table
from glassboost_app import text
from glassboost_app.state.project import OpenProject
from glassboost_app.state.setup import Setup
from glassboost_app.theme import theme
from glassboost_app.widgets import paint
from glassboost_app.widgets.basics import Button, Choice, Field, Label, column, describe, row
from glassboost_app.widgets.files import TABLE_FILES, ask_for_file

SHARES = (0.0, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4)
FROM_A_FILE = "file"
SUBSETS = {
    "validation": "Rows that choose the best round. No tree learns from them.",
    "test": "Rows that nothing looks at until you ask for their score.",
}
COLORS = {"train": "train", "validation": "validation", "test": "accent"}
NAMES = {"train": "Training", "validation": "Validation", "test": "Test"}
METHODS = {
    "stratified": "At random, with each class in proportion.",
    "random": "At random.",
    "time": "By time: the latest rows are held out.",
    "group": "By group: a group's rows stay together.",
}


class DateQuestion(QFrame):
    """Asks whether to split by time, if the table has dates.

    A random split flatters a model that will meet later dates. Only the user knows whether it will.
    """

    def __init__(self, setup: Setup) -> None:
        super().__init__()
        self.setProperty("role", "question")
        self._setup, self._column = setup, ""
        self.label = Label(wrap=True)
        self.yes = Button("Yes, split by time", "Hold out the latest rows", partial(self._answer, True))
        self.no = Button("No", "Hold out rows at random", partial(self._answer, False))
        self.setLayout(column(self.label, row(self.yes, self.no, None, spacing=6), spacing=7, margins=10))

    def refresh(self) -> None:
        plan, table_summary = self._setup.plan, self._setup.summary
        dates = table_summary.description.date_columns if table_summary else ()
        is_open = plan and not (plan.asked_about_dates or plan.column_with("time"))
        self.setVisible(bool(dates and is_open))
        if dates:
            self._column = dates[0]
            self.label.setText(f"Will the model predict later dates than those in {self._column}?")

    def _answer(self, later: bool) -> None:
        self._setup.revise(asked_about_dates=True)
        if later:
            self._setup.assign("time", self._column)


class _SubsetsBar(QWidget):
    """A stacked bar of the number of rows in each subset."""

    def __init__(self) -> None:
        super().__init__()
        self.setFixedHeight(46)
        self.rows: dict[str, int] = {}

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            left, usable = 0.0, self.width() - 6 * len(self.rows) + 2
            for place, (subset, rows) in enumerate(self.rows.items()):
                width, color = 4 + usable * rows / sum(self.rows.values()), theme.color(COLORS[subset])
                paint.box(painter, QRectF(left, 2, width, 8), color, 3)
                left += width + 2
                key = QRectF(place * self.width() / 3 + 12, 15, self.width() / 3 - 12, 16)
                paint.dot(painter, QPointF(key.left() - 8, key.center().y()), 3.5, color)
                paint.write(painter, key, f"{rows:,}", "text", 12, bold=True)
                paint.write(painter, key.translated(0, 14), subset)


class SplitPanel(QWidget):
    """Sets the validation and test rows, and the time or group column that the split respects."""

    def __init__(self, project: OpenProject) -> None:
        super().__init__()
        self._project, self._setup = project, project.setup
        self.subsets = {subset: Choice(f"{subset.capitalize()} rows", tip) for subset, tip in SUBSETS.items()}
        self.roles = {
            "time": Choice("Time column", "Hold out the latest rows by this column"),
            "group": Choice("Group column", "Keep the rows that share a value of this column on one side"),
        }
        for subset, choice in self.subsets.items():
            choice.chosen.connect(partial(self._choose_subset, subset))
        for role, choice in self.roles.items():
            choice.chosen.connect(partial(self._setup.assign, role))
        self.bar, self.method = _SubsetsBar(), Label(role="caption", wrap=True)
        self.same_entities = QCheckBox("Same entities will be scored")
        tip = "The model will score these same customers, say, again, so a split may separate their rows"
        describe(self.same_entities, "Same entities will be scored", tip)
        self.same_entities.clicked.connect(lambda is_on: self._setup.revise(same_entities=is_on))
        fields = [Field(choice.accessibleName(), choice) for choice in (self.subsets | self.roles).values()]
        self.setLayout(column(*fields, self.method, self.same_entities, self.bar, spacing=6))

    def refresh(self) -> None:
        plan, table_summary = self._setup.plan, self._setup.summary
        if plan is None:
            return
        for subset, choice in self.subsets.items():
            current = getattr(plan, subset)
            is_table = isinstance(current, Table)
            shares = SHARES if is_table else sorted({*SHARES, current})  # a script may have saved any share
            options: list[tuple[Any, str]] = [
                (each, text.percent(each) if each else "None") for each in shares
            ]
            options += [(current, current.name)] if is_table else []
            choice.offer([*options, (FROM_A_FILE, "From a second file…")], current)
        columns = [(name, name) for name in plan.columns if name != plan.target]
        for role, choice in self.roles.items():
            choice.offer([(None, "None"), *columns], plan.column_with(role))
        dataset = table_summary and table_summary.dataset
        subsets = {subset: getattr(dataset, subset, None) for subset in COLORS}
        self.bar.rows = {subset: len(rows) for subset, rows in subsets.items() if rows is not None}
        self.bar.setVisible(bool(dataset))
        self.bar.update()
        waiting = "Choose a target to split the rows." if plan.target is None else ""
        is_drawn = any(isinstance(share, float) and share for share in (plan.validation, plan.test))
        split = dataset.provenance.split if dataset else None
        method = METHODS[split.method] if split and is_drawn else waiting
        if entities := table_summary and table_summary.entities:
            method = f"At random, with the rows of each of {entities.number:,} entities together."
        for name, rows in dataset.subsets.items() if dataset else ():
            method += f"\n{NAMES[name]}: {span}" if (span := rows.time_span) else ""
        self.method.setText(method.strip())
        self.same_entities.setChecked(plan.same_entities)
        self.same_entities.setVisible(bool(entities) or plan.same_entities)

    def _choose_subset(self, subset: str, value: Any) -> None:
        if value != FROM_A_FILE:
            return self._setup.revise(**{subset: value})
        self.refresh()  # the list shows the old choice until the file has been read
        folder, then = self._project.preferences.folder, partial(self._project.opener.open_second, subset)
        ask_for_file(self, f"Open the {subset} rows", folder, TABLE_FILES, then)
