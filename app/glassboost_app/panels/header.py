"""The bar at the top of the window."""

from functools import partial

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QIcon, QResizeEvent
from PySide6.QtWidgets import QFrame, QLabel, QMenuBar, QProgressBar, QSizePolicy

from glassboost_app import text
from glassboost_app.state.project import OpenProject
from glassboost_app.theme import ICONS
from glassboost_app.widgets.basics import Button, Label, Tabs, frame, row
from glassboost_app.widgets.keys import native
from glassboost_app.widgets.magnifier import set_text_size

HEIGHT, NARROW, WIDE = 44, 1150, 1600  # pixels
LEAST_WIDTH = 1100  # for the menus and tabs in text of the normal size


class HeaderBar(QFrame):
    """Holds the menus and the page tabs, and shows the job in progress and the open table."""

    def __init__(self, project: OpenProject, menus: QMenuBar) -> None:
        super().__init__()
        self.setProperty("role", "header")
        self.setFixedHeight(HEIGHT)
        self.setMinimumWidth(780)  # a job's progress bar must not widen the window
        self._project = project
        self._wanted_zoom = self._zoom = 1.0
        logo = QLabel()
        logo.setPixmap(QIcon(str(ICONS / "logo.svg")).pixmap(QSize(22, 22)))
        menus.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        self.tabs = Tabs("Pages", native("Ctrl+Tab goes to the next page"), "")
        self.activity, self.progress = Label(), QProgressBar(textVisible=False, maximum=1000)
        self.progress.setFixedSize(90, 4)
        self.cancel = Button("Cancel", "Stop this and keep what is open", self._cancel, role="link")
        self._pill = frame(row(self.activity, self.progress, self.cancel, margins=(12, 0, 12, 0)), "activity")
        self._pill.setFixedHeight(26)
        self.table, self.size_label = Label(role="title"), Label(role="caption")
        self.table.setMaximumWidth(320)
        divider = frame(row(), "divider")
        divider.setFixedSize(1, 20)
        self.leave = Button(
            "", "End the presentation (Esc)", partial(project.display.present, False), "shrink"
        )
        names = (self.table, self.size_label)
        items = (logo, menus, divider, self.tabs, None, self._pill, 10, *names, self.leave)
        self.setLayout(layout := row(*items, margins=(14, 0, 16, 0)))
        layout.setAlignment(self.tabs, Qt.AlignmentFlag.AlignBottom)
        project.jobs.changed.connect(self._show_activity)
        project.display.changed.connect(self._show_activity)
        project.setup.changed.connect(self._show_table)
        self._show_activity()

    def magnify(self, zoom: float) -> None:
        """Make the text as much larger as the pages are, as far as the width allows."""
        self._wanted_zoom = zoom
        self._zoom = min(zoom, max(self.width() / LEAST_WIDTH, 1))
        set_text_size(self, self._zoom)
        self.setFixedHeight(HEIGHT + round(16 * (self._zoom - 1)))
        self._show_activity()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.magnify(self._wanted_zoom)

    def _show_activity(self) -> None:
        job = self._project.jobs.displayed_job
        self._pill.setVisible(job is not None)
        self.leave.setVisible(self._project.display.is_presenting)
        width = self.width() / self._zoom
        has_room = job is None or width >= WIDE  # beside nine tabs, for the table or the activity
        self.table.setVisible(has_room)
        self.size_label.setVisible(has_room and width >= NARROW)
        self.activity.setText(job.activity if job else "")
        self.cancel.setVisible(bool(job and job.optional))
        self.progress.setVisible(bool(job and job.share is not None))
        self.progress.setValue(round(1000 * (job.share or 0)) if job else 0)

    def _cancel(self) -> None:
        self._project.jobs.cancel(self._project.jobs.displayed_job)

    def _show_table(self) -> None:
        if plan := self._project.setup.plan:
            rows, shaped = len(plan.table.frame), self._project.setup.shaped
            kept = rows - sum(shaped.left_out) if shaped else rows
            size = text.count(rows, "row") if kept == rows else f"{kept:,} of {text.count(rows, 'row')}"
            self.table.setText(plan.table.name)
            self.size_label.setText(f"{size} × {text.count(len(plan.columns), 'column')}")
