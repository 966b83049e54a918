"""The bar at the top of the window."""

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QIcon, QResizeEvent
from PySide6.QtWidgets import QFrame, QLabel, QMenuBar, QProgressBar, QSizePolicy

from glassboost_app import text
from glassboost_app.state.project import OpenProject
from glassboost_app.theme import ICONS
from glassboost_app.widgets.basics import Button, Label, Tabs, frame, row

NARROW, WIDE = 1150, 1600  # pixels


class HeaderBar(QFrame):
    """Holds the menus and the page tabs, and shows the job in progress and the open table."""

    def __init__(self, project: OpenProject, menus: QMenuBar) -> None:
        super().__init__()
        self.setProperty("role", "header")
        self.setFixedHeight(44)
        self.setMinimumWidth(780)  # a job's progress bar must not widen the window
        self._project = project
        logo = QLabel()
        logo.setPixmap(QIcon(str(ICONS / "logo.svg")).pixmap(QSize(22, 22)))
        menus.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        self.tabs = Tabs("Pages", "Ctrl+Tab goes to the next page", "")
        self.activity, self.progress = Label(), QProgressBar(textVisible=False, maximum=1000)
        self.progress.setFixedSize(90, 4)
        self.cancel = Button("Cancel", "Stop this and keep what is open", self._cancel, role="link")
        self._pill = frame(row(self.activity, self.progress, self.cancel, margins=(12, 0, 12, 0)), "activity")
        self._pill.setFixedHeight(26)
        self.table, self.size_label = Label(role="title"), Label(role="caption")
        self.table.setMaximumWidth(320)
        divider = frame(row(), "divider")
        divider.setFixedSize(1, 20)
        items = (logo, menus, divider, self.tabs, None, self._pill, 10, self.table, self.size_label)
        self.setLayout(layout := row(*items, margins=(14, 0, 16, 0)))
        layout.setAlignment(self.tabs, Qt.AlignmentFlag.AlignBottom)
        project.jobs.changed.connect(self._show_activity)
        project.setup.changed.connect(self._show_table)
        self._show_activity()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._show_activity()

    def _show_activity(self) -> None:
        job = self._project.jobs.displayed_job
        self._pill.setVisible(job is not None)
        has_room = job is None or self.width() >= WIDE  # beside nine tabs, for the table or the activity
        self.table.setVisible(has_room)
        self.size_label.setVisible(has_room and self.width() >= NARROW)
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
