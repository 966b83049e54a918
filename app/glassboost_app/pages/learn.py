"""The Learn page."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from PySide6.QtCore import QEvent, QFileSystemWatcher, Qt, QTimer
from PySide6.QtGui import QHideEvent, QKeyEvent, QShowEvent
from PySide6.QtWidgets import QStackedLayout

from glassboost.teaching import Lesson, read_lesson
from glassboost_app.jobs import Job, JobSlot
from glassboost_app.pages.page import Page
from glassboost_app.panels.learn import views
from glassboost_app.panels.learn.contents import CourseContents
from glassboost_app.panels.learn.handouts.dialog import HandoutDialog
from glassboost_app.panels.learn.presentation import HELP, Presentation
from glassboost_app.panels.learn.step_view import StepView
from glassboost_app.state.lesson_player import LessonPlayer
from glassboost_app.state.project import OpenProject
from glassboost_app.widgets.basics import Button, describe, row
from glassboost_app.widgets.files import ask_for_file
from glassboost_app.widgets.keys import bind
from glassboost_app.widgets.magnifier import give_focus
from glassboost_resources.lessons import COURSE, PLAYGROUND

LESSON_FILES = ["Glassboost lessons (*.toml)"]
MOST_REMEMBERED = 8
SAVING_MS = 150  # an editor may empty or replace a file before it has written it
ARROWS: dict[int, int] = {Qt.Key.Key_Left: -1, Qt.Key.Key_Right: 1}


class LearnPage(Page):
    """Offers a playground and lessons, which need no table, and presents them as slides."""

    title = "Learn"
    about = "Lessons and a playground, which need no table"
    shows_runs = False
    stands_alone = True

    def __init__(self, project: OpenProject) -> None:
        super().__init__(project)
        project.lesson_wanted.connect(self.open_file)

    def build(self) -> Iterator[None]:
        project, display = self.project, self.project.display
        self.player = player = LessonPlayer(project.jobs, project.engine, views.prepare, self)
        self.playground, course = read_lesson(PLAYGROUND), []
        for path in COURSE:
            course.append(read_lesson(path))
            yield
        player.course = course
        self.contents = CourseContents(self.open_lesson, self.open_file, self._ask_for_lesson)
        self._stack = QStackedLayout(self)
        self._stack.addWidget(self.contents)
        yield from self.contents.build(self.playground, course)
        self.contents.show_own(self._remembered)
        self.step_view = step_view = StepView(player)
        self._stack.addWidget(step_view)
        yield from step_view.build()
        yield from step_view.sidebar.controls.make_ahead(self.playground.steps[0].controls)
        self.home = Button("All lessons", "Back to the contents", self.show_contents, "left", "link")
        self.copy = Button(
            "Save a copy…",
            "Save this lesson, with your points and settings, as a file",
            self._ask_for_copy,
            role="link",
        )
        words = "Export this lesson as a PDF handout, or as worksheets with a key"
        self.export = Button("PDF…", words, lambda: HandoutDialog(project, player, self).open(), role="link")
        self.present = Button("Present", "", partial(display.present, True), "expand")
        step_view.sidebar.top.insertLayout(0, row(self.home, None, self.export, self.copy))
        describe(self.present, "Present", "F5: fill the screen, in large type", *HELP)
        step_view.tools.addWidget(self.present)
        bind(step_view, step_view.keys)
        yield
        self.presentation = Presentation(player, partial(display.present, False))
        self._stack.addWidget(self.presentation)
        yield from self.presentation.build()
        # A turn later than the window's magnification, since the two together would stall it.
        display.changed.connect(lambda: project.jobs.later(self._show_view))
        player.computed.connect(self._prepare_slide)

        self._reloading = JobSlot(project.jobs)
        self._files = QFileSystemWatcher(self)
        self._saving = QTimer(self, singleShot=True, interval=SAVING_MS)
        self._files.fileChanged.connect(lambda: self._saving.start())
        self._saving.timeout.connect(self._reload)

    def open_lesson(self, lesson: Lesson, place: int = 0) -> None:
        self._reloading.cancel()
        self.player.open(lesson, place)
        self._set_lesson_open(True)

    def open_file(self, path: Path, place: int = 0) -> None:
        """Read a lesson file in a job, open it, and reload it whenever it is saved."""

        def done(lesson: Lesson) -> None:
            self.project.page_wanted.emit(self.title)
            self.once_built(partial(show, lesson))

        def show(lesson: Lesson) -> None:
            paths = list(dict.fromkeys([lesson.path, *self._remembered]))[:MOST_REMEMBERED]
            self.project.preferences.set("lessons", "\n".join(map(str, paths)))
            self.contents.show_own(paths)
            self._watch(lesson.path)
            self.open_lesson(lesson, place)

        self.project.message_expired.emit()
        self.project.jobs.start(Job(partial(read_lesson, path.absolute()), done))

    def show_contents(self) -> None:
        self.player.play(False)
        self._set_lesson_open(False)

    def _set_lesson_open(self, is_open: bool) -> None:
        self.has_slides = is_open
        if self.project.page == self.title:
            self.project.display.offer_slides(is_open)
        self._show_view()

    def _show_view(self) -> None:
        """Show the contents or the open lesson, which is a slide while the window is presenting."""
        lesson = self.presentation if self.project.display.is_presenting else self.step_view
        view = lesson if self.has_slides else self.contents
        if view is not self._stack.currentWidget():
            self._stack.setCurrentWidget(view)
            self._take_keyboard()

    def _prepare_slide(self) -> None:
        """Make the charts that the open step would need as a slide."""
        self.presentation.step_view.chart_grid.make_ahead([self.player.step_state.step])

    def _take_keyboard(self) -> None:
        for view in (self.step_view, self.presentation.step_view):
            if view.isVisible():
                give_focus(view)

    @property
    def _remembered(self) -> list[Path]:
        return [Path(line) for line in self.project.preferences.get("lessons", "").splitlines()]

    def _ask_for_lesson(self) -> None:
        folder = self._remembered[0].parent if self._remembered else self.project.preferences.folder
        ask_for_file(self, "Open a lesson", folder, [*LESSON_FILES, "All files (*)"], self.open_file)

    def _ask_for_copy(self) -> None:
        assert self.player.lesson
        start = self.project.preferences.folder / f"my-{self.player.lesson.path.name}"
        ask_for_file(self, "Save a copy", start, LESSON_FILES, self._save_copy, saving=True)

    def _save_copy(self, path: Path) -> None:
        lesson, place, wishes = self.player.lesson, self.player.place, self.player.wishes
        assert lesson

        def write() -> None:
            from glassboost.teaching import save_lesson

            save_lesson(lesson, path, wishes)

        def done(_: None) -> None:
            self.open_file(path, place)
            self.project.notice.emit(
                f"Saved {path}. Edit it in any text editor: this page follows each save."
            )

        self.project.jobs.start(Job(write, done))

    def _watch(self, path: Path) -> None:
        """Watch this file. Call it again after each change, since a replaced file is no longer watched."""
        for watched in self._files.files():
            self._files.removePath(watched)
        self._files.addPath(str(path))
        self._watched = path

    def _reload(self) -> None:
        """Read the open lesson's file again. If it is faulty, the last good version stays open."""

        def done(lesson: Lesson) -> None:
            self.project.message_expired.emit()
            self.player.open(lesson, self.player.place)

        self._watch(self._watched)
        if self.player.lesson and self.player.lesson.path == self._watched:
            self._reloading.start(Job(partial(read_lesson, self._watched), done))

    def showEvent(self, event: QShowEvent) -> None:
        lessons = (self.playground, *self.player.course)
        self.step_view.chart_grid.make_ahead(step for lesson in lessons for step in lesson.steps)
        self._take_keyboard()

    def hideEvent(self, event: QHideEvent) -> None:
        """Stop playing when the page is left, but not when the window is only minimised."""
        if not event.spontaneous():
            self.player.play(False)

    def event(self, event: QEvent) -> bool:
        """Make the arrow keys step through the lesson's rounds, rather than those of the selected run."""
        if (
            isinstance(event, QKeyEvent)
            and event.key() in ARROWS
            and self.is_built
            and self.step_view.isVisible()
        ):
            if event.type() == QEvent.Type.KeyPress:
                self.step_view.step_round(ARROWS[event.key()])
            event.accept()
            return True
        return super().event(event)
