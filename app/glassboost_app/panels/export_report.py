"""Asks what the selected run's report should say and where to write it, and writes it in a job."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLineEdit, QListWidget, QListWidgetItem, QPlainTextEdit, QWidget

import glassboost as gb
from glassboost.project import Plan
from glassboost_app import text
from glassboost_app.jobs import Job
from glassboost_app.report_options import LONGEST_LINE, GroupChoice, ReportOptions
from glassboost_app.state.alternatives import rival_of, saved_elimination
from glassboost_app.state.fairness_choices import FairnessChoices
from glassboost_app.state.final_model import ModelInUse
from glassboost_app.state.imported_run import ImportedRunState, shares_split
from glassboost_app.state.project import OpenProject
from glassboost_app.state.project_state import tables_of
from glassboost_app.state.run import RunState
from glassboost_app.widgets.basics import Button, Choice, Field, Label, column, describe, frame, restyle, row
from glassboost_app.widgets.dialog import Dialog
from glassboost_app.widgets.files import ask_for_file

NOTE = "report"
FORMATS = {".html": "Web page", ".pdf": "PDF document"}
NAME_WIDTH = 60


def ask_for_report(project: OpenProject, parent: QWidget) -> None:
    """Open the dialog for the report of the selected run at the selected round, if there can be one."""
    run, plan = project.selection.run, project.plan
    if not (run and run.model and plan):
        return project.problem.emit("A report needs a model and a table. Train a model, or open one.")
    if isinstance(run, ImportedRunState) and run.question:
        return project.problem.emit(f"Match {run.name} to the table first. {run.question}")
    ReportDialog(project, parent).open()


class _ColumnList(QListWidget):
    """A list of columns, in which a click anywhere on a line ticks it or clears it."""

    def __init__(self, name: str, columns: Sequence[str], ticked: Collection[Any]) -> None:
        super().__init__()
        self.setUniformItemSizes(True)
        self.setProperty("role", "ticks")
        self.setAccessibleName(name)
        self.setSelectionMode(QListWidget.SelectionMode.MultiSelection)
        self.addItems(columns)
        for item in self._items():
            item.setFlags(item.flags() & ~Qt.ItemFlag.ItemIsUserCheckable)
            item.setSelected(item.text() in ticked)
        self.itemSelectionChanged.connect(self._show_ticks)
        self._show_ticks()

    def _items(self) -> list[QListWidgetItem]:
        return [self.item(at) for at in range(self.count())]

    def _show_ticks(self) -> None:
        for item in self._items():
            item.setCheckState(Qt.CheckState.Checked if item.isSelected() else Qt.CheckState.Unchecked)

    def ticked(self) -> list[str]:
        return [item.text() for item in self._items() if item.isSelected()]


class ReportDialog(Dialog):
    """Takes the report's title, author, notes, columns and format. The project remembers them."""

    def __init__(self, project: OpenProject, parent: QWidget) -> None:
        super().__init__(parent, "Export the report")
        run, plan, round = project.selection.run, project.plan, project.selection.model_round
        assert run and run.model and plan
        model, has_split = run.model, run.plan is not None or shares_split(run.model, plan)
        self._project, self._groups = project, FairnessChoices(project.notes)
        self._window = parent.window()
        self._write = partial(
            write,
            project,
            run.in_use(round),
            plan,
            has_split,
            alternatives=_alternatives_to(project, run, plan),
        )
        self._stem, self._has_groups = Path(plan.table.name).stem, model.loss.task == "binary"
        self.title = QLineEdit(self._kept("title", ""), placeholderText=f"Model of {model.target}")
        self.author = QLineEdit(self._kept("author", ""))
        self.notes = QPlainTextEdit(tabChangesFocus=True, placeholderText="They open the report.")
        self.notes.setPlainText(self._kept("notes", ""))
        self.notes.setProperty("role", "notes")
        self.notes.setFixedHeight(96)
        for box, name in ((self.title, "Title"), (self.author, "Author")):
            box.setMaxLength(LONGEST_LINE)
            describe(box, name, f"The report's {name.lower()}")
        describe(self.notes, "Notes", "Plain text, such as the model's purpose and your recommendation")
        names = [
            each for each in dict.fromkeys([*plan.table.columns, *model.formulas]) if each != model.target
        ]
        self.segments = _ColumnList("Segments", names, self._kept("segments", []))
        self.fairness = _ColumnList("Fairness", names, self._kept("fairness", []) or [self._groups.column])
        self.format = Choice("Format", "The kind of file to write")
        self.format.offer(FORMATS.items(), ".pdf" if self._kept("format", "") == ".pdf" else ".html")
        self.format.setFixedWidth(160)
        self.problem = Label(role="caption", wrap=True)
        restyle(self.problem, state="problem")
        self.problem.hide()
        self.save = Button("Export…", "Choose the file", self._ask_where, role="primary")
        self.save.setDefault(True)
        fields = {"Title": self.title, "Author": self.author, "Notes": self.notes}
        lists = row(
            self._card("Scores by segment", "If none is ticked, two are chosen.", self.segments), spacing=12
        )
        if self._has_groups:
            lists.addWidget(self._card("Fairness", "Groups are as on the Fairness tab.", self.fairness))
        parts: tuple[Any, ...] = (
            Label(f"Report on {run.name} {text.extent(model, round)}", "heading"),
            *(Field(name, box, name_width=NAME_WIDTH) for name, box in fields.items()),
            *(4, lists, self.problem, 4),
            row(self.format, None, Button("Cancel", "Write no report", self.reject), self.save),
        )
        self.setLayout(column(*parts, margins=20, grow=lists))
        self.resize(620, 590)

    @staticmethod
    def _card(title: str, about: str, columns: QWidget) -> QWidget:
        return frame(
            column(Label(title, "title"), Label(about, "caption"), columns, spacing=3, margins=10), "card"
        )

    def _kept(self, key: str, default: Any) -> Any:
        """Return what the project remembers, or the default if that is absent or of another type."""
        note = self._project.notes.get(NOTE)
        value = note.get(key) if isinstance(note, dict) else None
        return value if type(value) is type(default) else default

    def _ask_where(self) -> None:
        words = {"title": self.title.text(), "author": self.author.text(), "notes": self.notes.toPlainText()}
        segments, groups = self.segments.ticked(), self.fairness.ticked() * self._has_groups
        suffix = list(FORMATS)[self.format.currentIndex()]
        try:
            fairness = tuple(GroupChoice(name, *self._groups.of(name)) for name in groups)
            options = ReportOptions(**words, segments=tuple(segments), fairness=fairness)
        except gb.SettingError as error:
            self.problem.setText(str(error))
            return self.problem.show()
        note = {**words, "segments": segments, "fairness": groups, "format": suffix}
        is_untouched = options == ReportOptions() and suffix == ".html" and not self._project.notes.get(NOTE)
        if note != self._project.notes.get(NOTE) and not is_untouched:  # which is no work to save
            self._project.notes.put(NOTE, note)
        start, kinds = (
            self._project.preferences.folder / f"{self._stem}-report{suffix}",
            [f"{FORMATS[suffix]} (*{suffix})"],
        )
        self.accept()
        then = partial(self._write, options=options)
        ask_for_file(self._window, "Export the report", start, kinds, then, saving=True)


def _alternatives_to(project: OpenProject, run: RunState, plan: Plan) -> Callable[[], Any]:
    """Return the function by which a job gets a run's rival and the elimination, for its report."""
    other, saved = rival_of(project, run), saved_elimination(project, plan)
    name, model, rounds = (other.name, other.model, other.usual_round) if other else ("", None, 0)

    def gather() -> Any:
        from glassboost.tuning import Elimination
        from glassboost_app.report.subject import Alternatives

        rival = (name, model.up_to(rounds)) if model else None
        return Alternatives(rival, Elimination.from_dict(saved) if saved else None)

    return gather


def write(
    project: OpenProject,
    used: ModelInUse,
    plan: Plan,
    has_split: bool,
    path: Path,
    options: ReportOptions | None = None,
    alternatives: Callable[[], Any] = lambda: None,
) -> None:
    """Write a report in a job. `has_split` says whether the model is scored on this plan's split."""

    def work() -> None:
        from glassboost_app.report import write_report

        readings = {table.name: table.reading for table in tables_of(plan)}
        dataset = plan.dataset() if has_split else None
        progress = partial(project.jobs.advance, job)
        write_report(used.get(progress), readings, path, dataset, progress, options, alternatives())

    job = Job(
        work,
        lambda _: project.notice.emit(f"Saved the report of the model {used.extent} as {path}"),
        activity=f"Writing {path.name}",
        optional=True,
        is_worth_keeping=True,
    )
    project.message_expired.emit()
    project.jobs.start(job)
