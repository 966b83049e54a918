"""Shows the findings about a table: what the reader did, and what looks wrong."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QSizePolicy, QWidget

from glassboost.data import Finding
from glassboost.losses import LOSSES
from glassboost.project import FEATURE, IGNORED
from glassboost_app import text
from glassboost_app.state.project import OpenProject
from glassboost_app.widgets.basics import Button, Label, column, empty, frame, restyle, row, scrolling

AT_A_TIME = 12


def _tally(findings: list[Finding]) -> str:
    """Return a count such as "2 warnings and 1 note"."""
    warnings = sum(finding.level == "warning" for finding in findings)
    counts = ((warnings, "warning"), (len(findings) - warnings, "note"))
    return " and ".join(text.count(amount, noun) for amount, noun in counts if amount)


def finding_line(finding: Finding, *below: QWidget) -> QWidget:
    """Return a widget with a finding's mark and text, and any other widgets below the text."""
    is_warning = finding.level == "warning"
    mark = Label("▲" if is_warning else "●", "faint")
    mark.setProperty("state", finding.level)
    mark.setFixedWidth(14)
    mark.setAlignment(Qt.AlignmentFlag.AlignTop)
    mark.setContentsMargins(0, 1, 0, 0)
    lines = column(Label(finding.text, "" if is_warning else "muted", wrap=True), *below, spacing=1)
    return frame(row(mark, lines, spacing=4, grow=lines))


class FindingsLink(Button):
    """A link from the Train page to the Data page, which counts the findings."""

    def __init__(self, project: OpenProject) -> None:
        super().__init__("", "", partial(project.page_wanted.emit, "Data"), role="link")
        self._setup = project.setup

    def refresh(self) -> None:
        findings = self._setup.summary.findings if self._setup.summary else []
        self.setVisible(bool(findings))
        if findings:
            self.relabel(f"{_tally(findings)} on the data", findings[0].text)
            restyle(self, state=findings[0].level)


class FindingsPanel(QFrame):
    """Lists the findings, each with a button that fixes it where there is a fix."""

    def __init__(self, project: OpenProject) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Ignored)
        self._project = project
        self._shown: object = None
        self._limit = AT_A_TIME
        self.tally = Label(role="caption")
        self._list = column(spacing=9)
        area = scrolling(column(self._list, None, margins=(0, 0, 8, 0)), "plain")
        self.setLayout(
            column(
                row(Label("Findings", "title"), None, self.tally, 8), area, margins=(14, 11, 4, 10), grow=area
            )
        )

    def refresh(self) -> None:
        setup = self._project.setup
        findings = setup.summary.findings if setup.summary else []
        wanted = findings, self._limit, setup.summary is None, setup.describing.problem
        if wanted == self._shown:
            return
        self._shown = wanted
        self.tally.setText(_tally(findings))
        empty(self._list)
        for finding in findings[: self._limit]:
            self._list.addWidget(self._entry(finding))
        if (rest := len(findings) - self._limit) > 0:
            self._list.addWidget(Button(f"{rest:,} more", "Show more findings", self._show_more, role="link"))
        if not findings:
            words = "Nothing looks wrong with this table." if setup.summary else "Looking at the table…"
            self._list.addWidget(Label(setup.describing.problem or words, "muted", wrap=True))

    def _entry(self, finding: Finding) -> QWidget:
        is_warning, setup = finding.level == "warning", self._project.setup
        is_feature = setup.plan and setup.plan.role_of(finding.column or "") == FEATURE
        if finding.missing_code is not None:
            words, remedy = f"Treat {finding.missing_code} as missing", partial(self._mean_missing, finding)
        elif finding.loss is not None:
            words, remedy = (
                f"Use the {LOSSES[finding.loss].label} loss",
                partial(setup.give, "loss", finding.loss),
            )
        elif is_warning and is_feature and finding.column is not None:
            words, remedy = "Leave the column out", partial(setup.set_role, IGNORED, finding.column)
        else:
            return finding_line(finding)
        return finding_line(finding, Button(words, words, remedy, role="link"))

    def _mean_missing(self, finding: Finding) -> None:
        """Read the table again, treating the finding's code as a missing value."""
        opener = self._project.opener
        options, code = opener.source.options, finding.missing_code
        if finding.column is None:
            return opener.read_again(missing=(*options.missing, code))
        codes = (*options.column_missing.get(finding.column, ()), code)
        opener.read_again(column_missing={**options.column_missing, finding.column: codes})

    def _show_more(self) -> None:
        self._limit += AT_A_TIME
        self.refresh()
