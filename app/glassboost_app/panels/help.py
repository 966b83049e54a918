"""The Help menu's window: a short guide, the glossary, the keys, and the version. It needs no network."""

import html
import platform
from importlib.resources import files
from pathlib import Path

from PySide6.QtCore import qVersion
from PySide6.QtGui import QTextBlockFormat, QTextCursor, QTextFrameFormat, QTextLength, QTextTable
from PySide6.QtWidgets import QTextBrowser, QWidget

from glassboost import __version__
from glassboost_app.theme import theme
from glassboost_app.widgets.basics import Button, Tabs, column, describe, row
from glassboost_app.widgets.dialog import Dialog
from glassboost_app.widgets.keys import native

# The files of the topics. They are copied from the manual by `python tests/engine/test_docs.py`.
TOPICS = {"Guide": "guide.md", "Glossary": "glossary.md", "Keyboard shortcuts": "keys.md", "About": ""}


class HelpDialog(Dialog):
    """Shows one topic at a time, beside the window, which stays usable."""

    def __init__(self, log_file: Path | None, parent: QWidget) -> None:
        super().__init__(parent, "Glassboost help")
        self.resize(760, 620)
        self._log_file = log_file
        self.tabs, self.page = Tabs("Topics", "What to read about"), QTextBrowser(openLinks=False)
        for title in TOPICS:
            self.tabs.addTab(title)
        describe(self.page, "Help text", "The text can be selected and copied")
        self.page.setProperty("role", "card")
        self.page.document().setDocumentMargin(18)
        self.page.document().setIndentWidth(22)
        close = Button("Close", "Close the help (Esc)", self.accept)
        self.setLayout(column(row(self.tabs, None), self.page, row(None, close), spacing=10, margins=14))
        self.tabs.currentChanged.connect(self._show_topic)
        theme.changed.connect(self._show_topic)
        self._show_topic()

    def _show_topic(self) -> None:
        if name := TOPICS[self.tabs.tabText(self.tabs.currentIndex())]:
            self.page.setMarkdown(native((files("glassboost_resources") / "help" / name).read_text("utf-8")))
        else:
            self.page.setHtml(self._about())
        self._add_spacing()

    def _about(self) -> str:
        log = f"Unexpected errors are logged in<br><b>{html.escape(str(self._log_file))}</b>"
        return (
            f"<h2>Glassboost {__version__}</h2><p>Gradient boosting that you can see through.</p>"
            f"<p>Python {platform.python_version()}, Qt {qVersion()}, {platform.system()}</p>"
            f"<p>{log if self._log_file else 'No log of errors is being kept.'}</p>"
        )

    def _add_spacing(self) -> None:
        """Give paragraphs and tables the room that Qt's reading of Markdown leaves out."""
        document = self.page.document()
        for number in range(document.blockCount()):
            cursor, spacing = QTextCursor(document.findBlockByNumber(number)), QTextBlockFormat()
            if not cursor.currentTable():
                spacing.setTopMargin(16 if number and cursor.blockFormat().headingLevel() else 0)
                spacing.setBottomMargin(8)
                cursor.mergeBlockFormat(spacing)
        for table in document.rootFrame().childFrames():
            if isinstance(table, QTextTable):
                look = table.format()
                look.setCellPadding(6)
                look.setCellSpacing(0)
                look.setBorderCollapse(True)
                look.setBorderStyle(QTextFrameFormat.BorderStyle.BorderStyle_Solid)
                look.setBorderBrush(theme.color("border"))
                look.setTopMargin(10)
                look.setBottomMargin(4)
                look.setWidth(QTextLength(QTextLength.Type.PercentageLength, 100))
                table.setFormat(look)
