"""The two bars at the foot of a lesson: one moves through its steps, and one through the rounds."""

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt
from PySide6.QtGui import QHelpEvent, QMouseEvent, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QSizePolicy, QToolTip, QWidget

from glassboost_app import text
from glassboost_app.state.lesson_player import LessonPlayer
from glassboost_app.theme import theme
from glassboost_app.widgets import paint
from glassboost_app.widgets.basics import Button, Label, describe, row
from glassboost_app.widgets.keys import REDO, UNDO, bind, native
from glassboost_app.widgets.slider import Slider

LOSS_WIDTH, NARROW_LOSS_WIDTH, NARROW = 190, 100, 680  # pixels
WIDEST_PITCH = 18  # pixels between the dots


class StepDots(QWidget):
    """A clickable dot for each step of the lesson."""

    def __init__(self, player: LessonPlayer) -> None:
        super().__init__()
        self._player = player
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self.setCursor(Qt.CursorShape.PointingHandCursor)

    def centres(self) -> list[QPointF]:
        count = len(self._player.lesson.steps) if self._player.lesson else 0
        pitch, middle = min(self.width() / max(count, 1), WIDEST_PITCH), QRectF(self.rect()).center()
        return [middle + QPointF((place - (count - 1) / 2) * pitch, 0) for place in range(count)]

    def _place_at(self, x: float) -> int:
        centres = self.centres()
        return min(range(len(centres)), key=lambda place: abs(centres[place].x() - x))

    def paintEvent(self, event: QPaintEvent) -> None:
        centres = self.centres()
        radius = min(3.5, self.width() / max(len(centres), 1) / 2.6)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for place, centre in enumerate(centres):
                is_here = place == self._player.place
                paint.dot(
                    painter, centre, radius + 1.3 * is_here, theme.color("accent" if is_here else "outline")
                )

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._player.go_to(self._place_at(event.position().x()))

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and self._player.lesson:
            title = self._player.lesson.steps[self._place_at(event.pos().x())].title
            QToolTip.showText(event.globalPos(), text.tooltip(title), self)
            return True
        return super().event(event)


class StepBar(QWidget):
    """The Back and Next buttons, with the step dots between them."""

    def __init__(self, player: LessonPlayer) -> None:
        super().__init__()
        self._player = player
        self.back = Button("Back", "Page Up", lambda: player.advance(-1))
        self.next = Button("Next", "Page Down", lambda: player.advance(1), role="primary")
        self.next.setFixedWidth(112)
        self.dots = StepDots(player)
        self.setLayout(row(self.back, self.dots, self.next, grow=self.dots))

    def refresh(self) -> None:
        """Label Next with where it leads, and disable a button that leads nowhere."""
        player, ahead = self._player, self._player.destination(1)
        lesson, _, round = ahead or (player.lesson, 0, None)
        words = (
            "Next lesson" if lesson is not player.lesson else "Next" if round is None else f"Round {round}"
        )
        self.next.relabel(words, "Page Down")
        self.next.setEnabled(ahead is not None)
        self.back.setEnabled(player.destination(-1) is not None)
        self.dots.update()


class RoundBar(QWidget):
    """The play button, the round slider and the current loss of a lesson's step."""

    def __init__(self, player: LessonPlayer) -> None:
        super().__init__()
        self._player = player
        self.play = Button("", "", lambda: player.play(not player.is_playing), "play")
        self.earlier = Button("", "One tree fewer", lambda: player.select_round(player.round - 1), "left")
        self.later = Button("", "One tree more", lambda: player.select_round(player.round + 1), "right")
        for button in (self.play, self.earlier, self.later):
            button.setFixedSize(28, 28)
        self.position, self.slider = Label(role="title"), Slider()
        describe(self.slider, "Round", "How many trees are in the model. The arithmetic is the next tree's.")
        self.slider.valueChanged.connect(player.select_round)
        self.reset = Button(
            "Reset", "Put the step back as the lesson has it (R)", player.reset, "reset", "link"
        )
        self.undo = Button("", native(f"Undo the last change ({UNDO})"), player.undo, "undo")
        self.redo = Button("", native(f"Redo it ({REDO.split()[0]})"), player.redo, "redo")
        bind(self, {UNDO: player.undo, REDO: player.redo})
        self.loss = Label(role="caption")
        self.loss.setMaximumWidth(LOSS_WIDTH)
        describe(self.loss, "Loss", "The mean loss on the training rows, and on fresh rows")
        policy = QSizePolicy.Policy
        self.loss.setSizePolicy(policy.Ignored, policy.Preferred)  # or the slider jumps
        parts = self.play, self.earlier, self.later, 6, self.position, self.slider, 10, self.loss
        self.setLayout(line := row(*parts, self.undo, self.redo, 6, self.reset, spacing=2, grow=self.slider))
        line.setStretchFactor(self.loss, 3)

    def resizeEvent(self, event: QResizeEvent) -> None:
        if self._player.lesson:
            self.refresh()

    def refresh(self) -> None:
        player, is_narrow = self._player, self.width() < NARROW
        self.loss.setMaximumWidth(NARROW_LOSS_WIDTH if is_narrow else LOSS_WIDTH)
        self.play.relabel(
            "", *(("Pause (P)", "pause") if player.is_playing else ("Play the rounds (P)", "play"))
        )
        self.position.setText(f"Round {player.round} of {player.last_round}")
        longest = f"Round {player.last_round} of {player.last_round}"  # or the slider would jump
        self.position.setFixedWidth(round(paint.width_of(longest, bold=True, size=13)) + 8)
        self.slider.place(player.round, 0, player.last_round)
        trials = list(player.result.trials.values()) if player.result else []
        self.loss.setVisible(len(trials) == 1)
        if player.result and len(trials) == 1:
            losses = (text.number(curve[player.result.round], 3) for curve in trials[0].curves)
            self.loss.setText("loss " + (next(losses) if is_narrow else " · fresh ".join(losses)))
        self.earlier.setEnabled(player.round > 0)
        self.later.setEnabled(player.round < player.last_round)
        self.undo.setEnabled(bool(player.history.earlier))
        self.redo.setEnabled(bool(player.history.later))
        self.reset.setEnabled(player.is_changed)
