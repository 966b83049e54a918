"""The Data page."""

from collections.abc import Iterator

from PySide6.QtWidgets import QLineEdit, QStackedWidget

from glassboost_app import text
from glassboost_app.pages.page import Page
from glassboost_app.panels.column_table import ColumnTable
from glassboost_app.panels.findings import FindingsPanel
from glassboost_app.panels.import_dialog import ImportDialog, parse_codes, summarise
from glassboost_app.panels.rows import RowsView
from glassboost_app.panels.split import DateQuestion, SplitPanel
from glassboost_app.panels.target import TargetPanel
from glassboost_app.plots.distribution import DistributionChart
from glassboost_app.state.opener import Request
from glassboost_app.widgets.basics import (
    Button,
    Field,
    Label,
    Tabs,
    column,
    describe,
    extend,
    frame,
    row,
    sidebar,
)


class DataPage(Page):
    """Shows the table and its findings, and lets the user give columns their roles and split the rows."""

    title = "Data"
    about = "Check the table, and choose the target and the split"
    shows_runs = False

    def build(self) -> Iterator[None]:
        self._column: str | None = None
        self._shown_column = ""
        side, main, right = column(margins=(14, 9, 14, 14)), row(spacing=12, margins=12), column(spacing=12)
        self.sidebar = sidebar(side)
        self.setLayout(row(self.sidebar, main, spacing=0, grow=main))
        project = self.project

        self.guesses = Label(role="caption", wrap=True)
        self.change = Button(
            "Change…", "See the file as it is written, and how it is read", self._preview, role="link"
        )
        self.target = TargetPanel(project.setup)
        reading = column(row(Label("READING", "section"), None, self.change), self.guesses, spacing=0)
        extend(side, reading, 6, Label("PREDICT", "section"), self.target)
        yield
        self.question, self.split = DateQuestion(project.setup), SplitPanel(project)
        extend(side, 6, Label("SPLIT", "section"), self.question, self.split, None)
        yield
        self.columns, self.rows = ColumnTable(project), RowsView(project)
        self.tabs, self._views = Tabs("Views", "A summary of each column, or the rows", ""), QStackedWidget()
        for name, view in (("Columns", self.columns), ("Rows", self.rows)):
            self.tabs.addTab(name)
            self._views.addWidget(view)
        self.hint = Label(role="caption")
        table = column(row(self.tabs, None, self.hint, 10), self._views, spacing=0, margins=(5, 1, 4, 5))
        main.addWidget(frame(table, "card"), 13)
        yield
        self.findings, self.chart = FindingsPanel(project), DistributionChart()
        self.codes = QLineEdit(placeholderText="such as -999; unknown")
        describe(self.codes, "Missing codes", "Values of this column that mean missing, with ; between them")
        self._codes_field = Field("Means missing", self.codes, name_width=96)
        self.chart.add_footer(self._codes_field)
        main.addLayout(right, 7)
        right.addWidget(self.findings, 2)
        right.addWidget(self.chart, 3)

        self.tabs.currentChanged.connect(self._views.setCurrentIndex)
        self.tabs.currentChanged.connect(self._show_table)
        self.columns.column_picked.connect(self._pick)
        self.rows.column_picked.connect(self._pick)
        self.codes.editingFinished.connect(self._set_codes)
        self.remember_tab(self.tabs)
        self.watch(self._refresh, project.setup.changed)
        yield

    def _refresh(self) -> None:
        plan = self.project.setup.plan
        self.sidebar.setEnabled(plan is not None)
        for panel in (self.target, self.question, self.split, self.findings, self.columns):
            panel.refresh()
        self.guesses.setText(summarise(plan.table.reading.options) if plan else "")
        self._show_table()
        self._show_column()

    def _show_table(self) -> None:
        plan = self.project.setup.plan
        if plan is None:
            self.hint.setText("Open a table from the File menu, or drop one here")
        elif self._views.currentWidget() is self.rows:
            self.rows.show_frame(plan.table.frame)
            self.hint.setText("Click a column's name to sort by it")
        else:
            self.hint.setText("Click a kind or a role to change it")

    def _pick(self, name: str) -> None:
        self._column = name
        self._show_column()

    def _show_column(self) -> None:
        """Chart the distribution of the picked column or, by default, of the target."""
        table_summary = self.project.setup.summary
        name = table_summary and (
            self._column
            if self._column in table_summary.columns
            else table_summary.plan.target or next(iter(table_summary.columns))
        )
        self._codes_field.setVisible(bool(name))
        if not (table_summary and name):
            return self.chart.show_message(
                "Looking at the table…" if self.project.setup.plan else "No table is open."
            )
        self._shown_column, summary, target = (
            name,
            table_summary.columns[name],
            table_summary.description.target,
        )
        positive = target and target.positive_class
        meaning = f"mean {table_summary.plan.target}" if positive is None else f"share of {positive}"
        labels, counts, means = summary.bars()
        rows = text.top(sum(counts), table_summary.description.rows, "row", "bars for")
        caption = f"{summary.distinct_text} different value{'s' * (summary.distinct != 1)} · {rows}"
        self.chart.show_column(
            name, caption, labels, counts, means, meaning, positive is not None, summary.kind == "category"
        )
        if not self.codes.isModified():
            self.codes.setText("; ".join(self.project.opener.source.options.column_missing.get(name, ())))

    def _set_codes(self) -> None:
        """Read the table again with the missing-value codes that were typed for the charted column."""
        if self.codes.isModified():
            self.codes.setModified(False)
            opener, codes = self.project.opener, parse_codes(self.codes.text())
            by_column = {**opener.source.options.column_missing, self._shown_column: codes}
            opener.read_again(column_missing={name: each for name, each in by_column.items() if each})

    def _preview(self) -> None:
        ImportDialog(self.project, Request(self.project.opener.source, again=True), self).open()
