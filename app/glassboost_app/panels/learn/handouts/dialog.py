"""Asks which kind of PDF to make of the open lesson, and writes it in a job."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QCheckBox, QLineEdit, QWidget

from glassboost import SettingError
from glassboost.teaching import follows_seed
from glassboost_app import text
from glassboost_app.jobs import Job
from glassboost_app.panels.learn.handouts import read_seeds, write_handouts
from glassboost_app.state.lesson_player import LessonPlayer
from glassboost_app.state.project import OpenProject
from glassboost_app.widgets.basics import Button, Choice, Field, Label, column, describe, restyle, row
from glassboost_app.widgets.dialog import Dialog
from glassboost_app.widgets.files import ask_for_file

NAME_WIDTH = 60
KINDS = {False: "Handout", True: "Worksheet and key"}
ABOUT = {
    False: "Every step's text, formulas and charts, with all its numbers and answers.",
    True: "The steps with their numbers left blank. The key is a second file, whose name ends in -key.",
}


class HandoutDialog(Dialog):
    """Takes the kind of PDF and the seeds, and then the file's name."""

    def __init__(self, project: OpenProject, player: LessonPlayer, parent: QWidget) -> None:
        super().__init__(parent, "Export the lesson")
        assert player.lesson
        self._project, self._owner, self._lesson, self._wishes = project, parent, player.lesson, player.wishes
        has_exercises, varies = self._lesson.has_exercises, any(map(follows_seed, self._lesson.steps))
        self.kind, self.about = Choice("Kind", "What the PDF holds"), Label(role="caption", wrap=True)
        self.kind.offer(KINDS.items(), has_exercises)
        self.kind.currentIndexChanged.connect(self._describe_kind)
        self._describe_kind()
        self.seeds = QLineEdit(str(player.seed * has_exercises or ""), placeholderText="such as 1-30")
        describe(self.seeds, "Seeds", "One copy for each seed, with numbers of its own")
        self.separate = QCheckBox("One file for each seed")
        describe(self.separate, "One file for each seed", "Each student's copy can then be sent by itself")
        for each in (self.seeds, self.separate):
            each.setEnabled(varies)
        advice = "Each seed gives a student other numbers. Without any, the lesson keeps its own."
        self.note = Label(
            advice if varies else "No step of this lesson has numbers that a seed changes.", "caption", True
        )
        self.save = Button("Export…", "Choose the file", self._ask_where, role="primary")
        self.save.setDefault(True)
        indent = NAME_WIDTH + 6
        parts = (
            Label(self._lesson.title, "heading"),
            *(Field("Kind", self.kind, name_width=NAME_WIDTH), row(indent, self.about, spacing=0)),
            *(Field("Seeds", self.seeds, name_width=NAME_WIDTH), row(indent, self.note, spacing=0)),
            *(row(indent, self.separate, spacing=0), None),
            row(None, Button("Cancel", "Write nothing", self.reject), self.save),
        )
        self.setLayout(column(*parts, margins=20))
        self.resize(460, 300)

    def _describe_kind(self) -> None:
        self.about.setText(ABOUT[bool(self.kind.currentIndex())])

    def _ask_where(self) -> None:
        try:
            seeds = read_seeds(self.seeds.text())
        except SettingError as error:
            self.note.setText(str(error))
            return restyle(self.note, state="problem")
        is_worksheet = bool(self.kind.currentIndex())
        name = f"{self._lesson.path.stem}-{'worksheet' if is_worksheet else 'handout'}.pdf"
        write = partial(
            write_handouts, self._lesson, is_worksheet=is_worksheet, seeds=seeds, wishes=self._wishes
        )
        then = partial(_start, self._project, partial(write, is_separate=self.separate.isChecked()))
        self.accept()
        start = self._project.preferences.folder / name
        ask_for_file(self._owner, "Export the lesson", start, ["PDF document (*.pdf)"], then, saving=True)


def _start(project: OpenProject, write: "partial[list[Path]]", path: Path) -> None:
    def done(files: Sequence[Path]) -> None:
        others = (
            f" and {files[1].name}" if len(files) == 2 else f" and {text.count(len(files) - 1, 'more file')}"
        )
        project.notice.emit(f"Saved {files[0]}{others * (len(files) > 1)}")

    job: Job = Job(
        lambda: write(path, progress=partial(project.jobs.advance, job)),
        done,
        activity=f"Writing {path.name}",
        optional=True,
    )
    project.message_expired.emit()
    project.jobs.start(job)
