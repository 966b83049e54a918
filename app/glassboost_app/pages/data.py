"""The Data page."""

from collections.abc import Iterator
from functools import partial

from PySide6.QtCore import QEvent, QPoint, Qt
from PySide6.QtWidgets import QApplication, QLineEdit, QStackedWidget

from glassboost_app import text
from glassboost_app.pages.page import Page
from glassboost_app.panels.column_table import ColumnTable
from glassboost_app.panels.findings import FindingsPanel
from glassboost_app.panels.import_dialog import ImportDialog, parse_codes, summarise
from glassboost_app.panels.rows import RowsView
from glassboost_app.panels.split import DateQuestion, SplitPanel
from glassboost_app.panels.steps import StepsPanel
from glassboost_app.panels.target import TargetPanel
from glassboost_app.plots.distribution import ClickableDistribution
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
from glassboost_app.widgets.magnifier import popup_menu


class DataPage(Page):
    """Shows the table and its findings, and lets the user add formulas and filters, give roles and split."""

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
        yield
        self.steps, card = StepsPanel(project), frame(table, "card")
        main.addLayout(column(self.steps, card, spacing=12, grow=card), 15)
        yield
        self.findings, self.chart = FindingsPanel(project), ClickableDistribution()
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
        self.chart.bar_clicked.connect(self._offer_filters)
        project.steps.column_added.connect(self._show_new_column)
        self.codes.editingFinished.connect(self._set_codes)
        self.remember_tab(self.tabs)
        self.watch(self._refresh, project.setup.changed)
        yield

    def _refresh(self) -> None:
        plan = self.project.setup.plan
        self.sidebar.setEnabled(plan is not None)
        for panel in (self.target, self.question, self.split, self.findings, self.steps, self.columns):
            panel.refresh()
        self.guesses.setText(summarise(plan.table.reading.options) if plan else "")
        self._show_table()
        self._show_column()

    def _show_table(self) -> None:
        plan = self.project.setup.plan
        if plan is None:
            self.hint.setText("Open a table from the File menu, or drop one here")
        elif self._views.currentWidget() is self.rows:
            self.rows.show_table(self.project.setup.shaped)
            self.hint.setText("Click a column's name to sort by it")
        else:
            self.hint.setText("Click a kind, role or direction to change it")

    def _pick(self, name: str) -> None:
        self._column = name
        self._show_column()

    def _show_new_column(self, name: str) -> None:
        if self.isVisible():
            # The list of steps has grown, and the table must have its new size before it scrolls.
            QApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)
            self.columns.pick(name)

    def _offer_filters(self, bar: int, position: QPoint) -> None:
        """Open a menu that keeps only the rows in a bar of the chart, or leaves them out."""
        table_summary, name = self.project.setup.summary, self._shown_column
        if not (table_summary and name in table_summary.columns):
            return
        summary, this = table_summary.columns[name], range(bar, bar + 1)
        label = summary.labels[bar] if bar < len(summary.labels) else "missing values"
        label = text.without_mnemonic(self.fontMetrics().elidedText(label, Qt.TextElideMode.ElideMiddle, 320))
        options = {f"Keep only {label}": (this, True), f"Leave out {label}": (this, False)}
        if 0 < bar < len(summary.starts) - 1:
            options["Keep this and above"] = range(bar, len(summary.starts)), True
            options["Keep this and below"] = range(bar + 1), True
        menu = popup_menu(self)
        for words, (bars, keep) in options.items():
            menu.addAction(words, partial(self.project.steps.filter_by_bars, table_summary, name, bars, keep))
        menu.popup(position)

    def _show_column(self) -> None:
        """Chart the distribution of the picked column or, by default, of the target."""
        table_summary = self.project.setup.summary
        name = table_summary and (
            self._column
            if self._column in table_summary.columns
            else table_summary.plan.target or next(iter(table_summary.columns))
        )
        self._codes_field.setVisible(bool(table_summary and name in table_summary.plan.table.columns))
        if not (table_summary and name):
            setup = self.project.setup
            waiting = (
                "Nothing to show until the problem above is mended."
                if setup.describing.problem
                else "Looking at the table…"
            )
            return self.chart.show_message(waiting if setup.plan else "No table is open.")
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
