"""The state that all pages share."""

from pathlib import Path

from PySide6.QtCore import QObject, Signal

from glassboost.project import Plan, Table
from glassboost_app.jobs import Jobs
from glassboost_app.state.display import Display
from glassboost_app.state.engine import Engine
from glassboost_app.state.notes import PageNotes
from glassboost_app.state.opener import Opener
from glassboost_app.state.picked_row import PickedRow, ScoredRows
from glassboost_app.state.preferences import Preferences
from glassboost_app.state.runs import Runs
from glassboost_app.state.selection import Selection
from glassboost_app.state.setup import Setup


def tables_of(plan: Plan) -> list[Table]:
    """Return the plan's main table, followed by any separate validation and test tables."""
    return [plan.table, *plan.second_tables.values()]


class ProjectState(QObject):
    """The open table and settings, the runs, the selection, and the signals for messages to the user."""

    problem = Signal(str)
    notice = Signal(str)
    message_expired = Signal()  # something new has started, so the last message can go
    run_started = Signal()
    page_wanted = Signal(str)  # by its title
    row_wanted = Signal()  # the explanation of the selected row
    lesson_wanted = Signal(object)  # its file

    def __init__(self, preferences: Preferences, parent: QObject) -> None:
        super().__init__(parent)
        self.preferences = preferences
        self.display = Display(preferences, self)
        self.jobs = Jobs(self)
        self.engine = Engine(self.jobs, self)
        self.setup = Setup(self.jobs, self)
        self.selection = Selection(self)
        self.notes = PageNotes(self)
        self.runs = Runs(self.jobs, self.engine, self.selection, self)
        self.opener = Opener(self.jobs, self.engine, self.setup, self.runs, self)
        self.page = ""  # the title of the one in view
        self.views: dict[str, str] = {}  # by page, the title of its open tab
        for part in (self.jobs, self.runs, self.opener):
            part.failed.connect(self.problem)
        for speaker in (self.setup, self.opener, self.runs):
            speaker.notice.connect(self.notice)
        self.opener.began.connect(self.message_expired)

    @property
    def plan(self) -> Plan | None:
        """The selected run's plan or, if there is no such run or it came from a file, the open table's."""
        return (self.selection.run and self.selection.run.plan) or self.setup.plan

    @property
    def rows(self) -> Plan | Table | None:
        """What the selected run is explained on: its own plan or, for a model from a file, the open table."""
        return (self.selection.run and self.selection.run.plan) or (self.setup.plan and self.setup.plan.table)

    @property
    def table_files(self) -> list[Path]:
        """The files of the open tables, which no output may overwrite."""
        tables = tables_of(self.setup.plan) if self.setup.plan else []
        return [table.source.origin for table in tables if isinstance(table.source.origin, Path)]

    def explain_row(self, position: int, table: Table) -> None:
        """Select a row of a table, and open its explanation."""
        self.selection.select_row(position, table)
        self.row_wanted.emit()
        self.page_wanted.emit("Explain")

    @property
    def picked(self) -> PickedRow | None:
        """The selected row with its what-if edits, or None if the current plan does not have that row."""
        selection, plan = self.selection, self.plan
        if isinstance(selection.row_table, ScoredRows) and selection.row is not None:
            return PickedRow(selection.row_table, selection.row, selection.edits)
        if plan is None or selection.row is None:
            return None
        table = selection.row_table or plan.table
        is_there = table in tables_of(plan) and selection.row < len(table.frame)
        return PickedRow(table, selection.row, selection.edits) if is_there else None
