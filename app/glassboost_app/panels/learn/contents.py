"""The Learn page's table of contents."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QLabel, QSizePolicy, QWidget

from glassboost.teaching import Lesson
from glassboost_app import text
from glassboost_app.theme import theme
from glassboost_app.widgets.basics import Button, Label, column, describe, empty, frame, row, scrolling

WIDTH, ACROSS = 1320, 4
PICTURE = 40  # pixels


class Picture(QLabel):
    """A lesson's icon, drawn in the theme's colours."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self._name = name
        self.setFixedSize(PICTURE, PICTURE)
        self._draw()
        theme.changed.connect(self._draw)

    def _draw(self) -> None:
        self.setPixmap(theme.drawing(f"lessons/{self._name}", PICTURE, max(self.devicePixelRatio(), 2)))


def _card(title: str, detail: str, action: Callable[[], object], picture: str = "", note: str = "") -> Button:
    """Return a large button with a title, a description, and optionally a picture and a note."""
    card = Button("", "", action, role="card")
    describe(card, title, title, detail)
    card.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
    card.setCursor(Qt.CursorShape.PointingHandCursor)
    words, name = Label(detail, "caption", wrap=bool(picture)), Label(title, "title", wrap=bool(picture))
    words.setAlignment(Qt.AlignmentFlag.AlignTop)
    if note:
        names = column(None, Label(note, "faint"), name, None, spacing=1)
        layout = column(row(Picture(picture), names, spacing=10, grow=names), words, spacing=5, grow=words)
    else:
        names = column(None, name, words, None, spacing=3)
        layout = row(*([Picture(picture)] if picture else []), names, spacing=10, grow=names)
    layout.setContentsMargins(12, 9, 10, 9)
    card.setMinimumHeight(PICTURE + 18)
    card.setLayout(layout)
    return card


def _grid(columns: int) -> QGridLayout:
    grid = QGridLayout()
    grid.setSpacing(10)
    for across in range(columns):
        grid.setColumnStretch(across, 1)
    return grid


class CourseContents(QWidget):
    """Offers a card for each playground, each lesson of the course and each of the user's lessons."""

    def __init__(
        self, open_lesson: Callable[..., None], open_file: Callable[[Path], None], ask: Callable[[], None]
    ) -> None:
        super().__init__()
        self.cards: dict[str, Button] = {}
        self._open_lesson, self._open_file, self._ask = open_lesson, open_file, ask

    def build(self, playground: Lesson, course: Sequence[Lesson]) -> Iterator[None]:
        playgrounds, lessons, self._own = _grid(len(playground.steps) + 1), _grid(ACROSS), _grid(ACROSS)
        # The frames come first: a card that moved to another parent later would be styled again.
        self._own_section = frame(column(6, Label("YOUR OWN LESSONS", "section"), self._own, spacing=6))
        lead = "Every picture and number here comes from the real engine, trained as you watch."
        parts = (
            column(Label("Learn gradient boosting", "hero"), Label(lead, "lead"), spacing=0),
            *(6, playgrounds, self._own_section),
            *(6, Label("LESSONS", "section"), lessons),
        )
        content = frame(column(*parts, spacing=6))
        content.setMaximumWidth(WIDTH)
        across = row(None, content, None, margins=(20, 12, 20, 12))
        across.setStretch(1, 100)
        self.setLayout(column(scrolling(column(None, across, None), "backdrop", "backdrop")))
        yield
        for place, step in enumerate(playground.steps):
            detail = step.text.split("\n\n")[0].replace("\n", " ")
            action, picture = (
                partial(self._open_lesson, playground, place),
                f"{playground.path.stem}-{place + 1}",
            )
            self.cards[step.title] = _card(step.title, detail, action, picture)
            playgrounds.addWidget(self.cards[step.title], 0, place)
        self.opener = _card("Open a lesson file…", "Write your own, starting from “Save a copy”", self._ask)
        playgrounds.addWidget(self.opener, 0, len(playground.steps))
        for place, lesson in enumerate(course):
            note = f"Lesson {place + 1} · {text.count(len(lesson.steps), 'step')}"
            action = partial(self._open_lesson, lesson)
            self.cards[lesson.title] = _card(lesson.title, lesson.summary, action, lesson.path.stem, note)
            lessons.addWidget(self.cards[lesson.title], *divmod(place, ACROSS))
            self.cards[lesson.title].ensurePolished()
            if place % 2:
                yield

    def show_own(self, paths: Sequence[Path]) -> None:
        """List the lesson files that the user has opened."""
        empty(self._own)
        self._own_section.setVisible(bool(paths))
        self.own = [_card(path.name, str(path.parent), partial(self._open_file, path)) for path in paths]
        for place, card in enumerate([*self.own, *(QWidget() for _ in range(ACROSS - len(paths)))]):
            self._own.addWidget(card, *divmod(place, ACROSS))
