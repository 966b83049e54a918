"""The dialog that writes a formula column or a filter."""

from functools import partial
from itertools import count

import pandas as pd
from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QTextCursor
from PySide6.QtWidgets import QLineEdit, QWidget

import glassboost as gb
from glassboost.data import FUNCTION_HELP, Formula, RowFilter, StepPreview, match, spell_name
from glassboost.project import FEATURE, LEARNED, Plan
from glassboost_app import text
from glassboost_app.plots.distribution import DistributionChart
from glassboost_app.state.latest_result import LatestResult
from glassboost_app.state.project import OpenProject
from glassboost_app.state.steps import Step, all_steps, preview
from glassboost_app.theme import theme
from glassboost_app.widgets import paint
from glassboost_app.widgets.basics import (
    Button,
    Choice,
    Label,
    column,
    describe,
    frame,
    restyle,
    row,
    table_card,
)
from glassboost_app.widgets.dialog import Dialog
from glassboost_app.widgets.formula_edit import FUNCTIONS, Completion, FormulaEdit, column_completion
from glassboost_app.widgets.magnifier import outer_window
from glassboost_app.widgets.tables import FrameGrid, GridView

PAUSE_MS = 180  # after a key, before the preview is computed
LEAKS = "It reads what the model is to predict, so it will be ignored. It can still be the target."


class _FirstRows(FrameGrid):
    """A preview's rows, numbered as in the table, with the step's own values marked."""

    def row_heading(self, row: int) -> str:
        return f"{self.frame.index[row] + 1:,}"

    def paint_cell(self, painter: QPainter, area: QRectF, row: int, column: int) -> None:
        if column or not (words := self.words(row, column)):
            return super().paint_cell(painter, area, row, column)
        paint.write(painter, area, words, "accent_text", 12, self.alignment(column), bold=True)


class _Fading(QWidget):
    """Fades all of its parent. Qt's opacity effect would not reach a chart's canvas."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.resize(self.screen().virtualSize())  # the parent clips it

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(event.rect(), theme.color("surface", 0.62))


class StepDialog(Dialog):
    """Edits the step at `place`, or a new formula or filter, and previews it as the user types."""

    def __init__(
        self, project: OpenProject, parent: QWidget, is_filter: bool, place: int | None = None
    ) -> None:
        verb = "Add" if place is None else "Edit"
        super().__init__(parent, f"{verb} {'filter' if is_filter else 'column'}")
        self._project, self._is_filter, self._place = project, is_filter, place
        self._steps = all_steps(self._plan)
        self._saves_when_checked = False
        self._preview = LatestResult(project.jobs, self)
        self._build()
        self.resize(outer_window(parent).size().boundedTo(QSize(880, 560 if is_filter else 640)))
        if place is not None:
            step = self._steps[place]
            self.name.setText(step.name if isinstance(step, Formula) else "")
            self.editor.setPlainText(step.text)
            self.editor.moveCursor(QTextCursor.MoveOperation.End)
            self.save.relabel("Save" if step.is_on else "Save and switch on", "Keep these changes (Enter)")
        self._preview.changed.connect(self._show_preview)
        project.setup.changed.connect(self._ask)
        self.name.textChanged.connect(self._ask)
        self.name.returnPressed.connect(
            lambda: self._save() if self.editor.formula else self.editor.setFocus()
        )
        self.editor.textChanged.connect(self._ask)
        self.editor.cursorPositionChanged.connect(self._show_usage)
        self.editor.submitted.connect(self._save)
        (self.editor if is_filter or place is not None else self.name).setFocus()
        self._show_usage()
        self._ask()

    def _build(self) -> None:
        plan, columns = self._plan, self._columns()
        self.name = QLineEdit(placeholderText=_spare_name(plan), maxLength=200)
        describe(self.name, "Name", "The new column's name")
        self.name.setFixedWidth(280)
        title = "Keep the rows where" if self._is_filter else "Formula"
        self.editor = FormulaEdit(title, columns, self._example(columns))
        self.insert_column = Choice("Insert a column", "Insert a column at the cursor", "Column")
        self.insert_function = Choice("Insert a function", "Insert a function at the cursor", "Function")
        for choice, completions in ((self.insert_column, columns), (self.insert_function, FUNCTIONS)):
            choice.offer([(each, each.label) for each in completions], None)
            choice.setFixedWidth(112)
            choice.chosen.connect(partial(self._insert, choice))
        self.usage, self.status = Label(role="caption", wrap=True), Label(wrap=True)
        self.status.setMinimumHeight(22)

        self.cells, self.chart = (
            _FirstRows(self),
            DistributionChart("Rows" if self._is_filter else "Distribution"),
        )
        self.chart.export_button.hide()
        self.first_rows, self._note = GridView(self.cells, "First values"), Label(role="caption")
        self._results = frame(results := row(spacing=12))
        results.addWidget(table_card("First values", self._note, self.first_rows), 7)
        results.addWidget(self.chart, 5)
        self._fading = _Fading(self._results)

        self.save = Button(self.windowTitle(), "Add it to the table (Enter)", self._save, role="primary")
        cancel = Button("Cancel", "Close without any change", self.reject)
        naming = frame(column(Label("Name", "title"), self.name, 4, spacing=6))
        heading = row(
            Label(title, "title"), None, Label("Insert", "caption"), self.insert_column, self.insert_function
        )
        buttons = row(self.usage, 12, cancel, self.save, grow=self.usage)
        parts = (naming, heading, self.editor, self.status, 2, self._results, 4, buttons)
        self.setLayout(column(*parts, spacing=6, margins=(18, 16, 18, 14), grow=self._results))
        naming.setVisible(not self._is_filter)

    def done(self, result: int) -> None:
        self._project.setup.changed.disconnect(self._ask)
        self._preview.clear()
        super().done(result)

    @property
    def _plan(self) -> Plan:
        assert self._project.setup.plan
        return self._project.setup.plan

    @property
    def _step(self) -> Step:
        if self._is_filter:
            return RowFilter(self.editor.formula)
        return Formula(" ".join(self.name.text().split()) or self.name.placeholderText(), self.editor.formula)

    def _columns(self) -> list[Completion]:
        """Return the columns that the step can read: a formula, only those before it."""
        later = () if self._is_filter or self._place is None else self._plan.formulas[self._place :]
        hidden = {each.name for each in later if each.is_on}
        return [
            column_completion(each.name, each.summary.kind if each.summary else "")
            for each in self._project.setup.columns()
            if each.name not in hidden
        ]

    def _example(self, columns: list[Completion]) -> str:
        """Return a placeholder that uses the table's own numbers, where it has some."""
        numbers = [each.name for each in columns if each.note == "number"]
        names = [*(name for name in numbers if self._plan.role_of(name) == FEATURE), "Debt", "Income"]
        first, second = map(spell_name, names[:2])
        return f"such as {first} >= 21" if self._is_filter else f"such as {first} / {second}"

    def _insert(self, choice: Choice, completion: Completion) -> None:
        choice.setCurrentIndex(-1)
        self.editor.insert(completion)

    def _show_usage(self) -> None:
        usage = FUNCTION_HELP.get(self.editor.function_at_cursor)
        general = "Text goes in 'quotes', and a date is 2024-01-31. Join conditions with and, or and not."
        self.usage.setText("  ·  ".join(usage) if usage else general)

    def _ask(self) -> None:
        """Request the preview of what is typed now."""
        if all_steps(self._plan) != self._steps:  # another table has been opened meanwhile
            return self.reject()
        if not self.editor.formula.strip():
            self._preview.clear()
            self._show_outcome("", can_save=False)
            self.cells.show_frame(pd.DataFrame())
            self._note.setText("appear here as you type")
            self._fading.hide()
            wanted = (
                "a condition to count the rows that it keeps"
                if self._is_filter
                else "a formula to see its values"
            )
            return self.chart.show_message(f"Type {wanted}.")
        inputs = self._plan, self._place, self._step
        if inputs != self._preview.key:
            self._saves_when_checked = False
            self._show_outcome(self.status.text(), self.status.property("state"))
            self._preview.request(partial(preview, *inputs), after_ms=PAUSE_MS, key=inputs)

    def _show_preview(self) -> None:
        if not self._preview.settled:  # it is of text that has changed since
            return
        result = self._preview.result
        if isinstance(result, StepPreview):
            self._show_values(result)
        elif isinstance(result, gb.FormulaError) and result.subject == self._step.subject:
            self._show_outcome(result.reason, "problem", can_save=False)
            self.editor.underline((result.start, result.end) if result.end else None)
        elif isinstance(result, gb.FormulaError):
            self._show_outcome(
                f"That would break {result.subject}. {result.reason}", "problem", can_save=False
            )
        else:
            self._show_outcome(self._preview.problem, "problem", can_save=False)
        # The last good values stay, faded, so that the dialog does not flicker while a formula is unfinished.
        self._fading.setVisible(not isinstance(result, StepPreview) and self.chart.has_picture)
        if self._saves_when_checked:
            self._save()

    def _show_outcome(self, words: str, state: str = "", can_save: bool = True) -> None:
        self.status.setText(words)
        restyle(self.status, state=state)
        self.editor.underline(None)
        self.save.setEnabled(can_save)

    def _show_values(self, result: StepPreview) -> None:
        self.cells.computed = {result.first_rows.columns[0], *(each.name for each in self._plan.formulas)}
        self.cells.show_frame(result.first_rows)
        self.first_rows.fit_columns()
        self._note.setText("beside the columns that it reads")
        rows, summary = text.count(result.rows, "row"), result.summary
        if summary:
            labels, counts, _ = summary.bars()
            caption = text.top(sum(counts), result.rows, "row", "bars for")
            self.chart.show_column("", caption, labels, counts, None, "", False, summary.kind == "category")
        else:
            counts = result.kept, result.rows - result.kept - result.missing, result.missing
            labels = ("kept", "left out", "missing, left out")[: 2 + bool(result.missing)]
            caption = rows + " that the other filters keep" * (result.rows < len(self._plan.table.frame))
            self.chart.show_column("", caption, labels, counts[: len(labels)], None, "", False, True)
        if not result.kept:
            self._show_outcome("No row would be left.", "problem", can_save=False)
        elif summary:
            gaps = f"Missing in {result.missing:,} of {rows}." if result.missing else ""
            is_ignored = self._will_be_ignored(result)
            words = LEAKS if is_ignored else f"{summary.kind.capitalize()}: {summary.summary}. {gaps}"
            self._show_outcome(words.strip(), "warning" if is_ignored else "")
        else:
            share = text.percent(result.kept / result.rows)
            gaps = (
                f" It is missing in {text.count(result.missing, 'row')}: to keep them, add “or … is missing”."
            )
            self._show_outcome(f"Keeps {result.kept:,} of {rows} ({share}).{gaps * bool(result.missing)}")

    def _will_be_ignored(self, result: StepPreview) -> bool:
        """Return whether the formula would be a feature that training refuses."""
        old = None if self._place is None else self._steps[self._place]
        return result.leaks and (not isinstance(old, Formula) or self._plan.role_of(old.name) in LEARNED)

    def _save(self) -> None:
        """Keep the step if it has no mistake, as soon as that is known."""
        self._saves_when_checked = not self._preview.settled
        if self._preview.settled and self.save.isEnabled():
            step, is_ignored = self._step, self._will_be_ignored(self._preview.result)
            self.accept()
            self._project.steps.put(self._place, step, is_ignored)


def _spare_name(plan: Plan) -> str:
    """Return the name that a formula gets if the user gives it none."""
    taken = [*plan.table.columns, *(each.name for each in plan.formulas)]
    return next(name for number in count(1) if match([name := f"formula_{number}"], taken)[0] < 0)
