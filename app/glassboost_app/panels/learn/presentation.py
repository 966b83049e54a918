"""Presents a lesson on the full screen."""

from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QCloseEvent, QPainter, QResizeEvent, QScreen, QTransform
from PySide6.QtWidgets import QFrame, QGraphicsScene, QGraphicsView, QWidget

from glassboost_app.panels.learn.step_view import Keys, StepView, bind
from glassboost_app.state.lesson_player import LessonPlayer
from glassboost_app.widgets.basics import Button, column, describe, frame

WIDTH, HEIGHT = 920, 520  # the least that the lesson is laid out in, before it is magnified to the screen
HELP = (
    "Esc: end the presentation",
    "→ and ←, or a clicker: next and back",
    "Shift with → or ←: one round · P: play the rounds",
    "↑ and ↓: move a slider · R: reset",
    "T: hide the text · B: blank the screen",
)


class Presentation(QGraphicsView):
    """A full-screen window that magnifies a `StepView` for a projector.

    Everything is drawn at the screen's own resolution, so the same slide is sharp on any projector.
    """

    ended = Signal()

    def __init__(self, player: LessonPlayer, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowFlag(Qt.WindowType.Window)
        self.setWindowTitle("Glassboost: presentation")
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setRenderHint(QPainter.RenderHint.TextAntialiasing)
        self.setBackgroundBrush(Qt.GlobalColor.black)
        self.setScene(QGraphicsScene(self))
        self.step_view = step_view = StepView(player, is_projected=True)
        for _ in step_view.build():
            pass
        self.leave = Button("", "", self.close, "shrink")
        describe(self.leave, "End the presentation", *HELP)
        step_view.tools.addWidget(self.leave)
        self.slide = self.scene().addWidget(frame(column(step_view), "backdrop"))
        keys: Keys = {
            "Right Space": partial(player.advance, 1),
            "Left Backspace": partial(player.advance, -1),
            "Shift+Right": partial(step_view.step_round, 1),
            "Shift+Left": partial(step_view.step_round, -1),
            "Up": partial(step_view.sidebar.controls.nudge, 1),
            "Down": partial(step_view.sidebar.controls.nudge, -1),
            "T": lambda: step_view.sidebar.setVisible(step_view.sidebar.isHidden()),
            "B .": lambda: self.slide.setOpacity(not self.slide.opacity()),
            "Esc F5": self.close,
        }
        bind(self, {**step_view.keys, **keys})

    def start(self, screen: QScreen) -> None:
        self.slide.setOpacity(1)
        self.step_view.is_paused = False
        self.setGeometry(screen.geometry())
        self.showFullScreen()
        self.activateWindow()
        self.step_view.refresh()
        self.step_view.chart_grid.make_ahead(self.step_view.player.steps_ahead)

    def resizeEvent(self, event: QResizeEvent) -> None:
        zoom = min(self.width() / WIDTH, self.height() / HEIGHT)
        self.slide.resize(self.width() / zoom + 1, self.height() / zoom + 1)
        self.setSceneRect(0, 0, self.width() / zoom, self.height() / zoom)
        self.setTransform(QTransform.fromScale(zoom, zoom))

    def closeEvent(self, event: QCloseEvent) -> None:
        self.step_view.is_paused = True
        self.ended.emit()
