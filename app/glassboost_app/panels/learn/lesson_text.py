"""The text of a lesson's step."""

from collections.abc import Mapping, Sequence
from typing import Any

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QLabel, QScrollArea, QWidget

from glassboost.teaching import Step
from glassboost_app.panels.learn import typeset
from glassboost_app.plots.equations import SIZE, Equations
from glassboost_app.theme import theme
from glassboost_app.widgets import paint
from glassboost_app.widgets.basics import Label, column, frame

SIZES = (16, 15, 14, 13, 12)  # pixels
MARGIN, PADDING, GAP = 18, 8, 10


class Formulas(QWidget):
    """Paints a step's equations in a box."""

    def __init__(self) -> None:
        super().__init__()
        self.lines: Sequence[Equations] = ()
        self._scale = 1.0

    def show_lines(self, lines: Sequence[Equations], size: int, width: int) -> None:
        self.lines, self._scale = lines, size / SIZE
        room = (width - 3 * PADDING) / self._scale
        self.setFixedHeight(round(sum(line.height(room) for line in lines) * self._scale) + 2 * PADDING)
        self.setVisible(bool(lines))
        self.setAccessibleName("\n".join(map(str, lines)))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            paint.box(painter, QRectF(self.rect()), theme.color("raised"), 8)
            painter.translate(1.5 * PADDING, PADDING)
            painter.scale(self._scale, self._scale)
            room, top = (self.width() - 3 * PADDING) / self._scale, 0.0
            for line in self.lines:
                line.paint(painter, QRectF(0, top, room, line.height(room)))
                top += line.height(room)


def _rich() -> QLabel:
    label = QLabel(textFormat=Qt.TextFormat.RichText, wordWrap=True)
    label.setMinimumWidth(1)  # or one long word would widen the whole sheet
    return label


class LessonText(QScrollArea):
    """Shows a step's title, text, formulas and challenge, in the largest type at which they fit."""

    def __init__(self) -> None:
        super().__init__(widgetResizable=True)
        self.setProperty("role", "plain")
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.title, self.text, self.challenge = Label(role="step", wrap=True), _rich(), _rich()
        self.formulas = Formulas()
        self._inset = column(self.challenge, margins=(3 * PADDING // 2, PADDING) * 2)
        self._box = frame(self._inset, "question")
        parts = (self.title, self.text, self.formulas, self._box, None)
        self._sheet = frame(column(*parts, spacing=GAP, margins=(MARGIN, 2, MARGIN, 0)), "sheet")
        self.setWidget(self._sheet)
        self._step: Step | None = None
        self.quoted: Mapping[str, Any] = {}
        self._size, self._width = SIZES[0], 0

    def show_step(self, step: Step, quoted: Mapping[str, Any]) -> None:
        """Show a step with the numbers that it quotes. For a new step, call `fit` afterwards."""
        is_new, self._step, self.quoted = step is not self._step, step, quoted
        if is_new:
            self.verticalScrollBar().setValue(0)
        elif quoted:
            self._fill()

    def fit(self, width: int, most: int) -> int:
        """Choose a type size that fits this width and the height `most`, and return the height taken.

        The height then stays fixed as the numbers change, so that the controls below hold still.
        """
        assert self._step
        self._width, inner = width, width - 2 * MARGIN
        for size in SIZES:
            self._size = size
            for label in (self.text, self.challenge):
                label.setFont(theme.font(size - (label is self.challenge)))
            self._fill()
            heights = {  # not from the layouts, which hear of a change only later
                self.title: self.title.heightForWidth(inner),
                self.text: self.text.heightForWidth(inner),
                self.formulas: self.formulas.maximumHeight(),
                self._box: self.challenge.heightForWidth(inner - 3 * PADDING) + 2 * PADDING,
            }
            spare_line = size * any(self._step.quotes())
            needed = sum(height + GAP for part, height in heights.items() if not part.isHidden()) + spare_line
            if needed <= most:
                break
        self._inset.activate()  # or the scroll range would, for a moment, allow for the box's old height
        self.setFixedHeight(min(needed, most))
        return self.height()

    def _fill(self) -> None:
        step, quoted = self._step, self.quoted
        assert step
        self.title.setText(step.title)
        self.text.setText(typeset.prose(step.text, quoted))
        self.challenge.setText(typeset.prose(step.challenge, quoted, "Try it."))
        self.text.setVisible(bool(step.text))
        self._box.setVisible(bool(step.challenge))
        lines = [typeset.equation(line, quoted) for line in step.formulas]
        self.formulas.show_lines(lines, self._size, self._width - 2 * MARGIN)
