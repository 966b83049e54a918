"""The two bars at the foot of a lesson: one moves through its steps, and one through the rounds."""

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt
from PySide6.QtGui import QHelpEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QToolTip, QWidget

from glassboost_app import text
from glassboost_app.state.lab import Lab
from glassboost_app.theme import theme
from glassboost_app.widgets import ink
from glassboost_app.widgets.basics import Button, Label, describe, row
from glassboost_app.widgets.slider import Slider

LOSS_WIDTH = 160
WIDEST_PITCH = 18  # pixels between the dots


class StepDots(QWidget):
    def __init__(self, lab: Lab) -> None:
        super().__init__()
        self._lab = lab
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self.setCursor(Qt.CursorShape.PointingHandCursor)

    def centres(self) -> list[QPointF]:
        count = len(self._lab.lesson.steps) if self._lab.lesson else 0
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
                is_here = place == self._lab.place
                ink.dot(
                    painter, centre, radius + 1.3 * is_here, theme.color("accent" if is_here else "outline")
                )

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._lab.go_to(self._place_at(event.position().x()))

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and self._lab.lesson:
            title = self._lab.lesson.steps[self._place_at(event.pos().x())].title
            QToolTip.showText(event.globalPos(), text.tooltip(title), self)
            return True
        return super().event(event)


class StepBar(QWidget):
    def __init__(self, lab: Lab) -> None:
        super().__init__()
        self._lab = lab
        self.back = Button("Back", "Page Up", lambda: lab.advance(-1))
        self.next = Button("Next", "Page Down", lambda: lab.advance(1), role="primary")
        self.next.setFixedWidth(112)
        self.dots = StepDots(lab)
        self.setLayout(row(self.back, self.dots, self.next, grow=self.dots))

    def refresh(self) -> None:
        """Next says where it leads."""
        lab, ahead = self._lab, self._lab.following(1)
        lesson, _, round = ahead or (lab.lesson, 0, None)
        words = "Next lesson" if lesson is not lab.lesson else "Next" if round is None else f"Round {round}"
        self.next.relabel(words, "Page Down")
        self.next.setEnabled(ahead is not None)
        self.back.setEnabled(lab.following(-1) is not None)
        self.dots.update()


class RoundBar(QWidget):
    def __init__(self, lab: Lab) -> None:
        super().__init__()
        self._lab = lab
        self.play = Button("", "", lambda: lab.play(not lab.is_playing), "play")
        self.earlier = Button("", "One tree fewer", lambda: lab.select_round(lab.round - 1), "left")
        self.later = Button("", "One tree more", lambda: lab.select_round(lab.round + 1), "right")
        for button in (self.play, self.earlier, self.later):
            button.setFixedSize(28, 28)
        self.position, self.slider = Label(role="title"), Slider()
        self.position.setFixedWidth(118)
        describe(self.slider, "Round", "How many trees are in the model")
        self.slider.valueChanged.connect(lab.select_round)
        self.reset = Button("Reset", "Put the step back as the lesson has it (R)", lab.reset, "reset", "link")
        self.loss = Label(role="caption")
        self.loss.setMaximumWidth(LOSS_WIDTH)
        describe(self.loss, "Loss", "The mean loss on the training rows, and on fresh rows")
        policy = QSizePolicy.Policy
        self.loss.setSizePolicy(policy.Ignored, policy.Preferred)  # or the slider jumps
        parts = self.play, self.earlier, self.later, 6, self.position, self.slider, 10, self.loss, self.reset
        self.setLayout(line := row(*parts, spacing=2, grow=self.slider))
        line.setStretchFactor(self.loss, 2)

    def refresh(self) -> None:
        lab = self._lab
        self.play.relabel(
            "", *(("Pause (P)", "pause") if lab.is_playing else ("Play the rounds (P)", "play"))
        )
        self.position.setText(f"Round {lab.round} of {lab.last_round}")
        self.slider.place(lab.round, 0, lab.last_round)
        trials = list(lab.scene.trials.values()) if lab.scene else []
        self.loss.setVisible(len(trials) == 1)
        if lab.scene and len(trials) == 1:
            losses = (text.number(curve[lab.scene.round], 3) for curve in trials[0].curves)
            self.loss.setText("loss " + " · fresh ".join(losses))
        self.earlier.setEnabled(lab.round > 0)
        self.later.setEnabled(lab.round < lab.last_round)
        self.reset.setEnabled(lab.is_changed)
