"""The start page, which the window shows while nothing is open."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QAction, QIcon
from PySide6.QtWidgets import QGridLayout, QLabel, QSizePolicy, QWidget

from glassboost_app import text
from glassboost_app.state.project import OpenProject
from glassboost_app.theme import ICONS
from glassboost_app.widgets.basics import Button, Label, column, frame, restyle, row, scrolling
from glassboost_app.widgets.keys import native
from glassboost_resources.samples import SAMPLES

WIDTH = 920
FORMATS = (
    "CSV, Excel, OpenDocument, Parquet or Feather, and models of XGBoost, LightGBM or CatBoost. "
    "Nothing leaves this computer."
)


def _card(title: str, detail: Label, tip: str, action: Callable[[], None], height: int) -> Button:
    """Return a large button with a title and a line of detail."""
    card = Button("", "", action, role="card")
    card.setAccessibleName(title)
    card.setToolTip(text.tooltip(tip))
    card.setFixedHeight(height)
    card.setCursor(Qt.CursorShape.PointingHandCursor)
    detail.setAlignment(Qt.AlignmentFlag.AlignTop)
    card.setLayout(column(Label(title, "title"), detail, spacing=3, margins=(14, 11, 14, 8), grow=detail))
    return card


def _in_fours(cards: list[Button]) -> QGridLayout:
    """Lay the cards out in rows of four."""
    grid = QGridLayout()
    grid.setSpacing(12)
    for place, card in enumerate([*cards, *(QWidget() for _ in range(-len(cards) % 4))]):
        card.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        grid.addWidget(card, *divmod(place, 4))
    return grid


def _centred(label: Label) -> Label:
    label.setAlignment(Qt.AlignmentFlag.AlignCenter)
    return label


class StartPage(QWidget):
    """Offers a place to drop a file, the sample tables and the recent files."""

    def __init__(
        self, project: OpenProject, open_table: QAction, paste: QAction, open_model: QAction
    ) -> None:
        super().__init__()
        logo = QLabel()
        logo.setPixmap(QIcon(str(ICONS / "logo.svg")).pixmap(QSize(52, 52)))
        name = column(
            Label("Glassboost", "hero"),
            Label("Gradient boosting that you can see through", "lead"),
            spacing=0,
        )
        learn = partial(project.page_wanted.emit, "Learn")
        buttons = (
            Button(
                "Open…",
                native("Choose a table or a project (Ctrl+O)"),
                open_table.trigger,
                "table",
                "primary",
            ),
            Button("Paste", native("Take cells copied from a spreadsheet (Ctrl+V)"), paste.trigger),
            Button(
                "Open a model…",
                "Look into a model of Glassboost, XGBoost, LightGBM or CatBoost",
                open_model.trigger,
            ),
            Button("Learn boosting", "Lessons and a playground, which need no table", learn),
        )
        invitation = (
            _centred(Label("Drop a table, a project or a model here", "heading")),
            _centred(Label(FORMATS, "muted")),
        )
        self.drop = frame(column(*invitation, 10, row(None, *buttons, None), spacing=5, margins=36), "drop")
        self.samples = [
            _card(
                each.title,
                Label(each.description, "caption", wrap=True),
                each.credit,
                partial(project.open, each.path, each.target),
                92,
            )
            for each in SAMPLES
        ]
        self.recent = [
            _card(
                path.name, Label(_short(path.parent), "caption"), str(path), partial(project.open, path), 58
            )
            for path in project.preferences.recent_files
        ]
        recent = (14, Label("RECENT", "section"), _in_fours(self.recent)) if self.recent else ()
        samples = (Label("OR TRY A SAMPLE", "section"), _in_fours(self.samples))
        content = frame(column(row(logo, name, None, spacing=16), 14, self.drop, 14, *samples, *recent))
        content.setMaximumWidth(WIDTH)
        across = row(None, content, None, margins=20)
        across.setStretch(1, 100)
        self.setLayout(column(scrolling(column(None, across, 30, None), "backdrop", "backdrop")))

    def highlight_drop_target(self, is_over: bool) -> None:
        """Light the drop target while a file is dragged over the window."""
        restyle(self.drop, state="wanted" if is_over else "")


def _short(folder: Path) -> str:
    """Return the folder's path, with "~" for the home folder."""
    return str("~" / folder.relative_to(Path.home()) if folder.is_relative_to(Path.home()) else folder)
